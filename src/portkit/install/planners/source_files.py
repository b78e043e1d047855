"""Keeps an install from changing the source that it was read from."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from portkit.findings import DiagnosticRule, Report, Severity
from portkit.install.desired_state import DesiredState
from portkit.install.receipt import Receipt
from portkit.install.staged_filesystem import StagedFilesystem
from portkit.model import Kind, Plugin

SOURCE_OVERWRITE = DiagnosticRule(
    "source-overwrite",
    Severity.ERROR,
    "A target's output path is inside the plugin's own source, as when a plugin's repository is installed into itself "
    "and both use `.mcp.json`. portkit never changes a source, even with `--force`. Nothing was changed.",
)


class SourceFiles:
    """The real paths of the local sources in a run."""

    def __init__(self, filesystem: StagedFilesystem, receipt: Receipt, desired_states: Iterable[DesiredState]) -> None:
        self._filesystem = filesystem
        self._receipt = receipt
        self._paths: set[str] = set()
        for desired in desired_states:
            if desired.plugin and desired.record.source.kind == "folder":
                self._paths.update(_list_source_paths(desired.plugin, filesystem.resolve_directory("")))
        self._directories: dict[str, bool] = {}

    def contains_path(self, path: str) -> bool:
        return path in self._paths or self._contains_directory(path.rpartition(os.sep)[0])

    def check_writable(self, path: str, report: Report) -> bool:
        """Report `path` and return False if it is in a source. A file that portkit created is not."""
        if not self.contains_path(path) or self._filesystem.relative_paths[path] in self._installed_files:
            return True
        hint = "use another --scope, move the source to ./canonical, or `exclude` this file in plugin.yaml"
        report.add(SOURCE_OVERWRITE, self._filesystem.get_location(path), "is in the source being installed", hint)
        return False

    @cached_property
    def _installed_files(self) -> set[str]:
        records = self._receipt.plugins.values()
        return self._receipt.created.union(*(resources.files for record in records for resources in record.resources))

    def _contains_directory(self, directory: str) -> bool:
        if directory not in self._directories:
            parent = directory.rpartition(os.sep)[0]
            is_source = directory in self._paths or (parent != directory and self._contains_directory(parent))
            self._directories[directory] = is_source
        return self._directories[directory]


def _list_source_paths(plugin: Plugin, install_directory: str) -> list[str]:
    """Return the source directory, or if that contains the whole project, only what the plugin was read from."""
    directory = os.path.realpath(plugin.root)
    if not Path(install_directory).is_relative_to(directory):
        return [directory]
    paths = {component.fields.path for component in (plugin, *plugin.all_components)}
    paths |= {os.path.dirname(skill.fields.path) for skill in plugin.get_components(Kind.SKILL)}
    paths |= {os.path.join(directory, name) for name in plugin.files}
    return [path for path in map(os.path.realpath, filter(os.path.exists, paths)) if path != directory]
