"""The only module that modifies a user's files."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from portkit.cache.tracing import record_write, stamp_file
from portkit.content import CHUNK_SIZE, File
from portkit.filesystem.changes import Change, is_identical, scan_file
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
lazy from portkit.filesystem.windows import require_supported_paths, retry_modification

WRITE_FAILED = DiagnosticRule(
    "write-failed",
    Severity.ERROR,
    "The operating system rejected a write, for example in a read-only directory or on a full disk. No file of yours "
    "is left partly written. Remove the cause and run the same command again to resume.",
)

TEMPORARY_SUFFIX = ".portkit-tmp"
_WRITE_FLAGS = os.O_WRONLY | getattr(os, "O_BINARY", 0)
_CREATE_FLAGS = _WRITE_FLAGS | os.O_CREAT | os.O_EXCL  # O_EXCL never follows a symlink.


def apply_changes(
    changes: Iterable[Change], *, prune_within: str | None = None, is_atomic: bool = True, keep_hard_links: bool = True
) -> None:
    """Make the changes in order. The caller has confined their paths, since an update follows symlinks.

    An updated file keeps its mode, owner, ACL and extended attributes. Directories below `prune_within` that a removal
    leaves empty are removed. `is_atomic=False` is faster, but a kill can truncate a new file, so the caller must have
    recorded its path. With `keep_hard_links=False`, the other names of an updated file keep the old content.
    """
    if sys.platform == "win32":
        require_supported_paths(changes := list(changes))
    directories: dict[str, bool] = {}
    for path, before, after in changes:
        try:
            if after is None:
                _modify_file(path, _remove_file, prune_within)
                directories.clear()
            elif before is not None:
                if is_atomic and not is_identical(scan_file(path), before):
                    raise _create_race_error(path)
                _modify_file(os.path.realpath(path), _update_file, after, is_atomic, keep_hard_links)
            else:
                is_new_directory = _create_directory(os.path.dirname(path), directories)
                if not is_atomic:
                    _create_file(path, after)
                elif not is_new_directory and os.path.lexists(path):
                    raise _create_race_error(path)
                else:
                    with _stage_file(path, after) as temporary_path:
                        _modify_file(temporary_path, os.replace, path)
        except OSError as error:
            cause = f"cannot be {'removed' if after is None else 'written'}: {error.strerror or error}"
            raise FatalError(
                WRITE_FAILED, Location(path), cause, "remove the cause and run the command again"
            ) from None
        if after is not None:
            record_write(path)


def apply_transaction(changes: Sequence[Change]) -> None:
    """Make all the changes, or roll back after an error or an interrupt. Each `before` must be in memory."""
    inverse_changes: list[Change] = []
    try:
        for change in changes:
            apply_changes([change])
            inverse_changes.append(Change(change.path, change.after, change.before))
    except BaseException:
        apply_changes(reversed(inverse_changes))
        raise


def remove_empty_directories(directory: str, boundary: str) -> None:
    """Remove `directory` and then its parents, while they are empty and below `boundary`."""
    directory, prefix = os.path.abspath(directory), os.path.join(os.path.abspath(boundary), "")
    with suppress(OSError):
        while directory.startswith(prefix):
            with suppress(FileNotFoundError):
                os.rmdir(directory)
            directory = os.path.dirname(directory)


def _modify_file[*Arguments](path: str, modify: Callable[[str, *Arguments], None], *arguments: *Arguments) -> None:
    if sys.platform == "win32":
        retry_modification(path, lambda: modify(path, *arguments))
    else:
        modify(path, *arguments)


def _create_race_error(path: str) -> FatalError:
    return FatalError(WRITE_FAILED, Location(path), "changed while portkit ran", "run the command again")


def _create_directory(directory: str, cache: dict[str, bool]) -> bool:
    """Return whether this run created `directory`. With `cache`, each directory costs one system call."""
    if directory not in cache:
        cache[directory] = False
        _create_directory(os.path.dirname(directory), cache)
        try:
            os.mkdir(directory)
            cache[directory] = True
        except OSError:
            if not os.path.isdir(directory or os.curdir):
                raise
    return cache[directory]


def _create_file(path: str, file: File, *, is_private: bool = False, is_durable: bool = False) -> None:
    descriptor = os.open(path, _CREATE_FLAGS, 0o600 if is_private else 0o777 if file.executable else 0o666)
    try:
        _write_chunks(descriptor, file.read_chunks())
        stamp_file(descriptor)
        if is_durable:
            os.fsync(descriptor)
    except BaseException:
        os.close(descriptor)
        os.unlink(path)
        raise
    os.close(descriptor)


def _write_chunks(descriptor: int, chunks: Iterable[bytes]) -> None:
    for chunk in chunks:
        offset = os.write(descriptor, chunk)
        while offset < len(chunk):
            offset += os.write(descriptor, memoryview(chunk)[offset:])


@contextmanager
def _stage_file(path: str, file: File, *, is_private: bool = False, is_durable: bool = False) -> Iterator[str]:
    """Write `file` beside `path` and yield its temporary path, for the caller to rename or remove."""
    temporary_path = path + TEMPORARY_SUFFIX
    try:
        _create_file(temporary_path, file, is_private=is_private, is_durable=is_durable)
    except FileExistsError:
        os.unlink(temporary_path)  # A killed run left it.
        _create_file(temporary_path, file, is_private=is_private, is_durable=is_durable)
    try:
        yield temporary_path
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary_path)
        raise


def _update_file(path: str, file: File, is_durable: bool, keep_hard_links: bool) -> None:
    """Rename a new file over `path`, unless only the existing inode can keep its links or attributes."""
    status = os.stat(path)
    mode = _compute_mode(status, file.executable)
    with _stage_file(path, file, is_private=True, is_durable=is_durable) as temporary_path:
        if sys.platform != "win32":
            with suppress(OSError):  # Only root may change the owner, and under sudo it must.
                os.chown(temporary_path, status.st_uid, status.st_gid)
        # On Windows a rename would lose the ACL, and fail while a client has the file open. A large file is not
        # worth loading into memory for that.
        is_small_on_windows = sys.platform == "win32" and file.size <= CHUNK_SIZE
        needs_inode = keep_hard_links if status.st_nlink > 1 else is_small_on_windows
        if needs_inode or not _copy_extended_attributes(path, temporary_path):
            _overwrite_file(path, temporary_path)
            os.unlink(temporary_path)
            if mode != stat.S_IMODE(status.st_mode):
                os.chmod(path, mode)
        else:
            os.chmod(temporary_path, mode)
            os.replace(temporary_path, path)


def _copy_extended_attributes(source_path: str, destination_path: str) -> bool:
    """Return whether all were copied. On Linux the ACL is one of them; Python has no such API on other systems."""
    if sys.platform == "linux":
        names: list[str] = []
        try:
            names = os.listxattr(source_path)
            for name in set(os.listxattr(destination_path)).difference(names):
                os.removexattr(destination_path, name)  # The directory's default ACL.
            for name in sorted(names, reverse=True):  # user.* needs the write permission that the ACL may revoke.
                os.setxattr(destination_path, name, os.getxattr(source_path, name))
        except OSError as error:
            return error.errno == errno.ENOTSUP and not names
    return True


def _overwrite_file(path: str, content_path: str) -> None:
    """Copy into the existing inode.

    It is extended first, so a full disk fails before any old byte is replaced. Then one system call replaces all of
    them, so a kill between calls leaves the old or the new content, followed by newlines.
    """
    content = Path(content_path).read_bytes()
    descriptor = os.open(path, _WRITE_FLAGS)
    try:
        old_size, new_size = os.lseek(descriptor, 0, os.SEEK_END), len(content)
        try:
            _write_chunks(descriptor, [b"\n" * (new_size - old_size)])
        except BaseException:
            os.ftruncate(descriptor, old_size)
            raise
        os.lseek(descriptor, 0, os.SEEK_SET)
        _write_chunks(descriptor, [content.ljust(old_size, b"\n")])
        os.ftruncate(descriptor, new_size)
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _compute_mode(status: os.stat_result, is_executable: bool) -> int:
    mode = stat.S_IMODE(status.st_mode)
    if is_executable == bool(mode & stat.S_IXUSR):
        return mode
    return mode | (mode & 0o444) >> 2 if is_executable else mode & ~0o111


def _remove_file(path: str, prune_within: str | None) -> None:
    for name in (path, path + TEMPORARY_SUFFIX):
        with suppress(FileNotFoundError):
            os.unlink(name)
    if prune_within is not None:
        remove_empty_directories(os.path.dirname(path), prune_within)
