"""State that the bridge keeps between calls, in the user's cache and data directories.

A marker is a file in the cache that is named after its key, and that may hold text.
"""

import os
import time

MARKER_RETENTION_SECONDS = 30 * 24 * 3600


def get_cache_directory(name: str) -> str:
    base = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME", "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "portkit", name)


def get_data_directory(plugin: str) -> str:
    return os.path.join(os.path.expanduser("~"), ".portkit", "data", plugin)


def set_marker(*key: str) -> bool:
    """Create the marker for `key`, and return whether it is new. If the cache is not writable, it always is."""
    try:
        os.makedirs(get_cache_directory("marks"), mode=0o700, exist_ok=True)
        os.close(os.open(_get_marker_path(key), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError:
        return not has_marker(*key)
    _prune_markers()
    return True


def has_marker(*key: str) -> bool:
    return os.path.exists(_get_marker_path(key))


def remove_marker(*key: str) -> bool:
    """Remove the marker for `key`, and return whether it existed."""
    try:
        os.remove(_get_marker_path(key))
    except OSError:
        return False
    return True


def store_text(text: str, *key: str) -> str:
    """Write `text` to the marker for `key`, or to a unique one, and return its path."""
    key = key or (f"{time.time_ns()}-{os.getpid()}",)
    set_marker(*key)
    with open(_get_marker_path(key), "wb") as file:
        file.write(text.encode(errors="replace"))
    return _get_marker_path(key)


def read_text(*key: str) -> str:
    """Return the text that is stored under `key`, or an empty string."""
    if not has_marker(*key):
        return ""
    with open(_get_marker_path(key), "rb") as file:
        return file.read().decode()


def _prune_markers() -> None:
    try:
        for entry in list(os.scandir(get_cache_directory("marks"))):
            if entry.stat().st_mtime < time.time() - MARKER_RETENTION_SECONDS:
                os.remove(entry)
    except OSError:
        pass  # Another process is pruning them.


def _get_marker_path(key: tuple[str, ...]) -> str:
    return os.path.join(get_cache_directory("marks"), "+".join(map(_escape_file_name, key)))


def _escape_file_name(text: str) -> str:
    return "".join(char if char.isalnum() or char in "-_" else f"%{ord(char):02x}" for char in text)
