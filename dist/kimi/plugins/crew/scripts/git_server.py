"""An MCP server on standard input and output that shows a repository's changes and history, and is read-only."""

from __future__ import annotations

import json
import os
import sys
from typing import Any, Callable

from crew import repository
from crew.git import GitError

PROTOCOLS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
MAX_TEXT_LENGTH = 60_000
PARAMETERS = {
    # Clients disagree on where a server starts, so the caller passes the project directory.
    "directory": "The absolute path of the project.",
    "base": "A branch or commit: show everything since the merge base with it. Default: only uncommitted changes.",
    "path": "A file or directory in the project to limit the output to.",
}
TOOLS: dict[str, tuple[Callable[..., str], tuple[str, ...], str]] = {
    "changes": (
        repository.format_changes,
        ("directory", "base", "path"),
        "The git diff of a project, and its new files.",
    ),
    "history": (
        repository.format_history,
        ("directory", "path"),
        "The last 20 commit messages of a project, directory or file.",
    ),
}


def list_tools() -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "description": description,
            "inputSchema": {
                "type": "object",
                "properties": {key: {"type": "string", "description": PARAMETERS[key]} for key in parameters},
                "required": ["directory"],
            },
            "annotations": {"readOnlyHint": True, "openWorldHint": False},
        }
        for name, (_, parameters, description) in TOOLS.items()
    ]


def call_tool(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    function, parameters, _ = TOOLS[name]
    provided = {key: str(arguments[key]) for key in parameters if arguments.get(key)}
    if not os.path.isabs(provided.get("directory", "")):
        return _build_text_result("`directory` must be the absolute path of the project.", is_error=True)
    try:
        return _build_text_result(function(**provided), is_error=False)
    except GitError as error:
        return _build_text_result(f"git failed: {error}", is_error=True)


def _build_text_result(text: str, *, is_error: bool) -> dict[str, Any]:
    if len(text) > MAX_TEXT_LENGTH:
        text = text[:MAX_TEXT_LENGTH] + "\n\nThe output is truncated here. Request one `path` at a time."
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def handle_request(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        version = params["protocolVersion"] if params.get("protocolVersion") in PROTOCOLS else PROTOCOLS[0]
        server = {"name": "crew-git", "version": "1"}
        return {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server}}
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": list_tools()}}
    if method != "tools/call":
        return _build_error(-32601, f"no method is named {method}")
    if params.get("name") not in TOOLS:
        return _build_error(-32602, f"no tool is named {params.get('name')}")
    return {"result": call_tool(params["name"], params.get("arguments") or {})}


def _build_error(code: int, message: str) -> dict[str, Any]:
    return {"error": {"code": code, "message": message}}


def main() -> None:
    for line in filter(bytes.strip, sys.stdin.buffer):
        identifier = None
        try:
            request = json.loads(line)
            identifier = request.get("id")
            if identifier is None:  # A notification.
                continue
            response = handle_request(request["method"], request.get("params") or {})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            response = _build_error(-32600, f"not a valid request: {error}")
        print(json.dumps({"jsonrpc": "2.0", "id": identifier, **response}), flush=True)


if __name__ == "__main__":
    main()
