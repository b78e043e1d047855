"""Plans scaffold files, which are written once and then belong to the user.

A copy of each is installed with the plugin. A receipt can name any file, so only one that equals its copy is removed.
"""

import os

from msgspec import Struct

from portkit.content import File
from portkit.filesystem.planner import Action, select_action
from portkit.findings import FatalError
from portkit.install.locations import OUT_OF_BOUNDS, get_scaffold_directory, is_normalized_path
from portkit.install.planners.context import PlanningContext, PluginState, Write
from portkit.install.receipt import FILE_POLICY, compute_digest, compute_file_digest
from portkit.install.root import STATE_DIRECTORY
from portkit.install.staged_filesystem import StagedFilesystem


class ScaffoldChanges(Struct, frozen=True):
    """`digests` and `copies` are by plugin name, then by relative path."""

    writes: list[Write]
    digests: dict[str, dict[str, str]]
    copies: dict[str, dict[str, File]]


def plan_scaffold_additions(context: PlanningContext) -> ScaffoldChanges:
    filesystem, changes = context.filesystem, ScaffoldChanges([], {}, {})
    written_paths = set()
    for plugin in context.plugins:
        digests: dict[str, str] = {}
        for resources in plugin.recorded if plugin.retained.targets else ():
            digests = resources.scaffold | digests
        copies = {}
        for name, recorded in digests.items():
            copy_name = _get_copy_name(plugin, name)
            if copy_name not in plugin.retained.files and (copy := _read_copy(filesystem, plugin, name, recorded)):
                copies[copy_name] = copy
        for name, file in plugin.desired.scaffold.items():
            path = _locate_scaffold_file(filesystem, plugin, name)
            # An interrupted run may have recorded the file without writing it.
            if (name in digests and len(plugin.recorded) == 1) or path in written_paths:
                continue
            if filesystem.read_file(path) is None and filesystem.find_obstacle(path) is None:
                changes.writes.append(Write(plugin.name, path, file))
                written_paths.add(path)
                digests[name] = compute_file_digest(file)
                copies[_get_copy_name(plugin, name)] = file
        changes.digests[plugin.name], changes.copies[plugin.name] = digests, copies
    return changes


def plan_scaffold_removals(context: PlanningContext) -> list[Write]:
    """Remove the unedited scaffold files of the plugins that are uninstalled from their last target."""
    filesystem, writes = context.filesystem, []
    for plugin in (plugin for plugin in context.plugins if not plugin.retained.targets):
        for name, recorded in (item for resources in plugin.recorded for item in resources.scaffold.items()):
            path = _locate_scaffold_file(filesystem, plugin, name)
            action = select_action(None, filesystem.read_file(path), [recorded], FILE_POLICY)
            if action is Action.KEEP or (action is Action.REMOVE and _read_copy(filesystem, plugin, name, recorded)):
                writes.append(Write(plugin.name, path, None))
    return writes


def _locate_scaffold_file(filesystem: StagedFilesystem, plugin: PluginState, name: str) -> str:
    if not is_normalized_path(name) or os.path.isabs(name) or name.casefold().startswith(f"{STATE_DIRECTORY}/"):
        raise FatalError(
            OUT_OF_BOUNDS, None, f"the scaffold of {plugin.name} names {name}, which is not a project file"
        )
    return filesystem.locate_file(name)


def _get_copy_name(plugin: PluginState, name: str) -> str:
    return f"{get_scaffold_directory(plugin.name)}/{compute_digest(name.encode())}"


def _read_copy(filesystem: StagedFilesystem, plugin: PluginState, name: str, recorded_digest: str) -> File | None:
    copy = filesystem.read_original(filesystem.locate_file(_get_copy_name(plugin, name), plugin.locations))
    return copy if copy and compute_file_digest(copy) == recorded_digest else None
