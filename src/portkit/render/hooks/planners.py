"""The list of feature planners. Each returns None for a plugin that does not use its feature."""

from collections.abc import Callable, Iterator

from portkit.render.artifacts import Rendering
from portkit.render.context import RenderContext
from portkit.render.hooks.feature import Feature
lazy from portkit.render.emulated_agents import plan_emulated_agents
lazy from portkit.render.emulated_files import plan_output_style, plan_shell_environment
lazy from portkit.render.expansions import plan_expansions
lazy from portkit.render.permissions import plan_permissions
lazy from portkit.render.skill_hooks import plan_skill_hooks

type Planner = Callable[[RenderContext], Rendering[Feature | None]]


def list_planners(context: RenderContext) -> Iterator[Planner]:
    """Yield the planners in the order in which their features run."""
    if context.method.emulates_agents and context.delivery.agents:
        yield plan_emulated_agents  # First, because it identifies the agent for the other features.
    if context.plugin.permissions:
        yield plan_permissions
    if context.adapter.name == "claude":
        return
    plugin = context.plugin
    if context.delivery.skills or context.delivery.commands or context.delivery.shared:
        yield plan_expansions
    if any("hooks" in each.fields.data for each in (*context.delivery.skills, *context.delivery.commands)):
        yield plan_skill_hooks
    directories = {path.partition("/")[0] for path in plugin.files}
    if "output-styles" in directories:
        yield plan_output_style
    if "bin" in directories or any(hook.event == "SessionStart" for hook in plugin.hooks):
        yield plan_shell_environment  # Last, because it prefixes the command that other features return.
