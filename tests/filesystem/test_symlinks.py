"""With a symlink at any path that a command touches, nothing outside the project is modified or copied."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from portkit.filesystem.apply import TEMPORARY_SUFFIX
from support import portkit, write_tree

MARKER = "OUTSIDE-MARKER"
MANIFEST = (
    "name: demo\nversion: 1.0.0\ndescription: A demo.\nroot-indexes: true\nversion-files: [../lib/package.json]\n"
)
PLUGIN_FILES = {
    "canonical/plugin.yaml": MANIFEST,
    "canonical/agents/reviewer.md": "---\ndescription: Reviews.\ntools: [read]\n---\nReview.\n",
    "canonical/commands/greet.md": "Greet.\n",
    "canonical/rules/style.md": "Be brief.\n",
    "canonical/hooks.yaml": "PreToolUse: [{matcher: bash, hooks: [{command: exit 0}]}]\n",
    "canonical/mcp.yaml": "docs: {command: serve}\n",
    "lib/package.json": '{"version": "1.0.0"}',
}
EDIT = {"canonical/plugin.yaml": MANIFEST.replace("A demo", "New"), "canonical/rules/style.md": "Be clear.\n"}
BUILD, RELEASE, INSTALL = "build -t claude", "release -t claude,gemini", "install claude codex --yes"
# Each scenario has the initial files, a command that prepares the project, and the command under test.
SCENARIOS = {
    "build": (PLUGIN_FILES, None, BUILD),
    "rebuild": (PLUGIN_FILES, BUILD, BUILD),
    "release": (PLUGIN_FILES, None, RELEASE),
    "second-release": (PLUGIN_FILES, RELEASE, RELEASE),
    "version": (PLUGIN_FILES, None, "version minor"),
    "fix": (PLUGIN_FILES, None, "validate --fix"),
    "init": ({}, None, "init --workflow"),
    "import": ({".claude/commands/greet.md": "Greet.\n"}, None, "import .claude"),
    "install": (PLUGIN_FILES, None, INSTALL),
    "update": (PLUGIN_FILES, INSTALL, "update --yes"),
    "uninstall": (PLUGIN_FILES, INSTALL, "uninstall"),
}


def take_snapshot(root):
    return {
        path.relative_to(root).as_posix(): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in root.rglob("*")
    }


def run_successfully(command, project):
    result = portkit(*command.split(), cwd=project)
    assert result.exit_code == 0, result.output


def list_touched_paths(project, command, copy):
    """Return each path that `command` changes in a copy of `project`, with its parents and its temporary name."""
    run_successfully(command, shutil.copytree(project, copy))
    changed = {name for name, _ in take_snapshot(project).items() ^ take_snapshot(copy).items()}
    assert changed
    parents = {parent.as_posix() for name in changed for parent in Path(name).parents[:-1]}
    return sorted({*changed, *parents, *(name + TEMPORARY_SUFFIX for name in changed - parents)})


def plant_symlink(path, outside, kind):
    """Replace `path` by a symlink into the directory `outside`."""
    target = outside / "target"
    if kind == "original" and path.exists():
        path.rename(target)
    elif path.exists():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    if kind == "directory":
        write_tree(target, {"private.md": MARKER})
    elif kind == "file":
        target.write_text(MARKER)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_symlink_does_not_redirect_command_outside_project(tmp_path, scenario):
    files, setup_command, command = SCENARIOS[scenario]
    (template := tmp_path / "template" / "project").mkdir(parents=True)
    write_tree(template, files)
    if setup_command:
        run_successfully(setup_command, template)
        write_tree(template, EDIT)
        (template / "canonical/commands/greet.md").unlink()
    names = list_touched_paths(template, command, tmp_path / "copy" / "project")

    @settings(max_examples=int(os.environ.get("PORTKIT_SYMLINK_EXAMPLES", "25")))
    @given(name=st.sampled_from(names), kind=st.sampled_from(["original", "directory", "file", "dangling"]))
    def check_symlink(name, kind):
        root = Path(tempfile.mkdtemp(dir=tmp_path))
        project = shutil.copytree(template, root / "project")
        (outside := root / "outside").mkdir()
        plant_symlink(project / name, outside, kind)
        before = take_snapshot(outside)
        result = portkit(*command.split(), cwd=project)
        assert take_snapshot(outside) == before
        assert sorted(os.listdir(root)) == ["outside", "project"]
        copied = [path for path in project.rglob("*") if path.is_file(follow_symlinks=False)]
        assert [path for path in copied if MARKER.encode() in path.read_bytes()] == []
        assert MARKER not in result.output
        shutil.rmtree(root)

    check_symlink()


@pytest.mark.parametrize("target", ["../outside", ".git/hooks"])
@pytest.mark.parametrize(
    ("scenario", "name"), [("build", "dist"), ("release", "release"), ("import", "canonical"), ("init", ".github")]
)
def test_default_directory_symlink_is_rejected(tmp_path, scenario, name, target):
    files, _, command = SCENARIOS[scenario]
    project = write_tree(tmp_path / "project", files)
    (project / target).mkdir(parents=True)
    (project / name).symlink_to(target)
    result = portkit(*command.split(), cwd=project)
    assert result.exit_code == 1 and "symlink-escape" in result.output
    assert os.listdir(project / target) == []


@pytest.mark.parametrize("command", [BUILD, RELEASE])
def test_explicit_output_directory_may_be_symlink(tmp_path, command):
    project = write_tree(tmp_path / "project", PLUGIN_FILES)
    (tmp_path / "outside").mkdir()
    (project / "dist").symlink_to("../outside")
    run_successfully(f"{command} --out dist", project)
    assert os.listdir(tmp_path / "outside")


def test_root_index_is_written_in_repository_when_output_is_reached_through_symlink(tmp_path):
    project = write_tree(tmp_path / "project", PLUGIN_FILES | {"a/b/dist/.keep": ""})
    (project / "dist").symlink_to("a/b/dist")
    run_successfully(BUILD, project)
    assert (project / ".claude-plugin/marketplace.json").exists()
    assert os.listdir(tmp_path) == ["project"]


def test_file_list_entry_in_other_case_does_not_bypass_symlink_check(tmp_path):
    project = write_tree(tmp_path / "project", PLUGIN_FILES)
    run_successfully(BUILD, project)
    file_list = project / "dist/claude/.portkit-files"
    file_list.write_text(file_list.read_text().replace(" plugins/", " PLUGINS/"))
    (outside := tmp_path / "outside").mkdir()
    plant_symlink(project / "dist/claude/plugins", outside, "directory")
    assert portkit(*BUILD.split(), cwd=project).exit_code == 1
    assert os.listdir(outside / "target") == ["private.md"]
