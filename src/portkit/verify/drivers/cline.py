"""Cline CLI, with its OpenAI-compatible provider."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from portkit.bridge.protocols import DENIAL_PREFIX
from portkit.verify.actions import Call, Delegate, LoadSkill, Read, Shell, Write
from portkit.verify.drivers import chat
from portkit.verify.drivers.base import DUMMY_API_KEY, CommandNames, Inventory, LaunchSpec, merge_json
from portkit.verify.model_server import Reply
from portkit.verify.script import Request, Script, ScriptedToolCall, Step

ENVIRONMENT = {
    "CLINE_NO_AUTO_UPDATE": "1",
    "CLINE_TELEMETRY_DISABLED": "1",
    "CLINE_SESSION_BACKEND_MODE": "local",  # no daemon
    "CLINE_PLUGIN_IMPORT_TIMEOUT_MS": "60000",
}
CLIENT_REJECTION_PREFIXES: tuple[str, ...] = ()
PREFIXES_BUNDLE_NAMES = False

_PROVIDER = "openai-compatible"
# By default, three failed calls in a row end the run, and a blocked call counts as failed.
_ARGV = ("cline", "--act", "--auto-approve", "true", "--retries", "1000", "--provider", _PROVIDER)


def configure_client(home: Path, project: Path, url: str) -> dict[str, str]:
    settings = {"provider": _PROVIDER, "apiKey": DUMMY_API_KEY, "model": "scripted", "baseUrl": f"{url}/v1"}
    provider = {"settings": settings, "updatedAt": "2000-01-01T00:00:00.000Z", "tokenSource": "manual"}
    config = {"version": 1, "lastUsedProvider": _PROVIDER, "providers": {_PROVIDER: provider}}
    merge_json(home / ".cline/data/settings/providers.json", config)
    return {}


def configure_trust(home: Path, project: Path, launch: LaunchSpec) -> LaunchSpec:
    """The tested version has no notion of trust."""
    return launch


def build_prompt_launch(prompt: str) -> LaunchSpec:
    """The default mode offers fewer tools than `--act`. A prompt without a space would be read as a subcommand."""
    prompt += " " * (" " not in prompt)
    return LaunchSpec([*_ARGV, prompt])


def build_command_launch(command: str, arguments: str) -> LaunchSpec:
    return build_prompt_launch(f"/{command} {arguments}")


def parse_inventory(requests: Sequence[Request], output: str) -> Inventory:
    tools = chat.get_tools(requests[-1])
    matches = (re.match(r'Use the "(.+?)" subagent', tool["description"]) for tool in tools.values())
    skills = tools.get("skills", {}).get("description", "").partition("Available skills: ")[2].removesuffix(".")
    agents = {match[1] for match in matches if match}
    return Inventory(agents, set(skills.split(", ")) - {""}, CommandNames(set()), set(tools))


def build_listing_launches(names: Sequence[str]) -> list[LaunchSpec]:
    return [LaunchSpec(["cline", "config", "workflows", "--json"])]


def parse_command_listing(requests: Sequence[Request], outputs: Sequence[str]) -> CommandNames:
    return CommandNames({workflow["name"] for workflow in json.loads(outputs[0])})


def build_install_commands(marketplace: Path, plugin: str, marketplace_name: str) -> list[list[str]]:
    return [["cline", "plugin", "install", str(marketplace / "plugins" / plugin)]]


def is_blocked_by_hook(step: Step, output: str) -> bool:
    return step.result.startswith(f'{{"error":"{DENIAL_PREFIX}')


def build_reply(path: str, body: dict[str, Any], script: Script) -> Reply:
    """Repeat a call whose guards were still running, as its result asks. The script sees only the final result."""
    messages = body.get("messages", [])
    recent_messages = [each for each in messages if each["role"] != "user"][-2:]  # A hook's context may follow.
    if recent_messages and _is_pending_result(recent_messages[-1]):
        (call,) = recent_messages[0]["tool_calls"]
        repeated = Call(call["function"]["name"], json.loads(call["function"]["arguments"]))
        return chat.format_reply(body, (f"{call['id']}r", repeated))
    return chat.build_reply(
        body | {"messages": [each for each in messages if not _is_pending_result(each)]}, script, _translate_call
    )


def _is_pending_result(message: dict[str, Any]) -> bool:
    return message["role"] == "tool" and str(message["content"]).startswith('{"error":"The hooks have not finished')


def _translate_call(tool_call: ScriptedToolCall) -> Call:
    match action := tool_call.action:
        case Shell():
            return Call("run_commands", {"commands": [action.command]})
        case Write():
            return Call("editor", {"path": action.path, "new_text": action.content})
        case Read():
            return Call("read_files", {"files": [{"path": action.path}]})
        case LoadSkill():
            return Call("skills", {"skill": action.name})
        case Delegate():
            return Call(f"subagent_{re.sub('[^a-z0-9]+', '_', action.agent)}", {"prompt": tool_call.task})
    return action
