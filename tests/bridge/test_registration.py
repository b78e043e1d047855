"""What the build registers, and what it reports."""

import json
import re

import pytest

from bridge.harness import CLIENTS, BridgeHarness, make_agent, make_hook, make_rule
from portkit.adapters import InstallMethod
from portkit.model import Kind
from portkit.render.output import SupportLevel

CMD_LAUNCHER = r".portkit-bridge\portkit_bridge\launch.cmd"


def test_registers_one_command_per_event_for_matched_tools(build_bridge):
    hooks = make_hook("PreToolUse", "a", "Bash", timeout=5), make_hook("PreToolUse", "b", "^(Write|Edit)$", timeout=20)
    harness = build_bridge(
        "gemini", *hooks, make_hook("PostToolUse", "c", **{"if": "Read(*.md)"}), make_hook("Stop", timeout=0.5)
    )
    assert [(each.event, each.matcher, each.is_guard) for each in harness.registrations] == [
        ("BeforeTool", "^(replace|run_shell_command|write_file)$", True),
        ("AfterTool", "^(read_file|read_many_files)$", False),
        ("AfterAgent", None, False),
    ]
    # The bridge enforces each hook's timeout. The client's timeout fails open, so it must be longer.
    assert [each.timeout for each in harness.registrations] == [90, 670, 11]


@pytest.mark.parametrize("client", CLIENTS)
def test_unused_bridge_is_not_copied_or_registered(build_bridge, client):
    harness = build_bridge(client, agents=[make_agent("free")])
    emulates_agents = harness.adapter.install_methods[InstallMethod.BUNDLE].emulates_agents
    assert bool(harness.output.files) is emulates_agents
    assert build_bridge(client).output.files == {}
    assert build_bridge(client, make_hook("PreToolUse", matcher="bash")).registrations == []


def test_restrictions_register_only_denied_tools(build_bridge):
    harness = build_bridge("codex", agents=[make_agent("reviewer", disallowedTools=["Write", "Edit"])])
    assert [each.matcher for each in harness.registrations if each.event == "PreToolUse"] == [
        "^(.*spawn_agent|apply_patch)$"
    ]
    assert harness.output.fates == {(Kind.AGENT, "reviewer"): SupportLevel.EMULATED}


def test_unenforceable_restriction_is_reported(build_bridge):
    [finding] = build_bridge("codex", agents=[make_agent("offline", disallowedTools=["WebSearch"])]).report.findings
    assert (finding.rule.id, finding.subject) == ("lost-restriction", "agent offline")


@pytest.mark.parametrize(("tools", "expected"), [(["Read"], ["unlisted-tool"]), (["Read", "WebSearch"], [])])
def test_web_search_outside_the_allow_list_is_reported(build_bridge, tools, expected):
    findings = build_bridge("codex", agents=[make_agent("reader", tools=tools)]).report.findings
    assert [finding.rule.id for finding in findings] == expected


def test_targets_can_share_plugin_root(tmp_path):
    files = {}
    for client in [*CLIENTS, "claude"]:
        rules = [make_rule("r", "text")] if client == "claude" else []
        for path, file in BridgeHarness(tmp_path / client, client, make_hook("Stop"), rules=rules).output.files.items():
            assert files.setdefault(path, file) == file, path
    assert ".portkit-bridge/codex.json" in files


@pytest.mark.parametrize("client", CLIENTS)
def test_command_has_no_characters_that_clients_rewrite(build_bridge, client):
    for each in build_bridge(client, make_hook("PreToolUse", "echo $HOME // /* x"), make_hook("Stop")).registrations:
        # Gemini CLI replaces `$NAME` only if it is in the environment, and PowerShell's own variables are not.
        allowed = r'\$(\{(env:)?KIT_ROOT\}|portkit[A-Z]\w+|LASTEXITCODE|global:|false)|"\\" <#"'
        assert not re.search(r"[$\\]|//|/\*", re.sub(allowed, "", each.command.replace(CMD_LAUNCHER, "")))


def test_config_preserves_dropped_hook(build_bridge):
    harness = build_bridge("codex", make_hook("Notification", "beep", "idle_prompt", timeout=3))
    [entry] = json.loads((harness.root / ".portkit-bridge/codex.json").read_text())["hooks"]
    assert (entry["event"], entry["matcher"]) == ("Notification", "idle_prompt")
    assert entry["handler"] == {"type": "command", "command": "beep", "timeout": 3}


def test_overrides_change_hook_command(build_bridge):
    harness = build_bridge("codex", make_hook("PreToolUse", "true", overrides={"codex": {"command": "exit 2"}}))
    assert harness.get_deny_reason(harness.call_shell("ls"))


