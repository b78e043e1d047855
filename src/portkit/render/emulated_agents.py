"""Plan the bridge feature that runs a bundle's agents in a client whose plugins cannot register any."""

from portkit.model import Kind
from portkit.render.artifacts import Dropped, Rendering
from portkit.render.context import RenderContext
from portkit.render.documents import get_document_path
from portkit.render.hooks.config import get_source_prefix
from portkit.render.hooks.feature import Feature, Subscription
from portkit.render.invocations import format_invocation

_SUBSCRIPTIONS = (
    Subscription("SessionStart"),
    Subscription("SubagentStart"),
    Subscription("PreToolUse", ["Agent"], is_guard=True),
)


def plan_emulated_agents(context: RenderContext) -> Rendering[Feature]:
    """The settings have each agent's source name and file, by the name of the task that selects it."""
    agents: dict[str, dict[str, str]] = {}
    for agent in context.delivery.agents:
        path = get_document_path(agent, context, context.method.agents, context.get_format(Kind.AGENT))
        entry = {"name": get_source_prefix(context) + agent.name, "path": path}
        task_name = format_invocation(Kind.AGENT, agent.name, context)
        if agents.setdefault(task_name, entry) is not entry:
            yield Dropped(agent, "its name differs from another agent's only in case or punctuation", "name")
    return Feature("emulated_agents", agents, _SUBSCRIPTIONS)
