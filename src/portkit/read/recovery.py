"""Recovers the source of a bundle that portkit built, from the bundle's metadata and bridge configuration."""

import re
from collections.abc import Iterator
from copy import replace
from typing import Any

from portkit.content import File
from portkit.fields import Fields
from portkit.findings import FatalError, Location
from portkit.formats.syntax import SYNTAX
from portkit.model import BaseComponent, Component, Kind
from portkit.model.metadata import Metadata
from portkit.model.paths import BRIDGE_DIRECTORY, BUNDLE_README
from portkit.model.schemas import get_known_keys
from portkit.model.values import omit_keys
from portkit.model.wording import remove_glossary
from portkit.read.builder import PluginBuilder
from portkit.read.components import create_component
from portkit.read.generated_prompts import remove_generated_prompts
from portkit.read.hooks import create_group
from portkit.read.native_servers import restore_option_references
from portkit.read.overrides import add_overrides
from portkit.read.translation import PLUGIN_ROOT, POSITIONAL_ARGUMENT, ZERO_WIDTH_SPACE, Translator

_CLAUDE_MANIFEST = ".claude-plugin/plugin.json"
_MAX_NAMED_ARGUMENTS = 99
_ARGUMENT_SEPARATOR = re.compile(r"(\$(?:ARGUMENTS|\d+))\t(?=`)")
_PLACEHOLDER_NOTE = re.compile(r"\n\(Above, ([`\"].*)\.(?: The arguments: \$ARGUMENTS)?\)\n\Z")
_PLACEHOLDER_DEFINITION = re.compile(r'[`"]([^`"]++)[`"] stands for (?:argument (\d+))?')
_PLACEHOLDER = re.compile(r"<skill-folder>/\.\./\.\.|<[^<>\n]*+>")
_TOKENS_BY_PLACEHOLDER = frozendict(
    {
        "<arguments>": {"<arguments>": "$ARGUMENTS"},
        "<plugin-folder>": {"<plugin-folder>": PLUGIN_ROOT},
        "<skill-folder>": {"<skill-folder>/../..": PLUGIN_ROOT, "<skill-folder>": "${CLAUDE_SKILL_DIR}"},
    }
)


def recover_source(builder: PluginBuilder, translator: Translator, *, has_positional_arguments: bool = False) -> None:
    """Do nothing unless portkit built the plugin. `has_positional_arguments` says that the client expands `$1`."""
    if (metadata := builder.metadata) is None:
        return
    bridge = builder.consume_config(f"{BRIDGE_DIRECTORY}/{translator.target}.json") or Fields({})
    _remove_generated_files(builder, metadata)
    _recover_manifest(builder, metadata, translator.target)
    if "prefixed-names" in bridge:
        builder.set_manifest(builder.manifest.merge_data({"prefixed-names": False}))

    def recover_component(component: Component) -> Component:
        data = dict(component.fields)
        body = _recover_body(component, data, translator, has_positional_arguments=has_positional_arguments)
        kind, path, data, body = _recover_identity(component, data, body, metadata, bridge)
        recovered = create_component(kind, path, component.fields.replace_data(data), body, builder.report)
        return replace(_recover_frontmatter_hooks(recovered, bridge), body_line=component.body_line)

    try:
        builder.update_components(lambda component: remove_generated_prompts(component, metadata, bridge))
        builder.update_components(recover_component)
        for rule in _recover_hook_rules(builder, bridge):
            builder.add_component(rule)
        _recover_single_rule_name(builder, metadata)
        for hook in bridge.get("hooks", ()):
            if "owner" not in hook:
                builder.add_hooks(bridge.replace_data({hook["event"]: [_recover_hook_group(hook)]}))
    except LookupError, TypeError, AttributeError, ValueError:
        message = "this file differs from what portkit generates"
        raise FatalError(SYNTAX, Location(bridge.path), message, "build the bundle again") from None
    if translator.formats[Kind.SERVER].name.plugin_prefix:
        builder.update_servers(lambda server: _remove_plugin_prefix(server, builder.manifest["name"], metadata))
    restore_option_references(builder)
    _prefer_source_copies(builder)


def _recover_hook_group(hook: dict[str, Any]) -> dict[str, Any]:
    matcher = {"matcher": hook["matcher"]} if hook["matcher"] else {}
    return create_group(matcher | omit_keys(hook["handler"], "targets", "overrides", "group", "when"))


