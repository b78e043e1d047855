"""Cursor has flat snake-case responses, one tool for writing and editing, and a separate event for MCP calls."""

from __future__ import annotations

import os

from ..calls import (
    Call,
    HookResult,
    Request,
    classify_exit_status,
    join_paragraphs,
    list_runnable_hooks,
    omit_empty_fields,
)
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
    Limitation(
        "`last_assistant_message` is empty unless the client sends `afterAgentResponse` before `stop`",
        "Stop",
        keyword="last_assistant_message",
    ),
    Limitation(
        "`updatedToolOutput` replaces only the result of an MCP tool",
        "PostToolUse",
        keyword="updatedToolOutput",
        fails_open=True,
    ),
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
    tools={"Delete": ["Write", "Edit"], "List": ["LS"], "WriteShellStdin": ["Bash"]},
    mcp_events={"preToolUse": "beforeMCPExecution"},
    identifying_names=(
        *("CURSOR_PLUGIN_ROOT", "CURSOR_PROJECT_DIR", "CURSOR_VERSION"),
        *("conversation_id", "cursor_version", "workspace_roots"),
    ),
    appends_here_document=True,
    last_message_event="afterAgentResponse",
    starts_after_compaction=False,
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
    if request.event == "afterAgentResponse":
        request.session.write_value(payload.get("text", ""), "last-message")
        return []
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


def read_last_message(request: Request) -> str:
    message = request.session.read_value("last-message")
    request.session.remove_key("last-message")
    return str(message or "")


def _parse_tool_calls(request: Request, event: str) -> list[Call]:
    name, arguments = request.payload["tool_name"], _get_arguments(request.payload)
    output = request.payload.get("error_message") or _decode_json(request.payload.get("tool_output"))
    if name.startswith("MCP:"):
        if event == "PreToolUse":
            return []
        tools = [request.format_mcp_tool_name(server, name[4:]) for server in [*request.config["servers"], "unknown"]]
        names = [alias for tool in tools for alias in request.list_tool_aliases(tool)]
        return [Call(*(request.build_tool_payload(event, tool, arguments, output) for tool in names))]
    if name == "WriteShellStdin":
        return []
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


def _guards_shell(request: Request) -> bool:
    from ..handlers import is_async
    from ..matching import applies_to_tool

    if "permissions" in request.config["features"]:
        return True
    hooks = (hook for hook in list_runnable_hooks(request.config) if hook["event"] == "PreToolUse")
    return any(applies_to_tool(h["matcher"], h["handler"], "Bash") and not is_async(h["handler"]) for h in hooks)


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
        feedback = request.truncate_context(join_paragraphs([result.feedback, *result.stop_reasons]))
        response = omit_empty_fields(additional_context=feedback)
        if result.updated_output is not None and request.payload["tool_name"].startswith("MCP:"):
            response["updated_mcp_tool_output"] = {"content": [{"type": "text", "text": result.updated_output}]}
        return response
    if event == "preToolUse" and request.payload.get("tool_name") == "WriteShellStdin" and _guards_shell(request):
        deny_reason = "Hooks cannot check text that is written to a running shell. Run the command with Shell."
    if deny_reason and event == "beforeSubmitPrompt":
        return {"continue": False, "user_message": deny_reason}
    if deny_reason:
        return {"permission": "deny", "user_message": deny_reason, "agent_message": deny_reason}
    return omit_empty_fields(
        updated_input=result.updated_input, additional_context=request.truncate_context(join_paragraphs(result.context))
    )
