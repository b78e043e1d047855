"""Combines the planners' results into an ordered list of changes and the receipts to write."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import replace
from functools import cache

from msgspec import Struct, field

from portkit.content import File
from portkit.filesystem.apply import TEMPORARY_SUFFIX
from portkit.filesystem.changes import Change
from portkit.findings import FatalError, Report
from portkit.install.desired_state import DesiredState
from portkit.install.planners.attributes import ATTRIBUTES_PATH, IGNORE_PATH, plan_git_files
from portkit.install.planners.blocks import plan_blocks
from portkit.install.planners.config import plan_config
from portkit.install.planners.context import PlanningContext, PluginState, Write, create_plugin_state
from portkit.install.planners.excluded_files import list_excluded_files, report_excluded_files
from portkit.install.planners.files import plan_files
from portkit.install.planners.hooks import check_orphaned_hooks, plan_untracked_hook_removals
from portkit.install.planners.scaffold import plan_scaffold_additions, plan_scaffold_removals
from portkit.install.receipt import (
    OwnedResources,
    Receipt,
    Record,
    collect_paths_in_use,
    compute_file_digest,
    has_equal_text,
    plan_receipt_files,
)
from portkit.install.root import STATE_DIRECTORY, InstallRoot
from portkit.install.staged_filesystem import StagedFilesystem, find_outermost_ancestor, read_regular_file
from portkit.render.output import Entry


class Plan(Struct, frozen=True):
    """Everything that `execute_plan` needs, and that is shown to the user first."""

    root: InstallRoot
    interim_receipt: Receipt
    """The receipt while the changes are applied. It owns both the old and the new resources."""
    receipt: Receipt
    early_removals: list[Change]
    """The removals that free a path for `changes`."""
    changes: list[Change]
    configs: set[str]
    """The relative paths of the files that register hooks or are shared with the user."""
    backups: dict[str, File]
    """The files that `--force` overrides or that are replaced, by relative path."""
    prune_boundaries: dict[str, str]
    """For each removed path, the directory below which empty directories are removed too."""
    added_entries: dict[str, list[Entry]]
    """Each plugin for which something is written, with the config entries that are added."""
    excluded_files: dict[str, list[str]]
    """For each of those plugins, the files of its source that no component needs."""
    filesystem: StagedFilesystem
    state_changes: list[Change] = field(default_factory=list)
    """The changes to the manifest and the locks."""

    def list_state_changes(self) -> list[Change]:
        """Return the changes to the manifest, the locks and the receipts."""
        return [*self.state_changes, *plan_receipt_files(self.root, self.receipt)]

    @property
    def relative_paths(self) -> dict[str, str]:
        """The relative path of each real path."""
        return self.filesystem.relative_paths

    @property
    def differences(self) -> list[Change]:
        """The changes other than in line endings or a superfluous executable bit."""
        changes = (*self.early_removals, *self.changes)
        return [
            change for change in changes if change.makes_executable or not has_equal_text(change.before, change.after)
        ]


def create_plan(
    root: InstallRoot,
    receipt: Receipt,
    desired_states: Iterable[DesiredState],
    report: Report,
    *,
    force: bool = False,
    is_committed: bool = True,
    plugin_order: Iterable[str] = (),
) -> Plan:
    """Conflicts are added to `report`. A plan with any must not be executed."""
    plugins = [create_plugin_state(desired, receipt, root) for desired in desired_states]
    names = list(dict.fromkeys([*plugin_order, *receipt.plugins, *(plugin.name for plugin in plugins)]))
    context = PlanningContext(StagedFilesystem(root), receipt, plugins, report, force, is_committed, names)
    return _PlanBuilder(context).build_plan()


class _PlanBuilder:
    """Runs the planners in order, and stages each one's writes so that the next sees them."""

    def __init__(self, context: PlanningContext) -> None:
        self.context, self.filesystem = context, context.filesystem
        self.owned = {plugin.name: plugin.retained.copy_resources() for plugin in context.plugins}
        self.touched: dict[str, list[Entry]] = {}
        self.created_keys = set(context.receipt.created_keys)
        self.needed_keys = set(context.receipt.created_keys)
        self.configs_missing_hooks: defaultdict[str, set[str]] = defaultdict(set)

    def build_plan(self) -> Plan:
        context, filesystem = self.context, self.filesystem
        replaced_paths = self.stage_replacements()
        obstacles = self.stage_whole_files()
        for path, plugins, names in self.group_shared_files():
            try:
                self.stage_shared_file(path, plugins, names)
            except FatalError as error:
                context.report.extend([error.finding])
        self.stage_writes(plan_scaffold_removals(context))
        records = {
            plugin: replace(plugin.desired.record, owned=self.owned[plugin.name], pending=[])
            for plugin in context.plugins
        }
        if not context.report.failed():
            for plugin, record in records.items():
                self.stage_writes(
                    plan_untracked_hook_removals(context, plugin, record, self.configs_missing_hooks[plugin.name])
                )
        self.check_sources_unchanged()
        for name, text in plan_git_files(context, self.owned):
            self.stage_text(filesystem.locate_shared_file(name), text, [name], ())
        if not context.report.failed():
            check_orphaned_hooks(context, records)
        written_plugins = (plugin for plugin in context.plugins if plugin.name in self.touched)
        excluded_files = {plugin.name: paths for plugin in written_plugins if (paths := list_excluded_files(plugin))}
        for name, paths in excluded_files.items():
            report_excluded_files(name, paths, context.report)

        during = self.create_interim_receipt(records)
        configs = {name for plugin in context.plugins for name in (*plugin.locations.hooks, *plugin.shared_files)}
        changes = sorted(
            filesystem.list_changes(),
            key=lambda change: _get_write_order(change, filesystem.relative_paths[change.path] in configs),
        )
        if any(record.pending for record in context.receipt.plugins.values()):
            changes += _plan_temporary_file_removals(filesystem)
        link_removals = [Change(replaced_paths[name], None, None) for name in filesystem.root.removed_links]
        replaced_boundaries = dict.fromkeys(replaced_paths.values(), filesystem.resolve_directory(""))
        return Plan(
            root=filesystem.root,
            interim_receipt=during,
            receipt=self.create_final_receipt(records.values(), during.created),
            early_removals=[*link_removals, *(change for change in changes if change.path in obstacles)],
            changes=[change for change in changes if change.path not in obstacles],
            configs=configs,
            backups=context.backups | dict(self.list_replaced_originals(replaced_paths)),
            prune_boundaries=_find_prune_boundaries(filesystem, during.created) | replaced_boundaries,
            added_entries=self.touched,
            excluded_files=excluded_files,
            filesystem=filesystem,
        )

    def stage_replacements(self) -> dict[str, str]:
        """Return the real path of each replaced file, by relative path."""
        filesystem, paths = self.filesystem, {}
        for name, file in filesystem.root.replacements.items():
            paths[name] = filesystem.locate_shared_file(name) if file else filesystem.locate_file(name)
            filesystem.stage_file(paths[name], file)
        return paths

    def list_replaced_originals(self, paths: dict[str, str]) -> Iterator[tuple[str, File]]:
        """Yield the backups of the replaced files that the run changes. That of a symlink has its target."""
        filesystem = self.filesystem
        for name, path in paths.items():
            if name in filesystem.root.removed_links:
                yield f"{name}.symlink", File(os.fsencode(os.readlink(path)))
            elif (original := filesystem.read_original(path)) and original != filesystem.read_file(path):
                yield name, original

    def stage_writes(self, writes: Iterable[Write]) -> None:
        for write in writes:
            if self.filesystem.stage_file(write.path, write.file, write.aliases):
                self.touched.setdefault(write.plugin, [])

    def stage_whole_files(self) -> set[str]:
        """Return the paths whose removal must precede the other changes."""
        scaffold = plan_scaffold_additions(self.context)
        self.stage_writes(scaffold.writes)
        changes = plan_files(self.context, scaffold.copies)
        self.filesystem.mark_absent(changes.renamed)
        self.stage_writes(changes.writes)
        for plugin, owned in self.owned.items():
            files = changes.owned[plugin]
            owned.scaffold = scaffold.digests[plugin]
            owned.files |= {name: compute_file_digest(file) for name, file in files.items()}
            executables = {*owned.executables, *(name for name, file in files.items() if file.executable)}
            owned.executables = sorted(executables & owned.files.keys())
        return changes.obstacles

    def group_shared_files(self) -> Iterator[tuple[str, list[PluginState], list[str]]]:
        """Yield each shared file's real path, the plugins in the run that use it, and all of its relative paths."""
        filesystem = self.filesystem
        plugins: defaultdict[str, dict[PluginState, None]] = defaultdict(dict)
        for plugin in self.context.plugins:
            for name in plugin.shared_files:
                plugins[filesystem.locate_shared_file(name)][plugin] = None
        names = {name for plugin in self.context.plugins for name in plugin.shared_files}
        names.update(*(resources.shared_files for _, resources in self.context.unchanged_resources))
        names.update(key.path for key in self.context.receipt.created_keys)
        names_by_path = defaultdict(list)
        for name in sorted(names):
            names_by_path[filesystem.resolve_shared_path(name)].append(name)
        for path in sorted(plugins, key=names_by_path.__getitem__):
            yield path, list(plugins[path]), names_by_path[path]

    def stage_shared_file(self, path: str, plugins: list[PluginState], names: list[str]) -> None:
        has_blocks = any(plugin.has_block(name) for plugin in plugins for name in names)
        text, changed_plugins = (self.merge_blocks if has_blocks else self.merge_config)(path, plugins, names)
        self.stage_text(path, text, names, changed_plugins)

    def stage_text(self, path: str, text: str, names: list[str], changed_plugins: Iterable[str]) -> None:
        """Stage the new text of a shared file, or its removal if it is empty and portkit created it."""
        filesystem = self.filesystem
        if not text and not self.context.receipt.created.isdisjoint(names):
            filesystem.stage_file(path, None)
        elif text != filesystem.read_text(path):
            if filesystem.read_file(path) is None:
                if obstacle := filesystem.find_obstacle(path):
                    self.context.report_obstacle(obstacle, sorted(changed_plugins))
                    return
                filesystem.created.update(names)
            filesystem.stage_file(path, filesystem.encode_text(path, text))
            for plugin in changed_plugins:
                self.touched.setdefault(plugin, [])

    def merge_blocks(self, path: str, plugins: list[PluginState], names: list[str]) -> tuple[str, Iterable[str]]:
        changes = plan_blocks(self.context, path, plugins, names)
        for plugin, digests in changes.digests.items():
            self.owned[plugin].blocks |= digests
        return changes.text, changes.changed_plugins

    def merge_config(self, path: str, plugins: list[PluginState], names: list[str]) -> tuple[str, Iterable[str]]:
        changes = plan_config(self.context, path, plugins, names)
        for plugin, entries in changes.owned.items():
            self.owned[plugin].entries += entries
        for plugin, entries in changes.added.items():
            self.touched.setdefault(plugin, []).extend(entries)
        for plugin in changes.plugins_missing_hooks:
            self.configs_missing_hooks[plugin].update(names)
        self.created_keys |= changes.created_keys
        self.needed_keys = (self.needed_keys - changes.created_keys) | changes.needed_keys
        return changes.text, sorted(changes.changed_plugins)

    def check_sources_unchanged(self) -> None:
        """A shared file is exempt if the receipt lists entries in it, so that they can still be updated."""
        context = self.context
        exempt = {
            name for plugin in context.plugins for resources in plugin.recorded for name in resources.shared_files
        }
        for path in filter(context.source_files.contains_path, self.filesystem.list_changed_paths()):
            if self.filesystem.relative_paths[path] not in exempt:
                context.source_files.check_writable(path, context.report)

    def create_interim_receipt(self, records: dict[PluginState, Record]) -> Receipt:
        receipt = self.context.receipt
        plugins = dict(receipt.plugins)
        for plugin, record in records.items():
            pending = [resources for resources in plugin.recorded if resources.names and resources != record.owned]
            plugins[record.name] = replace(record, pending=pending or [OwnedResources(record.owned.targets)])
        return Receipt(plugins, receipt.created | self.filesystem.created | {STATE_DIRECTORY}, self.created_keys)

    def create_final_receipt(self, records: Iterable[Record], created: set[str]) -> Receipt:
        plugins = dict(self.context.receipt.plugins)
        for record in records:
            config_directories = {
                target: home for target, home in record.config_directories.items() if target in record.owned.targets
            }
            plugins[record.name] = replace(record, config_directories=config_directories)
            if not record.owned.targets:
                del plugins[record.name]
        resources = [resources for record in plugins.values() for resources in record.resources]
        shared_files = {name for resources in resources for name in resources.shared_files}
        nested = {name for name in created - shared_files if find_outermost_ancestor(name, created)}
        paths_in_use = collect_paths_in_use(resources) | {ATTRIBUTES_PATH, IGNORE_PATH}
        return Receipt(plugins, (created & paths_in_use) - nested, self.needed_keys)


def _get_write_order(change: Change, is_config: bool) -> int:
    """New files, updated files, configs, removals: a script exists for as long as a config references it."""
    if is_config:
        return 2
    return 3 if change.after is None else 0 if change.before is None else 1


def _plan_temporary_file_removals(filesystem: StagedFilesystem) -> list[Change]:
    """A killed run can leave a temporary file beside any file that it was writing."""
    changes = []
    for path, name in list(filesystem.relative_paths.items()):
        if os.path.isfile(path + TEMPORARY_SUFFIX) and (file := read_regular_file(path + TEMPORARY_SUFFIX)):
            filesystem.relative_paths[path + TEMPORARY_SUFFIX] = name + TEMPORARY_SUFFIX
            changes.append(Change(path + TEMPORARY_SUFFIX, file, None))
    return changes


def _find_prune_boundaries(filesystem: StagedFilesystem, created: set[str]) -> dict[str, str]:
    get_parent = cache(lambda name: os.path.dirname(filesystem.resolve_directory(name)))
    return {
        path: get_parent(ancestor)
        for path in filesystem.list_removed_paths()
        if (ancestor := find_outermost_ancestor(filesystem.relative_paths[path], created))
    }
