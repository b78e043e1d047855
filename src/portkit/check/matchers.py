"""Checks events, matchers, `if` conditions and path globs: those that never match, always match, or exceed a limit."""

import re
from collections.abc import Iterator
from copy import replace

from portkit.adapters import load_adapter
from portkit.bridge.matching import (
    MATCHER_FIELDS,
    MATCHER_TIMEOUT_SECONDS,
    TOOL_EVENTS,
    compile_matcher,
    matches_name,
    parse_condition,
    parse_exact_names,
)
from portkit.check.problem import (
    FixableFinding,
    RenameKey,
    SetValue,
    find_normalized_match,
    is_native_plugin,
    suggest_name,
)
from portkit.check.tools import MCP_NAME, TOOLS, NameMismatch, find_name_mismatch
from portkit.fields import Fields
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.model import Hook, Kind, Plugin
from portkit.model.permissions import TOOL_ALIASES
from portkit.model.schemas import get_known_events
from portkit.resources import list_target_names
lazy from portkit.bridge.globs import GlobLimitError, expand_braces
lazy from portkit.configure.globs import GLOB_TOO_LARGE

UNKNOWN_EVENT = DiagnosticRule(
    "unknown-event",
    Severity.WARNING,
    """Hooks are listed under an event that does not exist, so they never run.

Events have Claude Code's names, and are case-sensitive. A hook that is written for another client's native events
needs `protocol: TARGET`.""",
)
DEAD_MATCHER = DiagnosticRule(
    "dead-matcher",
    Severity.WARNING,
    """A hook's `matcher`, or a name in it, matches nothing.

A matcher is exact names joined by `|`, such as `Write|Edit`, or else a regular expression over the name, and is
case-sensitive. It is not a condition: `tool == "Bash"` and `Bash(git *)` never match.
Arguments are tested by the handler's `if`.""",
)
MATCHES_ALL = DiagnosticRule(
    "matcher-matches-all",
    Severity.WARNING,
    """A hook's `matcher` looks as if it selected some calls, but the hook fires on all.

In a regular expression `||` has an empty alternative, which matches any name: `tool == "Write" || tool == "Edit"` fires
on Bash too. Stop and UserPromptSubmit ignore their matcher.""",
)
DEAD_IF = DiagnosticRule(
    "dead-if",
    Severity.WARNING,
    """A hook's `if` never holds, so the hook never runs.

`if` is one permission rule, such as `Bash(git *)`, `Edit(*.ts)` or `Agent(reviewer)`, for a tool that the matcher
selects. It is not JavaScript, it cannot join two rules, and it never holds on an event that is not about a tool.""",
)
SLOW_MATCHER = DiagnosticRule(
    "matcher-too-slow",
    Severity.ERROR,
    f"""A hook's `matcher` takes more than {MATCHER_TIMEOUT_SECONDS} seconds of CPU time to test against one name.

A repetition inside a repetition, such as `(\\w+-?)+`, backtracks exponentially on a name that it does not match. That
would hang the client. Write one repetition, such as `[\\w-]+`.""",
)

_SAMPLE_MCP_TOOL = "mcp__plugin_example_server__list_pull_request_review_comments"
_COMPARISON_PATTERN = r"""\s*tool(?:_name)?\s*===?\s*["']([\w-]+)["']\s*"""
_MATCHER_VALUES = {
    "SessionStart": ("startup", "resume", "clear", "compact", "fork"),
    "PreCompact": ("manual", "auto"),
    "PostCompact": ("manual", "auto"),
}
_EVENTS_WITHOUT_MATCHER = ("Stop", "UserPromptSubmit")


