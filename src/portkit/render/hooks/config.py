"""The files that the bridge runs from: its source, and one config per target."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from portkit import bridge
from portkit.bridge.calls import get_utf16_length
from portkit.bridge.protocols import load_protocol_adapter
from portkit.content import File
from portkit.model import Component, Hook, Kind
from portkit.model.paths import BRIDGE_DIRECTORY
from portkit.model.permissions import ToolPermissions
from portkit.model.user_config import get_option_variable
from portkit.render.artifacts import OutputFile, Rendering
from portkit.render.context import RenderContext
from portkit.render.fields import apply_overrides, omit_build_only_keys
from portkit.render.glossary import build_glossary
from portkit.render.names import list_claude_server_names
from portkit.shell import quote_variables

RUNTIME_DIRECTORY = f"{BRIDGE_DIRECTORY}/portkit_bridge"
CONFIG_FORMAT = 1

type Json = dict[str, Any]

_BRIDGE_SOURCE = Path(bridge.__file__).parent
_MAX_HEADING_LENGTH = 500
_PATH_PADDING = "\0" * 240  # reserves space for a path that is expanded at run time


def render_bridge_files(context: RenderContext, config: Json, *, include_runtime: bool) -> Rendering:
    """The config is written even without the runtime, so that an import finds the hooks that this client dropped."""
    target = context.adapter.name
    yield OutputFile(context.join_root(f"{BRIDGE_DIRECTORY}/{target}.json"), _serialize_config(config))
    # A module that is named after an optional one, such as `gemini_subagents`, is its helper.
    modules = [f"protocols/{name}" for name in (target, context.adapter.fork_of) if name]
    modules += [f"features/{name}" for name in config["features"]]
    prefixes = tuple(module + suffix for module in modules for suffix in (".py", "_"))
    for path in _list_runtime_paths() if include_runtime else ():
        if "/" not in path or path.endswith("/__init__.py") or path.startswith(prefixes):
            yield OutputFile(context.join_root(f"{RUNTIME_DIRECTORY}/{path}"), read_runtime_file(path))


def _serialize_config(config: Json) -> str:
    """Write one list item per line, which gives short diffs and is much faster than JSON with `indent`."""
    encode = json.JSONEncoder(ensure_ascii=False).encode

    def serialize_value(value: Any) -> str:
        if value and isinstance(value, list):
            return "[\n    " + ",\n    ".join(map(encode, value)) + "\n  ]"
        return encode(value)

    return "{\n" + ",\n".join(f"  {encode(key)}: {serialize_value(value)}" for key, value in config.items()) + "\n}\n"


def get_plugin_script(target: str) -> str:
    """For a client whose hooks are JavaScript, return its script after the code that starts the bridge."""
    return "\n".join(read_runtime_file(f"protocols/{name}.js").data.decode() for name in ("bridge_client", target))


@cache
def _list_runtime_paths() -> list[str]:
    paths = []
    for directory, subdirectories, names in _BRIDGE_SOURCE.walk():
        subdirectories[:] = [name for name in subdirectories if name != "__pycache__"]
        parts = directory.relative_to(_BRIDGE_SOURCE).parts
        paths += [(*parts, name) for name in names if name.endswith((".py", ".sh", ".cmd", ".js"))]
    return ["/".join(parts) for parts in sorted(paths)]


@cache
def read_runtime_file(path: str) -> File:
    """Read a file of the bridge's source. A checkout with CRLF line endings gives the same bytes."""
    return File((_BRIDGE_SOURCE / path).read_bytes().replace(b"\r\n", b"\n"))


def _map_events(context: RenderContext) -> Mapping[str, str]:
    """The bridge raises UserPromptExpansion on the prompt's event, if it can recover a typed command there."""
    events = context.adapter.events
    is_used = any(hook.event == "UserPromptExpansion" for hook in context.plugin.hooks)
    is_recovered = any(context.get_format(kind).invocation for kind in (Kind.COMMAND, Kind.SKILL))
    if is_used and is_recovered and "UserPromptSubmit" in events:
        return {**events, "UserPromptExpansion": events["UserPromptSubmit"]}
    return events


