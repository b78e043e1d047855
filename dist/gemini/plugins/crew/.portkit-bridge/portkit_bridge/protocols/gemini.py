"""Gemini CLI has different names for events and tools, and reads only `decision`, in one JSON object."""

from __future__ import annotations

import os

from ..calls import Call, HookResult, Request, classify_exit_status, join_paragraphs, omit_empty_fields
from ..client_logs import read_last_items
from ..json_codec import format_json
from . import ASK_BLOCKS, NO_PERMISSION_MODE, REPLACES_OUTPUT_BY_ERROR, HookCapabilities, Limitation
from .gemini_subagents import create_prompt_tag, identify_call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Json

CAPABILITIES = HookCapabilities(
    ASK_BLOCKS,
    NO_PERMISSION_MODE,
    REPLACES_OUTPUT_BY_ERROR,
    Limitation(
        "`<` and `>` in its context reach the model as `&lt;` and `&gt;`",
        *("PreToolUse", "PostToolUse"),
        keyword="additionalContext",
    ),
    Limitation(
        "it runs only for /compress, since automatic compaction cannot be told from an ordinary turn", "PreCompact"
    ),
    tools={"read_many_files": ["Read"]},
    event_tools={"SubagentStart": "invoke_agent", "SubagentStop": "complete_task"},
    identifying_names=("GEMINI_PROJECT_DIR", "GEMINI_SESSION_ID", "GEMINI_CWD"),
    defers_start_context=True,
    unescape_event="BeforeModel",
    takes_pre_tool_context=False,
    starts_after_compaction=False,
)

# The client escapes angle brackets in context. Their small forms pass, and are restored before each model request.
_SMALL_BRACKETS = "\ufe64\ufe65"
# No hook can edit a tool's result in a model request, so there the model is told how to read them.
_ESCAPE_NOTE = "(Above, < and > are the less-than and greater-than characters, which the client has HTML-escaped.)"

_ARGUMENT_RENAMES = {
    "run_shell_command": {"is_background": "run_in_background"},
    "replace": {"allow_multiple": "replace_all"},
    "read_file": {"start_line": "offset"},
    "grep_search": {"dir_path": "path", "include_pattern": "glob"},
    "glob": {"dir_path": "path"},
    "list_directory": {"dir_path": "path"},
    "activate_skill": {"name": "skill"},
    "invoke_agent": {"agent_name": "subagent_type"},
}


def parse_request(request: Request) -> list[Call]:
    payload = request.payload
    if request.event == "BeforeModel":
        return []
    is_tool_event = request.event in ("BeforeTool", "AfterTool")
    identity = identify_call(payload) if is_tool_event else {}
    request.set_common_fields(os.environ.get("GEMINI_PROJECT_DIR") or payload.get("cwd"), **identity)
    if is_tool_event:
        return _parse_tool_calls(request)
    event = request.claude_event
    if event == "UserPromptSubmit":  # Another plugin's start-up context may precede the prompt.
        has_context = payload["prompt"].startswith("<hook_context>") and "</hook_context>" in payload["prompt"]
        prompt = payload["prompt"].partition("</hook_context>")[2].lstrip() if has_context else payload["prompt"]
        payload["typed_prompt"] = _recover_typed_skill(payload, prompt)
        return request.build_calls(event, prompt=prompt)
    if event == "Stop":
        return request.build_calls(event, last_assistant_message=payload.get("prompt_response", ""))
    if event == "PreCompact" and payload.get("trigger") != "manual":
        return []
    if event == "Notification" and payload.get("notification_type") == "ToolPermission":
        return request.build_calls(event, notification_type="permission_prompt")
    if event == "SessionEnd" and payload.get("reason") == "exit":
        return request.build_calls(event, reason="prompt_input_exit")
    return request.build_calls(event)


