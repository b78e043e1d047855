"""Finds the agent that makes a tool call in Gemini CLI, whose payloads do not say.

Before a tool runs, the log of its agent lists it as scheduled. A subagent's log starts with the prompt of the
`invoke_agent` call that is still scheduled in the main log, and the id of that call serves as its `agent_id`.
"""

from __future__ import annotations

import os

from ..client_logs import read_first_record, read_last_records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Json

_EXTRA_LOG_COUNT = 4  # A finished subagent's log may be newer than that of a running one.


def identify_call(payload: Json) -> Json:
    """Return those of `tool_use_id`, `agent_id` and `agent_type` that apply to the tool call in `payload`."""
    main_calls = _list_scheduled_calls(payload.get("transcript_path"))
    delegations = [call for call in main_calls if call.get("name") == "invoke_agent"]
    candidates = [("", call) for call in main_calls]
    for path in _list_subagent_logs(payload, delegations) if delegations else ():
        candidates += [(path, call) for call in _list_scheduled_calls(path)]
    candidates = [(path, call) for path, call in candidates if call.get("name") == payload["tool_name"]]
    # The arguments differ if a hook has rewritten them.
    exact_candidates = [(path, call) for path, call in candidates if call.get("args") == payload["tool_input"]]
    if not candidates:
        return {}
    path, call = (exact_candidates or candidates)[0]
    delegation = _find_delegation(path, delegations) if path else None
    identity = {"agent_id": delegation["id"], "agent_type": delegation["args"]["agent_name"]} if delegation else {}
    return {"tool_use_id": call.get("id"), **identity}


def create_prompt_tag(payload: Json) -> str:
    """Return a line for the prompt of an `invoke_agent` call if another agent gets the same prompt at the same time."""
    arguments = payload["tool_input"]
    others = (call.get("args", {}) for call in _list_scheduled_calls(payload.get("transcript_path")))
    names = {other.get("agent_name") for other in others if other.get("prompt") == arguments.get("prompt")}
    return _format_tag(arguments) if len(names - {None}) > 1 else ""


def _format_tag(arguments: Json) -> str:
    return f"[agent: {arguments['agent_name']}]"


def _read_last_message(path: str | None) -> Json:
    """The log repeats a model's message whenever it changes, so only its last record counts."""
    return next((record for record in read_last_records(path, '"type"') if record.get("type") == "gemini"), {})


def _list_scheduled_calls(path: str | None) -> list[Json]:
    return [call for call in _read_last_message(path).get("toolCalls", ()) if call.get("status") == "scheduled"]


def _list_subagent_logs(payload: Json, delegations: list[Json]) -> list[str]:
    """Return the logs that were written since `delegations` were scheduled. An aborted subagent's log is older."""
    directory = os.path.join(os.path.dirname(payload["transcript_path"]), payload["session_id"])
    entries = os.scandir(directory) if os.path.isdir(directory) else ()
    logs = sorted(((entry.stat().st_mtime_ns, entry.path) for entry in entries), reverse=True)
    start_time = min(call["timestamp"] for call in delegations)
    paths = (path for _, path in logs[: len(delegations) + _EXTRA_LOG_COUNT])
    return [path for path in paths if _read_last_message(path).get("timestamp", "") >= start_time]


def _find_delegation(path: str, delegations: list[Json]) -> Json | None:
    """A hook may have extended or replaced the prompt."""
    prompt = "".join(part.get("text", "") for part in read_first_record(path, '"type":"user"').get("content", ()))
    matches = [call for call in delegations if call["args"].get("prompt", "") in prompt]
    if matches:
        return max(matches, key=lambda call: (len(call["args"].get("prompt", "")), _format_tag(call["args"]) in prompt))
    return delegations[0] if len({call["args"]["agent_name"] for call in delegations}) == 1 else None