def build_name_mappings(context: RenderContext, restricted_agents: Sequence[Component]) -> Json:
    """Return the config keys that map the client's names back to those that matchers and scripts expect."""
    adapter, tools = context.adapter, dict[str, list[str]]()
    capabilities = load_protocol_adapter(adapter.name).CAPABILITIES
    for tool, native_names in () if capabilities.all_tools else adapter.tools.items():
        for native_name in native_names:
            tools.setdefault(native_name, []).append(tool)
    texts = [f"{hook.matcher} {hook.fields.get('if', '')}" for hook in context.plugin.hooks]
    tools |= capabilities.tools
    if capabilities.windows_shell == "powershell" and any("PowerShell" in text for text in texts):
        tools = {name: names + ["PowerShell"] * ("Bash" in names) for name, names in tools.items()}
    texts += [
        rule.tool
        for agent in restricted_agents
        for rule in (*(agent.permissions.allowed or ()), *agent.permissions.denied)
    ]
    servers = _map_server_names(context)
    mcp_names = sorted({_qualify_tool(name, context) for name in re.findall(r"mcp__[\w-]+", " ".join(texts))})
    external_servers = {name.split("__")[1] for name in mcp_names} - {names[0] for names in servers.values()}
    return {
        "format": CONFIG_FORMAT,
        "plugin": context.plugin.name,
        "target": adapter.name,
        "events": _map_events(context),
        "tools": tools,
        "mcp_tool": adapter.mcp_tool,
        "mcp_tools": [name for name in mcp_names if "__" in name[len("mcp__x") : -1]],
        "servers": servers | {server: [server] for server in sorted(external_servers - {""} - servers.keys())},
        "agents": _map_component_names(context, Kind.AGENT),
        "skills": _map_component_names(context, Kind.COMMAND) | _map_component_names(context, Kind.SKILL),
        "context_limit": adapter.limits.get("hook_context"),
        **({} if get_source_prefix(context) else {"prefixed-names": False}),
    }


def get_source_prefix(context: RenderContext) -> str:
    """Return what precedes a component's name in the payloads that the plugin's hooks were written for."""
    return f"{context.plugin.name}:" if context.plugin.fields.get("prefixed-names", True) else ""


def _map_component_names(context: RenderContext, kind: Kind) -> dict[str, str]:
    names, prefix = context.names.effective.items(), get_source_prefix(context)
    return {native: prefix + name for (name_kind, name), native in names if name_kind is kind}


def _map_server_names(context: RenderContext) -> dict[str, list[str]]:
    plugin = context.plugin
    return {context.get_name(server): list_claude_server_names(plugin.name, server.name) for server in plugin.servers}


def _qualify_tool(tool: str, context: RenderContext) -> str:
    """Give a tool of one of the plugin's servers the name that it has in a Claude Code plugin."""
    if not (plugin_tool := context.split_mcp_tool(tool)):
        return tool
    server, suffix = plugin_tool
    return f"mcp__{list_claude_server_names(context.plugin.name, server.name)[0]}{suffix}"


def build_handler(hook: Hook, context: RenderContext, timeout_unit: str = "seconds") -> Json:
    """Return the hook's fields, with its overrides applied."""
    handler = omit_build_only_keys(hook.fields.data)
    if timeout_unit == "milliseconds" and "timeout" in handler:
        handler["timeout"] = round(handler["timeout"] * 1000)
    return apply_overrides(hook, context, handler)


