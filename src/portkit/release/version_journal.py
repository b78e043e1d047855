"""Lets `version` resume after a kill between two plugins' manifests, without bumping the first one twice.

The journal exists only while the manifests are being written. Each line is `PLUGIN NEW_VERSION ORIGINAL_VERSION`.
"""

import os
from collections.abc import Sequence

from portkit.content import File
from portkit.filesystem.changes import UNREADABLE_DESTINATION, Change
from portkit.filesystem.confinement import ConfinedReader
from portkit.findings import FatalError, Location
from portkit.formats.text import decode_text
from portkit.model import Plugin, Source

JOURNAL_NAME = ".portkit-version-journal"


class VersionJournal:
    def __init__(self, source: Source) -> None:
        self._path = os.path.join(source.root, JOURNAL_NAME)
        reader = ConfinedReader(source.root)
        self._file = reader.read_file(JOURNAL_NAME)
        if reader.obstacles:
            raise FatalError(UNREADABLE_DESTINATION, Location(self._path), "is not a regular file", "remove it")
        lines = decode_text(self._file.data, errors="replace").splitlines() if self._file else ()
        self._original_versions = dict(line.rpartition(" ")[::2] for line in lines)

    def get_original_version(self, plugin: Plugin) -> str | None:
        """Return the version that `plugin` had before an interrupted run, or else its current version."""
        return self._original_versions.get(f"{plugin.name} {plugin.version}", plugin.version)

    def wrap_changes(self, changes: Sequence[Change], versions: Sequence[tuple[Plugin, str]]) -> list[Change]:
        """Return `changes`, which set `versions`, between the creation and the removal of the journal."""
        if len(versions) < 2 and not self._file:
            return list(changes)
        entries = self._original_versions | {
            f"{plugin.name} {new}": self.get_original_version(plugin) or new for plugin, new in versions
        }
        file = File("".join(f"{key} {original}\n" for key, original in entries.items()).encode())
        return [Change(self._path, self._file, file), *changes, Change(self._path, file, None)]
