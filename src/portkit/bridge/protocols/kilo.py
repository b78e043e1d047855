"""Kilo runs OpenCode's plugin, opencode.js. It has two more tools that guards must see."""

from __future__ import annotations

from ..calls import Call, Request
from . import HookCapabilities, opencode

CAPABILITIES = HookCapabilities(
    *opencode.CAPABILITIES.limitations,
    tools={**opencode.CAPABILITIES.tools, "send_file": ["Read"]},
    takes_pre_tool_context=False,
    windows_shell="unknown",
)

_ARGUMENT_RENAMES = {**opencode.ARGUMENT_RENAMES, "send_file": {"path": "file_path"}}


def parse_request(request: Request) -> list[Call]:
    payload = request.payload
    if payload.get("tool_name") == "background_process":
        if "command" not in (payload["tool_input"] or {}):
            return []  # It lists, stops or restarts a process whose command the hooks have seen.
        payload["tool_name"] = "bash"
    return opencode.parse_request(request, _ARGUMENT_RENAMES)


format_response = opencode.format_response
