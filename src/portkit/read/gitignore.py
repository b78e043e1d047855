"""Determines which files of a source git ignores."""

import os
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import replace
from functools import cached_property
from pathlib import Path

from portkit import git
from portkit.bridge.globs import GlobList
from portkit.cache.tracing import call_query
from portkit.findings import DiagnosticRule, FatalError, Finding, Location, Severity
from portkit.formats.text import decode_text

GIT_UNAVAILABLE = DiagnosticRule(
    "git-unavailable",
    Severity.WARNING,
    "The source is in a git repository, but git could not list its ignored files. portkit applies the .gitignore "
    "files, .git/info/exclude and your global ignore file itself, and treats every file as untracked.",
)

_snapshot_directories: set[str] = set()


@contextmanager
def register_snapshot(directory: Path) -> Iterator[None]:
    """Disable ignore rules below `directory`: an archive or a fetched commit has only files that are meant to ship."""
    prefix = os.path.join(os.path.realpath(directory), "")
    _snapshot_directories.add(prefix)
    try:
        yield
    finally:
        _snapshot_directories.discard(prefix)


class PathPatterns(GlobList):
    """A `GlobList` in which a pattern that matches a directory also matches everything below it."""

    def match_path_or_parent(self, path: str) -> bool | None:
        return self.match_path(path, include_parents=True)


class GitIgnore:
    """The ignore rules below `root`. All paths are real paths.

    git is run once for each repository. Outside a repository, the .gitignore files apply to every file.
    `findings` has a warning for each repository in which git failed.
    """

    def __init__(self, root: str, pending: Mapping[str, bytes] | None = None) -> None:
        """`pending` maps the paths of files that are about to be written to their content."""
        self.findings: list[Finding] = []
        self._root = root
        self._pending = pending or {}
        self._is_snapshot = os.path.join(root, "").startswith(tuple(_snapshot_directories))
        self._ignored_directories = {root: False}
        self._inheriting_directories: set[str] = set()
        self._listings: dict[str, frozenset[str] | None] = {}
        self._ignore_files: dict[tuple[str, str], list[tuple[str, GlobList]]] = {}

    def inherit_rules(self, directory: str) -> None:
        """Record that `directory` has neither `.git` nor `.gitignore`, which saves looking for them."""
        self._inheriting_directories.add(directory)

    def is_ignored(self, path: str, *, is_directory: bool) -> bool:
        """Whether `path` is untracked, and an ignore rule matches it or a directory above it."""
        if self._is_snapshot or len(path) <= len(self._root):
            return False
        parent = os.path.dirname(path)
        if parent not in self._ignored_directories:
            self._ignored_directories[parent] = self.is_ignored(parent, is_directory=True)
        if self._ignored_directories[parent]:
            return True
        listing = self._get_listing(parent)
        if listing is not None:
            return bool(listing) and _normalize_path(path) in listing
        return self.has_patterns(parent) and self.matches_pattern(path, is_directory=is_directory)

    def has_patterns(self, directory: str) -> bool:
        """Whether any ignore file applies to the entries of `directory`."""
        return bool(self._list_ignore_files(directory, self._top))

    def matches_pattern(self, path: str, *, is_directory: bool) -> bool:
        """Whether a pattern in an ignore file matches `path`, which need not exist and may be tracked."""
        return self._matches_below(self._top, path, is_directory=is_directory)

    @cached_property
    def _top(self) -> str:
        """The highest directory whose ignore files apply. An ignored download is not part of the outer repository."""
        repository = git.find_repository_root(Path(self._root))
        if repository is None:
            return self._root
        directories = (path for path in (Path(self._root), *Path(self._root).parents) if repository in path.parents)
        is_ignored = any(self._matches_below(str(repository), str(path), is_directory=True) for path in directories)
        return self._root if is_ignored else str(repository)

    def _get_listing(self, directory: str) -> frozenset[str] | None:
        """Return the ignored paths of the repository that contains `directory`, or None if git gives no answer."""
        if directory not in self._listings:
            is_new_scope = directory == self._root or self._is_repository(directory)
            listing = self._query_git(directory) if is_new_scope else self._get_listing(os.path.dirname(directory))
            self._listings[directory] = listing
        return self._listings[directory]

    def _is_repository(self, directory: str) -> bool:
        return directory not in self._inheriting_directories and git.is_repository(directory)

    def _query_git(self, directory: str) -> frozenset[str] | None:
        if git.find_repository_root(Path(directory)) is None:
            return None
        try:
            paths = call_query(git.list_ignored_paths, Path(directory))
        except FatalError as error:
            self.findings.append(replace(error.finding, rule=GIT_UNAVAILABLE, location=Location(directory)))
            return None
        if paths == ["./"]:
            self._top = self._root
            return None
        return frozenset(_normalize_path(os.path.normpath(os.path.join(directory, path))) for path in paths)

    def _matches_below(self, top: str, path: str, *, is_directory: bool) -> bool:
        """Apply the ignore files from `path` up to `top`. The nearest that has a matching pattern decides."""
        posix_path = path.replace(os.sep, "/") + "/" * is_directory
        for directory, patterns in self._list_ignore_files(os.path.dirname(path), top) if len(path) > len(top) else ():
            if (is_match := patterns.match_path(posix_path[len(directory) :].lstrip("/"))) is not None:
                return is_match
        return False

    def _list_ignore_files(self, directory: str, top: str) -> list[tuple[str, GlobList]]:
        """Return the directory and the patterns of each ignore file from `directory` up to `top`."""
        if (directory, top) not in self._ignore_files:
            paths = [] if directory in self._inheriting_directories else [os.path.join(directory, ".gitignore")]
            if self._is_repository(directory):
                paths += [os.path.join(directory, ".git/info/exclude"), os.path.realpath(git.find_global_ignore_file())]
            texts = [decode_text(data, errors="replace") for path in paths if (data := self._read_ignore_file(path))]
            inherited = self._list_ignore_files(os.path.dirname(directory), top) if len(directory) > len(top) else []
            self._ignore_files[directory, top] = [
                (directory, GlobList(text.splitlines())) for text in texts
            ] + inherited
        return self._ignore_files[directory, top]

    def _read_ignore_file(self, path: str) -> bytes:
        if os.path.isfile(path) and not os.path.islink(path):  # git does not follow a symlinked .gitignore either.
            return Path(path).read_bytes()
        return self._pending.get(path, b"")


def _normalize_path(path: str) -> str:
    """On macOS git prints NFC, whatever form the filesystem returns."""
    return unicodedata.normalize("NFC", path)
