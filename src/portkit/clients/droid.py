"""Factory Droid rejects an agent with an empty tool list, and gives a server no `cwd` and no plugin root."""

from portkit.model import BaseComponent, Component
from portkit.render import agents, servers
from portkit.render.artifacts import Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.pipeline import Renderers
from portkit.render.tools import build_tool_list


def _render_agent(agent: Component, context: RenderContext) -> Rendering:
    tools = yield from build_tool_list(agent, context)
    yield from agents.render_agent(agent, context, {"tools": ["ToolSearch"] if tools == [] else tools})


def _render_server(server: BaseComponent, context: RenderContext) -> Rendering:
    settings = yield from servers.build_settings(server, context)
    if "${DROID_PLUGIN_ROOT}" in str(settings):
        yield Weakened(server, "a bundle's server cannot use the plugin's files; use `portkit install droid` for it")
    if cwd := settings.get("cwd"):
        settings = yield from servers.wrap_in_launcher(server, settings, context, lambda word: word == cwd)
    yield from servers.render_entry(server, context, settings)


RENDERERS = Renderers(agent=_render_agent, server=_render_server)
