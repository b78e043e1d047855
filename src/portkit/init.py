"""Creates a plugin from the files in `starter/`."""

import os
from pathlib import Path

from portkit.content import File
from portkit.filesystem.apply import TEMPORARY_SUFFIX, apply_changes
from portkit.filesystem.changes import Change, is_identical
from portkit.filesystem.confinement import ConfinedReader, list_files, require_inside_project
from portkit.filesystem.planner import plan_changes
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.formats.emit import format_yaml_value
from portkit.render.names import create_slug
lazy from portkit.release.workflow import WORKFLOW_PATH, render_workflow

ALREADY_INITIALIZED = DiagnosticRule(
    "already-initialised", Severity.ERROR, "`portkit init` only creates new files, and one of its paths already exists."
)
_STARTER_DIRECTORY = Path(__file__).with_name("starter")
_SOURCE_NAME = "canonical"
_MANIFEST_NAME = "plugin.yaml"


def create_project(directory: Path, name: str | None, *, has_workflow: bool) -> list[str]:
    """Return the paths created. With `has_workflow`, a directory that has a plugin gets only the workflow.

    The manifest is written last, so a run that fails or is killed can be resumed by the same command.
    """
    source_directory = directory / _SOURCE_NAME
    require_inside_project(source_directory, directory)
    starter_files = _render_starter(create_slug(name or directory.resolve().name))
    is_new = _is_empty_or_incomplete(source_directory, starter_files)
    if not is_new and not has_workflow:
        help = "run `portkit build`, or name another directory"
        raise FatalError(ALREADY_INITIALIZED, Location(str(source_directory)), "this directory is not empty", help)
    changes = _plan_workflow(directory, is_resumable=is_new) if has_workflow else []
    if is_new:
        changes += _plan_new_files(source_directory, starter_files)
    apply_changes(changes)
    return sorted(change.path for change in changes)


def _render_starter(name: str) -> dict[str, File]:
    paths = [path for path in list_files(_STARTER_DIRECTORY) if not path.endswith(".pyc")]
    files = {}
    for path in sorted(paths, key=lambda path: path == _MANIFEST_NAME):
        text = (
            (_STARTER_DIRECTORY / path)
            .read_text("utf-8")
            .replace("name: my-plugin", f"name: {format_yaml_value(name)}")
        )
        files[path] = File(text.replace("The my-plugin", f"The {name}").encode())
    return files


def _is_empty_or_incomplete(source_directory: Path, starter_files: dict[str, File]) -> bool:
    """Return whether `source_directory` has only what an interrupted run leaves: starter files, but no manifest."""
    reader = ConfinedReader(source_directory)
    return all(
        path != _MANIFEST_NAME and path in starter_files and is_identical(reader.read_file(path), starter_files[path])
        for path in list_files(source_directory)
        if not path.endswith(TEMPORARY_SUFFIX)
    )


def _plan_workflow(directory: Path, *, is_resumable: bool) -> list[Change]:
    path = directory / WORKFLOW_PATH
    require_inside_project(path.parent, directory)
    if os.path.lexists(path) and not is_resumable:
        raise _create_conflict_error(str(path))
    return _plan_new_files(path.parent, {path.name: File(render_workflow().encode())})


def _plan_new_files(directory: Path, files: dict[str, File]) -> list[Change]:
    for path in (directory, *directory.parents):
        if os.path.lexists(path) and not path.is_dir():
            raise _create_conflict_error(str(path))
    reader = ConfinedReader(directory)
    changes, conflicts = plan_changes(files, reader.read_file, recorded={})
    for name in (*reader.obstacles, *(change.path for change in conflicts)):
        raise _create_conflict_error(reader.get_path(name))
    return reader.resolve_changes(changes)


def _create_conflict_error(path: str) -> FatalError:
    return FatalError(ALREADY_INITIALIZED, Location(path), "this path already exists", "move it first")