def _recover_typed_skill(payload: Json, prompt: str) -> str | None:
    """For a typed skill, the client loads it and submits only the arguments. Its input history has the whole line."""
    if not payload.get("transcript_path"):
        return None
    history = read_last_items(os.path.join(os.path.dirname(os.path.dirname(payload["transcript_path"])), "logs.json"))
    line: str = next((item["message"] for item in history if item.get("sessionId") == payload["session_id"]), "")
    if not line.startswith("/"):
        return None
    command, *arguments = line.split(maxsplit=1)
    submitted_text = arguments[0] if arguments else f"Use the skill {command[1:].rpartition(':')[2]}"
    return line if prompt.split() == submitted_text.split() else None


def _parse_tool_calls(request: Request) -> list[Call]:
    name, arguments = request.payload["tool_name"], request.payload["tool_input"] or {}
    if name == "complete_task":  # It ends a subagent, which is not a tool call in Claude Code.
        return _parse_subagent_stop(request, arguments) if request.event == "BeforeTool" else []
    event, output = _parse_tool_result(request)
    if name == "read_many_files":
        paths = _list_included_files(arguments["include"], request.common_fields["cwd"])
        return [Call(request.build_tool_payload(event, "Read", {"file_path": path}, output)) for path in paths]
    if name == "web_fetch" and "url" not in arguments:
        import re

        urls = re.findall(r"(?i)https?://\S+", arguments.get("prompt", "")) or [""]
        return [Call(request.build_tool_payload(event, "WebFetch", {**arguments, "url": url}, output)) for url in urls]
    if name == "run_shell_command":
        request.change_directory(arguments.get("dir_path"))
    server = request.payload.get("mcp_context")
    tool = (
        request.format_mcp_tool_name(server["server_name"], server["tool_name"])
        if server
        else request.translate_tool_name(name)
    )
    call = request.build_tool_call(event, tool, arguments, _ARGUMENT_RENAMES.get(name, {}), output)
    if name == "read_file" and isinstance(arguments.get("end_line"), int):
        call.payload["tool_input"]["limit"] = arguments["end_line"] - (arguments.get("start_line") or 1) + 1
        return [Call(call.payload)]  # `limit` has no native argument that a rewrite could restore.
    if (tool, event) != ("Agent", "PreToolUse"):
        return [call]
    agent_id = omit_empty_fields(agent_id=call.payload.get("tool_use_id"))
    agent_type = call.payload["tool_input"].get("subagent_type", "")
    return [call, *request.build_calls("SubagentStart", agent_type=agent_type, **agent_id)]


def _parse_subagent_stop(request: Request, arguments: Json) -> list[Call]:
    result = arguments.get("result", arguments)
    return request.build_calls(
        "SubagentStop",
        stop_hook_active=request.session.remove_key(*_get_continuation_key(request)),
        last_assistant_message=result if isinstance(result, str) else format_json(result, ensure_ascii=False),
    )


def _get_continuation_key(request: Request) -> tuple[str, str]:
    return "continued", request.common_fields.get("agent_id", "")


def _list_included_files(patterns: list[str], directory: str) -> list[str]:
    """A directory includes the files below it. Hooks receive a pattern that matches no file as written."""
    from ..file_arguments import find_files

    paths = []
    for pattern in patterns:
        glob = os.path.join(pattern, "**") if os.path.isdir(os.path.join(directory, pattern)) else pattern
        paths += find_files([(directory, os.path.expanduser(glob), True)], recursive=True) or [pattern]
    return list(dict.fromkeys(paths))


def _parse_tool_result(request: Request) -> tuple[str, str]:
    """Return the event that Claude Code would fire, and the text of the result."""
    if request.event == "BeforeTool":
        return "PreToolUse", ""
    tool_response = request.payload.get("tool_response") or {}
    text = _extract_text(tool_response.get("llmContent"))
    if tool_response.get("error"):
        return "PostToolUseFailure", str(tool_response["error"].get("message", text))
    if request.payload["tool_name"] != "run_shell_command":
        return "PostToolUse", text
    status = text.rpartition("\nProcess Group")[0].rpartition("\nExit Code: ")[2]
    has_status = status.isdecimal() and f"\nExit Code: {status}\nProcess Group" in text
    return classify_exit_status(int(status) if has_status else 0, _extract_text(tool_response.get("returnDisplay")))


