"""The directories of a project that have tests of their own, and the current content of each."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from crew import stack
from crew.snapshot import compute_fingerprints, take_snapshot

_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "go.mod", "Cargo.toml")
# A manifest below one of these belongs to sample or third-party code.
_FOREIGN_DIRECTORY = r"(^|/)_*(fixtures?|testdata|tests?|examples?|templates?|vendor|third[-_]party|dist|build)_*/"


class Workspace(NamedTuple):
    """Both mappings are by member: a POSIX path relative to the project, or "" for its root."""

    test_commands: dict[str, list[str]]
    fingerprints: dict[str, str]


def inspect_workspace(project: Path) -> Workspace:
    """A configured test command covers the whole project, which then has no members."""
    snapshot, configured = take_snapshot(project), stack.get_configured_test_command()
    if configured:
        commands = {"": [configured]}
    else:
        detected = {member: stack.detect_test_commands(project, member) for member in ("", *_list_members(snapshot))}
        commands = {member: commands for member, commands in detected.items() if commands}
    return Workspace(commands, compute_fingerprints(snapshot, commands))


def _list_members(paths: Iterable[str]) -> list[str]:
    directories = {directory for directory, _, name in (path.rpartition("/") for path in paths) if name in _MANIFESTS}
    return sorted(directory for directory in directories if directory and not re.search(_FOREIGN_DIRECTORY, directory))
