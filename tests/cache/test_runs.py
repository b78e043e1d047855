"""The runs that change nothing, and what else than a file prevents their replay."""

import shutil
from pathlib import Path

import pytest

import portkit
from cache.helpers import (
    BUILD,
    INSTALL,
    compare_with_uncached_run,
    requires_replay,
    run_portkit,
    run_until_replayed,
)
from install.helpers import git

pytestmark = requires_replay


@pytest.mark.parametrize("command", [BUILD, INSTALL])
def test_run_that_changes_nothing_is_replayed(project, command):
    """An install still creates and removes its lock file."""
    run_portkit(project, command, PORTKIT_NO_CACHE="1")
    run_until_replayed(project, command)
    assert compare_with_uncached_run(project, command)


def test_output_that_a_worker_read_is_a_dependency(project):
    for index in range(200):
        (project / f"canonical/skills/notes/{index}.txt").write_text("Text.\n")
    build = "build --target=claude,codex,gemini"
    for target in ("claude", "codex"):
        run_portkit(project, build)
        run_until_replayed(project, f"{build} --check")
        (project / f"dist/{target}/plugins/demo/skills/notes/7.txt").unlink()
        assert run_portkit(project, f"{build} --check")[0][0] == 1


def test_variable_argument_or_environment_prevents_replay(project):
    run_until_replayed(project, "targets")
    assert not run_portkit(project, "targets", COLUMNS="47")[1]
    assert not run_portkit(project, "targets --format=json")[1]
    assert not run_portkit(project / "canonical", "targets")[1]


def test_edited_portkit_module_prevents_replay(project, tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("package")
    shutil.copytree(Path(portkit.__file__).parent, directory / "portkit")
    monkeypatch.setenv("PYTHONPATH", str(directory))
    run_until_replayed(project, "build --help")
    module = directory / "portkit/cli/main.py"
    module.write_text(module.read_text().replace("Compile a plugin into", "Edited"))
    assert "Edited" in run_portkit(project, "build --help")[0][1]

    run_until_replayed(project, "build --help")
    module = directory / "portkit/cache/dependencies.py"
    module.write_text(f"{module.read_text()}\ndef is_unchanged(dependencies):\n    return True\n")
    # The new module never sees the old entry, which it would accept.
    assert not run_portkit(project, "build --help")[1]


@pytest.mark.parametrize("command", ["build missing", "install claude --from=.#HEAD --dry-run"])
def test_run_that_fails_or_starts_a_program_is_not_replayed(project, command):
    git("add", ".", cwd=project)
    git("commit", "--message=First", cwd=project)
    assert not any(run_portkit(project, command)[1] for _ in range(2))


def test_run_that_wrote_is_not_replayed_once_its_files_are_removed(project):
    for _ in range(2):
        assert run_portkit(project, BUILD)[0][0] == 0
        shutil.rmtree(project / "dist")
