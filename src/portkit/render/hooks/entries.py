"""Render the entries of a client's hooks file: those that start the bridge, and hooks in the client's own protocol."""

from collections.abc import Sequence
from typing import Any

from portkit.adapters import HookFormat, InstallMethod
from portkit.bridge.matching import TOOL_EVENTS
from portkit.model import Component, Hook
from portkit.model.values import omit_keys
from portkit.render.artifacts import Delivered, Dropped, Rendering
from portkit.render.context import RenderContext
from portkit.render.fields import expand_template
from portkit.render.hooks.config import build_handler
from portkit.render.hooks.registration import Registration, render_bridge
from portkit.render.hooks.scripts import select_hooks_by_keyword
from portkit.render.hooks.support import describe_dropped_hook
from portkit.render.output import Entry, SupportLevel
from portkit.render.servers import PLUGIN_ROOT_VARIABLE


def render_hooks(context: RenderContext, rules: Sequence[Component]) -> Rendering:
    """`rules` are those that the bridge sends as context."""
    hook_format = context.adapter.hooks
    if hook_format is None:
        _, reason = context.adapter.get_support("hook", context.install_context.install_method)
        yield from (describe_dropped_hook(hook, reason) for hook in context.plugin.hooks)
        return
    path, plugin_name = context.method.hooks, context.plugin.name
    agents = context.delivery.agents if hook_format.enforces_tool_restrictions else ()
    for registration in (yield from render_bridge(context, context.plugin.hooks, rules, agents)):
        item = build_registration_item(registration, hook_format, plugin_name)
        yield Entry(path, hook_format.get_event_keys(registration.event, plugin_name), item, append=True)
    for index, hook in enumerate((yield from select_native_hooks(context))):
        handler = build_handler(hook, context, hook_format.timeout_unit)
        if "command" in handler:
            handler["command"] = _convert_native_command(handler["command"], hook, context)
        if hook_format.event_key:
            defaults = expand_template(hook_format.fields, {"name": f"{plugin_name}-{index}"})
            item = _build_event_item(hook.event, hook.matcher, defaults | omit_keys(handler, "type"), hook_format)
        else:
            item = _build_item(hook.matcher, handler, hook_format.native_layout)
        yield Entry(path, hook_format.get_event_keys(hook.event, plugin_name), item, append=True)
        yield Delivered(hook, SupportLevel.NATIVE)


def _convert_native_command(command: str, hook: Hook, context: RenderContext) -> str:
    """The client sets its root variable only for a plugin that it loads itself, and a script may depend on that."""
    root = context.method.hook_plugin_root
    bundle_root = context.adapter.install_methods[InstallMethod.BUNDLE].hook_plugin_root
    variable = bundle_root.strip("${}")
    is_unset = root != bundle_root and variable.endswith("PLUGIN_ROOT") and PLUGIN_ROOT_VARIABLE in command
    if is_unset and select_hooks_by_keyword([hook], variable, context):
        command = f'export {variable}="{root}"; {command}'
    return command.replace(PLUGIN_ROOT_VARIABLE, root)


def select_native_hooks(context: RenderContext) -> Rendering[list[Hook]]:
    """Return the hooks written for this client's protocol. Report those written for another client's."""
    for hook in context.plugin.hooks:
        if hook.protocol not in (None, context.adapter.name):
            yield Dropped(hook, f"it uses the protocol of {hook.protocol} only", is_restriction=True)
    return [hook for hook in context.plugin.hooks if hook.protocol == context.adapter.name]


def build_registration_item(registration: Registration, hook_format: HookFormat, plugin_name: str) -> dict[str, Any]:
    timeout = registration.timeout * (1000 if hook_format.timeout_unit == "milliseconds" else 1)
    values = {"command": registration.command, "timeout": timeout, "plugin": plugin_name}
    values["name"] = f"{plugin_name}-{registration.event}-{registration.batch_index}"
    handler = expand_template(hook_format.fields, values)
    if registration.powershell_command:
        handler[hook_format.powershell_key] = registration.powershell_command
    handler |= hook_format.guard_fields if registration.is_guard else {}
    handler |= hook_format.event_fields.get(registration.event, {})
    if hook_format.event_key:
        matcher = registration.matcher and hook_format.matcher_prefix + registration.matcher
        return _build_event_item(registration.event, matcher, handler, hook_format)
    if hook_format.layout != "grouped-for-tool-events":
        return _build_item(registration.matcher, handler, hook_format.layout)
    is_tool_event = registration.event in map(hook_format.events.get, TOOL_EVENTS)
    return _build_item(registration.matcher or ".*", handler, "grouped") if is_tool_event else handler


def _build_event_item(
    event: str, matcher: str | None, handler: dict[str, Any], hook_format: HookFormat
) -> dict[str, Any]:
    """Return one item of a list that has the handlers of all events."""
    return {hook_format.event_key: event} | ({hook_format.matcher_key: matcher} if matcher else {}) | handler


def _build_item(matcher: str | None, handler: dict[str, Any], layout: str) -> dict[str, Any]:
    """Return one item of an event's list."""
    matcher_fields = {"matcher": matcher} if matcher else {}
    return handler | matcher_fields if layout == "flat" else matcher_fields | {"hooks": [handler]}