SCRIPT = 'sh "${CLAUDE_PLUGIN_ROOT}/g.sh"'


@pytest.mark.parametrize(
    ("client", "lossy", "support_level", "rule_id", "words"),
    [
        ("codex", make_hook("Notification"), SupportLevel.DROPPED, "dropped", "lacks this event, so it never runs"),
        (
            "codex",
            make_hook("PreToolUse", type="prompt"),
            SupportLevel.DROPPED,
            "lost-restriction",
            "would block is allowed",
        ),
        ("codex", make_hook("Stop", type="mcp_tool"), SupportLevel.DROPPED, "lost-restriction", "mcp_tool hooks"),
        (
            "codex",
            make_hook("PreToolUse", matcher="WebFetch"),
            SupportLevel.DROPPED,
            "lost-restriction",
            "no WebFetch call",
        ),
        (
            "codex",
            make_hook("PreToolUse", matcher="Web.*"),
            SupportLevel.WEAKENED,
            "lost-restriction",
            "no WebFetch or WebSearch",
        ),
        (
            "cursor",
            make_hook("PreToolUse", matcher="Bash|Glob"),
            SupportLevel.WEAKENED,
            "lost-restriction",
            "no Glob call",
        ),
        (
            "codex",
            make_hook("PreToolUse", matcher="Read"),
            SupportLevel.WEAKENED,
            "lost-restriction",
            "read through the shell",
        ),
        (
            "cursor",
            make_hook("PreToolUse", SCRIPT),
            SupportLevel.WEAKENED,
            "lost-restriction",
            "`agent_type` is absent",
        ),
        ("codex", make_hook("SessionEnd", timeout=30), SupportLevel.WEAKENED, "weakened", "after 3 seconds"),
        ("gemini", make_hook("Stop", asyncRewake=True), SupportLevel.WEAKENED, "weakened", "idle session"),
        ("antigravity", make_hook("UserPromptSubmit"), SupportLevel.DROPPED, "lost-restriction", "lacks this event"),
    ],
)
def test_loss_finding_names_hook_and_consequence(build_bridge, client, lossy, support_level, rule_id, words):
    harness = build_bridge(client, lossy, files={"g.sh": "jq -r .agent_type"})
    [finding] = harness.report.findings
    assert (finding.rule.id, finding.subject) == (rule_id, f"hook {lossy.name}")
    assert words in finding.text
    assert harness.output.fates == {(Kind.HOOK, lossy.name): support_level}


@pytest.mark.parametrize("client", ["codex", "cursor", "gemini", "opencode", "copilot"])
def test_supported_guard_has_no_finding(build_bridge, client):
    guard = make_hook("PreToolUse", SCRIPT, "Bash|Write|Edit|MultiEdit|NotebookEdit")
    assert build_bridge(client, guard, files={"g.sh": "jq -r .tool_input.file_path # the task"}).report.findings == []


@pytest.mark.parametrize(
    ("client", "hook", "expected"),
    [
        ("codex", make_hook("PreToolUse", """echo '{"permissionDecision": "allow"}'""", "Write"), "`allow`"),
        ("copilot", make_hook("PreToolUse", r'echo "{\"permissionDecision\": \"defer\"}"'), "`defer`"),
        ("codex", make_hook("SessionStart", "jq -n {watchPaths:[]}"), "`watchPaths`"),
        ("codex", make_hook("PermissionRequest", "jq -n {updatedPermissions:[]}"), "`updatedPermissions`"),
        ("gemini", make_hook("Stop", "jq -n {terminalSequence:1}"), "`terminalSequence`"),
        ("codex", make_hook("PreCompact", "test -f saved || exit 2"), "cannot block"),
        ("gemini", make_hook("SessionStart", "true", "startup|compact"), "after a compaction"),
    ],
)
def test_ignored_response_or_source_is_a_note(build_bridge, client, hook, expected):
    harness = build_bridge(client, hook)
    [finding] = harness.report.findings
    assert expected in finding.text
    assert harness.output.fates == {(Kind.HOOK, hook.name): SupportLevel.EMULATED}


@pytest.mark.parametrize(("client", "expected"), [("copilot", SupportLevel.WEAKENED), ("codex", SupportLevel.EMULATED)])
def test_hook_for_compaction_alone_needs_a_client_that_reports_it(build_bridge, client, expected):
    hook = make_hook("SessionStart", "true", "compact")
    assert build_bridge(client, hook).output.fates == {(Kind.HOOK, hook.name): expected}
