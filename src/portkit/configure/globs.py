"""Expands globs in a project. It lists only the directories that can match, and never leaves the project."""

import os
from collections.abc import Iterator
from pathlib import Path

from portkit.bridge.globs import (
    MAX_BRACE_ALTERNATIVES,
    MAX_BRACE_PATTERN_LENGTH,
    GlobLimitError,
    compile_segment,
    expand_braces,
)
from portkit.findings import DiagnosticRule, FatalError, Severity

MAX_ALTERNATIVES = 256
MAX_SEGMENT_COUNT = 256
GLOB_TOO_LARGE = DiagnosticRule(
    "glob-too-large",
    Severity.ERROR,
    f"""A glob has too many brace alternatives or segments.

In a `when:` condition or a workspace, the limits are {MAX_ALTERNATIVES} alternatives and {MAX_SEGMENT_COUNT} segments.
In a rule's `paths` or a hook's `if`, the limit is {MAX_BRACE_ALTERNATIVES} alternatives. A glob with braces may have at
most {MAX_BRACE_PATTERN_LENGTH} characters.""",
)


def expand_glob(root: Path, start: Path, pattern: str) -> Iterator[Path]:
    """Yield the paths under `start` that `pattern` matches, shallowest first. `root` is resolved, and contains `start`.

    Only directory entries can match, so `..` matches nothing and matching is case-sensitive on every filesystem.
    """
    try:
        alternatives = expand_braces(pattern, MAX_ALTERNATIVES)
    except GlobLimitError as error:
        raise FatalError(GLOB_TOO_LARGE, None, str(error), "use `*` instead of the braces") from None
    for alternative in alternatives:
        if alternative.count("/") > MAX_SEGMENT_COUNT:
            message = f"the glob `{pattern[:80]}` has more than {MAX_SEGMENT_COUNT} segments"
            raise FatalError(GLOB_TOO_LARGE, None, message, "use `**` instead")
        paths: Iterator[Path] = iter([start])
        for segment in alternative.split("/"):
            if segment not in ("", "."):
                paths = _expand_segment(root, paths, segment)
        yield from paths


def exists_inside_root(root: Path, path: Path) -> bool:
    return os.path.exists(path) and Path(os.path.realpath(path)).is_relative_to(root)


def _expand_segment(root: Path, directories: Iterator[Path], segment: str) -> Iterator[Path]:
    """Each path is yielded once, so that repeated `**` segments do not multiply the work."""
    visited: set[Path] = set()
    for directory in directories:
        if segment != "**":
            yield from _list_children(root, directory, segment)
            continue
        pending = [directory]
        for current in pending:
            if current not in visited:
                visited.add(current)
                yield current
                pending += (path for path in _list_children(root, current, "*") if _is_real_directory(path))


def _is_real_directory(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _list_children(root: Path, directory: Path, segment: str) -> Iterator[Path]:
    try:
        entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
    except OSError:  # It is a file, or is not readable.
        return
    matches_name = compile_segment(segment)
    for entry in entries:
        is_match = entry.name == segment or (matches_name(entry.name) and _is_visible_to_wildcards(entry, segment))
        if is_match and (not entry.is_symlink() or exists_inside_root(root, Path(entry))):
            yield Path(entry)


def _is_visible_to_wildcards(entry: os.DirEntry[str], segment: str) -> bool:
    """Hidden directories hold what portkit installs; node_modules and virtual environments hold third-party code."""
    if entry.name == "node_modules" or (entry.name.startswith(".") and not segment.startswith(".")):
        return False
    return not (os.path.isdir(entry) and os.path.exists(os.path.join(entry, "pyvenv.cfg")))
