"""Real git merges of branches that changed the plugins. Only portkit.yaml and the sources are resolved by hand."""

import json
import re
import shutil
import subprocess
from contextlib import suppress

import pytest

from install.helpers import create_plugin_files, git
from support import read_tree, write_tree

TARGETS = "targets: [claude, codex, cursor]\n"
USER_FILES = {"AGENTS.md": "# Ours\n", ".claude/settings.json": '{\n  "model": "x"\n}\n'}


def write_plugins(project, versions):
    """`versions` has a version for each plugin's name."""
    for name, version in versions.items():
        write_tree(project / "plugins" / name, create_plugin_files(name, f"{version}.0.0"))
    entries = "".join(f"  {name}: {{source: ./plugins/{name}}}\n" for name in versions)
    write_tree(project, {"portkit.yaml": f"{TARGETS}plugins:\n{entries}"})


@pytest.fixture
def merge_branches(run, project):
    def merge_branches(base, ours, theirs, their_files=frozendict(), our_files=frozendict()):
        """Return the unmerged paths."""
        git("init", "--initial-branch=base", cwd=project)
        for branch, versions, files in (("base", base, {}), ("theirs", theirs, their_files), ("ours", ours, our_files)):
            if branch != "base":
                git("checkout", "-b", branch, "base", cwd=project)
            for name, (old, new) in files.items():
                (project / name).write_text((project / name).read_text().replace(old, new))
            write_plugins(project, versions)
            run("sync", "--yes")
            git("add", "--all", cwd=project)
            git("commit", "-m", branch, cwd=project)
        with suppress(subprocess.CalledProcessError):
            git("merge", "theirs", cwd=project)
        return git("diff", "--name-only", "--diff-filter=U", cwd=project).splitlines()

    return merge_branches


def test_branches_that_add_plugins_have_no_conflict_in_state_directory(merge_branches):
    unmerged = merge_branches({"oak": 1}, {"oak": 1, "pine": 1}, {"oak": 1, "yew": 1})
    assert "portkit.yaml" in unmerged
    assert [name for name in unmerged if name.startswith(".portkit/")] == []


@pytest.mark.parametrize("user_files", [{}, USER_FILES], ids=["empty", "configured"])
@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ({}, {"ash": 1}, {"elm": 1}, {"elm": 1, "ash": 1}),
        ({"oak": 1}, {"oak": 1, "pine": 1}, {"oak": 1, "yew": 1}, {"oak": 1, "pine": 1, "yew": 1}),
        ({"oak": 1}, {"oak": 2}, {"oak": 3}, {"oak": 4}),
        ({"oak": 1}, {"oak": 2}, {"oak": 1, "yew": 1}, {"oak": 2, "yew": 1}),
        ({"oak": 1}, {}, {"oak": 2}, {}),
        ({"oak": 1}, {}, {"oak": 2}, {"oak": 2}),
        ({"oak": 1}, {"oak": 1, "pine": 1}, {"oak": 1, "yew": 1}, {"oak": 1, "yew": 1, "pine": 1}),
    ],
    ids=["first-plugins", "additions", "updates", "update-and-addition", "removal-wins", "update-wins", "theirs-first"],
)
def test_sync_after_merge_equals_fresh_sync(
    run, project, tmp_path, merge_branches, user_files, base, ours, theirs, merged
):
    original = read_tree(write_tree(project, user_files))
    merge_branches(base, ours, theirs)
    fresh = write_tree(tmp_path / "fresh", original)
    git("init", cwd=fresh)
    for directory in (project, fresh):
        shutil.rmtree(directory / "plugins", ignore_errors=True)
        write_plugins(directory, merged)
        run("sync", "--yes", cwd=directory)
    assert read_tree(project) == read_tree(fresh)
    run("sync", "--check")
    run("uninstall")
    assert {
        name: data for name, data in read_tree(project).items() if not name.startswith(("plugins/", "portkit"))
    } == original
    assert not (project / ".portkit").exists()


@pytest.mark.parametrize("our_files", [{}, {"AGENTS.md": ("# Ours", "# Mine")}])
def test_user_content_is_merged_or_left_as_conflict(run, project, merge_branches, our_files):
    write_tree(project, USER_FILES)
    merge_branches({}, {"ash": 1}, {"elm": 1}, {"AGENTS.md": ("# Ours", "# Theirs")}, our_files)
    write_plugins(project, {"ash": 1, "elm": 1})
    before = read_tree(project)
    output = run("sync", "--yes", status=1 if our_files else 0)
    if our_files:
        assert "AGENTS.md:1:1: error[merge-conflict]" in output
        assert read_tree(project) == before
    else:
        assert (project / "AGENTS.md").read_text().startswith("# Theirs\n\n<!-- portkit:begin ash")


def assert_equals_fresh_sync(run, project, fresh):
    """Compare with a sync of the same manifest, sources and locks."""
    run("sync", "--yes")
    inputs = ("portkit.yaml", "plugins/", "src/", ".portkit/locks/")
    write_tree(fresh, {name: data for name, data in read_tree(project).items() if name.startswith(inputs)})
    git("init", cwd=fresh)
    run("sync", "--yes", "--locked", cwd=fresh)
    assert read_tree(project) == read_tree(fresh)


