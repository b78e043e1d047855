"""Hooks whose output does not have the intended effect, detected by searching the text of their scripts."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from portkit.check.problem import FixableFinding, get_file_location
from portkit.check.scripts import find_started_scripts
from portkit.findings import DiagnosticRule, Location, Severity
from portkit.model import Hook, Plugin

DOES_NOT_BLOCK = DiagnosticRule(
    "guard-does-not-block",
    Severity.WARNING,
    """A PreToolUse hook tries to deny a call in a way that lets the tool run.

After `{"continue": false}` Claude Code ends the turn, but runs the tool first. `"decision": "deny"` is not a valid
response, `permissionDecision` counts only beside `hookEventName`, exit 1 is treated as a crash, and an `async` hook
is not awaited. To block, print the reason on standard error and exit 2.""",
)
GUARD_APPROVES = DiagnosticRule(
    "guard-approves",
    Severity.WARNING,
    """A guard returns `"decision": "approve"` for the calls that it does not block.

That grants the permission, so Claude Code runs the call without asking the user. For a call that it does not block, a
guard should print nothing and exit 0.""",
)
OUTPUT_DROPPED = DiagnosticRule(
    "hook-output-dropped",
    Severity.WARNING,
    """A hook prints a text for the model on an event that drops plain output.

Only SessionStart and UserPromptSubmit pass it on. On tool events and SubagentStart, print
`{"hookSpecificOutput": {"hookEventName": EVENT, "additionalContext": TEXT}}`; or make the text a rule under rules/.""",
)

type _ScriptSearch = Callable[[str, str], Location | None]

_KEY_SEPARATOR = r"""\\?["']?\s*[:=]\s*\\?["']?"""
_CONTINUE_FALSE = rf"continue{_KEY_SEPARATOR}[Ff]alse"
_DECISION_DENY = rf"decision{_KEY_SEPARATOR}deny"
_PERMISSION_DENY = rf"permissionDecision{_KEY_SEPARATOR}deny"
_BLOCKING_RESPONSE = rf"decision{_KEY_SEPARATOR}block|exit[ (]\s*2\b|exitCode\s*=\s*2\b"
_DECISION_APPROVE = rf"decision{_KEY_SEPARATOR}approve"
_COMMENT = r"(?m)^[ \t]*+(?:#|//|/?\*).*"
_DENIAL_WITH_EXIT_1 = r"(?:BLOCKED|[Bb]locked|DENIED|[Rr]efus).{0,200}(?:\n.{0,40})?exit[ (]1\b"
_PRINTS_TEXT_FILE = r"cat +[^\s|;&>]+\.(?:md|txt)\"?"
_EVENTS_WITHOUT_PLAIN_OUTPUT = ("PreToolUse", "PostToolUse", "SubagentStart", "Stop")


def check_hook_output(plugin: Plugin) -> Iterator[FixableFinding]:
    search_script = _create_script_search(plugin)
    for hook in plugin.hooks:
        if hook.protocol:
            continue
        if hook.event in _EVENTS_WITHOUT_PLAIN_OUTPUT and re.fullmatch(
            _PRINTS_TEXT_FILE, hook.fields.get("command", "")
        ):
            text = "the model never sees plain output on this event"
            yield FixableFinding(
                OUTPUT_DROPPED, hook.get_location("command"), hook.name, text, "send it as `additionalContext`"
            )
        elif hook.event == "PreToolUse":
            yield from _check_guard(plugin, hook, search_script)


def _check_guard(plugin: Plugin, hook: Hook, search_script: _ScriptSearch) -> Iterator[FixableFinding]:
    paths = [script.path for script in find_started_scripts(hook) if script.path in plugin.files]

    def find_pattern(pattern: str) -> Location | None:
        in_command = hook.get_location("command") if re.search(pattern, hook.fields.get("command", "")) else None
        return next(filter(None, (search_script(path, pattern) for path in paths)), in_command)

    if not (find_pattern(_BLOCKING_RESPONSE) or (find_pattern(_PERMISSION_DENY) and find_pattern("hookEventName"))):
        ineffective_responses = {
            _CONTINUE_FALSE: "`continue: false`",
            _DECISION_DENY: "`decision: deny`",
            _PERMISSION_DENY: "a `permissionDecision` without `hookEventName`",
        }
        if hook.fields.get("onFailure") != "block":
            ineffective_responses[_DENIAL_WITH_EXIT_1] = "exit 1"
        for pattern, response in ineffective_responses.items():
            if location := find_pattern(pattern):
                text = f"Claude Code still runs the tool after {response}"
                yield FixableFinding(
                    DOES_NOT_BLOCK, location, hook.name, text, "print the reason on standard error and exit 2"
                )
    elif hook.fields.get("async"):
        yield FixableFinding(
            DOES_NOT_BLOCK, hook.get_location("async"), hook.name, "an `async` hook cannot block", "remove `async`"
        )
    elif location := find_pattern(_DECISION_APPROVE):
        text = "`decision: approve` runs the call without asking the user"
        yield FixableFinding(GUARD_APPROVES, location, hook.name, text, "print nothing for a call that is not blocked")


def _create_script_search(plugin: Plugin) -> _ScriptSearch:
    """Return a function that locates a pattern in a script's code. It caches, because many hooks share a script."""

    @cache
    def read_code(path: str) -> str:
        return re.sub(_COMMENT, "", plugin.files[path].data.decode(errors="replace"))

    @cache
    def search_script(path: str, pattern: str) -> Location | None:
        match = re.search(pattern, read_code(path))
        return match and get_file_location(plugin, path, match.string, match.start())

    return search_script
