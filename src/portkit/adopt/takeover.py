"""Collects the files and config entries that canonical/ replaces."""

import os
import posixpath
import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from portkit.adapters import ComponentFormat, InstallMethod, load_adapter
from portkit.adopt.diagnostics import ORIGINAL_COPIED
from portkit.adopt.project import Original, Project
from portkit.content import File
from portkit.fields import Keys
from portkit.filesystem.apply import TEMPORARY_SUFFIX
from portkit.filesystem.changes import read_file
from portkit.filesystem.confinement import is_inside_project, list_files
from portkit.findings import FatalError, Location
from portkit.formats.edit_document import ABSENT, Document
from portkit.formats.text import decode_text
from portkit.install.entries import find_entry
from portkit.model import Kind
from portkit.model.values import as_mapping
from portkit.read.vscode import VSCODE_PATHS

_BOILERPLATE_KEYS = frozenset(("$schema", "version"))
_METADATA_NAMES = frozenset(("__pycache__", ".DS_Store", "Thumbs.db"))
_PLACEHOLDER_NAMES = ("README.md", ".gitkeep")


def is_disposable(path: str) -> bool:
    """Whether Python, a file manager or a killed run has created the file."""
    return path.endswith(TEMPORARY_SUFFIX) or not _METADATA_NAMES.isdisjoint(path.split("/"))


def _get_server_format(target: str) -> ComponentFormat:
    return load_adapter(target).install_methods[InstallMethod.PROJECT].components[Kind.SERVER]


class Takeover:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._files: dict[str, File | None] = dict.fromkeys(project.pending_symlinked_paths)
        self._key_paths: defaultdict[str, dict[Keys, None]] = defaultdict(dict)
        self._config_paths: set[str] = set()
        self._documents: dict[str, Document] = {}

    def read_authored_configs(self) -> dict[str, File]:
        """Return each config file that has generated entries, without them."""
        contents = {}
        for path in [path for path, entries in self._project.generated_entries.items() if entries]:
            with suppress(FatalError, UnicodeDecodeError):  # The reader reports it.
                document = self._parse_document(path)
                document.remove_values(self._list_generated_keys(path))
                contents[path] = File(document.text.encode())
        return contents

    def list_authored_items(self, path: str, keys: Keys) -> dict[Keys, Any]:
        """Return the items that portkit did not generate of the list at `keys`, by their key paths."""
        items, generated = self._get_document(path).get_value(keys), self._list_generated_keys(path)
        indexed = {(*keys, index): item for index, item in enumerate(items if isinstance(items, list) else ())}
        return {item_keys: item for item_keys, item in indexed.items() if item_keys not in generated}

    def find_authored_items(self, path: str, table: str, field: str, value: str | int) -> dict[Keys, Any]:
        """Return those authored items of the top-level list `table` whose `field` is `value`."""
        items = self.list_authored_items(path, (table,))
        return {keys: item for keys, item in items.items() if str(as_mapping(item).get(field)) == value}

    def read_setting(self, path: str, key: str) -> Any:
        """Return a top-level value of a config, or None."""
        with suppress(FatalError, UnicodeDecodeError):  # The reader reports it.
            return as_mapping(self._get_document(path).get_value(())).get(key)
        return None

    def remove_original(self, original: Original[Any]) -> None:
        component, path = original.component, original.path
        if path.startswith(VSCODE_PATHS):
            message = "stays too, since VS Code is not a target"
            self._project.report.add(ORIGINAL_COPIED, Location(component.fields.path), message, subject=path)
        elif component.kind is Kind.SERVER and (server_format := _get_server_format(original.target)).name_key:
            name = component.fields.prefix[-1]
            for keys in self.find_authored_items(path, server_format.table, server_format.name_key, name):
                self.remove_value(path, keys)
        elif keys := component.fields.prefix:
            self.remove_value(path, keys)
            if config_file := as_mapping(self._get_document(path).get_value(keys)).get("config_file"):
                self.replace_file(posixpath.normpath(posixpath.join(posixpath.dirname(path), config_file)))
        else:
            self.remove_path(posixpath.dirname(path) if component.kind is Kind.SKILL else path)

    def remove_path(self, path: str) -> None:
        """Remove a file or a directory. SKILL.md goes last, so that the next run finds the rest after a kill."""
        real_path = Path(os.path.realpath(self._project.get_disk_path(path)))
        paths = [f"{path}/{name}" for name in list_files(real_path)] if real_path.is_dir() else [path]
        for each in sorted(paths, key=lambda each: each == f"{path}/SKILL.md"):
            if not (self._project.is_generated(each) or each.endswith(TEMPORARY_SUFFIX)):
                self.replace_file(each)

    def replace_file(self, path: str, content: File | None = None) -> None:
        self._files[path] = content

    def remove_value(self, path: str, keys: Keys) -> None:
        self._config_paths.add(path)
        self._key_paths[self._project.resolve_path(path)][keys] = None

    def create_replacements(self) -> dict[str, File | None]:
        """Return the new content of each path, or None to remove it. No path leads through a symlink."""
        project = self._project
        configs = {path: self._edit_config(path, list(key_paths)) for path, key_paths in self._key_paths.items()}
        removed_configs = (path for path in sorted(self._config_paths) if configs[project.resolve_path(path)] is None)
        files = self._files | dict.fromkeys(removed_configs)
        symlinks = {path: symlink for path in files if (symlink := project.find_symlink(path))}
        unused_symlinks = [
            each for each in dict.fromkeys(symlinks.values()) if not any(self._list_remaining(each, files))
        ]
        return dict.fromkeys(unused_symlinks) | {path: files[path] for path in files if path not in symlinks} | configs

    def _list_remaining(self, symlink: str, files: dict[str, File | None]) -> Iterator[str]:
        names = list_files(Path(os.path.realpath(self._project.get_disk_path(symlink))))
        paths = (f"{symlink}/{name}" for name in names if not (name in _PLACEHOLDER_NAMES or is_disposable(name)))
        return (path for path in paths if path not in files)

    def _edit_config(self, path: str, key_paths: list[Keys]) -> File | None:
        """Remove the values, then each table that they leave empty, then the file if nothing of the user's is left."""
        document = self._parse_document(path)
        while key_paths:
            document.remove_values(key_paths)
            parents = dict.fromkeys(keys[:-1] for keys in key_paths if keys[1:])
            key_paths = [keys for keys in parents if document.get_value(keys) in ({}, [])]
        data = document.get_value(())
        has_comment = re.search(r"^\s*(?:#|//|/\*)", document.text, re.MULTILINE)
        is_empty = (data is ABSENT or data.keys() <= _BOILERPLATE_KEYS) and not has_comment
        original = self._read_config(path)
        byte_order_mark = BOM_UTF8 * original.data.startswith(BOM_UTF8)
        return None if is_empty else File(byte_order_mark + document.text.encode(), original.executable)

    def _list_generated_keys(self, path: str) -> list[Keys]:
        entries = self._project.generated_entries[self._project.resolve_path(path)]
        return [keys for entry in entries if (keys := find_entry(self._get_document(path), entry))]

    def _get_document(self, path: str) -> Document:
        if path not in self._documents:
            self._documents[path] = self._parse_document(path)
        return self._documents[path]

    def _parse_document(self, path: str) -> Document:
        return Document(decode_text(self._read_config(path).data), self._project.get_disk_path(path))

    def _read_config(self, path: str) -> File:
        disk_path = self._project.get_disk_path(path)
        is_inside = is_inside_project(Path(disk_path), self._project.directory.path)
        return (read_file(disk_path) if is_inside else None) or File(b"")