@pytest.mark.parametrize("side", ["ours", "theirs", "union"])
def test_sync_after_manual_resolution_equals_fresh_sync(run, project, tmp_path, merge_branches, side):
    for name in set(merge_branches({"oak": 1}, {"oak": 1, "pine": 1}, {"oak": 1, "yew": 1})) - {".codex/hooks.json"}:
        if side == "union" and name in ("AGENTS.md", ".gitattributes"):
            (project / name).write_text(re.sub(r"(?m)^[<=>]{7}.*\n", "", (project / name).read_text()))
        else:
            git("checkout", "--theirs" if side == "theirs" else "--ours", name, cwd=project)
        git("add", name, cwd=project)
    write_plugins(project, {"oak": 1, "pine": 1, "yew": 1})
    assert_equals_fresh_sync(run, project, tmp_path / "fresh")


@pytest.mark.parametrize("addition", ["", "Mine.\n"])
def test_block_combined_by_hand_is_regenerated_unless_it_has_new_text(run, project, merge_branches, addition):
    write_tree(project, {"plugins/oak/rules/more.md": "First.\n"})
    theirs, ours = ({"plugins/oak/rules/more.md": ("First.", f"First.\n{side}.")} for side in ("Theirs", "Ours"))
    merge_branches({"oak": 1}, {"oak": 1}, {"oak": 1}, theirs, ours)
    write_tree(project, {"plugins/oak/rules/more.md": "First.\nTheirs.\nOurs.\n"})
    (project / "AGENTS.md").write_text(re.sub(r"(?m)^[<=>]{7}.*\n", addition, (project / "AGENTS.md").read_text()))
    run("sync", status=1 if addition else 0)
    assert (addition or "Theirs.\nOurs.\n") in (project / "AGENTS.md").read_text()


def test_reordered_manifest_moves_all_but_hooks_approved_by_index(run, project, tmp_path):
    git("init", cwd=project)
    write_plugins(project, {"oak": 1, "yew": 1})
    run("sync", "--yes")
    locks, hooks = read_tree(project / ".portkit/locks"), (project / ".codex/hooks.json").read_bytes()
    write_plugins(project, {"yew": 1, "oak": 1})
    run("sync", "--check", status=1)
    run("sync")
    assert (read_tree(project / ".portkit/locks"), (project / ".codex/hooks.json").read_bytes()) == (locks, hooks)
    (project / ".codex/hooks.json").unlink()
    assert_equals_fresh_sync(run, project, tmp_path / "fresh")


def test_reordering_keeps_the_position_of_user_content(run, project):
    write_plugins(project, {"oak": 1, "yew": 1})
    run("sync", "--yes")
    settings, user_hook = project / ".claude/settings.json", {"hooks": [{"type": "command", "command": "true"}]}
    data = json.loads(settings.read_text())
    oak_hook, yew_hook = data["hooks"]["PreToolUse"]
    settings.write_text(json.dumps({"hooks": {"PreToolUse": [yew_hook, user_hook, oak_hook]}}))
    text = (project / "AGENTS.md").read_text().replace("end oak -->\n", "end oak -->\nOurs.\n")
    (project / "AGENTS.md").write_text(re.sub(r"(?s)(.*)(\nOurs.\n\n)(.*)\n", r"\3\2\1\n", text))
    run("sync")
    assert json.loads(settings.read_text())["hooks"]["PreToolUse"] == [oak_hook, user_hook, yew_hook]
    assert (project / "AGENTS.md").read_text() == text


def test_config_with_sorted_keys_has_no_drift(run, project):
    write_plugins(project, {"yew": 1})
    write_tree(project, {"plugins/yew/mcp.yaml": "zip: {command: sh, args: [a]}\narc: {command: sh, args: [b]}"})
    run("sync", "--yes")
    (project / ".mcp.json").write_text(json.dumps(json.loads((project / ".mcp.json").read_text()), sort_keys=True))
    run("sync", "--check")


def test_separate_installs_equal_one_sync(run, project, tmp_path):
    git("init", cwd=project)
    write_tree(project / "plugins/yew", {"plugin.yaml": "name: yew", "mcp.yaml": "find: {command: sh}"})
    write_tree(project / "plugins/oak", create_plugin_files("oak"))
    run("install", "claude", "--from", "plugins/yew", "--yes")
    run("install", "claude", "codex", "--from", "plugins/oak", "--yes")
    run("install", "codex", "--plugin", "yew", "--yes")
    run("sync", "--check")
    assert_equals_fresh_sync(run, project, tmp_path / "fresh")


def test_plugin_that_replaces_another_takes_its_names(run, project):
    for name in ("oak", "yew"):
        write_plugins(project, {name: 1})
        run("sync", "--yes")
    assert list(read_tree(project / ".claude/agents")) == ["scout.md"]
