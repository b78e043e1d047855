"""State that lasts for one session of a client, in the user's cache directory.

Each call starts a new process, and parallel tool calls and subagents start several at once. Only Windows needs a lock:
every operation is one exclusive creation, rename, removal or append. A write raises `OSError` if the cache is not
writable.
"""

from __future__ import annotations

import os
import sys
import time

from .json_codec import format_json, parse_json
from .storage import get_cache_directory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

RETENTION_SECONDS = 30 * 24 * 3600

_MAX_FILE_NAME_LENGTH = 120
_TEMPORARY_FILE_LIST = ".temporary-files"
_WRITE_FLAGS = os.O_WRONLY | os.O_CREAT
if sys.platform == "win32":
    _WRITE_FLAGS |= os.O_BINARY


class Session:
    """The state of one `owner`, usually a plugin. Subagents share it, and a resumed session finds it again.

    A `key` is one or more strings of any content, and starts with the name of the feature that uses it.
    """

    def __init__(self, target: str, session_id: str, owner: str) -> None:
        # Without an id, sessions cannot be told apart, so no state outlives this process.
        name = _encode_key((target, session_id or _create_unique_name()))
        self._session_directory = os.path.join(get_cache_directory("sessions"), name)
        self._directory = os.path.join(self._session_directory, _encode_key((owner,)))
        self._is_prepared = False

    def create_path(self, *key: str) -> str:
        """Return the path of the file for `key`, in a directory that exists and that only the user can read."""
        if not self._is_prepared:
            self._prepare_directory()
            self._is_prepared = True
        return self._get_path(key)

    def _prepare_directory(self) -> None:
        """Create the directory if it is missing, and postpone the session's expiry."""
        if not os.path.isdir(self._directory):
            sessions_directory = os.path.dirname(self._session_directory)
            for directory in (sessions_directory, self._session_directory, self._directory):
                os.makedirs(directory, mode=0o700, exist_ok=True)
            os.utime(self._session_directory)
            _remove_expired_sessions(sessions_directory)
        os.utime(self._session_directory)

    def set_flag(self, *key: str) -> bool:
        """Return whether the flag is new. Of several concurrent calls, exactly one gets True."""
        try:
            os.close(os.open(self.create_path(*key), _WRITE_FLAGS | os.O_EXCL, 0o600))
        except FileExistsError:
            return False
        return True

    def has_key(self, *key: str) -> bool:
        return os.path.exists(self._get_path(key))

    def remove_key(self, *key: str) -> bool:
        """Remove a flag, a value or a log. Of several concurrent calls, exactly one gets True."""
        return _remove_file(self._get_path(key))

    def write_text(self, text: str, *key: str) -> str:
        """Replace the file for `key`, or for a unique key, and return its path."""
        return _replace_file(self.create_path(*key or (_create_unique_name(),)), text)

    def write_temporary_file(self, text: str, suffix: str) -> str:
        """Create a private file in the temporary directory, which is removed when the session expires."""
        import tempfile

        descriptor, path = tempfile.mkstemp(prefix="portkit-", suffix=suffix)
        with open(descriptor, "wb") as file:
            file.write(text.encode(errors="replace"))
        self._prepare_directory()
        _write_file(os.path.join(self._session_directory, _TEMPORARY_FILE_LIST), format_json(path) + "\n", os.O_APPEND)
        return path

    def write_value(self, value: Any, *key: str) -> None:
        self.write_text(format_json(value), *key)

    def read_value(self, *key: str) -> Any:
        """Return the JSON value for `key`, or None."""
        return _read_json(self._get_path(key))

    def append_record(self, record: Any, *key: str) -> str:
        """Append one line of JSON to the log for `key`, and return its path."""
        path = self.create_path(*key)
        _write_file(path, format_json(record, ensure_ascii=False) + "\n", os.O_APPEND)
        return path

    def read_records(self, *key: str) -> list[Any]:
        return _read_json_lines(self._get_path(key))

    def enqueue_value(self, value: Any, *key: str) -> None:
        directory = self.create_path(*key)
        os.makedirs(directory, mode=0o700, exist_ok=True)
        _replace_file(os.path.join(directory, _create_unique_name()), format_json(value))

    def drain_queue(self, *key: str) -> list[Any]:
        """Remove and return the queued values, oldest first. Of several concurrent calls, one gets each value."""
        directory = self._get_path(key)
        names = sorted(os.listdir(directory)) if os.path.isdir(directory) else []
        paths = (os.path.join(directory, name) for name in names if not name.startswith("."))
        return [value for path in paths if (value := _read_json(path)) is not None and _remove_file(path)]

    def _get_path(self, key: tuple[str, ...]) -> str:
        return os.path.join(self._directory, _encode_key(key))


def _create_unique_name() -> str:
    return f"{time.time_ns():020}-{os.urandom(4).hex()}"


def _encode_key(key: tuple[str, ...]) -> str:
    """Return a distinct file name for each key. No name starts with a dot, which marks a temporary file."""
    name = "+".join(map(_escape_text, key)) or "%"
    name = "%2e" + name[1:] if name.startswith(".") else name
    name = name[:-1] + "%2e" if name.endswith(".") else name  # Windows drops a trailing dot.
    if len(name) <= _MAX_FILE_NAME_LENGTH:
        return name
    from hashlib import sha256

    return sha256(name.encode()).hexdigest()


def _escape_text(text: str) -> str:
    characters = map(chr, text.encode(errors="surrogatepass"))
    return "".join(c if c.isascii() and (c.isalnum() or c in "-_.") else f"%{ord(c):02x}" for c in characters)


def _write_file(path: str, text: str, flags: int) -> None:
    descriptor = os.open(path, _WRITE_FLAGS | flags, 0o600)
    try:
        unwritten = text.encode(errors="replace")
        while unwritten:  # One write, unless the disk is full.
            unwritten = unwritten[os.write(descriptor, unwritten) :]
    finally:
        os.close(descriptor)


def _replace_file(path: str, text: str) -> str:
    temporary_path = os.path.join(os.path.dirname(path), "." + _create_unique_name())
    _write_file(temporary_path, text, os.O_EXCL)
    os.replace(temporary_path, path)
    return path


def _read_json(path: str) -> Any:
    try:
        with open(path, encoding="utf-8") as file:
            return parse_json(file.read())
    except (FileNotFoundError, NotADirectoryError):
        return None


def _read_json_lines(path: str) -> list[Any]:
    try:
        with open(path, "rb") as file:
            return [parse_json(line.decode()) for line in file if line.endswith(b"\n")]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _remove_file(path: str) -> bool:
    try:
        os.remove(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


if sys.platform == "win32":  # There an append is not atomic, and an open file cannot be replaced or removed.
    from .windows import serialize_calls

    _write_file, _replace_file, _remove_file = map(serialize_calls, (_write_file, _replace_file, _remove_file))
    _read_json, _read_json_lines = map(serialize_calls, (_read_json, _read_json_lines))


def _remove_expired_sessions(directory: str) -> None:
    for name in os.listdir(directory):
        path = os.path.join(directory, name)
        try:
            is_expired = os.lstat(path).st_mtime < time.time() - RETENTION_SECONDS
        except FileNotFoundError:  # Another process removed it.
            continue
        if is_expired:
            _remove_session(path)


def _remove_session(directory: str) -> None:
    import shutil
    from contextlib import suppress

    with suppress(OSError, ValueError):  # An expired session must not fail a call of the current one.
        for path in _read_json_lines(os.path.join(directory, _TEMPORARY_FILE_LIST)):
            _remove_file(path)
    shutil.rmtree(directory, ignore_errors=True)
