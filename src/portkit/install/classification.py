"""The allow-list behind consent: adapters/consent.yaml, extended by each adapter's own consent.yaml."""

import re
from enum import StrEnum, auto
from functools import cache
from typing import Any

from msgspec import Struct

from portkit.adapters import InstallPaths, load_adapter
from portkit.bridge.protocols import load_protocol_adapter
from portkit.formats.packaged import load_packaged_yaml
from portkit.install.root import InstallRoot
from portkit.render.hooks.commands import BridgeCommand
from portkit.render.output import InstallContext
from portkit.render.paths import resolve_install_paths
from portkit.resources import ADAPTERS, list_target_names

_PLACEHOLDER = re.compile(r"<(\w+)>")
_HIDDEN_DIRECTORY = re.compile(r"(?<![^/])\.[^/]+/")
_NEVER_MATCHES = "(?!)"


class PathClass(StrEnum):
    """How a client uses the file at an output path."""

    AGENT = auto()
    SKILL = auto()
    COMMAND = auto()
    RULE = auto()
    STYLE = auto()
    INSTRUCTIONS = auto()  # Markdown without frontmatter, such as AGENTS.md
    CONFIG = auto()
    NAMED_HOOKS = auto()  # a config whose top-level keys each hold a table of events
    BRIDGE_CONFIG = auto()
    TOOL_GUARD = auto()  # portkit's own JavaScript, with the agents' allow-lists in it
    GENERATED = auto()  # portkit's own code
    SUPPORT = auto()  # not loaded by the client, but a hook or a server may run it
    CODE = auto()
    POLICY = auto()
    SETTING = auto()
    UNCLASSIFIED = auto()


class KeyClass(StrEnum):
    """What a key in frontmatter or in a config does."""

    INERT = auto()
    HOOKS = auto()
    HOOK_EVENT = auto()  # the list of one event, in a file that has no key above its events
    SERVERS = auto()
    CODE = auto()
    PERMISSION = auto()
    SETTING = auto()
    GUARD = auto()  # each value is a restriction
    ALLOW_LIST = auto()  # a restriction that each further value weakens
    PLUGIN_NAME = auto()  # inert if it is the name that the plugin is installed under
    OUTPUT_PATH = auto()  # inert if the value is the path of a file of the same install
    UNCLASSIFIED = auto()


type KeyTable = dict[str, str | dict[str, str | list[str]]]


class Classification(Struct, frozen=True):
    """The merged tables of one target. adapters/consent.yaml describes the keys that it has; the others are these.

    `inline_shell` has regular expressions whose group 1 is a command; it is None if the target does not declare them.
    The client runs that syntax in its own skills and commands whose names end in `inline_shell_suffix`, and in the
    files of other targets that `inline_shell_paths` matches.
    `attachments` has regular expressions whose group 1 is the path of a file that the client adds to the prompt.
    `builtin_agents` are those that an installed agent of the same name replaces, in addition to the adapter's.
    `user_only_commands` is whether only the user can start a command, although its file has no key that says so.
    `project_config` matches the paths in a project that this client reads its configuration from.
    """

    paths: dict[str, str]
    frontmatter: KeyTable
    config: KeyTable
    inline_shell: list[str] | None
    inline_shell_suffix: str
    inline_shell_paths: str
    attachments: list[str]
    builtin_agents: list[str]
    user_only_commands: bool
    project_config: str
    private_paths: str
    non_blocking_events: list[str]
    inert_handler_keys: list[str]
    abbreviations: dict[str, str]


@cache
def load_classification(target: str) -> Classification:
    shared, native = _load_table("consent.yaml"), _load_table(f"{target}/consent.yaml")
    native_paths = native.get("paths", {})
    return Classification(
        paths=native_paths | shared["paths"] | native_paths,  # native patterns come first, and keep their class
        frontmatter=shared["frontmatter"] | native.get("frontmatter", {}),
        config=shared["config"] | native.get("config", {}),
        inline_shell=native.get("inline_shell"),
        inline_shell_suffix=native.get("inline_shell_suffix", ""),
        inline_shell_paths=native.get("inline_shell_paths", _NEVER_MATCHES),
        attachments=native.get("attachments", []),
        builtin_agents=native.get("builtin_agents", []),
        user_only_commands=native.get("user_only_commands", False),
        project_config=native.get("project_config") or re.escape(load_adapter(target).config_directory) + "/.+",
        private_paths=shared["private_paths"],
        non_blocking_events=shared["non_blocking_events"],
        inert_handler_keys=shared["inert_handler_keys"],
        abbreviations=shared["abbreviations"] | native.get("abbreviations", {}),
    )


@cache
def _load_table(name: str) -> dict[str, Any]:
    path = ADAPTERS / name
    return dict(load_packaged_yaml(path)) if path.exists() else {}


@cache
def _load_shared_file_readers() -> dict[str, Classification]:
    """Return the tables that have `inline_shell_paths`. Searching the text first avoids parsing the others."""
    paths = ADAPTERS.glob("*/consent.yaml")
    targets = sorted(path.parent.name for path in paths if b"inline_shell_paths" in path.read_bytes())
    return {target: load_classification(target) for target in targets}


def is_project_config(name: str) -> bool:
    """Return whether some client reads its configuration from `name`, a path relative to the project."""
    patterns = (load_classification(target).project_config for target in list_target_names())
    return any(re.fullmatch(pattern, name, re.I | re.DOTALL) for pattern in patterns)


