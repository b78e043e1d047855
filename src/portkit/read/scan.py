"""Scans a plugin's directory, and excludes the files that must not be published."""

import os
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import replace
from enum import StrEnum
from functools import lru_cache
from operator import attrgetter

from portkit.cache.tracing import list_entries
from portkit.content import File
from portkit.filesystem.checkout import read_checkout
from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity
from portkit.formats.syntax import LIMIT, MAX_DEPTH
from portkit.read.directory import UNREADABLE_FILE, SourceDirectory, create_outside_source_error, create_read_error
from portkit.read.file_content import read_plugin_file
from portkit.read.gitignore import PathPatterns
from portkit.secrets import is_credential_file, is_credential_file_name
lazy from portkit.read.client_paths import find_project_path
lazy from portkit.read.omissions import report_lfs_pointer, report_missing_dependencies, report_missing_submodules

MAX_ENTRIES = 100_000
MAX_TOTAL_BYTES = 512 << 20
OUTPUT_LIST_NAME = ".portkit-files"

EXCLUDED_FILE = DiagnosticRule(
    "left-out",
    Severity.NOTE,
    "Some files are not copied into bundles: untracked files that git ignores, credential files, personal files such "
    "as editor backups, clients' project files, and manifests that portkit generates. `include` in plugin.yaml "
    "overrides this for all but the manifests, and `exclude` omits a file without a note.",
)
BROKEN_LINK = DiagnosticRule(
    "broken-link",
    Severity.WARNING,
    "A symlink is dangling, or points to a directory that contains it. Bundles have copies instead of symlinks, so it "
    "is skipped.",
)

# Metadata of version control, portkit, Python and file managers. It is skipped without a note.
_METADATA_NAME = re.compile(
    r"\.git|\.hg|\.svn|\.portkit|\.portkit-files|__pycache__|.*\.pyc|\.DS_Store|Thumbs\.db|\._.*", re.DOTALL
)
# Backup, autosave, lock and swap files of editors, and instructions or settings for one user.
_PERSONAL_NAME = re.compile(
    r".*(?:~|\.bak|\.kate-swp)|#.*#|\.#.*|\.~lock\..*|\..*\.sw[a-p]|\.idea"
    r"|(?-i:[A-Z]+)\.(?:local|override)\.md|(?:claude|agents)\.local\.md",
    re.DOTALL | re.IGNORECASE,
)


class _Reason(StrEnum):
    """Why a path is excluded, as its note says it."""

    SECRET = "may hold a secret"
    PERSONAL = "an editor's backup or a personal file"
    PROJECT = "a client's project configuration"
    IGNORED = "untracked, and ignored by git"
    SYMLINK = "a symlink to an excluded file"


def scan_directory(
    directory: SourceDirectory,
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    only: Iterable[str] | None = None,
    declared: Sequence[str] = (),
) -> dict[str, File]:
    """Return the files below `directory` by POSIX path, sorted.

    `only` limits the scan to those paths, even in a client's project directory. `declared` are the paths that the
    manifest loads components from, which are also read in a client's project directory.
    """
    only = None if only is None else tuple(only)
    declared = [path for path in declared if path.startswith(".") and "/" in path]
    key = (directory.path, directory.skipped_paths, tuple(include), tuple(exclude), only, tuple(declared))
    if key not in directory.scan_cache:
        report = Report()
        files = _Scanner(replace(directory, report=report), include, exclude, only, declared).scan_files()
        directory.scan_cache[key] = files, [*directory.gitignore.findings, *report.findings]
    files, findings = directory.scan_cache[key]
    directory.report.extend(findings)
    return files


def report_excluded_paths(directory: SourceDirectory, paths: Sequence[str], reason: str, help: str = "") -> None:
    if paths:
        subject = ", ".join(paths[:5]) + (f" and {len(paths) - 5} more" if len(paths) > 5 else "")
        location = Location(directory.get_display_path(paths[0]))
        directory.report.add(EXCLUDED_FILE, location, f"excluded: {reason}", help, subject=subject)


def _overlaps_any(path: str, prefixes: tuple[str, ...]) -> bool:
    """Whether `path` is at, below or above one of `prefixes`, which end with a slash."""
    path = path.removesuffix("/") + "/"
    return path.startswith(prefixes) or any(prefix.startswith(path) for prefix in prefixes)


@lru_cache(maxsize=1024)
def _classify_name(name: str) -> _Reason | None:
    """Return the reason to exclude a file or directory with the base name `name`, wherever it is."""
    if is_credential_file_name(name):
        return _Reason.SECRET
    return _Reason.PERSONAL if _PERSONAL_NAME.fullmatch(name) else None


