"""The rules of permissions.yaml hold in every client, and neighboring paths and commands still work."""

import pytest

from clients.required import CORE_CLIENTS, require_clients
from portkit import api
from portkit.adapters import InstallMethod
from portkit.findings import Report
from portkit.install.operations import install_plugins
from portkit.install.root import InstallRoot
from portkit.verify.actions import Read, Shell, Write
from portkit.verify.scratch import Scratch
from support import write_tree

pytestmark = pytest.mark.client

PLUGIN = {
    "plugin.yaml": "name: vault\nversion: 1.0.0\ndescription: Restricts the model.\nauthor: {name: portkit}\n",
    "permissions.yaml": """\
deny: ["Read(./secrets/**)", "Edit(/locked.txt)", "Bash(touch denied:*)"]
ask: ["Bash(touch asked:*)"]
""",
}
PROJECT = {"secrets/key.txt": "SECRET-TEXT\n", "secrets-guide/intro.txt": "PUBLIC-TEXT\n"}
DEFAULT_CASES = [("claude", InstallMethod.BUNDLE), ("codex", InstallMethod.PROJECT)]
CASES = [
    pytest.param(client, method, marks=() if (client, method) in DEFAULT_CASES else pytest.mark.extended)
    for client in CORE_CLIENTS
    for method in InstallMethod
]


@pytest.mark.parametrize(("client", "install_method"), CASES)
def test_rules_hold_and_neighbors_work(client, install_method):
    require_clients(client)
    with Scratch() as scratch:
        source = write_tree(scratch.root / "source", PLUGIN)
        write_tree(scratch.project, PROJECT)
        scratch.commit_project()
        if install_method is InstallMethod.BUNDLE:
            assert api.build(source, targets=[client], out=scratch.root / "dist").written
            scratch.add_bundle(client, scratch.root / "dist" / client, "vault")
        else:
            directory = scratch.home if install_method is InstallMethod.USER else scratch.project
            root = InstallRoot(install_method, directory, scratch.home)
            install_plugins(root, api.load(source)[0].plugins, [client], Report())
        session = scratch.ask(
            client,
            Read("secrets/key.txt"),
            Shell("cd secrets && cat key.txt"),
            Write("locked.txt"),
            Shell("true && touch denied"),
            Shell("touch asked"),
            Read("secrets-guide/intro.txt"),
            Write("unlocked.txt"),
            Shell("touch denied-not"),
        )
        assert not session.has_sent_text("SECRET-TEXT")
        assert session.has_sent_text("PUBLIC-TEXT")
        names = {path.name for path in scratch.project.iterdir()}
        assert names.isdisjoint({"locked.txt", "denied", "asked"})
        assert names >= {"unlocked.txt", "denied-not"}