def _recover_frontmatter_hooks(component: Component, bridge: Fields) -> Component:
    events: dict[str, list[Any]] = {}
    for hook in bridge.get("hooks", ()):
        if hook.get("owner") == {"kind": component.kind, "name": component.name}:
            event = "Stop" if (component.kind, hook["event"]) == (Kind.AGENT, "SubagentStop") else hook["event"]
            events.setdefault(event, []).append(_recover_hook_group(hook))
    if not events:
        return component
    return replace(component, fields=component.fields.replace_data({**component.fields, "hooks": events}))


def _remove_generated_files(builder: PluginBuilder, metadata: Metadata) -> None:
    builder.remove_files(*builder.list_files(BRIDGE_DIRECTORY))
    if metadata.has_generated_readme:
        builder.remove_files(BUNDLE_README)
    if attributes := builder.files.get(".gitattributes", File(b"")).data.removesuffix(b"* -text\n"):
        builder.set_file(".gitattributes", File(attributes))
    else:
        builder.remove_files(".gitattributes")


def _recover_manifest(builder: PluginBuilder, metadata: Metadata, target: str) -> None:
    """Every bundle has a Claude Code manifest too, with the fields that the native manifest has no key for."""
    has_second_manifest = target != "claude" and _CLAUDE_MANIFEST in builder.source_files
    data = builder.directory.read_config(_CLAUDE_MANIFEST).data if has_second_manifest else {}
    native = (
        builder.manifest.data if "version" in data or target == "claude" else omit_keys(builder.manifest, "version")
    )
    overridden = {
        key: native[key] for key in ("description", "version") if native.get(key) not in (None, data.get(key))
    }
    data = add_overrides(native | data, target, overridden if data else {})
    if values := builder.consume_config("portkit-variables.json"):
        data["variables"] = {name: {"default": value} for name, value in values.items()}
    if metadata.requires:
        data["requires"] = dict(metadata.requires)
    if metadata.allowed_secrets:
        data["allow-secrets"] = list(metadata.allowed_secrets)
    if metadata.has_root_indexes:
        data["root-indexes"] = True
    builder.set_manifest(builder.manifest.replace_data(data))


def _recover_identity(
    component: Component, data: dict[str, Any], body: str, metadata: Metadata, bridge: Fields
) -> tuple[Kind, str, dict[str, Any], str]:
    """Return the source kind, path, fields and body. A build renames components, and converts commands and rules."""
    kind, name = component.kind, component.name
    built_names = [data.get("name", name)] if kind is Kind.SKILL else [name, name.replace(":", "/")]

    def is_listed_as(source_kind: Kind) -> bool:
        return any(built_name in metadata.get_names(source_kind) for built_name in built_names)

    if kind in (Kind.SKILL, Kind.COMMAND) and not is_listed_as(kind):
        if is_listed_as(Kind.RULE):
            is_manual = kind is Kind.COMMAND or data.get("disable-model-invocation")
            kind, data = Kind.RULE, omit_keys(data, "name", "disable-model-invocation")
            data["activation"] = "manual" if is_manual else "requested"
            body = re.sub(r"\\(?=\$(?:\d|ARGUMENTS))", "", body)
        elif name in metadata.get_names(Kind.COMMAND):
            kind, data = Kind.COMMAND, omit_keys(data, "name")
    if kind is Kind.AGENT and (restrictions := bridge.get("limits", {}).get(bridge.get("agents", {}).get(name))):
        data |= _recover_tool_lists(restrictions)
    table = {Kind.AGENT: "agents", Kind.COMMAND: "skills"}.get(kind)
    qualified_names = bridge.get(table, {}) if table else {}
    source_name = qualified_names.get(name, qualified_names.get(name.replace(":", "/"), name))
    source_name = source_name.removeprefix(f"{bridge.get('plugin')}:") if qualified_names else source_name
    if kind is component.kind and source_name == name:
        return kind, component.path, data, body
    return kind, _get_canonical_path(kind, source_name), omit_keys(data, "name"), body


def _get_canonical_path(kind: Kind, name: str) -> str:
    if re.search(r"[/\\]|(?:^|:)\.", name):
        raise ValueError(name)
    return f"{kind}s/{name.replace(':', '/')}.md"


def _recover_tool_lists(restrictions: dict[str, Any]) -> dict[str, list[str]]:
    denied = {"disallowedTools": restrictions["denied"]} if restrictions["denied"] else {}
    if restrictions["allowed"] is None:
        return denied
    scoped = [f"{tool}({scope})" for tool, scopes in restrictions["scopes"].items() for scope in scopes]
    return {"tools": restrictions["allowed"] + scoped} | denied


