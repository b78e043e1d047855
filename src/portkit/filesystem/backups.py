"""Copies of files that a command is about to overwrite or remove."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
lazy import tempfile

from portkit.content import File
from portkit.filesystem.apply import WRITE_FAILED, apply_changes
from portkit.filesystem.changes import Change
from portkit.findings import FatalError, Location


def create_backup(files: Mapping[str, File], home_directory: Path) -> str:
    """Copy `files`, keyed by paths without `..`, into a new directory and return it.

    The directory is outside the project, so it is never committed, and private, since a config may contain keys.
    """
    parent = home_directory / ".portkit" / "backups"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        directory = tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent)
    except OSError as error:
        raise FatalError(WRITE_FAILED, Location(str(parent)), f"cannot store a backup: {error.strerror}") from None
    apply_changes(
        Change(os.path.join(directory, os.path.splitdrive(name)[1].lstrip("/\\")), None, file)
        for name, file in files.items()
    )
    return directory
