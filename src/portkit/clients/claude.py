"""Claude Code needs no translation of fields or bodies, but references differ between a plugin and standalone files."""

import re
from collections.abc import Sequence
from typing import Any

from portkit.adapters import HookFormat, load_adapter
from portkit.bridge.matching import matches_name, parse_exact_names
from portkit.formats import emit
from portkit.model import BaseComponent, Component, Hook, Kind
from portkit.model.permissions import EDITING_TOOLS
from portkit.model.schemas import get_known_keys
from portkit.render import servers
from portkit.render.artifacts import Delivered, DroppedField, OutputFile, Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.delivery import is_user_only
from portkit.render.documents import render_document
from portkit.render.fields import apply_overrides, copy_fields, omit_build_only_keys, select_fields
from portkit.render.hooks.commands import hide_from_powershell
from portkit.render.hooks.config import build_handler
from portkit.render.hooks.entries import build_registration_item, select_native_hooks
from portkit.render.hooks.registration import render_bridge
from portkit.render.names import format_claude_server_name
from portkit.render.output import Entry
from portkit.render.pipeline import Renderers
from portkit.render.skills import get_skill_path
from portkit.render.values import resolve_model
from portkit.shell import escape_for_double_quotes, quote_variables
lazy from portkit.render.glossary import build_glossary
lazy from portkit.render.hooks.agent_names import restore_source_names

_PERMISSIVE_MODES = ("acceptEdits", "auto", "bypassPermissions", "dontAsk")
_PLUGIN_ONLY_FIELDS = ("userConfig", "lspServers", "workflows", "channels")

type Json = dict[str, Any]


def _render_agent(agent: Component, context: RenderContext) -> Rendering:
    fields = yield from _build_fields(agent, context)
    requested_name = agent.get_target_name(context.adapter.name)
    if requested_name != agent.name:
        fields.pop("name", None)
    fields = {"name": requested_name.rpartition(":")[2]} | fields
    if "skills" in fields:
        fields["skills"] = [_resolve_reference(Kind.SKILL, skill, context) for skill in fields["skills"]]
    yield from _classify_agent(agent, context)
    if not context.method.loads_plugin_root:
        fields["name"] = context.get_name(agent)
        if fields.get("permissionMode") in _PERMISSIVE_MODES:
            # A plugin's agent cannot raise its own permissions, and a standalone install must not change that.
            yield DroppedField(agent, "permissionMode", "would skip the user's permission prompts")
            del fields["permissionMode"]
    yield from _render_markdown(agent, context, _get_path(agent, context.method.agents, context), fields)


def _classify_agent(agent: Component, context: RenderContext) -> Rendering:
    permissions = agent.permissions
    if permissions.get_scopes("Bash"):
        yield Weakened(agent, "`Bash(...)` gives it all of Bash", "tools", is_restriction=True)
    if "memory" in agent.fields and not permissions.can_edit and not all(map(permissions.denies_tool, EDITING_TOOLS)):
        yield Weakened(agent, "`memory` lets it edit any file", "memory", is_restriction=True)
    if context.method.loads_plugin_root and "hooks" in agent.fields:
        yield Weakened(agent, "its own hooks do not run in a plugin", "hooks", is_restriction=True)
    if context.method.loads_plugin_root and "mcpServers" in agent.fields:
        yield DroppedField(agent, "mcpServers", "is ignored in a plugin")


def _render_skill(component: Component, context: RenderContext) -> Rendering:
    if component.kind is Kind.RULE:
        fields: Json = {"name": context.get_name(component), "description": component.description}
        fields |= yield from copy_fields(component, context, ["description"])
        fields["disable-model-invocation"] = is_user_only(component) or None
    else:
        fields = yield from _build_invocable_fields(component, context)
    yield from _render_markdown(component, context, get_skill_path(component, context), fields)


def _render_command(command: Component, context: RenderContext) -> Rendering:
    fields = yield from _build_invocable_fields(command, context)
    yield from _render_markdown(command, context, _get_path(command, context.method.commands, context), fields)


