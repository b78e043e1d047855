"""How a prompt refers to one of the plugin's components, which depends on the client and on the install method."""

import re

from portkit.model import Kind
from portkit.render.names import create_slug
lazy from portkit.render.context import RenderContext

INVOCABLE_KINDS = (Kind.AGENT, Kind.SKILL, Kind.COMMAND)


def format_invocation(kind: Kind, name: str, context: RenderContext) -> str:
    """Return the name of an agent or a skill as the model is shown it, or a command as the user types it."""
    method, native_name = context.method, context.names.effective[kind, name]
    plugin_name = context.names.effective.get((Kind.PLUGIN, context.plugin.name), context.plugin.name)
    if kind is Kind.AGENT and method.emulates_agents:
        return format_task_name(plugin_name, native_name)
    if method.namespaced if method.prefixed_kinds is None else kind in method.prefixed_kinds:
        native_name = f"{plugin_name}:{native_name}"
    return context.adapter.command_prefix + native_name if kind is Kind.COMMAND else native_name


def format_task_name(plugin_name: str, agent_name: str) -> str:
    """An emulated agent is selected by the name of its task, which has only lower-case letters, digits and `_`."""
    return "__".join(re.sub("-", "_", create_slug(name)) for name in (plugin_name, agent_name))
