"""Receipts as released versions wrote them. They are never regenerated: every later version must read them."""

import json
import re
import shutil

import pytest

from install.helpers import take_snapshot
from portkit.adapters import InstallMethod
from portkit.formats import jsonc
from portkit.install.receipt import read_receipt, serialize_receipt
from portkit.install.root import InstallRoot
from support import REPOSITORY, read_tree, write_tree

FORMAT_1 = {
    "format": 1,
    "created": [".cursor/agents", ".portkit"],
    "supports": [{"path": ".cursor/mcp.json", "keys": ["mcpServers"]}],
    "plugins": {
        "kit": {
            "source": {"kind": "git", "location": "https://example.com/kit.git", "ref": "v1", "commit": "9" * 40},
            "version": "1.0.0",
            "digest": "0" * 32,
            "answers": {"tone": "warm"},
            "groups": {"extras": False},
            "decisions": [{"kind": "group", "name": "extras", "kept": False, "reason": "you left it out"}],
            "claims": ["agent scout", "server lookup"],
            "kinds": ["agent", "rule", "server"],
            "requires": {"programs": ["sh"]},
            "programs": ["lookup"],
            "owned": {
                "targets": ["codex", "cursor"],
                "files": {
                    ".cursor/agents/scout.md": "f91d30cbde8839c4b7c39807cc35f1fb",
                    ".portkit/plugins/kit/go.sh": "a8076d3d28d21e02012b20eaf7dbf754",
                },
                "executables": [".portkit/plugins/kit/go.sh"],
                "entries": [
                    {"path": ".cursor/mcp.json", "keys": ["mcpServers", "lookup"], "value": {"command": "lookup"}}
                ],
                "blocks": {"AGENTS.md": "213c22ed7234eb11116e1e88f314c73c"},
            },
        }
    },
}


def test_format_1_receipt_is_read_and_uninstalled(run, project):
    installed = {
        ".portkit/receipt.json": json.dumps(FORMAT_1),
        ".cursor/agents/scout.md": "Look.\n",
        ".portkit/plugins/kit/go.sh": "#!/bin/sh\n",
        ".cursor/mcp.json": '{"custom": 1, "mcpServers": {"lookup": {"command": "lookup"}}}',
        "AGENTS.md": "Custom.\n\n<!-- portkit:begin kit -->\nBe brief.\n<!-- portkit:end kit -->\n",
    }
    write_tree(project, installed)
    assert "kit 1.0.0 (project) for codex, cursor" in run("status")
    run("uninstall")
    user_files = {".cursor/mcp.json": b'{"custom": 1}', "AGENTS.md": b"Custom.\n", "src/main.py": b"print()\n"}
    assert read_tree(project) == user_files


def test_format_1_receipt_round_trips(project, temporary_home):
    write_tree(project, {".portkit/receipt.json": json.dumps(FORMAT_1)})
    assert_migrates_whole(InstallRoot(InstallMethod.PROJECT, project, temporary_home), FORMAT_1)


def assert_migrates_whole(root, legacy):
    migrated = {name: json.loads(data) for name, data in serialize_receipt(read_receipt(root)).items()}
    shared = {key: legacy[key] for key in ("created", "supports") if legacy[key]}
    assert migrated == {name: {"format": 2, **shared, "plugin": record} for name, record in legacy["plugins"].items()}


@pytest.fixture(params=["claude-codex-gemini", "claude-copilot-cursor"])
def old_install(request, project):
    """Write a project that 0.1.0 installed into, and return its targets and its snapshot before that install.

    For size, the bridge's Python modules are omitted from both the files and the receipt.
    """
    fixture = json.loads((REPOSITORY / f"tests/fixtures/installs-0.1.0/{request.param}.json").read_bytes())
    original = take_snapshot(write_tree(project, fixture["before"]))
    write_tree(project, fixture["installed"])
    return request.param.split("-"), original


def test_old_receipt_migrates_whole(project, temporary_home, old_install):
    legacy = json.loads((project / ".portkit/receipt.json").read_bytes())
    assert_migrates_whole(InstallRoot(InstallMethod.PROJECT, project, temporary_home), legacy)


def test_status_finds_no_edit_in_old_install(run, old_install):
    output = run("status", status=1)
    assert set(re.findall(r"(?:error|warning)\[([\w-]+)\]", output)) == {"installed-outdated"}


def test_uninstall_of_old_install_restores_project(run, project, old_install):
    _, original = old_install
    run("uninstall")
    assert take_snapshot(project) == original


@pytest.mark.parametrize("command", ["update", "sync"])
def test_update_of_old_install_equals_new_install(run, project, old_install, command):
    targets, original = old_install
    run(command, "--yes")
    run("status")
    run("sync", "--check", "--locked")
    updated = read_tree(project)
    run("uninstall")
    assert take_snapshot(project) == original
    run("install", *targets, "--yes")
    assert read_tree(project) == updated


def test_old_hooks_are_replaced_when_receipt_is_lost(run, project, old_install, tmp_path):
    targets, _ = old_install

    def read_hooks(directory):
        paths = (path for path in directory.glob(".*/**/*.json") if path.stem in ("settings", "hooks", "sample"))
        hooks = {
            path.relative_to(directory): jsonc.parse_object(path.read_text(), path.name).data.get("hooks", {})
            for path in paths
        }
        return {path: {event: items for event, items in events.items() if items} for path, events in hooks.items()}

    hooks_path = project / "canonical/hooks.yaml"
    hooks_path.write_text(hooks_path.read_text().replace('"Bash"', '"Write"'))
    updated_project = shutil.copytree(project, tmp_path / "updated")
    run("update", "--yes", cwd=updated_project)
    assert len(read_hooks(updated_project)) >= len(targets)
    (project / ".portkit/receipt.json").unlink()
    run("install", *targets, "--yes", "--force")
    assert read_hooks(project) == read_hooks(updated_project)


@pytest.mark.parametrize("command", ["sync", "update", None])
def test_old_user_scope_install_migrates(run, temporary_home, command):
    fixture = json.loads((REPOSITORY / "tests/fixtures/installs-0.1.0/user-scope.json").read_bytes())
    original = take_snapshot(write_tree(temporary_home, fixture["before"]))
    write_tree(temporary_home, fixture["installed"])
    legacy = json.loads(fixture["installed"][".portkit/receipt.json"])
    assert_migrates_whole(InstallRoot(InstallMethod.USER, temporary_home, temporary_home), legacy)
    if command:
        run(command, "--scope", "user", "--yes")
        run("sync", "--scope", "user", "--check", "--locked")
        assert "tone: dry" in (temporary_home / ".portkit/portkit.yaml").read_text()
        assert not (temporary_home / ".portkit/receipt.json").exists()
    run("uninstall", "--scope", "user")
    assert take_snapshot(temporary_home) == original
