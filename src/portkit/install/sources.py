"""Parses source specifications, and makes a source available as a local directory."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
lazy from tempfile import TemporaryDirectory
lazy from urllib.request import url2pathname

from portkit import git
from portkit.adapters import InstallMethod
from portkit.findings import DiagnosticRule, FatalError, Severity
from portkit.install.root import InstallRoot
from portkit.resources import BUILTIN_PLUGIN
lazy from portkit.install.archives import unpack_archive
lazy from portkit.install.repositories import Checkout, Repository
lazy from portkit.read.directory import DEFAULT_SOURCE, reject_external_symlink
lazy from portkit.read.gitignore import register_snapshot
lazy from portkit.secrets import find_secrets

_ARCHIVE_SUFFIXES = (".zip", ".tar.gz", ".tgz")
SOURCE_FORMS = "a directory, a .zip or .tar.gz file, a git URL or owner/repo (either may end in #ref), or `builtin`"

SOURCE_UNREACHABLE = DiagnosticRule(
    "source-unreachable",
    Severity.ERROR,
    f"The plugin is not where `--from` or portkit.yaml says. A source is {SOURCE_FORMS}.",
)

_REMOTE_URL = re.compile(r"(?:https?|ssh|git)://\S+|\w[\w.-]*@[\w.-]+:(?!:)\S+")
_GITHUB_SHORTHAND = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]*/[\w.-]+")


class SourceSpec(NamedTuple):
    """`kind` is `builtin`, `folder`, `archive` or `git`. `location` is a URL, or a path relative to the root or `~`.

    `subdirectory` is the plugin's subdirectory in a repository, if any.
    """

    kind: str
    location: str = ""
    ref: str = ""
    commit: str = ""
    subdirectory: str = ""

    def __str__(self) -> str:
        text = (self.remove_credentials().location or self.kind) + (
            f" ({self.subdirectory})" if self.subdirectory else ""
        )
        return text + (f"#{self.ref}" if self.ref else "") + (f" at {self.commit[:12]}" if self.commit else "")

    def remove_credentials(self) -> SourceSpec:
        """Return a copy without the credentials that a URL can have in its userinfo or query."""
        if not self.is_remote:
            return self
        return self._replace(location=git.remove_credentials(self.location).partition("?")[0])

    @property
    def is_remote(self) -> bool:
        return self.kind == "git" and bool(_REMOTE_URL.fullmatch(self.location))

    def get_local_path(self, root: InstallRoot) -> str:
        return str(root.home / self.location[2:]) if self.location.startswith("~/") else self.location

    def is_available(self, root: InstallRoot) -> bool:
        return (
            self.kind == "builtin"
            or self.is_remote
            or bool(self.location and os.path.exists(root.get_absolute_path(self.get_local_path(root))))
        )

    def is_third_party(self, root: InstallRoot) -> bool:
        """Whether the plugin is third-party: neither built in nor a directory of the project."""
        if self.kind == "folder" and root.install_method is InstallMethod.PROJECT:
            return self.is_outside_root(root)
        return self.kind != "builtin"

    def is_outside_root(self, root: InstallRoot) -> bool:
        """Whether the source is a local path that resolves to a location outside `root`."""
        if self.kind == "builtin" or self.is_remote:
            return False
        return (
            not Path(root.get_absolute_path(self.get_local_path(root)))
            .resolve()
            .is_relative_to(root.directory.resolve())
        )


def parse_source_spec(text: str, root: InstallRoot) -> SourceSpec:
    """Parse the value of `--from`. An existing path takes precedence over `owner/repo`."""
    if text == "builtin":
        return SourceSpec("builtin")
    path = os.path.expanduser(text)
    if os.path.isdir(path):
        if Path(path) == DEFAULT_SOURCE:
            reject_external_symlink(DEFAULT_SOURCE)
        return SourceSpec("folder", _format_location(path, root))
    if os.path.isfile(path) and path.lower().endswith(_ARCHIVE_SUFFIXES):
        return SourceSpec("archive", _format_location(path, root))
    location, _, ref = text.removeprefix("git+").partition("#")
    if location.startswith("file://"):
        return SourceSpec("git", _format_location(url2pathname(location.removeprefix("file://")), root), ref)
    if ref and os.path.isdir(os.path.expanduser(location)):
        return SourceSpec("git", _format_location(os.path.expanduser(location), root), ref)
    if _REMOTE_URL.fullmatch(location):
        if location.lower().endswith(_ARCHIVE_SUFFIXES):
            raise FatalError(
                SOURCE_UNREACHABLE, None, "portkit fetches only through git", "download the archive and name the file"
            )
        origin = SourceSpec("git", location, ref)
        if find_secrets(str(origin)):
            message = "the URL has a secret in its path or ref, which the receipt would record"
            raise FatalError(
                SOURCE_UNREACHABLE, None, message, "use a git credential helper, or put the token before the host"
            )
        return origin
    # If a directory `plugins` exists, `plugins/typo` is a mistyped path and not a GitHub repository.
    if (
        _GITHUB_SHORTHAND.fullmatch(location)
        and not location.endswith(_ARCHIVE_SUFFIXES)
        and not os.path.exists(location.split("/")[0])
    ):
        return SourceSpec("git", _format_github_url(location), ref)
    reason = "is a file, but not an archive" if os.path.exists(path) else "does not exist"
    raise FatalError(
        SOURCE_UNREACHABLE, None, f"`{git.remove_credentials(text)}` {reason}", f"--from takes {SOURCE_FORMS}"
    )


def parse_marketplace_source(source: str | Mapping[str, Any]) -> SourceSpec | None:
    """Return the repository that a marketplace entry points to. The entry is untrusted, so never a local path."""
    entry = {"url": source} if isinstance(source, str) else source
    url = str(entry.get("repo") or entry.get("url") or "")
    url = _format_github_url(url) if _GITHUB_SHORTHAND.fullmatch(url) else url
    if not _REMOTE_URL.fullmatch(url) or url.lower().endswith(_ARCHIVE_SUFFIXES):
        return None
    return SourceSpec(
        "git", url, str(entry.get("sha") or entry.get("ref") or ""), subdirectory=str(entry.get("path", ""))
    )


def parse_location(location: str, directory: Path, *, is_git: bool) -> SourceSpec:
    """Parse a URL, `owner/repo`, or a path that is relative to `directory`. With `is_git`, a path is a repository."""
    if _REMOTE_URL.fullmatch(location):
        return SourceSpec("git", location)
    if location.lower().endswith(_ARCHIVE_SUFFIXES):
        return SourceSpec("archive", location)
    if _GITHUB_SHORTHAND.fullmatch(location) and not os.path.exists(directory / location.split("/")[0]):
        return SourceSpec("git", _format_github_url(location))
    return SourceSpec("git" if is_git else "folder", location)


@contextmanager
def fetch_source(
    origin: SourceSpec, root: InstallRoot, progress: Callable[[str], object]
) -> Iterator[tuple[Path, SourceSpec]]:
    """Yield the source as a directory, and `origin` without credentials and with the commit that was checked out."""
    with ExitStack() as cleanup:
        if origin.kind == "git":
            repository = open_repository(origin.location, root, progress, cleanup)
            yield open_checkout(origin, repository.check_out(origin.ref, origin.commit), cleanup)
        else:
            yield open_local_source(origin, root, cleanup), origin


def open_local_source(origin: SourceSpec, root: InstallRoot, cleanup: ExitStack) -> Path:
    """Return the directory of a source that is not a git repository. That of an archive exists until `cleanup`."""
    if origin.kind == "builtin":
        return BUILTIN_PLUGIN
    _require_available(origin, root)
    path = root.get_display_path(origin.get_local_path(root))
    if origin.kind == "folder":
        return Path(path)
    try:
        parent = cleanup.enter_context(TemporaryDirectory(prefix="portkit-", ignore_cleanup_errors=True))
        (directory := Path(parent, _get_directory_name(origin))).mkdir()
    except OSError as error:
        message = f"cannot create a temporary directory for the source: {error.strerror}"
        raise FatalError(SOURCE_UNREACHABLE, None, message, "free some disk space, or set TMPDIR") from None
    cleanup.enter_context(register_snapshot(directory))
    return unpack_archive(path, directory)


def open_repository(
    location: str, root: InstallRoot, progress: Callable[[str], object], cleanup: ExitStack
) -> Repository:
    _require_available(origin := SourceSpec("git", location), root)
    url = location if origin.is_remote else root.get_absolute_path(origin.get_local_path(root))
    return Repository(url, _get_directory_name(origin), progress, cleanup)


def open_checkout(origin: SourceSpec, checkout: Checkout, cleanup: ExitStack) -> tuple[Path, SourceSpec]:
    """Return the plugin's directory in `checkout`, and `origin` without credentials and with the ref and the commit."""
    directory = Path(os.path.realpath(checkout.directory / origin.subdirectory))
    if not directory.is_relative_to(checkout.directory.resolve()) or not directory.is_dir():
        raise FatalError(SOURCE_UNREACHABLE, None, f"{origin} names a directory that the repository does not have")
    cleanup.enter_context(register_snapshot(checkout.directory))
    return directory, origin.remove_credentials()._replace(ref=checkout.ref, commit=checkout.commit)


