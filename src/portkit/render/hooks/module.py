"""Render the JavaScript module that starts the bridge, for a client that has no command hooks."""

import json
import posixpath
from collections.abc import Mapping, Sequence
from typing import Any

from portkit.formats import emit
from portkit.model import Component
from portkit.render.artifacts import Dropped, OutputFile, Rendering
from portkit.render.context import RenderContext
from portkit.render.hooks.config import get_plugin_script, read_runtime_file
from portkit.render.hooks.entries import select_native_hooks
from portkit.render.hooks.registration import Registration, render_bridge


def render_hook_module(
    context: RenderContext,
    rules: Sequence[Component],
    client_settings: Mapping[str, Any] = frozendict(),
    *,
    is_required: bool = False,
) -> Rendering:
    """Write one file that imports no other, since a module that fails to load guards nothing.

    The client's script in bridge/protocols/ defines `createModule`, which also receives `client_settings`. It registers
    the MCP servers if their file is in the plugin's root, where no client looks for it. With `is_required`, the module
    is written even if it has neither hooks nor servers.
    """
    registrations = yield from render_module_bridge(context, rules)
    method = context.method
    servers_path = get_path_from_root(context, method.servers)
    has_servers = bool(context.plugin.servers and method.servers) and not servers_path.startswith("../")
    if not (is_required or registrations or has_servers or method.manifest):
        return
    settings = {
        "name": context.plugin.name,
        "serversPath": servers_path if has_servers else None,
        **client_settings,
        "registrations": list(map(serialize_registration, registrations)),
    }
    sections = (
        format_root_constant(context),
        get_plugin_script(context.adapter.name),
        *[read_runtime_file("protocols/module_servers.js").data.decode()] * has_servers,
        f"const settings = {emit.format_json(settings)}",
        "export default createModule({ root, ...settings })\n",
    )
    yield OutputFile(method.hooks, "\n".join(sections))


def render_module_bridge(context: RenderContext, rules: Sequence[Component]) -> Rendering[list[Registration]]:
    for hook in (yield from select_native_hooks(context)):
        reason = f"{context.adapter.title} has no hook protocol other than JavaScript plugins"
        yield Dropped(hook, reason, is_restriction=True)
    return (yield from render_bridge(context, context.plugin.hooks, rules))


def get_path_from_root(context: RenderContext, path: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{context.method.root}")


def format_root_constant(context: RenderContext) -> str:
    """Return the start of the module, which defines `root` as the absolute path of the plugin's root."""
    path = posixpath.relpath(f"/{context.method.root}", f"/{posixpath.dirname(context.method.hooks)}")
    return f'import {{ resolve }} from "node:path"\n\nconst root = resolve(import.meta.dirname, {json.dumps(path)})\n'


def serialize_registration(registration: Registration) -> dict[str, Any]:
    """Return the keys that bridge_client.js reads."""
    event, matcher, command, timeout, is_guard, *_ = registration
    return {"event": event, "matcher": matcher, "command": command, "timeout": timeout, "guards": is_guard}
