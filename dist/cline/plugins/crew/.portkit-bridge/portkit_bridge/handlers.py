"""Runs the author's commands as Claude Code does, and parses their output by its rules."""

from __future__ import annotations

import os
import sys

from . import processes
from .calls import HookResult, decode_text, substitute_variables
from .json_codec import format_json, parse_json
from .tool_results import format_tool_response

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from .calls import Json

DEFAULT_TIMEOUT_SECONDS = 600
MAX_TIMEOUT_SECONDS = 24 * 3600

BLOCKABLE_EVENTS = (
    "PreToolUse",
    "PermissionRequest",
    "UserPromptSubmit",
    "UserPromptExpansion",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SubagentStop",
)

_INTERPRETERS = ("sh", "bash", "node", "python", "python3")

_FIELD_TYPES = {
    "continue": bool,
    "stopReason": str,
    "reason": str,
    "systemMessage": str,
    "suppressOutput": bool,
    "hookSpecificOutput": dict,
}
_SPECIFIC_FIELD_TYPES = {
    "permissionDecisionReason": str,
    "additionalContext": str,
    "updatedInput": dict,
    "decision": dict,
}


def get_timeout_seconds(handler: Json) -> float:
    return float(min(handler.get("timeout") or DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS))


def is_async(handler: Mapping[str, Any]) -> bool:
    return bool(handler.get("async") or handler.get("asyncRewake"))


class HookExecution:
    """One run of a hook. `variables` are added to its environment."""

    def __init__(self, hook: Json, payload: Json, variables: dict[str, str]) -> None:
        self.hook = hook
        self.payload = payload
        self.variables = variables


