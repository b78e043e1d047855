"""Context, feedback and gates on the events other than PreToolUse."""

import re
from pathlib import Path

import pytest

from bridge.harness import (
    CLIENTS,
    make_agent,
    make_hook,
    make_json_command,
    make_rule,
    make_specific_output_command,
)

WITH_PROMPTS = [client for client in CLIENTS if client != "antigravity"]


def make_context_response(client, event, text):
    """The one form in which the client passes text to the model."""
    native_event = (
        {"UserPromptSubmit": "BeforeAgent", "PostToolUse": "AfterTool"}.get(event) if client == "gemini" else None
    )
    return {
        "cursor": {"additional_context": text},
        "opencode": {"context": text},
        "copilot": {"additionalContext": text},
        "antigravity": {"injectSteps": [{"userMessage": text}]},
    }.get(client, {"hookSpecificOutput": {"hookEventName": native_event or event, "additionalContext": text}})


@pytest.mark.parametrize("client", CLIENTS)
def test_session_start_accepts_plain_and_json_context(build_bridge, client):
    plain = make_hook("SessionStart", "echo '[demo] one'", "startup|clear")
    others = (
        make_hook("SessionStart", make_specific_output_command("SessionStart", additionalContext="two")),
        make_hook("SessionStart", "echo 3", "resume"),
    )
    harness, event = build_bridge(client, plain, *others), "SessionStart"
    response = harness.send_event(event, source="new" if client == "copilot" else "startup")
    if client == "gemini":
        event = "UserPromptSubmit"
        response = harness.send_event(event, prompt="hello")
    assert response == make_context_response(client, event, "[demo] one\n\ntwo")


def test_gemini_defers_start_context_to_first_allowed_prompt(build_bridge):
    guard = make_hook("UserPromptSubmit", "if grep -q secret; then exit 2; fi")
    harness = build_bridge(
        "gemini", make_hook("SessionStart", "echo hello"), guard, rules=[make_rule("units", "Metric.")]
    )
    assert harness.send_event("SessionStart", source="startup") == {}  # context here turns slash commands off
    assert harness.send_event("UserPromptSubmit", prompt="a secret")["decision"] == "deny"
    assert harness.send_event("UserPromptSubmit", prompt="one", session_id="another") == {}
    expected = "hello\n\nRule units of the plugin demo:\n\nMetric."
    for prompt in ("denied by another plugin", "one"):
        response = harness.send_event("UserPromptSubmit", prompt=prompt)
        assert response == make_context_response("gemini", "UserPromptSubmit", expected)
    assert harness.send_event("Stop") == {}
    assert harness.send_event("UserPromptSubmit", prompt="two") == {}


def test_gemini_sends_start_context_immediately_without_cache(build_bridge):
    harness = build_bridge("gemini", rules=[make_rule("units", "Metric.")])
    harness.env["XDG_CACHE_HOME"] = harness.env["LOCALAPPDATA"] = str(harness.project / "a.txt")
    assert "Metric." in harness.send_event("SessionStart", source="startup")["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("client", CLIENTS)
def test_exit_2_on_session_start_does_not_block(build_bridge, client):
    assert build_bridge(client, make_hook("SessionStart", "echo no >&2; exit 2")).send_event("SessionStart").keys() <= {
        "systemMessage",
        "notice",
    }


@pytest.mark.parametrize("client", WITH_PROMPTS)
def test_prompt_hook_adds_context_or_blocks(build_bridge, client):
    harness = build_bridge(
        client, make_hook("UserPromptSubmit", "if grep -q secret; then echo no >&2; exit 2; else echo hint; fi")
    )
    assert harness.send_event("UserPromptSubmit", prompt="hello") == make_context_response(
        client, "UserPromptSubmit", "hint"
    )
    assert harness.send_event("UserPromptSubmit", prompt="a secret") == {
        "cursor": {"continue": False, "user_message": "no"},
        "gemini": {"decision": "deny", "reason": "no"},
        "opencode": {"block": "no"},
    }.get(client, {"decision": "block", "reason": "no"})


@pytest.mark.parametrize("client", WITH_PROMPTS)
def test_feedback_does_not_replace_tool_result(build_bridge, client):
    hooks = make_hook("PostToolUse", "echo lint >&2; exit 2"), make_hook("PostToolUse", "echo never shown")
    assert build_bridge(client, *hooks).call_write("a.txt", "PostToolUse") == make_context_response(
        client, "PostToolUse", "lint"
    )


def test_gemini_failure_feedback_includes_error(build_bridge):
    harness = build_bridge(
        "gemini",
        make_hook("PostToolUseFailure", make_specific_output_command("PostToolUseFailure", additionalContext="try b")),
    )
    response = harness.call_write(
        "a", "PostToolUse", tool_response={"llmContent": "no room", "error": {"message": "full"}}
    )
    assert response == {"decision": "deny", "reason": "no room\n\ntry b"}


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    "blocking_command", ["echo more >&2; exit 2", make_json_command({"decision": "block", "reason": "more"})]
)
def test_stop_hook_continues_turn_once(build_bridge, client, blocking_command):
    harness = build_bridge(
        client,
        make_hook("Stop", f"""if grep -q '"stop_hook_active":true'; then echo fine; else {blocking_command}; fi"""),
    )

    def send_stop(is_repeated):
        state = {"cursor": {"loop_count": int(is_repeated)}, "antigravity": {}}.get(
            client, {"stop_hook_active": is_repeated}
        )
        return harness.send_event("Stop", **state)

    assert send_stop(is_repeated=False) == {
        "cursor": {"followup_message": "more"},
        "gemini": {"decision": "deny", "reason": "more"},
        "opencode": {"block": "more"},
        "antigravity": {"decision": "continue", "reason": "more"},
    }.get(client, {"decision": "block", "reason": "more"})
    assert send_stop(is_repeated=True) == {}


