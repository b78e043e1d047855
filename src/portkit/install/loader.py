"""Resolves, fetches and reads the source of each entry of the manifest, each source once."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import replace
from functools import cache
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any, NamedTuple
lazy from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct

from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity
from portkit.install.lockfile import Lock
from portkit.install.manifest import PluginEntry
from portkit.install.root import LOCK_DIRECTORY, STATE_DIRECTORY
from portkit.install.sources import (
    SourceSpec,
    open_checkout,
    open_local_source,
    open_repository,
    parse_marketplace_source,
)
from portkit.install.state import State
from portkit.install.state_files import get_state_name
from portkit.model import Plugin, Source
from portkit.targets import list_core_targets
lazy from portkit.install.repositories import NOT_CACHED, Checkout, hash_files
lazy from portkit.install.versions import is_in_range
lazy from portkit.loading import load_source

PLUGIN_NOT_IN_SOURCE = DiagnosticRule(
    "plugin-elsewhere",
    Severity.ERROR,
    "The marketplace lists the plugin but does not contain its files, and portkit follows an entry only to a git "
    "repository.",
)
DIGEST_MISMATCH = DiagnosticRule(
    "digest-mismatch",
    Severity.ERROR,
    "The files of a locked commit or archive do not have the digest in the lock: the archive was replaced, or the lock "
    "or portkit's cache was edited. Nothing was changed.",
)

MAX_PARALLEL_FETCHES = 8


class LoadedPlugin(Struct, frozen=True):
    """A plugin as read from `directory` with its default variable values, and what its entry resolved to."""

    plugin: Plugin
    report: Report
    directory: Path
    lock: Lock


class _Revision(NamedTuple):
    """A source to fetch. `locked` is what it resolved to earlier, and `plugin_name` selects the tags of a range."""

    source: SourceSpec
    version_range: str = ""
    plugin_name: str = ""
    locked: SourceSpec | None = None
    is_pinned: bool = False


class SourceLoader:
    """The files of the plugins exist until `cleanup` is closed.

    The plugins in `updated_names` ignore their locks. Without `accepts_moved_tags`, their version tags must not move.
    `substitutes` has the directory to read in place of a local source.
    """

    def __init__(
        self,
        state: State,
        progress: Callable[[str], object],
        *,
        is_offline: bool = False,
        accepts_moved_tags: bool = False,
        substitutes: Mapping[SourceSpec, Path] = frozendict(),
    ) -> None:
        self.cleanup = cleanup = ExitStack()
        self.updated_names: set[str] = set()
        self._state, self._root = state, state.root
        self._is_offline, self._accepts_moved_tags = is_offline, accepts_moved_tags
        self._open_repository = cache(lambda location: open_repository(location, state.root, progress, cleanup))
        self._open_local_source = cache(
            lambda source: substitutes.get(source) or open_local_source(source, state.root, cleanup)
        )
        self._hash_files = cache(lambda directory: hash_files(directory))
        self._checkouts: dict[_Revision, Checkout] = {}
        self._plugins: dict[tuple[Path, str], tuple[Source, Report]] = {}
        self._targets = {target for entry in state.entries.values() for target in entry.targets}
        self._targets.update(*(record.targets for record in state.receipt.plugins.values()))

    def add_targets(self, targets: Iterable[str]) -> None:
        """Expand templates for `targets` too. Those of the manifest and of the receipts need no call."""
        if new_targets := set(targets).difference(self._targets, list_core_targets()):
            self._targets |= new_targets
            self._plugins.clear()

    def list_plugin_names(self, entry: PluginEntry) -> list[str]:
        """Return the names of the plugins in the source of `entry`, which has no name yet."""
        directory, _ = self._open_source(_Revision(entry.source, entry.version_range))
        return _list_names(self._read_source(directory, ())[0])

    def load_plugins(self, entries: Collection[PluginEntry]) -> list[LoadedPlugin]:
        self._fetch_revisions(entries)
        directories: dict[str, Path] = {}
        for entry in entries:
            with self.locate_errors(entry.name, "source"):
                directories[entry.name], _ = self._open_source(self._get_revision(entry))
        for directory in dict.fromkeys(directories.values()):
            names = [name for name in directories if directories[name] == directory]
            with self.locate_errors(names[0]):
                self._read_source(directory, names)
        return [self._load_plugin(entry) for entry in entries]

    def load_dependency(
        self, name: str, dependent: PluginEntry, marketplace: str, ranges: Sequence[str]
    ) -> LoadedPlugin | None:
        """Return the plugin `name` from the source of `dependent`, in a version that is in `ranges` if there is one."""
        loaded = None
        for revision in self._iterate_dependency_revisions(name, dependent, ranges):
            with self.locate_errors(dependent.name, "source"):
                directory, _ = self._open_source(revision)
            try:
                source, _ = self._read_source(directory, [name])
            except FatalError as error:
                if error.finding.rule.id != "unknown-plugin":
                    raise
                continue
            if marketplace in ("", source.name):
                loaded = self._load_plugin(PluginEntry(name, dependent.source), revision)
                if all(is_in_range(loaded.plugin.version or "", each) for each in ranges):
                    break
        return loaded

    def reload_plugin(self, loaded: LoadedPlugin, variables: dict[str, Any]) -> LoadedPlugin:
        skipped_paths = self._list_installed_paths(loaded.directory)
        source, report = load_source(
            loaded.directory,
            plugins=[loaded.plugin.name],
            variables=variables,
            skipped_paths=skipped_paths,
            targets=self._targets,
        )
        return replace(loaded, plugin=source.plugins[0], report=report)

    def list_upstream_changes(self, loaded: LoadedPlugin, previous: SourceSpec) -> list[str]:
        """Return the plugin's files that differ from the commit of `previous`, if that can still be fetched."""
        current = loaded.lock.redirect or loaded.lock.source
        if not previous.commit or previous.location != current.location or previous.commit == current.commit:
            return []
        repository = self._open_repository(current.location)
        try:
            old, new = (repository.find_cached(each.ref, each.commit) for each in (previous, current))
            old = old or (None if self._is_offline else repository.check_out("", previous.commit))
        except FatalError:
            return []
        if not (old and new):
            return []
        before, after = self._hash_files(old.directory), self._hash_files(new.directory)
        prefix = "".join(
            f"{part}/" for part in Path(loaded.plugin.root).resolve().relative_to(new.directory.resolve()).parts
        )
        verbs = dict.fromkeys(after, "added") | {path: "changed" if path in after else "removed" for path in before}
        return [
            f"{verb} {path.removeprefix(prefix)}"
            for path, verb in sorted(verbs.items())
            if path.startswith(prefix) and before.get(path) != after.get(path)
        ]

    @contextmanager
    def locate_errors(self, name: str, *keys: str) -> Iterator[None]:
        """Give an error that has no line the position of a plugin's key in the manifest."""
        try:
            yield
        except FatalError as error:
            finding, location = error.finding, self._state.manifest.get_location(name, *keys)
            if finding.rule.id == "unsatisfied-range":
                location = self._state.manifest.get_location(name, "version")
            if finding.rule.id == "unknown-plugin" and name in self._state.receipt.plugins:
                hint = f"if it was renamed or withdrawn, run `{self._root.format_command('uninstall')} --plugin {name}`"
                finding = replace(finding, help=hint)
            if location and (finding.location is None or finding.rule.id == "unknown-plugin"):
                finding = replace(finding, location=location)
            error.finding = finding
            raise

    def _load_plugin(self, entry: PluginEntry, revision: _Revision | None = None) -> LoadedPlugin:
        with self.locate_errors(entry.name, "source"):
            revision = revision or self._get_revision(entry)
            directory, resolved = self._open_source(revision)
            source, report = self._plugins[directory, entry.name]
            lock, old_lock = Lock(resolved, entry.version_range), self._state.locks.get(entry.name)
            plugin = next((plugin for plugin in source.plugins if plugin.name == entry.name), None)
            if plugin is None:
                redirect = self._get_redirect(source, entry.name)
                locked = old_lock and old_lock.redirect
                locked = locked if locked and locked._replace(commit="") == redirect.remove_credentials() else None
                revision = _Revision(
                    redirect, locked=locked, is_pinned=bool(locked) and entry.name not in self.updated_names
                )
                directory, resolved = self._open_source(revision)
                source, report = self._read_source(directory, ())
                if not source.plugins:
                    raise _create_redirect_error(source, _list_names(source)[0])
                plugin = next((each for each in source.plugins if each.name == entry.name), source.plugins[0])
                lock = lock._replace(redirect=resolved)
            lock = lock._replace(digest=self._compute_digest(revision))
        is_locked = old_lock and old_lock[:3] == lock[:3] and (resolved.commit or entry.name not in self.updated_names)
        if old_lock and is_locked and old_lock.digest not in ("", lock.digest):
            raise self._create_digest_error(entry.name, revision)
        return LoadedPlugin(plugin, report, directory, lock)

    def _get_revision(self, entry: PluginEntry) -> _Revision:
        lock = self._state.locks.get(entry.name)
        if not (lock or entry.version_range or entry.name in self.updated_names):
            # A further plugin of a marketplace is taken from the commit that the others are locked to.
            lock = next((each for each in self._state.locks.values() if each.is_resolution_of(entry)), None)
        revision = _Revision(entry.source, entry.version_range, entry.name if entry.version_range else "")
        if not lock or not lock.source.commit or lock.source.location != entry.source.remove_credentials().location:
            return revision
        is_pinned = lock.is_resolution_of(entry) and entry.name not in self.updated_names
        is_pinned = is_pinned and (not entry.version_range or is_in_range(lock.source.ref, entry.version_range))
        return revision._replace(locked=lock.source, is_pinned=is_pinned)

    def _iterate_dependency_revisions(
        self, name: str, dependent: PluginEntry, ranges: Sequence[str]
    ) -> Iterator[_Revision]:
        """Yield the locked commit unless `dependent` has moved, then its commit, then the highest tag in range."""
        revision, lock, source = self._get_revision(dependent), self._state.locks.get(name), dependent.source
        is_installed = dependent.name in self._state.locks
        if is_installed and (dependent.name in self.updated_names or (source.kind == "git" and not revision.is_pinned)):
            self.updated_names.add(name)
        locked = lock.source if lock and lock.source.commit else None
        if locked and locked._replace(ref=source.ref, commit="") != source.remove_credentials():
            locked = None
        if locked and name not in self.updated_names:
            yield _Revision(source._replace(ref=locked.ref), locked=locked, is_pinned=True)
        yield revision
        if ranges and source.kind == "git" and not self._is_offline:
            tags = self._open_repository(source.location).list_tags(name)
            if tag := next((tag for tag in tags if all(is_in_range(tag, each) for each in ranges)), None):
                yield _Revision(source._replace(ref=tag), locked=locked)

    def _fetch_revisions(self, entries: Iterable[PluginEntry]) -> None:
        """Fetch the repositories in parallel. No thread starts for a cached one, since threads prevent forking."""
        names_by_location: dict[str, dict[_Revision, str]] = {}
        for entry in entries:
            revision = self._get_revision(entry)
            with self.locate_errors(entry.name, "source"):
                if entry.source.kind == "git" and not self._find_checkout(revision):
                    names_by_location.setdefault(entry.source.location, {})[revision] = entry.name

        def fetch_repository(names: dict[_Revision, str]) -> None:
            for revision, name in names.items():
                with self.locate_errors(name, "source"):
                    self._check_out(revision)

        if len(names_by_location) > 1:
            with ThreadPoolExecutor(MAX_PARALLEL_FETCHES) as executor:
                list(executor.map(fetch_repository, names_by_location.values()))

    def _open_source(self, revision: _Revision) -> tuple[Path, SourceSpec]:
        if revision.source.kind != "git":
            return self._open_local_source(revision.source), revision.source
        return open_checkout(revision.source, self._check_out(revision), self.cleanup)

    def _find_checkout(self, revision: _Revision) -> Checkout | None:
        repository, locked = self._open_repository(revision.source.location), revision.locked
        cached = repository.find_locked(locked.ref, locked.commit) if locked and revision.is_pinned else None
        return self._checkouts.get(revision, cached)

    def _check_out(self, revision: _Revision) -> Checkout:
        if checkout := self._find_checkout(revision):
            return checkout
        source, version_range, plugin_name, locked, is_pinned = revision
        if self._is_offline:
            message = f"{locked} is not in the cache" if is_pinned else f"{source} is not locked"
            raise FatalError(NOT_CACHED, None, message, "run the command once without --offline")
        repository, pinned = self._open_repository(source.location), locked if is_pinned else None
        ref = (
            pinned.ref if pinned else repository.select_tag(version_range, plugin_name) if version_range else source.ref
        )
        if locked and locked.ref == ref and not self._accepts_moved_tags:
            repository.check_tag(ref, locked.commit)
        self._checkouts[revision] = repository.check_out(ref, pinned.commit if pinned else "")
        return self._checkouts[revision]

    def _read_source(self, directory: Path, names: Sequence[str]) -> tuple[Source, Report]:
        """Return the source with at least the plugins `names`, or with all if it is empty."""
        results = [self._plugins.get((directory, name)) for name in names or [""]]
        if results[0] and all(result is results[0] for result in results):
            return results[0]
        result = source, report = load_source(
            directory, plugins=names, skipped_paths=self._list_installed_paths(directory), targets=self._targets
        )
        available_names = _list_names(source)
        if len(available_names) < max(len(set(names)), 1):
            _raise_first_error(report)  # the reason that a plugin could not be read
        # The findings of a marketplace that was read whole concern plugins that may not be selected.
        for name in names or ["", *(available_names if len(available_names) == 1 else ())]:
            self._plugins[directory, name] = result
        return source, report

    def _get_redirect(self, source: Source, name: str) -> SourceSpec:
        entry = next(entry for entry in source.remote if entry["name"] == name)
        if not (redirect := parse_marketplace_source(entry["source"])):
            raise _create_redirect_error(source, name)
        return redirect

    def _compute_digest(self, revision: _Revision) -> str:
        source = revision.source
        if source.kind == "archive":
            with open(self._root.get_absolute_path(source.get_local_path(self._root)), "rb") as file:
                return f"sha256:{file_digest(file, sha256).hexdigest()}"
        if source.kind != "git":
            return ""
        digests = self._hash_files(self._check_out(revision).directory)
        listing = "".join(f"{digests[path]} {path}\0" for path in sorted(digests))
        return f"sha256:{sha256(os.fsencode(listing)).hexdigest()}"

    def _create_digest_error(self, name: str, revision: _Revision) -> FatalError:
        location = Location(self._root.get_display_path(get_state_name(LOCK_DIRECTORY, name)))
        hint = f"if the new archive is intended, run `{self._root.format_command('update')} --plugin {name}`"
        if revision.source.kind == "git":
            hint = f"restore the lock from version control, or delete {self._check_out(revision).directory.parent}"
        message = f"the files of {revision.locked or revision.source} do not have the locked digest"
        return FatalError(DIGEST_MISMATCH, location, message, hint)

    def _list_installed_paths(self, directory: Path) -> list[Path]:
        """If the source `directory` contains the install root, return portkit's files, which are not source files."""
        root, receipt = self._root, self._state.receipt
        if not root.directory.is_relative_to(directory.resolve()):
            return []
        records = receipt.plugins.values()
        files = (name for record in records for owned in record.resources for name in (*owned.files, *owned.scaffold))
        shared_files = receipt.created.intersection(name for record in records for name in record.owned.shared_files)
        return [root.directory / name for name in (STATE_DIRECTORY, root.manifest_path, *files, *shared_files)]


def _list_names(source: Source) -> list[str]:
    return [*(plugin.name for plugin in source.plugins), *(entry["name"] for entry in source.remote)]


def _create_redirect_error(source: Source, name: str) -> FatalError:
    location = next(entry.get_location("source") for entry in source.remote if entry["name"] == name)
    message = f"the files of {name} are neither here nor in a git repository that contains them"
    return FatalError(PLUGIN_NOT_IN_SOURCE, location, message, "download the plugin, and pass its directory to --from")


def _raise_first_error(report: Report) -> None:
    for finding in report.findings:
        if finding.rule.severity is Severity.ERROR:
            raise FatalError(finding.rule, finding.location, finding.message, finding.help)
