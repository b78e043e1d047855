"""The state that a run depends on, as signatures that are cheap to read again."""

import os
from stat import S_ISDIR, S_ISLNK
from struct import Struct
lazy import subprocess
lazy from collections.abc import Iterable

type Status = bytes
"""A path's identity. It is packed, since a tuple takes three times the memory for each of 100,000s of paths."""
type Listing = dict[str, int]
"""The type of each entry of a directory, by name."""
type Query = tuple[tuple[str, ...], str, tuple[tuple[str, str | None], ...], float]
"""A program's arguments, its directory, how its environment differs from this process's, and its timeout."""
type QueryResult = tuple[int, bytes]
"""An exit code and standard output."""
type Dependencies = tuple[dict[str, Status], dict[str, Listing], dict[str, int], dict[Query, QueryResult]]
"""Statuses, listings and entry counts by absolute path, and the results of queries.

A count stands for the listing of a directory that a run has created, each of whose entries is a dependency too.
"""

# The mtime, the mode, the ctime, the inode, the size or the owner, and the group.
_STATUS_FORMAT = Struct("=QIqQQI")
_ERROR_STATUS = bytes(_STATUS_FORMAT.size)
_UINT64_MASK = (1 << 64) - 1  # A program can set any mtime.

ABSENT: Status = _ERROR_STATUS + FileNotFoundError.__name__.encode()
FILE_TYPE, DIRECTORY_TYPE, _SYMLINK_FLAG = 1, 2, 4

untraced_stat, untraced_lstat = os.stat, os.lstat


def is_unchanged(dependencies: Dependencies) -> bool:
    statuses, listings, entry_counts, queries = dependencies
    return (
        all(read_status(path) == status for path, status in statuses.items())
        and all(read_listing(path) == listing for path, listing in listings.items())
        and all(_count_entries(path) == count for path, count in entry_counts.items())
        and all(_repeat_query(query) == result for query, result in queries.items())
    )


def read_status(path: str, status: os.stat_result | None = None) -> Status:
    """For a symlink, return its target's status followed by its text. `status` is the result of `lstat`, if known."""
    link = b""
    try:
        status = status or untraced_lstat(path)
        if S_ISLNK(status.st_mode):
            link = b"\0" + os.readlink(os.fsencode(path))
            status = untraced_stat(path)
    except (OSError, ValueError) as error:
        return _ERROR_STATUS + type(error).__name__.encode() + link
    if S_ISDIR(status.st_mode):  # Its timestamps change with any entry, and a listing is a dependency of its own.
        return _STATUS_FORMAT.pack(0, status.st_mode, 0, status.st_ino, status.st_uid, status.st_gid) + link
    mtime_ns = status.st_mtime_ns & _UINT64_MASK
    return _STATUS_FORMAT.pack(mtime_ns, status.st_mode, status.st_ctime_ns, status.st_ino, status.st_size, 0) + link


def unpack_status(status: Status) -> tuple[int, ...]:
    """Return the mtime, the mode and the ctime. Both times are 0 unless the path is a file."""
    return _STATUS_FORMAT.unpack_from(status)[:3]


def is_directory_status(status: Status) -> bool:
    return S_ISDIR(unpack_status(status)[1])


def read_listing(path: str) -> Listing:
    try:
        with os.scandir(path) as entries:
            return create_listing(entries)
    except (OSError, ValueError) as error:
        return {f"/{type(error).__name__}": 0}


def create_listing(entries: Iterable[os.DirEntry[str]]) -> Listing:
    return {
        entry.name: (FILE_TYPE if entry.is_file() else DIRECTORY_TYPE * entry.is_dir())
        | _SYMLINK_FLAG * entry.is_symlink()
        for entry in entries
    }


def _count_entries(path: str) -> int | None:
    """A symlink counts twice, since it can replace a directory without changing the status of any file in that."""
    try:
        with os.scandir(path) as iterator:
            entries = list(iterator)
        return len(entries) + sum(map(os.DirEntry.is_symlink, entries))
    except OSError:
        return None


def _repeat_query(query: Query) -> QueryResult | None:
    arguments, directory, overrides, timeout = query
    environment = {name: value for name, value in (os.environ | dict(overrides)).items() if value is not None}
    try:
        process = subprocess.run(
            arguments, cwd=directory, env=environment, input=b"", capture_output=True, timeout=timeout
        )
    except OSError, subprocess.TimeoutExpired:  # The command meets the same error, and reports it.
        return None
    return process.returncode, process.stdout
