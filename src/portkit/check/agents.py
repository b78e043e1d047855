"""Tool restrictions that have no effect on an agent, and settings that a plugin's agent does not receive."""

from collections.abc import Iterator

from portkit.check.problem import FixableFinding, RenameKey, get_file_location
from portkit.findings import DiagnosticRule, Severity
from portkit.model import Component, Kind, Plugin
from portkit.model.permissions import PermissionRule

RESTRICTION_IGNORED = DiagnosticRule(
    "limit-ignored",
    Severity.WARNING,
    """A tool restriction is written under a key that this kind of component does not read.

An agent reads `tools` and `disallowedTools`. Given `allowed-tools` or `disallowed-tools`, it loads silently and
keeps every tool. Skills and commands read `disallowed-tools`; their `allowed-tools` approves tools in advance and
never removes one, and `tools` does nothing there. Neither `permissionMode: plan` nor `readonly` keeps a plugin's
agent from editing in Claude Code, and `permissions` in a plugin's settings.json has no effect.""",
)
MEMORY_WRITES = DiagnosticRule(
    "memory-grants-writes",
    Severity.WARNING,
    """An agent that is not intended to edit has `memory`.

Claude Code gives an agent with `memory` the Write and Edit tools so that it can keep notes, and they work on the
project's files too, even with `tools: Read`. Remove `memory`, or list Write and Edit if this is intended.""",
)
SCOPE_IGNORED = DiagnosticRule(
    "tool-scope-ignored",
    Severity.WARNING,
    """An agent's tool list narrows a tool with a pattern, which Claude Code does not apply there.

`tools: Bash(git status:*)` gives the agent all of Bash, and `disallowedTools: Bash(rm *)` removes all of Bash.
To allow only some commands, add a PreToolUse hook that tests `agent_type` and the command.""",
)

# Each key that authors write by mistake, and the key that an agent reads.
AGENT_KEY_CORRECTIONS = {"allowed-tools": "tools", "allowedTools": "tools", "disallowed-tools": "disallowedTools"}


def check_restrictions(plugin: Plugin) -> Iterator[FixableFinding]:
    for agent in plugin.get_components(Kind.AGENT):
        yield from _check_restriction_keys(agent)
        yield from _check_tool_patterns(agent)
        if agent.fields.get("memory") and agent.permissions.allowed is not None and not agent.permissions.can_edit:
            text = "`memory` adds Write and Edit, which `tools` omits"
            yield FixableFinding(
                MEMORY_WRITES, agent.get_location("memory"), agent.name, text, "remove `memory`, or list both tools"
            )
    if (settings := plugin.files.get("settings.json")) and b'"permissions"' in settings.data:
        text = "`permissions` has no effect in a plugin"
        yield FixableFinding(
            RESTRICTION_IGNORED,
            get_file_location(plugin, "settings.json"),
            "settings.json",
            text,
            "use a PreToolUse hook",
        )
    for component in plugin.components:
        if component.kind in (Kind.SKILL, Kind.COMMAND) and "tools" in component.fields:
            hint = "`disallowed-tools` removes tools, and `allowed-tools` approves them in advance"
            text = f"a {component.kind} ignores `tools`"
            yield FixableFinding(RESTRICTION_IGNORED, component.get_location("tools"), component.name, text, hint)


def _check_restriction_keys(agent: Component) -> Iterator[FixableFinding]:
    for key, intended in AGENT_KEY_CORRECTIONS.items():
        if key in agent.fields:
            is_present = intended in agent.fields
            yield FixableFinding(
                RESTRICTION_IGNORED,
                agent.get_location(key),
                agent.name,
                f"an agent ignores `{key}`",
                f"merge it into `{intended}`" if is_present else f"rename it to `{intended}`",
                None if is_present else RenameKey(key, intended),
            )
    for key, value in (("permissionMode", "plan"), ("readonly", True)):
        if agent.fields.get(key) == value and agent.permissions.can_edit:
            text = f"`{key}` does not keep a plugin's agent from editing"
            yield FixableFinding(
                RESTRICTION_IGNORED, agent.get_location(key), agent.name, text, "remove Write and Edit from `tools`"
            )


def _check_tool_patterns(agent: Component) -> Iterator[FixableFinding]:
    for key, effect in (("tools", "grants"), ("disallowedTools", "removes")):
        entries = agent.fields.get(key, ())
        exempt_tools = {"Agent", *entries}
        for index, permission in enumerate(map(PermissionRule.parse_entry, entries)):
            # Agent(a, b) names the agents that may be started; it is no pattern.
            if permission.scope not in (None, "*") and permission.tool not in exempt_tools:
                text = f"a pattern in `{key}` {effect} all of {permission.tool} in Claude Code"
                hint = f"write plain `{permission.tool}`, and test the call in a PreToolUse hook"
                yield FixableFinding(SCOPE_IGNORED, agent.get_location(key, index), agent.name, text, hint)
