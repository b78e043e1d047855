"""Runs the author's commands as Claude Code does, and reads their answers by its rules."""

from __future__ import annotations

import json
import os

from . import processes
from .calls import Verdict, filled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from .calls import Json

DEFAULT_TIMEOUT = 600
LONGEST_TIMEOUT = 24 * 3600

BLOCKABLE = (
    "PreToolUse",
    "PermissionRequest",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SubagentStop",
)

_FIELD_TYPES = {
    "continue": bool,
    "stopReason": str,
    "reason": str,
    "systemMessage": str,
    "suppressOutput": bool,
    "hookSpecificOutput": dict,
}
_SPECIFIC_TYPES = {"permissionDecisionReason": str, "additionalContext": str, "updatedInput": dict, "decision": dict}


def timeout_of(handler: Json) -> float:
    return float(min(handler.get("timeout") or DEFAULT_TIMEOUT, LONGEST_TIMEOUT))


def is_async(handler: Mapping[str, Any]) -> bool:
    return bool(handler.get("async") or handler.get("asyncRewake"))


def run_all(jobs: list[tuple[Json, Json]], variables: dict[str, str]) -> Verdict:
    """Run each hook on its payload, side by side, in the project."""
    os.chdir(variables["CLAUDE_PROJECT_DIR"])
    if len(jobs) == 1:
        return _run(*jobs[0], variables)
    import threading

    answers: list[Any] = [None] * len(jobs)

    def work(index: int) -> None:
        try:
            answers[index] = _run(*jobs[index], variables)
        except Exception as error:  # raised again below, where it is not lost with the thread
            answers[index] = error

    threads = [threading.Thread(target=work, args=(index,)) for index in range(len(jobs))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    verdict = Verdict()
    for answer in answers:
        if isinstance(answer, Exception):
            raise answer
        verdict.add(answer)
    return verdict


def _run(hook: Json, payload: Json, variables: dict[str, str]) -> Verdict:
    handler, environment = hook["handler"], {**os.environ, **variables}
    argv = [filled(word, variables) for word in hook["run"]] if "args" in handler else hook["run"]
    data = json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace") + b"\n"
    try:
        if is_async(handler):
            processes.detach(argv, data, environment)
            return Verdict()
        status, *streams = processes.run(argv, data, environment, timeout_of(handler))
    except TimeoutError:
        return _failure(hook, f"timed out after {timeout_of(handler):g} s")
    except OSError as error:
        return _failure(hook, f"could not start: {error}")
    stdout, stderr = (stream.decode("utf-8-sig", "replace").strip() for stream in streams)
    verdict = _read(hook, status, stdout, stderr)
    if hook["event"] == "SubagentStart":
        verdict.briefing, verdict.context = verdict.context, []
    return verdict


def _read(hook: Json, status: int, stdout: str, stderr: str) -> Verdict:
    event = hook["event"]
    answer = _json_object(stdout)
    fault = _fault(answer, event) if answer is not None else None
    verdict = Verdict() if answer is None or fault else _decided(answer, hook)
    if status == 2:
        verdict.blocks = verdict.blocks or [stderr or f"Blocked by the hook {hook['name']}."]
    elif fault:
        verdict = _failure(hook, f"gave an invalid answer: {fault}")
    elif status != 0 and not verdict.blocks:
        verdict.add(_failure(hook, f"exited with status {status}: {stderr or 'no message'}"))
    elif answer is None and stdout and event in ("SessionStart", "UserPromptSubmit"):
        verdict.context.append(stdout)
    if event not in BLOCKABLE:
        verdict.notices += verdict.blocks
        verdict.blocks = []
    return verdict


def _json_object(text: str) -> Json | None:
    try:
        return json.loads(text) if text.startswith("{") else None
    except ValueError:
        return None


def _fault(answer: Json, event: str) -> str | None:
    """Why Claude Code would ignore the whole answer."""
    for key, kind in _FIELD_TYPES.items():
        if not isinstance(answer.get(key, kind()), kind):
            return f"`{key}` has the wrong type"
    if answer.get("decision", "block") not in ("approve", "block"):
        return "`decision` must be approve or block"
    specific = answer.get("hookSpecificOutput", {"hookEventName": event})
    if specific.get("hookEventName") != event:
        return f"`hookEventName` must be {event}"
    if specific.get("permissionDecision", "deny") not in ("allow", "deny", "ask", "defer"):
        return "`permissionDecision` must be allow, deny or ask"
    wrong = [key for key, kind in _SPECIFIC_TYPES.items() if not isinstance(specific.get(key, kind()), kind)]
    return f"`{wrong[0]}` has the wrong type" if wrong else None


def _decided(answer: Json, hook: Json) -> Verdict:
    event, verdict = hook["event"], Verdict()
    specific = answer.get("hookSpecificOutput", {})
    unexplained = f"Blocked by the hook {hook['name']}."

    def reason(*texts: str | None) -> str:
        return next((text.strip() for text in texts if text and text.strip()), unexplained)

    permission = specific.get("permissionDecision") if event == "PreToolUse" else None
    request = specific.get("decision", {}) if event == "PermissionRequest" else {}
    if permission == "deny" or request.get("behavior") == "deny" or answer.get("decision") == "block":
        texts = specific.get("permissionDecisionReason"), request.get("message"), answer.get("reason")
        verdict.blocks.append(reason(*texts))
    elif permission in ("ask", "defer"):
        verdict.asks.append(reason(specific.get("permissionDecisionReason")))
    verdict.allowed = request.get("behavior") == "allow" and "updatedInput" not in request
    if event == "PreToolUse":
        verdict.arguments = specific.get("updatedInput")
    if answer.get("continue") is False:
        before_action = event in ("PreToolUse", "PermissionRequest", "UserPromptSubmit")
        why = reason(answer.get("stopReason"), answer.get("systemMessage"), answer.get("reason"))
        (verdict.blocks if before_action else verdict.halts).append(why)
    if context := specific.get("additionalContext"):
        (verdict.blocks if event in ("Stop", "SubagentStop") else verdict.context).append(context)
    if answer.get("systemMessage"):
        verdict.notices.append(answer["systemMessage"])
    return verdict


def _failure(hook: Json, what: str) -> Verdict:
    verdict = Verdict()
    blocking = hook["handler"].get("onFailure") == "block" and hook["event"] in BLOCKABLE
    (verdict.blocks if blocking else verdict.notices).append(f"The hook {hook['name']} {what}")
    return verdict
