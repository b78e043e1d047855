"""Filesystems on which two spellings name one file. `.ci/test-casefold` runs this file on Linux."""

import shutil
import unicodedata

import pytest

from install.helpers import create_plugin_files
from support import portkit, read_tree, write_tree

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
COMMANDS = ["install claude codex --from ../plugin --yes", "build ../plugin -t claude --out dist"]


def require_equal_names(directory, name, other_name):
    if not (write_tree(directory / "probe", {name: ""}) / other_name).exists():
        pytest.skip("this filesystem distinguishes the two spellings")


def run_command(command, project, resource):
    """Return the files of `project` after `command` has run on a plugin whose skill has the file `resource`."""
    shutil.rmtree(source := project.parent / "plugin", ignore_errors=True)
    write_tree(source, create_plugin_files() | {f"skills/tidy/{resource}": "text\n"})
    result = portkit(*command.split(), cwd=write_tree(project, {"README.md": ""}))
    assert result.exit_code == 0, result.output
    return {name: data for name, data in read_tree(project).items() if name != ".portkit/approved-sources"}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("old_name", "new_name"),
    [("a.md", "A.md"), ("docs/a.md", "Docs/a.md"), (DECOMPOSED, COMPOSED), (f"{DECOMPOSED}/a", f"{COMPOSED}/a")],
    ids=["file case", "directory case", "file normalization", "directory normalization"],
)
def test_respelled_source_file_gives_the_output_of_a_first_run(tmp_path, command, old_name, new_name):
    require_equal_names(tmp_path, old_name, new_name)
    run_command(command, tmp_path / "project", old_name)
    assert run_command(command, tmp_path / "project", new_name) == run_command(command, tmp_path / "first", new_name)


def test_file_of_the_user_under_another_spelling_is_a_conflict(tmp_path):
    require_equal_names(tmp_path, "a", "A")
    write_tree(tmp_path / "plugin", create_plugin_files())
    project = write_tree(tmp_path / "project", files := {".claude/agents/Scout.md": b"mine\n"})
    portkit(*COMMANDS[0].split(), cwd=project), portkit("uninstall", "claude", "codex", "--yes", cwd=project)
    assert read_tree(project / ".claude") == {"agents/Scout.md": files[".claude/agents/Scout.md"]}
