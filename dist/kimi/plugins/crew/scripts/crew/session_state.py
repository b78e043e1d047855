"""The test gate's state for one session: the last fingerprints of the members, and the number of repair attempts."""

from __future__ import annotations

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path

_RETENTION_SECONDS = 30 * 24 * 3600


class SessionState:
    """`baseline` has, by workspace member, the fingerprint for which no test run is needed."""

    def __init__(self, project: Path, session_id: str) -> None:
        data = Path(os.environ.get("CLAUDE_PLUGIN_DATA") or Path.home() / ".cache" / "crew")
        key = hashlib.sha256(os.fsencode(f"{project.resolve()}\0{session_id}")).hexdigest()
        self._file = data / "conversations" / f"{key[:32]}.json"
        self.baseline: dict[str, str] = {}
        self.repair_count = 0
        with suppress(OSError, ValueError, TypeError):
            baseline, self.repair_count = json.loads(self._file.read_bytes())
            self.baseline = dict(baseline)

    @property
    def is_saved(self) -> bool:
        return self._file.exists()

    def save_baseline(self, baseline: dict[str, str], repair_count: int = 0) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._file.write_text(json.dumps([baseline, repair_count]), "utf-8")

    def remove_expired_sessions(self) -> None:
        for file in self._file.parent.glob("*.json"):
            with suppress(OSError):
                if file.stat().st_mtime < time.time() - _RETENTION_SECONDS:
                    file.unlink()
