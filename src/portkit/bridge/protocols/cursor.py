"""Cursor has flat snake-case responses, one tool for writing and editing, and a separate event for MCP calls."""

from __future__ import annotations

import os

from ..calls import Call, HookResult, Request, classify_exit_status, join_paragraphs, omit_empty_fields
from ..json_codec import parse_json
from . import ASK_BLOCKS, CANNOT_HALT, NO_AGENT_TYPE, NO_PERMISSION_MODE, HookCapabilities, Limitation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..calls import Json

CAPABILITIES = HookCapabilities(
    CANNOT_HALT,
    ASK_BLOCKS,
    NO_AGENT_TYPE,
    NO_PERMISSION_MODE,
    Limitation("`last_assistant_message` is empty", "Stop", keyword="last_assistant_message"),
    Limitation(
        "an edit arrives as the whole file, before and after", "PreToolUse", "PostToolUse", keyword="old_string"
    ),
    Limitation(
        "a result does not name its MCP server, so it runs for a tool of that name on any server",
        "PostToolUse",
        "PostToolUseFailure",
        keyword="mcp__",
    ),
    Limitation("its context does not reach the subagent", "SubagentStart", keyword="additionalContext"),
    Limitation("`systemMessage` is not shown", keyword="systemMessage"),
    tools={"Delete": ["Write", "Edit"], "List": ["LS"]},
    mcp_events={"preToolUse": "beforeMCPExecution"},
)


def parse_request(request: Request) -> list[Call]:
    payload = request.payload
    project = os.environ.get("CURSOR_PROJECT_DIR") or next(iter(payload.get("workspace_roots") or ()), None)
    request.set_common_fields(project, session_id=payload.get("conversation_id") or payload.get("session_id"))
    if request.event == "beforeMCPExecution":
        server = payload["mcp_server_name"].removeprefix(f"plugin-{request.config['plugin']}-")
        call = request.build_tool_call(
            "PreToolUse", request.format_mcp_tool_name(server, payload["tool_name"]), _get_arguments(payload), {}
        )
        return [Call(*call.payloads)]  # This event cannot rewrite a call.
    event = request.claude_event
    if event in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        return _parse_tool_calls(request, event)
    if event == "SessionStart":
        return request.build_calls(event, source="startup")
    fields = (
        {"agent_type": request.get_source_name("agents", payload["subagent_type"])}
        if "subagent_type" in payload
        else {}
    )
    if event not in ("Stop", "SubagentStop"):
        return request.build_calls(event, **fields)
    if payload.get("status", "completed") != "completed":  # Claude Code has no Stop after an interruption or an error
        return []
    is_repeated = bool(payload.get("loop_count"))
    return request.build_calls(
        event, stop_hook_active=is_repeated, last_assistant_message=payload.get("summary", ""), **fields
    )


def _parse_tool_calls(request: Request, event: str) -> list[Call]:
    name, arguments = request.payload["tool_name"], _get_arguments(request.payload)
    output = request.payload.get("error_message") or _decode_json(request.payload.get("tool_output"))
    if name.startswith("MCP:"):
        if event == "PreToolUse":
            return []
        tools = [request.format_mcp_tool_name(server, name[4:]) for server in [*request.config["servers"], "unknown"]]
        names = [alias for tool in tools for alias in request.list_tool_aliases(tool)]
        return [Call(*(request.build_tool_payload(event, tool, arguments, output) for tool in names))]
    if name == "Delete":
        return [
            Call(*request.build_overwrite_payloads(event, arguments.get("file_path") or arguments["path"], "", output))
        ]
    if name == "Shell" and isinstance(output, dict):
        event, output = classify_exit_status(output.get("exitCode"), output.get("output", ""))
    call = request.build_tool_call(event, request.translate_tool_name(name), arguments, {}, output)
    if name == "Write":
        _, edit = request.build_overwrite_payloads(event, arguments["file_path"], arguments.get("content", ""), output)
        return [Call(call.payload, edit, restore_arguments=call.restore_arguments)]
    return [call]


def _get_arguments(payload: Json) -> Json:
    return _decode_json(payload["tool_input"]) or {}


def _decode_json(value: Any) -> Any:
    try:
        return parse_json(value) if isinstance(value, str) else value
    except ValueError:
        return value


def format_response(request: Request, result: HookResult) -> Json:
    event, deny_reason = request.event, result.deny_reason
    if event in ("stop", "subagentStop"):
        return omit_empty_fields(followup_message=deny_reason)
    if event in ("postToolUse", "postToolUseFailure"):
        return omit_empty_fields(
            additional_context=request.truncate_context(join_paragraphs([result.feedback, *result.stop_reasons]))
        )
    if deny_reason and event == "beforeSubmitPrompt":
        return {"continue": False, "user_message": deny_reason}
    if deny_reason:
        return {"permission": "deny", "user_message": deny_reason, "agent_message": deny_reason}
    return omit_empty_fields(
        updated_input=result.updated_input, additional_context=request.truncate_context(join_paragraphs(result.context))
    )
