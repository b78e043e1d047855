"""A build backs up a generated file that no longer has its recorded digest."""

import json
import os
from pathlib import Path

import pytest

from portkit import git
from support import portkit, read_tree, write_tree

MANIFEST = "name: demo\nversion: 1.0.0\ndescription: A demo.\nroot-indexes: true\nfiles: ['*']\n"
NOTES = "dist/claude/plugins/demo/notes.txt"
ROOT_INDEX = ".claude-plugin/marketplace.json"
FILE_LIST = Path("dist/claude/.portkit-files")


@pytest.fixture(autouse=True)
def built_project(tmp_path, monkeypatch):
    monkeypatch.chdir(write_tree(tmp_path, {"canonical/plugin.yaml": MANIFEST, "canonical/notes.txt": "old\n"}))
    write_tree("canonical", {"commands/greet.md": "Greet the user.\n"})
    run_build()


def run_build(*arguments):
    """Return the rule ids that a successful build reports."""
    result = portkit("build", "--target", "claude", "--format", "json", *arguments)
    assert result.exit_code == 0, result.output
    return {finding["rule"] for finding in json.loads(result.stdout)["findings"]}


def read_backups():
    return {name.partition("/")[2]: data for name, data in read_tree(Path.home() / ".portkit/backups").items()}


def run_git(*arguments):
    return git.run_query("-c", "user.name=Test", "-c", "user.email=test@example.invalid", *arguments, cwd=Path())


def test_unedited_output_is_replaced_without_backup():
    write_tree("canonical", {"notes.txt": "new\n", "plugin.yaml": MANIFEST.replace("1.0.0", "2.0.0")})
    assert "output-backed-up" not in run_build()
    assert read_backups() == {}


@pytest.mark.parametrize("path", [NOTES, ROOT_INDEX])
@pytest.mark.parametrize("is_obsolete", [False, True])
def test_edited_output_is_backed_up(path, is_obsolete):
    write_tree(".", {path: "edited"})
    if is_obsolete:
        os.remove("canonical/notes.txt")
        write_tree("canonical", {"plugin.yaml": MANIFEST.replace("true", "false")})
    assert "output-backed-up" in run_build("--strict")
    assert read_backups() == {path: b"edited"}
    assert os.path.exists(path) is not is_obsolete
    run_build("--check")


def test_build_stops_if_backup_fails():
    write_tree(".", {NOTES: "edited"})
    write_tree(Path.home(), {".portkit": "not a directory"})
    assert portkit("build", "--target", "claude").exit_code == 1
    assert Path(NOTES).read_text() == "edited"


def test_converted_line_endings_are_not_edit():
    for path in (Path(ROOT_INDEX), Path(NOTES), FILE_LIST):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    run_build()
    assert read_backups() == {}
    run_build("--check")


def test_file_list_without_digests_is_upgraded():
    FILE_LIST.write_text(json.dumps([line.partition(" ")[2] for line in FILE_LIST.read_text().splitlines()]))
    write_tree("canonical", {"notes.txt": "new\n"})
    run_build()
    assert Path(NOTES).read_text() == "new\n"
    assert read_backups() == {NOTES: b"old\n"}
    run_build("--check")


def test_build_resolves_merge_conflict_in_output():
    run_git("init")
    for branch in ("base", "left", "right"):
        run_git("switch", "--create", branch, *(["base"] if branch != "base" else []))
        write_tree("canonical", {"notes.txt": f"{branch}\n", f"{branch}.txt": branch})
        run_build()
        run_git("add", "--all")
        run_git("commit", "--message", branch)
    run_git("merge", "left")
    assert "<<<<<<<" in FILE_LIST.read_text()
    write_tree("canonical", {"notes.txt": "merged\n"})
    run_build()
    assert Path(NOTES).read_text() == "merged\n"
    assert "<<<<<<<" not in FILE_LIST.read_text()
    run_build("--check")


def test_replaced_hard_link_is_reported_and_other_name_keeps_content():
    os.link(NOTES, "snapshot.txt")
    write_tree("canonical", {"notes.txt": "new\n"})
    assert "hard-link-replaced" in run_build()
    assert (Path(NOTES).read_text(), Path("snapshot.txt").read_text()) == ("new\n", "old\n")
