"""What the bridge keeps between calls, all of it in the user's own folders."""

import os
import time

KEEP_MARKS_SECONDS = 30 * 24 * 3600


def cache_folder(name: str) -> str:
    base = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME", "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "portkit", name)


def data_folder(plugin: str) -> str:
    return os.path.join(os.path.expanduser("~"), ".portkit", "data", plugin)


def mark(*key: str) -> bool:
    """Set a mark, and say whether it is new. Where marks cannot be kept, each one is new."""
    try:
        os.makedirs(cache_folder("marks"), mode=0o700, exist_ok=True)
        os.close(os.open(_mark_path(key), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError:
        return not marked(*key)
    _prune_marks()
    return True


def marked(*key: str) -> bool:
    return os.path.exists(_mark_path(key))


def unmark(*key: str) -> bool:
    """Remove a mark, and say whether it was set."""
    try:
        os.remove(_mark_path(key))
    except OSError:
        return False
    return True


def keep_text(text: str, *key: str) -> str:
    """Put text in a file that is pruned with the marks, and give its path."""
    key = key or (f"{time.time_ns()}-{os.getpid()}",)
    mark(*key)
    with open(_mark_path(key), "wb") as file:
        file.write(text.encode(errors="replace"))
    return _mark_path(key)


def take_text(*key: str) -> str:
    """The text that is kept under a key, only once."""
    if not marked(*key):
        return ""
    with open(_mark_path(key), "rb") as file:
        text = file.read().decode()
    unmark(*key)
    return text


def _prune_marks() -> None:
    try:
        for entry in list(os.scandir(cache_folder("marks"))):
            if entry.stat().st_mtime < time.time() - KEEP_MARKS_SECONDS:
                os.remove(entry)
    except OSError:
        pass  # another process is pruning them


def _mark_path(key: tuple[str, ...]) -> str:
    return os.path.join(cache_folder("marks"), "+".join(map(_file_name, key)))


def _file_name(text: str) -> str:
    return "".join(char if char.isalnum() or char in "-_" else f"%{ord(char):02x}" for char in text)
