"""Qwen Code, with an OpenAI-compatible endpoint."""

import html
import json
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from portkit.model.values import join_strings
from portkit.verify.actions import Call, LoadSkill
from portkit.verify.drivers import chat
from portkit.verify.drivers.base import DUMMY_API_KEY, CommandNames, Inventory, LaunchSpec, merge_json
from portkit.verify.drivers.tools import ToolTable
from portkit.verify.model_server import Reply
from portkit.verify.script import Request, Script, ScriptedToolCall, Step

ENVIRONMENT = {
    "QWEN_CODE_NO_RELAUNCH": "true",
    "QWEN_CODE_SUPPRESS_YOLO_WARNING": "1",
    "QWEN_USAGE_STATISTICS_ENABLED": "false",
}
CLIENT_REJECTION_PREFIXES: tuple[str, ...] = ()
PREFIXES_BUNDLE_NAMES = False  # Only a skill has the prefix.

SETTINGS = {
    "security": {"folderTrust": {"enabled": True}, "auth": {"selectedType": "openai"}},
    "general": {"enableAutoUpdate": False},
    # Each of these would start an agent whose requests are not part of the script.
    "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
}

_TOOLS = ToolTable(
    shell="run_shell_command",
    write="write_file",
    read="read_file",
    agent="agent",
    path_key="file_path",
    agent_options={"description": "Verify", "run_in_background": False},
)


def configure_client(home: Path, project: Path, url: str) -> dict[str, str]:
    merge_json(home / ".qwen" / "settings.json", SETTINGS)
    return {"OPENAI_API_KEY": DUMMY_API_KEY, "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_MODEL": "scripted"}


def configure_trust(home: Path, project: Path, launch: LaunchSpec) -> LaunchSpec:
    level = "TRUST_FOLDER" if launch.is_trusted else "DO_NOT_TRUST"
    merge_json(home / ".qwen" / "trustedFolders.json", {str(project): level})
    return launch


def build_prompt_launch(prompt: str) -> LaunchSpec:
    return LaunchSpec(["qwen", "--approval-mode=yolo", "--output-format=stream-json", f"--prompt={prompt}"])


def build_command_launch(command: str, arguments: str) -> LaunchSpec:
    return build_prompt_launch(f"/{command} {arguments}")


def parse_inventory(requests: Sequence[Request], output: str) -> Inventory:
    start = _find_record(output, "system")
    skills = {name.rpartition(":")[2] for name in _list_skill_names(requests[-1].text)}
    commands = {*start["slash_commands"], *(name.split(":", 1)[-1] for name in start["slash_commands"])}
    return Inventory(set(start["agents"]), skills, CommandNames(commands), set(start["tools"]))


def build_listing_launches(names: Sequence[str]) -> list[LaunchSpec]:
    """`parse_inventory` has every command."""
    return []


def parse_command_listing(requests: Sequence[Request], outputs: Sequence[str]) -> CommandNames:
    return CommandNames(set())


def build_install_commands(marketplace: Path, plugin: str, marketplace_name: str) -> list[list[str]]:
    return [["qwen", "extensions", "install", str(marketplace / "plugins" / plugin), "--consent"]]


def is_blocked_by_hook(step: Step, output: str) -> bool:
    """A denial has no marker in its text. With every tool approved, only a hook adds one to this list."""
    denials = _find_record(output, "result").get("permission_denials", ())
    return any(denial["tool_use_id"] == step.id for denial in denials)


def build_reply(path: str, body: dict[str, Any], script: Script) -> Reply:
    return chat.build_reply(body, script, partial(_translate_call, body))


def _find_record(output: str, record_type: str) -> dict[str, Any]:
    lines = (line for line in output.split("\n") if line.startswith(f'{{"type":"{record_type}"'))
    record: dict[str, Any] = json.loads(next(lines, "{}"))
    return record


def _list_skill_names(text: str) -> list[str]:
    return [html.unescape(name) for name in re.findall(r"<skill>\s*<name>\s*(\S+)\s*</name>", text)]


def _translate_call(body: dict[str, Any], tool_call: ScriptedToolCall) -> Call:
    if isinstance(action := tool_call.action, LoadSkill):
        names = (name for name in _list_skill_names(join_strings(body)) if name.endswith(f":{action.name}"))
        return Call("skill", {"skill": next(names, action.name)})
    return _TOOLS.translate_call(tool_call)
