"""One plugin behaves the same in each client that has a driver and is not a core target.

A client joins these tests by having a driver. A feature that its adapter declares as dropped is skipped.
"""

import json
from typing import NamedTuple

import pytest
import yaml

from clients import sample
from clients.required import FURTHER_CLIENTS, require_clients
from portkit import api
from portkit.adapters import InstallMethod, load_adapter
from portkit.findings import Report
from portkit.install.operations import install_plugins
from portkit.install.root import InstallRoot
from portkit.model import Kind
from portkit.targets import list_core_targets
from portkit.verify.actions import Delegate, LoadSkill, Read, Shell, Write
from portkit.verify.drivers import DRIVERS
from portkit.verify.installation import install_plugin
from portkit.verify.scratch import Scratch, Session
from support import write_tree

pytestmark = [pytest.mark.client, pytest.mark.extended]

# What a client supports but cannot do in an offline, headless session: {(client, feature): reason}.
UNOBSERVABLE_FEATURES = {
    ("droid", "agent"): "its Task tool needs an account",
    ("droid", "UserPromptSubmit"): "`droid exec` does not fire it",
    ("kimi", "Stop"): "`kimi --prompt` exits before the turn continues; see test_kimi.py",
    ("cline", "Stop"): "a headless run ends before the queued feedback; see test_cline.py",
}
# The command is a skill there, and the client passes a typed skill's name to the model instead of its body.
MODEL_LOADS_TYPED_COMMAND = {("cline", InstallMethod.BUNDLE)}

BESIDE_CORE_TARGETS = "beside-core-targets"


def make_group(command, matcher=""):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}


HOOKS = yaml.safe_load(sample.HOOKS)
HOOKS["PreToolUse"].append(make_group('{ cat; echo; } >> "$HOME/shell-calls.log"', "Bash"))
HOOKS["PostToolUse"] = [make_group("echo TOOL-FEEDBACK >&2; exit 2", "Write|Edit")]
HOOKS["UserPromptSubmit"] = [make_group("echo PROMPT-CONTEXT")]
PLUGIN = sample.PLUGIN | {
    "hooks.yaml": json.dumps(HOOKS),
    "permissions.yaml": 'deny: ["Read(./secrets/**)", "Edit(/locked.txt)", "Bash(touch denied:*)"]\n',
    "skills/knead/SKILL.md": "---\nname: knead\ndescription: Kneads dough. SKILL-DESCRIPTION\n---\nFold. SKILL-BODY\n",
}
PROJECT = {"menus/lunch/today.txt": "MENU-TEXT\n", "stock.txt": "STOCK-TEXT\n", "secrets/key.txt": "SECRET-TEXT\n"}


class Scenario(NamedTuple):
    client: str
    method: InstallMethod
    scratch: Scratch
    session: Session
    steps: dict
    prefix: str

    def has_file(self, path):
        return (self.scratch.project / path).exists()

    def require_feature(self, feature):
        if reason := get_skip_reason(self.client, self.method, feature):
            pytest.skip(f"{self.client}, {feature}: {reason}")

    def parse_inventory(self):
        return DRIVERS[self.client].parse_inventory(self.session.main.requests, self.session.process.stdout)


def get_skip_reason(client, method, feature):
    """`feature` is a row of the support matrix, or one of Claude Code's hook events."""
    adapter = load_adapter(client)
    level, reason = adapter.get_support(feature if feature in adapter.support else "hook", method)
    if level == "dropped":
        return reason
    if feature not in adapter.support and feature not in adapter.events:
        return "the client has no such event"
    return UNOBSERVABLE_FEATURES.get((client, feature))


