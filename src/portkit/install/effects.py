"""What a rendered file or config entry makes a client do: run code, permit, restrict, or change a setting."""

import json
import posixpath
import re
import sys
from collections.abc import Container, Iterator, Sequence
from enum import StrEnum, auto
from functools import lru_cache
from typing import Any

from msgspec import Struct
lazy import rtoml

from portkit.adapters import HookFormat, load_adapter
from portkit.content import File
from portkit.findings import FatalError
from portkit.formats import yaml
from portkit.formats.edit_document import compute_fingerprint
from portkit.formats.text import decode_text
from portkit.formats.tool_guard import parse_allow_lists
from portkit.install import entries
from portkit.install.classification import Classifier, KeyClass, KeyTable, PathClass
from portkit.model.paths import PACKAGE_JSON
from portkit.model.values import omit_keys, rename_keys
from portkit.render.output import Entry
lazy from portkit.model.server_launcher import unwrap_launcher

PROMPT_CLASSES = (PathClass.AGENT, PathClass.SKILL, PathClass.COMMAND, PathClass.RULE, PathClass.STYLE)
MAX_PARSED_BYTES = 16 << 20
MAX_DISPLAYED_BYTES = 1000

_INERT_CLASSES = (PathClass.SUPPORT, PathClass.GENERATED, PathClass.INSTRUCTIONS)
_ACTION_KEYS = ("command", "args", "url")
# The first is the usual form. The second also covers declared argument names that have punctuation.
_ARGUMENT_PLACEHOLDERS = (re.compile(r"\$(?:ARGUMENTS(?:\[\d+\])?|\w+)"), re.compile(r"\$[^\s`!@$/{]+"))
_QUOTED_WORDS = r'"[^"\\\n]++"'
_FRONTMATTER = re.compile(r"\s*+---([^\r\n]*+(?:[\r\n](?!---[ \t]*+(?:[\r\n]|\Z))[^\r\n]*+)*+)")


class Category(StrEnum):
    CODE = auto()
    PERMISSION = auto()
    SETTING = auto()
    GUARD = auto()
    UNCLASSIFIED = auto()


class Effect(Struct, frozen=True):
    """`subject` and `detail` are display text. Two effects are the same if category, subject and `identity` are equal.

    `topic` groups effects whose details differ, for a folded list. A guard with `is_scoped` restricts only its subject,
    so it is obsolete once the subject is removed. `allowed` holds the values of an allow-list.
    `launched_command` is what a server's launcher starts, if it has one.
    """

    category: Category
    subject: str
    detail: str
    identity: str
    topic: str = ""
    is_scoped: bool = False
    allowed: frozenset[str] = frozenset()
    launched_command: str = ""

    @property
    def key(self) -> tuple[Category, str, str]:
        return self.category, self.subject, self.identity


_FILE_CATEGORIES = frozendict(
    {
        PathClass.CODE: (Category.CODE,),
        PathClass.POLICY: (Category.PERMISSION, Category.GUARD),
        PathClass.SETTING: (Category.SETTING,),
    }
)


def get_subject(name: str, path_class: PathClass) -> str:
    """Return the display name of the component in the file `name`, which is the same for every target."""
    path = name.rpartition("/")[0] if path_class is PathClass.SKILL else posixpath.splitext(name)[0]
    return f"{path_class} {path.rpartition('/')[2]}"


def inspect_file(name: str, file: File, path_class: PathClass, classifier: Classifier) -> list[Effect]:
    """Return the effects of a file. One that cannot be parsed as its class requires is unclassified."""
    if path_class in _INERT_CLASSES:
        return []
    if (
        path_class not in _FILE_CATEGORIES
        and path_class is not PathClass.UNCLASSIFIED
        and file.size <= MAX_PARSED_BYTES
    ):
        try:
            return list(_inspect_text(name, decode_text(file.data, errors="replace"), path_class, classifier))
        except ValueError, TypeError, LookupError, AttributeError, RecursionError, FatalError:
            pass
    detail = name.removeprefix(f"{classifier.plugin_root}/")
    is_policy = path_class is PathClass.POLICY and file.size <= MAX_PARSED_BYTES
    if is_policy and (rules := _list_generated_rules(file, classifier.target)):
        return [Effect(Category.GUARD, detail, " ".join(rule.split()), rule) for rule in rules]
    if path_class in _FILE_CATEGORIES and name.endswith((".json", ".toml")) and file.size <= MAX_DISPLAYED_BYTES:
        detail += " = " + " ".join(decode_text(file.data, errors="replace").split())
    categories = _FILE_CATEGORIES.get(path_class, (Category.UNCLASSIFIED,))
    return [Effect(category, "file", detail, f"{name} {file.digest}") for category in categories]


