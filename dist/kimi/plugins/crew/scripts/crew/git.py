"""Runs read-only git commands, without taking its locks or starting a file system monitor."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path


class GitError(Exception):
    pass


def run_command(directory: Path, *arguments: str) -> bytes:
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.quotePath=false", *arguments]
    try:
        result = subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise GitError(str(error)) from error
    if result.returncode:
        raise GitError(result.stderr.decode("utf-8", "replace").strip())
    return result.stdout


def list_paths(directory: Path, action: str, *arguments: str) -> list[str]:
    return [os.fsdecode(path) for path in run_command(directory, action, "-z", *arguments).split(b"\0") if path]
