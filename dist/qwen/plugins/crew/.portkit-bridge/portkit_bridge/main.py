"""The bridge's entry point: reads the client's payload, and prints exactly one response in the client's format."""

from __future__ import annotations

import os
import sys
import time

from .calls import Call, HookResult, Request, compute_checksum, decode_text
from .dispatch import evaluate_call
from .features import list_stage_functions
from .json_codec import format_json, parse_json
from .protocols import load_protocol_adapter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .calls import Json
    from .protocols import HookCapabilities

# A patch is one call for each file. After this, the remaining calls are denied: the client's timeout fails open.
CALLS_TIMEOUT_SECONDS = 60


def main(config_directory: str, target: str, event: str, chunk_index: str = "0") -> None:
    """If the config cannot be read, this raises, and the registered command prints its fallback response."""
    with open(os.path.join(config_directory, target + ".json"), "rb") as file:
        config = parse_json(file.read().decode())
    protocol = load_protocol_adapter(target)
    try:
        payload = parse_json(decode_text(sys.stdin.buffer.read()))
        request = Request(config, event, payload, os.path.dirname(config_directory))
        if os.name == "nt":
            request.shell = protocol.CAPABILITIES.windows_shell
        if payload.get("tool_name") == "powershell":
            request.shell = "powershell"
        calls = protocol.parse_request(request)
        _hide_client(protocol.CAPABILITIES, calls)
        result = evaluate_hooks(request, calls, int(chunk_index))
        response = protocol.format_response(request, result)
    except Exception as error:  # A guarded call fails closed on any error.
        response = build_failure_response(
            config, event, f"{type(error).__name__}: {error}. Reinstall the plugin, or tell its author"
        )
    print(format_json(response), flush=True)
    if os.name == "nt" and protocol.CAPABILITIES.guard_filter:  # cmd.exe cannot run the filter.
        from .windows import exit_on_denial

        exit_on_denial(response)


def build_failure_response(config: Json, event: str, cause: str) -> Json:
    """Build the response for a failure of the bridge itself: a guarded event is blocked, and any other proceeds."""
    text = f"The hooks of the plugin {config['plugin']} cannot run"
    result = HookResult()
    if event in config["guarded"]:
        result.block_reasons.append(f"{text}, so this call is blocked. {cause}.")
    else:
        result.notices.append(f"{text}. {cause}.")
    return load_protocol_adapter(config["target"]).format_response(Request(config, event, {}), result)


def _hide_client(capabilities: HookCapabilities, calls: list[Call]) -> None:
    """A script for several clients must take its branch for Claude Code, since only that output is understood."""
    for name in capabilities.identifying_names:
        os.environ.pop(name, None)
        for payload in (payload for call in calls for payload in call.payloads):
            payload.pop(name, None)


def evaluate_hooks(request: Request, calls: list[Call], chunk_index: int) -> HookResult:
    if calls and calls[0].event == "UserPromptSubmit":
        # Neither is typed by the user, so neither may start a command and its inline shell.
        is_subagent_prompt = "agent_id" in calls[0].payload
        if is_subagent_prompt or request.open_session().has_key(*_get_stop_feedback_key(calls[0].payload["prompt"])):
            return HookResult()
        _recover_invocation(request, calls[0])
    features = request.config["features"] if chunk_index == 0 else ()
    event = calls[0].event if calls else None
    for prepare_calls in list_stage_functions(features, "prepare_calls"):
        calls = prepare_calls(request, calls)
    if request.shell != "bash":
        from .shell_calls import translate_calls

        calls = list(translate_calls(calls, request.shell))
    result = HookResult(*_check_tool_restrictions(request, calls))
    for check_call in list_stage_functions(features, "check_call"):
        for call in calls:
            result.merge_result(check_call(request, call) or HookResult())
    _evaluate_calls(request, calls, chunk_index, result)
    for finish_request in list_stage_functions(features, "finish_request"):
        finish_request(request, calls, result)
    result.notices += request.notices
    if result.stop_reasons and event in ("Stop", "SubagentStop"):
        result.block_reasons = []
    if result.block_reasons and event == "Stop":
        try:  # noqa: SIM105  (contextlib is slow to import)
            request.open_session().set_flag(*_get_stop_feedback_key(result.deny_reason))
        except OSError:
            pass  # The turn must still continue.
    return result


def _evaluate_calls(request: Request, calls: list[Call], chunk_index: int, result: HookResult) -> None:
    """Merge each call's result into `result`. Permission is granted only if a hook grants it for every call."""
    deadline, allowed = time.monotonic() + CALLS_TIMEOUT_SECONDS, []
    for call in calls:
        is_before_tool = call.event == "PreToolUse"
        if result.block_reasons and calls[0].event in ("PreToolUse", "UserPromptExpansion"):
            break
        if time.monotonic() > deadline:
            message = "The hooks timed out for this call. Change fewer files at once."
            (result.block_reasons if is_before_tool else result.notices).append(message)
            allowed.append(False)
            break
        call_result = evaluate_call(request, call) if chunk_index == 0 else HookResult()
        allowed.append(call_result.is_allowed)
        result.merge_result(call_result)
        if request.config["rules"] and not is_before_tool and not call.parent:
            from .rules import deliver_rules

            result.merge_result(deliver_rules(request, chunk_index, call.payload))
    result.is_allowed = bool(allowed) and all(allowed)


def _recover_invocation(request: Request, call: Call) -> None:
    """Hooks receive a command as the user would type it in Claude Code."""
    from .invocations import parse_invocation

    call.invocation = parse_invocation(request, request.payload.get("typed_prompt") or call.payload["prompt"])
    if call.invocation:
        call.payload["prompt"] = f"/{call.invocation.name} {call.invocation.arguments}".rstrip()


def _get_stop_feedback_key(text: str) -> tuple[str, str]:
    """Several clients resubmit a Stop hook's feedback as a prompt. A flag tells it from the user's prompts."""
    return "stop-feedback", compute_checksum(text.strip())


def _check_tool_restrictions(request: Request, calls: list[Call]) -> list[str]:
    if request.common_fields.get("agent_type") not in request.config["limits"]:
        return []
    from .restrictions import get_deny_reason

    tool_calls = [call for call in calls if call.event == "PreToolUse" and not call.parent]
    return [reason for call in tool_calls if (reason := get_deny_reason(request.config, call.payload, request.project))]
