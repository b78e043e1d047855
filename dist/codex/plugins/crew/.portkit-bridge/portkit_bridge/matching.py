"""Claude Code's rules for `matcher`, for `if`, and for the scope in a grant such as `Bash(git add:*)`."""

from __future__ import annotations

import os
import re

from .commands import Script

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from .calls import Json

TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied")

# The payload field that an event's matcher is tested against. Other events ignore their matcher.
MATCHED_FIELD = {
    **dict.fromkeys(TOOL_EVENTS, "tool_name"),
    "SessionStart": "source",
    "SessionEnd": "reason",
    "SubagentStart": "agent_type",
    "SubagentStop": "agent_type",
    "PreCompact": "trigger",
    "PostCompact": "trigger",
    "Notification": "notification_type",
}

_FORMER_NAMES = {"Agent": "Task"}
_KEYWORDS = ("if", "then", "else", "elif", "while", "until", "do", "!", "{")
_WRAPPERS = ("time", "timeout", "nice", "nohup", "stdbuf", "xargs", "env", "command", "sudo")
_SCOPED_ARGUMENT = {"Agent": "subagent_type", "Skill": "skill", "WebSearch": "query"}


def exact_names(matcher: str) -> list[str] | None:
    """The names in a matcher such as `Write|Edit`, or None if it is a regular expression or matches everything."""
    if not re.fullmatch(r"[A-Za-z0-9_|, -]+", matcher):
        return None
    return [name.strip() for name in matcher.replace(",", "|").split("|") if name.strip()]


def expression(matcher: str) -> re.Pattern[str] | None:
    """A matcher as a regular expression, or None if it is broken and so never matches."""
    import warnings

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python warns of syntax that it may give a meaning one day
            return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", matcher) if "(?<" in matcher else matcher)
    except (re.error, OverflowError, RecursionError):
        return None


def matches(matcher: str, name: str) -> bool:
    if matcher in ("", "*"):
        return True
    spellings = (name, _FORMER_NAMES.get(name, name))
    names = exact_names(matcher)
    if names is not None:
        return any(spelling in names for spelling in spellings)
    pattern = expression(matcher)
    return pattern is not None and any(map(pattern.search, spellings))


def parse_condition(condition: str) -> tuple[str, str | None] | None:
    """The tool and scope of an `if` such as `Bash(git *)`, or None if it is no permission rule and so never holds."""
    found = re.fullmatch(r"(?s)([\w*-]+)(?:\((.*)\))?", condition.strip())
    return (found[1], found[2] if found[2] not in ("", "*") else None) if found else None


def names_tool(entry: str, tool: str) -> bool:
    """Whether a name in a permission rule stands for the tool: `mcp__srv` and `mcp__srv__*` are a whole server."""
    if entry.startswith("mcp__") and (entry.endswith("*") or entry.count("__") == 1):
        return tool.startswith(entry[:-1] if entry.endswith("*") else entry + "__")
    return entry in (tool, _FORMER_NAMES.get(tool))


def applies_to_tool(matcher: str, handler: Mapping[str, Any], tool: str) -> bool:
    """Whether a hook on a tool event runs for some call of the tool."""
    if not matches(matcher, tool):
        return False
    condition = parse_condition(handler.get("if") or tool)
    return condition is not None and names_tool(condition[0], tool)


def applies(hook: Json, payload: Json, project: str) -> bool:
    """Whether Claude Code would run a hook for a payload."""
    event = payload["hook_event_name"]
    if hook["event"] != event:
        return False
    if event in MATCHED_FIELD and not matches(hook["matcher"], payload.get(MATCHED_FIELD[event]) or ""):
        return False
    if not hook["handler"].get("if"):
        return True
    condition = parse_condition(hook["handler"]["if"])
    if condition is None or event not in TOOL_EVENTS or not names_tool(condition[0], payload["tool_name"]):
        return False
    scope = condition[1]
    if scope is None:
        return True
    if payload["tool_name"] != "Bash":
        return in_scope(scope, payload, project)
    return _may_run(scope, payload["tool_input"].get("command", ""))


def _may_run(scope: str, command: str) -> bool:
    """Whether shell text may run a command in the scope. Where Claude Code cannot tell, it runs the hook."""
    script = Script(command.replace("$HOME", "~"))
    if re.search(r"(?<!<)<<-? ?\w", command) or any(words[0] in ("for", "case") for words in script.commands):
        return True
    if script.expands and " " in scope.rstrip("*: "):  # an expansion may turn into any argument
        return True
    return any(command_in_scope(scope, inner) for words in script.commands for inner in _unwrapped(words))


def command_in_scope(scope: str, words: list[str]) -> bool:
    """`git add:*` and `git add *` both cover `git add` with any arguments or none."""
    open_ended = scope.endswith((":*", " *"))
    pieces = " ".join((scope[:-2] if open_ended else scope).split()).split("*")
    pattern = ".*".join(map(re.escape, pieces)) + ("( .*)?" if open_ended else "")
    return re.fullmatch(pattern, " ".join(words), re.DOTALL) is not None


def in_scope(scope: str, payload: Json, project: str) -> bool:
    """Whether a call of any tool but Bash falls under a scope."""
    tool, arguments = payload["tool_name"], payload["tool_input"]
    if tool in _SCOPED_ARGUMENT:
        return command_in_scope(scope, [arguments.get(_SCOPED_ARGUMENT[tool], "")])
    if tool == "WebFetch":
        from urllib.parse import urlsplit

        return command_in_scope(scope, [f"domain:{urlsplit(arguments.get('url', '')).hostname}"])
    path = arguments.get("file_path") or arguments.get("notebook_path") or arguments.get("path")
    return isinstance(path, str) and path_matches(scope, os.path.join(project, path), project)


def path_matches(glob: str, path: str, project: str) -> bool:
    """Globs are those of .gitignore, with braces, from the project; `~/x` starts at home and `//x` at the root."""
    base = os.path.expanduser("~") if glob.startswith("~/") else os.sep if glob.startswith("//") else project
    inside = os.path.join(os.path.normpath(base), "")
    path = os.path.normpath(path)
    if not path.startswith(inside):
        inside, path = os.path.join(os.path.realpath(base), ""), os.path.realpath(path)
    any_depth = "" if "/" in glob.rstrip("/") else "(?:.*/)?"
    pattern = any_depth + _glob_pattern(re.sub(r"^[~./]?/|/$", "", glob)) + "(?:/.*)?"
    relative = path[len(inside) :].replace(os.sep, "/")
    return path.startswith(inside) and re.fullmatch(pattern, relative, re.DOTALL) is not None


def _glob_pattern(glob: str) -> str:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    pattern, depth = "", 0
    for token in re.findall(r"\*\*/?|\[[!^]?[\w.-]+\]|\\?.", glob):
        if token == "{" or (depth and token in ",}"):
            depth += {"{": 1, ",": 0, "}": -1}[token]
            pattern += {"{": "(?:", ",": "|", "}": ")"}[token]
        elif token[0] == "[" and len(token) > 1 and expression(token):
            pattern += token.replace("[!", "[^")
        else:
            pattern += wildcards.get(token) or re.escape(token[-1])
    return pattern + ")" * depth


def _unwrapped(words: list[str]) -> list[list[str]]:
    """A command from its program on. Behind a wrapper such as `timeout 5`, any later word may be the program."""
    for index, word in enumerate(words):
        name, equals, _ = word.partition("=")
        if word in _WRAPPERS:
            return [words[start:] for start in range(index, len(words))]
        if word not in _KEYWORDS and not (equals and name.isidentifier()):
            return [words[index:]]
    return []
