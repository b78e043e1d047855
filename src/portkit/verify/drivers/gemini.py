"""Gemini CLI, over the Gemini API."""

import hashlib
import json
import re
from collections.abc import Sequence
from copy import replace
from pathlib import Path
from typing import Any

from portkit.model.values import join_strings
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

ENVIRONMENT = {
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_TELEMETRY_ENABLED": "false",
}
CLIENT_REJECTION_PREFIXES: tuple[str, ...] = ("Path not in workspace",)
PREFIXES_BUNDLE_NAMES = False

SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "model": {"disableLoopDetection": True},
    # Gemini CLI rejects a path outside its workspace before any hook runs.
    "context": {"includeDirectories": ["/"], "includeDirectoryTree": False},
}

_TOOLS = ToolTable(
    shell="run_shell_command",
    write="write_file",
    read="read_file",
    skill="activate_skill",
    agent="invoke_agent",
    path_key="file_path",
    skill_key="name",
    agent_key="agent_name",
    agent_options={},
)


def configure_client(home: Path, project: Path, url: str) -> dict[str, str]:
    merge_json(home / ".gemini" / "settings.json", SETTINGS)
    return {"GEMINI_API_KEY": DUMMY_API_KEY, "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_MODEL": "gemini-2.5-pro"}


def configure_trust(home: Path, project: Path, launch: LaunchSpec) -> LaunchSpec:
    level = "TRUST_FOLDER" if launch.is_trusted else "DO_NOT_TRUST"
    merge_json(home / ".gemini" / "trustedFolders.json", {str(project): level})
    if not launch.is_trusted:  # Only an interactive session starts in an untrusted directory.
        argv = [re.sub("^--prompt=", "--prompt-interactive=", argument) for argument in launch.argv]
        return replace(launch, argv=argv, env={"GEMINI_CLI_TRUST_WORKSPACE": "false"}, use_terminal=True)
    start_directory, digests = project / launch.directory, {}
    for file in start_directory.glob(".gemini/agents/*.md"):
        if name := re.search(r"^name: *['\"]?([\w-]+)", file.read_text("utf-8"), re.MULTILINE):
            digests[name[1]] = hashlib.sha256(file.read_bytes()).hexdigest()
    merge_json(home / ".gemini" / "acknowledgments" / "agents.json", {str(start_directory): digests})
    return launch


def build_prompt_launch(prompt: str) -> LaunchSpec:
    return LaunchSpec(["gemini", f"--prompt={prompt}", "--approval-mode=yolo"])


def build_command_launch(command: str, arguments: str) -> LaunchSpec:
    return build_prompt_launch(f"/{command} {arguments}")


def parse_inventory(requests: Sequence[Request], output: str) -> Inventory:
    text = requests[0].text
    agents = re.findall(r"^- ([\w-]+) -> ", text, re.MULTILINE)
    skills = parse_skill_names(text)  # Each is a command too, and shadows one of the same name.
    return Inventory(set(agents), skills, CommandNames(set(), skills), _list_tool_names(requests[-1].body))


def build_listing_launches(names: Sequence[str]) -> list[LaunchSpec]:
    """/help lists the commands only in interactive mode."""
    argv = ["gemini", "--prompt-interactive=/help ", "--approval-mode=yolo"]
    return [LaunchSpec(argv, use_terminal=True, until_output="Keyboard Shortcuts:")]


def parse_command_listing(requests: Sequence[Request], outputs: Sequence[str]) -> CommandNames:
    names = set(re.findall(r"^\W+ /(\S+)", outputs[0], re.MULTILINE))
    return CommandNames(names, {name.removeprefix("workspace.") for name in names if name.startswith("workspace.")})


def build_install_commands(marketplace: Path, plugin: str, marketplace_name: str) -> list[list[str]]:
    return [["gemini", "extensions", "install", str(marketplace / "plugins" / plugin), "--consent", "--skip-settings"]]


def is_blocked_by_hook(step: Step, output: str) -> bool:
    return step.result.startswith("Tool execution blocked")


def build_reply(path: str, body: dict[str, Any], script: Script) -> Reply:
    if ":countTokens" in path:
        return {"totalTokens": 1}
    tool_names = _list_tool_names(body)
    tool_call = script.get_next_call(Request(body, _extract_tool_results(body))) if tool_names else None
    part: dict[str, Any] = {"text": script.final_message}
    if tool_call:
        call = _TOOLS.translate_call(tool_call)
        part = {"functionCall": {"id": tool_call.id, "name": call.tool, "args": call.arguments}}
    elif "complete_task" in tool_names:  # The only way for an agent to finish.
        part = {"functionCall": {"name": "complete_task", "args": {"result": script.final_message}}}
    elif body.get("generationConfig", {}).get("responseMimeType") == "application/json":
        part = {"text": json.dumps({"reasoning": "", "next_speaker": "user"})}
    response = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    }
    return [response] if ":stream" in path else response


def _list_tool_names(body: dict[str, Any]) -> set[str]:
    return {function["name"] for tool in body.get("tools", ()) for function in tool.get("functionDeclarations", ())}


def _extract_tool_results(body: dict[str, Any]) -> dict[str, str]:
    parts = (part for content in body["contents"] for part in content["parts"])
    responses = (part["functionResponse"] for part in parts if "functionResponse" in part)
    return {response.get("id", ""): join_strings(response["response"]) for response in responses}
