"""An agent's tool restrictions in OpenCode.

OpenCode appends an agent's permission rules to the user's, and the last match applies. `"*": deny` followed by `allow`
rules would therefore lift the user's denials, and patterns have no negation. So `permission` only denies tools by name,
and a JavaScript guard rejects the unlisted tools whose names are unknown at build time: MCP and custom tools.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

from portkit.formats.tool_guard import SUBAGENT_PREFIX, format_allow_lists
from portkit.model import Component, Kind
from portkit.model.permissions import PermissionRule
from portkit.model.values import as_mapping
from portkit.render import agents
from portkit.render.artifacts import Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.tools import list_builtin_tools, parse_mcp_tools
from portkit.resources import find_adapter_directory

# The permission `edit` covers all of these. Some models get `apply_patch` in place of the other two.
_EDITING_TOOLS = ("edit", "write", "apply_patch")


def render_agent(agent: Component, context: RenderContext) -> Rendering:
    denied_tools = (yield from _list_denied_tools(agent, context)) if agent.permissions.is_restricted else []
    override = agent.get_overrides(context.adapter.name).get("permission")
    if isinstance(override, dict) and "*" not in override and set(denied_tools) - override.keys():
        reason = "the `permission` under `overrides` replaces its tool restrictions, and denies less"
        yield Weakened(agent, reason, "overrides", is_restriction=True)
    if "task" not in denied_tools and any(rule.tool == "Agent" for rule in agent.permissions.allowed or ()):
        settings_name = f"{context.adapter.name}.json"
        yield Weakened(agent, f"it can start agents only if the user's {settings_name} has `subagent_depth: 2`")
    yield from agents.render_agent(agent, context, {"permission": dict.fromkeys(denied_tools, "deny") or None})


def format_tool_guard(context: RenderContext) -> str:
    """Return JavaScript that exports the guard as a plugin function, or "" if no agent has an allow-list."""
    allow_lists = {}
    for agent in context.delivery.agents:
        if agent.permissions.allowed is not None:
            overrides = agent.get_overrides(context.adapter.name)
            name = str(overrides.get("name") or context.get_name(agent))
            allow_lists[name] = _list_allowed_tools(agent, context, overrides.get("permission"))
    if not allow_lists:
        return ""
    return f"{format_allow_lists(allow_lists)}\n\n{_load_guard_script()}"


def _list_denied_tools(agent: Component, context: RenderContext) -> Rendering[list[str]]:
    tools = yield from list_builtin_tools(agent, context, enforces_agent_scopes=True)
    granted = {"edit" if tool == "write" else tool for tool in tools}
    if any(map(agent.permissions.denies_tool, ("Write", "Edit"))):
        granted.discard("edit")
    builtin_tools = (tool for tools in context.adapter.tools.values() for tool in tools if tool != "write")
    denied_tools = [tool for tool in builtin_tools if tool not in granted]
    return denied_tools + _list_mcp_patterns(agent.permissions.denied, context)


def _list_allowed_tools(agent: Component, context: RenderContext, permission_override: Any) -> list[str]:
    permissions = agent.permissions
    tools = [name for tool, names in context.adapter.tools.items() if permissions.grants_tool(tool) for name in names]
    if subagents := _list_allowed_subagents(agent, context):
        tools = [tool for tool in tools if tool != "task"] + [SUBAGENT_PREFIX + name for name in subagents]
    tools += ["apply_patch"] if permissions.can_edit else []
    tools += _list_mcp_patterns(permissions.allowed or (), context)
    rules = {"*": permission_override} if isinstance(permission_override, str) else as_mapping(permission_override)
    for pattern, action in rules.items():
        if action != "deny":
            tools += _EDITING_TOOLS if pattern == "edit" else [pattern]
    return list(dict.fromkeys(tools))


def _list_allowed_subagents(agent: Component, context: RenderContext) -> list[str]:
    """Return an empty list for none or all. As in the bridge, an agent that may not write starts only the plugin's."""
    permissions = agent.permissions
    names = [name.strip() for scope in permissions.get_scopes("Agent") for name in scope.split(",")]
    if permissions.grants_tool("Agent") and not all(map(permissions.grants_tool, ("Write", "Edit", "Bash"))):
        names = [each.name for each in context.delivery.agents]
    builtin_names = context.get_format(Kind.COMMAND).fork_agents
    resolved_names = (context.resolve_name(Kind.AGENT, name) for name in names if name)
    return [builtin_names.get(name, name) for name in resolved_names]


def _list_mcp_patterns(rules: Iterable[PermissionRule], context: RenderContext) -> list[str]:
    tools = parse_mcp_tools([rule.tool for rule in rules], context)
    return [tool.format_name(context.adapter.mcp_tool) for tool in tools]


@cache
def _load_guard_script() -> str:
    return (find_adapter_directory("opencode") / "tool-guard.mjs").read_text("utf-8")