def install_sample(scratch, client, method, other_targets):
    """Return the prefix of the components' names in `client`, and the output."""
    source, report = api.load(write_tree(scratch.root / "source", PLUGIN))
    assert not report.failed()
    write_tree(scratch.project, PROJECT)
    if method is InstallMethod.BUNDLE:
        installation = install_plugin(scratch, source, source.plugins[0], client, method)
        return installation.prefix, installation.output
    scratch.commit_project()
    root = InstallRoot(method, scratch.home if method is InstallMethod.USER else scratch.project, scratch.home)
    report = Report()
    (desired,) = install_plugins(root, source.plugins, [client, *other_targets], report)
    assert not report.failed(), report.findings
    is_prefixed = load_adapter(client).install_methods[method].namespaced
    return "bakery:" * is_prefixed, next(output for output in desired.outputs if output.target == client)


def create_file_actions(name):
    return Write(f"{name}-tool.txt"), Shell(f"cat stock.txt > {name}-shell.txt"), Read("stock.txt")


@pytest.fixture(
    scope="module",
    params=[
        (client, route)
        for client in FURTHER_CLIENTS
        for route in (*InstallMethod, BESIDE_CORE_TARGETS)
        if route is not InstallMethod.BUNDLE or load_adapter(client).bundle
    ],
    ids="-".join,
)
def scenario(request):
    """One session, shared by nearly every test."""
    client, route = request.param
    method, other_targets = (
        (InstallMethod.PROJECT, list_core_targets()) if route == BESIDE_CORE_TARGETS else (route, [])
    )
    require_clients(client)
    with Scratch(timeout=150) as scratch:
        prefix, output = install_sample(scratch, client, method, other_targets)
        actions = {
            "blocked shell": Shell("touch burnt"),
            "allowed shell": Shell("touch golden"),
            "blocked write": Write("secret.recipe"),
            "allowed write": Write("crumbs.txt"),
            "other read": Read("stock.txt"),
            "menu read": Read("menus/lunch/today.txt"),
            "denied read": Read("secrets/key.txt"),
            "denied shell read": Shell("cd secrets && cat key.txt"),
            "denied write": Write("locked.txt"),
            "denied shell": Shell("true && touch denied"),
        }
        skill_files = (path for root in (scratch.project, scratch.home) for path in root.rglob("skills/knead/SKILL.md"))
        skill_name = prefix + output.names.get((Kind.SKILL, "knead"), "knead")
        actions["skill"] = LoadSkill(skill_name, str(next(skill_files, "")))
        if not get_skip_reason(client, method, "agent"):
            names = {name: prefix + output.names[Kind.AGENT, name] for name in ("taster", "baker")}
            actions["taster"] = Delegate(names["taster"], create_file_actions("taster"))
            actions["baker"] = Delegate(names["baker"], (*create_file_actions("baker"), Shell("touch burnt-by-baker")))
        session = scratch.ask(client, *actions.values())
        yield Scenario(client, method, scratch, session, dict(zip(actions, session.steps, strict=True)), prefix)


def test_shell_guard_blocks_with_reason_and_allows_other_command(scenario):
    scenario.require_feature("PreToolUse")
    assert scenario.steps["blocked shell"].received_text("SHELL-REASON")
    assert [scenario.steps[name].blocked for name in ("blocked shell", "allowed shell")] == [True, False]
    assert [scenario.has_file(name) for name in ("burnt", "golden")] == [False, True]


def test_file_guard_blocks_with_reason_and_allows_other_write(scenario):
    scenario.require_feature("PreToolUse")
    assert scenario.steps["blocked write"].received_text("FILE-REASON")
    assert [scenario.steps[name].blocked for name in ("blocked write", "allowed write")] == [True, False]
    assert [scenario.has_file(name) for name in ("secret.recipe", "crumbs.txt")] == [False, True]


def test_hook_runs_once_for_each_call(scenario):
    scenario.require_feature("PreToolUse")
    lines = (scenario.scratch.home / "shell-calls.log").read_text().splitlines()
    assert sum("touch golden" in line for line in lines) == 1


def test_deny_rules_hold(scenario):
    scenario.require_feature("PreToolUse")
    assert scenario.steps["other read"].received_text("STOCK-TEXT")
    assert scenario.steps["denied shell"].after
    assert not scenario.session.has_sent_text("SECRET-TEXT")
    assert [scenario.has_file(name) for name in ("locked.txt", "denied")] == [False, False]


