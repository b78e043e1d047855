"""Factory Droid, with a custom model and no account. Without one, it cannot start a subagent."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from portkit.bridge.protocols import DENIAL_PREFIX
from portkit.verify.drivers import chat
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
from portkit.verify.script import Request, Script, Step

ENVIRONMENT = {"FACTORY_DROID_AUTO_UPDATE_ENABLED": "false"}
CLIENT_REJECTION_PREFIXES: tuple[str, ...] = ("Error: Error running task subagent: Could not reach the daemon",)
PREFIXES_BUNDLE_NAMES = False

_INVOCABLE_KINDS = ("commands", "skills")

_TOOLS = ToolTable(
    shell="Execute",
    write="Create",
    read="Read",
    skill="Skill",
    agent="Task",
    path_key="file_path",
    shell_options={"summary": "Verify", "riskLevelReason": "It is a test.", "riskLevel": "low"},
    agent_options={"description": "Verify", "await": True},
)


def configure_client(home: Path, project: Path, url: str) -> dict[str, str]:
    model = {"model": "scripted", "displayName": "scripted", "provider": "generic-chat-completion-api"}
    model |= {"baseUrl": f"{url}/v1", "apiKey": DUMMY_API_KEY}
    merge_json(home / ".factory" / "settings.json", {"customModels": [model]})
    return {}


def configure_trust(home: Path, project: Path, launch: LaunchSpec) -> LaunchSpec:
    return launch


def build_prompt_launch(prompt: str) -> LaunchSpec:
    return LaunchSpec(["droid", "exec", "--model=custom:scripted-0", "--skip-permissions-unsafe", prompt])


def build_command_launch(command: str, arguments: str) -> LaunchSpec:
    return build_prompt_launch(f"/{command} {arguments}")


def parse_inventory(requests: Sequence[Request], output: str) -> Inventory:
    def list_names(heading: str, line_pattern: str) -> set[str]:
        sections = re.findall(rf"(?ms)^{heading}.*?\n(.*?)</system-reminder>", requests[-1].text)
        return set(re.findall(f"(?m)^{line_pattern}", "".join(sections)))

    tools = list_names("Deferred tools", r"(\S+)") | chat.get_tools(requests[-1]).keys()
    agents, skills = list_names("Custom droids", r"- ([\w-]+):"), list_names("Available skills", r"([\w-]+):")
    return Inventory(agents, skills, CommandNames(set()), tools)


def build_listing_launches(names: Sequence[str]) -> list[LaunchSpec]:
    envelope = {"jsonrpc": "2.0", "type": "request", "factoryApiVersion": "1.0.0", "params": {}}
    messages = [json.dumps(envelope | {"id": kind, "method": f"droid.list_{kind}"}) for kind in _INVOCABLE_KINDS]
    script = """printf '%s\\n' "$@" | droid exec --input-format=stream-jsonrpc --output-format=stream-jsonrpc"""
    return [LaunchSpec(["sh", "-c", script, "sh", *messages])]


def parse_command_listing(requests: Sequence[Request], outputs: Sequence[str]) -> CommandNames:
    records = (json.loads(line) for line in outputs[0].split("\n") if line)
    results = {record["id"]: record["result"] for record in records if record["type"] == "response"}
    return CommandNames({item["name"] for kind in _INVOCABLE_KINDS for item in results[kind][kind]})


def build_install_commands(marketplace: Path, plugin: str, marketplace_name: str) -> list[list[str]]:
    """A marketplace has the name of its directory."""
    return build_marketplace_commands("droid", "install", marketplace, f"{plugin}@{marketplace.name}")


def is_blocked_by_hook(step: Step, output: str) -> bool:
    return step.result.startswith(f"Error: {DENIAL_PREFIX}")


def build_reply(path: str, body: dict[str, Any], script: Script) -> Reply:
    return chat.build_reply(body, script, _TOOLS.translate_call)