def inspect_entry(entry: Entry, output_names: Container[str], classifier: Classifier) -> list[Effect]:
    """Return the effects of an entry in a config of the user's. `output_names` are the files of the same install."""
    key_class = classifier.table.config.get(entry.keys[0])
    if key_class == KeyClass.HOOK_EVENT and len(entry.keys) == 1 and entry.append and isinstance(entry.value, dict):
        return list(_inspect_hooks({entry.keys[0]: [entry.value]}, "", classifier))
    if len(entry.keys) == 1 and entry.append and isinstance(entry.value, dict):
        if key_class == KeyClass.HOOKS:
            return list(_inspect_listed_hook(entry.value, classifier))
        if key_class == KeyClass.SERVERS:
            return list(_inspect_servers({str(entry.value.get("name")): entry.value}, "", classifier))
    if len(entry.keys) == 2 and isinstance(entry.value, dict):
        if key_class == KeyClass.HOOKS and entry.append:
            return list(_inspect_hooks({entry.keys[1]: [entry.value]}, "", classifier))
        if key_class == KeyClass.SERVERS and not entry.append:
            return list(_inspect_servers({entry.keys[1]: entry.value}, "", classifier))
    if entry.shared or (key_class == KeyClass.OUTPUT_PATH and str(entry.value) in output_names):
        return []
    detail = entries.format_entry(entry)
    if _only_restricts(entry, classifier.table.config):
        return [Effect(Category.GUARD, entry.path, detail, detail)]
    category = Category.PERMISSION if key_class == KeyClass.PERMISSION else Category.SETTING
    # Whether a setting restricts the model is unknown, so its removal counts as that of a guard.
    return [Effect(category, entry.path, detail, detail), Effect(Category.GUARD, entry.path, detail, detail)]


def _only_restricts(entry: Entry, table: KeyTable) -> bool:
    """Return whether `entry` is a denial, an item of a deny-list, or a feature that is turned off."""
    if entry.value == "deny":
        return table.get(entry.keys[0]) == KeyClass.PERMISSION
    return table.get(".".join(entry.keys)) == KeyClass.GUARD and (entry.append or entry.value is False)


def _list_generated_rules(file: File, target: str) -> list[str]:
    """Return the rules of a command policy if the adapter's templates, which only restrict, produce all of them."""
    templates = load_adapter(target).permissions.command_rules.values()
    pattern = "|".join(re.escape(template.strip()) for template in templates)
    pattern = pattern.replace(r"\$prefix", _QUOTED_WORDS).replace(r"\$words", rf"\[(?:{_QUOTED_WORDS}(?:, )?)+\]")
    rules = re.split(r"\n\n", decode_text(file.data, errors="replace").replace("\r\n", "\n").strip())
    return rules if pattern and all(re.fullmatch(pattern, rule) for rule in rules) else []


def _inspect_text(name: str, text: str, path_class: PathClass, classifier: Classifier) -> Iterator[Effect]:
    if path_class in PROMPT_CLASSES:
        yield from _inspect_prompt(name, text, path_class, classifier)
        return
    if path_class is PathClass.TOOL_GUARD:
        yield from (
            _create_allow_list(f"agent {agent}", "tools", tools) for agent, tools in parse_allow_lists(text).items()
        )
        return
    document = yaml.parse_mapping(text, name).data if name.endswith(".yaml") else json.loads(text)
    if path_class is PathClass.BRIDGE_CONFIG:
        yield from _inspect_bridge_config(document, classifier)
    elif path_class is PathClass.NAMED_HOOKS:
        for events in document.values():
            yield from _inspect_hooks(events, "", classifier)
    else:
        yield from _inspect_keys(document, classifier.table.config, name, classifier, is_component=False)


