"""Cline's plugin and protocol adapter, under Node, with stubs for Cline's objects."""

import json

import pytest

from bridge.harness import RECORD_COMMAND, make_agent, make_hook, make_patch, make_specific_output_command
from bridge.modules import REQUIRES_NODE, run_module

pytestmark = REQUIRES_NODE

CLIENT_STUB = """
const { setup, hooks } = createModule({ name: "demo", root, userOnlySkills: ["burn"], registrations })
const builders = []
setup({ registerMessageBuilder: (builder) => builders.push(builder) }, { cwd: process.cwd() })
const main = { agentId: "main" }
const callToolOnce = (toolName, input, snapshot = main) => hooks.beforeTool({ snapshot, toolCall: { toolName }, input })
async function callTool(...parameters) {
  const response = await callToolOnce(...parameters)
  return response.reason === PENDING_REASON ? callTool(...parameters) : (response.reason ?? response.input)
}
async function startRun(text, snapshot = main) {
  const messages = [{ id: text, role: "user", content: [{ type: "text", text }] }]
  await hooks.beforeRun({ snapshot: { ...snapshot, messages } })
  await builders[0].build([])
}
"""


def run_scenario(harness, scenario):
    return run_module(harness, CLIENT_STUB, scenario)


def record_calls(build_bridge, tool, *inputs):
    harness = build_bridge("cline", make_hook("PreToolUse"))
    run_scenario(harness, f'for (const input of {json.dumps(inputs)}) await callTool("{tool}", input); return null')
    return harness, [(payload["tool_name"], payload["tool_input"]) for payload in harness.recorded_payloads]


def test_guard_receives_every_form_of_command(build_bridge):
    inputs = (
        "a",
        ["b", "c"],
        {"cmd": "d"},
        {"commands": 1, "command": "e"},
        {"commands": [{"command": "f", "args": ["g h"]}]},
    )
    _, calls = record_calls(build_bridge, "run_commands", *inputs)
    assert calls == [("Bash", {"command": command}) for command in ("a", "b", "c", "d", "e", "f 'g h'")]


def test_guard_receives_every_form_of_path(build_bridge):
    inputs = (
        "a",
        {"files": [{"path": "b"}, {"filePath": "c"}, "d"]},
        {"file_paths": "e"},
        {"paths": {"file_path": "f"}},
    )
    harness, calls = record_calls(build_bridge, "read_files", *inputs)
    assert calls == [("Read", {"file_path": str(harness.project / name)}) for name in "abcdef"]


def test_editor_is_write_unless_it_changes_existing_file(build_bridge):
    inputs = (
        {"path": "new.txt", "new_text": "x"},
        {"path": "new.txt", "old_text": "one", "new_text": "x"},
        {"path": "a.txt", "old_text": "one", "new_text": "x"},
        {"path": "a.txt", "insert_line": 1, "new_text": "x"},
    )
    _, calls = record_calls(build_bridge, "editor", *inputs)
    assert [tool for tool, _ in calls] == ["Write", "Write", "Edit", "Edit"]
    assert {arguments.get("content") or arguments["new_string"] for _, arguments in calls} == {"x"}


def test_guard_receives_both_forms_of_patch(build_bridge):
    patch = make_patch("*** Add File: b.txt", "+x")
    harness, calls = record_calls(build_bridge, "apply_patch", patch, {"input": patch})
    assert calls == [("Write", {"file_path": str(harness.project / "b.txt"), "content": "x\n"})] * 2


@pytest.mark.parametrize("tool", ["run_commands", "read_files", "search_codebase", "fetch_web_content", "editor"])
def test_call_in_unknown_form_is_blocked(build_bridge, tool):
    harness = build_bridge("cline", make_hook("PreToolUse", "true"))
    assert run_scenario(harness, f'return callTool("{tool}", {{ other: "x" }})').startswith("Blocked by a hook")


def test_rewrites_of_several_commands_combine(build_bridge):
    hooks = [
        make_hook(
            "PreToolUse",
            make_specific_output_command("PreToolUse", updatedInput={"command": f"{name} -l"}),
            **{"if": f"Bash({name})"},
        )
        for name in ("ls", "wc")
    ]
    scenario = 'return callTool("run_commands", { commands: ["ls", "pwd", "wc"] })'
    assert run_scenario(build_bridge("cline", *hooks), scenario) == {"commands": ["ls -l", "pwd", "wc -l"]}


def test_unfinished_guard_skips_call_and_runs_once(build_bridge):
    command = f'{RECORD_COMMAND}; until [ -e "$HOME/finish" ]; do sleep 0.1; done'
    harness = build_bridge("cline", make_hook("PreToolUse", command))
    scenario = """
        const { skip } = await callToolOnce("run_commands", "ls")
        spawnSync("touch", [`${process.env.HOME}/finish`])
        return [skip, await callTool("run_commands", "ls")]"""
    assert run_scenario(harness, scenario) == [True, "ls"]
    assert len(harness.recorded_payloads) == 1


def test_subagent_call_names_its_agent(build_bridge):
    harness = build_bridge("cline", make_hook("PreToolUse"), agents=[make_agent("pastry-cook")])
    scenario = """
        const child = { agentId: "child", parentAgentId: "main" }
        await callTool("subagent_pastry_cook", { prompt: "Bake" })
        await startRun("Bake", child)
        return callTool("run_commands", "ls", child)"""
    run_scenario(harness, scenario)
    delegation, call = harness.recorded_payloads
    assert (delegation["tool_name"], delegation["tool_input"]["subagent_type"]) == ("Agent", "demo:pastry-cook")
    assert (call["agent_id"], call["agent_type"]) == ("child", "demo:pastry-cook")


def test_blocked_prompt_is_omitted_from_later_requests(build_bridge):
    harness = build_bridge("cline", make_hook("UserPromptSubmit", "grep -q secret && exit 2; true"))
    scenario = """
        const request = { messages: [{ id: "secret" }, { id: "hi" }] }
        const prepareRequest = () => hooks.beforeModel({ snapshot: main, request })
        await startRun("secret")
        const { stop } = prepareRequest()
        await startRun("hi")
        return [stop, prepareRequest()]"""
    assert run_scenario(harness, scenario) == [True, {"messages": [{"id": "hi"}]}]


def test_model_loads_user_only_skill_only_after_user_typed_it(build_bridge):
    scenario = """
        const results = []
        for (const prompt of ["burn it", "/burn it"]) {
          await startRun(prompt)
          results.push(await callTool("skills", { skill: " /Burn" }))
        }
        return results"""
    blocked, allowed = run_scenario(build_bridge("cline"), scenario)
    assert (blocked.startswith("Blocked by a hook"), allowed) == (True, {"skill": " /Burn"})
