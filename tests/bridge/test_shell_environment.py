"""CLAUDE_ENV_FILE and bin/ reach the shell tool."""

import shlex
import subprocess
from pathlib import Path

import pytest

from bridge.harness import BridgeHarness, make_hook, make_specific_output_command

VALUE = 'it\'s $HOME `x`\n"ü"'
REWRITING_CLIENTS = ["codex", "copilot", "cursor", "gemini"]


def make_export_hook(*lines):
    return make_hook("SessionStart", "cat >> \"$CLAUDE_ENV_FILE\" <<'EOF'\n" + "\n".join(lines) + "\nEOF\n")


def get_rewritten_command(response):
    fields = (response or {}) | (response or {}).get("hookSpecificOutput", {})
    return (fields.get("updatedInput") or fields.get("tool_input") or fields.get("updated_input") or {}).get("command")


def run_shell(bridge, command):
    rewritten = get_rewritten_command(bridge.call_shell(command))
    return subprocess.check_output(["/bin/sh", "-c", rewritten], env={"PATH": "/usr/bin:/bin"}, encoding="utf-8")


@pytest.mark.parametrize("target", REWRITING_CLIENTS)
def test_exports_reach_the_shell_as_text(build_bridge, target):
    quoted = VALUE.replace("'", "'\\''")
    lines = f"export TEXT='{quoted}'", 'export PATH="/first:$PATH"', "export CLAUDE_PLUGIN_ROOT=$CLAUDE_PLUGIN_ROOT"
    bridge = build_bridge(target, make_export_hook(*lines, "UNEXPORTED=1", "echo noise"))
    bridge.send_event("SessionStart", source="startup")
    output = run_shell(bridge, 'printf "%s|" "$TEXT" "$PATH" "$CLAUDE_PLUGIN_ROOT" "$UNEXPORTED"')
    assert output == f"{VALUE}|/first:/usr/bin:/bin|{bridge.root}||"
    assert get_rewritten_command(bridge.call_shell("true", session_id="s2", conversation_id="s2")) is None


@pytest.mark.parametrize("target", REWRITING_CLIENTS)
def test_bin_is_last_on_the_path_of_commands_that_name_a_program(build_bridge, target):
    bridge = build_bridge(target, files={"bin/tool": ""})
    bridge.send_event("SessionStart", source="startup")
    assert run_shell(bridge, 'echo "$PATH" # tool') == f"/usr/bin:/bin:{bridge.root}/bin\n"
    assert get_rewritten_command(bridge.call_shell("git status")) is None


def test_edited_temporary_script_is_not_sourced(build_bridge):
    bridge = build_bridge("copilot", make_export_hook("export A=1"))
    bridge.send_event("SessionStart", source="startup")
    path = Path(shlex.split(get_rewritten_command(bridge.call_shell("true")))[1])
    path.write_text(path.read_text() + "echo injected\n")
    assert run_shell(bridge, 'echo "$A"') == "1\n"


@pytest.mark.parametrize("command", ['sh "${CLAUDE_PLUGIN_ROOT:-.}/s.sh"', 'root=$CLAUDE_PLUGIN_ROOT; sh "$root/s.sh"'])
def test_script_with_an_indirect_path_gets_the_environment_file(build_bridge, command):
    files = {"s.sh": 'echo export A=1 >> "$CLAUDE_ENV_FILE"'}
    bridge = build_bridge("codex", make_hook("SessionStart", command), files=files)
    bridge.send_event("SessionStart", source="startup")
    assert run_shell(bridge, 'echo "$A"') == "1\n"


def test_client_with_an_environment_event_rewrites_no_command(build_bridge):
    bridge = build_bridge("opencode", make_export_hook("export A=1"), files={"bin/tool": ""})
    variables = bridge.send_event("SessionStart", source="startup")["variables"]
    assert variables == {"A": "1", "PATH": f"{bridge.env['PATH']}:{bridge.root}/bin"}
    assert bridge.call_shell("tool") is None


def test_each_plugin_applies_the_changes_of_all(tmp_path):
    bridges = [BridgeHarness(tmp_path / name, "gemini", make_export_hook(f"export {name}=1")) for name in "AB"]
    for bridge in bridges:
        bridge.send_event("SessionStart", source="startup")
    assert [run_shell(bridge, "echo $A$B") for bridge in bridges] == ["11\n", "11\n"]


def test_prefix_keeps_the_rewrite_of_a_hook_and_is_hidden_from_hooks(build_bridge):
    rewrite = make_specific_output_command("PreToolUse", updatedInput={"command": "echo safe $A"})
    hooks = make_export_hook("export A=1"), make_hook("PreToolUse", rewrite, "Bash"), make_hook("PostToolUse")
    bridge = build_bridge("codex", *hooks)
    bridge.send_event("SessionStart", source="startup")
    assert run_shell(bridge, "echo unsafe") == "safe 1\n"
    bridge.call_shell(get_rewritten_command(bridge.call_shell("echo unsafe")), "PostToolUse", tool_response="")
    assert bridge.recorded_payloads[-1]["tool_input"]["command"] == "echo safe $A"


def test_plugin_without_exports_registers_no_tool_hook(build_bridge):
    assert build_bridge("codex", make_hook("SessionStart")).call_shell("true") is None