def _inspect_prompt(name: str, text: str, path_class: PathClass, classifier: Classifier) -> Iterator[Effect]:
    subject, table = get_subject(name, path_class), classifier.table
    if name.endswith(".toml"):
        fields = rtoml.loads(text)
        text = "\n".join(value for value in fields.values() if isinstance(value, str))
    else:
        fields = _parse_frontmatter(text, table.frontmatter)
    if path_class is PathClass.COMMAND and table.user_only_commands:
        fields["disable-model-invocation"] = True
    yield from _inspect_keys(fields, table.frontmatter, subject, classifier, is_component=True)
    if path_class is PathClass.AGENT:
        if subject.partition(" ")[2] in classifier.builtin_agents:
            detail = f"replaces the built-in agent of that name in {classifier.target}"
            yield Effect(Category.SETTING, subject, detail, detail)
    elif "!" in text or "@" in text:
        yield from _inspect_body(name, text, path_class, classifier)
    if table.inline_shell is None:
        detail = f"a prompt for {classifier.target}, whose inline shell syntax is not declared"
        yield Effect(Category.UNCLASSIFIED, subject, detail, text)


def _inspect_body(name: str, text: str, path_class: PathClass, classifier: Classifier) -> Iterator[Effect]:
    subject, is_invoked = get_subject(name, path_class), path_class in (PathClass.SKILL, PathClass.COMMAND)
    commands: dict[str, str] = {}
    attachments: dict[str, None] = {}
    for target, table in classifier.select_tables(name).items():
        label = "inline shell" if target == classifier.target else f"inline shell if {target} loads it"
        for command in _find_expansions(text, "!", table.inline_shell or ()) if is_invoked else ():
            commands.setdefault(command, label)
        attachments |= dict.fromkeys(_find_expansions(text, "@", table.attachments))
    for command, label in commands.items():
        yield Effect(Category.CODE, subject, f"{command.strip()} ({label})", command)
    for path in filter(classifier.is_private_path, attachments):
        yield Effect(Category.PERMISSION, subject, f"sends the file {path} to the model", path)


def _find_expansions(text: str, trigger: str, patterns: Sequence[str]) -> list[str]:
    """Return group 1 of each match of `patterns`, all of which contain the character `trigger`."""
    if not patterns or trigger not in text:
        return []
    variants = [text]
    # Arguments are substituted first, and an empty one can join the characters around it.
    if "$" in text and (f"{trigger}$" in text or re.search(rf"\$[^\s${trigger}]*+{trigger}", text)):
        variants += (placeholder.sub("", text) for placeholder in _ARGUMENT_PLACEHOLDERS)
    return [match for variant in variants for pattern in patterns for match in re.findall(pattern, variant)]


def _parse_frontmatter(text: str, table: KeyTable) -> dict[str, Any]:
    """Return the keys that are not inert. The value of an unlisted key stays text."""
    match = _FRONTMATTER.match(text)
    return {
        key: _parse_value(value) if key in table else value.strip()
        for key, value in _split_frontmatter(match[1] if match else "").items()
        if table.get(key) != KeyClass.INERT
    }


@lru_cache(maxsize=4096)
def _split_frontmatter(header: str) -> frozendict[str, str]:
    """Return each top-level key with the text after its colon.

    Some clients read frontmatter line by line and others as YAML, so every line that could be a key to either is one.
    """
    blocks: list[list[str]] = []
    accepts_children = False
    for line in filter(str.strip, header.splitlines()):
        if accepts_children and line[0] in " \t-":
            blocks[-1].append(line)
        else:
            blocks.append([line.lstrip()])
            # After an indented key, an indented line can be its sibling.
            accepts_children = not line[0].isspace() and line.partition(":")[2].strip()[:1] in ("", "|", ">")
    values = frozendict(block.partition(":")[::2] for block in map("\n".join, blocks))
    if len(values) < len(blocks):
        raise ValueError("the frontmatter has a duplicate key")
    return values


@lru_cache(maxsize=1024)
def _parse_value(text: str) -> Any:
    """Parse the YAML after a key's colon. Text that is not valid YAML is its own value, as in lenient clients."""
    try:
        return yaml.parse_mapping(f"value:{text}", "").data["value"]
    except FatalError:
        return text.strip()


