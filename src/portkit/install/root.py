"""The directory that plugins are installed into: a project, or the home directory at user scope."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from portkit.adapters import InstallMethod, load_adapter
from portkit.content import File
from portkit.findings import DiagnosticRule, FatalError, Severity
from portkit.git import is_repository

STATE_DIRECTORY = ".portkit"
MANIFEST_NAME = "portkit.yaml"
LOCK_DIRECTORY = f"{STATE_DIRECTORY}/locks"
RECEIPT_DIRECTORY = f"{STATE_DIRECTORY}/receipts"
LEGACY_RECEIPT_PATH = f"{STATE_DIRECTORY}/receipt.json"

NO_PROJECT = DiagnosticRule(
    "no-project",
    Severity.ERROR,
    "The home directory is never a project, because clients keep their user-scope settings at the same paths there.",
)


class InstallRoot(Struct, frozen=True, dict=True):
    """`directory` is the project, or the home directory at user scope. `environment` may relocate a client's config.

    A `receipt_path` is a POSIX path as the receipt records it: relative to `directory` if it is below that directory.
    `replacements` has the files that a run replaces before it plans, by such a path. None stands for a removed file.
    """

    install_method: InstallMethod
    directory: Path
    home: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    replacements: Mapping[str, File | None] = field(default_factory=dict)

    @property
    def manifest_path(self) -> str:
        return MANIFEST_NAME if self.install_method is InstallMethod.PROJECT else f"{STATE_DIRECTORY}/{MANIFEST_NAME}"

    @cached_property
    def removed_links(self) -> list[str]:
        """The symlinks among the removed files."""
        names = (name for name, file in self.replacements.items() if file is None)
        return [name for name in names if os.path.islink(self.get_absolute_path(name))]

    def is_behind_removed_link(self, receipt_path: str) -> bool:
        """Whether the path is one of `removed_links` or below one, and so is absent for the run."""
        links = self.removed_links
        return bool(links) and any(f"{receipt_path}/".startswith(f"{link}/") for link in links)

    @cached_property
    def _path_prefix(self) -> str:
        return self.directory.as_posix().rstrip("/") + "/"

    @cached_property
    def real_prefix(self) -> str:
        """The real path of `directory`, with a trailing separator."""
        return os.path.join(os.path.realpath(self.directory), "")

    def get_relative_path(self, path: str) -> str:
        return path.removeprefix(self._path_prefix)

    def get_absolute_path(self, receipt_path: str) -> str:
        return os.path.normpath(os.path.join(self.directory, receipt_path))

    def get_posix_path(self, receipt_path: str) -> str:
        """Return the absolute POSIX path, as renderers use it, or "" if `receipt_path` is empty."""
        return receipt_path and (self.directory / receipt_path).as_posix()

    def get_display_path(self, receipt_path: str) -> str:
        """Return the path to display, which is valid in the working directory."""
        if self.install_method is InstallMethod.PROJECT and Path.cwd().is_relative_to(self.directory):
            return os.path.relpath(self.get_absolute_path(receipt_path)).replace(os.sep, "/")
        return self.get_absolute_path(receipt_path)

    def format_command(self, *arguments: str) -> str:
        """Return the portkit command line with `arguments` for this scope."""
        return " ".join(
            ["portkit", *arguments, *(["--scope user"] if self.install_method is InstallMethod.USER else [])]
        )

    def get_config_directory(self, target: str) -> Path:
        adapter = load_adapter(target)
        if override := self.environment.get(adapter.config_directory_variable):
            return Path(os.path.abspath(os.path.expanduser(override)), adapter.config_directory_suffix)
        return self.home / adapter.config_directory


def find_roots(install_method: InstallMethod | None) -> list[InstallRoot]:
    """Return the root of `install_method`, or both roots if it is None. The home directory is no project."""
    if install_method:
        return [find_root(install_method)]
    is_home = Path.cwd().resolve() == Path.home().resolve()
    return (
        [find_root(InstallMethod.USER)]
        if is_home
        else [find_root(InstallMethod.PROJECT), find_root(InstallMethod.USER)]
    )


def find_root(install_method: InstallMethod) -> InstallRoot:
    """A project's root is the nearest directory with portkit's files or a repository, else the working directory."""
    home = Path.home()
    if install_method is InstallMethod.USER:
        return InstallRoot(install_method, home, home, os.environ)
    working_directory, real_home = Path.cwd().resolve(), home.resolve()
    if working_directory == real_home:
        raise FatalError(NO_PROJECT, None, "this is the home directory", "go to a project, or use --scope user")
    directories = [working_directory, *working_directory.parents]
    if real_home in directories:
        directories = directories[: directories.index(real_home)]
    # A client that starts in a repository does not search above it, so neither does portkit.
    candidates = (
        path
        for path in directories
        if (path / STATE_DIRECTORY).is_dir() or (path / MANIFEST_NAME).is_file() or is_repository(path)
    )
    return InstallRoot(install_method, next(candidates, working_directory), home, os.environ)
