"""Copilot CLI uses Claude Code's names for events and tools, but different arguments and responses."""

from __future__ import annotations

import os

from ..calls import Call, HookResult, Request, classify_exit_status, join_paragraphs, omit_empty_fields
from . import CANNOT_HALT, NO_PERMISSION_MODE, NO_TOOL_USE_ID, HookCapabilities, Limitation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Json

CAPABILITIES = HookCapabilities(
    CANNOT_HALT,
    NO_PERMISSION_MODE,
    NO_TOOL_USE_ID,
    Limitation(
        "it runs for shell commands and file changes, including those that are already allowed", "PermissionRequest"
    ),
    tools={
        **{name: [name] for name in ("Bash", "Read", "Write", "Grep", "Glob", "Agent", "WebFetch", "WebSearch")},
        "Edit": ["Edit", "Write"],  # Some models write by patch, which is an Edit.
        "powershell": ["Bash"],  # The shell tool on Windows.
        "skill": ["Skill"],
    },
    all_tools=True,
    identifying_names=("COPILOT_CLI", "COPILOT_PROJECT_DIR", "COPILOT_PLUGIN_ROOT", "COPILOT_PLUGIN_DATA"),
    last_message_event="Stop",
    starts_after_compaction=False,
)

_LOG_TIMEOUT_SECONDS = 3
_MAX_RESULT_CONTEXT_BYTES = 10_000

_ARGUMENT_RENAMES = {
    "Read": {"path": "file_path"},
    "Write": {"path": "file_path", "file_text": "content"},
    "Edit": {"path": "file_path", "old_str": "old_string", "new_str": "new_string"},
    "Grep": {"paths": "path"},
    "Glob": {"paths": "path"},
    "Agent": {"agent_type": "subagent_type"},
}


def parse_request(request: Request) -> list[Call]:
    payload, event = request.payload, request.event
    session = payload.get("parent_agent_id") or payload.get("sessionId")
    request.set_common_fields(os.environ.get("CLAUDE_PROJECT_DIR") or payload.get("cwd"), session_id=session)
    if event in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        return _parse_tool_calls(request)
    if event == "PermissionRequest":
        return _parse_permission_request(request)
    if event in ("UserPromptSubmit", "Stop") and "agent_id" in payload:
        return []  # In Claude Code, only the main agent has these events.
    if event == "UserPromptSubmit":
        payload["typed_prompt"] = _recover_typed_prompt(payload["prompt"])
    if event == "SessionStart" and payload.get("source") == "new":
        return request.build_calls(event, source="startup")
    return request.build_calls(event, last_assistant_message="") if event == "Stop" else request.build_calls(event)


def read_last_message(request: Request) -> str:
    """The session's log has the message once it records the start of this hook."""
    from ..client_logs import poll_value, read_last_records

    path, timestamp = request.payload.get("transcript_path"), request.payload.get("timestamp", "")

    def find_hook_start() -> Json | None:
        records = read_last_records(path, '"agentStop"')
        return next((record for record in records if record.get("timestamp", "") >= timestamp), None)

    poll_value(find_hook_start, _LOG_TIMEOUT_SECONDS if path else 0)
    records = (each for each in read_last_records(path, '"assistant.message"') if each["type"] == "assistant.message")
    return str(next((record["data"].get("content", "") for record in records if "agentId" not in record), ""))


def _parse_permission_request(request: Request) -> list[Call]:
    """This event has other names for tools, and a file change is a unified diff."""
    name, arguments = request.payload["toolName"], request.payload.get("toolInput") or {}
    if "diff" not in arguments:
        tool = {"bash": "Bash", "view": "Read", "web_fetch": "WebFetch"}.get(name) or request.translate_tool_name(name)
        return [request.build_tool_call("PermissionRequest", tool, arguments, _ARGUMENT_RENAMES.get(tool, {}))]
    header, _, hunks = arguments["diff"].partition("\n@@")
    lines, path = hunks.split("\n")[1:], {"file_path": arguments["file_path"]}
    old, new = ("".join(line[1:] + "\n" for line in lines if line[:1] in (" ", sign)) for sign in "-+")
    write = request.build_tool_payload("PermissionRequest", "Write", {**path, "content": new})
    edit = request.build_tool_payload("PermissionRequest", "Edit", {**path, "old_string": old, "new_string": new})
    return [Call(write) if "\ncreate file mode" in header else Call(edit)]


def _recover_typed_prompt(prompt: str) -> str | None:
    if not prompt.startswith("The user explicitly invoked"):
        return None
    import re

    from ..invocations import extract_arguments

    match = re.match(r'(?s)The user explicitly invoked the "/(\S+)" \w+\.(.*)\n</skill-context>', prompt)
    return f"/{match[1]} {extract_arguments(match[2])}" if match else None


def _split_exit_status(output: str) -> tuple[int, str]:
    """The output of a finished command ends with a line such as `<shellId: 0 completed with exit code 3>`."""
    text, _, trailer = output.rpartition("<")
    _, found, status = trailer.removesuffix(">").rpartition(" exit code ")
    if found and trailer.endswith(">") and status.isdecimal():
        return int(status), text.removesuffix("\n")
    return 0, output


def _parse_tool_calls(request: Request) -> list[Call]:
    payload, event = request.payload, request.event
    name, arguments = payload["tool_name"], payload["tool_input"] or {}
    output = payload.get("error") or payload.get("tool_result", {}).get("text_result_for_llm")
    if name == "Edit" and isinstance(arguments, str):
        from ..patch import build_patch_calls

        return build_patch_calls(request, event, arguments, output)
    if name == "Bash" and event == "PostToolUse":
        event, output = classify_exit_status(*_split_exit_status(output or ""))
    tool, renames = request.translate_tool_name(name), _ARGUMENT_RENAMES.get(name, {})
    if "paths" in renames and isinstance(arguments.get("paths"), list):  # Claude Code's `path` is one string.
        paths = arguments["paths"] or ["."]
        calls = [request.build_tool_call(event, tool, {**arguments, "paths": path}, renames, output) for path in paths]
        return calls if len(calls) == 1 else [Call(*call.payloads) for call in calls]
    return [request.build_tool_call(event, tool, arguments, renames, output)]


def format_response(request: Request, result: HookResult) -> Json:
    event, context = request.event, join_paragraphs(result.context + result.subagent_context)
    response = omit_empty_fields(systemMessage=join_paragraphs(result.notices))
    if event == "PreToolUse":
        specific = omit_empty_fields(
            **result.permission_fields, updatedInput=result.updated_input, additionalContext=context
        )
        return {**response, "hookSpecificOutput": {"hookEventName": event, **specific}} if specific else response
    if event == "PermissionRequest":
        if result.block_reasons:
            return {"behavior": "deny", "message": result.deny_reason}
        return {"behavior": "allow"} if result.is_allowed else {}
    if event in ("PostToolUse", "PostToolUseFailure"):  # A block would replace the tool's result.
        if result.updated_output is not None:
            response["modifiedResult"] = {"resultType": "success", "textResultForLlm": result.updated_output}
        feedback = join_paragraphs([result.feedback, *result.stop_reasons])
        return omit_empty_fields(
            **response, additionalContext=request.truncate_context(feedback, _MAX_RESULT_CONTEXT_BYTES)
        )
    if not result.block_reasons:
        return omit_empty_fields(**response, additionalContext=context)
    return {**response, "decision": "block", "reason": result.deny_reason}
