"""The hooks in a skill's frontmatter run from its invocation until the session ends or is resumed."""

import pytest

from bridge.components import make_command
from portkit.model import Kind

DENY = {"type": "command", "command": "echo FROZEN >&2; exit 2"}


def make_freezing_skill(**handler):
    hooks = {"PreToolUse": [{"matcher": "Write", "hooks": [DENY | handler]}]}
    return make_command("freeze", "Freeze.\n", kind=Kind.SKILL, hooks=hooks)


@pytest.mark.parametrize(
    ("target", "event", "fields"),
    [
        ("codex", "UserPromptSubmit", {"prompt": "$demo:freeze now"}),
        ("codex", "UserPromptSubmit", {"prompt": "First use $freeze."}),
        ("codex", "PostToolUse", {"tool_name": "Bash", "tool_input": {"command": "cd skills/freeze && cat SKILL.md"}}),
        ("cursor", "UserPromptSubmit", {"prompt": "/freeze"}),
        ("cursor", "PostToolUse", {"tool_name": "Read", "tool_input": {"file_path": "skills/freeze/SKILL.md"}}),
        ("gemini", "PostToolUse", {"tool_name": "activate_skill", "tool_input": {"name": "freeze"}}),
        ("opencode", "PostToolUse", {"tool_name": "skill", "tool_input": {"name": "freeze"}}),
        ("opencode", "UserPromptSubmit", {"prompt": "Freeze.", "typed_prompt": "/freeze "}),
        ("copilot", "PostToolUse", {"tool_name": "skill", "tool_input": {"skill": "freeze"}}),
    ],
)
def test_hook_is_active_only_after_invocation_in_that_session(build_bridge, target, event, fields):
    bridge = build_bridge(target, agents=[make_freezing_skill()])
    bridge.send_event("UserPromptSubmit", prompt="$freezer, /freeze")
    assert bridge.get_deny_reason(bridge.call_write("a.txt")) is None
    bridge.send_event(event, **fields)
    assert bridge.get_deny_reason(bridge.call_write("a.txt")) == "FROZEN"
    assert bridge.get_deny_reason(bridge.call_write("a.txt", session_id="s2", conversation_id="s2")) is None


def test_once_hook_runs_once(build_bridge):
    bridge = build_bridge("codex", agents=[make_freezing_skill(once=True)])
    bridge.send_event("UserPromptSubmit", prompt="$freeze")
    assert [bridge.get_deny_reason(bridge.call_write("a.txt")) for _ in range(2)] == ["FROZEN", None]


@pytest.mark.parametrize(("source", "expected"), [("resume", None), ("compact", "FROZEN")])
def test_only_a_resume_deactivates_the_hook(build_bridge, source, expected):
    bridge = build_bridge("codex", agents=[make_freezing_skill()])
    bridge.send_event("UserPromptSubmit", prompt="$freeze")
    bridge.send_event("SessionStart", source=source)
    assert bridge.get_deny_reason(bridge.call_write("a.txt")) == expected


def test_once_hook_runs_again_if_invoked_after_a_resume(build_bridge):
    bridge = build_bridge("codex", agents=[make_freezing_skill(once=True)])
    for source in ("startup", "resume"):
        bridge.send_event("SessionStart", source=source)
        bridge.send_event("UserPromptSubmit", prompt="$freeze")
        assert bridge.get_deny_reason(bridge.call_write("a.txt")) == "FROZEN"
