"""Unknown tool names, in frontmatter and in matchers."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from portkit.check.problem import FixableFinding, ReplaceWord, find_normalized_match, is_native_plugin, suggest_name
from portkit.findings import DiagnosticRule, Severity
from portkit.model import Component, Kind, Plugin
from portkit.resources import list_target_names
lazy from portkit.adapters import load_adapter

UNKNOWN_TOOL = DiagnosticRule(
    "unknown-tool",
    Severity.WARNING,
    """A tool list names a tool that does not exist.

Names are Claude Code's, and case counts. An unknown one is silently dropped: in `tools` the agent lacks the tool, and
in `disallowedTools` it keeps it. Put another client's native names under `overrides`.""",
)
MCP_NAME = DiagnosticRule(
    "mcp-tool-name",
    Severity.WARNING,
    """An MCP tool is named in a form that matches nothing.

In Claude Code the tools of a plugin's server are `mcp__plugin_PLUGIN_SERVER__TOOL`, and those of the user's own servers
`mcp__SERVER__TOOL`. For a whole server, end the name with `__*` in a tool list and with `__.*` in a matcher.""",
)
UNAVAILABLE = DiagnosticRule(
    "tool-unavailable",
    Severity.NOTE,
    """An agent lists a tool that Claude Code never gives to a subagent.

MultiEdit, LS and NotebookRead were removed; Edit, Glob and Read replace them. A subagent gets no TodoWrite, and cannot
ask the user with AskUserQuestion.""",
)

TOOLS = frozenset(
    """Agent Artifact AskUserQuestion Bash BashOutput CronCreate CronDelete CronList Edit EnterPlanMode EnterWorktree
    ExitPlanMode ExitWorktree Glob Grep KillBash KillShell LS LSP ListAgents ListMcpResourcesTool Monitor MultiEdit
    NotebookEdit NotebookRead PowerShell PushNotification Read ReadMcpResourceTool RemoteTrigger ReportFindings
    ScheduleWakeup SendMessage Skill SlashCommand StructuredOutput Task TaskCreate TaskGet TaskList TaskOutput TaskStop
    TaskUpdate TeamCreate TeamDelete TodoWrite ToolSearch WebFetch WebSearch Workflow Write""".split()  # noqa: SIM905
)
_REPLACEMENTS = {"MultiEdit": "Edit", "LS": "Glob", "NotebookRead": "Read", "TodoWrite": "", "AskUserQuestion": ""}
_TOOL_LIST_KEYS = {
    Kind.AGENT: ("tools", "disallowedTools"),
    **dict.fromkeys((Kind.SKILL, Kind.COMMAND), ("allowed-tools", "disallowed-tools")),
}


class NameMismatch(Struct, frozen=True):
    """The problem with a tool name. `intended_name` is set only if exactly one name can be intended."""

    rule: DiagnosticRule
    text: str
    hint: str
    intended_name: str | None = None


def check_tool_names(plugin: Plugin) -> Iterator[FixableFinding]:
    for component in plugin.components:
        for key in _TOOL_LIST_KEYS.get(component.kind, ()):
            for index, entry in enumerate(component.fields.get(key, ())):
                name = entry.partition("(")[0].strip()
                if name != "*" and (mismatch := find_name_mismatch(name, plugin)):
                    fix = ReplaceWord(name, mismatch.intended_name) if mismatch.intended_name else None
                    yield FixableFinding(
                        mismatch.rule,
                        component.get_location(key, index),
                        component.name,
                        mismatch.text,
                        mismatch.hint,
                        fix,
                    )
        if component.kind is Kind.AGENT:
            yield from _check_unavailable_tools(component)


def find_name_mismatch(name: str, plugin: Plugin) -> NameMismatch | None:
    if name in TOOLS:
        return None
    if name.startswith("mcp__"):
        return _find_mcp_mismatch(name, plugin)
    text = f"no tool is named `{name}`"
    if intended := find_normalized_match(name, TOOLS):
        return NameMismatch(UNKNOWN_TOOL, text, f"write `{intended}`", intended)
    if canonical_names := _map_native_names().get(name):
        return NameMismatch(UNKNOWN_TOOL, text, f"that is another client's name for {' and '.join(canonical_names)}")
    return NameMismatch(UNKNOWN_TOOL, text, suggest_name(name, TOOLS, "an MCP tool is named `mcp__SERVER__TOOL`"))


def _find_mcp_mismatch(name: str, plugin: Plugin) -> NameMismatch | None:
    server, separator, tool = name.removeprefix("mcp__").partition("__")
    prefix = _sanitize_name(f"plugin_{plugin.name}_")
    server_names = [_sanitize_name(component.name) for component in plugin.servers]
    if server in server_names and is_native_plugin(plugin):
        intended = f"mcp__{prefix}{server}{separator}{tool}"
        text = f"`{name}` is not how the tools of the plugin's own server are named"
        return NameMismatch(MCP_NAME, text, f"write `{intended}`", intended)
    if (
        server.startswith(prefix)
        and (server_name := server.removeprefix(prefix)) not in server_names
        and "*" not in server_name
    ):
        return NameMismatch(
            MCP_NAME,
            f"the plugin has no server `{server_name}`",
            suggest_name(server_name, server_names, "add it, or remove the tool"),
        )
    return None


@cache
def _sanitize_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _check_unavailable_tools(agent: Component) -> Iterator[FixableFinding]:
    tools = agent.fields.get("tools", ())
    tool_set = set(tools)
    for index, name in enumerate(tools):
        if name in _REPLACEMENTS and (replacement := _REPLACEMENTS[name]) not in tool_set:
            hint = f"list `{replacement}`" if replacement else "remove it, and any instruction to use it"
            yield FixableFinding(
                UNAVAILABLE, agent.get_location("tools", index), agent.name, f"a subagent gets no {name}", hint
            )


@cache
def _map_native_names() -> dict[str, list[str]]:
    canonical_by_native: dict[str, dict[str, None]] = {}
    for target in list_target_names():
        for tool, native_names in load_adapter(target).tools.items():
            for name in native_names:
                canonical_by_native.setdefault(name, {})[f"`{tool}`"] = None
    return {name: list(tools) for name, tools in canonical_by_native.items()}