def _render_rule_file(rule: Component, context: RenderContext) -> Rendering:
    method = context.method
    directory = f"{method.rules}/{context.plugin.name}" if method.namespaced else context.get_destination(rule).path
    fields = yield from copy_fields(rule, context, ["description"])
    fields |= select_fields(rule, "description") | {"paths": rule.fields.get("paths") or None}
    path = f"{directory}/{context.get_name(rule).replace(':', '/')}.md"
    body = rule.body.replace(servers.PLUGIN_ROOT_VARIABLE, method.root) + build_glossary(rule, context)
    yield from render_document(rule, context, path, fields, body)


def _get_path(component: Component, directory: str, context: RenderContext) -> str:
    if context.method.loads_plugin_root:
        return context.join_root(component.path)
    return f"{directory}/{context.get_name(component).replace(':', '/')}.md"


def _build_fields(component: Component, context: RenderContext) -> Rendering[Json]:
    fields = yield from copy_fields(component, context)
    fields["description"] = component.fields.get("description") or component.description
    if fields.get("model", "inherit") != "inherit":
        fields["model"] = (yield from resolve_model(component, context)) or "inherit"
    for key in ("tools", "disallowedTools", "allowed-tools", "disallowed-tools"):
        if key in fields and key in get_known_keys(component.kind):
            fields[key] = _resolve_tools(fields[key], context, is_denial=key.startswith("dis"))
    if not context.method.loads_plugin_root and isinstance(fields.get("hooks"), dict):
        fields["hooks"] = {
            event: [group | {"hooks": [_adapt_handler(each, context) for each in group["hooks"]]} for group in groups]
            for event, groups in fields["hooks"].items()
        }
    return fields


def _build_invocable_fields(component: Component, context: RenderContext) -> Rendering[Json]:
    fields = yield from _build_fields(component, context)
    if "agent" in fields:
        fields["agent"] = _resolve_reference(Kind.AGENT, fields["agent"], context)
    if not context.method.loads_plugin_root:
        if context.get_name(component) != component.name:
            fields["name"] = context.get_name(component)
        if "allowed-tools" in fields:
            fields["allowed-tools"] = [_expand_variables(rule, component, context) for rule in fields["allowed-tools"]]
    return fields


def _render_markdown(component: Component, context: RenderContext, path: str, fields: Json) -> Rendering:
    body = component.body
    if not context.method.loads_plugin_root:
        if variable := re.search(r"\$\{(CLAUDE_PLUGIN_DATA|user_config\.\w+)\}", body):
            yield Weakened(component, f"`{variable[0]}` is not expanded")
        body = _expand_variables(body, component, context) + build_glossary(component, context)
    yield from render_document(component, context, path, fields, body)


def _expand_variables(text: str, component: Component, context: RenderContext) -> str:
    """Replace the directory variables that Claude Code does not expand in a standalone component."""
    if "${CLAUDE_" not in text:
        return text
    method = context.method
    expands_project = component.kind in (Kind.SKILL, Kind.COMMAND)
    root = (
        method.hook_plugin_root
        if expands_project and not context.get_readers(method.skills)
        else method.prompt_plugin_root
    )
    if component.kind is Kind.SKILL:
        text = text.replace("${CLAUDE_SKILL_DIR}", f"{root}/skills/{component.name}")
    return (text if expands_project else text.replace("${CLAUDE_PROJECT_DIR}", ".")).replace(
        servers.PLUGIN_ROOT_VARIABLE, root
    )


def _resolve_reference(kind: Kind, reference: str, context: RenderContext) -> str:
    """In a plugin, a reference that has the plugin's prefix keeps a prefix."""
    name, prefix = context.resolve_name(kind, reference), f"{context.plugin.name}:"
    if context.method.namespaced and reference.startswith(prefix):
        return f"{context.get_name(context.plugin)}:{name.removeprefix(prefix)}"
    return name


