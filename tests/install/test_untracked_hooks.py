"""Hooks that the receipt does not list: none runs twice, and none silently loses its scripts."""

import json

import pytest

from install.helpers import create_plugin_files, take_snapshot
from support import read_tree, write_tree

GUARD = ".portkit/plugins/sample/scripts/guard.sh"


def count_hooks(project):
    """Return the number of hook commands in each client's config."""
    configs = {
        name: data for name, data in read_tree(project).items() if name.endswith(("settings.json", "hooks.json"))
    }
    return {name: count for name, data in configs.items() if (count := data.count(b'"command":'))}


def read_records(project):
    return {name: (project / name).read_bytes() for name in ("portkit.yaml", ".portkit/receipts/sample.json")}


@pytest.mark.parametrize("target", ["claude", "codex", "copilot", "cursor", "gemini", "opencode"])
def test_uninstall_rejects_orphaning_hook_of_target_missing_from_receipt(run, project, plugin_directory, target):
    first = "gemini" if target == "codex" else "codex"
    run("install", first, "--from", plugin_directory, "--yes")
    earlier_records = read_records(project)
    run("install", target, "--yes")
    write_tree(project, earlier_records)
    run("update", "--yes", "--force")
    before = take_snapshot(project)
    assert f"portkit install {target}" in run("uninstall", status=1)
    assert take_snapshot(project) == before
    run("install", target, "--yes", "--force")
    run("uninstall")
    assert [name for name, data in read_tree(project).items() if b".portkit" in name.encode() + data] == []


def test_update_rejects_orphaning_hook(run, project, plugin_directory):
    run("install", "cursor", "--from", plugin_directory, "--yes")
    earlier_records = read_records(project)
    run("install", "claude", "--yes")
    write_tree(project, earlier_records)
    (plugin_directory / "scripts/guard.sh").unlink()
    write_tree(plugin_directory, create_plugin_files(script="gate"))
    assert "stranded-hook" in run("update", "--yes", status=1)
    assert (project / ".portkit/plugins/sample/scripts/guard.sh").exists()
    run("update", "--yes", "--force")
    assert not (project / ".portkit/plugins/sample/scripts/guard.sh").exists()


def test_permission_rule_naming_script_is_not_a_hook(run, project, plugin_directory):
    run("install", "cursor", "--from", plugin_directory, "--yes")
    user_defined = {
        ".claude/settings.json": b'{"permissions": {"allow": ["Bash(.portkit/plugins/sample/scripts/guard.sh)"]}}'
    }
    write_tree(project, user_defined)
    run("uninstall")
    assert read_tree(project) == user_defined | {"src/main.py": b"print()\n"}


@pytest.mark.parametrize("target", ["claude", "cursor", "gemini"])
def test_changed_untracked_hook_is_not_duplicated(run, project, plugin_directory, target):
    (plugin_directory / "mcp.yaml").unlink()
    run("install", "codex", "--from", plugin_directory, "--yes")
    earlier_records = read_records(project)
    run("install", target, "--yes")
    before = count_hooks(project)
    write_tree(project, earlier_records)
    hooks = (plugin_directory / "hooks.yaml").read_text()
    write_tree(
        plugin_directory,
        {"hooks.yaml": hooks.replace('"Bash"', '"Bash|Write"').replace('"type"', '"timeout": 99, "type"')},
    )
    assert "conflict" in run("install", target, "--yes", status=1)
    run("install", target, "--yes", "--force")
    assert count_hooks(project) == before
    run("uninstall")
    assert count_hooks(project) == {}


def test_untracked_hook_is_not_duplicated_when_its_config_changes(run, project, plugin_directory):
    run("install", "codex", "--from", plugin_directory, "--yes")
    earlier_records = read_records(project)
    run("install", "claude", "--yes")
    assert ".claude/settings.json" in count_hooks(project)
    write_tree(project, earlier_records)
    run("install", "claude", "cursor", "--yes", status=1)
    run("install", "claude", "cursor", "--yes", "--force")
    assert {name: count for name, count in count_hooks(project).items() if "claude" in name} == {
        ".claude/settings.json": 1
    }


def test_hook_moved_to_another_event_counts_as_edited(run, project, plugin_directory):
    run("install", "claude", "--from", plugin_directory, "--yes")
    settings = project / ".claude/settings.json"
    settings.write_text(settings.read_text().replace("PreToolUse", "PostToolUse"))
    before = take_snapshot(project)
    assert "conflict" in run("update", "--yes", status=1)
    assert take_snapshot(project) == before


def test_copy_of_installed_hook_is_user_defined(run, project, plugin_directory):
    run("install", "claude", "--from", plugin_directory, "--yes")
    settings = json.loads((project / ".claude/settings.json").read_text())
    settings["hooks"]["Stop"] = settings["hooks"]["PreToolUse"]
    write_tree(project, {".claude/settings.json": json.dumps(settings)})
    run("install", "codex", "--yes")
    run("uninstall", "codex")
    run("update", "--yes", "--force")
    assert json.loads((project / ".claude/settings.json").read_text()) == settings


def test_force_keeps_hook_with_user_defined_handler(run, project, plugin_directory):
    commands = [f'export CLAUDE_PLUGIN_ROOT=".portkit/plugins/sample"; {GUARD}', "notify-send done"]
    user_defined = [{"hooks": [{"type": "command", "command": command} for command in commands]}]
    write_tree(project, {".claude/settings.json": json.dumps({"hooks": {"Stop": user_defined}})})
    run("install", "claude", "--from", plugin_directory, "--yes", "--force")
    assert json.loads((project / ".claude/settings.json").read_text())["hooks"]["Stop"] == user_defined


@pytest.mark.parametrize("command", [GUARD, "cd .portkit/plugins/sample/scripts && sh guard.sh"])
@pytest.mark.parametrize("config", [".claude/settings.json", ".claude/settings.local.json"])
def test_user_defined_hook_protects_only_the_script_it_names(run, project, plugin_directory, config, command):
    user_defined = {
        config: json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}}).encode()
    }
    write_tree(project, user_defined)
    write_tree(plugin_directory, {"scripts/other.sh": ""})
    run("install", "claude", "cursor", "--from", plugin_directory, "--yes")
    (plugin_directory / "scripts/other.sh").unlink()
    run("update", "--yes")
    (plugin_directory / "scripts/guard.sh").unlink()
    write_tree(plugin_directory, create_plugin_files(script="gate"))
    assert f"{config}:1:1: error[stranded-hook]" in run("update", "--yes", status=1)
    assert f"{config}:1:1: warning[hook-left-stranded]" in run("uninstall", "--force")
    assert read_tree(project) == user_defined | {"src/main.py": b"print()\n"}
