"""A change to one file, and the actual state that it is planned from."""

import os
import stat
from typing import NamedTuple

from portkit.content import MAX_INLINE_BYTES, File, create_reference
from portkit.findings import DiagnosticRule, FatalError, Location, Severity

UNREADABLE_DESTINATION = DiagnosticRule(
    "unreadable-destination",
    Severity.ERROR,
    "portkit reads a path before it writes there, and this one could not be read. Nothing was changed.",
)

_READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class Change(NamedTuple):
    """`before` is None for a new file, and `after` for one to remove."""

    path: str
    before: File | None
    after: File | None

    @property
    def action(self) -> str:
        return "remove" if self.after is None else "create" if self.before is None else "update"

    @property
    def makes_executable(self) -> bool:
        if os.name == "nt":  # Windows has no executable bit
            return False
        return bool(self.before and self.after and self.after.executable and not self.before.executable)


def read_file(path: str | os.PathLike[str], status: os.stat_result | None = None) -> File | None:
    """Load the file at `path` into memory, or return None if there is none. Passing `status` saves a system call."""
    return _read_file(path, status, is_streamed=False)


def scan_file(path: str | os.PathLike[str], status: os.stat_result | None = None) -> File | None:
    """Like `read_file`, but a large file is only hashed. Its content can be read until the file is replaced."""
    return _read_file(path, status, is_streamed=True)


def _read_file(path: str | os.PathLike[str], status: os.stat_result | None, *, is_streamed: bool) -> File | None:
    try:
        status = status or os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise FatalError(UNREADABLE_DESTINATION, Location(os.fspath(path)), "is not a regular file", "move it")
        is_inline = not is_streamed or status.st_size <= MAX_INLINE_BYTES
        content = read_bytes(path, status.st_size) if is_inline else create_reference(path)
        return File(content, bool(status.st_mode & stat.S_IXUSR))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise FatalError(
            UNREADABLE_DESTINATION, Location(os.fspath(path)), f"cannot be read: {error.strerror}"
        ) from None


def read_bytes(path: str | os.PathLike[str], expected_size: int) -> bytes:
    """Read a whole file. A file object would cost three more system calls for each of thousands of files."""
    descriptor = os.open(path, _READ_FLAGS)
    try:
        data = os.read(descriptor, expected_size + 1)
        if len(data) != expected_size:
            data += b"".join(iter(lambda: os.read(descriptor, 1 << 20), b""))
        return data
    finally:
        os.close(descriptor)


def is_identical(actual: File | None, desired: File | None) -> bool:
    if actual and desired and os.name == "nt":  # Windows has no executable bit
        return actual.has_equal_content(desired)
    return actual == desired
