"""Digests of the content of a project's files, which do not change when a file is touched, staged or committed."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from crew import git

_GENERATED_DIRECTORIES = {"node_modules", "__pycache__", "venv"}
_MAX_FILE_COUNT = 200_000
_MAX_HASHED_BYTES = 16 << 20


def take_snapshot(project: Path) -> dict[str, str]:
    """Map the POSIX path of each watched file to the id of its content."""
    return {name: content_id for name, content_id in islice(_list_files(project), _MAX_FILE_COUNT) if content_id}


def compute_fingerprints(snapshot: dict[str, str], members: Collection[str]) -> dict[str, str]:
    """Return a digest for each of the `members`, of the files that are in no deeper one. "" is the project's root."""
    digests = {member: hashlib.sha256() for member in ("", *members)}
    for name in sorted(snapshot):
        directory = name.rpartition("/")[0]
        while directory not in digests:
            directory = directory.rpartition("/")[0]
        digests[directory].update(os.fsencode(f"{name}\0{snapshot[name]}\0"))
    return {member: digest.hexdigest() for member, digest in digests.items()}


def _list_files(directory: Path) -> Iterator[tuple[str, str]]:
    """Git's index has the id of each unmodified file, so only the others are read."""
    try:
        entries = (entry.partition("\t") for entry in git.list_paths(directory, "ls-files", "--stage"))
        ids = {name: fields.split()[1] for fields, _, name in entries}
        ids.update(dict.fromkeys(git.list_paths(directory, "ls-files", "-m", "-o", "--exclude-standard"), ""))
    except git.GitError:
        ids = {}
    for name, content_id in (ids or dict.fromkeys(islice(_walk_directory(directory), _MAX_FILE_COUNT), "")).items():
        if not all(map(_is_watched, name.split("/")[:-1])):
            continue
        path = os.path.join(directory, name)
        if os.path.exists(os.path.join(path, ".git")) and not os.path.islink(path) and Path(path) != directory:
            yield from ((f"{name.rstrip('/')}/{inner}", inner_id) for inner, inner_id in _list_files(Path(path)))
        else:
            yield name, content_id or _hash_file(path)


def _hash_file(path: str) -> str:
    """Return git's object id, or "" if `path` cannot be read. A large file is identified by size and time."""
    with suppress(OSError):
        status = os.lstat(path)
        if status.st_size > _MAX_HASHED_BYTES:
            return f"{status.st_size} {status.st_mtime_ns}"
        if stat.S_ISLNK(status.st_mode) or stat.S_ISREG(status.st_mode):
            data = os.fsencode(os.readlink(path)) if stat.S_ISLNK(status.st_mode) else Path(path).read_bytes()
            return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
    return ""


def _walk_directory(directory: Path) -> Iterator[str]:
    for parent, directories, names in os.walk(directory):
        directories[:] = sorted(filter(_is_watched, directories))
        yield from (Path(parent, name).relative_to(directory).as_posix() for name in names)


def _is_watched(directory_name: str) -> bool:
    """Hidden directories hold caches, the clients' state and the hand-off file."""
    return not directory_name.startswith(".") and directory_name not in _GENERATED_DIRECTORIES
