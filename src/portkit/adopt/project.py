"""The project before `adopt`: which client loads which file, and what portkit has generated there."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from msgspec import Struct

from portkit.adopt.diagnostics import NOT_ADOPTED
from portkit.content import File
from portkit.filesystem.confinement import shorten_path
from portkit.findings import Location, Report
from portkit.install.existing_files import scan_existing_files
from portkit.install.receipt import Receipt, compute_file_digest
from portkit.install.root import InstallRoot
from portkit.install.staged_filesystem import read_regular_file
from portkit.load_model.declarations import Category
from portkit.load_model.evaluation import predict_category
from portkit.load_model.items import Item, Session
from portkit.model import BaseComponent
from portkit.read.directory import SourceDirectory
from portkit.read.gitignore import GitIgnore
from portkit.read.layouts import Layout, get_layouts
from portkit.render.output import Entry
from portkit.targets import list_project_targets

SOURCE_DIRECTORY = "canonical"


class Original[Component: BaseComponent](Struct, frozen=True):
    """A component as one client's reader finds it at `path`. `files` are a skill's, by their path in canonical/."""

    component: Component
    path: str
    target: str = ""
    files: Mapping[str, File] = frozendict()


def list_client_layouts() -> list[Layout]:
    return [layout for layout in get_layouts().values() if layout.project_paths and layout.target]


def detect_clients(directory: Path) -> list[str]:
    """A path that several clients read, such as AGENTS.md, counts for the first. `.agents/` alone counts for none."""
    clients_by_path = {
        path: layout.target or "" for layout in reversed(list_client_layouts()) for path in layout.project_paths
    }

    def has_path(path: str) -> bool:
        if (directory / path).is_dir():  # A marketplace is published here, and is no sign of a client in use.
            return path != ".agents" and not set(os.listdir(directory / path)) <= {"marketplace.json"}
        return os.path.lexists(directory / path)

    return sorted(
        {*list_project_targets(has_path), *(name for path, name in clients_by_path.items() if has_path(path))}
    )


class Project:
    """Every path is a POSIX path relative to the root. `clients` are the targets and the other clients in use."""

    def __init__(self, root: InstallRoot, targets: Sequence[str], report: Report) -> None:
        self.targets = frozenset(targets)
        self.clients = self.targets.union(detect_clients(root.directory))
        self.report = report
        self.generated_entries: defaultdict[str, list[Entry]] = defaultdict(list)
        self.pending_symlinked_paths: list[str] = []  # An interrupted adoption was about to remove their symlinks.
        self._generated_paths: set[str] = set()
        self._root = os.path.realpath(root.directory)
        self._files = scan_existing_files(replace(root, home=Path(os.devnull), environment={}))
        self.directory = SourceDirectory(Path(shorten_path(self._root)), self._root, report, GitIgnore(self._root))
        self.skip_paths([SOURCE_DIRECTORY, *filter(self.is_ignored, os.listdir(self._root))])
        self._readers: defaultdict[str, set[str]] = defaultdict(set)
        self._paths_by_name: defaultdict[tuple[Category, str], set[str]] = defaultdict(set)
        for client in self.clients:
            for item in (item for category in Category for item in self.list_items(client, category)):
                self._readers[self.resolve_path(item.path)].update([client] * item.is_effective)
                if client in self.targets:
                    self._paths_by_name[item.category, item.name].add(item.path)

    def skip_paths(self, paths: Iterable[str]) -> None:
        """Make the readers ignore these files and directories."""
        skipped = self.directory.skipped_paths.union(os.path.join(self._root, os.path.normpath(each)) for each in paths)
        self.directory = replace(self.directory, skipped_paths=skipped)

    def skip_generated(self, receipt: Receipt, plugin_name: str) -> None:
        """An interrupted run records a path of `plugin_name` before it replaces the original, so compare digests."""
        for record in receipt.plugins.values():
            for resources in record.resources:
                if record.pending and record.name == plugin_name:
                    self.pending_symlinked_paths += filter(self.find_symlink, resources.files)
                self._generated_paths.update(
                    self.resolve_path(path)
                    for path, digest in resources.files.items()
                    if record.name != plugin_name or self._compute_digest(path) == digest
                )
                for entry in resources.entries:
                    self.generated_entries[self.resolve_path(entry.path)].append(entry)
        self.skip_paths(self._generated_paths)

    def list_items(self, client: str, category: Category, directory: str = "") -> Sequence[Item]:
        items = predict_category(self._files, client, category, Session(directory))
        return [item for item in items if not (item.native_plugin or os.path.isabs(item.path))]

    def get_readers(self, original: Original[Any]) -> frozenset[str]:
        """Return the clients that load the file of `original` when they start in the root."""
        return frozenset(self._readers[self.resolve_path(original.path)] or filter(None, [original.target]))

    def list_item_paths(self, category: Category, name: str) -> Collection[str]:
        """Return each file in which a target finds an item of this name, unless portkit generated it."""
        return [
            path
            for path in sorted(self._paths_by_name[category, name])
            if not self.is_generated(path)
            and not any(entry.keys[-1] == name for entry in self.generated_entries[self.resolve_path(path)])
        ]

    def resolve_path(self, path: str) -> str:
        return self._files.reader.resolve_path(path)

    def get_disk_path(self, path: str) -> str:
        return self.directory.get_display_path(path)

    def get_relative_path(self, disk_path: str) -> str:
        return os.path.relpath(disk_path, self.directory.path).replace(os.sep, "/")

    def is_generated(self, path: str) -> bool:
        return self.resolve_path(path) in self._generated_paths

    def is_ignored(self, path: str) -> bool:
        absolute_path = os.path.join(self._root, os.path.normpath(path))
        return self.directory.gitignore.is_ignored(absolute_path, is_directory=os.path.isdir(absolute_path))

    def find_symlink(self, path: str) -> str | None:
        """Return the outermost symlink on the way to `path`, which may be `path` itself."""
        prefixes = accumulate(path.split("/"), posixpath.join)
        return next((prefix for prefix in prefixes if os.path.islink(self.get_disk_path(prefix))), None)

    def report_retained(self, location: Location, subject: str, reason: str, hint: str = "") -> None:
        self.report.add(NOT_ADOPTED, location, f"stays where it is: {reason}", hint, subject=subject)

    def _compute_digest(self, path: str) -> str | None:
        file = read_regular_file(self.get_disk_path(self.resolve_path(path)))
        return compute_file_digest(file) if file else None