def check_matchers(plugin: Plugin) -> Iterator[FixableFinding]:
    for rule in plugin.get_components(Kind.RULE):
        for glob in rule.fields.get("paths", ()):
            _require_bounded_glob(glob, rule.get_location("paths"))
    for hook in plugin.hooks:
        if hook.protocol:
            continue
        if hook.event not in get_known_events():
            yield _describe_unknown_event(hook)
            continue
        _require_bounded_matching(hook, plugin)
        for mismatch in _check_matcher(hook, plugin) if hook.matcher not in ("", "*", ".*") else ():
            fix = SetValue(hook.matcher, mismatch.intended_name) if mismatch.intended_name else None
            yield FixableFinding(
                mismatch.rule, hook.group.get_location("matcher"), hook.event, mismatch.text, mismatch.hint, fix
            )
        if "if" in hook.fields and (cause := _check_condition(hook, plugin)):
            yield FixableFinding(DEAD_IF, hook.get_location("if"), hook.name, *cause)


def _require_bounded_matching(hook: Hook, plugin: Plugin) -> None:
    """These errors are fatal, because rendering would evaluate the same patterns."""
    tool, scope = parse_condition(hook.fields.get("if") or "") or ("", None)
    if scope and tool != "Bash":
        _require_bounded_glob(scope, hook.get_location("if"))
    if hook.event not in MATCHER_FIELDS or parse_exact_names(hook.matcher) is not None:
        return
    agents = (f"{plugin.name}:{agent.name}" for agent in plugin.get_components(Kind.AGENT))
    try:
        for name in (_SAMPLE_MCP_TOOL, *(agents if hook.event.startswith("Subagent") else TOOLS)):
            matches_name(hook.matcher, name)
    except TimeoutError as error:
        raise FatalError(
            SLOW_MATCHER, hook.group.get_location("matcher"), str(error), "remove the nested repetition"
        ) from None


def _require_bounded_glob(glob: str, location: Location) -> None:
    try:
        if "{" in glob:
            expand_braces(glob)
    except GlobLimitError as error:
        raise FatalError(GLOB_TOO_LARGE, location, str(error), "use `*` instead of the braces") from None


def _describe_unknown_event(hook: Hook) -> FixableFinding:
    group = hook.group
    location = Fields({}, group.path, group.positions).get_location(*group.prefix[:-1])
    text = "no event has this name, so its hooks never run"
    if replacement := find_normalized_match(hook.event, get_known_events()):
        fix = RenameKey(hook.event, replacement)
        return FixableFinding(UNKNOWN_EVENT, location, hook.event, text, f"write `{replacement}`", fix)
    event_tables = (load_adapter(target).events for target in list_target_names())
    if canonical := next((name for events in event_tables for name in events if events[name] == hook.event), None):
        hint = f"that is another client's name for `{canonical}`"
    else:
        hint = suggest_name(hook.event, get_known_events(), "docs/hooks.md lists the events")
    return FixableFinding(UNKNOWN_EVENT, location, hook.event, text, hint)


def _check_matcher(hook: Hook, plugin: Plugin) -> Iterator[NameMismatch]:
    """The replacement in each result is the whole matcher."""
    matcher, names = hook.matcher, parse_exact_names(hook.matcher)
    if hook.event in _EVENTS_WITHOUT_MATCHER:
        yield NameMismatch(MATCHES_ALL, "this event ignores its matcher", "remove it, and test the input in the script")
    elif names is not None:
        mismatches = {name: mismatch for name in names if (mismatch := _check_name(name, hook.event, plugin))}
        fixes = {name: mismatch.intended_name for name, mismatch in mismatches.items() if mismatch.intended_name}
        replacement = re.sub(r"[\w-]+", lambda name: fixes.get(name[0], name[0]), matcher)
        for mismatch in mismatches.values():
            yield replace(
                mismatch,
                rule=MCP_NAME if mismatch.rule is MCP_NAME else DEAD_MATCHER,
                intended_name=mismatch.intended_name and replacement,
            )
    elif hook.event not in MATCHER_FIELDS:
        return
    elif compile_matcher(matcher) is None:
        yield NameMismatch(DEAD_MATCHER, "the matcher is not a valid regular expression", "write names joined by `|`")
    elif re.search(r"[=!]=|&&|\|\|", matcher):
        yield _describe_condition_matcher(hook)
    elif hook.event in TOOL_EVENTS:
        for match in re.finditer(r"mcp__[\w-]+?__", matcher):
            if mismatch := find_name_mismatch(match[0], plugin):
                yield replace(
                    mismatch, intended_name=mismatch.intended_name and matcher.replace(match[0], mismatch.intended_name)
                )
        if hint := _get_unmatched_tool_hint(matcher):
            yield NameMismatch(DEAD_MATCHER, "the matcher matches no tool's name", hint)


