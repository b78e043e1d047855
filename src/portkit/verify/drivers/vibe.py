"""Mistral Vibe in headless mode, with a provider that environment variables define.

Agents and MCP tools are functions that a program in `run_typescript` calls.
"""

import json
import re
from collections.abc import Sequence
from copy import replace
from pathlib import Path
from typing import Any

from portkit.bridge.protocols import DENIAL_PREFIX
from portkit.verify.actions import Call, Delegate
from portkit.verify.drivers import chat
from portkit.verify.drivers.base import DUMMY_API_KEY, CommandNames, Inventory, LaunchSpec, parse_skill_names
from portkit.verify.drivers.tools import ToolTable
from portkit.verify.model_server import Reply
from portkit.verify.script import Request, Script, ScriptedToolCall, Step

ENVIRONMENT = dict.fromkeys(("VIBE_ENABLE_TELEMETRY", "VIBE_ENABLE_UPDATE_CHECKS", "VIBE_ENABLE_AUTO_UPDATE"), "false")
CLIENT_REJECTION_PREFIXES: tuple[str, ...] = ()
PREFIXES_BUNDLE_NAMES = False

_WAIT_CALL = Call("wait", {"timeout_ms": 60_000})

_TOOLS = ToolTable(shell="bash", write="write_file", read="read_file", skill="skill", skill_key="name")


def configure_client(home: Path, project: Path, url: str) -> dict[str, str]:
    provider = {"name": "portkit", "api_base": f"{url}/v1", "api_key_env_var": "PORTKIT_API_KEY"}
    return {
        "PORTKIT_API_KEY": DUMMY_API_KEY,
        "VIBE_PROVIDERS": json.dumps([provider]),
        "VIBE_MODELS": json.dumps([{"name": "scripted", "provider": "portkit", "alias": "scripted"}]),
        "VIBE_ACTIVE_MODEL": "scripted",
    }


def configure_trust(home: Path, project: Path, launch: LaunchSpec) -> LaunchSpec:
    return replace(launch, argv=[*launch.argv, "--trust"]) if launch.is_trusted else launch


def build_prompt_launch(prompt: str) -> LaunchSpec:
    return LaunchSpec(["vibe", "--auto-approve", f"--prompt={prompt}"])


def build_command_launch(command: str, arguments: str) -> LaunchSpec:
    return build_prompt_launch(f"/{command} {arguments}".rstrip())


def parse_inventory(requests: Sequence[Request], output: str) -> Inventory:
    """A server's tools are not declared to the model, so its group of functions stands for them."""
    skills, servers = parse_skill_names(requests[0].text), re.findall(r"^- (mcp_\w+)", requests[-1].text, re.MULTILINE)
    return Inventory(
        None, skills, CommandNames(skills), {*chat.get_tools(requests[-1]), *(f"{server}.*" for server in servers)}
    )


def build_listing_launches(names: Sequence[str]) -> list[LaunchSpec]:
    return []


def parse_command_listing(requests: Sequence[Request], outputs: Sequence[str]) -> CommandNames:
    return CommandNames(set())


def build_install_commands(marketplace: Path, plugin: str, marketplace_name: str) -> list[list[str]]:
    return []


def is_blocked_by_hook(step: Step, output: str) -> bool:
    return DENIAL_PREFIX in step.result


def build_reply(path: str, body: dict[str, Any], script: Script) -> Reply:
    if _is_agent_running(body):
        return chat.format_reply(body, (f"wait{len(body['messages'])}", _WAIT_CALL))
    return chat.build_reply(body, script, _translate_call)


def _is_agent_running(body: dict[str, Any]) -> bool:
    """`agents.spawn` returns at once, and a notification follows when the agent's turn ends."""
    messages = body.get("messages", ())
    results = [message for message in messages if message["role"] == "tool"]
    started = (result["tool_call_id"] for result in results if '{"spawned":' in str(result["content"]))
    notifications = " ".join(str(message["content"]) for message in messages if message["role"] == "user")
    return any(f'"agent_name":"{name}"' not in notifications for name in started)


def _translate_call(tool_call: ScriptedToolCall) -> Call:
    if isinstance(action := tool_call.action, Delegate):
        arguments = json.dumps({"name": tool_call.id, "message": tool_call.task, "config_name": action.agent})
        body = f"const r = await tools.agents.spawn({arguments}); return r.type === 'success' ? {{spawned: 1}} : r;"
        return Call("run_typescript", {"code": f"async function main() {{ {body} }}"})
    return _TOOLS.translate_call(tool_call)
