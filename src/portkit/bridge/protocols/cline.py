"""Cline's payloads and responses are those of cline.js. Most of its tools take a list, and each item is one call."""

from __future__ import annotations

import os

from ..calls import Call, Request, join_paragraphs
from ..json_codec import format_json
from ..module_responses import format_module_response
from . import ASK_BLOCKS, CANNOT_HALT, NO_PERMISSION_MODE, HookCapabilities, Limitation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from ..calls import Json

_SUBAGENT_PREFIX = "subagent_"

CAPABILITIES = HookCapabilities(
    CANNOT_HALT,
    ASK_BLOCKS,
    NO_PERMISSION_MODE,
    Limitation("it can continue the turn only in an interactive session", "Stop", fails_open=True),
    Limitation("it cannot continue the subagent", "SubagentStop", fails_open=True),
    Limitation("`updatedToolOutput` is ignored if the hooks take 2 s", "PostToolUse", keyword="updatedToolOutput"),
    tools={name: ["Agent"] for name in (_SUBAGENT_PREFIX, "ux_verifier", "team_spawn_teammate")},
    patterns={_SUBAGENT_PREFIX: f"{_SUBAGENT_PREFIX}.*"},
    starts_after_compaction=False,
)

# For each tool that takes a list: the argument of Claude Code's tool, and every key that Cline accepts an item under.
_LIST_TOOLS = {
    "run_commands": ("command", ("commands", "command", "cmd")),
    "read_files": ("file_path", ("files", "paths", "file_paths", "path", "file_path", "filePath")),
    "search_codebase": ("pattern", ("queries",)),
    "fetch_web_content": ("url", ("requests", "url")),
}

format_response = format_module_response


def parse_request(request: Request) -> list[Call]:
    payload = request.payload
    is_error, output = payload.pop("is_error", False), payload.pop("output", None)
    agent_tool = payload.pop("agent_tool", None)
    request.set_common_fields(None, agent_type=agent_tool and _get_agent_name(agent_tool))
    event = "PostToolUseFailure" if is_error else request.claude_event
    if "tool_name" not in payload:
        return request.build_calls(event)
    name, arguments = payload["tool_name"], payload["tool_input"] or {}
    if name in _LIST_TOOLS:
        return _build_item_calls(request, event, name, arguments, output)
    if name in request.config["tools"] or name.startswith(_SUBAGENT_PREFIX):
        event, output = _parse_result(event, output)
    if name == "apply_patch":
        from ..patch import build_patch_calls

        patch = arguments if isinstance(arguments, str) else arguments["input"]
        return build_patch_calls(request, event, patch, output)
    if name == "editor":
        return [_build_editor_call(request, event, arguments, output)]
    tool = "Agent" if name.startswith(_SUBAGENT_PREFIX) and "__" not in name else request.translate_tool_name(name)
    if tool == "Agent":  # The client ignores the added key.
        arguments = {**arguments, "subagent_type": _get_agent_name(name)}
    return [request.build_tool_call(event, tool, arguments, {"task": "prompt"} if tool == "Agent" else {}, output)]


def _get_agent_name(tool: str) -> str:
    return tool[len(_SUBAGENT_PREFIX) :].replace("_", "-") if tool.startswith(_SUBAGENT_PREFIX) else "general-purpose"


def _parse_result(event: str, result: Any) -> tuple[str, Any]:
    """Return the event that Claude Code would fire, and the text of `result`."""
    if not isinstance(result, dict):
        return event, result
    text = result.get("result", result.get("text", ""))
    text = text if isinstance(text, str) else format_json(text)
    return (
        ("PostToolUseFailure", join_paragraphs([text, str(result["error"])])) if result.get("error") else (event, text)
    )


def _iterate_items(value: Any, keys: tuple[str, ...], parent: Json) -> Iterator[tuple[str, Json]]:
    """Yield each string below `keys`, and the object that has it. Cline uses one of the keys, so hooks receive all."""
    if isinstance(value, str):
        yield value, parent
    elif isinstance(value, list):
        for item in value:
            yield from _iterate_items(item, keys, {})
    elif isinstance(value, dict):
        for key in keys:
            yield from _iterate_items(value.get(key), keys, value)


def _build_item_calls(request: Request, event: str, name: str, arguments: Any, output: Any) -> list[Call]:
    key, native_keys = _LIST_TOOLS[name]
    inputs = [_build_item_input(key, *item) for item in _iterate_items(arguments, native_keys, {})]
    if not inputs and event == "PreToolUse":
        raise ValueError(f"the {name} call has no `{native_keys[0]}`")
    commands = [each.get("command") for each in inputs]

    def create_restorer(index: int) -> Callable[[Json], Json]:
        def restore_arguments(rewritten: Json) -> Json:
            commands[index] = rewritten["command"]  # The list is shared, so the last result has every rewrite.
            return {"commands": commands}

        return restore_arguments

    calls = []
    results = output if isinstance(output, list) and len(output) == len(inputs) else [output] * len(inputs)
    for index, tool_input in enumerate(inputs):
        item_event, text = _parse_result(event, results[index])
        payload = request.build_tool_payload(item_event, request.translate_tool_name(name), tool_input, text)
        calls.append(Call(payload, restore_arguments=create_restorer(index) if key == "command" else None))
    return calls


def _build_item_input(key: str, text: str, parent: Json) -> Json:
    if key == "command" and parent.get("command") == text and parent.get("args"):  # It runs without a shell.
        import shlex

        return {key: shlex.join([text, *parent["args"]])}
    return {key: text, "prompt": parent.get("prompt", "")} if key == "url" else {key: text}


def _build_editor_call(request: Request, event: str, arguments: Json, output: Any) -> Call:
    """The editor creates a missing file, whatever its `old_text` is."""
    if event == "PreToolUse":
        is_missing = not os.path.exists(os.path.join(request.common_fields["cwd"], arguments["path"]))
    else:
        is_missing = str(output).startswith("File created")
    arguments = {key: value for key, value in arguments.items() if value is not None}
    if "insert_line" not in arguments and (is_missing or not arguments.get("old_text")):
        return request.build_tool_call(event, "Write", arguments, {"path": "file_path", "new_text": "content"}, output)
    renames = {"path": "file_path", "old_text": "old_string", "new_text": "new_string"}
    return request.build_tool_call(event, "Edit", arguments, renames, output)
