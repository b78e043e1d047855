"""The JavaScript half of OpenCode's protocol adapter, under Node, with stubs for OpenCode's objects."""

from bridge.harness import RECORD_COMMAND, make_agent, make_hook, make_specific_output_command
from bridge.modules import REQUIRES_NODE, run_module

pytestmark = REQUIRES_NODE

CLIENT_STUB = """
const prompts = []
const client = {
  tui: { showToast: async () => {} },
  session: {
    get: async ({ path }) => ({ data: { parentID: path.id === "child" ? "main" : undefined } }),
    prompt: ({ path, body }) => (
      prompts.push(body.parts[0].text), emitEvent("chat.message", { sessionID: path.id }, { message: {}, ...body })
    ),
  },
}
const plugins = []
const loadPlugin = () => plugins.push(bridgeHooks({ client, directory: process.cwd() }, root, registrations))
loadPlugin()
async function emitEvent(name, input, output) {
  for (const plugin of plugins) await plugin[name](input, output)
}
async function sendMessage(sessionID, text, agent = "build") {
  const parts = [{ type: "text", text }]
  await emitEvent("chat.message", { sessionID }, { message: { agent }, parts })
  return parts[0].text
}
const runBash = (sessionID, args) =>
  emitEvent("tool.execute.before", { tool: "bash", sessionID }, { args }).then(() => args, (error) => error.message)
const finishTurn = (sessionID) =>
  Promise.all(plugins.map((plugin) => plugin.event({
    event: { type: "message.part.updated", properties: { part: { sessionID, type: "step-finish", reason: "stop" } } },
  })))
"""


def run_scenario(harness, scenario):
    return run_module(harness, CLIENT_STUB, scenario)


def test_denial_throws_and_rewrite_mutates_arguments(build_bridge):
    rewrite = make_hook(
        "PreToolUse",
        make_specific_output_command("PreToolUse", updatedInput={"command": "ls -l"}),
        **{"if": "Bash(ls)"},
    )
    harness = build_bridge("opencode", rewrite, make_hook("PreToolUse", "echo no >&2; exit 2", **{"if": "Bash(rm *)"}))
    scenario = 'return [await runBash("main", { command: "rm x" }), await runBash("main", { command: "ls" })]'
    assert run_scenario(harness, scenario) == ["Blocked by a hook: no", {"command": "ls -l"}]


def test_missing_shell_blocks_tools_but_not_prompts(build_bridge):
    harness = build_bridge("opencode", make_hook("PreToolUse"), make_hook("UserPromptSubmit"))
    harness.env["PATH"] = str(harness.project)
    deny_reason, prompt = run_scenario(
        harness, 'return [await runBash("main", { command: "ls" }), await sendMessage("main", "hello")]'
    )
    assert "cannot run, so this call is blocked" in deny_reason
    assert prompt == "hello"


def test_stop_hook_blocks_once_per_prompt_in_main_session(build_bridge):
    gate = make_hook("Stop", """grep -q '"stop_hook_active":true' || { echo more >&2; exit 2; }""")
    scenario = """
        await sendMessage("child", "task"); await finishTurn("child")
        for (const prompt of ["one", "two"]) {
          await sendMessage("main", prompt); await finishTurn("main"); await finishTurn("main")
        }
        return prompts
    """
    assert run_scenario(build_bridge("opencode", gate), scenario) == ["more", "more"]


def test_stop_feedback_skips_prompt_hooks_of_other_plugins(build_bridge):
    gate = make_hook("Stop", """grep -q '"stop_hook_active":true' || { echo "more $$" >&2; exit 2; }""")
    harness = build_bridge("opencode", gate, make_hook("UserPromptSubmit"))
    scenario = """
        loadPlugin(); await sendMessage("main", "go"); await finishTurn("main"); await finishTurn("main")
        return prompts.length
    """
    assert run_scenario(harness, scenario) == 2
    assert [payload["prompt"] for payload in harness.recorded_payloads] == ["go", "go"]


def test_subagent_calls_have_identity_and_skip_prompt_hooks(build_bridge):
    harness = build_bridge(
        "opencode", make_hook("PreToolUse"), make_hook("UserPromptSubmit"), agents=[make_agent("Scout")]
    )
    run_scenario(harness, 'await sendMessage("child", "task", "scout"); return runBash("child", { command: "ls" })')
    assert [
        (payload["session_id"], payload["agent_id"], payload["agent_type"]) for payload in harness.recorded_payloads
    ] == [("main", "child", "demo:Scout")]


def test_tool_error_is_a_failure_event_unless_a_hook_denied_the_call(build_bridge):
    harness = build_bridge("opencode", make_hook("PostToolUseFailure", f"{RECORD_COMMAND}; echo HINT >&2; exit 2"))
    scenario = """
        await sendMessage("main", "go")
        for (const error of ["Blocked by a hook: no", "File not found"]) {
          const state = { status: "error", input: { filePath: "/a" }, error }
          const part = { sessionID: "main", type: "tool", tool: "read", state }
          await emitEvent("event", { event: { type: "message.part.updated", properties: { part } } })
        }
        const system = []
        for (const _ of [1, 2]) await emitEvent("experimental.chat.system.transform", { sessionID: "main" }, { system })
        return system
    """
    assert run_scenario(harness, scenario) == ["HINT"]
    assert [(each["tool_name"], each["error"]) for each in harness.recorded_payloads] == [("Read", "File not found")]


def test_session_end_runs_once_and_only_for_a_started_main_session(build_bridge):
    harness = build_bridge("opencode", make_hook("SessionEnd"))
    scenario = """
        await emitEvent("dispose")
        await sendMessage("main", "go"); await sendMessage("child", "task")
        await emitEvent("dispose"); await emitEvent("dispose")
        return null
    """
    run_scenario(harness, scenario)
    assert [payload["session_id"] for payload in harness.recorded_payloads] == ["main"]