def _resolve_tools(rules: list[str], context: RenderContext, *, is_denial: bool) -> list[str]:
    resolved = []
    for rule in rules:
        if scoped := re.fullmatch(r"(Agent|Task)\((.*)\)", rule):
            names = (_resolve_reference(Kind.AGENT, name.strip(), context) for name in scoped[2].split(","))
            rule = f"{scoped[1]}({', '.join(names)})"
        resolved += [rule] * is_denial + [_resolve_server_names(rule, context)]
    return list(dict.fromkeys(resolved))


def _resolve_server_names(text: str, context: RenderContext) -> str:
    """A plugin's MCP tools have its prefix and standalone ones do not. The wrong form silently matches nothing."""

    def resolve_tool(match: re.Match[str]) -> str:
        server, suffix = context.split_mcp_tool(match[0]) or (None, "")
        # In a matcher, `mcp__db.*` is also a prefix of other servers' names.
        if server is None or not (suffix or text[match.end() : match.end() + 1] in ("", "|", ",", ")")):
            return match[0]
        prefix = f"plugin_{context.get_name(context.plugin)}_" if context.method.namespaced else ""
        return f"mcp__{format_claude_server_name(prefix + context.get_name(server))}{suffix}"

    return re.sub(r"mcp__[\w-]+", resolve_tool, text) if "mcp__" in text else text


def _render_hooks(context: RenderContext, rules: Sequence[Component]) -> Rendering:
    """Hooks run natively. The bridge only sends `rules`."""
    assert context.adapter.hooks
    groups: dict[tuple[str, str], Json] = {}
    native_hooks = yield from select_native_hooks(context)
    for hook in [hook for hook in context.plugin.hooks if hook.protocol is None] + native_hooks:
        settings = _build_group_settings(hook, context)
        group = groups.setdefault((hook.event, emit.format_json(settings)), settings | {"hooks": []})
        handler = restore_source_names(_adapt_handler(build_handler(hook, context), context), hook, context)
        group["hooks"].append(_restrict_to_claude(handler, context))
        yield Delivered(hook)
    items = [(event, group) for (event, _), group in groups.items()]
    for registration in (yield from render_bridge(context, rules=rules)):
        item = build_registration_item(registration, context.adapter.hooks, context.plugin.name)
        items.append((registration.event, item))
    yield from (Entry(context.method.hooks, ("hooks", event), item, append=True) for event, item in items)


def _restrict_to_claude(handler: Json, context: RenderContext) -> Json:
    """Make the command exit in the other targets that load this file, because they get the hook in their own.

    A variable is inherited when one client starts another. Claude Code's is tested first, so it never skips a guard.
    """
    readers = context.get_readers(context.method.hooks)
    if not readers or handler.get("type") != "command" or handler.get("shell") == "powershell":
        return handler
    condition = f'[ -n "{_format_client_variables([context.adapter.name])}" ]'
    condition += f' || [ -z "{_format_client_variables(readers)}" ]'
    command = f"{condition} || exit 0; {handler['command']}"
    # A syntax error denies every call in a client that fails closed.
    if any(each.powershell_key not in ("", "command") for each in _list_hook_formats(readers)):
        command = hide_from_powershell(command, _list_hook_formats([context.adapter.name])[0].client_variable)
    return handler | {"command": command}


def _list_hook_formats(targets: Sequence[str]) -> list[HookFormat]:
    return [hook_format for target in targets if (hook_format := load_adapter(target).hooks)]


def _format_client_variables(targets: Sequence[str]) -> str:
    return "".join(f"${each.client_variable}" for each in _list_hook_formats(targets) if each.client_variable)


def _build_group_settings(hook: Hook, context: RenderContext) -> Json:
    settings = omit_build_only_keys(hook.group.data)
    settings.pop("hooks", None)
    if "matcher" in settings:
        resolve_matcher = _resolve_agent_matcher if hook.event.startswith("Subagent") else _resolve_server_names
        settings["matcher"] = resolve_matcher(hook.matcher, context)
    return settings


