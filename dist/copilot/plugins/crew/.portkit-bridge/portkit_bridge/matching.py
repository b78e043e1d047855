"""Claude Code's semantics for a hook's `matcher` and `if` fields."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Mapping
    from typing import Any

    from .calls import Json

TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied")

# The payload field that an event's matcher is tested against. Other events ignore their matcher.
MATCHER_FIELDS = {
    **dict.fromkeys(TOOL_EVENTS, "tool_name"),
    "SessionStart": "source",
    "SessionEnd": "reason",
    "UserPromptExpansion": "command_name",
    "SubagentStart": "agent_type",
    "SubagentStop": "agent_type",
    "PreCompact": "trigger",
    "PostCompact": "trigger",
    "Notification": "notification_type",
}

MATCHER_TIMEOUT_SECONDS = 0.2

_TOOL_ALIASES = {"Agent": "Task"}
_EXACT_MATCHER_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_|, -")


def parse_exact_names(matcher: str) -> list[str] | None:
    """Return the names in a matcher such as `Write|Edit`, or None for a regular expression or a wildcard."""
    if not matcher or not _EXACT_MATCHER_CHARACTERS.issuperset(matcher):
        return None
    return [name.strip() for name in matcher.replace(",", "|").split("|") if name.strip()]


def compile_matcher(matcher: str) -> re.Pattern[str] | None:
    """Compile `matcher`. Return None if it is not a valid regular expression, in which case it never matches."""
    import re
    import warnings

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # FutureWarning, for syntax such as a nested set
            return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", matcher) if "(?<" in matcher else matcher)
    except (re.error, OverflowError, RecursionError):
        return None


def matches_name(matcher: str, name: str) -> bool:
    """Whether `matcher` selects `name`. Raises `TimeoutError` if a regular expression backtracks for too long."""
    if matcher in ("", "*", ".*"):
        return True
    aliases = {name, _TOOL_ALIASES.get(name, name)}
    names = parse_exact_names(matcher)
    if names is not None:
        return not aliases.isdisjoint(names)
    if "\n" not in name and (wildcards := _convert_to_wildcards(matcher)):
        return any(matches_wildcards(each, alias) for each in wildcards for alias in aliases)
    pattern = compile_matcher(matcher)
    return pattern is not None and any(_search_pattern(pattern, alias) for alias in aliases)


def matches_wildcards(pattern: str, text: str) -> bool:
    """Whether `pattern`, in which `*` stands for any text, matches all of `text`."""
    first, *chunks = pattern.split("*")
    if not chunks or not text.startswith(first):
        return text == pattern
    start = len(first)
    for chunk in chunks[:-1]:
        if (start := text.find(chunk, start)) < 0:
            return False
        start += len(chunk)
    return text.endswith(chunks[-1], start)


def _convert_to_wildcards(matcher: str) -> list[str] | None:
    """Return equivalent patterns for a regular expression of names, `.*`, anchors, `|` and one group, or else None.

    That covers the usual ones, such as `mcp__.*` and `^(Edit|Write)$`, without the slow import of `re`.
    """
    prefix, has_group, rest = matcher.partition("(")
    group, is_closed, suffix = rest.partition(")")
    if has_group and (not is_closed or "|" in prefix + suffix):
        return None
    patterns = []
    for alternative in (group if has_group else matcher).split("|"):
        pieces = (prefix, alternative, suffix) if has_group else (alternative,)
        if any(piece.startswith("*") for piece in pieces):
            return None
        source = "".join(pieces)
        chunks = source.removeprefix("^").removesuffix("$").split(".*")
        if not _EXACT_MATCHER_CHARACTERS.issuperset("".join(chunks).replace(":", "")):
            return None
        patterns.append("*" * (source[:1] != "^") + "*".join(chunks) + "*" * (source[-1:] != "$"))
    return patterns


def _search_pattern(pattern: re.Pattern[str], name: str) -> bool:
    # Two repetitions of single characters cannot backtrack far in a short name, so the usual matcher needs no timer.
    source = pattern.pattern
    is_cheap = sum(map(source.count, "*+?{")) <= 2 and source.count("(") <= 2 and len(name + source) <= 200
    if is_cheap and not any(f"){quantifier}" in source for quantifier in "*+{") and "(?" not in source:
        return pattern.search(name) is not None
    from .timeouts import search_with_timeout

    return search_with_timeout(pattern, name, MATCHER_TIMEOUT_SECONDS)


def parse_condition(condition: str) -> tuple[str, str | None] | None:
    """Return the tool and the scope of an `if` such as `Bash(git *)`, or None if it is not a permission rule."""
    tool, parenthesis, scope = condition.strip().partition("(")
    if not tool or not all(char.isalnum() or char in "_*-" for char in tool) or (parenthesis and scope[-1:] != ")"):
        return None
    return tool, scope[:-1] if scope[:-1] not in ("", "*") else None


def covers_tool(entry: str, tool: str) -> bool:
    """Whether `entry`, from a permission rule, covers `tool`. `mcp__srv` and `mcp__srv__*` cover a whole server."""
    if entry.startswith("mcp__") and (entry.endswith("*") or entry.count("__") == 1):
        return tool.startswith(entry[:-1] if entry.endswith("*") else entry + "__")
    return entry in (tool, _TOOL_ALIASES.get(tool))


def applies_to_tool(matcher: str, handler: Mapping[str, Any], tool: str) -> bool:
    """Whether a hook on a tool event runs for at least one call of `tool`."""
    if not matches_name(matcher, tool):
        return False
    condition = parse_condition(handler.get("if") or tool)
    return condition is not None and covers_tool(condition[0], tool)


def applies_to_payload(hook: Json, payload: Json, project: str) -> bool:
    """Whether Claude Code would run `hook` for `payload`."""
    event = payload["hook_event_name"]
    if hook["event"] != event:
        return False
    if event in MATCHER_FIELDS and not matches_name(hook["matcher"], payload.get(MATCHER_FIELDS[event]) or ""):
        return False
    if not hook["handler"].get("if"):
        return True
    condition = parse_condition(hook["handler"]["if"])
    if condition is None or event not in TOOL_EVENTS or not covers_tool(condition[0], payload["tool_name"]):
        return False
    scope = condition[1]
    if scope is None:
        return True
    from .scopes import may_be_in_scope

    return may_be_in_scope(scope, payload, project)


def matches_path_glob(glob: str, path: str, project: str) -> bool:
    """Whether a .gitignore pattern with braces covers `path`, which is absolute.

    `glob` is relative to `project`; `~/x` is relative to the home directory and `//x` to the filesystem root.
    """
    from .globs import Glob, expand_braces

    base = os.path.expanduser("~") if glob.startswith("~/") else os.sep if glob.startswith("//") else project
    if os.name == "nt" and glob.startswith("//"):  # As in Claude Code, `//c/` is the root of C:.
        base = os.path.splitdrive(path)[0] + os.sep
        glob = "/" + glob[3:] if glob[2:4].lower() == base[0].lower() + "/" else glob
    prefix, path = os.path.join(os.path.normpath(base), ""), os.path.normpath(path)
    if not path.startswith(prefix):
        prefix, path = os.path.join(os.path.realpath(base), ""), os.path.realpath(path)
    relative_path = path[len(prefix) :].replace(os.sep, "/")
    patterns = (each[1:] if each.startswith(("~/", "./", "//")) else each for each in expand_braces(glob))
    return path.startswith(prefix) and any(Glob(pattern).covers_path(relative_path) for pattern in patterns)
