"""The emulated hook protocol in the real clients: one test for each feature, on one session for each installation.

Claude Code runs the same assertions, so they state its behavior.
"""

import json
import shlex
from typing import NamedTuple

import pytest

from clients.required import require_clients
from portkit import api
from portkit.adapters import InstallMethod
from portkit.findings import Report
from portkit.install.operations import install_plugins
from portkit.install.root import InstallRoot
from portkit.verify.actions import Delegate, Shell, Write
from portkit.verify.scratch import Scratch, Session
from portkit.verify.script import FINAL_MESSAGE
from support import write_tree

pytestmark = pytest.mark.client

CLIENTS = ("claude", "codex", "copilot", "gemini", "opencode")
FAST_CLIENTS = ("claude", "codex", "copilot")
START_CONTEXT = "End with <result>OK</result> and run make 2>&1."

RECORD_SCRIPT = """\
import json, os, sys

payload = json.load(sys.stdin)
if payload["hook_event_name"] == "Stop" and os.path.exists(payload["transcript_path"]):
    payload["transcript"] = [json.loads(line) for line in open(payload["transcript_path"])]
payload.setdefault("agent_type", None)
payload["is_subagent_finished"] = os.path.exists("by-worker.txt")
with open(os.path.expanduser("~/payloads.jsonl"), "a") as file:
    file.write(json.dumps(payload) + "\\n")
"""


def make_group(command, matcher="", **fields):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **fields}]}


def make_output_command(event, **fields):
    return f"echo {shlex.quote(json.dumps({'hookSpecificOutput': {'hookEventName': event, **fields}}))}"


RECORD_COMMAND = 'python3 -S "${CLAUDE_PLUGIN_ROOT}/record.py"'
REDACTION = {"stdout": "REDACTED-OUTPUT", "stderr": "", "interrupted": False}
HOOKS = {
    "SessionStart": [
        make_group(f'[ -n "$COPILOT_CLI" ] || {make_output_command("SessionStart", additionalContext=START_CONTEXT)}')
    ],
    "PreToolUse": [
        make_group(RECORD_COMMAND, "Write"),
        make_group(make_output_command("PreToolUse", additionalContext="TOOL-CONTEXT"), **{"if": "Bash(true *)"}),
    ],
    "PostToolUse": [
        make_group(RECORD_COMMAND, "Bash|Agent"),
        make_group(make_output_command("PostToolUse", updatedToolOutput=REDACTION), **{"if": "Bash(cat *)"}),
        make_group("echo LATE-FEEDBACK >&2; exit 2", asyncRewake=True, **{"if": "Bash(true *)"}),
    ],
    "PostToolUseFailure": [make_group(RECORD_COMMAND, "Bash")],
    "SubagentStart": [make_group(make_output_command("SubagentStart", additionalContext="AGENT-CONTEXT"))],
    "SubagentStop": [make_group("""grep -q '"stop_hook_active":true' || { echo AGENT-FEEDBACK >&2; exit 2; }""")],
    "Stop": [make_group(f"sleep 0.3; {RECORD_COMMAND}")],  # Claude Code writes its transcript asynchronously.
    "SessionEnd": [make_group(RECORD_COMMAND)],
}
AGENT_HOOKS = {"PreToolUse": [make_group("echo AGENT-DENIAL >&2; exit 2", **{"if": "Bash(touch *)"})]}
PLUGIN = {
    "plugin.yaml": "name: demo\nversion: 1.0.0\ndescription: Uses the whole hook protocol.\n",
    "hooks.yaml": json.dumps(HOOKS),
    "record.py": RECORD_SCRIPT,
    "agents/worker.md": f"---\n{json.dumps({'description': 'Works.', 'hooks': AGENT_HOOKS})}\n---\nWork.\n",
}


class Scenario(NamedTuple):
    client: str
    install_method: InstallMethod
    scratch: Scratch
    session: Session
    steps: dict
    payloads: list

    def list_payloads(self, event, tool=None):
        return [each for each in self.payloads if (each["hook_event_name"], each.get("tool_name")) == (event, tool)]


def install_plugin(scratch, client, install_method, files=PLUGIN):
    """Return the prefix of the plugin's names in `client`."""
    source = write_tree(scratch.root / "source", files)
    write_tree(scratch.project, {"data.txt": "SENSITIVE-VALUE\n"})
    scratch.commit_project()
    if install_method is InstallMethod.BUNDLE:
        assert api.build(source, targets=[client], out=scratch.root / "dist").written
        scratch.add_bundle(client, scratch.root / "dist" / client, "demo")
    else:
        root = InstallRoot(install_method, scratch.project, scratch.home)
        install_plugins(root, api.load(source)[0].plugins, [client], Report())
    is_prefixed = install_method is InstallMethod.BUNDLE and client in ("claude", "codex", "copilot")
    return "demo:" if is_prefixed or (client, install_method) == ("claude", InstallMethod.USER) else ""