def _resolve_agent_matcher(matcher: str, context: RenderContext) -> str:
    """A plugin's agents have its prefix and standalone ones do not."""
    names, prefix = matcher.split("|"), f"{context.plugin.name}:"
    unprefixed = {name for name in names if context.method.namespaced and (Kind.AGENT, name) in context.names.effective}
    resolved = "|".join(_resolve_reference(Kind.AGENT, prefix * (name in unprefixed) + name, context) for name in names)
    resolved = f"^({resolved})$" if unprefixed else resolved
    source_names = (prefix + agent.name for agent in context.delivery.agents)
    expected = [_resolve_reference(Kind.AGENT, name, context) for name in source_names if matches_name(matcher, name)]
    if not (unmatched := [name.replace(".", r"\.") for name in expected if not matches_name(resolved, name)]):
        return resolved
    # Names cannot be replaced inside a regular expression, so it gains the names that it no longer matches.
    literal_names = parse_exact_names(resolved)
    return ("" if literal_names else f"{resolved}|") + f"^({'|'.join([*(literal_names or ()), *unmatched])})$"


def _adapt_handler(handler: Json, context: RenderContext) -> Json:
    if "if" in handler:
        handler = handler | {"if": _resolve_tools([handler["if"]], context, is_denial=False)[0]}
    if handler.get("type") != "command" or handler.get("shell") == "powershell":
        return handler
    if context.method.loads_plugin_root:
        return handler if "args" in handler else handler | {"command": quote_variables(handler["command"])}
    if "args" in handler:
        words = (f'"{escape_for_double_quotes(word)}"' for word in (handler["command"], *handler["args"]))
        command = re.sub(r"\\(\$\{CLAUDE_(PLUGIN_ROOT|PLUGIN_DATA|PROJECT_DIR)\})", r"\1", " ".join(words))
    else:
        command = quote_variables(handler["command"])
    setup = f'export CLAUDE_PLUGIN_ROOT="{context.method.hook_plugin_root}"'
    if "CLAUDE_PLUGIN_DATA" in command or context.uses_data_directory:
        data_directory = f"$HOME/{servers.DATA_DIRECTORY}/{context.plugin.name}"
        setup += f' CLAUDE_PLUGIN_DATA="{data_directory}"; mkdir -p "$CLAUDE_PLUGIN_DATA"'
    # Claude Code rejects the plain braced form outside a plugin.
    command = re.sub(r"\$\{(CLAUDE_PLUGIN_(?:ROOT|DATA))\}", r"${\1:?}", command)
    return {key: value for key, value in handler.items() if key != "args"} | {"command": f"{setup}; {command}"}


def _render_server(server: BaseComponent, context: RenderContext) -> Rendering:
    settings = yield from copy_fields(server, context)
    if settings.pop("cwd", None):
        yield DroppedField(server, "cwd", "is ignored: servers start in the project")
    if not context.method.loads_plugin_root:
        settings = yield from servers.convert_settings(server, context, settings)
    keys = context.get_format(Kind.SERVER).table, context.get_name(server)
    yield Entry(context.method.servers, keys, apply_overrides(server, context, settings))
    yield Delivered(server)


def _render_standalone_extras(context: RenderContext) -> Rendering:
    if context.method.loads_plugin_root:
        return
    plugin = context.plugin
    yield from (
        DroppedField(plugin, key, "works only in a plugin") for key in _PLUGIN_ONLY_FIELDS if key in plugin.fields
    )
    for path, file in plugin.files.items():
        if path.startswith("output-styles/"):
            yield OutputFile(f"{context.adapter.config_directory}/{path}", file)


RENDERERS = Renderers(
    agent=_render_agent,
    skill=_render_skill,
    command=_render_command,
    rule_file=_render_rule_file,
    server=_render_server,
    hooks=_render_hooks,
    extras=_render_standalone_extras,
)
