"""Config entries that several plugins or targets need."""

import json

import pytest

from install.helpers import take_snapshot
from support import read_tree, write_tree


def create_manifest(name, model="opus"):
    settings = {"claude": {"model": model, "permissions": {"deny": ["Read(.env)"]}}}
    return {"plugin.yaml": json.dumps({"name": name, "settings": settings}), f"rules/{name}.md": "A rule.\n"}


def read_settings(project):
    return json.loads((project / ".claude/settings.json").read_text())


@pytest.fixture
def original_snapshot(run, tmp_path, project):
    """Install two plugins with equal settings, and return the project's snapshot from before."""
    before = take_snapshot(project)
    for name in ("first", "second"):
        run("install", "claude", "--from", write_tree(tmp_path / name, create_manifest(name)), "--yes")
    return before


@pytest.mark.parametrize("name", ["first", "second"])
def test_entry_remains_until_last_plugin_is_uninstalled(run, project, original_snapshot, name):
    run("uninstall", "--plugin", name)
    assert read_settings(project) == {"model": "opus", "permissions": {"deny": ["Read(.env)"]}}
    run("uninstall")
    assert take_snapshot(project) == original_snapshot


def test_shared_value_changes_only_if_all_plugins_agree(run, tmp_path, project, original_snapshot):
    write_tree(tmp_path / "first", create_manifest("first", "sonnet"))
    for selection in ([], ["--plugin", "first"]):
        assert "error[conflict]" in run("update", *selection, "--yes", "--force", status=1)
    write_tree(tmp_path / "second", create_manifest("second", "sonnet"))
    run("update", "--yes")
    assert read_settings(project)["model"] == "sonnet"
    run("uninstall")
    assert take_snapshot(project) == original_snapshot


def test_entry_of_two_targets_is_recorded_once(run, project, plugin_directory):
    run("install", "claude", "copilot", "--from", plugin_directory, "--yes")
    (record,) = (json.loads(path.read_text())["plugin"] for path in project.glob(".portkit/receipts/*"))
    assert [entry["path"] for entry in record["owned"]["entries"]].count(".mcp.json") == 1


@pytest.mark.parametrize(
    ("name", "expected"), [("example.com/lookup", ["example.com-lookup"]), ("../a", []), ("a/../b", [])]
)
def test_server_name_may_contain_a_slash(run, tmp_path, project, name, expected):
    files = {".claude-plugin/plugin.json": '{"name": "demo"}', "agents/a.md": "---\ndescription: Works\n---\nWork.\n"}
    source = write_tree(tmp_path / "demo", files | {".mcp.json": json.dumps({name: {"command": "server"}})})
    run("install", "claude", "--from", source, "--yes")
    assert list(json.loads(read_tree(project).get(".mcp.json", b"{}")).get("mcpServers", {})) == expected
