"""The writes that Windows, or a checkout made there, would reject or misdirect."""

import ntpath
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable
lazy import ctypes

from portkit.filesystem.changes import Change
from portkit.filesystem.checkout import read_checkout
from portkit.findings import DiagnosticRule, FatalError, Location, Severity

UNSUPPORTED_PATH = DiagnosticRule(
    "unsupported-path",
    Severity.ERROR,
    "Windows cannot store a file at this path: it has a reserved name, it is too long while long paths are disabled, "
    "or it is a symlink that git checked out as a text file, which a write would corrupt for everyone else.",
)

# MAX_PATH, less the terminator and the 12 characters that Windows reserves in a directory. A temporary suffix fits too.
_MAX_PATH_LENGTH = 247
_MAX_PLACEHOLDER_BYTES = 4096
_RETRY_DELAYS_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1)


def require_supported_paths(changes: Iterable[Change]) -> None:
    """Raise `FatalError` for the first of `changes` that must not be made."""
    for path, before, after in changes:
        if before and after and before.size <= _MAX_PLACEHOLDER_BYTES and b"\n" not in before.data:
            _reject_placeholder(path)
        elif sys.platform == "win32" and after and not before:
            _reject_invalid_path(path)


def _reject_placeholder(path: str) -> None:
    real_path = os.path.realpath(path)
    if (checkout := read_checkout(os.path.dirname(real_path))) and real_path in checkout.placeholders:
        help = "enable Developer Mode, run `git config core.symlinks true`, and delete and restore the file"
        raise FatalError(UNSUPPORTED_PATH, Location(path), "is a symlink that git checked out as a text file", help)


def _reject_invalid_path(path: str) -> None:
    if ntpath.isreserved(path):
        raise FatalError(UNSUPPORTED_PATH, Location(path), "has a name that Windows reserves", "rename its source")
    if (length := len(os.path.abspath(path))) > _MAX_PATH_LENGTH and not _has_long_paths():
        message = f"has {length} characters, and without long paths the limit is {_MAX_PATH_LENGTH}"
        help = "set LongPathsEnabled in the registry, or move the project to a shorter path"
        raise FatalError(UNSUPPORTED_PATH, Location(path), message, help)


def _has_long_paths() -> bool:
    query = getattr(ctypes.windll.ntdll, "RtlAreLongPathsEnabled", None)  # type: ignore[attr-defined]
    return query is None or bool(query() & 0xFF)  # Wine has no limit, and no such function. The result is one byte.


def retry_modification(path: str, modify: Callable[[], None]) -> None:
    """Call `modify`, which writes, replaces or removes `path`.

    Windows denies that for a read-only file, and while another process, such as a virus scanner, has the file open.
    """
    try:
        is_read_only = not os.lstat(path).st_mode & stat.S_IWRITE
    except FileNotFoundError:
        is_read_only = False
    if is_read_only:
        os.chmod(path, stat.S_IWRITE)
    try:
        for delay in _RETRY_DELAYS_SECONDS:
            try:
                return modify()
            except PermissionError:
                time.sleep(delay)
        return modify()
    finally:
        if is_read_only and os.path.lexists(path):
            os.chmod(path, stat.S_IREAD)
