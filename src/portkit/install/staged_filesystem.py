"""A view of the filesystem with a run's writes staged in memory. Nothing here writes to the disk."""

import os
import stat
from collections.abc import Container, Iterable

from msgspec import Struct

from portkit.content import File
from portkit.filesystem.changes import Change, is_identical, read_file, scan_file
from portkit.filesystem.spool import MemoryBudget
from portkit.findings import FatalError, Location
from portkit.formats.edit_block import BlockDocument
from portkit.formats.edit_document import Document
from portkit.formats.syntax import SYNTAX
from portkit.formats.text import decode_text
from portkit.install.locations import Locations, require_inside
from portkit.install.root import InstallRoot

_BYTE_ORDER_MARK = "\ufeff".encode()


class _Directory(Struct, frozen=True):
    """`missing_ancestor` is the relative path of the outermost directory on the way to `path` that does not exist."""

    path: str
    missing_ancestor: str | None


class StagedFilesystem:
    """Files are identified by their real paths, since symlinks can give one file several relative paths.

    `names` maps each located path to its relative path. `created` has the outermost directories, and the shared files,
    that the run creates.
    """

    def __init__(self, root: InstallRoot) -> None:
        self.root = root
        self.relative_paths: dict[str, str] = {}
        self.created: set[str] = set()
        self._directories = {"": _Directory(os.path.realpath(root.directory), None)}
        self._paths: dict[str, str] = {}
        self._shared_paths: set[str] = set()
        self._obstacles: dict[str, str | None] = {}
        self._original: dict[str, File | None] = {}
        self._budget = MemoryBudget()
        self._staged: dict[str, File | None] = {}
        self._documents: dict[str, Document] = {}
        self._original_documents: dict[str, Document] = {}
        self._block_documents: dict[str, BlockDocument] = {}

    def resolve_directory(self, name: str) -> str:
        return self._get_directory(name).path

    def resolve_path(self, name: str) -> str:
        """Return the path of a whole file. Symlinks are followed in its directories, but not in its last segment."""
        if (path := self._paths.get(name)) is None:
            directory, _, filename = name.rpartition("/")
            path = self._paths[name] = _join_segment(self._get_directory(directory).path, filename)
        return path

    def resolve_shared_path(self, name: str) -> str:
        """Return the path of a file that is edited in place. All symlinks are followed."""
        is_absent = self.root.is_behind_removed_link(name)
        return self.resolve_path(name) if is_absent else os.path.realpath(self.root.get_absolute_path(name))

    def locate_file(self, name: str, locations: Locations | None = None) -> str:
        """Resolve a file that is to be read or written. It must be within `locations`, or if None, within the root."""
        path = self.resolve_path(name)
        if path not in self.relative_paths or path in self._shared_paths:
            if locations is None:
                require_inside(self.root, name, path)
            elif path != self.root.real_prefix + name.replace("/", os.sep):
                locations.require_client_path(name, path)
            self.relative_paths.setdefault(path, name)
        return path

    def locate_shared_file(self, name: str) -> str:
        """Resolve a file that is edited in place. A symlink to it is preserved."""
        path = self.resolve_shared_path(name)
        require_inside(self.root, name, path)
        self.relative_paths.setdefault(path, name)
        self._shared_paths.add(path)
        return path

    def get_location(self, path: str) -> Location:
        return Location(self.root.get_display_path(self.relative_paths[path]))

    def find_obstacle(self, path: str) -> str | None:
        """Return what prevents a regular file at `path`: a symlink or directory there, or a file as an ancestor."""
        if self.root.is_behind_removed_link(name := self.relative_paths[path]):
            return None
        if ancestor := self._find_missing_ancestor(name):
            if ancestor not in self._obstacles:
                exists = os.path.lexists(self.root.get_absolute_path(ancestor))
                self._obstacles[ancestor] = self.locate_file(ancestor) if exists else None
            return self._obstacles[ancestor]
        try:
            return None if stat.S_ISREG(os.lstat(path).st_mode) else path
        except OSError:
            return None

    def read_original(self, path: str, expected: File | None = None) -> File | None:
        """Return the regular file on the disk, ignoring staged writes. A large whole file is only hashed.

        If it equals `expected`, that is kept instead, so that its content is in memory once.
        """
        if path not in self._original:
            is_missing = self._find_missing_ancestor(self.relative_paths[path])
            file = None if is_missing else read_regular_file(path, load=path in self._shared_paths)
            self._original[path] = file and (expected if file == expected else self._budget.retain_file(file))
        return self._original[path]

    def read_file(self, path: str, expected: File | None = None) -> File | None:
        return self._staged[path] if path in self._staged else self.read_original(path, expected)

    def read_text(self, path: str) -> str:
        try:
            return decode_text((self.read_file(path) or File(b"")).data)
        except UnicodeDecodeError:
            raise FatalError(SYNTAX, self.get_location(path), "is not UTF-8 text", "save it as UTF-8") from None

    def parse_document(self, path: str) -> Document:
        """Return a new document, which the caller may edit."""
        return Document(self.read_text(path), self.get_location(path).path)

    def read_document(self, path: str) -> Document:
        """Return a cached document, which the caller must not edit."""
        if path not in self._documents:
            self._documents[path] = self.parse_document(path)
        return self._documents[path]

    def read_original_document(self, path: str) -> Document:
        """Like `read_document`, but ignoring staged writes."""
        if path not in self._original_documents:
            text = decode_text((self.read_original(path) or File(b"")).data, errors="replace")
            self._original_documents[path] = Document(text, self.get_location(path).path)
        return self._original_documents[path]

    def read_blocks(self, path: str) -> BlockDocument:
        if path not in self._block_documents:
            self._block_documents[path] = BlockDocument(self.read_text(path), self.get_location(path).path)
        return self._block_documents[path]

    def stage_file(self, path: str, file: File | None, aliases: Iterable[str] = ()) -> bool:
        """Stage a write, or a removal if `file` is None. Return whether this creates or changes a file."""
        current = self.read_file(path, file)
        if is_written := file is not None and not (current and is_identical(current, file)):
            for name in (self.relative_paths[path], *aliases):
                if ancestor := self._find_missing_ancestor(name):
                    self.created.add(ancestor)
        self._staged[path] = file
        self._documents.pop(path, None)
        self._block_documents.pop(path, None)
        return is_written

    def encode_text(self, path: str, text: str) -> File:
        """Return `text` as a file with the mode and byte order mark of the one at `path`."""
        current = self.read_file(path) or File(b"")
        prefix = _BYTE_ORDER_MARK if current.data.startswith(_BYTE_ORDER_MARK) else b""
        return File(prefix + text.encode(), current.executable)

    def mark_absent(self, paths: Iterable[str]) -> None:
        """Treat the files as absent from the disk, because they are removed under another name first."""
        self._original.update(dict.fromkeys(paths))

    def list_removed_paths(self) -> list[str]:
        """This includes the files that were already absent."""
        return [path for path, file in self._staged.items() if file is None]

    def list_changed_paths(self) -> list[str]:
        return [
            path
            for path, after in self._staged.items()
            if (before := self._original[path]) is not after and not (before and after and is_identical(before, after))
        ]

    def list_changes(self) -> list[Change]:
        return [Change(path, self._original[path], self._staged[path]) for path in self.list_changed_paths()]

    def create_unstaged_view(self) -> StagedFilesystem:
        """Return a view without the staged writes. It reuses what this one has read."""
        view = StagedFilesystem(self.root)
        view.relative_paths, view._directories, view._paths = dict(self.relative_paths), self._directories, self._paths
        view._original = {path: file for path, file in self._original.items() if file}
        return view

    def _find_missing_ancestor(self, name: str) -> str | None:
        directory = name.rpartition("/")[0]
        return (self._directories.get(directory) or self._get_directory(directory)).missing_ancestor

    def _get_directory(self, name: str) -> _Directory:
        if name not in self._directories:
            self._directories[name] = self._inspect_directory(name)
        return self._directories[name]

    def _inspect_directory(self, name: str) -> _Directory:
        parent_name, _, segment = name.rpartition("/")
        if os.path.isabs(name):
            if os.path.isdir(name):
                return _Directory(os.path.realpath(name), None)
            if not parent_name:
                return _Directory(name, name)
        parent = self._get_directory(parent_name)
        path = _join_segment(parent.path, segment)
        if name in self.root.removed_links:
            return _Directory(path, name)
        if parent.missing_ancestor:
            return _Directory(path, parent.missing_ancestor)
        try:
            mode = os.lstat(path).st_mode
        except OSError, ValueError:
            return _Directory(path, name)
        if stat.S_ISLNK(mode):
            return _Directory(os.path.realpath(path), None if os.path.isdir(path) else name)
        return _Directory(path, None if stat.S_ISDIR(mode) else name)


def _join_segment(directory: str, segment: str) -> str:
    """Like `os.path.join`, which takes five times as long."""
    return directory + segment if directory.endswith(os.sep) else f"{directory}{os.sep}{segment}"


def read_regular_file(path: str, *, load: bool = False) -> File | None:
    """Return None for a symlink or a directory. Without `load`, a large file is only hashed."""
    try:
        status = os.lstat(path)
    except OSError:
        return read_file(path)  # It distinguishes a missing file from an inaccessible one.
    return (read_file if load else scan_file)(path, status) if stat.S_ISREG(status.st_mode) else None


def find_outermost_ancestor(name: str, directories: Container[str]) -> str | None:
    end = -1
    while (end := name.find("/", end + 1)) >= 0:
        if name[:end] in directories:
            return name[:end]
    return None
