"""Codex, over the Responses API. Its newer models have one JavaScript tool, `exec`, and call others from inside it."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from copy import replace
from pathlib import Path
from typing import Any

lazy import tomlkit

from portkit.render.names import create_slug
from portkit.verify.actions import Call, Delegate, LoadSkill, Read, Shell, Write
from portkit.verify.drivers.base import (
    DUMMY_API_KEY,
    CommandNames,
    Inventory,
    LaunchSpec,
    build_marketplace_commands,
    parse_skill_names,
)
from portkit.verify.model_server import Reply
from portkit.verify.script import Request, Script, ScriptedToolCall, Step

ENVIRONMENT: dict[str, str] = {}
CLIENT_REJECTION_PREFIXES: tuple[str, ...] = ()
PREFIXES_BUNDLE_NAMES = True

SETTINGS = ('model_provider="portkit"', 'approval_policy="never"', 'sandbox_mode="danger-full-access"')
TRUST_OPTIONS = ("--trust", "--dangerously-bypass-hook-trust")
TOOL_TIMEOUT_MS = 600_000  # After this, Codex would respond that the call is still running.


def configure_client(home: Path, project: Path, url: str) -> dict[str, str]:
    file = home / ".codex" / "config.toml"
    file.parent.mkdir(exist_ok=True)
    config = tomlkit.parse(file.read_text("utf-8") if file.exists() else "").unwrap()
    config["model_providers"] = {"portkit": {"name": "portkit", "base_url": f"{url}/v1", "env_key": "PORTKIT_KEY"}}
    file.write_text(tomlkit.dumps(config | {"analytics": {"enabled": False}}), "utf-8")
    return {"PORTKIT_KEY": DUMMY_API_KEY}


def configure_trust(home: Path, project: Path, launch: LaunchSpec) -> LaunchSpec:
    """`--trust` is recorded in `home`, so an untrusted launch must precede the trusted ones."""
    return replace(launch, argv=[*launch.argv, *TRUST_OPTIONS]) if launch.is_trusted else launch


def build_prompt_launch(prompt: str) -> LaunchSpec:
    settings = (f"--config={setting}" for setting in SETTINGS)
    return LaunchSpec(["codex", "exec", "--skip-git-repo-check", *settings, prompt])


def build_command_launch(command: str, arguments: str) -> LaunchSpec:
    return build_prompt_launch(f"${command} {arguments}")


def parse_inventory(requests: Sequence[Request], output: str) -> Inventory:
    text = requests[-1].text
    agents = re.findall(r"^(\S+): \{$", text.partition("Available roles:")[2], re.MULTILINE)
    bundled_agents = re.findall(r"^- \w+__\w+ \((?:([^:\n]+):)?(.+?)\): ", text, re.MULTILINE)  # listed by the bridge
    agents += [f"{plugin}:{create_slug(name, '_')}" for plugin, name in bundled_agents]
    skills = re.findall(r"^- (.+?): .*\(file: .+\)$", text, re.MULTILINE)
    servers = re.findall(r"^- (mcp__\w+)", text, re.MULTILINE)  # Their tools are listed only on request.
    body = requests[-1].body
    declared = [*body.get("tools", ()), *(tool for item in body["input"] for tool in item.get("tools", ()))]
    tools = {*_list_tool_names(declared), *(f"{server}__*" for server in servers)}
    return Inventory(set(agents), set(skills), CommandNames(set()), tools)


def _list_tool_names(tools: list[dict[str, Any]]) -> Iterator[str]:
    """A namespace has further tools, and the description of `exec` has a section for each tool that it can call."""
    for tool in tools:
        yield from _list_tool_names(tool["tools"]) if "tools" in tool else [tool.get("name", tool["type"])]
        if tool.get("name") == "exec":
            yield from re.findall(r"^### `(\w+)`", tool["description"], re.MULTILINE)


def build_listing_launches(names: Sequence[str]) -> list[LaunchSpec]:
    """Hooks are off, because one command's failing inline shell would block the prompt that names them all."""
    launch = build_prompt_launch(" ".join(f"${name}" for name in names))
    return [replace(launch, argv=[*launch.argv, "--config=features.hooks=false"])]


def parse_command_listing(requests: Sequence[Request], outputs: Sequence[str]) -> CommandNames:
    return CommandNames({name for request in requests for name in parse_skill_names(request.text)})


def build_install_commands(marketplace: Path, plugin: str, marketplace_name: str) -> list[list[str]]:
    return build_marketplace_commands("codex", "add", marketplace, f"{plugin}@{marketplace_name}")


def is_blocked_by_hook(step: Step, output: str) -> bool:
    return bool(re.match(r"[\w ]+ blocked by PreToolUse hook", step.result))


def build_reply(path: str, body: dict[str, Any], script: Script) -> Reply:
    if not path.endswith("/responses"):
        return {}
    results = {item["call_id"]: _extract_output(item["output"]) for item in body["input"] if "output" in item}
    if _is_agent_running(body["input"], results):
        item = _build_call_item(f"wait{len(body['input'])}", Call("wait_agent", {"timeout_ms": TOOL_TIMEOUT_MS}))
    elif tool_call := script.get_next_call(Request(body, results)):
        item = _build_call_item(tool_call.id, _translate_call(tool_call), direct="tools" in body)
    else:
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": script.final_message}],
        }
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]


def _is_agent_running(items: list[dict[str, Any]], results: dict[str, str]) -> bool:
    """Waiting for a subagent that has already reported its result would block forever."""
    last: dict[str, Any] = next((item for item in reversed(items) if "name" in item and "call_id" in item), {})
    if last.get("name") != "spawn_agent" or "task_name" not in results.get(last["call_id"], ""):
        return False
    return not any(item.get("author", "").endswith(last["call_id"]) for item in items)


def _extract_output(output: str | list[dict[str, Any]]) -> str:
    """Return the text of a tool result without the header that `exec` adds."""
    text = output if isinstance(output, str) else "".join(part.get("text", "") for part in output)
    return re.sub(r"\AScript \w+\nWall time .*\nOutput:\n(Script error:\n)?", "", text)


def _build_call_item(call_id: str, call: Call, *, direct: bool = True) -> dict[str, Any]:
    item = {"name": call.tool, "call_id": call_id}
    if call.tool.endswith("_agent"):
        item["namespace"] = "collaboration"
    elif not direct and call.tool != "exec":
        source = f"text(await tools.{call.tool}({json.dumps(call.arguments)}))"
        return _build_call_item(call_id, Call("exec", f'// @exec: {{"yield_time_ms": {TOOL_TIMEOUT_MS}}}\n{source}'))
    if isinstance(call.arguments, str):
        return item | {"type": "custom_tool_call", "input": call.arguments}
    return item | {"type": "function_call", "arguments": json.dumps(call.arguments)}


def _translate_call(tool_call: ScriptedToolCall) -> Call:
    match action := tool_call.action:
        case Shell():
            return Call("exec_command", {"cmd": action.command, "login": False})
        case Write():
            lines = "".join(f"+{line}\n" for line in action.content.splitlines())
            return Call("apply_patch", f"*** Begin Patch\n*** Add File: {action.path}\n{lines}*** End Patch\n")
        case Read() | LoadSkill():
            return Call("exec_command", {"cmd": f"cat {shlex.quote(action.path)}", "login": False})
        case Delegate():
            task = {"task_name": tool_call.id, "message": tool_call.task, "fork_turns": "none"}
            return Call("spawn_agent", {"agent_type": action.agent, **task})
    return action
