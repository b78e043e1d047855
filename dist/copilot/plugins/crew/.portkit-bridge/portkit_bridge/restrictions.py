"""Enforces an agent's `tools` and `disallowedTools` in a client that does not."""

from __future__ import annotations

from .matching import covers_tool
from .scopes import is_in_scope, matches_scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .calls import Json
    from .shell_parser import Command, Script

# No option of these programs writes a file or starts a program.
_SAFE_PROGRAMS = ("cat", "cd", "cut", "echo", "grep", "head", "ls", "nl", "pwd", "stat", "tail", "tr", "true", "wc")

# These programs are read-only unless an argument matches the pattern.
_UNSAFE_ARGUMENT_PATTERNS = {
    "find": r"-(exec|ok|delete|fprint|fls).*",
    "rg": r"--(pre|hostname-bin|search-zip)(=.*)?|-[A-Za-z0-9]*z.*",
    "sort": r"--(o|co|t).*|-[^-oT]*[oT].*",
}

_READ_ONLY_PROGRAMS = (*_SAFE_PROGRAMS, *_UNSAFE_ARGUMENT_PATTERNS, "sed")
_SAFE_REDIRECTIONS = (("2>&", "1"), ("2>", "/dev/null"))


def get_deny_reason(config: Json, payload: Json, project: str) -> str | None:
    """Return why the calling agent may not make the call in `payload`, or None if it may."""
    agent, tool = payload.get("agent_type", ""), payload["tool_name"]
    if (restrictions := config["limits"].get(agent)) is None:
        return None
    scopes = restrictions["scopes"].get(tool, [])
    if tool == "Agent":
        subagent = payload["tool_input"].get("subagent_type", "")
        return _check_subagent(agent, restrictions, subagent, sorted(config["agents"].values()))
    if is_tool_granted(restrictions, tool):
        return None
    if tool == "Bash":
        return _check_shell_command(agent, restrictions, payload["tool_input"]["command"])
    if any(is_in_scope(scope, payload, project) for scope in scopes):
        return None
    return f"The agent {agent} may not use {tool}" + (f" outside {', '.join(scopes)}." if scopes else ".")


def is_tool_granted(restrictions: Json, tool: str) -> bool:
    """Whether `restrictions` allow every call of `tool`."""
    if any(covers_tool(entry, tool) for entry in restrictions["denied"]):
        return False
    return restrictions["allowed"] is None or any(covers_tool(entry, tool) for entry in restrictions["allowed"])


def is_literal_script(script: Script) -> bool:
    """Whether `script` is only literal commands joined by `;`, `|`, `&&`, `||` or newlines, which run as parsed."""
    return (
        script.is_certain
        and not (script.syntax or script.expansions)
        and not any(word.has_braces for command in script.commands for word in command.words)
        and all(
            (operator, target.source) in _SAFE_REDIRECTIONS
            for command in script.commands
            for operator, target in command.redirections
        )
    )


def _check_shell_command(agent: str, restrictions: Json, text: str) -> str | None:
    """Such a client also reads files through the shell, so an agent that may read keeps the read-only programs."""
    from .shell_parser import parse_script

    may_read = any(is_tool_granted(restrictions, tool) for tool in ("Read", "Grep", "Glob"))
    scopes = restrictions["scopes"].get("Bash", [])

    def is_allowed(command: Command) -> bool:
        words = [word.text for word in (*command.assignments, *command.words)]
        return not words or (may_read and _is_read_only(command)) or any(matches_scope(s, words) for s in scopes)

    script = parse_script(text)
    if is_literal_script(script) and all(map(is_allowed, script.commands)):
        return None
    allowed = [*scopes, *(sorted(_READ_ONLY_PROGRAMS) if may_read else ())]
    if not allowed:
        return f"The agent {agent} may not use the shell."
    return (
        f"The agent {agent} may run only: {', '.join(allowed)}. Redirection, variables, substitution, braces and "
        "options that write or execute are denied. Quote patterns, and use sed only as `sed -n '10,20p' FILE`."
    )


def _is_read_only(command: Command) -> bool:
    if command.assignments:
        return False
    program, *arguments = command.argv
    if program in _SAFE_PROGRAMS:
        return True
    if any(word.has_wildcard and word.text[0] in "*?[-" for word in command.words):
        return False  # The wildcard may expand to a file whose name is an option.
    import re

    if program == "sed":
        prints_lines = len(arguments) > 1 and re.fullmatch(r"((\d+|\$)(,(\+?\d+|\$))?p(; ?|\Z))+", arguments[1])
        return bool(prints_lines) and arguments[0] == "-n" and not any(word[:1] == "-" for word in arguments[2:])
    unsafe_pattern = _UNSAFE_ARGUMENT_PATTERNS.get(program)
    return unsafe_pattern is not None and not any(re.fullmatch(unsafe_pattern, word, re.DOTALL) for word in arguments)


def _check_subagent(agent: str, restrictions: Json, subagent: str, plugin_agents: list[str]) -> str | None:
    """A subagent has separate permissions, so an agent that may not write starts only the plugin's agents."""
    if not is_tool_granted(restrictions, "Agent"):
        allowed = restrictions["scopes"].get("Agent", [])
    elif all(is_tool_granted(restrictions, tool) for tool in ("Write", "Edit", "Bash")):
        return None
    else:
        allowed = plugin_agents
    if subagent in allowed:
        return None
    return f"The agent {agent} may start " + (f"only these agents: {', '.join(allowed)}." if allowed else "no agent.")
