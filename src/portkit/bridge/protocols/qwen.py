"""Qwen Code has Claude Code's events and responses, with other names for tools, arguments and permission modes."""

from __future__ import annotations

import os

from ..calls import Call, HookResult, Request, classify_exit_status
from ..responses import build_response
from ..tool_results import format_tool_response
from . import HookCapabilities, Limitation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Json

CAPABILITIES = HookCapabilities(
    Limitation("`<` and `>` in its context reach the model as `&lt;` and `&gt;`", keyword="additionalContext"),
    tools={"monitor": ["Bash"], "zoom_image": ["Read"]},
    event_tools={"SubagentStart": ""},  # It is no tool call, but the only event that has a subagent's type.
    timeouts={
        # A timeout of 1000 or more is read as milliseconds.
        **dict.fromkeys(("SessionStart", "SessionEnd", "UserPromptSubmit", "PreCompact", "PostCompact"), 999),
        **dict.fromkeys(("PostToolUse", "PostToolUseFailure", "Notification"), 999),
        **dict.fromkeys(("SubagentStart", "SubagentStop", "Stop"), 999),
        **dict.fromkeys(("PreToolUse", "PermissionRequest"), 60),
    },
    identifying_names=("QWEN_PROJECT_DIR", "QWEN_CODE_SESSION_ID", "GEMINI_PROJECT_DIR"),
    windows_shell="bash" if os.environ.get("MSYSTEM", "").startswith(("MINGW", "MSYS")) else "cmd",
)

_PERMISSION_MODES = {"yolo": "bypassPermissions", "auto_edit": "acceptEdits"}
_PATH_ARGUMENTS = ("file_path", "notebook_path", "path")
_ESCAPED_CHARACTER = r"""\\([ \t()\[\]{};|*?$`'"#&<>!~,])"""


def parse_request(request: Request) -> list[Call]:
    payload, event = request.payload, request.event
    project = os.environ.get("QWEN_PROJECT_DIR") or payload.get("cwd")
    request.set_common_fields(project, permission_mode=_PERMISSION_MODES.get(payload.get("permission_mode", "")))
    if "agent_id" in payload:
        _identify_agent(request)
    if "tool_name" in payload or event == "PreToolUse":
        return [_parse_tool_call(request)]
    if event == "UserPromptSubmit" and payload.get("submitted_prompt", "").startswith("/"):
        payload["typed_prompt"] = payload["submitted_prompt"]
    return request.build_calls(event)


def _identify_agent(request: Request) -> None:
    """A subagent's tool calls have only its id."""
    key = "agent-type", request.payload["agent_id"]
    if request.event == "SubagentStart":
        request.session.write_value(request.common_fields.get("agent_type", ""), *key)
    elif agent_type := request.session.read_value(*key):
        request.common_fields["agent_type"] = agent_type


def _parse_tool_call(request: Request) -> Call:
    tool, arguments = request.translate_tool_name(request.payload["tool_name"]), request.payload["tool_input"] or {}
    if not tool.startswith("mcp__"):
        paths = {key: _normalize_path(arguments[key]) for key in _PATH_ARGUMENTS if isinstance(arguments.get(key), str)}
        arguments = {**arguments, **paths}
    if tool == "Bash":
        request.change_directory(arguments.get("directory"))
    renames = {"is_background": "run_in_background"} if tool == "Bash" else {}
    return request.build_tool_call(request.event, tool, arguments, renames, _extract_output(request.payload, tool))


def _normalize_path(path: str) -> str:
    """Return the path that the tool will use: after the hooks, the client strips it and removes shell escapes."""
    if "\\" not in path or os.name == "nt":
        return path.strip()
    import re

    return re.sub(_ESCAPED_CHARACTER, r"\1", path.strip())


def _extract_output(payload: Json, tool: str) -> str:
    text = payload.get("error") or format_tool_response((payload.get("tool_response") or {}).get("llmContent") or "")
    output, _, trailer = text.partition("Output (stdout and stderr combined): ")[2].rpartition("\nExecution Error: ")
    status = trailer.partition("\nExit Code: ")[2].partition("\n")[0]
    if tool != "Bash" or not status.isdecimal():
        return str(text)
    return str(classify_exit_status(int(status), "" if output == "(empty)" else output)[1])


def format_response(request: Request, result: HookResult) -> Json:
    replacement = None if result.updated_output is None else {"llmContent": result.updated_output}
    return build_response(request.event, result, updatedToolOutput=replacement)
