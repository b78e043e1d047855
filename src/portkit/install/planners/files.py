"""Plans the files that a plugin owns entirely."""

import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct, field

from portkit.content import File
from portkit.filesystem.confinement import list_files
from portkit.filesystem.planner import Action, select_action
from portkit.install import untracked_hooks
from portkit.install.planners.context import PlanningContext, PluginState, Write
from portkit.install.receipt import FILE_POLICY
from portkit.render.paths import fold_path


class FileChanges(Struct):
    """`owned` has each plugin's files by relative path.

    `obstacles` are the removals that must precede the writes. `renamed` are the paths that differ from one of them only
    in case, and so are new although they seem to exist.
    """

    writes: list[Write] = field(default_factory=list)
    owned: defaultdict[str, dict[str, File]] = field(default_factory=lambda: defaultdict(dict))
    obstacles: set[str] = field(default_factory=set)
    renamed: set[str] = field(default_factory=set)


def plan_files(context: PlanningContext, extra_files: Mapping[str, Mapping[str, File]]) -> FileChanges:
    """`extra_files` are planned in addition to the desired ones, by plugin name."""
    return _FilePlanner(context).plan_changes(extra_files)


class _FilePlanner:
    def __init__(self, context: PlanningContext) -> None:
        self.context, self.filesystem = context, context.filesystem
        self.changes = FileChanges()
        self.written: dict[str, File] = {}
        self.removed: set[str] = set()
        self.owners: dict[str, tuple[str, ...]] = {}
        for owner, resources in context.unchanged_resources:
            for name in resources.files:
                path = self.filesystem.resolve_path(name)
                self.owners[path] = (*self.owners.get(path, ()), owner)
        self.recorded_digests: dict[str, tuple[str, ...]] = {}
        self.recorded_owners: dict[str, str] = {}
        for plugin in context.plugins:
            for name, digest in (item for resources in plugin.recorded for item in resources.files.items()):
                path = self.filesystem.locate_file(name, plugin.locations)
                self.recorded_digests[path] = (*self.recorded_digests.get(path, ()), digest)
                self.recorded_owners[path] = plugin.name

    def plan_changes(self, extra_files: Mapping[str, Mapping[str, File]]) -> FileChanges:
        desired: list[tuple[PluginState, dict[str, tuple[str, ...]], dict[str, File]]] = []
        for plugin in self.context.plugins:
            self.check_plugin_roots(plugin)
            files = {**plugin.desired.files, **extra_files.get(plugin.name, {})}
            names_by_path: dict[str, tuple[str, ...]] = {}
            for name in files:
                path = self.filesystem.locate_file(name, plugin.locations)
                names_by_path[path] = (*names_by_path.get(path, ()), name)
            desired.append((plugin, names_by_path, files))

        remaining_paths = set(self.owners).union(*(paths for _, paths, _ in desired))
        for path in self.recorded_digests:
            if path not in remaining_paths:
                self.plan_removal(path)
        removed_by_case = {fold_path(path): path for path in self.removed}
        for plugin, names_by_path, files in desired:
            for path, names in names_by_path.items():
                # On a case-insensitive filesystem, a file renamed only in case is its own obstacle.
                old_path = removed_by_case.get(fold_path(path)) if removed_by_case else None
                if old_path and _is_same_file(path, old_path) and self.schedule_removal(old_path):
                    self.changes.renamed.add(path)
                self.plan_write(plugin, path, names, files)
        return self.changes

    def check_plugin_roots(self, plugin: PluginState) -> None:
        """Where plugins are installed among the skills, a skill with the plugin's name would be merged into it."""
        for root in plugin.locations.roots:
            name = f"{root}/SKILL.md"
            is_installed = any(file.startswith(f"{root}/") for resources in plugin.recorded for file in resources.files)
            if is_installed or name in plugin.desired.files:
                continue
            if self.filesystem.read_file(path := self.filesystem.locate_file(name)):
                problem = f"this skill is in the directory that {plugin.name} needs"
                self.context.report_conflict(path, problem, "rename its directory")

    def plan_removal(self, path: str) -> None:
        recorded = self.recorded_digests[path]
        action = select_action(None, self.filesystem.read_file(path), recorded, FILE_POLICY)
        if action is not Action.CONFLICT or self.context.override_conflict(path, recorded):
            self.changes.writes.append(Write(self.recorded_owners[path], path, None))
            self.removed.add(path)

    def plan_write(self, plugin: PluginState, path: str, names: tuple[str, ...], files: Mapping[str, File]) -> None:
        """`names` are the keys of `files` that resolve to `path`. There are several if symlinks join them."""
        file, aliases = files[names[0]], names[1:]
        if aliases and files[aliases[-1]] != file:
            self.context.report_linked_destination(path, aliases[-1])
        actual = None if path in self.changes.renamed else self.filesystem.read_file(path, file)
        if self.can_write(plugin, path, file, self.written.get(path, actual)):
            self.changes.writes.append(Write(plugin.name, path, file, aliases))
            for name in names:
                self.changes.owned[plugin.name][name] = file
            self.written[path] = file
            self.owners[path] = (*self.owners.get(path, ()), plugin.name)

    def can_write(self, plugin: PluginState, path: str, file: File, actual: File | None) -> bool:
        if actual is None:
            obstacle = self.filesystem.find_obstacle(path)
            if obstacle is None or self.schedule_removal(obstacle):
                return True
            self.context.report_obstacle(obstacle, [plugin.name])
            return False
        recorded = self.recorded_digests.get(path, ())
        other_owner = next((owner for owner in self.owners.get(path, ()) if owner != plugin.name), None)
        action = select_action(file, actual, recorded, FILE_POLICY)
        if action is Action.KEEP:
            # An equal user-defined file remains the user's, unless it is useless without the plugin.
            return bool(recorded or other_owner) or self.is_untracked_output(plugin, path, file)
        if other_owner:
            self.context.report_conflict(path, f"belongs to the plugin {other_owner}", f"uninstall {other_owner} first")
            return False
        return action is Action.WRITE or self.context.override_conflict(path, recorded)

    def is_untracked_output(self, plugin: PluginState, path: str, file: File) -> bool:
        return not self.context.source_files.contains_path(path) and (
            untracked_hooks.references_plugin(self.filesystem.relative_paths[path], plugin.name)
            or untracked_hooks.file_references_plugin(file, plugin.name)
        )

    def schedule_removal(self, obstacle: str) -> bool:
        """If this run removes `obstacle`, a file or all files of a directory, do that first and return True."""
        paths = [obstacle]
        if os.path.isdir(obstacle) and not os.path.islink(obstacle):
            paths = [str(Path(obstacle, name)) for name in list_files(Path(obstacle))]
        is_removed = bool(paths) and all(path in self.removed and self.filesystem.read_original(path) for path in paths)
        if is_removed:
            self.changes.obstacles.update(paths)
        return is_removed


def _is_same_file(path: str, other_path: str) -> bool:
    return os.path.exists(path) and os.path.exists(other_path) and os.path.samefile(path, other_path)
