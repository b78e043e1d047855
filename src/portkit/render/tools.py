"""Translate an agent's tool permissions. What cannot be granted exactly is not granted."""

from typing import NamedTuple

from portkit.model import Component, Kind
from portkit.render.artifacts import Note, Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.output import SupportLevel


class McpTool(NamedTuple):
    """`server` is the server's name in the client; `tool` is `*` for all of its tools."""

    server: str
    tool: str

    def overlaps_with(self, other: McpTool) -> bool:
        return all(first == second or "*" in (first, second) for first, second in zip(self, other, strict=True))

    def format_name(self, template: str) -> str:
        return template.format(server=self.server, tool=self.tool)


def build_tool_list(agent: Component, context: RenderContext) -> Rendering[list[str] | None]:
    """Return the value of `$tools`, or None if the agent needs no list."""
    list_format = context.get_format(Kind.AGENT).tools
    if not (agent.permissions.is_restricted or list_format.always_listed):
        return list(list_format.unrestricted) or None
    level, reason = context.adapter.get_support("tool limit", context.install_context.install_method)
    if agent.permissions.is_restricted and level == SupportLevel.WEAKENED:
        field = "disallowedTools" if agent.permissions.allowed is None else "tools"
        yield Weakened(agent, reason, field, is_restriction=True)
    tools = yield from list_builtin_tools(agent, context)
    mcp_tools = yield from list_mcp_tools(agent, context)
    if mcp_tools is None:  # a list cannot express "all servers"
        if agent.permissions.is_restricted:
            yield Weakened(agent, "of MCP tools it keeps only the plugin's own", "disallowedTools")
        mcp_tools = _list_plugin_servers(context)
    if list_format.mcp_tool:
        return tools + [tool.format_name(list_format.mcp_tool) for tool in mcp_tools]
    if mcp_tools:
        yield Weakened(agent, "it gets no MCP tools, since their names here are not known", "tools")
    return tools


def list_builtin_tools(
    agent: Component, context: RenderContext, *, enforces_agent_scopes: bool = False
) -> Rendering[list[str]]:
    """Return the client's names of the built-in tools that the agent is granted.

    With `enforces_agent_scopes`, `Agent(NAME)` grants the whole tool, and the caller restricts it.
    """
    permissions, native_names = agent.permissions, context.adapter.tools
    list_format = context.get_format(Kind.AGENT).tools
    too_broad = [tool for tool, implied in list_format.implied.items() if permissions.denies_tool(implied)]
    available = [tool for tool in native_names if tool not in list_format.unavailable and tool not in too_broad]
    may_widen = list_format.inherited_by_subagents or enforces_agent_scopes
    widened = ["Agent"] if may_widen and permissions.get_scopes("Agent") else []
    for rule in permissions.allowed or ():
        if rule.tool.startswith("mcp__") or permissions.denies_tool(rule.tool):
            continue
        if rule.tool in list_format.unavailable:
            yield Note(agent, "it lacks a listed tool that this client gives to no subagent", "", rule.tool)
        elif rule.tool not in available:
            yield Note(agent, "it lacks a listed tool that has no counterpart", "tools", rule.tool)
        elif rule.tool in widened:
            if not enforces_agent_scopes:
                yield Weakened(agent, "it can start any agent, which then has at most its own tools", "tools")
        elif not permissions.grants_tool(rule.tool):
            yield Weakened(agent, f"`{rule.tool}(...)` cannot be granted in part, so not at all", "tools")
    denied = {name for tool in native_names if permissions.denies_tool(tool) for name in native_names[tool]}
    tools = (tool for tool in available if permissions.grants_tool(tool) or tool in widened)
    granted = (name for tool in tools for name in native_names[tool])
    return list(dict.fromkeys(name for name in granted if name not in denied))


def list_mcp_tools(agent: Component, context: RenderContext) -> Rendering[list[McpTool] | None]:
    """Return the granted MCP tools, or None for all. If a denial cannot be expressed, its whole server is omitted."""
    permissions = agent.permissions
    denied = parse_mcp_tools([rule.tool for rule in permissions.denied], context)
    if permissions.allowed is not None:
        listed = parse_mcp_tools([rule.tool for rule in permissions.allowed], context)
    elif denied:
        yield Weakened(agent, "denying an MCP tool leaves it only the plugin's other servers", "disallowedTools")
        listed = _list_plugin_servers(context)
    else:
        return None
    granted = dict.fromkeys(tool for tool in listed if not any(map(tool.overlaps_with, denied)))
    if any(tool.tool == "*" and tool not in granted and tool not in denied for tool in listed):
        yield Weakened(agent, "denying one tool of an MCP server denies them all", "disallowedTools")
    return list(granted)


def _list_plugin_servers(context: RenderContext) -> list[McpTool]:
    return [McpTool(context.get_name(server), "*") for server in context.plugin.servers]


def parse_mcp_tools(tool_names: list[str], context: RenderContext) -> list[McpTool]:
    """Parse each `mcp__server__tool`, in which one of the plugin's servers may have the plugin's prefix."""
    tools = []
    for name in tool_names:
        if plugin_tool := context.split_mcp_tool(name):
            tools.append(McpTool(context.get_name(plugin_tool[0]), plugin_tool[1].removeprefix("__") or "*"))
        elif name.startswith("mcp__"):
            server, _, tool = name.removeprefix("mcp__").partition("__")
            tools.append(McpTool(server, tool or "*"))
    return tools
