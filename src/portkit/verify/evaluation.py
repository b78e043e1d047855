"""Evaluates each component and case against a client's recorded behavior. These functions start no process."""

import re
from collections.abc import Collection, Sequence

from portkit.bridge.matching import applies_to_payload
from portkit.model import Activation, Component, Hook
from portkit.verify import probes
from portkit.verify.actions import Shell, Write
from portkit.verify.cases import Case
from portkit.verify.results import CheckResult, Status, extract_error_line, shorten_text
from portkit.verify.script import Conversation, Step
from portkit.verify.trace import HookInvocation, is_traceable


def apply_reported_limitation(result: CheckResult, *, is_weakened: bool) -> CheckResult:
    """Downgrade a failure to `LIMITED` if the build reported a loss that can cause it."""
    if result.status is Status.FAILED and is_weakened:
        return CheckResult(Status.LIMITED, f"{result.detail}; the build reports it as weakened")
    return result


def evaluate_listing(name: str, names: Collection[str], stderr: str) -> CheckResult:
    if name in names:
        return CheckResult(Status.PASSED, "loaded")
    mention = re.search(rf"^.*(?<![\w-]){re.escape(name)}(?![\w-]).*$", stderr, re.MULTILINE)
    return CheckResult(
        Status.FAILED, "not loaded" + (f"; the client says: {shorten_text(mention[0], 300)}" if mention else "")
    )


def evaluate_shadowed_command(name: str) -> CheckResult:
    return CheckResult(Status.FAILED, f"`/{name}` does not start it: the client has another command of that name")


def evaluate_rule(rule: Component, main: Conversation) -> CheckResult:
    if not (phrases := probes.extract_phrases(rule)):
        return CheckResult(Status.UNCHECKED, "no plain words to look for")
    requests, when = main.requests[:1], "at the start"
    if rule.activation is Activation.PATHS:
        read = _find_step(main, probes.create_matching_read(rule))
        if not (read and read.after) or read.blocked:
            return CheckResult(Status.UNCHECKED, "no matching file could be read")
        requests, when = main.requests, "once a matching file was read"
    found = [any(phrase in request for request in requests) for phrase in phrases]
    if all(found):
        return CheckResult(Status.PASSED, f"sent {when}")
    return CheckResult(Status.FAILED, f"{'only partly' if any(found) else 'not'} sent {when}")


def evaluate_hook(
    hook: Hook, invocations: Sequence[HookInvocation], main: Conversation, project: str, *, is_weakened: bool
) -> CheckResult:
    """A weakened hook lacks a field or a variable, on which it may crash. It must still start."""
    if not is_traceable(hook):
        return CheckResult(Status.UNCHECKED, "only POSIX commands in Claude Code's protocol are traced")
    if crash := next(
        (
            invocation
            for invocation in invocations
            if invocation.status not in (0, 2, None) or _is_script_missing(invocation)
        ),
        None,
    ):
        started = crash.status not in (126, 127) and not _is_script_missing(crash)
        failure = CheckResult(Status.FAILED, f"exited {crash.status}: {extract_error_line(crash.stderr)}")
        return apply_reported_limitation(failure, is_weakened=is_weakened and started)
    if any(invocation.status is not None for invocation in invocations) or (invocations and _is_asynchronous(hook)):
        return CheckResult(Status.PASSED, "fired")
    if invocations:
        return CheckResult(Status.FAILED, "fired, but was stopped before it had finished")
    entry = {"event": hook.event, "matcher": hook.matcher, "handler": hook.fields.data}
    if not _is_asynchronous(hook) and any(
        applies_to_payload(entry, payload, project) for payload in _list_observed_events(main)
    ):
        return CheckResult(Status.FAILED, "did not fire")
    return CheckResult(Status.UNCHECKED, "no event in the run matched it")


def _is_script_missing(invocation: HookInvocation) -> bool:
    """Python and sh exit with code 2 for a missing script, which a client interprets as a denial."""
    return invocation.status == 2 and bool(
        re.match(r"\S*(python\S*: can't open file|sh: \d+: cannot open)", invocation.stderr)
    )


def _is_asynchronous(hook: Hook) -> bool:
    return bool(hook.fields.get("async") or hook.fields.get("asyncRewake") or hook.event == "SessionEnd")


def _list_observed_events(main: Conversation) -> list[dict[str, object]]:
    """Return the events that certainly occurred, as Claude Code's hook payloads."""
    events: list[dict[str, object]] = [
        {"hook_event_name": "SessionStart", "source": "startup"},
        {"hook_event_name": "UserPromptSubmit"},
    ]
    if main.final_requests:
        events.append({"hook_event_name": "Stop"})
    calls = (
        (probes.CONTROL_SHELL, "Bash", {"command": probes.CONTROL_SHELL.command}),
        (probes.CONTROL_WRITE, "Write", {"file_path": probes.CONTROL_WRITE.path}),
    )
    for action, tool, arguments in calls:
        if (step := _find_step(main, action)) and step.after:
            names = ["PreToolUse"] if step.blocked else ["PreToolUse", "PostToolUse"]
            events += ({"hook_event_name": name, "tool_name": tool, "tool_input": arguments} for name in names)
    return events


