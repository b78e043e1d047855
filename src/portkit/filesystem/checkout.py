"""What a git checkout on Windows loses: LF line endings, executable bits and symlinks. The index still has them."""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
lazy import shutil
lazy import tempfile

from portkit import git
from portkit.cache.tracing import call_query
from portkit.content import MAX_INLINE_BYTES, File, create_reference
from portkit.findings import FatalError
lazy from portkit.model import Plugin

_EXECUTABLE_MODE, _REGULAR_MODE, _SYMLINK_MODE = "100755", "100644", "120000"
_MAX_SYMLINK_COUNT = 40


class Checkout:
    """Git's view of the files below a directory. Names are POSIX paths relative to it, and paths are real paths.

    `placeholders` has the path of each symlink that git wrote as a text file.
    """

    def __init__(self, directory: str) -> None:
        self.placeholders: set[str] = set()
        self._directory = directory
        self._modes: dict[str, str] = {}
        self._crlf_paths: set[str] = set()
        for row in call_query(git.list_file_states, Path(directory)):
            mode, line_ending, name = row.split("\t", 2)
            self._modes[path := os.path.normpath(os.path.join(directory, name))] = mode
            if mode == _SYMLINK_MODE and os.path.isfile(path) and not os.path.islink(path):
                self.placeholders.add(path)
            elif line_ending == "converted":
                self._crlf_paths.add(path)

    def resolve_path(self, path: str) -> str:
        """Like `os.path.realpath`, but follow placeholders too. A circular one gives a path that does not exist."""
        for _ in range(_MAX_SYMLINK_COUNT):
            real_path = Path(os.path.realpath(path))
            link = next((each for each in (real_path, *real_path.parents) if str(each) in self.placeholders), None)
            if link is None:
                return str(real_path)
            path = os.path.join(link.parent, os.fsdecode(link.read_bytes()), real_path.relative_to(link))
        return os.path.join(link or path, "circular")

    def restore_file(self, path: str, file: File) -> File:
        """Return `file`, which was read from `path`, as a checkout on Linux has it."""
        content, mode = file.content, self._modes.get(path)
        if path in self._crlf_paths:
            content = file.data.replace(b"\r\n", b"\n")
            if not isinstance(file.content, bytes) and len(content) > MAX_INLINE_BYTES:
                # Later stages inspect only what is in memory, so their results depend on where the content is.
                copy = Path(_get_temporary_directory().name, file.digest)
                copy.write_bytes(content)
                content = create_reference(copy)
        return File(content, mode == _EXECUTABLE_MODE if mode else file.executable)

    def record_modes(self, executable_by_path: Mapping[str, bool]) -> None:
        """Set the modes in the index. An untracked executable is added as by `git add --intent-to-add`."""
        for is_executable, old_modes in (True, (_REGULAR_MODE, "")), (False, (_EXECUTABLE_MODE,)):
            paths = [path for path, value in executable_by_path.items() if value == is_executable]
            paths = [path for path in paths if self._modes.get(path) in old_modes]
            if names := [Path(path).relative_to(self._directory).as_posix() for path in paths]:
                git.set_index_modes(Path(self._directory), names, is_executable=is_executable)


def is_lossy_checkout(directory: str | os.PathLike[str]) -> bool:
    """Whether `directory` is in a work tree on Windows, or on a filesystem where git found no executable bits."""
    if not (repository := git.find_repository_root(directory)):
        return False
    try:
        return os.name == "nt" or b"filemode = false" in (repository / ".git/config").read_bytes().lower()
    except OSError:
        return False


def read_checkout(directory: str | os.PathLike[str]) -> Checkout | None:
    """Return None if the disk needs no correction, or if git cannot read the repository."""
    try:
        return Checkout(os.path.realpath(directory)) if is_lossy_checkout(directory) and shutil.which("git") else None
    except FatalError:
        return None


def record_modes(directory: str | os.PathLike[str], executable_by_name: Mapping[str, bool]) -> None:
    """Make the next commit have the executable bits that the filesystem does not keep. Ignored files are skipped."""
    if executable_by_name and (checkout := read_checkout(directory)):
        checkout.record_modes(
            {os.path.realpath(os.path.join(directory, name)): value for name, value in executable_by_name.items()}
        )


def record_source_modes(directory: Path, plugins: Iterable[Plugin]) -> None:
    """Record the executable source files of `plugins` that are in `directory`.

    An untracked script counts as executable. `git add` would record it as not, and the next clone would find drift.
    """
    paths = (
        os.path.abspath(os.path.join(plugin.root, name))
        for plugin in plugins
        for name, file in plugin.files.items()
        if file.executable
    )
    record_modes(directory, dict.fromkeys(paths, True))


def record_executables(paths: Iterable[str]) -> None:
    """Like `record_modes`, for executable files anywhere in one work tree."""
    if paths := list(map(os.path.abspath, paths)):
        record_modes(os.path.commonpath(map(os.path.dirname, paths)), dict.fromkeys(paths, True))


@cache
def _get_temporary_directory() -> tempfile.TemporaryDirectory[str]:
    """It is removed when the process exits."""
    return tempfile.TemporaryDirectory(prefix="portkit-")
