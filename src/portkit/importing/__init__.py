"""Converts a source from a client's layout to the canonical format."""

import os
from functools import partial
from pathlib import Path
from typing import NamedTuple

from portkit.check.secrets import check_secrets
from portkit.content import File
from portkit.filesystem.apply import TEMPORARY_SUFFIX, apply_changes
from portkit.filesystem.changes import Change
from portkit.filesystem.checkout import record_executables
from portkit.filesystem.confinement import ConfinedReader, list_files, select_directory
from portkit.filesystem.planner import plan_changes
from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity
from portkit.importing.canonical import serialize_source
from portkit.importing.ignored import list_ignored_patterns
from portkit.model import Source
from portkit.read import read_source

DEFAULT_IMPORT_DIRECTORY = Path("canonical")
_IGNORED_NAMES = (".git", ".DS_Store", ".gitkeep")

IMPORT_CONFLICT = DiagnosticRule(
    "import-in-the-way",
    Severity.ERROR,
    "An import only creates new files, in a dedicated directory. If anything else is there, nothing is written: it "
    "would be overwritten, or become part of the plugin.",
)
ALREADY_CANONICAL = DiagnosticRule(
    "already-canonical",
    Severity.ERROR,
    "The source is already in the canonical format. An import would only expand its templates.",
)


class Import(NamedTuple):
    """`written` is empty after an error."""

    source: Source
    report: Report
    written: list[str]


def import_source(path: Path, output_directory: Path | None = None, *, layout: str | None = None) -> Import:
    directory, report = select_directory(output_directory, DEFAULT_IMPORT_DIRECTORY), Report()
    source = read_source(path, report, layout=layout, skipped_paths=[directory], merges_layouts=layout is None)
    if source.is_canonical:
        text = "this is already in the canonical format"
        raise FatalError(ALREADY_CANONICAL, Location(str(path)), text, "run `portkit build`")
    report.extend(check_secrets(source))
    files = serialize_source(source, partial(list_ignored_patterns, os.path.realpath(directory)), report)
    changes = plan_import(directory, files, report)
    if report.failed():
        return Import(source, report, [])
    apply_changes(changes)
    record_executables(path for path, _, after in changes if after and after.executable)
    return Import(source, report, [change.path for change in changes])


def plan_import(directory: Path, files: dict[str, File], report: Report) -> list[Change]:
    """An existing file with the desired content is no conflict, so an interrupted import can be resumed."""
    reader = ConfinedReader(directory)
    changes, conflicts = plan_changes(files, reader.read_file, recorded={})
    unrelated_names = (
        name
        for name in list_files(directory)
        if name.removesuffix(TEMPORARY_SUFFIX) not in files and name.partition("/")[0] not in _IGNORED_NAMES
    )
    obstacles = sorted({*unrelated_names, *reader.obstacles, *(change.path for change in conflicts)})
    if obstacles or (os.path.lexists(directory) and not directory.is_dir()):
        location = Location(str(directory.joinpath(*obstacles[:1])))
        text = "this path already exists" + (f", and {len(obstacles) - 1} more" if obstacles[1:] else "")
        report.add(IMPORT_CONFLICT, location, text, "give a new or empty directory to `--out`")
    return reader.resolve_changes(changes)
