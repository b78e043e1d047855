"""The bridge's entry point: reads the client's payload, and prints exactly one response in the client's format."""

from __future__ import annotations

import json
import os
import sys
import time

from . import storage
from .calls import Call, HookResult, Request
from .matching import applies_to_payload
from .protocols import load_protocol_adapter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .calls import Json

# A patch is one call for each file. After this, the remaining calls are denied: the client's timeout fails open.
CALLS_TIMEOUT_SECONDS = 60


def main(config_directory: str, target: str, event: str, chunk_index: str = "0") -> None:
    """If the config cannot be read, this raises, and the registered command prints its fallback response."""
    with open(os.path.join(config_directory, target + ".json"), "rb") as file:
        config = json.load(file)
    protocol = load_protocol_adapter(target)
    try:
        request = Request(config, event, json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace")))
        calls = protocol.parse_request(request)
        result = evaluate_hooks(request, calls, os.path.dirname(config_directory), int(chunk_index))
        response = protocol.format_response(request, result)
    except Exception as error:  # A guarded call fails closed on any error.
        response = build_failure_response(
            config, event, f"{type(error).__name__}: {error}. Reinstall the plugin, or tell its author"
        )
    print(json.dumps(response), flush=True)


def build_failure_response(config: Json, event: str, cause: str) -> Json:
    """Build the response for a failure of the bridge itself: a guarded event is blocked, and any other proceeds."""
    text = f"The hooks of the plugin {config['plugin']} cannot run"
    result = HookResult()
    if event in config["guarded"]:
        result.block_reasons.append(f"{text}, so this call is blocked. {cause}.")
    else:
        result.notices.append(f"{text}. {cause}.")
    return load_protocol_adapter(config["target"]).format_response(Request(config, event, {}), result)


def evaluate_hooks(request: Request, calls: list[Call], plugin_root: str, chunk_index: int) -> HookResult:
    event = calls[0].event if calls else None
    if event == "UserPromptSubmit" and storage.has_marker(*_get_stop_feedback_key(request, calls[0].payload["prompt"])):
        return HookResult()
    deadline = time.monotonic() + CALLS_TIMEOUT_SECONDS
    result = HookResult(*_check_tool_restrictions(request, calls))
    allowed = []
    for call in calls:
        is_before_tool = call.event == "PreToolUse"
        if result.block_reasons and event == "PreToolUse":
            break
        if time.monotonic() > deadline:
            message = "The hooks timed out for this call. Change fewer files at once."
            (result.block_reasons if is_before_tool else result.notices).append(message)
            allowed.append(False)
            break
        call_result = _evaluate_call(request, call, plugin_root) if chunk_index == 0 else HookResult()
        allowed.append(call_result.is_allowed)
        result.merge_result(call_result)
        if request.config["rules"] and not is_before_tool and not call.parent:
            from .rules import deliver_rules

            variables = _build_environment(request, plugin_root)
            result.merge_result(deliver_rules(request.config, chunk_index, call.payload, variables))
    result.is_allowed = bool(allowed) and all(allowed)
    if result.stop_reasons and event in ("Stop", "SubagentStop"):
        result.block_reasons = []
    if result.block_reasons and event == "Stop":
        storage.set_marker(*_get_stop_feedback_key(request, result.deny_reason))
    return result


def _get_stop_feedback_key(request: Request, text: str) -> tuple[str, str]:
    """Several clients resubmit a Stop hook's feedback as a prompt. A marker tells it from the user's prompts."""
    from zlib import crc32

    return request.common_fields["session_id"], str(crc32(text.strip().encode(errors="replace")))


def _check_tool_restrictions(request: Request, calls: list[Call]) -> list[str]:
    if request.common_fields.get("agent_type") not in request.config["limits"]:
        return []
    from .restrictions import get_deny_reason

    tool_calls = [call for call in calls if call.event == "PreToolUse" and not call.parent]
    return [reason for call in tool_calls if (reason := get_deny_reason(request.config, call.payload, request.project))]


def _evaluate_call(request: Request, call: Call, plugin_root: str) -> HookResult:
    def select_payload(hook: Json, call: Call) -> Json | None:
        return next((payload for payload in call.payloads if applies_to_payload(hook, payload, request.project)), None)

    jobs: dict[tuple[str, ...], tuple[Json, Json]] = {}
    for hook in request.config["hooks"]:
        payload = select_payload(hook, call) if "run" in hook else None
        if payload and not (call.parent and select_payload(hook, call.parent)):
            jobs.setdefault(tuple(hook["run"]), (hook, payload))  # As in Claude Code, duplicates run once.
    if not jobs:
        return HookResult()
    from .handlers import run_hooks

    variables = _build_environment(request, plugin_root)
    try:  # noqa: SIM105  (contextlib is slow to import)
        os.makedirs(variables["CLAUDE_PLUGIN_DATA"], exist_ok=True)
    except OSError:
        pass  # Most scripts never use it, and one that does reports the error.
    result = run_hooks(list(jobs.values()), variables)
    rewritten, result.updated_input = result.updated_input, None
    if rewritten is not None and all(rewritten != payload["tool_input"] for payload in call.payloads):
        if call.restore_arguments:
            result.updated_input = call.restore_arguments(rewritten)
        else:
            result.block_reasons.append(
                f"A hook requires this input instead. Repeat the call with it: {json.dumps(rewritten)}"
            )
    return result


def _build_environment(request: Request, plugin_root: str) -> dict[str, str]:
    # The client's data directory is used only if it was set for this plugin, and not inherited from an outer client.
    is_same_plugin = os.path.realpath(os.environ.get("CLAUDE_PLUGIN_ROOT", os.devnull)) == os.path.realpath(plugin_root)
    client_data = os.environ.get("CLAUDE_PLUGIN_DATA") if is_same_plugin else None
    data = client_data or storage.get_data_directory(request.config["plugin"])
    return {"CLAUDE_PLUGIN_ROOT": plugin_root, "CLAUDE_PLUGIN_DATA": data, "CLAUDE_PROJECT_DIR": request.project}
