"""Builds the bridge for a target, and calls it as that client would: by the registered command, through a shell."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from portkit.bridge.protocols import load_protocol_adapter
from portkit.content import File
from portkit.fields import Fields
from portkit.model import BaseComponent, Component, Hook, Kind, Plugin
from portkit.render.hooks.config import RUNTIME_DIRECTORY
from render.helpers import render_bridge_alone
from support import write_tree

CLIENTS = ["codex", "cursor", "gemini", "opencode", "copilot", "antigravity"]
TIMEOUT_SECONDS = 30  # A hook's default timeout is ten minutes.
RECORD_COMMAND = '(cat; echo) >> "$HOME/seen"'


def make_hook(event, command=RECORD_COMMAND, matcher="", **handler):
    fields = Fields({"type": "command", "command": command, **handler})
    return Hook(Kind.HOOK, f"{event} {matcher}".strip(), fields, event, Fields({"matcher": matcher}))


def make_rule(name, body, *paths):
    return Component(Kind.RULE, name, Fields({"paths": list(paths)}), f"rules/{name}.md", body)


def make_agent(name, **fields):
    return Component(Kind.AGENT, name, Fields(fields), f"agents/{name}.md", "")


def make_json_command(response):
    return f"printf '%s\\n' {shlex.quote(json.dumps(response))}"


def make_specific_output_command(event, **fields):
    return make_json_command({"hookSpecificOutput": {"hookEventName": event, **fields}})


class BridgeHarness:
    _bytecode_location = None

    def __init__(self, directory, target, *hooks, files=None, rules=(), agents=(), servers=(), manifest=()):
        self.target = target
        self.root = directory / "my plugin (1)"
        self.project = write_tree(directory / "the project", {".git/HEAD": "", "a.txt": "one\n", "src/deep/b.py": ""})
        parts = tuple(BaseComponent(Kind.SERVER, name, Fields({})) for name in servers)
        support_files = {path: File(text.encode()) for path, text in (files or {}).items()}
        plugin = Plugin(Kind.PLUGIN, "demo", Fields(dict(manifest)), "", tuple(agents), hooks, parts, support_files)
        self.adapter, self.output, self.report, self.registrations = render_bridge_alone(
            plugin, target, rules, "${KIT_ROOT}"
        )
        write_tree(self.root, {path: file.data for path, file in (support_files | self.output.files).items()})
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.env = {"PATH": path, "HOME": os.environ["HOME"], "KIT_ROOT": str(self.root)}
        if os.name == "nt":
            self.env |= {name: os.environ[name] for name in ("SYSTEMROOT", "TEMP", "USERPROFILE", "LOCALAPPDATA")}
        self._share_bytecode(directory.parent / "bytecode")

    def _share_bytecode(self, shared):
        """Compiling the bridge for each test would take half of the time. Bytecode is validated by mtime."""
        for source in self.root.glob(f"{RUNTIME_DIRECTORY}/**/*.py"):
            os.utime(source, (0, 0))
        cache_directory = Path(self.env["HOME"], ".cache/portkit/bytecode", *self.root.parts[1:])
        if os.name == "nt":
            self._move_bytecode(Path(self.env["LOCALAPPDATA"], "portkit/bytecode"))
        elif not cache_directory.exists():
            shared.mkdir(exist_ok=True)
            cache_directory.parent.mkdir(parents=True)
            cache_directory.symlink_to(shared)

    def _move_bytecode(self, prefix):
        """Without symlinks, take over the cache of the previous harness. It has the standard library's bytecode too."""
        location = prefix, Path(*self.root.parts[1:])
        (old_prefix, old_root), BridgeHarness._bytecode_location = self._bytecode_location or location, location
        for source, destination in (old_prefix, prefix), (prefix / old_root, prefix / location[1]):
            if source.exists() and not destination.exists():
                destination.parent.mkdir(parents=True, exist_ok=True)
                source.rename(destination)

    def find_registrations(self, event, tool=None):
        native_event = self.adapter.events.get(event, event)
        return [
            each
            for each in self.registrations
            if each.event == native_event and re.search(each.matcher or "", tool or "")
        ]

    def run_registration(self, registration, data, cwd=None):
        command = ["/bin/sh", "-c", registration.command]
        if os.name == "nt":  # What its PowerShell form starts. test_registered_commands.py runs that form.
            arguments = re.search(r'launch\.sh"((?: [\w.-]+)+)', registration.command)[1].split()
            script = Path(self.env["KIT_ROOT"], RUNTIME_DIRECTORY, "__main__.py")
            command = [sys.executable, "-I", "-S", script, *arguments]
        completed = subprocess.run(
            command, input=data, capture_output=True, cwd=cwd or self.project, env=self.env, timeout=TIMEOUT_SECONDS
        )
        response = json.loads(completed.stdout)
        has_filter = registration.is_guard and load_protocol_adapter(self.adapter.name).CAPABILITIES.guard_filter
        is_denied = has_filter and response.get("hookSpecificOutput", {}).get("permissionDecision") == "deny"
        assert completed.returncode == (2 if is_denied else 0), completed.stderr
        return response

    def send_to_all(self, event, **fields):
        """Return the responses of every handler that the client would start."""
        project = str(self.project)
        common = {
            "cursor": {"conversation_id": "s1", "workspace_roots": [project]},
            "antigravity": {"conversationId": "s1", "workspacePaths": [project]},
        }.get(self.target, {"session_id": "s1", "cwd": project})
        tool = fields.get("tool_name") or fields.get("toolCall", {}).get("name")
        return [
            self.run_registration(each, json.dumps(common | fields).encode())
            for each in self.find_registrations(event, tool)
        ]

    def send_event(self, event, **fields):
        """Return the only response, or None if the bridge is not started."""
        responses = self.send_to_all(event, **fields)
        assert len(responses) <= 1
        return responses[0] if responses else None

    def call_tool(self, name, arguments, event="PreToolUse", **fields):
        if self.target == "antigravity":
            return self.send_event(event, toolCall={"name": name, "args": arguments}, **fields)
        return self.send_event(event, tool_name=name, tool_input=arguments, **fields)

    def call_shell(self, command, event="PreToolUse", **fields):
        names = {"cursor": "Shell", "gemini": "run_shell_command", "opencode": "bash", "antigravity": "run_command"}
        key = "CommandLine" if self.target == "antigravity" else "command"
        return self.call_tool(names.get(self.target, "Bash"), {key: command}, event, **fields)

    def call_write(self, path, event="PreToolUse", **fields):
        call = {
            "claude": ("Write", {"file_path": str(self.project / path), "content": "x\n"}),
            "codex": ("apply_patch", {"command": make_patch(f"*** Add File: {path}", "+x")}),
            "cursor": ("Write", {"file_path": path, "content": "x\n"}),
            "gemini": ("write_file", {"file_path": path, "content": "x\n"}),
            "opencode": ("write", {"filePath": path, "content": "x\n"}),
            "copilot": ("Write", {"path": path, "file_text": "x\n"}),
            "antigravity": ("write_to_file", {"TargetFile": path, "CodeContent": "x\n"}),
        }[self.target]
        return self.call_tool(*call, event, **fields)

    def get_deny_reason(self, response):
        """Return the reason if this client is known to treat `response` as a denial of a tool call."""
        response = response or {}
        if self.target in ("codex", "copilot"):
            inner = response.get("hookSpecificOutput", {})
            denies = (inner.get("hookEventName"), inner.get("permissionDecision")) == ("PreToolUse", "deny")
            return inner["permissionDecisionReason"] if denies else None
        if self.target == "cursor":
            return response["user_message"] if response.get("permission") == "deny" else None
        if self.target == "opencode":
            return response.get("block")
        return response["reason"] if response.get("decision") == "deny" else None

    @property
    def recorded_payloads(self):
        """The payloads that hooks with the command RECORD were given."""
        log = Path(self.env["HOME"], "seen")
        return [json.loads(line) for line in log.read_text("utf-8").splitlines() if line] if log.exists() else []


class GeminiLogs:
    """Writes the logs of the session `s1` as Gemini CLI does before it runs a tool."""

    def __init__(self, harness):
        self._directory = harness.project.parent / "chats"
        self.main_path = str(self._directory / "main.jsonl")

    def schedule_calls(self, subagent, timestamp, *calls, prompt="hello"):
        """`subagent` is None for the main agent. Each call is a tool's name and its arguments."""
        tool_calls = [
            {"id": f"{subagent or 'main'}-{index}", "name": name, "args": arguments, "status": "scheduled"}
            | {"timestamp": timestamp}
            for index, (name, arguments) in enumerate(calls)
        ]
        records = [
            {"kind": "subagent" if subagent else "main"},
            {"timestamp": timestamp, "type": "user", "content": [{"text": prompt}]},
            {"timestamp": timestamp, "type": "gemini", "toolCalls": tool_calls},
            {"$set": {"lastUpdated": timestamp}},
        ]
        write_json_lines(self._directory / (f"s1/{subagent}.jsonl" if subagent else "main.jsonl"), records)


def write_json_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
    return str(path)


def make_patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch", ""])
