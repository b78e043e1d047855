"""GitHub Copilot CLI, offline, with a custom model provider."""

import json
import os
import re
from collections.abc import Sequence
from copy import replace
from pathlib import Path
from typing import Any

from portkit.verify.actions import Call, Delegate, LoadSkill, Read, Shell, Write
from portkit.verify.drivers import chat
from portkit.verify.drivers.base import (
    DUMMY_API_KEY,
    CommandNames,
    Inventory,
    LaunchSpec,
    build_marketplace_commands,
    merge_json,
    parse_skill_names,
)
from portkit.verify.model_server import Reply
from portkit.verify.script import Request, Script, ScriptedToolCall, Step

ENVIRONMENT = {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_ALLOW_ALL": "true"}
CLIENT_REJECTION_PREFIXES: tuple[str, ...] = ()
PREFIXES_BUNDLE_NAMES = True


def configure_client(home: Path, project: Path, url: str) -> dict[str, str]:
    return {
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": DUMMY_API_KEY,
        "COPILOT_MODEL": "scripted",
    }


def configure_trust(home: Path, project: Path, launch: LaunchSpec) -> LaunchSpec:
    merge_json(home / ".copilot" / "config.json", {"trustedFolders": [str(project)] if launch.is_trusted else []})
    return launch if launch.is_trusted else replace(launch, env={"COPILOT_ALLOW_ALL": "false"})


def build_prompt_launch(prompt: str) -> LaunchSpec:
    return LaunchSpec(["copilot", "-p", prompt, "--allow-all-paths"])


def build_command_launch(command: str, arguments: str) -> LaunchSpec:
    """Slash commands are expanded only in interactive mode."""
    return LaunchSpec(["copilot", "-i", f"/{command} {arguments}"], use_terminal=True)


def parse_inventory(requests: Sequence[Request], output: str) -> Inventory:
    tools = chat.get_tools(requests[-1])
    agents = tools["task"]["parameters"]["properties"]["agent_type"]["enum"] if "task" in tools else ()
    return Inventory(set(agents), parse_skill_names(requests[0].text), CommandNames(set()), set(tools))


def build_listing_launches(names: Sequence[str]) -> list[LaunchSpec]:
    return [LaunchSpec(["copilot", "skill", "list", "--json"]), LaunchSpec(["copilot", "help", "commands"])]


def parse_command_listing(requests: Sequence[Request], outputs: Sequence[str]) -> CommandNames:
    skills = {skill["name"] for skill in json.loads(outputs[0]) if skill["enabled"] and skill["source"] != "builtin"}
    return CommandNames(skills, set(re.findall(r"^ +/([\w-]+)", outputs[1], re.MULTILINE)))


def build_install_commands(marketplace: Path, plugin: str, marketplace_name: str) -> list[list[str]]:
    return build_marketplace_commands("copilot", "install", marketplace, f"{plugin}@{marketplace_name}")


def is_blocked_by_hook(step: Step, output: str) -> bool:
    return step.result.startswith("Denied by preToolUse hook")


def build_reply(path: str, body: dict[str, Any], script: Script) -> Reply:
    return chat.build_reply(body, script, _translate_call)


def _translate_call(tool_call: ScriptedToolCall) -> Call:
    match action := tool_call.action:
        case Shell():
            return Call("bash", {"command": action.command, "description": "Verify"})
        case Write() if os.path.isfile(action.path) and os.access(action.path, os.R_OK):
            # `create` rejects an existing file.
            existing = Path(action.path).read_text("utf-8", "replace")
            return Call("edit", {"path": action.path, "old_str": existing, "new_str": action.content})
        case Write():
            return Call("create", {"path": action.path, "file_text": action.content})
        case Read():
            return Call("view", {"path": action.path})
        case LoadSkill():
            return Call("skill", {"skill": action.name.rpartition(":")[2]})  # Only the user types a plugin's prefix.
        case Delegate():
            task = {"name": tool_call.id, "description": "Verify", "prompt": tool_call.task}
            return Call("task", {"agent_type": action.agent, **task})
    return action
