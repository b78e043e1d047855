"""The calls and responses in which Qwen Code and Factory Droid differ from Claude Code."""

import os

import pytest

from bridge.harness import BridgeHarness, make_hook, make_patch, make_specific_output_command, write_json_lines


def get_decision(response):
    return response["hookSpecificOutput"]["permissionDecision"]


@pytest.mark.parametrize(
    ("target", "name", "arguments", "tool", "paths"),
    [
        ("qwen", "write_file", {"file_path": " my\\ key\\(1\\).pem "}, "Write", ["my key(1).pem"]),
        ("qwen", "read_file", {"file_path": "a\\b.txt"}, "Read", ["a\\b.txt"]),
        ("qwen", "zoom_image", {"file_path": "a.png"}, "Read", ["a.png"]),
        ("droid", "ApplyPatch", {"input": make_patch("*** Add File: b.txt", "+x")}, "Write", ["b.txt"]),
        ("droid", "GenerateImage", {"input_image_paths": ["a.png", "b.png"]}, "Read", ["a.png", "b.png"]),
        ("droid", "slack_post_file", {"filePath": "a.txt"}, "Read", ["a.txt"]),
        ("droid", "GenerateDroid", {"description": "Bakes."}, "Write", [".factory/droids/generated.md"]),
    ],
)
def test_file_hook_receives_each_accessed_path(tmp_path, target, name, arguments, tool, paths):
    harness = BridgeHarness(tmp_path, target, make_hook("PreToolUse", matcher=tool))
    harness.call_tool(name, arguments)
    calls = [(each["tool_name"], each["tool_input"]["file_path"]) for each in harness.recorded_payloads]
    assert calls == [(tool, (harness.project / path).as_posix()) for path in paths]


@pytest.mark.parametrize(("target", "name"), [("qwen", "run_shell_command"), ("qwen", "monitor"), ("droid", "Execute")])
def test_shell_guard_denies_call_even_without_bridge(tmp_path, target, name):
    harness = BridgeHarness(tmp_path, target, make_hook("PreToolUse", "! grep -q burnt || exit 2", "Bash"))
    assert harness.call_tool(name, {"command": "touch golden"}) == {}
    assert get_decision(harness.call_tool(name, {"command": "touch burnt"})) == "deny"
    if os.name != "nt":  # There the harness does not run the registered command.
        harness.env["KIT_ROOT"] = str(tmp_path / "missing")
        assert get_decision(harness.call_tool(name, {"command": "touch golden"})) == "deny"


@pytest.mark.parametrize(("target", "name", "decision"), [("qwen", "edit", "ask"), ("droid", "Edit", "deny")])
def test_ask_is_denied_in_client_that_ignores_it(tmp_path, target, name, decision):
    command = make_specific_output_command("PreToolUse", permissionDecision="ask", permissionDecisionReason="Sure?")
    harness = BridgeHarness(tmp_path, target, make_hook("PreToolUse", command, "Edit"))
    assert get_decision(harness.call_tool(name, {"file_path": "a.txt"})) == decision


def test_qwen_tool_call_has_type_of_its_subagent(tmp_path):
    hook = make_hook("PreToolUse", '(cat; echo) >> "$HOME/seen" # agent_type', "Bash")
    harness = BridgeHarness(tmp_path, "qwen", hook)
    harness.send_event("SubagentStart", agent_id="a1", agent_type="baker")
    harness.call_tool("run_shell_command", {"command": "ls"}, agent_id="a1")
    harness.call_tool("run_shell_command", {"command": "ls"})
    assert [each.get("agent_type") for each in harness.recorded_payloads] == ["baker", None]


def test_droid_prompt_is_blocked_by_continue(tmp_path):
    harness = BridgeHarness(tmp_path, "droid", make_hook("UserPromptSubmit", "echo No. >&2; exit 2"))
    response = harness.send_event("UserPromptSubmit", prompt="hello")
    assert (response["continue"], response["stopReason"]) == (False, "No.")


def test_droid_stop_has_last_assistant_message(tmp_path):
    harness = BridgeHarness(tmp_path, "droid", make_hook("Stop"))
    messages = [("assistant", "First."), ("assistant", "Last."), ("user", "assistant")]
    records = [{"message": {"role": role, "content": [{"type": "text", "text": text}]}} for role, text in messages]
    harness.send_event("Stop", transcript_path=write_json_lines(tmp_path / "session.jsonl", records))
    assert harness.recorded_payloads[0]["last_assistant_message"] == "Last."


def test_qwen_hook_timeout_applies_below_registered_maximum(tmp_path):
    harness = BridgeHarness(tmp_path, "qwen", make_hook("PreToolUse", "sleep 50", timeout=0.1, onFailure="block"))
    assert [each.timeout for each in harness.registrations] == [60]
    assert get_decision(harness.call_tool("run_shell_command", {"command": "ls"})) == "deny"
