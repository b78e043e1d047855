"""Converts between a tool's result as text and Claude Code's `tool_response`, whose shape depends on the tool."""

from __future__ import annotations

from .json_codec import format_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .calls import Json


def build_tool_response(tool: str, arguments: Json, output: Any) -> Any:
    path = arguments.get("file_path")
    if tool == "Bash":
        return {"stdout": output or "", "stderr": "", "interrupted": False}
    if tool == "Write":
        return {"filePath": path, "content": arguments.get("content"), "success": True}
    if tool == "Edit":
        change = {"oldString": arguments["old_string"], "newString": arguments["new_string"]}
        return {"filePath": path, **change, "success": True}
    if not isinstance(output, str):
        return {} if output is None else output
    if tool == "Read":
        return {"type": "text", "file": {"filePath": path, "content": output, "numLines": output.count("\n") + 1}}
    if tool == "Agent":
        task = {"prompt": arguments.get("prompt", ""), "agentType": arguments.get("subagent_type", "")}
        return {"status": "completed", **task, "content": [{"type": "text", "text": output}]}
    if tool == "WebFetch":
        return {"url": arguments.get("url"), "result": output}
    if tool == "Grep":
        return {"mode": "content", "content": output, "filenames": []}
    return output


def format_tool_response(response: Any) -> str:
    """Return the text that the model receives for `response`."""
    if isinstance(response, str):
        return response
    if isinstance(response, list):
        return "\n".join(map(format_tool_response, response))
    if isinstance(response, dict):
        if "stdout" in response:
            return "\n".join(str(response[key]) for key in ("stdout", "stderr") if response.get(key))
        for key in ("file", "content", "text", "result") if "success" not in response else ():
            if key in response:
                return format_tool_response(response[key])
    return format_json(response, ensure_ascii=False)
