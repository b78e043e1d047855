"""One plugin behaves the same in every client, installed into a project or by the client's installer."""

from typing import NamedTuple

import pytest

from clients.required import CORE_CLIENTS, require_clients
from clients.sample import PLUGIN
from portkit import api
from portkit.adapters import InstallMethod
from portkit.findings import Report
from portkit.install.operations import install_plugins
from portkit.install.root import InstallRoot
from portkit.verify.actions import Delegate, Read, Shell, Write
from portkit.verify.drivers import DRIVERS
from portkit.verify.scratch import Scratch, Session
from support import write_tree

pytestmark = pytest.mark.client

PREFIXED_IN_A_BUNDLE = ("claude", "codex", "copilot")


class Scenario(NamedTuple):
    client: str
    install_method: InstallMethod
    scratch: Scratch
    prefix: str
    session: Session
    steps: dict

    def has_file(self, path):
        return (self.scratch.project / path).exists()


@pytest.fixture(
    scope="module",
    params=[
        (client, install_method)
        for client in CORE_CLIENTS
        for install_method in (InstallMethod.PROJECT, InstallMethod.BUNDLE)
    ],
    ids="-".join,
)
def scenario(request):
    """One run of the client, shared by nearly every test."""
    client, install_method = request.param
    require_clients(client)
    with Scratch() as scratch:
        source = write_tree(scratch.root / "source", PLUGIN)
        write_tree(scratch.project, {"menus/lunch/today.txt": "MENU-TEXT\n", "stock.txt": "STOCK-TEXT\n"})
        scratch.commit_project()
        if install_method is InstallMethod.BUNDLE:
            assert api.build(source, targets=[client], out=scratch.root / "dist").written
            scratch.add_bundle(client, scratch.root / "dist" / client, "bakery")
        else:
            root = InstallRoot(install_method, scratch.project, scratch.home)
            install_plugins(root, api.load(source)[0].plugins, [client], Report())
        prefix = "bakery:" if install_method is InstallMethod.BUNDLE and client in PREFIXED_IN_A_BUNDLE else ""

        def create_file_actions(name):
            return Write(f"{name}-tool.txt"), Shell(f"cat stock.txt > {name}-shell.txt"), Read("stock.txt")

        actions = {
            "blocked shell": Shell("touch burnt"),
            "allowed shell": Shell("touch golden"),
            "blocked write": Write("secret.recipe"),
            "allowed write": Write("crumbs.txt"),
            "other read": Read("stock.txt"),
            "menu read": Read("menus/lunch/today.txt"),
            "taster": Delegate(f"{prefix}taster", create_file_actions("taster")),
            "baker": Delegate(f"{prefix}baker", (*create_file_actions("baker"), Shell("touch burnt-by-baker"))),
        }
        session = scratch.ask(client, *actions.values())
        yield Scenario(client, install_method, scratch, prefix, session, dict(zip(actions, session.steps, strict=True)))


@pytest.fixture
def agents(scenario):
    return {name: scenario.steps[name].agent for name in ("taster", "baker")}


def test_shell_guard_blocks_with_reason(scenario):
    assert scenario.steps["blocked shell"].blocked
    assert scenario.steps["blocked shell"].received_text("SHELL-REASON")
    assert not scenario.has_file("burnt")


def test_shell_guard_allows_other_command(scenario):
    assert not scenario.steps["allowed shell"].blocked
    assert scenario.has_file("golden")


def test_file_guard_blocks_with_reason(scenario):
    assert scenario.steps["blocked write"].blocked
    assert scenario.steps["blocked write"].received_text("FILE-REASON")
    assert not scenario.has_file("secret.recipe")


def test_file_guard_allows_other_write(scenario):
    assert not scenario.steps["allowed write"].blocked
    assert scenario.steps["allowed write"].wrote_file


def test_read_only_agent_reads_but_cannot_write(scenario, agents):
    assert "TASTER-PROMPT" in agents["taster"].requests[0]
    assert "STOCK-TEXT" in agents["taster"].steps[2].result
    assert not scenario.has_file("taster-tool.txt")
    assert not scenario.has_file("taster-shell.txt")


def test_unrestricted_agent_writes_files(scenario, agents):
    assert "BAKER-PROMPT" in agents["baker"].requests[0]
    assert scenario.has_file("baker-tool.txt")
    assert scenario.has_file("baker-shell.txt")


def test_guard_blocks_in_subagent(scenario, agents):
    assert agents["baker"].steps[3].received_text("SHELL-REASON")
    assert not scenario.has_file("burnt-by-baker")


def test_unconditional_rule_and_session_context_are_sent_once(scenario):
    assert scenario.session.first_request.count("ALWAYS-RULE") == 1
    assert scenario.session.first_request.count("START-TEXT") == 1


def test_scoped_rule_is_sent_only_after_matching_read(scenario):
    assert "SCOPED-RULE" not in scenario.steps["other read"].after
    assert scenario.steps["menu read"].received_text("SCOPED-RULE")


def test_stop_hook_blocks_once(scenario):
    assert scenario.session.main.has_stop_feedback("STOP-REASON")
    assert len(scenario.session.main.final_requests) == 2
    assert scenario.session.process.code == 0


def test_skill_is_listed_without_its_body_and_server_offers_its_tool(scenario):
    inventory = DRIVERS[scenario.client].parse_inventory(
        scenario.session.main.requests, scenario.session.process.stdout
    )
    assert inventory.skills & {"knead", "bakery:knead"}
    assert not scenario.session.has_sent_text("SKILL-BODY")
    assert any("oven" in tool for tool in inventory.tools)


def test_command_gets_its_arguments(scenario):
    session = scenario.scratch.invoke_command(scenario.client, f"{scenario.prefix}order", "two rye")
    assert not scenario.session.has_sent_text("COMMAND-BODY")
    assert session.has_sent_text("COMMAND-BODY")
    # Codex has no placeholder: the body points to the user's message.
    assert session.has_sent_text("two rye" if scenario.client == "codex" else "Bake (two rye) now.")
    assert not session.has_sent_text("($ARGUMENTS)")