def _describe_condition_matcher(hook: Hook) -> NameMismatch:
    comparisons = [re.fullmatch(_COMPARISON_PATTERN, term) for term in hook.matcher.split("||")]
    tools = [find_normalized_match(term[1], TOOLS) or term[1] for term in comparisons if term]
    replacement = "|".join(tools) if all(comparisons) and hook.event in TOOL_EVENTS else None
    hint = (
        f"write `{replacement}`" if replacement else "name the tools in `matcher`, and test their arguments with `if`"
    )
    rule, effect = (MATCHES_ALL, "every call") if matches_name(hook.matcher, "") else (DEAD_MATCHER, "nothing")
    return NameMismatch(rule, f"a matcher is not a condition: this one matches {effect}", hint, replacement)


def _check_name(name: str, event: str, plugin: Plugin) -> NameMismatch | None:
    if event in TOOL_EVENTS:
        if name.startswith("mcp__") and name.count("__") == 1:
            return NameMismatch(MCP_NAME, f"`{name}` is a server, and a matcher names tools", f"write `{name}__.*`")
        return find_name_mismatch(name, plugin)
    if event in _MATCHER_VALUES and name not in _MATCHER_VALUES[event]:
        hint = f"the values are {', '.join(_MATCHER_VALUES[event])}"
        return NameMismatch(
            DEAD_MATCHER, f"`{name}` never occurs", hint, find_normalized_match(name, _MATCHER_VALUES[event])
        )
    if (
        event.startswith("Subagent")
        and is_native_plugin(plugin)
        and name in (a.name for a in plugin.get_components(Kind.AGENT))
    ):
        return NameMismatch(
            DEAD_MATCHER, f"a plugin's agent is not called plain `{name}`", f"write `^{plugin.name}:{name}$`"
        )
    return None


def _get_unmatched_tool_hint(pattern: str) -> str | None:
    """Any other pattern may be intended for the tools of a server that only the user has."""
    if "mcp" in pattern or any(matches_name(pattern, tool) for tool in TOOLS):
        return None
    if (rule := parse_condition(pattern)) and rule[0] in TOOLS:
        return f"write `{rule[0]}` here, and `if: {pattern}` in the handler"
    if re.search(r"^\^\(?\w|\\\.|/", pattern):
        return "a matcher sees only the name, and case counts; test arguments with `if`"
    return None


def _check_condition(hook: Hook, plugin: Plugin) -> tuple[str, str] | None:
    source_text = hook.fields["if"]
    if not source_text:
        return None
    if hook.event not in TOOL_EVENTS:
        return "`if` never holds on an event that is not about a tool", "use `matcher`, or test the input in the script"
    condition = parse_condition(source_text)
    if condition is None:
        hint = "write one such as `Bash(git *)` or `Agent(name)`, or test the input in the script"
        return "`if` is not a permission rule, so the hook never runs", hint
    tool, scope = condition
    if re.search(r"\)\s*(\|\|?|&&|,)\s*[A-Z]\w+\(", scope or ""):
        return "`if` takes one rule, so the hook never runs", "write a handler for each"
    if mismatch := find_name_mismatch(tool, plugin):
        return mismatch.text, mismatch.hint
    if (
        tool in TOOLS
        and parse_exact_names(hook.matcher)
        and not matches_name(hook.matcher, TOOL_ALIASES.get(tool, tool))
    ):
        return f"`if` is about {tool}, which the matcher leaves out", f"add `{tool}` to the matcher"
    return None
