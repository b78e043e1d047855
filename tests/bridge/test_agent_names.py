"""Hooks receive agent names in the form of their source, whichever client runs them and however it was installed."""

import json
import subprocess

import pytest

from portkit import api
from portkit.adapters import InstallMethod
from portkit.clients import render_plugin
from portkit.findings import Report
from portkit.render.output import InstallContext
from support import write_tree

AGENT_HOOKS = {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}
AGENT = f"---\n{json.dumps({'name': 'worker', 'description': 'Works.', 'hooks': AGENT_HOOKS})}\n---\nWork.\n"
ECHO_COMMAND = "tee seen.json; exit 2 # subagent_type updatedInput"
HOOKS = json.dumps({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": ECHO_COMMAND}]}]}})
SOURCES = {
    "plugin": {".claude-plugin/plugin.json": '{"name": "demo"}', "agents/worker.md": AGENT, "hooks/hooks.json": HOOKS},
    "project": {".claude/agents/worker.md": AGENT, ".claude/settings.json": HOOKS},
}


@pytest.mark.parametrize(("layout", "expected"), [("plugin", "demo:worker"), ("project", "worker")])
def test_names_and_agent_hooks_survive_a_build_and_an_import(tmp_path, layout, expected):
    source = write_tree(tmp_path / "demo", SOURCES[layout])
    for name in ("first", "second"):
        assert api.build(source, targets=["copilot"], out=tmp_path / name).written
        source = tmp_path / name / "copilot/plugins/demo"
        config = json.loads((source / ".portkit-bridge/copilot.json").read_text())
        assert config["agents"] == config["features"]["agent_hooks"] == {"worker": expected}
        assert [hook["event"] for hook in config["hooks"]] == ["PreToolUse", "SubagentStop"]


@pytest.mark.parametrize(
    ("layout", "install_method", "loaded_name", "expected"),
    [
        ("plugin", InstallMethod.PROJECT, "worker", "demo:worker"),
        ("plugin", InstallMethod.BUNDLE, "demo:worker", "demo:worker"),
        ("project", InstallMethod.PROJECT, "worker", "worker"),
        ("project", InstallMethod.BUNDLE, "demo:worker", "worker"),
    ],
)
def test_claude_hook_receives_the_source_name_and_returns_the_loaded_name(
    tmp_path, layout, install_method, loaded_name, expected
):
    [plugin] = api.load(write_tree(tmp_path / "demo", SOURCES[layout]))[0].plugins
    output = render_plugin(plugin, "claude", Report(), InstallContext(install_method))
    groups = [entry.value for entry in output.entries if entry.keys == ("hooks", "PreToolUse")]
    [group] = groups or json.loads(output.files["hooks/hooks.json"].data)["hooks"]["PreToolUse"]
    tool_input = {"subagent_type": loaded_name, "prompt": f'"agent_type":"{loaded_name}"'}
    command, stdin = group["hooks"][0]["command"], json.dumps(tool_input)
    completed = subprocess.run(["sh", "-c", command], input=stdin, capture_output=True, text=True, cwd=tmp_path)
    assert json.loads((tmp_path / "seen.json").read_text()) == tool_input | {"subagent_type": expected}
    assert (completed.returncode, json.loads(completed.stdout)) == (2, tool_input)
