"""After any edit, a run with the cache prints and writes what one without it does."""

import random
import shutil

import pytest

from cache.helpers import (
    BUILD,
    INSTALL,
    SYNC,
    compare_with_uncached_run,
    edit_keeping_size_and_mtime,
    list_files,
    requires_replay,
    run_portkit,
    run_until_replayed,
)

pytestmark = requires_replay


def edit_content(path, project):
    edit_keeping_size_and_mtime(path)


def toggle_executable_bit(path, project):
    path.chmod(path.stat().st_mode ^ 0o111)


def rename_file(path, project):
    path.rename(path.with_stem("renamed"))


def remove_file(path, project):
    path.unlink()


def add_sibling(path, project):
    path.with_name("sibling.md").write_text("---\ndescription: A sibling.\n---\nText.\n")


def replace_with_symlink(path, project):
    path.symlink_to(shutil.move(path, project.parent / "moved"))


def replace_with_directory(path, project):
    path.unlink()
    path.mkdir()


def exclude_in_git_directory(path, project):
    (project / ".git/info").mkdir(exist_ok=True)
    (project / ".git/info/exclude").write_text(f"/{path.relative_to(project)}\n")


def add_ignore_file(path, project):
    path.with_name(".gitignore").write_text(f"{path.name}\n")


def change_variable(path, project):
    manifest = project / "canonical/plugin.yaml"
    manifest.write_text(manifest.read_text().replace("calm", "bold"))


OUTPUT_EDITS = [
    *(edit_content, toggle_executable_bit, rename_file, remove_file),
    *(add_sibling, replace_with_symlink, replace_with_directory),
]
SOURCE_EDITS = [*OUTPUT_EDITS, exclude_in_git_directory, add_ignore_file, change_variable]


@pytest.mark.parametrize(
    ("edit", "is_source_edit"), [*((each, True) for each in SOURCE_EDITS), *((each, False) for each in OUTPUT_EDITS)]
)
@pytest.mark.parametrize("commands", [[BUILD], [INSTALL, SYNC]], ids=["build", "install"])
def test_run_after_random_edit_equals_uncached_run(project, commands, edit, is_source_edit):
    generator = random.Random(f"{edit.__name__} {commands} {is_source_edit}")
    command = generator.choice(commands)
    run_portkit(project, command)
    assert run_portkit(project, command)[1]
    paths = [path for path in list_files(project) if is_source_edit == ("canonical" in path.parts)]
    edit(generator.choice(paths), project)
    compare_with_uncached_run(project, command)
    compare_with_uncached_run(project, command)  # The previous run may have stored a prediction of this one.


@pytest.mark.parametrize("edit", [edit_content, remove_file, add_sibling])
@pytest.mark.parametrize("directory", ["canonical", ".claude"])
def test_status_after_random_edit_equals_uncached_run(project, edit, directory):
    run_portkit(project, SYNC)
    run_until_replayed(project, "status")
    edit(random.Random(edit.__name__).choice(list_files(project / directory)), project)
    compare_with_uncached_run(project, "status")


def test_variable_in_manifest_prevents_replay(project):
    run_portkit(project, SYNC)
    with (project / "portkit.yaml").open("a") as manifest:
        manifest.write("    set: {tone: bold}\n")
    assert not compare_with_uncached_run(project, SYNC)
    assert "Be bold" in (project / "AGENTS.md").read_text()


@pytest.mark.parametrize("command", [BUILD, SYNC])
def test_other_portkit_version_prevents_replay(project, command):
    run_portkit(project, command)
    assert not run_portkit(project, command, "portkit.__version__ = '99.0.0'")[1]
    assert run_portkit(project, command)[1]