def _require_available(origin: SourceSpec, root: InstallRoot) -> None:
    if not origin.is_available(root):
        help = f"give its current location: `{root.format_command('install TARGET --from SOURCE')}`"
        raise FatalError(SOURCE_UNREACHABLE, None, f"the source {origin} is not on this machine", help)
    if root.install_method is InstallMethod.PROJECT and not origin.is_remote:
        # portkit records real paths, so a symlink in a recorded path was added later, possibly by a cloned commit.
        path = root.get_absolute_path(origin.get_local_path(root))
        if Path(path).is_relative_to(root.directory):
            reject_external_symlink(Path(root.get_display_path(path)), root.directory)


def _get_directory_name(origin: SourceSpec) -> str:
    """A plugin without a manifest is named after its directory."""
    stem = re.sub(r"(?i)(/?\.git|\.zip|\.tar\.gz|\.tgz)?/*$", "", origin.remove_credentials().location)
    return re.split(r"[/:\\]", stem)[-1].strip(".") or "plugin"


def _format_github_url(repository: str) -> str:
    return f"https://github.com/{repository.removesuffix('.git')}.git"


def _format_location(path: str, root: InstallRoot) -> str:
    """Return `path` in the form that the receipt records."""
    path = os.path.realpath(path)
    home = root.home.resolve()
    # Any other form would contain the user's name, and break if the home directory moves.
    if Path(path).is_relative_to(home) and home not in root.directory.resolve().parents:
        return f"~/{Path(path).relative_to(home).as_posix()}"
    if root.install_method is InstallMethod.PROJECT:
        try:
            path = os.path.relpath(path, root.directory)
        except ValueError:
            message = f"{path} is on another drive, so a project's receipt cannot name it"
            raise FatalError(
                SOURCE_UNREACHABLE, None, message, "copy it to this drive, or install from its git URL"
            ) from None
    return Path(path).as_posix()
