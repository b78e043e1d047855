"""Reads earlier releases from a repository's tags."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from semantic_version import Version

from portkit import git
from portkit.filesystem.confinement import is_inside_project
from portkit.findings import FatalError, Report
from portkit.model import Plugin, Source
from portkit.read import read_source
from portkit.release.versions import parse_version, require_version


def list_tag_prefixes(source: Source, plugin: Plugin) -> list[str]:
    """Return the prefixes that may precede the version in a tag, the preferred one first."""
    return [*(["v"] if len(source.plugins) == 1 else []), f"{plugin.name}--v"]


class History:
    """Reads a source as it was at a tag, from one temporary checkout that is switched between tags."""

    def __init__(
        self, source: Source, repository: Path, temporary_directory: Path, build_directory: Path, layout: str | None
    ) -> None:
        self.source = source
        self.repository = repository
        self.is_shallow = git.read_output("rev-parse", "--is-shallow-repository", cwd=repository) == "true"
        self._checkout = temporary_directory / repository.name  # An unnamed plugin uses this name.
        self._build_directory = build_directory
        self._layout = layout
        self._commit = ""
        self._plugins: dict[str, Plugin] = {}
        listing = git.read_output(
            "for-each-ref", "--format=%(refname:strip=2) %(objectname) %(*objectname)", "refs/tags", cwd=repository
        )
        self._commits = {columns[0]: columns[-1] for columns in map(str.split, listing.splitlines())}

    def list_tags(self, plugin: Plugin) -> dict[str, Version]:
        versions = (
            (tag, parse_version(tag.removeprefix(prefix)))
            for prefix in list_tag_prefixes(self.source, plugin)
            for tag in self._commits
            if tag.startswith(prefix)
        )
        return {tag: version for tag, version in versions if version is not None}

    def find_current_tag(self, plugin: Plugin) -> str | None:
        names = (f"{prefix}{plugin.version}" for prefix in list_tag_prefixes(self.source, plugin))
        return next((name for name in names if name in self._commits), None)

    def find_previous_tag(self, plugin: Plugin) -> str | None:
        """A stable version follows the last stable one, since most users never saw the prereleases between."""
        current_version = require_version(plugin)
        earlier = {
            tag: version
            for tag, version in self.list_tags(plugin).items()
            if version < current_version and (current_version.prerelease or not version.prerelease)
        }
        return max(earlier, key=earlier.__getitem__, default=None)

    def sort_by_commit(self, tags: dict[str, str | None]) -> list[tuple[str, str]]:
        """Return each plugin's name and tag, in an order that checks out each commit only once."""
        return sorted(((name, tag) for name, tag in tags.items() if tag), key=lambda pair: self._commits[pair[1]])

    def read_plugin(self, tag: str, name: str) -> Plugin | None:
        """Return None if `tag` has no such plugin, or no readable source."""
        self._switch_to_tag(tag)
        return self._plugins.get(name)

    def find_bundle(self, tag: str, name: str, target: str) -> Path | None:
        """Return the directory of a committed bundle. It is valid until another tag is checked out."""
        self._switch_to_tag(tag)
        directory = self._map_to_checkout(self._build_directory / target / "plugins" / name)
        return directory if directory and directory.is_dir() else None

    def _map_to_checkout(self, path: Path) -> Path | None:
        """Return the equivalent of `path` in the checkout, unless it is outside, as through a committed symlink."""
        if not (real_path := path.resolve()).is_relative_to(self.repository):
            return None
        checkout_path = self._checkout / real_path.relative_to(self.repository)
        return checkout_path if is_inside_project(checkout_path, self._checkout) else None

    def _switch_to_tag(self, tag: str) -> None:
        if self._commit == self._commits[tag]:
            return
        self._commit = self._commits[tag]
        _check_out_commit(self.repository, self._commit, self._checkout)
        root, output_path = self._map_to_checkout(Path(self.source.root)), self._map_to_checkout(self._build_directory)
        try:
            old_source = read_source(
                root or self._checkout, Report(), layout=self._layout, skipped_paths=filter(None, [output_path])
            )
            self._plugins = {plugin.name: plugin for plugin in old_source.plugins}
        except FatalError:
            self._plugins = {}


@contextmanager
def open_history(source: Source, build_directory: Path, layout: str | None) -> Iterator[History | None]:
    """Yield None outside a git repository."""
    repository = git.find_repository_root(Path(source.root))
    with tempfile.TemporaryDirectory(prefix="portkit-", ignore_cleanup_errors=True) as temporary_directory:
        yield History(source, repository, Path(temporary_directory), build_directory, layout) if repository else None


def _check_out_commit(repository: Path, commit: str, directory: Path) -> None:
    """Apply the repository's line endings and filters. `directory` gets the index, so a reader sees what is tracked."""
    if not (directory / ".git").exists():
        directory.mkdir(parents=True, exist_ok=True)
        object_format = git.read_output("rev-parse", "--show-object-format", cwd=repository)
        git.run_command("init", "--quiet", "--template=", f"--object-format={object_format}", cwd=directory)
    env = {"GIT_WORK_TREE": str(directory), "GIT_INDEX_FILE": str(directory / ".git" / "index")}
    git.run_command(
        *git.TEMPORARY_INDEX_OPTIONS,
        "read-tree",
        "--reset",
        "-u",
        "--no-recurse-submodules",
        commit,
        cwd=repository,
        env=env,
    )
    if (directory / ".gitmodules").exists():
        for entry in git.read_output("ls-tree", "-r", "-z", commit, cwd=repository).split("\0"):
            details, _, path = entry.partition("\t")
            if details.startswith("160000") and (repository / path / ".git").exists():
                _check_out_commit(repository / path, details.split()[2], directory / path)
