"""Resolves a git source to a commit, and keeps the files of each commit in the user's cache."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from hashlib import file_digest, sha256
from pathlib import Path
lazy import shutil
lazy from tempfile import TemporaryDirectory

from msgspec import Struct

from portkit import git
from portkit.bridge.storage import get_cache_directory
from portkit.filesystem.checkout import is_lossy_checkout
from portkit.findings import DiagnosticRule, FatalError, Severity
from portkit.install.versions import is_in_range, list_version_tags, parse_tag

UNSATISFIED_RANGE = DiagnosticRule(
    "unsatisfied-range",
    Severity.ERROR,
    "No version is in the range. A repository's versions are its tags `1.2.3`, `v1.2.3` or `NAME--v1.2.3`; a "
    "prerelease matches only a range that names one. A dependency's version is the one in its manifest.",
)
MOVED_TAG = DiagnosticRule(
    "moved-tag",
    Severity.ERROR,
    "A version tag no longer points to the commit in the lock, so the release was replaced or the lock was edited. "
    "Review the new commit; `update --force` accepts it.",
)
NOT_CACHED = DiagnosticRule(
    "offline", Severity.ERROR, "`--offline` reads a git source only if it is locked and its commit is in the cache."
)
REVISION_NOT_FOUND = DiagnosticRule(
    "unknown-revision", Severity.ERROR, "The repository has no branch, tag or commit with the name of the source's ref."
)

_SHA256_ID_LENGTH = 64
_EXECUTABLES_FILE = ".executables"
_TAG_RECORD_PREFIX = ".tag-"


class Checkout(Struct, frozen=True):
    """The files of `commit`. `ref` is the tag that a range resolved to, or else the requested ref."""

    directory: Path
    ref: str
    commit: str


class Repository:
    """A git repository at `url`. Closing `cleanup` deletes the checkouts that could not be cached."""

    def __init__(self, url: str, name: str, progress: Callable[[str], object], cleanup: ExitStack) -> None:
        self._url, self._name, self._progress, self._cleanup = url, name, progress, cleanup
        self._public_url = git.remove_credentials(url).partition("?")[0]
        # With the URL in the key, a lock cannot obtain a commit that was fetched from another repository.
        self._cache = Path(get_cache_directory("git"), sha256(os.fsencode(self._public_url)).hexdigest()[:16])
        self._refs: dict[str, str] | None = None

    def find_cached(self, ref: str, commit: str) -> Checkout | None:
        directory = self._cache / commit / self._name
        return Checkout(directory, ref, commit) if commit and directory.is_dir() else None

    def find_locked(self, ref: str, commit: str) -> Checkout | None:
        """Like `find_cached`, but a lock is untrusted, so a version tag must have been seen to point to `commit`."""
        is_verified = not parse_tag(ref) or self._get_tag_record(ref, commit).exists()
        return self.find_cached(ref, commit) if is_verified else None

    def list_tags(self, plugin_name: str) -> list[str]:
        """Return the tags of the plugin's versions, highest first."""
        names = (ref.removeprefix("refs/tags/") for ref in self._list_refs() if ref.startswith("refs/tags/"))
        return list_version_tags(names, plugin_name)

    def select_tag(self, version_range: str, plugin_name: str) -> str:
        """Return the tag of the highest version in `version_range`."""
        tags = self.list_tags(plugin_name)
        if tag := next((tag for tag in tags if is_in_range(tag, version_range)), None):
            return tag
        hint = f"its latest versions are {', '.join(tags[:5])}" if tags else "it has no version tag; use `ref`"
        raise FatalError(UNSATISFIED_RANGE, None, f"no tag of {self._public_url} is in the range {version_range}", hint)

    def check_tag(self, ref: str, locked_commit: str) -> None:
        """Reject a version tag that has moved or does not exist. Other tags, such as `v1`, are expected to move."""
        if parse_tag(ref) and not self._matches_tag(ref, locked_commit):
            commit = self._list_refs().get(f"refs/tags/{ref}")
            problem = f"has moved from {locked_commit[:12]} to {commit[:12]}" if commit else "does not exist"
            hint = "review the change; `portkit update --force` accepts it"
            raise FatalError(MOVED_TAG, None, f"the tag {ref} of {self._public_url} {problem}", hint)

    def check_out(self, ref: str, commit: str = "") -> Checkout:
        """Return the files of `commit`, or else of the commit that `ref` points to now."""
        checkout = self._find_or_fetch(ref, commit)
        if parse_tag(ref) and self._matches_tag(ref, checkout.commit):
            with suppress(OSError):  # The cache is read-only.
                self._get_tag_record(ref, checkout.commit).touch()
        return checkout

    def _matches_tag(self, ref: str, commit: str) -> bool:
        """A branch can have the name of a version too, and matches any commit."""
        refs = self._list_refs()
        return refs[tag] == commit if (tag := f"refs/tags/{ref}") in refs else f"refs/heads/{ref}" in refs

    def _get_tag_record(self, ref: str, commit: str) -> Path:
        return self._cache / commit / (_TAG_RECORD_PREFIX + sha256(os.fsencode(ref)).hexdigest()[:16])

    def _find_or_fetch(self, ref: str, commit: str) -> Checkout:
        if not re.fullmatch(r"\w[^\s:*^~]*", revision := ref or "HEAD"):
            raise FatalError(REVISION_NOT_FOUND, None, f"`{ref}` is not a branch, a tag or a commit")
        if checkout := self.find_cached(
            ref, commit or (ref if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", ref) else "")
        ):
            return checkout
        refs = self._list_refs()
        tips = (refs.get(prefix + revision) for prefix in ("", "refs/", "refs/tags/", "refs/heads/"))
        tip = next(filter(None, tips), "")
        if checkout := self.find_cached(ref, commit or tip):
            return checkout
        entry = self._create_temporary_entry()
        commit = self._fetch_files(revision if commit in ("", tip) else commit, entry)
        with suppress(OSError):  # Another process has stored it, or the cache is read-only.
            entry.rename(self._cache / commit)
        return self.find_cached(ref, commit) or Checkout(entry / self._name, ref, commit)

    def _list_refs(self) -> dict[str, str]:
        """Return the commit of each ref. An annotated tag is listed twice, and the second line has its commit."""
        if self._refs is None:
            self._progress(f"Fetching {self._public_url}")
            # In the project, git would read the project's configuration.
            output = git.read_output("ls-remote", "--", self._url, cwd=Path(os.path.abspath(os.sep)))
            rows = (line.partition("\t") for line in output.splitlines())
            self._refs = {ref.removesuffix("^{}"): commit for commit, _, ref in rows}
        return self._refs

    def _create_temporary_entry(self) -> Path:
        try:
            self._cache.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._cache.mkdir(exist_ok=True)
            parent = TemporaryDirectory(prefix="fetch-", dir=self._cache, ignore_cleanup_errors=True)
        except OSError:
            parent = TemporaryDirectory(prefix="portkit-", ignore_cleanup_errors=True)
        return Path(self._cleanup.enter_context(parent), "entry")

    def _fetch_files(self, revision: str, entry: Path) -> str:
        """Write the files of `revision` into `entry`, and return the commit id."""
        (directory := entry / self._name).mkdir(parents=True)
        is_sha256 = any(len(commit) == _SHA256_ID_LENGTH for commit in self._list_refs().values())
        object_format = {"GIT_DEFAULT_HASH": "sha256" if is_sha256 else "sha1"}
        git.run_command("init", "--quiet", "--template=", cwd=directory, env=object_format)
        try:
            git.run_command("fetch", "--quiet", "--depth=1", "--", self._url, revision, cwd=directory)
            revision = "FETCH_HEAD"
        except FatalError as error:
            # An abbreviated id cannot be fetched, and some servers serve only the tips of their refs.
            if isinstance(error, git.GitTimeout) or not re.fullmatch(r"[0-9a-f]{7,64}", revision):
                raise
            git.run_command(
                "fetch", "--quiet", "--tags", "--", self._url, "refs/heads/*:refs/remotes/all/*", cwd=directory
            )
        if not (commit := git.run_query("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}", cwd=directory)):
            raise FatalError(
                REVISION_NOT_FOUND, None, f"{self._public_url} has no commit {revision}", "name another ref"
            )
        # These give the same bytes on every machine, and run none of the user's git hooks on untrusted files.
        settings = (
            "core.autocrlf=false",
            "core.eol=lf",
            f"core.attributesFile={os.devnull}",
            f"core.hooksPath={os.devnull}",
        )
        options = (word for setting in settings for word in ("-c", setting))
        git.run_command(*options, "checkout", "--quiet", "--detach", commit, cwd=directory)
        rows = git.run_command("ls-files", "--stage", "-z", cwd=directory).split(b"\0")
        executables = (row.partition(b"\t")[2] for row in rows if row.startswith(b"100755"))
        (entry / _EXECUTABLES_FILE).write_bytes(b"\0".join(executables))
        if is_lossy_checkout(directory):  # Only the index has the modes and the symlinks.
            for path in directory.glob(".git/objects/*/*"):
                path.chmod(0o644)  # Windows does not remove a read-only file.
        else:
            shutil.rmtree(directory / ".git", ignore_errors=True)
        return commit


def hash_files(checkout: Path) -> dict[str, str]:
    """Return the mode and the SHA-256 of each file, by path. The modes are git's, since Windows stores none."""
    executables = set(os.fsdecode((checkout.parent / _EXECUTABLES_FILE).read_bytes()).split("\0"))
    digests = {}
    for directory, subdirectories, names in checkout.walk():
        subdirectories[:] = (name for name in subdirectories if name != ".git")
        prefix = "".join(f"{part}/" for part in directory.relative_to(checkout).parts)
        for name in names:
            if os.path.islink(
                path := os.path.join(directory, name)
            ):  # Without symlinks, git writes the target as a file.
                digest = sha256(os.fsencode(os.readlink(path)))
            else:
                with open(path, "rb", buffering=0) as file:
                    digest = file_digest(file, sha256)
            digests[prefix + name] = f"{755 if prefix + name in executables else 644} {digest.hexdigest()}"
    return digests
