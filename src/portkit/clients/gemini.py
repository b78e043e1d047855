"""Gemini CLI validates the MCP tool names of an agent, and treats `@path` in GEMINI.md as an import."""

import re

from portkit.model import Activation, Component, Kind
from portkit.render import agents, manifests, rules
from portkit.render.artifacts import Note, Rendering
from portkit.render.context import RenderContext
from portkit.render.pipeline import Renderers
from portkit.render.tools import list_builtin_tools, list_mcp_tools

_MAX_TOOL_NAME_LENGTH = 63
_CODE_OR_IMPORT = re.compile(r"(`{1,20})(?s:.*?)\1|@(?<!\S@)(?=[A-Za-z./])")


def escape_imports(text: str) -> str:
    return _CODE_OR_IMPORT.sub(lambda match: match[0] if match[1] else "\\@", text) if "@" in text else text


def _render_instructions(context: RenderContext) -> Rendering:
    return rules.render_instructions(context, escape_imports)


def _render_manifest(context: RenderContext) -> Rendering:
    has_instructions = any(rule.activation is Activation.ALWAYS for rule in context.plugin.get_components(Kind.RULE))
    values = {"version": context.plugin.version or "0.0.0", "context_file": "GEMINI.md" if has_instructions else None}
    return manifests.render_manifest(context, values)


def _render_agent(agent: Component, context: RenderContext) -> Rendering:
    tools = (yield from _build_tool_list(agent, context)) if agent.permissions.is_restricted else None
    yield from agents.render_agent(agent, context, {"tools": tools})


def _build_tool_list(agent: Component, context: RenderContext) -> Rendering[list[str]]:
    tools = yield from list_builtin_tools(agent, context)
    mcp_tools = yield from list_mcp_tools(agent, context)
    if mcp_tools is None:
        return [*tools, "mcp_*"]
    for tool in mcp_tools:
        name = tool.format_name(context.adapter.mcp_tool)
        is_valid_wildcard = tool.tool == "*" and re.fullmatch(r"[A-Za-z0-9-]+", tool.server)
        if is_valid_wildcard or re.fullmatch(r"[\w.:-]+", name, re.ASCII):
            # The client shortens a long name in the same way.
            tools.append(name if len(name) <= _MAX_TOOL_NAME_LENGTH else f"{name[:30]}...{name[-30:]}")
        else:
            yield Note(agent, "it lacks an MCP tool whose name Gemini CLI would reject", "tools", name)
    return tools


RENDERERS = Renderers(agent=_render_agent, instructions=_render_instructions, manifest=_render_manifest)
