"""Mistral Vibe splits a server's command as a shell would, and gives a named agent none of the servers' tools."""

import shlex

from portkit.model import BaseComponent, Component
from portkit.render import agents, servers
from portkit.render.artifacts import Note, Rendering
from portkit.render.context import RenderContext
from portkit.render.pipeline import Renderers


def _render_agent(agent: Component, context: RenderContext) -> Rendering:
    yield from agents.render_agent(agent, context)
    yield Note(agent, "the client lists no agents to the model, so it starts only when a prompt names it")
    if context.plugin.servers and not agent.permissions.is_restricted:
        yield Note(agent, "it gets no MCP tools, since the client gives them to no named agent")


def _render_server(server: BaseComponent, context: RenderContext) -> Rendering:
    settings = yield from servers.build_settings(server, context)
    if (command := settings.get("command")) and shlex.quote(command) != command:
        settings["command"] = [command]
    yield from servers.render_entry(server, context, settings)


RENDERERS = Renderers(agent=_render_agent, server=_render_server)
