"""Kimi Code has Claude Code's events and most of its tool names, with other fields and one response for every block."""

from __future__ import annotations

import os

from ..calls import Call, HookResult, Request, join_paragraphs, omit_empty_fields
from . import ASK_BLOCKS, CANNOT_HALT, DENIAL_PREFIX, NO_AGENT_TYPE, NO_PERMISSION_MODE, HookCapabilities, Limitation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Json

CAPABILITIES = HookCapabilities(
    ASK_BLOCKS,
    CANNOT_HALT,
    NO_AGENT_TYPE,
    NO_PERMISSION_MODE,
    Limitation("it blocks only once in a turn, and never under `kimi --prompt`", "Stop", fails_open=True),
    Limitation("its output is ignored", "SubagentStart", "SubagentStop", "PostToolUseFailure", fails_open=True),
    Limitation("it does not run for a skill that the user types", "UserPromptSubmit"),
    Limitation("`tool_response` has only the first 2,000 characters", "PostToolUse", keyword="tool_response"),
    timeouts=dict.fromkeys(  # The client rejects a larger timeout.
        (
            *("SessionStart", "SessionEnd", "UserPromptSubmit", "PreCompact", "PostCompact", "Notification"),
            *("PreToolUse", "PostToolUse", "PostToolUseFailure", "SubagentStart", "SubagentStop", "Stop"),
        ),
        600,
    ),
    identifying_names=("KIMI_PLUGIN_ROOT", "client_type"),
    takes_pre_tool_context=False,
    windows_shell="bash",
)

_FILE_RENAMES = {"path": "file_path"}
_ARGUMENT_RENAMES = {
    "Read": {**_FILE_RENAMES, "line_offset": "offset", "n_lines": "limit"},
    "Write": _FILE_RENAMES,
    "Edit": _FILE_RENAMES,
    "Agent": {"prompt_template": "prompt"},
}


def get_server_prefix(plugin_name: str) -> str:
    """Return the start of the names of a plugin's MCP tools."""
    return f"mcp__plugin-{plugin_name}_"


def parse_request(request: Request) -> list[Call]:
    payload, event = request.payload, request.event
    os.chdir(payload.get("cwd") or ".")  # A plugin's hook starts in the plugin's root.
    if payload.get("agent_id") == "main":
        del payload["agent_id"]
    if event == "Stop" and "agent_id" in payload:
        return []  # SubagentStop follows.
    if isinstance(payload.get("prompt"), list):
        payload["prompt"] = "\n".join(part["text"] for part in payload["prompt"] if "text" in part)
    output = payload.pop("tool_output", None) or (payload.pop("error", None) or {}).get("message")
    request.set_common_fields(
        None,
        agent_type=payload.get("agent_name"),
        tool_use_id=payload.get("tool_call_id"),
        last_assistant_message=payload.get("response_text") or payload.get("response"),
    )
    if "tool_name" not in payload and event != "PreToolUse":
        return request.build_calls(event)
    name = payload["tool_name"].replace(get_server_prefix(os.path.basename(request.plugin_root)), "mcp__", 1)
    tool, arguments = request.translate_tool_name(name), payload["tool_input"]
    if tool == "Bash":
        request.change_directory(arguments.get("cwd"))
    renames = {key: name for key, name in _ARGUMENT_RENAMES.get(tool, {}).items() if key in arguments}
    # The client ignores a `file_path` beside `path`, so a guard must not see it.
    arguments = {key: value for key, value in arguments.items() if key not in renames.values()}
    return [request.build_tool_call(event, tool, arguments, renames, output)]


def format_response(request: Request, result: HookResult) -> Json:
    if request.event == "PostToolUse":
        fields = omit_empty_fields(updatedToolOutput=result.updated_output, appendToolOutput=result.feedback)
    elif reason := result.deny_reason or (request.event != "Stop" and join_paragraphs(result.stop_reasons)):
        reason = DENIAL_PREFIX + reason if request.event == "PreToolUse" else reason
        fields = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    else:
        fields = omit_empty_fields(updatedInput=result.updated_input, additionalContext=join_paragraphs(result.context))
    return omit_empty_fields(hookSpecificOutput=fields)