@cache
def _compile_path_pattern(templates: tuple[str, ...], parts: frozendict[str, tuple[str, ...]]) -> re.Pattern[str]:
    """Match `PLUGIN\\0PATH`, with group `_N` for template N. `parts` has each placeholder's value, split at PLUGIN."""
    values = {name: "(?P=plugin)".join(map(re.escape, each)) or _NEVER_MATCHES for name, each in parts.items()}
    patterns = (_PLACEHOLDER.sub(lambda match: values[match[1]], template.casefold()) for template in templates)
    groups = (
        f"(?P<_{index}>{pattern})"
        for index, pattern in enumerate(patterns)
        if not pattern.startswith(_NEVER_MATCHES)  # only to save compile time
    )
    return re.compile(rf"(?P<plugin>[^\0]*+)\0(?:{'|'.join(groups)})", re.DOTALL)


class Classifier:
    """A target's classification, resolved for one plugin in one install context."""

    def __init__(self, target: str, plugin_name: str, install_context: InstallContext, root: InstallRoot) -> None:
        self.target = target
        self.plugin_name = plugin_name
        self.table = load_classification(target)
        paths = resolve_install_paths(load_adapter(target), install_context, plugin_name)
        self.plugin_root = root.get_relative_path(paths.root)
        skill_directories = (root.get_relative_path(paths.skills), ".agents/skills")
        self._support_prefixes = tuple(f"{path}/" for path in (self.plugin_root, *skill_directories))
        # A client prefixes the agents of a bundle with the plugin's name.
        builtin_agents = (*load_adapter(target).builtin_agents, *self.table.builtin_agents)
        self.builtin_agents = () if paths.loads_plugin_root else builtin_agents
        self._path_pattern = self._compile_paths(paths, root)
        self._path_classes = {f"_{index}": PathClass(name) for index, name in enumerate(self.table.paths.values())}
        self._prompt_plugin_root = f"{paths.prompt_plugin_root or paths.root}/"
        self._hook_plugin_root = paths.hook_plugin_root

    def _compile_paths(self, paths: InstallPaths, root: InstallRoot) -> re.Pattern[str]:
        values = {
            "target": self.target,
            "plugin": self.plugin_name,
            "root": paths.root,
            "bundle": paths.root if paths.loads_plugin_root else "",
            "agents": paths.agents,
            "skills": paths.skills,
            "commands": paths.commands,
            "rules": paths.rules,
            "hooks": paths.hooks,
            "servers": paths.servers,
            "manifest": paths.manifest,
        }
        # With the plugin's name as a backreference, all plugins share one compiled pattern.
        parts = {
            name: tuple(root.get_relative_path(value).casefold().split(self.plugin_name.casefold()))
            for name, value in values.items()
        }
        return _compile_path_pattern(tuple(self.table.paths), frozendict(parts))

    def classify_path(self, name: str) -> PathClass:
        match = self._path_pattern.fullmatch(f"{self.plugin_name}\0{name}".casefold())
        path_class = self._path_classes[str(match.lastgroup)] if match else PathClass.UNCLASSIFIED
        return (
            PathClass.UNCLASSIFIED if path_class is PathClass.SUPPORT and self._is_nested_config(name) else path_class
        )

    def _is_nested_config(self, name: str) -> bool:
        """Some clients also load their configuration from the subdirectories of a project."""
        if "/." not in name and name.startswith(self._support_prefixes):
            return False
        start = max((len(prefix) for prefix in self._support_prefixes if name.startswith(prefix)), default=0)
        return any(is_project_config(name[match.start() :]) for match in _HIDDEN_DIRECTORY.finditer(name, start))

    def select_tables(self, name: str) -> dict[str, Classification]:
        """Return, by target, the tables of the clients that expand the body of `name`, a prompt file of this target.

        A client that is not a target counts too: it loads the file as soon as someone starts it in the project.
        """
        tables = {self.target: self.table} if name.lower().endswith(self.table.inline_shell_suffix) else {}
        return tables | {
            target: table
            for target, table in _load_shared_file_readers().items()
            if re.fullmatch(table.inline_shell_paths, name, re.I)
        }

    def is_private_path(self, path: str) -> bool:
        """Return whether an attachment of `path` can expose a file that is neither the project's nor the plugin's."""
        return bool(re.search(self.table.private_paths, path.removeprefix(self._prompt_plugin_root)))

    def is_bridge_handler(self, handler: dict[str, Any]) -> bool:
        """Return whether `handler` starts the hook bridge and does nothing else, in every shell."""
        command, hook_format = str(handler.get("command")), load_adapter(self.target).hooks
        if not (
            hook_format and (parsed := BridgeCommand.parse_command(command, self.plugin_name, self._hook_plugin_root))
        ):
            return False
        capabilities = load_protocol_adapter(self.target).CAPABILITIES
        return command in parsed.list_accepted_commands(hook_format, capabilities) and all(
            key == hook_format.powershell_key and handler[key] == parsed.format_powershell()
            for key in handler.keys() - self.table.inert_handler_keys - {"command"}
        )

    def abbreviate_command(self, command: str) -> str:
        for pattern, replacement in self.table.abbreviations.items():
            command = re.sub(pattern, replacement, command)
        return command