def test_continue_false_overrides_stop_hook_block(build_bridge):
    harness = build_bridge(
        "codex",
        make_hook("Stop", "exit 2"),
        make_hook("Stop", make_json_command({"continue": False, "stopReason": "enough"})),
    )
    assert harness.send_event("Stop") == {"continue": False, "stopReason": "enough"}


@pytest.mark.parametrize(
    ("client", "event", "fields"),
    [
        ("cursor", "Stop", {"status": "aborted"}),
        ("copilot", "Stop", {"agent_id": "a"}),
        ("copilot", "UserPromptSubmit", {"agent_id": "a", "prompt": "go"}),
        ("gemini", "PreCompact", {"trigger": "auto"}),
        ("gemini", "PreToolUse", {"tool_name": "complete_task", "tool_input": {}}),
        ("cursor", "PreToolUse", {"tool_name": "MCP:look", "tool_input": {}}),
    ],
)
def test_hook_is_skipped_without_claude_code_equivalent(build_bridge, client, event, fields):
    harness = build_bridge(client, make_hook(event))
    assert harness.send_event(event, **fields) == {}
    assert harness.recorded_payloads == []


@pytest.mark.parametrize("client", ["copilot", "cursor", "gemini"])
def test_stop_feedback_does_not_trigger_prompt_hooks(build_bridge, client):
    harness = build_bridge(client, make_hook("Stop", "echo more >&2; exit 2"), make_hook("UserPromptSubmit"))
    harness.send_event("Stop")
    for prompt in ("more", "hello"):
        harness.send_event("UserPromptSubmit", prompt=prompt)
    assert [payload["prompt"] for payload in harness.recorded_payloads] == ["hello"]


def test_gemini_agent_tool_triggers_subagent_start(build_bridge):
    start = make_hook(
        "SubagentStart", make_specific_output_command("SubagentStart", additionalContext="be brief"), "demo:Scout"
    )
    harness = build_bridge("gemini", start, agents=[make_agent("Scout")])
    task = {"agent_name": "scout", "prompt": "look"}
    assert harness.call_tool("invoke_agent", task)["hookSpecificOutput"]["tool_input"] == task | {
        "prompt": "look\n\nbe brief"
    }
    assert harness.call_tool("invoke_agent", task | {"agent_name": "generalist"}) == {}


def test_codex_grants_permission_only_if_every_file_is_allowed(build_bridge):
    allow = make_specific_output_command("PermissionRequest", decision={"behavior": "allow"})
    harness = build_bridge("codex", make_hook("PermissionRequest", allow, **{"if": "Write(src/**)"}))
    assert harness.call_write("src/x", "PermissionRequest")["hookSpecificOutput"]["decision"] == {"behavior": "allow"}
    assert harness.call_write("src/x\n+x\n*** Add File: y", "PermissionRequest") == {}


def test_cursor_oversized_context_is_truncated_and_stored(build_bridge):
    text = build_bridge("cursor", make_hook("SessionStart", "seq 5000")).send_event("SessionStart")[
        "additional_context"
    ]
    assert text.startswith("1\n2\n") and len(text) < 10_000
    assert Path(re.search(r"all of it in (.*)\]", text)[1]).read_text().endswith("\n5000")
