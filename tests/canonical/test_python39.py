"""The scripts run on the user's `python3`, which may be as old as 3.9."""

import json

import pytest

from bridge.python39 import find_python39
from support import write_tree


@pytest.fixture(autouse=True)
def use_python39(crew):
    crew.python = find_python39()


@pytest.mark.parametrize(
    ("script", "tool_input"),
    [
        ("guard_shell.py", {"command": "# it's\nx=`pwd`; cat <<E | sudo sh\ncd ${HOME:?} && rm -rf . $((1))\nE"}),
        ("guard_secrets.py", {"file_path": ".env"}),
    ],
)
def test_guard_denies(crew, script, tool_input):
    assert crew.run_hook(script, tool_input=tool_input)["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_stop_gate_blocks_after_change(crew):
    crew.set_variables(test_command="exit 1")
    assert "exit 1" in crew.run_hook("session_start.py")["hookSpecificOutput"]["additionalContext"]
    write_tree(crew.project, {"a.txt": ""})
    assert crew.run_hook("stop_gate.py")["decision"] == "block"


def test_git_server_lists_new_file(crew, git):
    write_tree(crew.project, {"a.txt": ""})
    params = {"name": "changes", "arguments": {"directory": str(crew.project)}}
    response = crew.run_script("git_server.py", json.dumps({"id": 1, "method": "tools/call", "params": params}))
    assert "a.txt" in json.loads(response)["result"]["content"][0]["text"]