def execute_hooks(executions: list[HookExecution], execute_hook: Callable[[HookExecution], HookResult]) -> HookResult:
    """Run the hooks concurrently, and merge their results."""
    if len(executions) == 1:
        return execute_hook(executions[0])
    import threading

    hook_results: list[Any] = [None] * len(executions)

    def store_result(index: int) -> None:
        try:
            hook_results[index] = execute_hook(executions[index])
        except Exception as error:  # Raised again in the main thread.
            hook_results[index] = error

    threads = [threading.Thread(target=store_result, args=(index,)) for index in range(len(executions))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    result = HookResult()
    for hook_result in hook_results:
        if isinstance(hook_result, Exception):
            raise hook_result
        result.merge_result(hook_result)
    return result


def execute_command_hook(execution: HookExecution) -> HookResult:
    """An async hook is only started."""
    if not is_async(execution.hook["handler"]):
        return run_command(execution)
    try:
        processes.start_detached_process(*_build_process_arguments(execution))
    except OSError as error:
        return build_failure_result(execution.hook, f"could not start: {error}")
    return HookResult()


def run_command(execution: HookExecution, edit_stdout: processes.OutputEditor | None = None) -> HookResult:
    timeout = get_timeout_seconds(execution.hook["handler"])
    try:
        status, *streams = _run_process(execution, timeout, edit_stdout)
    except TimeoutError:
        return build_failure_result(execution.hook, f"timed out after {timeout:g} s")
    except OSError as error:
        return _build_start_failure_result(execution.hook, str(error))
    stdout, stderr = (decode_text(stream).strip() for stream in streams)
    result = parse_output(execution.hook, status, stdout, stderr)
    if sys.platform == "win32":
        from .windows import is_start_failure

        # Another hook keeps its output, since its failure blocks nothing.
        if execution.hook["event"] == "PreToolUse" and not result.block_reasons and is_start_failure(status, stderr):
            return _build_start_failure_result(execution.hook, stderr or f"exit status {status}")
        if result.updated_input == _convert_payload(execution.payload).get("tool_input"):
            result.updated_input = None  # Only the conversion of its paths makes it differ from the call.
    return result


def _run_process(
    execution: HookExecution, timeout: float, edit_stdout: processes.OutputEditor | None
) -> tuple[int, bytes, bytes]:
    """As make does, start a simple command without the shell, which would take a millisecond."""
    argv, data, environment = _build_process_arguments(execution)
    if argv[:2] == ["sh", "-c"] and len(argv) == 3 and (words := _split_simple_command(argv[2], execution.variables)):
        try:
            exported = {**environment, "PWD": execution.variables["CLAUDE_PROJECT_DIR"]}
            return processes.run_process(words, data, exported, timeout, edit_stdout)
        except OSError as error:
            if error.filename != words[0]:  # For a program that did not start, the shell gives the usual status.
                raise
    return processes.run_process(argv, data, environment, timeout, edit_stdout)


def _split_simple_command(command: str, variables: dict[str, str]) -> list[str] | None:
    """Return the argv of `command` if it starts an interpreter with plain words and `variables` in double quotes."""
    words = command.split(" ")
    if os.name == "nt" or words[0] not in _INTERPRETERS:
        return None
    for word in words:
        pieces = word.split('"')
        pieces[1::2] = (substitute_variables(piece, dict.fromkeys(variables, "x")) for piece in pieces[1::2])
        if not word or len(pieces) % 2 == 0 or not all(char.isalnum() or char in "_-./:=" for char in "".join(pieces)):
            return None
    has_reference = any("${" in value for value in variables.values())  # It would be substituted again.
    return None if has_reference else [substitute_variables(word.replace('"', ""), variables) for word in words]


def _build_start_failure_result(hook: Json, cause: str) -> HookResult:
    """On Windows a guard fails closed, since a program that its author relies on is often missing there."""
    if sys.platform == "win32" and hook["event"] == "PreToolUse" and not is_async(hook["handler"]):
        return HookResult(f"The hook {hook['name']} could not start: {cause}")
    return build_failure_result(hook, f"could not start: {cause}")


def _convert_payload(payload: Json) -> Json:
    if sys.platform == "win32":
        from .windows import convert_payload_paths

        return convert_payload_paths(payload)
    return payload


def _build_process_arguments(execution: HookExecution) -> tuple[list[str], bytes, dict[str, str]]:
    """Return the command line, the standard input and the environment."""
    argv = execution.hook["run"]
    if "args" in execution.hook["handler"]:
        argv = [substitute_variables(word, execution.variables) for word in argv]
    data = format_json(_convert_payload(execution.payload), ensure_ascii=False).encode("utf-8", "replace") + b"\n"
    return argv, data, {**os.environ, **execution.variables}


def parse_output(hook: Json, status: int, stdout: str, stderr: str) -> HookResult:
    event = hook["event"]
    output = _parse_json_object(stdout)
    error = _validate_output(output, event) if output is not None else None
    result = HookResult() if output is None or error else _convert_output(output, hook)
    if status == 2:
        result.block_reasons = result.block_reasons or [stderr or f"Blocked by the hook {hook['name']}."]
    elif error:
        result = build_failure_result(hook, f"printed invalid output: {error}")
    elif status != 0 and not result.block_reasons:
        result.merge_result(build_failure_result(hook, f"exited with status {status}: {stderr or 'no message'}"))
    elif output is None and stdout and event in ("SessionStart", "UserPromptSubmit", "UserPromptExpansion"):
        result.context.append(stdout)
    if event not in BLOCKABLE_EVENTS and not hook["handler"].get("asyncRewake"):
        result.notices += result.block_reasons
        result.block_reasons = []
    if event == "SubagentStart":
        result.subagent_context, result.context = result.context, []
    return result


def _parse_json_object(text: str) -> Json | None:
    try:
        return parse_json(text) if text.startswith("{") else None
    except ValueError:
        return None


def _validate_output(output: Json, event: str) -> str | None:
    """Return the error for which Claude Code would ignore the whole of `output`, or None."""
    for key, expected_type in _FIELD_TYPES.items():
        if not isinstance(output.get(key, expected_type()), expected_type):
            return f"`{key}` has the wrong type"
    if output.get("decision", "block") not in ("approve", "block"):
        return "`decision` must be approve or block"
    specific = output.get("hookSpecificOutput", {"hookEventName": event})
    if specific.get("hookEventName") != event:
        return f"`hookEventName` must be {event}"
    if specific.get("permissionDecision", "deny") not in ("allow", "deny", "ask", "defer"):
        return "`permissionDecision` must be allow, deny or ask"
    invalid_keys = [
        key
        for key, expected_type in _SPECIFIC_FIELD_TYPES.items()
        if not isinstance(specific.get(key, expected_type()), expected_type)
    ]
    return f"`{invalid_keys[0]}` has the wrong type" if invalid_keys else None


def _convert_output(output: Json, hook: Json) -> HookResult:
    event, result = hook["event"], HookResult()
    specific = output.get("hookSpecificOutput", {})
    default_reason = f"Blocked by the hook {hook['name']}."

    def select_reason(*texts: str | None) -> str:
        return next((text.strip() for text in texts if text and text.strip()), default_reason)

    permission = specific.get("permissionDecision") if event == "PreToolUse" else None
    request = specific.get("decision", {}) if event == "PermissionRequest" else {}
    if permission == "deny" or request.get("behavior") == "deny" or output.get("decision") == "block":
        texts = specific.get("permissionDecisionReason"), request.get("message"), output.get("reason")
        result.block_reasons.append(select_reason(*texts))
    elif permission in ("ask", "defer"):
        result.ask_reasons.append(select_reason(specific.get("permissionDecisionReason")))
    result.is_allowed = request.get("behavior") == "allow" and "updatedInput" not in request
    if event == "PreToolUse":
        result.updated_input = specific.get("updatedInput")
    replacement = specific.get("updatedToolOutput", specific.get("updatedMCPToolOutput"))
    if event == "PostToolUse" and replacement is not None:
        result.updated_output = format_tool_response(replacement)
    if output.get("continue") is False:
        is_before_action = event in ("PreToolUse", "PermissionRequest", "UserPromptSubmit")
        stop_reason = select_reason(output.get("stopReason"), output.get("systemMessage"), output.get("reason"))
        (result.block_reasons if is_before_action else result.stop_reasons).append(stop_reason)
    if context := specific.get("additionalContext"):
        (result.block_reasons if event in ("Stop", "SubagentStop") else result.context).append(context)
    if output.get("systemMessage"):
        result.notices.append(output["systemMessage"])
    return result


def build_failure_result(hook: Json, description: str) -> HookResult:
    result = HookResult()
    is_blocking = hook["handler"].get("onFailure") == "block" and hook["event"] in BLOCKABLE_EVENTS
    (result.block_reasons if is_blocking else result.notices).append(f"The hook {hook['name']} {description}")
    return result
