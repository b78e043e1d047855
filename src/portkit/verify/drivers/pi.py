"""Pi in print mode, with a custom model provider."""

import html
import json
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from portkit.bridge.protocols import DENIAL_PREFIX
from portkit.model.values import join_strings
from portkit.verify.actions import Call, Delegate, LoadSkill
from portkit.verify.drivers import chat
from portkit.verify.drivers.base import (
    DUMMY_API_KEY,
    CommandNames,
    Inventory,
    LaunchSpec,
    merge_json,
    parse_skill_names,
)
from portkit.verify.drivers.tools import ToolTable
from portkit.verify.model_server import Reply
from portkit.verify.script import Request, Script, ScriptedToolCall, Step

ENVIRONMENT = {"PI_OFFLINE": "1"}
CLIENT_REJECTION_PREFIXES: tuple[str, ...] = ()
PREFIXES_BUNDLE_NAMES = False

_ARGV = ("pi", "--model", "portkit/scripted")

_TOOLS = ToolTable(shell="bash", write="write", read="read")


def configure_client(home: Path, project: Path, url: str) -> dict[str, str]:
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": DUMMY_API_KEY}
    merge_json(home / ".pi/agent/models.json", {"providers": {"portkit": provider | {"models": [{"id": "scripted"}]}}})
    return {}


def configure_trust(home: Path, project: Path, launch: LaunchSpec) -> LaunchSpec:
    merge_json(home / ".pi/agent/trust.json", {str(project): launch.is_trusted})
    return launch


def build_prompt_launch(prompt: str) -> LaunchSpec:
    return LaunchSpec([*_ARGV, "--print", prompt])


def build_command_launch(command: str, arguments: str) -> LaunchSpec:
    return build_prompt_launch(f"/{command} {arguments}".rstrip())


def parse_inventory(requests: Sequence[Request], output: str) -> Inventory:
    return Inventory(set(), parse_skill_names(requests[0].text), CommandNames(set()), set(chat.get_tools(requests[-1])))


def build_listing_launches(names: Sequence[str]) -> list[LaunchSpec]:
    script = """echo '{"type": "get_commands"}' | "$@" --mode rpc"""
    return [LaunchSpec(["sh", "-c", script, "sh", *_ARGV])]


def parse_command_listing(requests: Sequence[Request], outputs: Sequence[str]) -> CommandNames:
    records = (json.loads(line) for line in outputs[0].split("\n") if line)
    (response,) = (record for record in records if record.get("command") == "get_commands")
    return CommandNames({command["name"].removeprefix("skill:") for command in response["data"]["commands"]})


def build_install_commands(marketplace: Path, plugin: str, marketplace_name: str) -> list[list[str]]:
    return [["pi", "install", str(marketplace / "plugins" / plugin)]]


def is_blocked_by_hook(step: Step, output: str) -> bool:
    return step.result.startswith(DENIAL_PREFIX)


def build_reply(path: str, body: dict[str, Any], script: Script) -> Reply:
    return chat.build_reply(body, script, partial(_translate_call, body))


def _translate_call(body: dict[str, Any], tool_call: ScriptedToolCall) -> Call:
    match action := tool_call.action:
        case LoadSkill():
            pattern = rf"(?s)<name>{re.escape(action.name)}</name>.*?<location>(.*?)</location>"
            listed = re.search(pattern, join_strings(body))
            return Call("read", {"path": html.unescape(listed[1]) if listed else action.path})
        case Delegate():
            raise ValueError("Pi has no subagents")
    return _TOOLS.translate_call(tool_call)
