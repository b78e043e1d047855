"""Holds back the PostToolUse of an Agent call until its subagent has finished.

It is for a client whose Agent tool returns as soon as the subagent starts. The hooks run at the parent's first tool
result or Stop after that, since only an event of the parent can send feedback to it.
"""

from __future__ import annotations

from ..calls import Call
from ..tool_results import build_tool_response

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import HookResult, Request

_NAME = "subagent-results"
_STOP_EVENTS = ("Stop", "SubagentStop")
_DELIVERY_EVENTS = ("PostToolUse", "PostToolUseFailure", *_STOP_EVENTS)


def prepare_calls(request: Request, calls: list[Call]) -> list[Call]:
    if not calls or calls[0].event not in _DELIVERY_EVENTS:
        return calls
    session, queue_key = request.session, (_NAME, "pending", calls[0].payload.get("agent_id", ""))
    spawn_calls = [call for call in calls if call.task_id and call.event == "PostToolUse"]
    finished_calls = []
    for task_id, payload in [*session.drain_queue(*queue_key), *((call.task_id, call.payload) for call in spawn_calls)]:
        if (message := session.read_value(_NAME, task_id)) is None:
            session.enqueue_value([task_id, payload], *queue_key)
            continue
        session.remove_key(_NAME, task_id)
        response = build_tool_response("Agent", payload["tool_input"], message)
        finished_calls.append(Call({**payload, "tool_response": response}))
    return [*finished_calls, *(call for call in calls if call not in spawn_calls)]


def finish_call(request: Request, call: Call, result: HookResult) -> None:
    if call.payload.get("tool_name") == "Agent" and call.event == "PostToolUse":
        result.updated_output = None  # It would replace the result of an unrelated call.
        if request.claude_event in _STOP_EVENTS:  # Only a continued turn can deliver context.
            result.block_reasons += result.context
            result.context = []


def finish_request(request: Request, calls: list[Call], result: HookResult) -> None:
    for call in calls:
        if call.event == "SubagentStop" and call.task_id and not result.block_reasons:
            request.session.write_value(call.payload.get("last_assistant_message") or "", _NAME, call.task_id)
