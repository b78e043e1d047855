"""The files on the disk, as the load model reads them: on demand, and each at most once."""

import os
import posixpath
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from portkit.adapters import InstallMethod
from portkit.cache.tracing import list_entries
from portkit.content import File
from portkit.filesystem.confinement import is_inside_project
from portkit.formats.text import decode_text
from portkit.install.receipt import Record
from portkit.install.root import InstallRoot
from portkit.load_model.files import FileSet, Origin, PlannedBlock, PlannedEntry, PlannedFile, Resource

_MAX_FILE_BYTES = 16 << 20


def scan_existing_files(
    root: InstallRoot, omitted_paths: Iterable[str] = (), new_files: Mapping[str, File] = frozendict()
) -> FileSet:
    """Return the user's files and, if `root` is a project, the project's, without the files at `omitted_paths`.

    `new_files` are read as if they were in the project already.
    """
    return FileSet(_DiskReader(root, omitted_paths, new_files))


def list_owned_resources(root: InstallRoot, record: Record) -> Iterator[Resource]:
    """Yield what `record` owns at `root`, for `FileSet.remove_resources` and `FileSet.assign_origins`."""
    origin = Origin(record.name)
    get_path = root.get_posix_path if root.install_method is InstallMethod.USER else str
    for resources in record.resources:
        yield from (PlannedFile(get_path(name), "", origin) for name in resources.files)
        yield from (PlannedBlock(get_path(name), "", origin) for name in resources.blocks)
        for entry in resources.entries:
            yield PlannedEntry(get_path(entry.path), entry.keys, entry.value, entry.append, origin)


class _DiskReader:
    """A symlink in the project that leads out of it is an empty file: it shadows other files, but is never followed."""

    def __init__(self, root: InstallRoot, omitted_paths: Iterable[str], new_files: Mapping[str, File]) -> None:
        self.home = root.home.as_posix()
        self._root = root
        self._project = root.directory.resolve() if root.install_method is InstallMethod.PROJECT else None
        self._config_directories: dict[str, str] = {}
        self._real_paths: dict[str, str] = {}
        self._listings: dict[str, dict[str, int]] = {}
        self._texts: dict[str, str | None] = {}
        self._escaping_paths: set[str] = set()
        for name, file in root.replacements.items():
            self._texts[name] = decode_text(file.data, errors="replace") if file else None
        self._omitted_paths = set(map(self._resolve_parent, omitted_paths))
        self._new_names: defaultdict[str, set[str]] = defaultdict(set)
        for name, file in new_files.items():
            self._texts[path := self.resolve_path(name)] = decode_text(file.data, errors="replace")
            while path:
                path, _, segment = path.rpartition("/")
                self._new_names[path].add(segment)

    def get_config_directory(self, client: str) -> str:
        if client not in self._config_directories:
            self._config_directories[client] = self._root.get_config_directory(client).as_posix()
        return self._config_directories[client]

    def resolve_path(self, path: str) -> str:
        if path not in self._real_paths:
            self._real_paths[path] = self._resolve_uncached(path)
        return self._real_paths[path]

    def list_directory(self, path: str) -> Iterable[str]:
        names: Iterable[str] = self._scan_directory(path)
        if omitted := self._omitted_paths:
            types, prefix = self._scan_directory(path), posixpath.join(path, "")
            names = [name for name in names if types[name] == stat.S_IFDIR or prefix + name not in omitted]
        if path in self._new_names:
            names = sorted(self._new_names[path].union(names))
        replacements = self._root.replacements
        return [name for name in names if replacements.get(posixpath.join(path, name), True)] if replacements else names

    def read_text(self, path: str) -> str | None:
        if path in self._omitted_paths:
            return None
        if path not in self._texts:
            self._texts[path] = "" if path in self._escaping_paths else None
            if disk_path := self._get_disk_path(path):
                with suppress(OSError, ValueError):
                    if stat.S_ISREG((status := os.stat(disk_path)).st_mode):  # Opening a FIFO would block.
                        with open(disk_path, "rb") as stream:
                            data = stream.read(min(status.st_size, _MAX_FILE_BYTES))  # It allocates that size.
                        self._texts[path] = decode_text(data, errors="replace")
        return self._texts[path]

    def _resolve_parent(self, path: str) -> str:
        directory, _, name = path.rpartition("/")
        real_directory = self.resolve_path(directory)
        return path if real_directory == directory else posixpath.join(real_directory, name)

    def _resolve_uncached(self, path: str) -> str:
        written_directory, name = posixpath.split(path)
        if not name:
            return path
        if (directory := self.resolve_path(written_directory)) != written_directory:
            path = posixpath.join(directory, name)
        is_in_project = not os.path.isabs(path)
        if is_in_project:
            if self._scan_directory(directory).get(name) != stat.S_IFLNK or self._root.is_behind_removed_link(path):
                return path
        elif not os.path.islink(path):
            return "" if self._project and path == self._project.as_posix() else path
        link = Path(self._project or "", path)
        real_path = Path(os.path.realpath(link))
        if self._project and is_inside_project(link, self._project):
            return "/".join(real_path.relative_to(self._project).parts)
        if is_in_project:
            self._escaping_paths.add(path)
            return path
        return real_path.as_posix()

    def _scan_directory(self, path: str) -> dict[str, int]:
        """Return the file type of each entry by name. A `DirEntry` would take five times the memory."""
        if path not in self._listings:
            self._listings[path] = {}
            directory, _, name = path.rpartition("/")
            is_file = self._listings.get(directory, {}).get(name) == stat.S_IFREG
            if not is_file and (disk_path := self._get_disk_path(path)):
                with suppress(OSError, ValueError):
                    self._listings[path] = {entry.name: _get_file_type(entry) for entry in list_entries(disk_path)}
        return self._listings[path]

    def _get_disk_path(self, path: str) -> str | None:
        """Return None for a path in the project that must not be accessed."""
        if os.path.isabs(path):
            return path
        is_escaping = any(f"{path}/".startswith(f"{link}/") for link in self._escaping_paths)
        is_absent = is_escaping or self._root.is_behind_removed_link(path)
        return None if is_absent or self._project is None else os.path.join(self._project, path)


def _get_file_type(entry: os.DirEntry[str]) -> int:
    """A symlink is not followed. A special file counts as a regular one, since neither has entries."""
    return stat.S_IFLNK if entry.is_symlink() else stat.S_IFDIR if entry.is_dir() else stat.S_IFREG
