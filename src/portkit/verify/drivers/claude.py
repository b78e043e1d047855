"""Claude Code, over the Anthropic Messages API."""

import json
import re
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from portkit.model.values import join_strings
from portkit.verify.drivers.base import (
    DUMMY_API_KEY,
    CommandNames,
    Inventory,
    LaunchSpec,
    build_marketplace_commands,
    merge_json,
)
from portkit.verify.drivers.tools import ToolTable
from portkit.verify.model_server import Reply
from portkit.verify.script import FINAL_MESSAGE, Request, Script, Step

ENVIRONMENT = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
CLIENT_REJECTION_PREFIXES: tuple[str, ...] = ("<tool_use_error>",)
PREFIXES_BUNDLE_NAMES = True

# An allow list, since the mode that bypasses permissions refuses to run as root.
SETTINGS = {
    "permissions": {"allow": ["Bash", "Read", "Edit", "Write", "Glob", "Grep", "Skill", "Agent"]},
    "enableAllProjectMcpServers": True,
}

_TOOLS = ToolTable(
    shell="Bash",
    write="Write",
    read="Read",
    skill="Skill",
    agent="Agent",
    path_key="file_path",
    agent_options={"description": "Verify", "run_in_background": False},
)


def configure_client(home: Path, project: Path, url: str) -> dict[str, str]:
    return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": DUMMY_API_KEY, "ENABLE_TOOL_SEARCH": "false"}


def configure_trust(home: Path, project: Path, launch: LaunchSpec) -> LaunchSpec:
    record = {"hasTrustDialogAccepted": launch.is_trusted}
    merge_json(home / ".claude.json", {"projects": {project.as_posix(): record}})
    return launch


def build_prompt_launch(prompt: str) -> LaunchSpec:
    output = ["--output-format", "stream-json", "--verbose", "--include-hook-events"]
    return LaunchSpec(
        ["claude", "-p", prompt, *output, "--permission-mode", "dontAsk", "--settings", json.dumps(SETTINGS)]
    )


def build_command_launch(command: str, arguments: str) -> LaunchSpec:
    return build_prompt_launch(f"/{command} {arguments}")


def parse_inventory(requests: Sequence[Request], output: str) -> Inventory:
    start = next((event for event in _parse_events(output) if event.get("subtype") == "init"), {})
    skill_listing = requests[-1].text.partition("available for use with the Skill tool:")[2]
    skills = {*start.get("skills", ()), *re.findall(r"^- (\S+?)(?:: |$)", skill_listing, re.MULTILINE)}
    tools = {tool["name"] for request in requests for tool in request.body["tools"]}
    return Inventory(set(start.get("agents", ())), skills, CommandNames(set(start.get("slash_commands", ()))), tools)


def build_listing_launches(names: Sequence[str]) -> list[LaunchSpec]:
    """The output of a normal run lists every command."""
    return []


def parse_command_listing(requests: Sequence[Request], outputs: Sequence[str]) -> CommandNames:
    return CommandNames(set())


def build_install_commands(marketplace: Path, plugin: str, marketplace_name: str) -> list[list[str]]:
    return build_marketplace_commands("claude", "install", marketplace, f"{plugin}@{marketplace_name}")


def is_blocked_by_hook(step: Step, output: str) -> bool:
    """The tool result varies, but the event stream records who denied the call."""
    notes = (note for event in _parse_events(output) for note in event.get("tool_result_meta", ()))
    return any(step.id in note["id"] and note.get("refused_by") == "hook" for note in notes)


def list_hook_outputs(output: str) -> list[str]:
    """Return the stdout and the stderr of each hook that ran, according to the event stream in `output`."""
    responses = (event for event in _parse_events(output) if event.get("subtype") == "hook_response")
    return list(dict.fromkeys(response.get(key, "") for response in responses for key in ("stdout", "stderr")))


def _parse_events(output: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output.split("\n")[:-1] if line.startswith("{")]


def build_reply(path: str, body: dict[str, Any], script: Script) -> Reply:
    if "count_tokens" in path or "messages" not in body:
        return {"input_tokens": 1}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": body["model"]}
    is_auxiliary = _is_auxiliary_request(body)
    approval = '{"ok": true}'  # the answer that a prompt hook expects
    if not body.get("stream"):
        text = approval if is_auxiliary else FINAL_MESSAGE
        return message | {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": usage}

    tool_call = None if is_auxiliary else script.get_next_call(Request(body, _extract_tool_results(body)))
    block: dict[str, Any] = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": approval if is_auxiliary else script.final_message}
    if tool_call:
        call = _TOOLS.translate_call(tool_call)
        block = {"type": "tool_use", "id": f"toolu_{tool_call.id}", "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if tool_call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _is_auxiliary_request(body: dict[str, Any]) -> bool:
    """Title and prompt hook requests have no tools; agent hooks have one for their result. A subagent may have none."""
    tools = {tool["name"] for tool in body.get("tools", ())}
    return "StructuredOutput" in tools or not (tools or "cc_is_subagent=true" in join_strings(body.get("system")))


def _extract_tool_results(body: dict[str, Any]) -> dict[str, str]:
    blocks = (block for message in body["messages"] for block in message["content"] if isinstance(block, dict))
    return {block["tool_use_id"]: join_strings(block.get("content")) for block in blocks if "tool_use_id" in block}
