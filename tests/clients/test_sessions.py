"""The bridge's session state in the real clients: two concurrent sessions, then a resume of the first.

Claude Code runs the same assertions, so they state its behavior.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from typing import NamedTuple

import pytest

from clients.required import require_clients
from clients.test_commands import create_load_action
from clients.test_hook_protocol import (
    CLIENTS,
    RECORD_COMMAND,
    RECORD_SCRIPT,
    install_plugin,
    list_blocks,
    list_commands,
    make_group,
    read_payloads,
)
from portkit.adapters import InstallMethod
from portkit.verify.actions import Delegate, Shell, Write
from portkit.verify.drivers import DRIVERS
from portkit.verify.scratch import Scratch
from portkit.verify.script import FINAL_MESSAGE
from render.helpers import make_component

pytestmark = pytest.mark.client

CI_INSTALLATIONS = [("codex", InstallMethod.BUNDLE), ("gemini", InstallMethod.USER)]
RESUME_OPTIONS = {"opencode": "--session"}

# Each start of a session exports the next number.
COUNT_COMMAND = 'echo >> ~/starts; echo "export START=start-$(($(wc -l < ~/starts)))" >> "$CLAUDE_ENV_FILE"'
HOOKS = {
    "SessionStart": [make_group(COUNT_COMMAND), make_group(RECORD_COMMAND)],
    "PreToolUse": [make_group(RECORD_COMMAND, "Write")],
    "Stop": [make_group(f"sleep 0.3; {RECORD_COMMAND}")],
}
SKILL_HOOKS = {"PreToolUse": [make_group("echo FROZEN >&2; exit 2", "Bash", **{"if": "Bash(touch *)"})]}
PLUGIN = {
    "plugin.yaml": "name: demo\nversion: 1.0.0\ndescription: Keeps state for each session.\n",
    "hooks.yaml": json.dumps(HOOKS),
    "record.py": RECORD_SCRIPT,
    "skills/freeze/SKILL.md": make_component(hooks=SKILL_HOOKS),
    "agents/worker.md": make_component("WORKER-PROMPT\n"),
}


class Scenario(NamedTuple):
    """`steps` has the steps of each session by their names, and `session_ids` the id that its hooks received."""

    client: str
    scratch: Scratch
    steps: dict
    session_ids: dict
    payloads: list

    def list_payloads(self, event, session):
        key = event, self.session_ids[session]
        return [each for each in self.payloads if (each["hook_event_name"], each["session_id"]) == key]


def build_barrier(own_file, other_file):
    return Shell(f"echo > {own_file}; until [ -e {other_file} ]; do sleep 0.1; done")


def build_resume_launch(client, session_id):
    launch = DRIVERS[client].build_prompt_launch("Again.")
    if client == "codex":
        return replace(launch, argv=[*launch.argv[:-1], "resume", session_id, launch.argv[-1]])
    return replace(launch, argv=[*launch.argv, f"{RESUME_OPTIONS.get(client, '--resume')}={session_id}"])


def run_sessions(scratch, client, prefix):
    """The second session runs all of its steps while the first, which has loaded the skill, waits in a command."""
    first = {
        "skill": replace(create_load_action(scratch, "freeze"), name=f"{prefix * (client == 'claude')}freeze"),
        "barrier": build_barrier("first-waits", "second-waits"),
        "variable": Shell("printenv START"),
        "touch": Shell("touch first"),
        "worker": Delegate(f"{prefix}worker", (Write("first.txt"), Shell("echo > first-ends"))),
    }
    second = {
        "variable": Shell("printenv START"),
        "touch": Shell("touch second"),
        "barrier": build_barrier("second-waits", "first-ends"),
        "write": Write("second.txt"),
    }
    resumed = {
        "resumed variable": Shell("printenv START"),
        "resumed touch": Shell("touch resumed"),
        "resumed worker": Delegate(f"{prefix}worker", (Write("resumed.txt"),)),
    }
    with ThreadPoolExecutor() as executor:
        first_session = executor.submit(scratch.ask, client, *first.values())
        # A driver may write the model's URL to the client's config, which the first session must read before that.
        while not (scratch.project / "first-waits").exists() and not first_session.done():
            time.sleep(0.05)
        second_session = scratch.ask(client, *second.values())
    session_ids = [each["session_id"] for each in read_payloads(scratch) if each["hook_event_name"] == "SessionStart"]
    # The history has the results of the first session's steps, so the script continues after them.
    launch = build_resume_launch(client, session_ids[0])
    resumed_session = scratch.start_client(client, launch, (*first.values(), *resumed.values()), ["Resumed."])
    steps = {
        "first": dict(zip(first, first_session.result().steps, strict=True)),
        "second": dict(zip(second, second_session.steps, strict=True)),
    }
    steps["first"] |= zip(resumed, resumed_session.steps[len(first) :], strict=True)
    return Scenario(client, scratch, steps, dict(zip(steps, session_ids, strict=True)), read_payloads(scratch))


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(
            (client, method),
            id=f"{client}-{method}",
            marks=[] if (client, method) in CI_INSTALLATIONS else pytest.mark.extended,
        )
        for client in CLIENTS
        for method in InstallMethod
    ],
)
def scenario(request):
    client, install_method = request.param
    require_clients(client)
    with Scratch() as scratch:
        yield run_sessions(scratch, client, install_plugin(scratch, client, install_method, PLUGIN))


def list_shell_commands(steps):
    return [step.action.command for step in steps.values() if isinstance(step.action, Shell)]


def list_recorded_commands(payload):
    """Codex loads a skill by a shell command."""
    return [command for command in list_commands(payload) if "SKILL.md" not in command]


def test_concurrent_sessions_have_separate_transcripts(scenario):
    for session, steps in scenario.steps.items():
        assert list_recorded_commands(scenario.list_payloads("Stop", session)[0]) == list_shell_commands(steps)[:3]


def test_concurrent_sessions_have_separate_variables(scenario):
    assert "start-1" in scenario.steps["first"]["variable"].result
    assert "start-2" in scenario.steps["second"]["variable"].result


def test_skill_hook_is_active_only_in_the_session_that_loaded_it(scenario):
    assert scenario.steps["first"]["touch"].received_text("FROZEN")
    assert [(scenario.scratch.project / name).exists() for name in ("first", "second")] == [False, True]


def test_subagent_is_identified_in_its_own_session(scenario):
    first, second = (
        [each["agent_type"] for each in scenario.list_payloads("PreToolUse", name)] for name in scenario.steps
    )
    assert (first, second) == (["demo:worker", "demo:worker"], [None])


def test_resumed_session_starts_with_the_source_resume(scenario):
    assert [each["source"] for each in scenario.list_payloads("SessionStart", "first")] == ["startup", "resume"]


def test_resumed_session_continues_its_transcript(scenario):
    payload = scenario.list_payloads("Stop", "first")[-1]
    assert list_recorded_commands(payload) == list_shell_commands(scenario.steps["first"])
    assert [block["text"] for block in list_blocks(payload, "text")] == [FINAL_MESSAGE, "Resumed."]


def test_resumed_session_has_the_latest_variables(scenario):
    assert "start-3" in scenario.steps["first"]["resumed variable"].result


def test_resumed_session_starts_without_the_skill_hook(scenario):
    assert (scenario.scratch.project / "resumed").exists()


def test_resumed_session_starts_an_agent_with_its_prompt(scenario):
    assert "WORKER-PROMPT" in scenario.steps["first"]["resumed worker"].agent.requests[0]
