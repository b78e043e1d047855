"""A skill or command with `context: fork` runs in a subagent: natively, or by an instruction to the model."""

from typing import Any

from portkit.adapters import Form
from portkit.model import Component, Kind
from portkit.model.prompts import format_fork_instruction
from portkit.render.artifacts import Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.fields import expand_template

_DEFAULT_AGENT = "general-purpose"


def is_native_fork(component: Component, context: RenderContext) -> bool:
    """A native fork starts no prompt hook, which is needed to activate the component's own hooks."""
    is_command = context.get_destination(component).form is Form.COMMAND
    has_counterpart = is_command and context.get_format(Kind.COMMAND).fork_fields and "hooks" not in component.fields
    return bool(has_counterpart and component.fields.get("context") == "fork" and _resolve_agent(component, context))


def build_fork_fields(component: Component, context: RenderContext) -> dict[str, Any]:
    return expand_template(context.get_format(Kind.COMMAND).fork_fields, {"agent": _resolve_agent(component, context)})


def build_fork_instruction(component: Component, context: RenderContext) -> Rendering[str]:
    """Return the first paragraph of the body. Nothing makes the model follow it."""
    if is_restricted_fork(component, context):
        reason = (
            f"the model is only asked to run it in the agent {component.fields['agent']}, and has more tools itself"
        )
        yield Weakened(component, reason, "context", is_restriction=True)
    else:
        yield Weakened(component, "the model is only asked to run it in a subagent", "context")
    return format_fork_instruction(_resolve_agent(component, context) if "agent" in component.fields else None)


def is_restricted_fork(component: Component, context: RenderContext) -> bool:
    """An agent from outside the plugin may have any restriction."""
    if agent := _find_agent(component, context):
        return agent.permissions.is_restricted or agent.fields.get("permissionMode") == "plan"
    return bool(component.fields.get("agent", _DEFAULT_AGENT) != _DEFAULT_AGENT)


def _find_agent(component: Component, context: RenderContext) -> Component | None:
    name = component.fields.get("agent", "").removeprefix(f"{context.plugin.name}:")
    return next((agent for agent in context.delivery.agents if agent.name == name), None)


def _resolve_agent(component: Component, context: RenderContext) -> str | None:
    """Return the client's name for the agent, or None if it has no counterpart."""
    if agent := _find_agent(component, context):
        return f"{context.plugin.name}:" * context.method.namespaced + context.resolve_name(Kind.AGENT, agent.name)
    return context.get_format(Kind.COMMAND).fork_agents.get(component.fields.get("agent", _DEFAULT_AGENT))
