"""Finds files that a release would publish although git does not track them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from portkit import git
from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity
from portkit.model import Plugin, Source
from portkit.read import read_source

UNTRACKED_FILE = DiagnosticRule(
    "untracked-file",
    Severity.ERROR,
    "The release would contain a file that git neither tracks nor ignores, such as private notes or an editor's "
    "backup. Nobody has reviewed it, and a release from a clone would differ, so nothing was written.",
)


def check_untracked_files(
    source: Source, plugins: Sequence[Plugin], output_paths: Sequence[Path], report: Report
) -> None:
    """Report each untracked file in `plugins`. `output_paths` were skipped when `source` was read."""
    root = Path(source.root).resolve()
    skipped_paths = [path.resolve() for path in output_paths]
    candidates = (root / name for name in git.list_untracked_files(root))
    untracked_paths = {path for path in candidates if not any(map(path.is_relative_to, skipped_paths))}
    if not untracked_paths:
        return
    # A reader may move files and follow symlinks, so only a second read shows what the untracked files contribute.
    tracked_paths: set[str] = set()
    with suppress(FatalError):  # Nothing is left to read.
        tracked_source = read_source(
            Path(source.root), Report(), layout=source.layout_id, skipped_paths=[*skipped_paths, *untracked_paths]
        )
        tracked_paths = {path for plugin in tracked_source.plugins for path in _list_input_paths(plugin)}
    for path in dict.fromkeys(path for plugin in plugins for path in _list_input_paths(plugin)):
        if path not in tracked_paths or Path(os.path.realpath(path)) in untracked_paths:
            help = "run `git add`, or list it in .gitignore or under `exclude`"
            report.add(UNTRACKED_FILE, Location(path), "would be released, but git does not track it", help)


def _list_input_paths(plugin: Plugin) -> Iterator[str]:
    yield from (
        os.path.normpath(component.fields.path)
        for component in (plugin, *plugin.all_components)
        if component.fields.path
    )
    yield from (os.path.normpath(os.path.join(plugin.root, name)) for name in plugin.files)
    yield from (os.path.normpath(os.path.join(plugin.root, "scaffold", name)) for name in plugin.scaffold)