def read_payloads(scratch):
    return [json.loads(line) for line in (scratch.home / "payloads.jsonl").read_text().splitlines()]


def list_blocks(payload, block_type):
    contents = (record["message"]["content"] for record in payload["transcript"] if record["type"] == "assistant")
    return [block for content in contents for block in content if block["type"] == block_type]


def list_commands(payload):
    return [block["input"]["command"] for block in list_blocks(payload, "tool_use") if block["name"] == "Bash"]


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(
            (client, method),
            id=f"{client}-{method}",
            marks=[] if client in FAST_CLIENTS and method is InstallMethod.PROJECT else [pytest.mark.extended],
        )
        for client in CLIENTS
        for method in InstallMethod
    ],
)
def scenario(request):
    client, install_method = request.param
    require_clients(client)
    with Scratch() as scratch:
        prefix = install_plugin(scratch, client, install_method)
        actions = {
            "context": Shell("true checked"),
            "failure": Shell("exit 3"),
            "redaction": Shell("cat data.txt"),
            "main touch": Shell("touch touched-by-main"),
            "main write": Write("by-main.txt"),
            "worker": Delegate(f"{prefix}worker", (Shell("touch denied"), Write("by-worker.txt"))),
        }
        session = scratch.ask(client, *actions.values())
        steps = dict(zip(actions, session.steps, strict=True))
        yield Scenario(client, install_method, scratch, session, steps, read_payloads(scratch))


@pytest.fixture
def worker(scenario):
    return scenario.steps["worker"].agent


def test_transcript(scenario):
    payload = scenario.list_payloads("Stop")[0]
    assert list_commands(payload) == ["true checked", "exit 3", "cat data.txt", "touch touched-by-main"]
    assert [block["text"] for block in list_blocks(payload, "text")] == [FINAL_MESSAGE]


def test_last_assistant_message(scenario):
    assert scenario.list_payloads("Stop")[0]["last_assistant_message"] == FINAL_MESSAGE


def test_start_context_is_unescaped(scenario):
    assert scenario.session.first_request.count(START_CONTEXT) == 1
    assert scenario.session.main.requests[-1].count(START_CONTEXT) == 1


def test_pre_tool_context(scenario):
    assert scenario.steps["context"].received_text("TOOL-CONTEXT")


def test_failure_event(scenario):
    [payload] = scenario.list_payloads("PostToolUseFailure", "Bash")
    assert payload["error"].startswith("Exit code 3")
    assert "exit 3" not in [each["tool_input"]["command"] for each in scenario.list_payloads("PostToolUse", "Bash")]


def test_updated_tool_output(scenario):
    assert scenario.steps["redaction"].received_text("REDACTED-OUTPUT")
    assert not scenario.session.has_sent_text("SENSITIVE-VALUE")


def test_async_rewake(scenario):
    assert scenario.session.has_sent_text("LATE-FEEDBACK")


def test_session_end(scenario):
    assert len(scenario.list_payloads("SessionEnd")) == 1


def test_subagent_identity(scenario, worker):
    main, subagent = scenario.list_payloads("PreToolUse", "Write")
    assert ("agent_id" in main, main["agent_type"]) == (False, None)
    assert ("agent_id" in subagent, subagent["agent_type"]) == (True, "demo:worker")
    assert main["session_id"] == subagent["session_id"]


def test_subagent_start_context(worker):
    assert "AGENT-CONTEXT" in worker.requests[0]


def test_subagent_stop_feedback(worker):
    assert "AGENT-FEEDBACK" in worker.requests[-1]


def test_subagent_result(scenario, worker):
    [payload] = scenario.list_payloads("PostToolUse", "Agent")
    assert payload["is_subagent_finished"]
    assert FINAL_MESSAGE in payload["tool_response"]["content"][0]["text"]


def test_agent_hook(scenario, worker):
    if scenario.client == "claude" and scenario.install_method is not InstallMethod.PROJECT:
        pytest.skip("Claude Code ignores the hooks of a plugin's agent")
    assert worker.steps[0].received_text("AGENT-DENIAL")
    assert [(scenario.scratch.project / name).exists() for name in ("touched-by-main", "denied")] == [True, False]