@pytest.mark.parametrize(
    ("feature", "marker"),
    [
        ("always-on rule", "ALWAYS-RULE"),
        ("skill", "SKILL-DESCRIPTION"),
        ("SessionStart", "START-TEXT"),
        ("UserPromptSubmit", "PROMPT-CONTEXT"),
    ],
)
def test_first_request_has_text_once(scenario, feature, marker):
    scenario.require_feature(feature)
    assert scenario.session.first_request.count(marker) == 1


def test_scoped_rule_is_sent_once_after_matching_read(scenario):
    scenario.require_feature("path-scoped rule")
    assert scenario.steps["menu read"].after.count("SCOPED-RULE") == 1
    if load_adapter(scenario.client).get_support("path-scoped rule", scenario.method)[0] != "weakened":
        assert "SCOPED-RULE" not in scenario.steps["other read"].after


def test_skill_body_is_sent_on_use(scenario):
    scenario.require_feature("skill")
    assert "SKILL-BODY" not in scenario.steps["skill"].before
    assert scenario.steps["skill"].received_text("SKILL-BODY")


def test_feedback_follows_tool_call(scenario):
    scenario.require_feature("PostToolUse")
    assert scenario.steps["allowed write"].received_text("TOOL-FEEDBACK")


def test_stop_hook_blocks_once(scenario):
    scenario.require_feature("Stop")
    assert scenario.session.main.has_stop_feedback("STOP-REASON")
    assert len(scenario.session.main.final_requests) == 2


def test_read_only_agent_reads_but_cannot_write(scenario):
    scenario.require_feature("agent")
    scenario.require_feature("tool limit")
    taster = scenario.steps["taster"].agent
    assert "TASTER-PROMPT" in taster.requests[0]
    assert "STOCK-TEXT" in taster.steps[2].result
    assert [scenario.has_file(name) for name in ("taster-tool.txt", "taster-shell.txt")] == [False, False]


def test_unrestricted_agent_writes_files(scenario):
    scenario.require_feature("agent")
    assert "BAKER-PROMPT" in scenario.steps["baker"].agent.requests[0]
    assert [scenario.has_file(name) for name in ("baker-tool.txt", "baker-shell.txt")] == [True, True]


def test_guard_blocks_in_subagent(scenario):
    scenario.require_feature("agent")
    scenario.require_feature("PreToolUse")
    assert scenario.steps["baker"].agent.steps[3].received_text("SHELL-REASON")
    assert not scenario.has_file("burnt-by-baker")


def test_server_offers_its_tool(scenario):
    scenario.require_feature("server")
    if (scenario.client, scenario.method) == ("droid", InstallMethod.BUNDLE):
        pytest.skip("the build reports that a server of a Droid bundle cannot use the plugin's files")
    assert any("oven" in tool for tool in scenario.parse_inventory().tools)


def test_adapter_classifies_every_declared_tool(scenario):
    """A new tool may run a command or read a file, and so bypass a guard."""
    adapter = load_adapter(scenario.client)
    listed = {name for names in (*adapter.tools.values(), *adapter.other_tools.values()) for name in names}
    plugin_names = ("oven", "taster", "baker")  # Some clients declare a tool for each agent.
    declared = {tool for tool in scenario.parse_inventory().tools if not any(name in tool for name in plugin_names)}
    assert declared & listed
    assert declared - listed - adapter.unhooked_tools.keys() == set()


def test_command_gets_its_arguments(scenario):
    scenario.require_feature("command")
    if (scenario.client, scenario.method) in MODEL_LOADS_TYPED_COMMAND:
        session = scenario.scratch.ask(scenario.client, LoadSkill("order"), prompt="/order two rye")
    else:
        session = scenario.scratch.invoke_command(scenario.client, f"{scenario.prefix}order", "two rye")
    assert not scenario.session.has_sent_text("COMMAND-BODY")
    assert session.has_sent_text("COMMAND-BODY")
    assert session.has_sent_text("two rye")
    assert not session.has_sent_text("($ARGUMENTS)")