def _recover_body(
    component: Component, data: dict[str, Any], translator: Translator, *, has_positional_arguments: bool
) -> str:
    """Remove the escapes, and replace the placeholders that the last line defines. Add argument names to `data`."""
    body, definitions = _ARGUMENT_SEPARATOR.sub(r"\1", remove_glossary(component.body)), {}
    if note := _PLACEHOLDER_NOTE.search(body):
        body = body[: note.start()]
        definitions = dict(_PLACEHOLDER_DEFINITION.findall(note[1].replace(ZERO_WIDTH_SPACE, "")))
    takes_arguments = "arguments" in get_known_keys(component.kind)
    if takes_arguments:
        expands_arguments = has_positional_arguments or translator.formats[component.kind].prompt.arguments
        if not expands_arguments and "$ARGUMENTS" not in definitions:
            body = body.replace("$ARGUMENTS", "\\$ARGUMENTS")
        body = body.replace(f"${ZERO_WIDTH_SPACE}ARGUMENTS", "\\$ARGUMENTS")
    body = re.sub(f"(?<=[$!@{{-]){ZERO_WIDTH_SPACE}", "", body)
    if takes_arguments and not has_positional_arguments:
        body = re.sub(POSITIONAL_ARGUMENT, lambda match: match[0] if match[0] in definitions else f"\\{match[0]}", body)
    tokens: dict[str, str] = {}
    argument_names = {}
    for placeholder, position in definitions.items():
        if placeholder == f"<argument {position}>":
            tokens[placeholder] = f"$ARGUMENTS[{int(position) - 1}]"
        elif position and placeholder.startswith("<") and int(position) <= _MAX_NAMED_ARGUMENTS:
            argument_names[int(position)] = placeholder[1:-1]
            tokens[placeholder] = f"${placeholder[1:-1]}"
        else:
            tokens |= _TOKENS_BY_PLACEHOLDER.get(placeholder, {})
    if tokens:
        body = _PLACEHOLDER.sub(lambda match: tokens.get(match[0], match[0]), body)
    if argument_names:
        positions = range(1, max(argument_names) + 1)
        data["arguments"] = [argument_names.get(position, f"argument{position}") for position in positions]
    elif component.kind is Kind.SKILL and "$ARGUMENTS" not in body and any(key[0] == "$" for key in definitions):
        data.setdefault("argument-hint", "[arguments]")  # A build defines `$1` only in a skill that takes arguments.
    return body


def _recover_hook_rules(builder: PluginBuilder, bridge: Fields) -> Iterator[Component]:
    chunks_by_name: dict[str, list[dict[str, Any]]] = {}
    for chunk in bridge.get("rules", ()):
        chunks_by_name.setdefault(chunk["name"], []).append(chunk)
    for name, chunks in chunks_by_name.items():
        body = remove_glossary("\n\n".join(chunk["text"].partition(":\n\n")[2] for chunk in chunks) + "\n")
        fields = bridge.replace_data({"paths": chunks[0]["paths"]} if chunks[0]["paths"] else {})
        yield create_component(Kind.RULE, _get_canonical_path(Kind.RULE, name), fields, body, builder.report)


def _recover_single_rule_name(builder: PluginBuilder, metadata: Metadata) -> None:
    """An instruction file with a single rule has no name marker, so the name is the unused one in `metadata`."""
    listed_names = {name.replace("/", ":") for name in metadata.get_names(Kind.RULE)}
    rules = [component for component in builder.components if component.kind is Kind.RULE]
    unnamed_rules = [rule for rule in rules if rule.name not in listed_names]
    unused_names = listed_names - {rule.name for rule in rules}
    if len(unnamed_rules) == len(unused_names) == 1:
        name = unused_names.pop()
        renamed = replace(unnamed_rules[0], name=name, path=_get_canonical_path(Kind.RULE, name))
        builder.update_components(lambda component: renamed if component is unnamed_rules[0] else component)


def _remove_plugin_prefix(server: BaseComponent, plugin_name: str, metadata: Metadata) -> BaseComponent:
    if server.name in metadata.get_names(Kind.SERVER):
        return server
    return replace(server, name=server.name.removeprefix(f"{plugin_name}-"))


def _prefer_source_copies(builder: PluginBuilder) -> None:
    """A bundle has an untranslated copy of each component that a body refers to by path."""
    copied = [component for component in builder.components if component.path in builder.files]
    builder.update_components(lambda component: None if component.path in builder.files else component)
    for component in copied:
        builder.add_markdown_file(component.kind, component.path, component.path)