class _Scanner:
    """A `path` is a POSIX path relative to `directory`, and ends with a slash if it is that of a directory."""

    def __init__(
        self,
        directory: SourceDirectory,
        include: Sequence[str],
        exclude: Sequence[str],
        only: Sequence[str] | None,
        declared: Sequence[str],
    ):
        self._directory = directory
        self._prefix = os.path.join(directory.path, "")
        self._include = PathPatterns(include)
        self._exclude = PathPatterns(exclude)
        self._only = None if only is None else tuple(f"{path}/" for path in only)
        self._declared = tuple(f"{path}/" for path in declared)
        self._include_lines = tuple(line.lstrip("/") for line in include)
        self._include_names = PathPatterns(name for line in include if (name := line.rpartition("/")[2]).strip("*"))
        self._checkout = read_checkout(directory.path)
        self._real_paths: dict[str, str] = {}
        self._excluded_paths: dict[_Reason, list[str]] = defaultdict(list)
        self._empty_directories: dict[str, str] = {}
        self._entry_count = 0

    def scan_files(self) -> dict[str, File]:
        self._visit_directory("", (os.path.realpath(self._directory.path),), None)
        files, statuses, budget = {}, self._stat_files(), self._directory.memory_budget
        budget.add_sizes(status.st_size for status in statuses.values())
        for path, status in statuses.items():
            try:
                file = self._read_file(path, status)
                if is_credential_file(path, file) and not self._is_included_by_name(path):
                    self._excluded_paths[_Reason.SECRET].append(path)
                else:
                    files[path] = budget.spool.store_file(file) if budget.spool else file
            except FatalError as error:
                self._directory.report.extend([error.finding])
        self._report_omissions(files)
        return files

    def _read_file(self, path: str, status: os.stat_result) -> File:
        if self._checkout:
            real_path = self._real_paths[path]
            return self._checkout.restore_file(real_path, read_plugin_file(real_path, status))
        return read_plugin_file(self._prefix + path, status)

    def _report_omissions(self, files: dict[str, File]) -> None:
        for path, file in files.items():
            if isinstance(file.content, bytes) and file.content.startswith(b"version https://git-lfs.github.com/spec/"):
                report_lfs_pointer(self._directory, path)
        for reason, paths in self._excluded_paths.items():
            help = "to ship one, list it under `include`"
            if reason is _Reason.PROJECT and paths[0].count("/") == 1 and paths[0].endswith("/"):
                help += f", or read it alone with `portkit import {self._directory.get_display_path(paths[0])}`"
            report_excluded_paths(self._directory, paths, reason, help)
        if ignored_paths := self._excluded_paths.get(_Reason.IGNORED):
            report_missing_dependencies(self._directory, ignored_paths, files)
        if self._empty_directories:
            report_missing_submodules(self._directory, self._empty_directories)

    def _stat_files(self) -> dict[str, os.stat_result]:
        """Runs after all entries are counted and before any is read, so that exceeding either limit fails quickly."""
        statuses, total_bytes = {}, 0
        for path in sorted(self._real_paths):
            try:
                statuses[path] = os.stat(self._real_paths[path])
            except OSError as error:
                self._report_os_error(path, error)
                continue
            if (total_bytes := total_bytes + statuses[path].st_size) > MAX_TOTAL_BYTES:
                raise self._create_limit_error(path.rpartition("/")[0])
        return statuses

    def _visit_directory(self, path: str, ancestors: tuple[str, ...], parent_reason: _Reason | None) -> None:
        """`ancestors` are the real paths of the directories from the top down to this one.

        With a `parent_reason`, this directory is excluded except for the entries that `include` matches.
        """
        try:
            entries = sorted(list_entries(ancestors[-1]), key=attrgetter("name"))
        except OSError as error:
            self._report_os_error(path, error)
            return
        hidden_names = [entry.name for entry in entries if entry.name[0] == "."]
        if path and OUTPUT_LIST_NAME in hidden_names:
            return
        if not hidden_names:
            self._directory.gitignore.inherit_rules(ancestors[-1])
        if not entries:
            self._empty_directories[path] = ancestors[-1]
        self._entry_count += len(entries)
        if self._entry_count > MAX_ENTRIES or len(ancestors) > MAX_DEPTH:
            raise self._create_limit_error(path)
        for entry in entries:
            try:
                self._visit_entry(entry, path, ancestors, parent_reason)
            except OSError as error:
                self._report_os_error(path + entry.name, error)

    def _visit_entry(
        self, entry: os.DirEntry[str], parent: str, ancestors: tuple[str, ...], parent_reason: _Reason | None
    ) -> None:
        is_symlink = entry.is_symlink() or (self._checkout is not None and entry.path in self._checkout.placeholders)
        is_directory = os.path.isdir(self._get_real_path(entry.path)) if is_symlink else entry.is_dir()
        # macOS finds a file by either form of its name, and git records the composed one.
        name = unicodedata.normalize("NFC", entry.name) if sys.platform == "darwin" else entry.name
        path = parent + name + "/" * is_directory
        if not self._is_requested(path) or entry.path in self._directory.skipped_paths:
            return
        # `dist/**` matches the entries of dist/, and not that directory itself.
        is_included = bool(self._include_lines) and (
            self._include.match_path_or_parent(path)
            or (is_directory and self._include.match_path_or_parent(f"{path}*"))
        )
        if _METADATA_NAME.fullmatch(entry.name) and not (
            is_included and any(entry.name in line for line in self._include_lines)
        ):
            return
        reason = _classify_name(entry.name)
        if reason and not is_directory:  # Including a directory does not include the private files in it.
            is_included = self._is_included_by_name(path)
        reason = reason or self._classify_path(entry.path, path)
        if not is_included and (reason or parent_reason):
            if reason and not parent_reason:
                self._excluded_paths[reason].append(path)
            if not (is_directory and any(line.startswith(path) for line in self._include_lines)):
                return
        real_path = self._resolve_symlink(entry.path, path, ancestors) if is_symlink else entry.path
        if real_path is None:
            return
        if not entry.name.isprintable() and re.search(r"[\x00-\x1f\ud800-\udfff]", entry.name):
            location, message = Location(self._directory.get_display_path(parent)), "a file's name is not plain UTF-8"
            self._directory.report.add(UNREADABLE_FILE, location, message, "rename it", subject=ascii(entry.name))
        elif is_directory:
            self._visit_directory(path, (*ancestors, real_path), None if is_included else reason or parent_reason)
        elif entry.is_file():
            self._real_paths[path] = real_path

    def _get_real_path(self, symlink: str) -> str:
        return self._checkout.resolve_path(symlink) if self._checkout else os.path.realpath(symlink)

    def _is_requested(self, path: str) -> bool:
        return (self._only is None or _overlaps_any(path, self._only)) and not self._exclude.match_path_or_parent(path)

    def _is_included_by_name(self, path: str) -> bool:
        """Whether `include` has a pattern for the file's name, and not only for a directory above it."""
        return bool(
            self._include_names.match_path_or_parent(path.rpartition("/")[2])
            and self._include.match_path_or_parent(path)
        )

    def _classify_path(self, real_path: str, path: str) -> _Reason | None:
        """Return the reason to exclude an entry because of its location."""
        gitignore = self._directory.gitignore
        top, slash, _ = path.partition("/")
        is_project_path = self._only is None and slash and top.startswith(".") and find_project_path(path)
        if is_project_path and not _overlaps_any(path, self._declared):
            return _Reason.PROJECT
        if not gitignore.is_ignored(real_path, is_directory=path.endswith("/")):
            return None
        if self._only is not None:  # Many projects ignore a client's whole directory, which is the requested source.
            top_path, is_directory = os.path.join(self._directory.boundary, top), bool(slash)
            if gitignore.is_ignored(top_path, is_directory=is_directory) or gitignore.matches_pattern(
                top_path, is_directory=is_directory
            ):
                return None
        return _Reason.IGNORED

    def _resolve_symlink(self, symlink: str, path: str, ancestors: tuple[str, ...]) -> str | None:
        """Return the real path of `symlink`, or None if that may not be read. The exclusions apply to it too."""
        real_path, display_path = self._get_real_path(symlink), self._directory.get_display_path(path)
        exists = os.path.exists(real_path)
        if exists and not self._directory.contains_path(real_path):
            self._directory.report.extend([create_outside_source_error(display_path).finding])
            return None
        if not exists or any(f"{ancestor}{os.sep}".startswith(real_path + os.sep) for ancestor in ancestors):
            message = "this symlink is dangling or circular, so it is skipped"
            self._directory.report.add(BROKEN_LINK, Location(display_path), message, "remove it")
            return None
        names = os.path.relpath(real_path, self._directory.boundary).split(os.sep)
        is_private = any(_classify_name(name) or _METADATA_NAME.fullmatch(name) for name in names)
        is_excluded = is_private or self._directory.gitignore.is_ignored(real_path, is_directory=path.endswith("/"))
        if is_excluded and not self._include.match_path_or_parent(path):
            self._excluded_paths[_Reason.SYMLINK].append(path)
            return None
        return None if real_path in self._directory.skipped_paths else real_path

    def _report_os_error(self, path: str, error: OSError) -> None:
        self._directory.report.extend([create_read_error(self._directory.get_display_path(path), error).finding])

    def _create_limit_error(self, path: str) -> FatalError:
        message = (
            f"a plugin may have {MAX_ENTRIES:,} files, {MAX_TOTAL_BYTES >> 20} MiB and {MAX_DEPTH} directory levels"
        )
        return FatalError(
            LIMIT, Location(self._directory.get_display_path(path)), message, "`exclude` what it does not need"
        )
