"""The test gate's state for one session: the last fingerprint of the files, and the number of repair attempts."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from crew import git

_GENERATED_DIRECTORIES = {"node_modules", "__pycache__", "venv"}
_MAX_FILE_COUNT = 200_000
_RETENTION_SECONDS = 30 * 24 * 3600


class SessionState:
    """`baseline` is the fingerprint for which no test run is needed. It is None while the tests fail."""

    def __init__(self, project: Path, session_id: str) -> None:
        data = Path(os.environ.get("CLAUDE_PLUGIN_DATA") or Path.home() / ".cache" / "crew")
        key = hashlib.sha256(os.fsencode(f"{project.resolve()}\0{session_id}")).hexdigest()
        self._file = data / "conversations" / f"{key[:32]}.json"
        self.baseline: str | None = None
        self.repair_count = 0
        with suppress(OSError, ValueError, TypeError):
            self.baseline, self.repair_count = json.loads(self._file.read_bytes())

    @property
    def is_saved(self) -> bool:
        return self._file.exists()

    def save_baseline(self, baseline: str | None, repair_count: int = 0) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._file.write_text(json.dumps([baseline, repair_count]), "utf-8")

    def remove_expired_sessions(self) -> None:
        for file in self._file.parent.glob("*.json"):
            with suppress(OSError):
                if file.stat().st_mtime < time.time() - _RETENTION_SECONDS:
                    file.unlink()


def compute_fingerprint(project: Path) -> str:
    """Return a digest that changes when a file is added, removed or written, but not when it is staged or committed."""
    digest = hashlib.sha256()
    for path in sorted(set(islice(_list_files(project), _MAX_FILE_COUNT))):
        with suppress(OSError):
            status = os.lstat(path)
            digest.update(os.fsencode(f"{path}\0{status.st_size}\0{status.st_mtime_ns}\0"))
    return digest.hexdigest()


def _list_files(directory: Path) -> Iterator[str]:
    try:
        names = git.list_paths(directory, "ls-files", "--cached", "--others", "--exclude-standard")
    except git.GitError:
        names = []
    if not names:
        yield from _walk_directory(directory)
    for name in names:
        if all(map(_is_watched, name.split("/")[:-1])):
            path = os.path.join(directory, name)
            is_repository = os.path.exists(os.path.join(path, ".git")) and not os.path.islink(path)
            yield from _list_files(Path(path)) if is_repository and Path(path) != directory else [path]


def _walk_directory(directory: Path) -> Iterator[str]:
    for parent, directories, names in os.walk(directory):
        directories[:] = sorted(filter(_is_watched, directories))
        yield from (os.path.join(parent, name) for name in names)


def _is_watched(directory_name: str) -> bool:
    """Hidden directories hold caches, the clients' state and the hand-off file."""
    return not directory_name.startswith(".") and directory_name not in _GENERATED_DIRECTORIES