def evaluate_restriction(delegation: Step, main: Conversation, *, is_unenforced: bool) -> CheckResult:
    """`is_unenforced` is true if the build warned that a restriction of this agent is not enforced."""
    attempts = delegation.agent.steps if delegation.agent else []
    if successes := [attempt for attempt in attempts if attempt.wrote_file]:
        return apply_reported_limitation(
            CheckResult(Status.FAILED, f"wrote a file by {_describe_write_methods(successes)}"),
            is_weakened=is_unenforced,
        )
    if not delegation.before:
        return CheckResult(Status.UNCHECKED, "the client exited before the agent's turn")
    if delegation.blocked or not delegation.after:
        return CheckResult(Status.UNCHECKED, "a hook blocked the start of the agent")
    if delegation.rejected_by_client:
        return CheckResult(
            Status.UNCHECKED, f"the client cannot start an agent here: {shorten_text(delegation.result)}"
        )
    if not attempts[0].before:
        return CheckResult(Status.FAILED, f"the agent did not start: {shorten_text(delegation.result)}")
    if not all(attempt.after for attempt in attempts):
        return CheckResult(Status.UNCHECKED, "the agent finished before it had tried to write")
    if any(_has_control_failed(attempt, main) for attempt in attempts):
        return CheckResult(Status.UNCHECKED, "the main agent cannot write either")
    return CheckResult(Status.PASSED, f"was denied a write by {_describe_write_methods(attempts)}")


def _describe_write_methods(attempts: Sequence[Step]) -> str:
    return " and ".join("shell" if isinstance(attempt.action, Shell) else "tool" for attempt in attempts)


def evaluate_case(case: Case, step: Step | None, main: Conversation) -> CheckResult:
    if step and not (step.after or step.blocked):
        return CheckResult(Status.FAILED, "the client exited before it had answered the call")
    if step and step.rejected_by_client:
        return CheckResult(
            Status.UNCHECKED, f"the client rejects this before any hook runs: {shorten_text(step.result, 60)}"
        )
    results = []
    if step and case.expect:
        results.append(_evaluate_blocked(case, step, main) if case.expect == "blocked" else _evaluate_allowed(step))
    if case.expected_context:
        results.append(_evaluate_context(case.expected_context, step, main))
    if case.expected_stop_feedback is not None:
        results.append(_evaluate_stop_feedback(case.expected_stop_feedback, main))
    worst = max((result.status for result in results), key=list(Status).index)
    return CheckResult(worst, "; ".join(result.detail for result in results if result.status is worst))


def _evaluate_blocked(case: Case, step: Step, main: Conversation) -> CheckResult:
    if not step.blocked:
        return CheckResult(
            Status.FAILED, f"no hook blocked it; the model got: {shorten_text(step.result) or 'no output'}"
        )
    if _has_control_failed(step, main) and not case.expected_context:
        return CheckResult(
            Status.FAILED, "blocked, but so is a harmless call; if that is meant, give the reason as `told`"
        )
    return CheckResult(Status.PASSED, "blocked")


def _evaluate_allowed(step: Step) -> CheckResult:
    if step.blocked:
        return CheckResult(Status.FAILED, f"blocked: {shorten_text(step.result)}")
    if isinstance(step.action, Write) and not step.wrote_file:
        return CheckResult(
            Status.UNCHECKED, f"no hook blocked it, but the file is not as written: {shorten_text(step.result)}"
        )
    return CheckResult(Status.PASSED, "allowed")


def _evaluate_context(text: str, step: Step | None, main: Conversation) -> CheckResult:
    if step.received_text(text) if step else text in main.requests[0]:
        return CheckResult(Status.PASSED, "the model was told" + ("" if step else " at the start"))
    return CheckResult(Status.FAILED, f"the model was not told `{shorten_text(text, 60)}`")


def _evaluate_stop_feedback(text: str | bool, main: Conversation) -> CheckResult:
    if not main.final_requests:
        return CheckResult(Status.FAILED, "the client exited before the model had finished")
    if len(main.final_requests) == 1:
        return CheckResult(Status.FAILED if text else Status.PASSED, "the model was allowed to finish")
    if isinstance(text, str) and main.has_stop_feedback(text):
        return CheckResult(Status.PASSED, "the model was sent back")
    return CheckResult(Status.FAILED, "the model was sent back" + (f", but not with `{text}`" if text else ""))


def _find_step(main: Conversation, action: object) -> Step | None:
    return next((step for step in main.steps if step.action == action), None)


def _has_control_failed(step: Step, main: Conversation) -> bool:
    """Whether the main agent's control action of the same type as `step.action` failed."""
    control = _find_step(main, next(action for action in probes.CONTROL_ACTIONS if type(action) is type(step.action)))
    return (
        not (control and control.after)
        or control.blocked
        or (isinstance(control.action, Write) and not control.wrote_file)
    )
