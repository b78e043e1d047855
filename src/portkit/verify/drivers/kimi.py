"""Kimi Code in prompt mode, with an OpenAI-compatible model that environment variables define."""

import json
import re
import sys
from collections.abc import Sequence
from copy import replace
from functools import partial
from pathlib import Path
from typing import Any

from portkit.bridge.protocols import DENIAL_PREFIX
from portkit.model.values import iterate_strings
from portkit.verify.actions import Call, LoadSkill
from portkit.verify.drivers import chat
from portkit.verify.drivers.base import DUMMY_API_KEY, CommandNames, Inventory, LaunchSpec, merge_json
from portkit.verify.drivers.tools import ToolTable
from portkit.verify.model_server import Reply
from portkit.verify.script import Request, Script, ScriptedToolCall, Step

ENVIRONMENT = {"KIMI_CODE_NO_AUTO_UPDATE": "1", "KIMI_DISABLE_TELEMETRY": "1"}
CLIENT_REJECTION_PREFIXES: tuple[str, ...] = ()
PREFIXES_BUNDLE_NAMES = False  # Only a skill has the prefix.

_SKILLS_TITLE = "## Available skills"
_ENTER, _DOWN = "\r", "\x1b[B"

_TOOLS = ToolTable(shell="Bash", write="Write", read="Read", agent="Agent")


def configure_client(home: Path, project: Path, url: str) -> dict[str, str]:
    return {
        "KIMI_MODEL_NAME": "scripted",
        "KIMI_MODEL_PROVIDER_TYPE": "openai",
        "KIMI_MODEL_BASE_URL": f"{url}/v1",
        "KIMI_MODEL_API_KEY": DUMMY_API_KEY,
    }


def configure_trust(home: Path, project: Path, launch: LaunchSpec) -> LaunchSpec:
    plugins = home / ".kimi-code" / "plugins"
    if approvals := {path.name: {"localProcessTrusted": launch.is_trusted} for path in plugins.glob("managed/*")}:
        merge_json(plugins / "ui-governance.json", {"plugins": approvals})
        typed_prefix = f"/skill:{next(iter(approvals))}:"  # A bundle's skill is typed with its plugin's name.
        launch = replace(launch, argv=[argument.replace("~/skill:", f"~{typed_prefix}") for argument in launch.argv])
    return replace(launch, env={**launch.env, "KIMI_CODE_TRUST_WORKSPACE": str(int(launch.is_trusted))})


def build_prompt_launch(prompt: str) -> LaunchSpec:
    return LaunchSpec(["kimi", "--prompt", prompt])


def build_command_launch(command: str, arguments: str) -> LaunchSpec:
    return build_interactive_launch(f"/skill:{command} {arguments}".rstrip())


def build_interactive_launch(text: str) -> LaunchSpec:
    """Only an interactive session expands a skill, or continues after a Stop hook blocks."""
    return LaunchSpec(_build_interactive_command(text), use_terminal=True)


def _build_interactive_command(text: str, *further_steps: tuple[str, str | None]) -> list[str]:
    """Submit `text` at the prompt. keystrokes.py describes `further_steps`."""
    script = Path(__file__).with_name("keystrokes.py").read_text("utf-8")
    steps = [("context:", f"\x1b[200~{text}\x1b[201~"), ("", _ENTER), *further_steps]
    return [sys.executable, "-I", "-c", script, json.dumps(steps), "kimi", "--auto"]


def parse_inventory(requests: Sequence[Request], output: str) -> Inventory:
    agents = _parse_listing(requests[0].body, "Available agent types")
    skills = {name.rpartition(":")[2] for name in _parse_listing(requests[0].body, _SKILLS_TITLE)}
    tools = {re.sub(r"^mcp__plugin-[a-z0-9-]+_", "mcp__", name) for name in chat.get_tools(requests[-1])}
    return Inventory(agents, skills, CommandNames(skills), tools)


def build_listing_launches(names: Sequence[str]) -> list[LaunchSpec]:
    return []


def parse_command_listing(requests: Sequence[Request], outputs: Sequence[str]) -> CommandNames:
    return CommandNames(set())


def build_install_commands(marketplace: Path, plugin: str, marketplace_name: str) -> list[list[str]]:
    approval = ("third-party", _DOWN), ("", _ENTER), ("Install finished", None)
    command = _build_interactive_command(f"/plugins install {marketplace / 'plugins' / plugin}", *approval)
    return [["env", "KIMI_CODE_TRUST_WORKSPACE=1", *command]]


def is_blocked_by_hook(step: Step, output: str) -> bool:
    return DENIAL_PREFIX in step.result


def build_reply(path: str, body: dict[str, Any], script: Script) -> Reply:
    return chat.build_reply(body, script, partial(_translate_call, body))


def _parse_listing(body: dict[str, Any], title: str) -> set[str]:
    listings = (text.partition(title)[2] for text in iterate_strings(body["messages"]))
    return {name for listing in listings for name in re.findall(r"^- (\S+): ", listing, re.MULTILINE)}


def _translate_call(body: dict[str, Any], tool_call: ScriptedToolCall) -> Call:
    if isinstance(action := tool_call.action, LoadSkill):
        names = (name for name in _parse_listing(body, _SKILLS_TITLE) if name.endswith(f":{action.name}"))
        return Call("Skill", {"skill": next(names, action.name)})
    return _TOOLS.translate_call(tool_call)
