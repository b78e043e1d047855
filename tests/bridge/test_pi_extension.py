"""Pi's extension and protocol adapter, under Node, with stubs for Pi's objects."""

import shutil

import pytest

from bridge.components import make_command
from bridge.harness import RECORD_COMMAND, make_hook, make_specific_output_command
from bridge.modules import REQUIRES_NODE, run_module
from portkit.model import Kind
from portkit.render.hooks.config import RUNTIME_DIRECTORY

pytestmark = REQUIRES_NODE

CLIENT_STUB = """
const handlers = {}
const messages = []
const sessionManager = { getSessionId: () => "s1", getEntries: () => [] }
const context = { cwd: process.cwd(), hasUI: false, ui: { notify() {} }, sessionManager }
createModule({ name: "demo", root, registrations })({
  on: (event, handler) => (handlers[event] = handler),
  sendMessage: ({ content }, options) => messages.push({ content, ...options }),
})
const emitEvent = async (event, fields) => (await handlers[event](fields, context)) ?? null
const callTool = async (toolName, input) => (await emitEvent("tool_call", { toolName, input }))?.reason ?? input
"""


def run_scenario(harness, scenario):
    return run_module(harness, CLIENT_STUB, scenario)


def test_guard_receives_each_replacement_of_an_edit(build_bridge):
    harness = build_bridge("pi", make_hook("PreToolUse", RECORD_COMMAND, "Edit"))
    edits = '[{ oldText: "a", newText: "b" }, { oldText: "c", newText: "d" }]'
    run_scenario(harness, f'return callTool("edit", {{ path: "a.txt", edits: {edits} }})')
    common = {"file_path": str(harness.project / "a.txt"), "replace_all": False}
    assert [payload["tool_input"] for payload in harness.recorded_payloads] == [
        {"old_string": "a", "new_string": "b", **common},
        {"old_string": "c", "new_string": "d", **common},
    ]


def test_hook_rewrites_single_replacement(build_bridge):
    updated = {"file_path": "/b.txt", "old_string": "a", "new_string": "z"}
    harness = build_bridge(
        "pi", make_hook("PreToolUse", make_specific_output_command("PreToolUse", updatedInput=updated))
    )
    result = run_scenario(
        harness, 'return callTool("edit", { path: "a.txt", edits: [{ oldText: "a", newText: "b" }] })'
    )
    assert result == {"path": "/b.txt", "edits": [{"oldText": "a", "newText": "z"}]}


@pytest.mark.parametrize("tool", ["read", "write"])
def test_guard_receives_file_url_as_path(build_bridge, tool):
    harness = build_bridge("pi", make_hook("PreToolUse"))
    run_scenario(harness, f'return callTool("{tool}", {{ path: "{(harness.project / "a.txt").as_uri()}" }})')
    assert harness.recorded_payloads[0]["tool_input"] == {"file_path": str(harness.project / "a.txt")}


@pytest.mark.parametrize(
    ("decision", "has_ui", "answer", "is_allowed"),
    [
        ("ask", "true", "true", True),
        ("ask", "true", "false", False),
        ("ask", "false", "true", False),
        ("deny", "true", "true", False),
    ],
)
def test_only_user_approval_allows_call_after_ask(build_bridge, decision, has_ui, answer, is_allowed):
    command = make_specific_output_command("PreToolUse", permissionDecision=decision, permissionDecisionReason="Why")
    scenario = f"""
        Object.assign(context, {{ hasUI: {has_ui}, ui: {{ confirm: async () => {answer} }} }})
        return callTool("bash", {{ command: "ls" }})"""
    result = run_scenario(build_bridge("pi", make_hook("PreToolUse", command)), scenario)
    assert result == {"command": "ls"} if is_allowed else result.startswith("Blocked by a hook: Why")


@pytest.mark.parametrize("setup", ["", 'context.cwd = "missing"', 'context.cwd = "a.txt"'])
def test_guard_fails_closed_if_bridge_cannot_start(build_bridge, setup):
    harness = build_bridge("pi", make_hook("PreToolUse", "true"))
    if not setup:
        shutil.rmtree(harness.root / RUNTIME_DIRECTORY)
    assert run_scenario(harness, f'{setup}; return callTool("bash", {{ command: "ls" }})').startswith("Blocked by")


def test_blocked_prompt_does_not_reach_model(build_bridge):
    harness = build_bridge("pi", make_hook("UserPromptSubmit", "grep -q secret && exit 2; echo CONTEXT"))
    scenario = (
        'return [await emitEvent("input", { text: "a secret" }), await emitEvent("input", { text: "hi" }), messages]'
    )
    assert run_scenario(harness, scenario) == [
        {"action": "handled"},
        None,
        [{"content": "CONTEXT", "deliverAs": "nextTurn"}],
    ]


def test_stop_hook_skips_aborted_turn_and_resets_at_next_prompt(build_bridge):
    harness = build_bridge("pi", make_hook("Stop", f"{RECORD_COMMAND}; exit 2"))
    scenario = """
        const settleTurn = (outcome) => emitEvent("agent_before_settle", { entries: [], outcome })
        for (const outcome of ["aborted", "completed", "completed"]) await settleTurn(outcome)
        await emitEvent("input", { text: "hi" })
        return (await settleTurn("completed")).continue"""
    assert run_scenario(harness, scenario) is True
    assert [payload["stop_hook_active"] for payload in harness.recorded_payloads] == [False, True, False]


@pytest.mark.parametrize(("reason", "is_active"), [("reload", True), ("resume", False), ("startup", False)])
def test_skill_guard_stays_active_only_after_reload(build_bridge, reason, is_active):
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "exit 2"}]}]}
    harness = build_bridge("pi", agents=[make_command("freeze", "Freeze.\n", kind=Kind.SKILL, hooks=hooks)])
    scenario = f"""
        await emitEvent("tool_result", {{ toolName: "read", input: {{ path: "skills/freeze/SKILL.md" }}, content: [] }})
        const isBlocked = async () => typeof (await callTool("bash", {{ command: "ls" }})) === "string"
        const wasBlocked = await isBlocked()
        sessionManager.getEntries = () => [{{ type: "message" }}]
        await emitEvent("session_start", {{ reason: "{reason}" }})
        return [wasBlocked, await isBlocked()]"""
    assert run_scenario(harness, scenario) == [True, is_active]
