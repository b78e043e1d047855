"""OpenCode, with a custom model provider."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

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
from portkit.verify.script import Request, Script, Step

ENVIRONMENT = {"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1"}
CLIENT_REJECTION_PREFIXES: tuple[str, ...] = ()
PREFIXES_BUNDLE_NAMES = False

_TOOLS = ToolTable(
    shell="bash", write="write", read="read", skill="skill", agent="task", path_key="filePath", skill_key="name"
)


def configure_client(home: Path, project: Path, url: str) -> dict[str, str]:
    skip_npm_install([home / ".config" / "opencode", *project.glob("**/.opencode")], "@opencode-ai/plugin")
    return {"OPENCODE_CONFIG_CONTENT": format_provider_config(url)}


def skip_npm_install(config_directories: Sequence[Path], package: str) -> None:
    """The client runs `npm install` in each config directory, and two concurrent failures can hang it."""
    for directory in config_directories:
        (directory / "node_modules").mkdir(parents=True, exist_ok=True)
        (directory / ".gitignore").write_text("/.gitignore\n/node_modules\n/package*.json\n")
        merge_json(directory / "package-lock.json", {"packages": {"": {"dependencies": {package: "*"}}}})


def format_provider_config(url: str) -> str:
    options = {"baseURL": f"{url}/v1", "apiKey": DUMMY_API_KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": {}}}
    config = {"provider": {"portkit": provider}, "enabled_providers": ["portkit"], "model": "portkit/scripted"}
    return json.dumps(config | {"snapshot": False})


def configure_trust(home: Path, project: Path, launch: LaunchSpec) -> LaunchSpec:
    """OpenCode has no notion of trust."""
    return launch


def build_prompt_launch(prompt: str) -> LaunchSpec:
    return LaunchSpec(["opencode", "run", "--title=Verify", "--auto", prompt])


def build_command_launch(command: str, arguments: str) -> LaunchSpec:
    # It quotes a word that has a space, and crashes on a number after `--`.
    words = [f"--message={word}" for word in arguments.split()]
    return LaunchSpec(["opencode", "run", "--title=Verify", "--auto", f"--command={command}", *words])


def parse_inventory(requests: Sequence[Request], output: str) -> Inventory:
    tools = chat.get_tools(requests[-1])
    agents = re.findall(r"^- (\S+): ", tools.get("task", {}).get("description", ""), re.MULTILINE)
    return Inventory(set(agents), parse_skill_names(requests[0].text), CommandNames(set()), set(tools))


def build_listing_launches(names: Sequence[str]) -> list[LaunchSpec]:
    """Each skill is a command too, also one that is hidden from the model."""
    return [LaunchSpec(["opencode", "debug", topic]) for topic in ("config", "skill")]


def parse_command_listing(requests: Sequence[Request], outputs: Sequence[str]) -> CommandNames:
    config, skills = map(json.loads, outputs)
    return CommandNames({*config.get("command", ()), *(skill["name"] for skill in skills)})


def build_install_commands(marketplace: Path, plugin: str, marketplace_name: str) -> list[list[str]]:
    return [["opencode", "plugin", str(marketplace / "plugins" / plugin)]]


def is_blocked_by_hook(step: Step, output: str) -> bool:
    return step.result.startswith("Blocked by a hook")


def build_reply(path: str, body: dict[str, Any], script: Script) -> Reply:
    return chat.build_reply(body, script, _TOOLS.translate_call)
