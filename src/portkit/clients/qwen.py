"""Qwen Code has its own key for an HTTP server, a context file in an extension, and its own rules for agents."""

from copy import replace

from portkit.bridge.protocols.qwen import CAPABILITIES
from portkit.clients.gemini import escape_imports
from portkit.model import BaseComponent, Component
from portkit.model.values import rename_keys
from portkit.render import agents, manifests, rules, servers
from portkit.render.artifacts import OutputFile, Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.pipeline import Renderers
from portkit.render.tools import list_builtin_tools, list_mcp_tools, parse_mcp_tools

_MIN_PROMPT_LENGTH = 10  # An agent with a shorter prompt is not loaded.


def _render_agent(agent: Component, context: RenderContext) -> Rendering:
    if len(prompt := agent.body.strip() or agent.description) < _MIN_PROMPT_LENGTH:
        agent = replace(agent, body=prompt.ljust(_MIN_PROMPT_LENGTH, "\N{ZERO WIDTH SPACE}") + "\n")
    if agent.permissions.allowed is None:
        lists = {"tools": None, "denied_tools": _list_denied_tools(agent, context) or None}
    else:
        lists = {"tools": (yield from _list_allowed_tools(agent, context))}
    yield from agents.render_agent(agent, context, lists)


def _list_allowed_tools(agent: Component, context: RenderContext) -> Rendering[list[str]]:
    tools = yield from list_builtin_tools(agent, context)
    for tool in (yield from list_mcp_tools(agent, context)) or ():
        if tool.tool == "*":
            yield Weakened(agent, f"it lacks the tools of `{tool.server}`, since each must be listed by name", "tools")
        else:
            tools.append(tool.format_name(context.adapter.mcp_tool))
    return tools or ["tool_search"]  # An empty list would grant every tool.


def _list_denied_tools(agent: Component, context: RenderContext) -> list[str]:
    """Unlike a list of the remaining tools, this keeps the tools of every other MCP server."""
    is_denied = agent.permissions.denies_tool
    tools = [name for tool, names in context.adapter.tools.items() if is_denied(tool) for name in names]
    tools += [name for name, aliases in CAPABILITIES.tools.items() if any(map(is_denied, aliases))]
    mcp_tools = parse_mcp_tools([rule.tool for rule in agent.permissions.denied], context)
    return tools + [tool.format_name(context.adapter.mcp_tool).removesuffix("__*") for tool in mcp_tools]


def _render_instructions(context: RenderContext) -> Rendering:
    """Only a bundle has concatenated rules."""
    if concatenated := list(context.delivery.concatenated_rules):
        yield OutputFile("QWEN.md", escape_imports((yield from rules.concatenate_rules(concatenated, context, ""))))


def _render_server(server: BaseComponent, context: RenderContext) -> Rendering:
    settings = yield from servers.build_settings(server, context)
    renames = {"url": "httpUrl"} if server.fields["type"] == "http" else {}  # `url` means SSE.
    yield from servers.render_entry(server, context, rename_keys(settings, renames))


def _render_manifest(context: RenderContext) -> Rendering:
    return manifests.render_manifest(context, {"version": context.plugin.version or "0.0.0"})


RENDERERS = Renderers(
    agent=_render_agent, instructions=_render_instructions, server=_render_server, manifest=_render_manifest
)
