import pytest

from bridge.harness import GeminiLogs, make_rule
from portkit.bridge.calls import get_utf16_length


def get_contexts(responses):
    return [response["hookSpecificOutput"]["additionalContext"] for response in responses if response]


@pytest.mark.parametrize("event", ["SessionStart", "SubagentStart"])
@pytest.mark.parametrize("client", ["claude", "codex"])
def test_always_on_rules_are_delivered_at_start(build_bridge, client, event):
    harness = build_bridge(
        client, rules=[make_rule("units", "Metric. See ${CLAUDE_PLUGIN_ROOT}/u.md\n"), make_rule("py", "UTC", "*.py")]
    )
    assert get_contexts(harness.send_to_all(event)) == [
        f"Rule units of the plugin demo:\n\nMetric. See {harness.root}/u.md"
    ]


def test_long_rules_are_split_within_context_limit(build_bridge):
    lines = [f"line-{number}-" + "🙂" * 40 for number in range(300)]
    rules = [
        make_rule("long", "\n".join(lines)),
        make_rule("roots", "${CLAUDE_PLUGIN_ROOT}/x\n" * 400),
        make_rule("short", "last"),
    ]
    texts = get_contexts(build_bridge("claude", rules=rules).send_to_all("SessionStart"))
    assert max(map(get_utf16_length, texts)) <= 10_000
    delivered_lines = "\n".join(texts).splitlines()
    assert [line for line in delivered_lines if line.startswith("line-")] == lines
    assert sum(line.endswith("/x") for line in delivered_lines) == 400 and delivered_lines[-1] == "last"


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
def test_scoped_rule_is_delivered_once_per_session(build_bridge, client):
    harness = build_bridge(client, rules=[make_rule("py", "Log in UTC.", "src/**/*.{py,pyi}")])

    def has_rule(response):
        return "Log in UTC." in "".join(get_contexts([response]))

    assert not has_rule(harness.call_write("other.py", "PostToolUse"))
    assert not has_rule(harness.call_shell("cat a.txt", "PostToolUse"))
    assert has_rule(harness.call_shell("cd src && cat deep/b.py", "PostToolUse"))
    assert not has_rule(harness.call_write("src/c.py", "PostToolUse"))
    assert has_rule(harness.call_write("src/c.py", "PostToolUse", session_id="s2"))
    assert has_rule(harness.call_write("src/c.py", "PostToolUse", agent_id="child"))
    harness.send_event("SessionStart", source="resume")
    assert not has_rule(harness.call_write("src/c.py", "PostToolUse"))
    harness.send_event("SessionStart", source="compact")
    assert has_rule(harness.call_write("src/c.py", "PostToolUse"))


def test_gemini_delivers_rule_once_to_each_agent(build_bridge):
    harness = build_bridge("gemini", rules=[make_rule("py", "Log in UTC.", "*.py")])
    logs = GeminiLogs(harness)
    assert [bool(harness.call_write("a.py", "PostToolUse")) for _ in "12"] == [True, False]
    logs.schedule_calls(None, "2027", ("invoke_agent", {"agent_name": "generalist", "prompt": "look"}))
    logs.schedule_calls("x", "2028", ("write_file", {}), prompt="look")
    responses = [harness.call_write("a.py", "PostToolUse", transcript_path=logs.main_path) for _ in "12"]
    assert list(map(bool, responses)) == [True, False]


@pytest.mark.parametrize(("body", "expected"), [("Return Vec<T>.", ["weakened"]), ("Return a vector.", [])])
def test_gemini_reports_scoped_rule_with_angle_brackets(build_bridge, body, expected):
    findings = build_bridge("gemini", rules=[make_rule("rust", body, "*.rs")]).report.findings
    assert [finding.rule.id for finding in findings] == expected
