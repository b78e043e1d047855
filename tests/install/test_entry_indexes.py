"""A client may record the approval of a hook by its index, so an update does not move the user's hooks."""

import json

import pytest

from install.helpers import create_plugin_files, take_snapshot
from support import write_tree

USER_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "user-guard"}]}
CONFIGS = {"codex": ".codex/hooks.json", "claude": ".claude/settings.json"}


def append_user_hook(path):
    config = json.loads(path.read_text())
    config["hooks"]["PreToolUse"].append(USER_HOOK)
    path.write_text(json.dumps(config, indent=2))


def change_matcher(plugin_directory):
    write_tree(plugin_directory, {"hooks.yaml": create_plugin_files()["hooks.yaml"].replace("Bash", "Bash|Write")})


@pytest.mark.parametrize("target", CONFIGS)
def test_update_keeps_index_of_user_hook(run, project, plugin_directory, target):
    run("install", target, "--from", plugin_directory, "--yes")
    append_user_hook(path := project / CONFIGS[target])
    old_hook, _ = json.loads(path.read_text())["hooks"]["PreToolUse"]
    change_matcher(plugin_directory)
    assert "hook-index-changed" not in run("update", "--yes")
    new_hook, user_hook = json.loads(path.read_text())["hooks"]["PreToolUse"]
    assert (user_hook, new_hook != old_hook) == (USER_HOOK, True)
    run("status")
    assert ("hook-index-changed" in run("uninstall")) == (target == "codex")
    assert json.loads(path.read_text())["hooks"]["PreToolUse"] == [USER_HOOK]


@pytest.mark.parametrize("indent", [None, 4, "\t"])
def test_replaced_hook_equals_a_fresh_install(run, project, plugin_directory, indent):
    write_tree(project, {CONFIGS["codex"]: json.dumps({"hooks": {"PreToolUse": [USER_HOOK]}}, indent=indent)})
    before = take_snapshot(project)
    run("install", "codex", "--from", plugin_directory, "--yes")
    change_matcher(plugin_directory)
    run("update", "--yes")
    updated = take_snapshot(project)
    assert "hook-index-changed" not in run("uninstall")
    assert take_snapshot(project) == before
    run("install", "codex", "--from", plugin_directory, "--yes")
    assert take_snapshot(project) == updated


def test_forced_update_replaces_edited_hook_in_place(run, project, plugin_directory):
    run("install", "codex", "--from", plugin_directory, "--yes")
    append_user_hook(path := project / CONFIGS["codex"])
    expected = path.read_text()
    path.write_text(expected.replace('"timeout": ', '"timeout": 9'))
    run("update", "--yes", status=1)
    run("update", "--yes", "--force")
    assert json.loads(path.read_text()) == json.loads(expected)
