"""A Codex bundle with a shell guard denies an interpreter in a TTY, whose input no hook would see."""

import pytest

from bridge.harness import make_hook, write_json_lines

SCRIPT = {"type": "custom_tool_call", "call_id": "c1", "input": "await tools.exec_command({cmd, tty: true})"}
FUNCTION_CALL = {"type": "function_call", "call_id": "c1", "arguments": '{"cmd":"sh","tty":true}'}
OTHER_CALL = {"type": "function_call", "call_id": "c2", "arguments": '{"cmd":"sh","tty":false}'}
OUTPUT = {"type": "function_call_output", "call_id": "c1", "output": "tty: true"}


def is_denied(bridge, command, items):
    records = [{"type": "response_item", "payload": item} for item in items]
    path = write_json_lines(bridge.project / "rollout.jsonl", [*records, {"type": "event_msg", "payload": {}}])
    return bool(bridge.get_deny_reason(bridge.call_shell(command, transcript_path=path)))


@pytest.mark.parametrize(
    ("command", "items", "expected"),
    [
        ("sh", [SCRIPT], True),
        ("cd src&&/bin/bash -i", [FUNCTION_CALL, OTHER_CALL], True),
        ('exec "$SHELL"', [SCRIPT, OTHER_CALL, OUTPUT | {"call_id": "c2"}], True),
        ("python3.15", [SCRIPT], True),
        ("npm run dev", [SCRIPT], False),
        ("sh", [FUNCTION_CALL, OUTPUT, OTHER_CALL], False),
        ("sh", [FUNCTION_CALL, {"type": "message", "role": "user"}, OTHER_CALL], False),
        ("sh", [], False),
    ],
)
def test_interpreter_is_denied_only_if_a_pending_call_has_a_tty(build_bridge, command, items, expected):
    assert is_denied(build_bridge("codex", make_hook("PreToolUse", "true", "Bash")), command, items) == expected


def test_plugin_without_a_shell_guard_allows_a_tty(build_bridge):
    bridge = build_bridge("codex", make_hook("PreToolUse", "true # transcript_path", "Write"))
    assert bridge.find_registrations("PreToolUse", "Bash")
    assert not is_denied(bridge, "sh", [SCRIPT])
