"""Records the session in Claude Code's transcript format, from the events that the bridge receives."""

from __future__ import annotations

import os
import time

from ..calls import compute_checksum
from ..json_codec import format_json
from ..tool_results import format_tool_response

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..calls import Call, HookResult, Json, Request

_TOOL_RESULT_EVENTS = ("PostToolUse", "PostToolUseFailure")


def prepare_calls(request: Request, calls: list[Call]) -> list[Call]:
    try:
        for index, call in enumerate(calls):
            _add_paths(request, call)
            if not call.parent:
                _record_model_output(request, call, index)
    except OSError as error:  # A full disk must not deny every tool call.
        request.notices.append(f"The transcript for hooks cannot be written: {error}")
    return calls


def finish_request(request: Request, calls: list[Call], result: HookResult) -> None:
    try:
        for index, call in enumerate(calls):
            if not call.parent:
                _record_model_input(request, call, index, result)
    except OSError:
        pass  # `prepare_calls` reports it.


def _add_paths(request: Request, call: Call) -> None:
    paths = {"transcript_path": request.session.create_path(*_get_log_key({}))}
    if call.event == "SubagentStop":
        paths["agent_transcript_path"] = request.session.create_path(*_get_log_key(call.payload))
    for payload in call.payloads:
        payload.update(paths)


def _record_model_output(request: Request, call: Call, index: int) -> None:
    payload = call.payload
    if call.event == "PreToolUse":
        call.transcript_id = _get_client_id(payload, index) or _create_id()
        block = {"type": "tool_use", "id": call.transcript_id, "name": payload["tool_name"]}
        _append_message(request, payload, "assistant", [{**block, "input": payload["tool_input"]}])
    elif call.event in ("Stop", "SubagentStop") and payload.get("last_assistant_message"):
        _append_message(request, payload, "assistant", [{"type": "text", "text": payload["last_assistant_message"]}])


def _record_model_input(request: Request, call: Call, index: int, result: HookResult) -> None:
    payload, is_blocked = call.payload, bool(result.block_reasons)
    if call.transcript_id and not is_blocked:
        if not payload.get("tool_use_id"):
            request.session.append_record(call.transcript_id, *_get_call_key(payload))
    elif call.transcript_id or call.event in _TOOL_RESULT_EVENTS:
        is_error = call.event != "PostToolUse"
        if is_error:
            text = payload.get("error") or result.deny_reason
        else:
            response = payload["tool_response"] if result.updated_output is None else result.updated_output
            text = format_tool_response(response)
        tool_use_id = call.transcript_id or _get_client_id(payload, index) or _pop_stored_id(request, payload)
        block = {"type": "tool_result", "tool_use_id": tool_use_id, "content": text}
        _append_message(request, payload, "user", [{**block, "is_error": is_error}])
    elif call.event == "UserPromptSubmit" and not is_blocked:
        _append_message(request, payload, "user", payload["prompt"])
    elif call.event in ("Stop", "SubagentStop") and is_blocked:
        _append_message(request, payload, "user", f"Stop hook feedback:\n{result.deny_reason}")


def _get_client_id(payload: Json, index: int) -> str:
    """One patch is several calls."""
    tool_use_id = payload.get("tool_use_id") or ""
    return f"{tool_use_id}-{index}" if tool_use_id and index else str(tool_use_id)


def _create_id() -> str:
    return f"toolu_{os.urandom(12).hex()}"


def _pop_stored_id(request: Request, payload: Json) -> str:
    """Without the client's id, a result belongs to the latest call with its input."""
    stored_ids = request.session.read_records(*_get_call_key(payload))
    request.session.remove_key(*_get_call_key(payload))
    return str(stored_ids[-1]) if stored_ids else _create_id()


def _get_call_key(payload: Json) -> tuple[str, str, str]:
    call = format_json([payload.get("agent_id"), payload["tool_name"], payload["tool_input"]])
    return "transcript", "calls", compute_checksum(call)


def _get_log_key(payload: Json) -> tuple[str, str]:
    return "transcript", f"{payload.get('agent_id', 'main')}.jsonl"


def _append_message(request: Request, payload: Json, role: str, content: Any) -> None:
    digits, now = os.urandom(16).hex(), time.time()
    record = {
        "type": role,
        "isSidechain": "agent_id" in payload,
        "message": {"role": role, "content": content},
        "uuid": "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:])),
        "timestamp": time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now)) + f".{int(now % 1 * 1000):03}Z",
        "cwd": payload["cwd"],
        "sessionId": payload["session_id"],
    }
    request.session.append_record(record, *_get_log_key(payload))