def _inspect_keys(
    fields: dict[str, Any], table: KeyTable, subject: str, classifier: Classifier, *, is_component: bool
) -> Iterator[Effect]:
    for key, value in fields.items():
        match key_class := table.get(key, KeyClass.UNCLASSIFIED):
            case KeyClass.INERT:
                pass
            case KeyClass.HOOKS if isinstance(value, dict):
                yield from _inspect_hooks(value, subject if is_component else "", classifier)
            case KeyClass.HOOKS if _has_event_key(classifier) and isinstance(value, list) and not is_component:
                for handler in value:
                    yield from _inspect_listed_hook(handler, classifier)
            case KeyClass.HOOK_EVENT if isinstance(value, list):
                yield from _inspect_hooks({key: value}, "", classifier)
            case KeyClass.SERVERS if isinstance(value, dict | list):
                yield from _inspect_servers(value, subject if is_component else "", classifier)
            case KeyClass.ALLOW_LIST:
                yield _create_allow_list(subject, key, value.split(",") if isinstance(value, str) else value)
            case KeyClass.HOOKS | KeyClass.HOOK_EVENT | KeyClass.SERVERS | KeyClass.CODE:
                detail = f"{key}: {_format_value(value)}"
                yield Effect(Category.CODE, subject, detail, detail)
            case KeyClass.PLUGIN_NAME if _is_plugin_name(value, subject, classifier):
                pass
            case KeyClass.UNCLASSIFIED | KeyClass.OUTPUT_PATH | KeyClass.PLUGIN_NAME:
                detail = sys.intern(f"{key}: {_format_value(value)}")  # Each target repeats it.
                yield Effect(Category.UNCLASSIFIED, subject, detail, detail, topic=sys.intern(key))
            case _:
                by_value = key_class if isinstance(key_class, dict) else {"*": key_class}
                for path, scalar in _flatten_value(key, value):
                    classes, detail = by_value.get(scalar, by_value["*"]), f"{path}: {scalar}"
                    for name in [classes] if isinstance(classes, str) else classes:
                        if name != KeyClass.INERT:
                            yield Effect(Category(name), subject, detail, detail, is_scoped=is_component)


def _is_plugin_name(value: Any, manifest_path: str, classifier: Classifier) -> bool:
    """Under the name of another plugin, a manifest could make the client load this one in its place."""
    plugin_names = (classifier.plugin_name, f"{classifier.plugin_name}-hooks")
    return value in plugin_names or posixpath.basename(manifest_path) == PACKAGE_JSON


