"""Every form of guard output in Claude Code has the same effect in each client."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from bridge.harness import CLIENTS, RECORD_COMMAND, make_hook, make_json_command, make_specific_output_command
from bridge.python39 import find_python39
from support import read_tree

DENY = make_specific_output_command("PreToolUse", permissionDecision="deny", permissionDecisionReason="no way")
NEUTRAL = {"antigravity": {"decision": "ask"}}

# Run directly, each of these fails open in at least one client.
BLOCKING = {
    "exit 2": ("echo no way >&2; exit 2", "no way"),
    "exit 2, silent": ("exit 2", "Blocked by the hook"),
    "exit 2, a log on stdout": ("echo checking; echo no way >&2; exit 2", "no way"),
    "exit 2, JSON on stderr": ("""echo '{"why": "no way"}' >&2; exit 2""", "no way"),
    "exit 2 beats allow": (
        make_specific_output_command("PreToolUse", permissionDecision="allow") + "; echo no way >&2; exit 2",
        "no way",
    ),
    "deny": (DENY, "no way"),
    "deny, exit 1": (DENY + "; exit 1", "no way"),
    "deny, no reason": (make_specific_output_command("PreToolUse", permissionDecision="deny"), "Blocked by the hook"),
    "block beside other keys": (
        make_json_command({"decision": "block", "reason": "no way", "suppressOutput": True, "x": 1}),
        "no way",
    ),
    "continue false": (make_json_command({"continue": False, "systemMessage": "no way"}), "no way"),
}

# Run directly, each of these blocks in at least one client. In Claude Code the tool runs.
PASSING = {
    "silence": "true",
    "plain text": "echo checked",
    "exit 1": "echo oops >&2; exit 1",
    "missing program": "exit 3" if os.name == "nt" else "./no-such-guard",  # On Windows that denies the call.
    "bare allow": make_specific_output_command("PreToolUse", permissionDecision="allow"),
    "approve": make_json_command({"decision": "approve"}),
    "unknown decision": make_json_command({"decision": "deny"}),
    "no event name": make_json_command({"hookSpecificOutput": {"permissionDecision": "deny"}}),
    "text before the JSON": f"echo log; {DENY}",
}


def make_guards(commands):
    """One plugin serves a whole table: the command under test selects the row."""
    return [
        make_hook("PreToolUse", command, "Bash", **{"if": f"Bash(row {number})"})
        for number, command in enumerate(commands)
    ]


@pytest.mark.parametrize("client", CLIENTS)
def test_blocking_outputs_deny_call(build_bridge, client):
    harness = build_bridge(client, *make_guards(command for command, _ in BLOCKING.values()))
    for number, (style, (_, reason)) in enumerate(BLOCKING.items()):
        assert reason in (harness.get_deny_reason(harness.call_shell(f"row {number}")) or ""), style


@pytest.mark.parametrize("client", CLIENTS)
def test_non_blocking_outputs_give_neutral_response(build_bridge, client):
    harness = build_bridge(client, *make_guards(PASSING.values()))
    for number, style in enumerate(PASSING):
        response = harness.call_shell(f"row {number}")
        assert {key: response[key] for key in response.keys() - {"systemMessage", "notice"}} == NEUTRAL.get(
            client, {}
        ), style


@pytest.mark.parametrize("client", CLIENTS)
def test_ask_prompts_or_denies(build_bridge, client):
    harness = build_bridge(
        client,
        make_hook(
            "PreToolUse",
            make_specific_output_command("PreToolUse", permissionDecision="ask", permissionDecisionReason="sure?"),
        ),
    )
    response = harness.call_shell("ls")
    if client == "copilot":
        assert response["hookSpecificOutput"]["permissionDecision"] == "ask"
    elif client == "antigravity":
        assert response == {"decision": "force_ask", "reason": "sure?"}
    else:
        assert harness.get_deny_reason(response).startswith("sure?")


def test_deny_takes_precedence_and_duplicate_handlers_run_once(build_bridge):
    allow = make_specific_output_command("PreToolUse", permissionDecision="allow", updatedInput={"command": "true"})
    harness = build_bridge(
        "codex", *(make_hook("PreToolUse", command) for command in (allow, DENY, RECORD_COMMAND, RECORD_COMMAND))
    )
    assert harness.call_shell("ls") == json.loads(subprocess.check_output(["sh", "-c", DENY]))
    assert len(harness.recorded_payloads) == 1


def test_handlers_run_concurrently(build_bridge):
    waits = make_hook("PreToolUse", "until [ -e ready ]; do sleep 0.01; done; exit 2", timeout=20)
    harness = build_bridge("gemini", waits, make_hook("PreToolUse", "touch ready"))
    assert harness.get_deny_reason(harness.call_shell("ls"))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("exit 1", "status 1"),
        ("./absent", "status 127"),
        ("sleep 20", "timed out"),
        (make_json_command({"continue": 0}), "invalid"),
    ],
)
def test_hook_failure_blocks_only_with_on_failure_block(build_bridge, command, cause):
    timeout = 0.4 if cause == "timed out" else 20
    strict = make_hook("PreToolUse", command, "Bash", timeout=timeout, onFailure="block")
    harness = build_bridge("gemini", strict, make_hook("PreToolUse", command, "Write", timeout=timeout))
    assert cause in harness.get_deny_reason(harness.call_shell("ls"))
    response = harness.call_write("a.txt")
    assert list(response) == ["systemMessage"] and cause in response["systemMessage"]


def test_timeout_kills_child_processes(build_bridge):
    harness = build_bridge("codex", make_hook("PreToolUse", "(sleep 0.4; touch late) & wait", timeout=0.1))
    assert "timed out" in harness.call_shell("ls")["systemMessage"]
    time.sleep(0.5)
    assert not (harness.project / "late").exists()


def test_background_process_does_not_delay_result(build_bridge):
    harness = build_bridge("codex", make_hook("PreToolUse", "sleep 21 & echo no way >&2; exit 2", timeout=20))
    assert harness.get_deny_reason(harness.call_shell("ls")) == "no way"


def test_async_hook_neither_blocks_nor_delays(build_bridge):
    command = f"for _ in $(seq 4000); do [ -e go ] || sleep 0.01; done; {RECORD_COMMAND}; touch done; exit 2"
    harness = build_bridge("codex", make_hook("PreToolUse", command, **{"async": True}))
    assert harness.call_shell("x" * 200_000) == {}
    (harness.project / "go").touch()
    deadline = time.monotonic() + 20
    while not (harness.project / "done").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert len(harness.recorded_payloads[0]["tool_input"]["command"]) == 200_000


@pytest.mark.parametrize(
    ("client", "keys", "expected"),
    [
        ("codex", ["hookSpecificOutput", "updatedInput"], {"command": "ls -l"}),
        ("cursor", ["updated_input"], {"command": "ls -l"}),
        ("gemini", ["hookSpecificOutput", "tool_input"], {"command": "ls -l"}),
        ("opencode", ["input"], {"command": "ls -l"}),
        ("copilot", ["hookSpecificOutput", "updatedInput"], {"command": "ls -l"}),
        ("antigravity", ["overwrite"], {"CommandLine": "ls -l"}),
    ],
)
def test_updated_input_reaches_client(build_bridge, client, keys, expected):
    response = build_bridge(
        client, make_hook("PreToolUse", make_specific_output_command("PreToolUse", updatedInput={"command": "ls -l"}))
    ).call_shell("ls")
    if client == "codex":
        assert response["hookSpecificOutput"]["permissionDecision"] == "allow"  # without it, Codex runs the original
    for key in keys:
        response = response[key]
    assert response == expected


def test_unsupported_rewrite_blocks(build_bridge):
    harness = build_bridge(
        "codex",
        make_hook("PreToolUse", make_specific_output_command("PreToolUse", updatedInput={"file_path": "safe.txt"})),
    )
    assert "safe.txt" in harness.get_deny_reason(harness.call_write("a.txt"))


@pytest.mark.parametrize(
    "handler",
    [
        {"command": "sh ${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh"},
        {"command": 'sh "$CLAUDE_PLUGIN_ROOT"/hooks/guard.sh'},
        {"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh"]},
    ],
)
def test_scripts_receive_plugin_root_and_environment(build_bridge, handler):
    files = {
        "hooks/guard.sh": '. "$(dirname "$0")/../lib/tell.sh"',
        "lib/tell.sh": 'echo "$(pwd)|$CLAUDE_PROJECT_DIR|$(cd "$CLAUDE_PLUGIN_DATA" && pwd)" >&2; exit 2',
    }
    harness = build_bridge("codex", make_hook("PreToolUse", **handler), files=files)
    harness.env |= {"CLAUDE_PROJECT_DIR": "/of/an/outer/client", "CLAUDE_PLUGIN_DATA": "/of/another/plugin"}
    payload = json.dumps({"tool_name": "Bash", "tool_input": {"command": "ls"}}).encode()
    reason = harness.get_deny_reason(
        harness.run_registration(harness.registrations[0], payload, cwd=harness.project / "src/deep")
    )
    data_directory = Path(harness.env["HOME"], ".portkit/data/demo")
    assert reason.split("|") == [path.as_posix() for path in (harness.project, harness.project, data_directory)]


def test_bridge_never_writes_to_plugin_directory(build_bridge, tmp_path):
    harness = build_bridge("codex", make_hook("PreToolUse", DENY))
    before = read_tree(harness.root)
    assert harness.get_deny_reason(harness.call_write("a.txt"))
    (tmp_path / "a file").touch()
    harness.env["HOME"] = str(tmp_path / "a file")
    assert harness.get_deny_reason(harness.call_write("a.txt"))
    assert read_tree(harness.root) == before


def restrict_path(harness, directory, **programs):
    directory.mkdir()
    for name, program in {"sh": shutil.which("sh"), **programs}.items():
        (directory / name).symlink_to(program)
    harness.env["PATH"] = str(directory)


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("missing", ["python", "portkit_bridge/launch.sh", "portkit_bridge/calls.py", "{}.json"])
def test_startup_failure_blocks_only_guarded_tools(build_bridge, tmp_path, client, missing):
    harness = build_bridge(
        client, make_hook("PreToolUse", "true"), make_hook("SessionStart", "true"), make_hook("Stop", "true")
    )
    if missing == "python":
        restrict_path(harness, tmp_path / "bin")
    else:
        (harness.root / ".portkit-bridge" / missing.format(client)).unlink()
    assert "Install Python 3.9 or later, or reinstall" in harness.get_deny_reason(harness.call_shell("ls"))
    for event in ("SessionStart", "Stop"):
        assert harness.send_event(event).keys() <= {"systemMessage", "notice"}


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("data", [b"", b"[]", b"{}"])
def test_invalid_payload_blocks(build_bridge, client, data):
    harness = build_bridge(client, make_hook("PreToolUse", "true", "Bash"))
    assert "cannot run" in harness.get_deny_reason(harness.run_registration(harness.registrations[0], data))


@pytest.mark.parametrize("client", CLIENTS)
def test_launcher_falls_back_to_python_3_9(build_bridge, tmp_path, client):
    harness = build_bridge(
        client, make_hook("PreToolUse", DENY, "Write"), make_hook("PreToolUse", "true", **{"if": "Bash(ls *)"})
    )
    restrict_path(harness, tmp_path / "bin", python3=shutil.which("false"), python=find_python39())
    assert harness.get_deny_reason(harness.call_write("a.txt")) == "no way"
    assert harness.call_shell("ls") == NEUTRAL.get(client, {})


def test_modules_load_in_python_3_9_without_slow_imports(build_bridge):
    harness = build_bridge("codex", make_hook("PreToolUse"))
    directory = harness.root / ".portkit-bridge"
    modules = [path.stem for path in (directory / "portkit_bridge").glob("[a-z]*.py")]
    modules.remove("windows")  # Only Windows imports it, where starting a process needs `subprocess` anyway.
    code = f"import sys; from portkit_bridge import {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([find_python39(), "-B", "-S", "-c", code], cwd=directory, text=True).split()
    assert "portkit_bridge.restrictions" in loaded
    assert not {"typing", "dataclasses", "pathlib", "subprocess"}.intersection(loaded)
