"""Moves the remote sources of another tool's project into portkit.yaml."""

import os
from collections.abc import Iterator
from pathlib import Path

from portkit.adapters import InstallMethod
from portkit.adopt.diagnostics import DEPENDENCY_LISTED, DEPENDENCY_SKIPPED
from portkit.adopt.project import Project, detect_clients, list_client_layouts
from portkit.filesystem.apply import apply_changes
from portkit.filesystem.confinement import shorten_path
from portkit.findings import Report
from portkit.install.locations import is_normalized_path
from portkit.install.lock import lock_root
from portkit.install.manifest import PluginEntry, parse_manifest
from portkit.install.root import InstallRoot
from portkit.install.sources import SourceSpec, parse_marketplace_source
from portkit.install.state import State, read_state
from portkit.model import Kind, Source
from portkit.read.directory import SourceDirectory
from portkit.read.gitignore import GitIgnore
from portkit.read.rivals.dependencies import Dependency, list_configured_targets, list_dependencies


def add_dependencies(source: Source, source_directory: Path, report: Report) -> list[str]:
    """List `source_directory` and the remote sources of the imported project in the portkit.yaml beside it.

    Return the paths that were written. Nothing is fetched, and an entry that exists is kept.
    """
    project_path, real_path, plugin = Path(source.root), os.path.realpath(source.root), source.plugins[0]
    directory = SourceDirectory(project_path, real_path, report, GitIgnore(real_path))
    source_skill_ids = {f"skills/{skill.name}" for skill in plugin.get_components(Kind.SKILL)}
    # The project's source may have a copy of a locked skill, which it has perhaps edited.
    dependencies = [
        each._replace(only=tuple(name for name in each.only if name not in source_skill_ids))
        for each in list_dependencies(directory)
        if not source_skill_ids.issuperset(each.only or [f"skills/{each.name}"])
    ]
    if not dependencies:
        return []
    root = InstallRoot(InstallMethod.PROJECT, source_directory.absolute().parent, Path.home())
    targets = tuple(sorted(list_configured_targets(directory) or detect_clients(project_path) or ["claude"]))
    with lock_root(root):
        state = read_state(root)
        entries = {plugin.name: PluginEntry(plugin.name, SourceSpec("folder", source_directory.name), targets)}
        entries |= state.entries
        for dependency in dependencies:
            if entry := _add_entry(entries, dependency, targets, report):
                message = f"{entry.source} is listed in {root.manifest_path}"
                report.add(DEPENDENCY_LISTED, dependency.location, message, subject=entry.name)
        if changes := state.plan_manifest(entries):
            parse_manifest(changes[0].after.data if changes[0].after else None, root)  # Its values were untrusted.
            apply_changes(changes)
    return [shorten_path(change.path) for change in changes]


def _add_entry(
    entries: dict[str, PluginEntry], dependency: Dependency, targets: tuple[str, ...], report: Report
) -> PluginEntry | None:
    source = _parse_source(dependency)
    if source is None:
        reason = "it is not a plugin or a skill in a git repository"
    elif dependency.name in entries and entries[dependency.name].source != source:
        reason = "another plugin has this name"
    else:
        entry = PluginEntry(dependency.name, source, targets, dependency.version_range, dependency.only)
        return entries.setdefault(dependency.name, entry)
    hint = "install it with `portkit install --from`, or copy it into the source"
    report.add(DEPENDENCY_SKIPPED, dependency.location, f"is not listed: {reason}", hint, subject=dependency.name)
    return None


def _parse_source(dependency: Dependency) -> SourceSpec | None:
    entry = {"url": dependency.repository, "ref": dependency.ref, "path": dependency.subdirectory}
    source = parse_marketplace_source(entry)
    return source and source.remove_credentials()


def list_superseded_paths(project: Project, state: State) -> list[str]:
    """Return the other tool's copies of each source that the manifest lists, but that is not installed yet."""
    return list(dict.fromkeys(_iterate_superseded_paths(project, state))) if state.entries else []


def _iterate_superseded_paths(project: Project, state: State) -> Iterator[str]:
    client_paths = tuple(f"{path}/" for layout in list_client_layouts() for path in layout.project_paths)
    for dependency in list_dependencies(project.directory):
        entry, record = state.entries.get(dependency.name), state.receipt.plugins.get(dependency.name)
        if entry and entry.source == _parse_source(dependency) and not (record and not record.pending):
            yield from (
                path
                for path in dependency.installed_paths
                if is_normalized_path(path) and path.startswith(client_paths) and path.count("/") > 1
                if os.path.exists(project.get_disk_path(path))
            )
