"""The payloads of Kimi Code and Mistral Vibe, sent to the commands that an install registers."""

import base64
import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from support import portkit, write_tree

HOOK_FILES = {"kimi": ".kimi-code/config.toml", "vibe": ".vibe/hooks.toml"}
DENIED_EDIT = [{"old_str": "a", "new_str": "b"}, {"old_str": "c", "new_str": "FORBIDDEN"}]
PLUGIN = {
    "plugin.yaml": "name: kit\nversion: 1.0.0\ndescription: D\n",
    "permissions.yaml": 'deny: ["Read(./secrets/**)", "Bash(git push:*)", "WebFetch", "mcp__my-lab__drop"]\n',
    "hooks.yaml": """\
PreToolUse: [{matcher: Edit, hooks: [{type: command, command: "! grep -q FORBIDDEN || exit 2"}]}]
Stop: [{hooks: [{type: command, command: "grep -q 'stop_hook_active.: *true' || { echo Again >&2; exit 2; }"}]}]
""",
    "mcp.yaml": "my-lab: {command: run}\n",
}


@pytest.fixture
def send_event(tmp_path):
    project = write_tree(tmp_path / "project", {".git/HEAD": "", "secrets/key": "x\n"})
    source = write_tree(tmp_path / "source", PLUGIN)

    def send_event(target, event, **payload):
        """Return the response, or None if no matcher selects the tool."""
        if not (hook_file := Path.home() / HOOK_FILES[target]).exists():
            result = portkit("install", target, "--scope", "user", "--from", source, "--yes", cwd=project)
            assert result.exit_code == 0, result.output
        for hook in tomllib.loads(hook_file.read_text())["hooks"]:
            matcher = hook.get("matcher") or hook.get("match", ".*").removeprefix("re:")
            if event in (hook.get("event"), hook.get("type")) and re.fullmatch(matcher, payload.get("tool_name", "")):
                data = json.dumps({"session_id": "s1", "cwd": str(project)} | payload).encode()
                return json.loads(subprocess.check_output(["sh", "-c", hook["command"]], input=data, cwd=project))
        return None

    return send_event


def test_kimi_guards_see_every_form_of_a_call(send_event):
    def is_denied(tool, **arguments):
        response = send_event("kimi", "PreToolUse", tool_name=tool, tool_input=arguments, agent_id="main")
        return response.get("hookSpecificOutput", {}).get("permissionDecision") == "deny"

    assert not is_denied("Read", path="notes.txt")
    assert is_denied("Read", path="secrets/key", file_path="notes.txt")
    assert is_denied("ReadMediaFile", path="secrets/key")
    assert is_denied("Bash", command="cat key", cwd="secrets")
    assert is_denied("FetchURL", url="https://example.com")
    assert is_denied("mcp__my-lab__drop")


def test_vibe_guards_see_every_form_of_a_call(send_event):
    def is_denied(tool, **arguments):
        return send_event("vibe", "pre_tool", tool_name=tool, tool_input=arguments).get("decision") == "deny"

    assert not is_denied("process.write", text="git status\n")
    assert is_denied("process.write", text="git push\n")
    assert is_denied("process.write", bytesBase64=base64.b64encode(b"git push\n").decode())
    assert is_denied("process.start", command="cat key", cwd="secrets")
    assert is_denied("file_system.search_replace", file_path="a.txt", content=DENIED_EDIT)
    assert is_denied("mcp_my_lab.drop")


def test_stop_hook_runs_only_for_the_main_agent(send_event):
    assert send_event("kimi", "Stop", agent_id="agent-0", stop_hook_active=False) == {}
    response = send_event("kimi", "Stop", agent_id="main", stop_hook_active=False)
    assert response["hookSpecificOutput"]["permissionDecisionReason"] == "Again"
    assert send_event("vibe", "post_agent", session_id="child-1", parent_session_id="s1") == {}
    assert [send_event("vibe", "post_agent").get("reason") for _ in range(3)] == ["Again", None, "Again"]
