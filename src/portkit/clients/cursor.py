"""Cursor has no tool list: an agent is either read-only or unrestricted."""

from portkit.model import Component, Kind
from portkit.render import agents
from portkit.render.artifacts import DroppedField, Note, Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.pipeline import Renderers
from portkit.render.tools import list_mcp_tools


def _render_agent(agent: Component, context: RenderContext) -> Rendering:
    has_model_field = "$model" in context.get_format(Kind.AGENT).fields.values()
    if not has_model_field and agent.fields.get("model", "inherit") != "inherit":
        yield DroppedField(agent, "model", "is ignored in a plugin")
    yield from _classify_restrictions(agent, context)
    is_read_only = not agent.permissions.can_edit
    values = {"is_read_only": is_read_only or None, "read_only_mode": "readonly" if is_read_only else None}
    yield from agents.render_agent(agent, context, values, translated=["model"])


def _classify_restrictions(agent: Component, context: RenderContext) -> Rendering:
    permissions, field = agent.permissions, "tools" if "tools" in agent.fields else "disallowedTools"
    if not permissions.is_restricted:
        return
    if permissions.can_edit:
        yield Weakened(agent, "it may edit, so it gets every tool: Cursor has no tool list", field, is_restriction=True)
    elif permissions.grants_tool("Bash") or (yield from list_mcp_tools(agent, context)):
        yield Weakened(agent, "read-only also stops its MCP tools and shell commands that write", field)
    elif not permissions.grants_tool("Read"):
        yield Weakened(agent, "it is read-only, but can read: Cursor has no tool list", field, is_restriction=True)
    else:
        yield Note(agent, f"`{field}` becomes read-only, with every reading tool", field)


RENDERERS = Renderers(agent=_render_agent)