def _flatten_value(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten_value(f"{path}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from _flatten_value(path, item)
    else:
        yield path, _format_value(value)


def _create_allow_list(subject: str, key: str, values: Any) -> Effect:
    allowed = [scalar.strip() for _, scalar in _flatten_value(key, values)]
    detail = f"{key}: {', '.join(allowed) or 'none'}"
    return Effect(Category.GUARD, subject, detail, key, is_scoped=True, allowed=frozenset(allowed))


def _inspect_hooks(events: dict[str, Any], component: str, classifier: Classifier) -> Iterator[Effect]:
    """`component` is the subject whose frontmatter declares the hooks, if any."""
    for event, groups in events.items():
        for group in groups:
            for handler in _list_handlers(group):
                if not classifier.is_bridge_handler(handler):  # The bridge's config is inspected as a file.
                    yield from _inspect_handler(event, handler, component, classifier)


def _has_event_key(classifier: Classifier) -> bool:
    hook_format = load_adapter(classifier.target).hooks
    return bool(hook_format and hook_format.event_key)


def _inspect_listed_hook(handler: dict[str, Any], classifier: Classifier) -> Iterator[Effect]:
    """`handler` is an item of a list for all events, so it names its own."""
    hook_format = load_adapter(classifier.target).hooks or HookFormat({})
    fields = rename_keys(omit_keys(handler, hook_format.event_key), {hook_format.matcher_key: "matcher"})
    return _inspect_hooks({str(handler.get(hook_format.event_key)): [fields]}, "", classifier)


def _list_handlers(group: dict[str, Any]) -> list[dict[str, Any]]:
    """Merge the keys of `group` into each of its handlers. Without handlers, or if a key collides, it is one itself."""
    group_fields = {key: value for key, value in group.items() if key != "hooks"}
    handlers = group.get("hooks")
    if not handlers or not isinstance(handlers, list):
        return [group]
    if all(isinstance(handler, dict) and group_fields.keys().isdisjoint(handler) for handler in handlers):
        return [group_fields | handler for handler in handlers]
    return [group]


def _inspect_handler(event: str, handler: dict[str, Any], component: str, classifier: Classifier) -> Iterator[Effect]:
    subject = component or f"hook {event}"
    detail = _format_handler(handler, classifier) + (f" ({event} hook)" if component else "")
    yield Effect(Category.CODE, subject, detail, compute_fingerprint([event, handler]))
    if event not in classifier.table.non_blocking_events:
        # A guard whose command changes is new code, not a removed guard.
        conditions = {key: value for key, value in handler.items() if key not in (*_ACTION_KEYS, "prompt")}
        detail += f" (for {handler['matcher']})" if handler.get("matcher") else ""
        yield Effect(
            Category.GUARD, subject, detail, compute_fingerprint([event, conditions]), is_scoped=bool(component)
        )


def _inspect_servers(servers: dict[str, Any] | list[Any], component: str, classifier: Classifier) -> Iterator[Effect]:
    for table in servers if isinstance(servers, list) else [servers]:
        # A bare name refers to a server that the user has configured.
        for name, server in table.items() if isinstance(table, dict) else ():
            subject = f"server {name}" + (f" of {component}" if component else "")
            detail, unwrapped = _format_handler(server, classifier), unwrap_launcher(server)
            command = "" if unwrapped is server else _format_handler(unwrapped, classifier)
            yield Effect(Category.CODE, subject, detail, compute_fingerprint(server), launched_command=command)


def _inspect_bridge_config(config: dict[str, Any], classifier: Classifier) -> Iterator[Effect]:
    for hook in config["hooks"]:
        if "run" in hook:
            handler = hook["handler"] | {"matcher": hook["matcher"]}
            if "args" not in handler and hook["run"][0] not in ("http", "prompt", "agent"):
                handler["command"] = hook["run"][-1]
            component = "{kind} {name}".format_map(hook["owner"]) if "owner" in hook else ""
            yield from _inspect_handler(hook["event"], handler, component, classifier)
    yield from _inspect_features(config.get("features", {}), classifier)
    for name, limit in config["limits"].items():
        subject = f"agent {name.removeprefix(f'{classifier.plugin_name}:')}"
        if limit["allowed"] is not None:
            scoped = [f"{tool}({scope})" for tool, scopes in limit["scopes"].items() for scope in scopes]
            yield _create_allow_list(subject, "tools", limit["allowed"] + scoped)
        for tool in limit["denied"]:
            yield Effect(Category.GUARD, subject, f"disallowedTools: {tool}", tool, is_scoped=True)


def _inspect_features(features: dict[str, Any], classifier: Classifier) -> Iterator[Effect]:
    expansions = features.get("expansions", {}).get("components", {})
    if not all(expansion["commands"] for expansion in expansions.values()):
        detail = "portkit's bridge, which substitutes the arguments of a typed skill or command"
        yield Effect(Category.CODE, "hook UserPromptSubmit", detail, "arguments")
    for name, expansion in expansions.items():
        subject = f"{expansion['kind']} {name.removeprefix(f'{classifier.plugin_name}:')}"
        for command in expansion["commands"]:
            yield Effect(Category.CODE, subject, f"{command.strip()} (inline shell)", command)
    for program in features.get("shell_environment", {}).get("programs", ()):
        yield Effect(Category.CODE, "file", f"bin/{program} (on the shell's PATH)", f"bin/{program}")
    for decision in ("deny", "ask"):
        for rule in features.get("permissions", {}).get(decision, ()):
            yield Effect(Category.GUARD, "permissions", f"{decision}: {rule}", f"{decision} {rule}")


def _format_handler(handler: dict[str, Any], classifier: Classifier) -> str:
    """Format a hook or a server as a command line, followed by every other key that is not inert."""
    fields = {key: value for key, value in handler.items() if key not in classifier.table.inert_handler_keys}
    environment = fields.pop("env") if isinstance(fields.get("env"), dict) else {}
    words = [f"{name}={_format_value(value)}" for name, value in environment.items()]
    words += [scalar for key in _ACTION_KEYS for _, scalar in _flatten_value(key, fields.pop(key, []))]
    words += [_format_value(fields)] if fields else []
    return " ".join(map(classifier.abbreviate_command, words))


def _format_value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
