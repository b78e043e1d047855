"""Stores plain data by key. An entry that is missing, corrupt or not written on this machine is a cache miss."""

import marshal
import os
import sys
from hashlib import sha256
from zlib import crc32

from portkit import __version__
from portkit.bridge.storage import get_cache_directory

MAX_ENTRY_COUNT = 256
MAX_TOTAL_BYTES = 64 << 20

_DIRECTORY_NAME = "entries"


def load_value(key: object) -> object:
    """Return the value that is stored under `key`, or None."""
    try:
        with open(_get_entry_path(key), "rb") as file:
            header, data = file.readline(), file.read()
            return marshal.loads(data) if header == _format_header(file.fileno(), data) else None
    except OSError:
        return None


def store_value(key: object, value: object) -> None:
    """Store `value`, if the cache is writable. The `repr` of `key` identifies it, and only its digest is written."""
    path, data = _get_entry_path(key), marshal.dumps(value)  # type: ignore[arg-type]
    temporary_path = f"{path}.{os.getpid()}"
    try:
        directory = create_entry_directory()
        with open(temporary_path, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.writelines([_format_header(file.fileno(), data), data])
        os.replace(temporary_path, path)
        _remove_oldest_entries(directory)
    except OSError:
        pass


def create_entry_directory() -> str:
    os.makedirs(directory := get_cache_directory(_DIRECTORY_NAME), mode=0o700, exist_ok=True)
    return directory


def _get_entry_path(key: object) -> str:
    digest = sha256(ascii((__version__, sys.version, key)).encode()).hexdigest()
    return os.path.join(get_cache_directory(_DIRECTORY_NAME), digest)


def _format_header(descriptor: int, data: bytes) -> bytes:
    """It names the file's own inode, so a copy is invalid: a repository or an archive cannot supply an entry."""
    status = os.fstat(descriptor)
    return b"%d %d %d %d %d\n" % (status.st_dev, status.st_ino, status.st_uid, status.st_mode, crc32(data))


def _remove_oldest_entries(directory: str) -> None:
    with os.scandir(directory) as entries:
        statuses = {entry.path: entry.stat() for entry in entries}
    total_bytes = 0
    for index, path in enumerate(sorted(statuses, key=lambda path: -statuses[path].st_mtime_ns)):
        total_bytes += statuses[path].st_size
        if index >= MAX_ENTRY_COUNT or total_bytes > MAX_TOTAL_BYTES:
            os.remove(path)
