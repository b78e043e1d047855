"""Git marks the generated files, and only those, as `linguist-generated`."""

import json
import os

import pytest

from install.helpers import git, take_snapshot
from support import read_tree, write_tree

pytestmark = pytest.mark.usefixtures("repository")


@pytest.fixture
def repository(project):
    git("init", cwd=project)


def list_marked_paths(project):
    paths = git("ls-files", "-z", "--others", cwd=project).split("\0")[:-1]
    fields = git("check-attr", "-z", "linguist-generated", "--", *paths, cwd=project).split("\0")
    return {path for path, value in zip(fields[::3], fields[2::3], strict=False) if value == "set"}


def list_owned_paths(project):
    return set(json.loads((project / ".portkit/receipts/sample.json").read_text())["plugin"]["owned"]["files"])


@pytest.mark.skipif(os.name == "nt", reason="Windows rejects these names")
@pytest.mark.parametrize("name", ["plain", "a b", "[ab]*?", 'say "é"', "#1"])
def test_only_owned_files_are_marked(run, project, plugin_directory, name):
    write_tree(plugin_directory, {f"skills/tidy/{name}.txt": ""})
    write_tree(project, {".claude/skills/tidy/axx.txt": "", ".claude/agents/custom.md": "", "AGENTS.md": "Custom.\n"})
    run("install", "claude", "codex", "--from", plugin_directory, "--yes")
    assert f".claude/skills/tidy/{name}.txt" in list_owned_paths(project)
    assert list_marked_paths(project) == list_owned_paths(project)
    run("status")
    run("uninstall", "claude")
    assert list_marked_paths(project) == list_owned_paths(project)


@pytest.mark.parametrize("content", [None, b"", b"*.png binary", b"\xef\xbb\xbf* text=auto\r\n\r\n", b"# caf\xe9\n"])
def test_uninstall_restores_attributes(run, project, plugin_directory, content):
    write_tree(project, {} if content is None else {".gitattributes": content})
    before = take_snapshot(project)
    run("install", "claude", "--from", plugin_directory, "--yes")
    run("update", "--check")
    run("uninstall")
    assert take_snapshot(project) == before


def test_line_added_inside_block_survives(run, project, plugin_directory):
    run("install", "claude", "--from", plugin_directory, "--yes")
    path = project / ".gitattributes"
    path.write_text(path.read_text().replace("# portkit:end", "*.png binary\n# portkit:end"))
    run("uninstall")
    assert [line for line in path.read_text().splitlines() if not line.startswith("#")] == ["*.png binary"]


def test_symlinked_directory_is_marked_at_its_real_path(run, project, plugin_directory):
    (project / ".agents/skills").mkdir(parents=True)
    (project / ".claude").mkdir()
    (project / ".claude/skills").symlink_to("../.agents/skills")
    run("install", "claude", "--from", plugin_directory, "--yes")
    assert ".agents/skills/tidy/SKILL.md" in list_marked_paths(project)


def test_user_scope_has_no_attributes(run, project, plugin_directory):
    run("install", "codex", "--scope", "user", "--from", plugin_directory, "--yes")
    assert ".gitattributes" not in read_tree(project)
