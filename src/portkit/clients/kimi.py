"""In a Kimi Code plugin, the name of a server's tool includes the plugin's."""

from portkit.bridge.protocols.kimi import get_server_prefix
from portkit.model import Component
from portkit.render import agents
from portkit.render.artifacts import Rendering
from portkit.render.context import RenderContext
from portkit.render.pipeline import Renderers
from portkit.render.tools import build_tool_list


def _render_agent(agent: Component, context: RenderContext) -> Rendering:
    tools = yield from build_tool_list(agent, context)
    if tools and context.method.loads_plugin_root:
        server_prefixes = tuple(f"mcp__{context.get_name(server)}__" for server in context.plugin.servers)
        prefix = get_server_prefix(context.get_name(context.plugin))
        tools = [prefix + tool.removeprefix("mcp__") if tool.startswith(server_prefixes) else tool for tool in tools]
    yield from agents.render_agent(agent, context, {"tools": tools})


RENDERERS = Renderers(agent=_render_agent)
