"""OpenCode's payloads and responses are those of opencode.js, the plugin that starts the bridge there."""

from __future__ import annotations

import os

from ..calls import Call, Request, classify_exit_status, read_file_text
from ..module_responses import format_module_response
from . import ASK_BLOCKS, CANNOT_HALT, NO_PERMISSION_MODE, HookCapabilities, Limitation

CAPABILITIES = HookCapabilities(
    CANNOT_HALT,
    ASK_BLOCKS,
    NO_PERMISSION_MODE,
    Limitation("`trigger` is always `auto`", "PreCompact", keyword="manual"),
    tools={"write": ["Write"], "edit": ["Edit"], "apply_patch": ["Edit", "Write"]},
    takes_pre_tool_context=False,
    windows_shell="unknown",
)

ARGUMENT_RENAMES = {
    "read": {"filePath": "file_path"},
    "write": {"filePath": "file_path"},
    "edit": {
        "filePath": "file_path",
        "oldString": "old_string",
        "newString": "new_string",
        "replaceAll": "replace_all",
    },
    "grep": {"include": "glob"},
    "skill": {"name": "skill"},
}


def parse_request(request: Request, renames: dict[str, dict[str, str]] = ARGUMENT_RENAMES) -> list[Call]:
    payload = request.payload
    status, output = payload.pop("status", None), payload.pop("output", None)
    main_agent = payload.pop("main_agent", None)  # As in Claude Code, it has a type if it is one of the plugin's.
    request.set_common_fields(None, agent_type=main_agent if main_agent in request.config["agents"] else None)
    event = request.claude_event
    if not request.event.startswith("tool."):
        return request.build_calls(event)
    name, arguments = payload["tool_name"], payload["tool_input"] or {}
    if "error" in payload:
        event, output = "PostToolUseFailure", payload["error"]
    elif request.event == "tool.execute.after":
        event, output = classify_exit_status(status, output)
    if name == "apply_patch":
        from ..patch import build_patch_calls

        return build_patch_calls(request, event, arguments["patchText"], output)
    if name == "bash":
        request.change_directory(arguments.get("workdir"))
    return [request.build_tool_call(event, request.translate_tool_name(name), arguments, renames.get(name, {}), output)]


def restricts_shell(request: Request) -> bool:
    """Whether a config that the environment supplies may deny a command or ask for approval."""
    texts = [os.environ.get(name, "") for name in ("OPENCODE_PERMISSION", "OPENCODE_CONFIG_CONTENT")]
    texts.append(read_file_text(os.environ.get("OPENCODE_CONFIG", "")))
    return any(action in text for text in texts for action in ('"deny"', '"ask"'))


format_response = format_module_response
