"""Keeps reads and writes inside a directory, whatever symlinks a cloned repository contains."""

import os
import stat
from collections.abc import Collection, Iterable
from pathlib import Path

from portkit.content import File
from portkit.filesystem.changes import Change, scan_file
from portkit.findings import DiagnosticRule, FatalError, Location, Severity

DEFAULT_OUTPUT_DIRECTORY = Path("dist")

SYMLINK_ESCAPE = DiagnosticRule(
    "symlink-escape",
    Severity.ERROR,
    "A default path, such as `dist`, `release` or `.github/workflows`, is a symlink that leads out of the project or "
    "into `.git`. A cloned repository can contain such a symlink, so nothing was written. A directory that you name "
    "on the command line may be anywhere.",
)


def is_inside_project(path: Path, project_directory: Path) -> bool:
    """Return whether `path` resolves to a location in `project_directory` and outside its git metadata."""
    real_path, root = Path(os.path.realpath(path)), os.path.realpath(project_directory)
    return real_path.is_relative_to(root) and ".git" not in map(str.casefold, real_path.relative_to(root).parts)


def require_inside_project(path: Path, project_directory: Path, help: str = "remove the symlink") -> None:
    if not is_inside_project(path, project_directory):
        text = f"leads to {os.path.realpath(path)} through a symlink"
        raise FatalError(SYMLINK_ESCAPE, Location(str(path)), text, help)


def select_directory(requested: str | os.PathLike[str] | None, default: Path) -> Path:
    """Return the directory that the user named, or else `default`, confined to the working directory."""
    if requested is not None:
        return Path(requested)
    require_inside_project(default, Path(), "remove the symlink, or name the directory on the command line")
    return default


class ConfinedReader:
    """Reads the actual state below `root` for the planner, and never follows a symlink there.

    Names are POSIX paths relative to `root`. `obstacles` collects each name that has the wrong file type for a file
    that was read, except where removing the files in `obsolete_names` clears it. `hard_links` collects the files that
    have a second name.
    """

    def __init__(self, root: str | os.PathLike[str], obsolete_names: Collection[str] = ()) -> None:
        self.root = os.fspath(root)
        self.obsolete_names = obsolete_names
        self.obstacles: dict[str, None] = {}
        self.hard_links: set[str] = set()
        self._directories = {"": True}

    def get_path(self, name: str) -> str:
        return name if self.root == os.curdir else f"{self.root}/{name}"

    def resolve_changes(self, changes: Iterable[Change]) -> list[Change]:
        """Replace each name by its path."""
        return [change._replace(path=self.get_path(change.path)) for change in changes]

    def read_file(self, name: str) -> File | None:
        if not self._is_directory(name.rpartition("/")[0]) or not (status := self._get_status(name)):
            return None
        if stat.S_ISREG(status.st_mode):
            if status.st_nlink > 1:
                self.hard_links.add(name)
            return scan_file(self.get_path(name), status)
        if not (stat.S_ISDIR(status.st_mode) and (name in self.obsolete_names or self._has_only_obsolete_files(name))):
            self.obstacles[name] = None
        return None

    def _is_directory(self, name: str) -> bool:
        if name not in self._directories:
            status = self._get_status(name) if self._is_directory(name.rpartition("/")[0]) else None
            self._directories[name] = bool(status and stat.S_ISDIR(status.st_mode))
            is_obsolete_file = status and stat.S_ISREG(status.st_mode) and name in self.obsolete_names
            if status and not self._directories[name] and not is_obsolete_file:
                self.obstacles[name] = None
        return self._directories[name]

    def _get_status(self, name: str) -> os.stat_result | None:
        try:
            return os.lstat(self.get_path(name))
        except FileNotFoundError, NotADirectoryError:
            return None

    def _has_only_obsolete_files(self, name: str) -> bool:
        names = list_files(Path(self.get_path(name)))
        return bool(names) and all(f"{name}/{child}" in self.obsolete_names for child in names)


def shorten_path(path: str | os.PathLike[str]) -> str:
    """Return `path` relative to the working directory. One on another Windows drive has no such form."""
    try:
        return os.path.relpath(path)
    except ValueError:
        return os.fspath(path)


def list_files(directory: Path) -> list[str]:
    """Return the relative POSIX path of every file and symlink below `directory`, sorted."""
    paths = (parent / name for parent, _, names in directory.walk() for name in names)
    return sorted(path.relative_to(directory).as_posix() for path in paths)
