"""Mistral Vibe has hooks before and after a tool and at the end of a turn. They receive qualified tool names."""

from __future__ import annotations

from ..calls import Call, HookResult, Request, classify_exit_status, decode_text, join_paragraphs, omit_empty_fields
from . import ASK_BLOCKS, CANNOT_HALT, DENIAL_PREFIX, NO_AGENT_TYPE, NO_PERMISSION_MODE, HookCapabilities, Limitation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Json

CAPABILITIES = HookCapabilities(
    ASK_BLOCKS,
    CANNOT_HALT,
    NO_AGENT_TYPE,
    NO_PERMISSION_MODE,
    Limitation("`last_assistant_message` is absent", "Stop", keyword="last_assistant_message", fails_open=True),
    Limitation("it runs when the agent starts, without the agent's result", "PostToolUse", tool="Agent"),
    tools={
        "file_system.bash": ["Bash"],
        "process.start": ["Bash"],
        "process.write": ["Bash"],  # The process may be a shell.
        "file_system.read_file": ["Read"],
        "file_system.write_file": ["Write"],
        "file_system.search_replace": ["Edit"],
        "skill.read": ["Skill"],
        "agents.spawn": ["Agent"],
        "vibe.todo": ["TodoWrite"],
        "ui.ask_user_question": ["AskUserQuestion"],
        "connector_web_search.open_url": ["WebFetch"],
        "connector_web_search.web_search": ["WebSearch"],
    },
    all_tools=True,
    takes_pre_tool_context=False,
    windows_shell="unknown",
)

_ARGUMENT_RENAMES = {
    "skill.read": {"name": "skill"},
    "agents.spawn": {"config_name": "subagent_type", "message": "prompt"},
}
_STOP_BLOCKED = "stop-blocked"


def parse_request(request: Request) -> list[Call]:
    payload, parent_id = request.payload, request.payload.get("parent_session_id")
    output, text = payload.pop("tool_output", None), payload.pop("tool_output_text", None)
    agent_id = payload["session_id"] if parent_id else None
    request.set_common_fields(None, session_id=parent_id, agent_id=agent_id, tool_use_id=payload.get("tool_call_id"))
    if request.event == "post_agent":
        if agent_id:
            return []
        return request.build_calls("Stop", stop_hook_active=request.session.remove_key(_STOP_BLOCKED))
    name, arguments = payload["tool_name"], payload["tool_input"]
    event = "PostToolUseFailure" if payload.get("tool_status") == "failure" else request.claude_event
    tool = request.translate_tool_name(name)
    if name == "process.write":
        return [Call(request.build_tool_payload(event, tool, {"command": _get_process_input(arguments)}, text))]
    if name == "process.start":
        request.change_directory(arguments.get("cwd"))
    elif name == "file_system.bash" and isinstance(output, dict):
        event, text = classify_exit_status(output["returncode"], output["stdout"] + output["stderr"])
    elif name == "file_system.read_file" and isinstance(output, dict):
        text = output.get("content", text)
    elif name == "file_system.search_replace" and "content" in arguments:
        return [_build_edit_call(request, event, arguments["file_path"], block) for block in arguments["content"]]
    return [request.build_tool_call(event, tool, arguments, _ARGUMENT_RENAMES.get(name, {}), text)]


def _get_process_input(arguments: Json) -> str:
    from binascii import a2b_base64

    return str(arguments.get("text") or decode_text(a2b_base64(arguments.get("bytesBase64", ""))))


def _build_edit_call(request: Request, event: str, path: str, block: Json) -> Call:
    """A program in `run_typescript` can pass several replacements in one call."""
    edit = {"old_string": block["old_str"], "new_string": block["new_str"]}
    arguments = {"file_path": path, **edit, "replace_all": block.get("replace_all", False)}
    return Call(request.build_tool_payload(event, "Edit", arguments))


def format_response(request: Request, result: HookResult) -> Json:
    if request.event == "post_tool":  # A denial replaces the result.
        reason = None if result.updated_output is None else result.updated_output or "(no output)"
        fields = omit_empty_fields(additional_context=result.feedback)
    elif request.event == "pre_tool":
        reason = result.deny_reason or join_paragraphs(result.stop_reasons)
        reason, fields = reason and DENIAL_PREFIX + reason, omit_empty_fields(tool_input=result.updated_input)
    else:
        reason, fields = result.deny_reason, {}
        if reason:
            request.session.set_flag(_STOP_BLOCKED)
    notices = join_paragraphs(result.notices)
    return omit_empty_fields(
        decision=reason and "deny", reason=reason, hook_specific_output=fields, system_message=notices
    )
