"""Read from git, without taking its locks or starting a file system monitor."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path


class GitError(Exception):
    pass


def read(folder: Path, *arguments: str) -> bytes:
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.quotePath=false", *arguments]
    try:
        result = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise GitError(str(error)) from error
    if result.returncode:
        raise GitError(result.stderr.decode("utf-8", "replace").strip())
    return result.stdout


def paths(folder: Path, action: str, *arguments: str) -> list[str]:
    return [os.fsdecode(path) for path in read(folder, action, "-z", *arguments).split(b"\0") if path]