def _extract_text(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(map(_extract_text, content))
    return _extract_text(content.get("text")) if isinstance(content, dict) else str(content or "")


def _defer_start_context(request: Request, context: str) -> str:
    """Defer start-up context to the next prompt. In headless mode it would precede, and disable, a slash command.

    It is kept until a turn ends, because a hook outside the plugin may deny the prompt that carries it.
    """
    if not request.common_fields.get("session_id"):
        return context
    if request.event == "BeforeAgent":
        return join_paragraphs([request.session.read_value("start-context"), context])
    if request.event != "SessionStart" or not context:
        return context
    try:
        request.session.write_value(context, "start-context")
    except OSError:
        return context
    return ""


def _restore_brackets(model_request: Json) -> Json:
    """Return the messages up to the last one that changes. Every plugin returns the same, so none undoes another."""
    messages, changed_count = model_request.get("messages", []), 0
    for count, message in enumerate(messages, 1):
        text, *blocks = message["content"].split("<hook_context>")
        for block in blocks:
            context, end_tag, rest = block.partition("</hook_context>")
            text += "<hook_context>" + context.translate(str.maketrans(_SMALL_BRACKETS, "<>")) + end_tag + rest
        if text != message["content"]:
            message["content"], changed_count = text, count
    return {"messages": messages[:changed_count]} if changed_count else {}


def _format_before_tool(request: Request, result: HookResult) -> Json:
    if request.payload.get("tool_name") == "invoke_agent" and (tag := create_prompt_tag(request.payload)):
        result.subagent_context.append(tag)
    return omit_empty_fields(tool_input=result.get_updated_arguments(request.payload.get("tool_input")))


def format_response(request: Request, result: HookResult) -> Json:
    if result.deny_reason and request.payload.get("tool_name") == "complete_task":
        request.session.set_flag(*_get_continuation_key(request))
    if request.event == "AfterAgent" and request.common_fields:  # A fallback response has no session.
        request.session.remove_key("start-context")
    response, specific = omit_empty_fields(systemMessage=join_paragraphs(result.notices)), {}
    tool_response = request.payload.get("tool_response") or {}
    if request.event == "BeforeModel":
        specific = omit_empty_fields(llm_request=_restore_brackets(request.payload.get("llm_request", {})))
    elif request.event == "AfterTool" and result.updated_output is not None:
        response.update(decision="deny", reason=result.output_replacement)
    elif request.event == "AfterTool" and result.feedback and tool_response.get("error"):
        # Context is dropped after a failure. A denial replaces the result, so it repeats the error.
        response.update(
            decision="deny", reason=join_paragraphs([_extract_text(tool_response.get("llmContent")), result.feedback])
        )
    elif request.event == "AfterTool":
        note = _ESCAPE_NOTE if "<" in result.feedback or ">" in result.feedback else ""
        specific = omit_empty_fields(additionalContext=join_paragraphs([result.feedback, note]))
    elif result.deny_reason:
        response.update(decision="deny", reason=result.deny_reason)
    elif request.event == "BeforeTool":
        specific = _format_before_tool(request, result)
    else:
        context = _defer_start_context(request, join_paragraphs(result.context))
        specific = omit_empty_fields(additionalContext=context.translate(str.maketrans("<>", _SMALL_BRACKETS)))
    if result.stop_reasons:
        response.update({"continue": False, "stopReason": join_paragraphs(result.stop_reasons)})
    return {**response, "hookSpecificOutput": {"hookEventName": request.event, **specific}} if specific else response