def build_hook_entry(hook: Hook, *, is_runnable: bool) -> Json:
    """Return the hook's source form and, if it `is_runnable` in this client, the command line that starts it."""
    entry: Json = {"name": hook.name, "event": hook.event, "matcher": hook.matcher, "handler": hook.fields.data}
    if not is_runnable:
        return entry
    if (handler_type := hook.fields.get("type", "command")) != "command":
        return entry | {"run": [handler_type, hook.fields["url" if handler_type == "http" else "prompt"]]}
    command = _replace_options(hook.fields["command"])
    if "args" in hook.fields:
        return entry | {"run": [command, *map(_replace_options, hook.fields["args"])]}
    if hook.fields.get("shell") == "powershell":
        return entry | {"run": ["pwsh", "-NoProfile", "-Command", command]}
    return entry | {"run": [hook.fields.get("shell", "sh"), "-c", quote_variables(command)]}


def _replace_options(text: str) -> str:
    """An option becomes a variable, so that a shell never parses its value."""
    if "${user_config." not in text:
        return text
    return re.sub(r"\$\{user_config\.([^}]+)\}", lambda match: f"${{{get_option_variable(match[1])}}}", text)


def build_restriction_entries(context: RenderContext, agents: Sequence[Component]) -> Json:
    source_names = _map_component_names(context, Kind.AGENT)

    def build_entry(permissions: ToolPermissions) -> Json:
        rules = permissions.allowed or ()
        unscoped = [_qualify_tool(rule.tool, context) for rule in rules if rule.scope is None]
        scoped_tools = dict.fromkeys(rule.tool for rule in rules if rule.scope is not None)
        scopes = {tool: permissions.get_scopes(tool) for tool in scoped_tools}
        if "Agent" in scopes:
            children = (context.resolve_name(Kind.AGENT, name.strip()) for name in ",".join(scopes["Agent"]).split(","))
            scopes["Agent"] = [source_names.get(child, child) for child in children if child]
        return {
            "allowed": None if permissions.allowed is None else unscoped,
            "denied": [_qualify_tool(rule.tool, context) for rule in permissions.denied],
            "scopes": scopes,
        }

    return {source_names[context.get_name(agent)]: build_entry(agent.permissions) for agent in agents}


def build_rule_entries(context: RenderContext, rules: Sequence[Component]) -> list[Json]:
    """Split `rules` into chunks. The chunks of one `part` fit in the context that the client takes from one handler."""
    max_length = context.adapter.limits.get("hook_context")
    entries = []
    batches = {False: (0, 0), True: (0, 0)}  # index and length; always-on and scoped rules use different events
    for rule in rules:
        paths = list(rule.fields.get("paths", ()))
        body = re.sub(
            r"\$\{CLAUDE_\w+\}", r"\g<0>" + _PATH_PADDING, (rule.body + build_glossary(rule, context)).strip()
        )
        chunks = list(_split_text(body, max_length - _MAX_HEADING_LENGTH)) if max_length else [body]
        title = f"Rule {rule.name} of the plugin {context.plugin.name}"
        title += f", for {', '.join(paths)[:200]}" if paths else ""
        for number, chunk in enumerate(chunks, 1):
            heading = f"{title} (part {number} of {len(chunks)})" if len(chunks) > 1 else title
            text = f"{heading}:\n\n{chunk}"
            batch_index, batch_length = batches[bool(paths)]
            if max_length and batch_length + get_utf16_length(text) > max_length:
                batch_index, batch_length = batch_index + 1, 0
            batches[bool(paths)] = batch_index, batch_length + get_utf16_length(text) + len("\n\n")
            entries.append({"name": rule.name, "paths": paths, "part": batch_index, "text": text.replace("\0", "")})
    return entries


def _split_text(text: str, max_length: int) -> Iterator[str]:
    """Split at a blank line, or else at a line break or a space. `max_length` is in UTF-16 code units."""
    start = 0
    while get_utf16_length(window := text[start : start + max_length + 1]) > max_length:
        head = window.encode("utf-16-le")[: 2 * max_length].decode("utf-16-le", "ignore")
        indexes = (head.rfind(separator) for separator in ("\n\n", "\n", " "))
        length = next((index for index in indexes if index > len(head) // 2), len(head))
        yield head[:length]
        start += length
        while text.startswith("\n", start):
            start += 1
    yield text[start:]
