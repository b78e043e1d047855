"""What only Cline has: a timeout of 3 s for hooks, tools that take lists, and several ways to start an agent."""

import json

import pytest

from clients.required import require_clients
from portkit import api
from portkit.adapters import InstallMethod
from portkit.verify.actions import Call, LoadSkill, Shell, Write
from portkit.verify.drivers.base import LaunchSpec
from portkit.verify.installation import install_plugin
from portkit.verify.scratch import Scratch
from support import write_tree

pytestmark = [pytest.mark.client, pytest.mark.extended]


def make_group(command, matcher=""):
    return [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]


GUARD = "case $(cat) in *slow-burnt*) sleep 4; echo SLOW-REASON >&2; exit 2;; *slow*) sleep 4;; *burnt*) exit 2;; esac"
HOOKS = {
    "SessionStart": make_group("sleep 4; echo LATE-START"),
    "UserPromptSubmit": make_group('tee "$HOME/prompt.json" | grep -q forbidden && exit 2; true'),
    "PreToolUse": make_group(GUARD, "Bash"),
    "PostToolUse": make_group("sleep 4; echo LATE-FEEDBACK >&2; exit 2", "Write"),
    "Stop": make_group("""grep -Eq '"stop_hook_active": ?true' || { echo STOP-REASON >&2; exit 2; }"""),
}
PLUGIN = {
    "plugin.yaml": "name: bakery\nversion: 1.0.0\ndescription: Bakes.\n",
    "hooks.yaml": json.dumps(HOOKS),
    "skills/burn/SKILL.md": "---\nname: burn\ndescription: Burns.\ndisable-model-invocation: true\n---\nBURN-BODY\n",
    "commands/order.md": "---\ndescription: Orders.\n---\nOrder $ARGUMENTS.\n",
}
ARGV = ["cline", "--provider", "openai-compatible", "--retries", "100"]


@pytest.fixture
def scratch():
    require_clients("cline")
    with Scratch(timeout=150) as scratch:
        source, _ = api.load(write_tree(scratch.root / "source", PLUGIN))
        install_plugin(scratch, source, source.plugins[0], "cline", InstallMethod.PROJECT)
        yield scratch


def test_slow_hooks_and_command_lists_hold_in_default_mode(scratch):
    actions = (
        Shell("touch slow-burnt"),
        Shell("touch slow-golden"),
        Call("run_commands", {"commands": ["touch first", "touch burnt"]}),
        Call("run_commands", {"command": "touch", "args": ["burnt"]}),
        Write("crumbs.txt"),
        Shell("true"),
    )
    session = scratch.start_client("cline", LaunchSpec([*ARGV, "/order two rye"]), actions)
    assert json.loads((scratch.home / "prompt.json").read_text())["prompt"] == "/bakery:order two rye"
    assert [step.blocked for step in session.steps] == [True, False, True, True, False, False]
    assert {path.name for path in scratch.project.iterdir()} & {"slow-burnt", "slow-golden", "first", "burnt"} == {
        "slow-golden"
    }
    assert session.steps[0].received_text("SLOW-REASON")
    assert session.steps[4].received_text("LATE-FEEDBACK")
    assert [request.count("LATE-START") for request in (session.first_request, session.steps[5].after)] == [1, 1]
    assert session.steps[5].after.count("LATE-FEEDBACK") == 1


@pytest.mark.parametrize(("prompt", "is_loaded"), [("Bake bread.", False), ("/burn it", True)])
def test_only_user_starts_user_only_skill(scratch, prompt, is_loaded):
    session = scratch.ask("cline", LoadSkill("burn"), prompt=prompt)
    assert session.has_sent_text("BURN-BODY") == is_loaded


def test_blocked_prompt_does_not_reach_model(scratch):
    session = scratch.start_client("cline", LaunchSpec([*ARGV, "a forbidden prompt"]))
    assert "forbidden" in (scratch.home / "prompt.json").read_text()
    assert session.main.requests == []


def test_stop_hook_continues_interactive_session_once(scratch):
    launch = LaunchSpec([*ARGV, "--act", "--tui", "Bake bread."], use_terminal=True, idle_seconds=10)
    session = scratch.start_client("cline", launch)
    assert session.main.has_stop_feedback("STOP-REASON")
    assert len(session.main.final_requests) == 2
