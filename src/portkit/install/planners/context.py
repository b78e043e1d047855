"""The input that the planners share, and the handling of conflicts."""

import os
from collections.abc import Collection, Iterable, Sequence
from copy import replace
from functools import cached_property

from msgspec import Struct, field

from portkit.adapters import load_adapter
from portkit.content import File
from portkit.findings import DiagnosticRule, Report, Severity
from portkit.install.desired_state import DesiredState
from portkit.install.entries import get_identity
from portkit.install.locations import Locations
from portkit.install.planners.source_files import SourceFiles
from portkit.install.receipt import OwnedResources, Receipt
from portkit.install.root import InstallRoot
from portkit.install.staged_filesystem import StagedFilesystem
lazy from portkit.install.provenance import describe_origin

CONFLICT = DiagnosticRule(
    "conflict",
    Severity.ERROR,
    "The run would replace or remove something that is not as portkit wrote it: your own file or entry, or an "
    "installed one that was edited. Nothing was changed. `--force` proceeds after a backup to ~/.portkit/backups.",
)
LINKED_DESTINATION = DiagnosticRule(
    "linked-destination",
    Severity.WARNING,
    "A symlink joins two paths that the targets would write differently. The first target's format is written, which "
    "the other client may not fully support.",
)

_REMEDY = "move your version, or use --force, which keeps a backup"


class Write(Struct, frozen=True):
    """A change made for `plugin`. `file` is None for a removal. `aliases` are other relative paths linked to `path`."""

    plugin: str
    path: str
    file: File | None
    aliases: Sequence[str] = ()


class PluginState(Struct, frozen=True, eq=False, dict=True):
    """One plugin in a run. `recorded` is what the receipt lists for it: several states after an interrupted run."""

    name: str
    desired: DesiredState
    recorded: list[OwnedResources]
    locations: Locations

    @property
    def retained(self) -> OwnedResources:
        """The resources that stay owned without being compared with the disk."""
        return self.desired.record.owned

    @cached_property
    def recorded_targets(self) -> set[str]:
        return {target for resources in self.recorded for target in resources.targets}

    @cached_property
    def shared_files(self) -> list[str]:
        desired = {*self.desired.blocks, *(entry.path for entry in self.desired.entries)}
        return sorted(desired.union(*(resources.shared_files for resources in self.recorded)))

    def has_recorded(self, name: str, digests: Collection[str]) -> bool:
        """Whether the receipt lists a file, a block or an entry at `name` with one of `digests`."""
        return any(
            resources.files.get(name, resources.blocks.get(name)) in digests
            or any(entry.path == name and get_identity(entry).fingerprint in digests for entry in resources.entries)
            for resources in self.recorded
        )

    def has_block(self, name: str) -> bool:
        return name in self.desired.blocks or any(name in resources.blocks for resources in self.recorded)


def create_plugin_state(desired: DesiredState, receipt: Receipt, root: InstallRoot) -> PluginState:
    name = desired.record.name
    recorded = receipt.plugins[name].resources if name in receipt.plugins else []
    locations = replace(desired.record, pending=recorded).get_locations(root)
    locations.require_allowed(desired.files, {*desired.blocks, *(entry.path for entry in desired.entries)})
    return PluginState(name, desired, recorded, locations)


class PlanningContext(Struct, frozen=True, dict=True):
    """`receipt` is the one before the run. `backups` collects the files that `force` overrides, by relative path.

    `plugin_order` has the name of every plugin, in the order of their entries and blocks in a shared file.
    """

    filesystem: StagedFilesystem
    receipt: Receipt
    plugins: list[PluginState]
    report: Report
    force: bool
    is_committed: bool
    plugin_order: list[str]
    backups: dict[str, File] = field(default_factory=dict)

    @cached_property
    def unchanged_resources(self) -> list[tuple[str, OwnedResources]]:
        """What stays as it is, with its plugin's name: all of the plugins outside the run, and what the rest retain."""
        names = {plugin.name for plugin in self.plugins}
        others = (record for record in self.receipt.plugins.values() if record.name not in names)
        resources = [(record.name, resources) for record in others for resources in record.resources]
        return resources + [(plugin.name, plugin.retained) for plugin in self.plugins]

    @cached_property
    def hooks_approved_by_index(self) -> set[str]:
        """The relative paths of the configs whose client records the approval of a hook by its index."""
        names: set[str] = set()
        for record in self.receipt.plugins.values():
            targets = [
                each for each in record.targets if (hooks := load_adapter(each).hooks) and hooks.approves_by_index
            ]
            names |= record.get_locations(self.filesystem.root, targets).hooks
        return names

    @cached_property
    def source_files(self) -> SourceFiles:
        return SourceFiles(self.filesystem, self.receipt, [plugin.desired for plugin in self.plugins])

    def override_conflict(self, path: str, recorded: Collection[str], subject: str = "") -> bool:
        """Back up the file and return True under `force`; otherwise report the conflict.

        `recorded` has the digests of what portkit wrote there. It is empty if the content is user-defined.
        """
        if not recorded:
            return self.override_problem(path, "already exists, and was not written by portkit", subject)
        name = self.filesystem.relative_paths[path]
        states = (plugin.desired for plugin in self.plugins if plugin.has_recorded(name, recorded))
        origin = "" if self.force else next(filter(None, (describe_origin(state, name) for state in states)), "")
        remedy = f"make the edit in {origin}, then use --force, which keeps a backup" if origin else _REMEDY
        return self.override_problem(path, "was edited after it was installed", subject, remedy)

    def override_problem(self, path: str, problem: str, subject: str = "", remedy: str = _REMEDY) -> bool:
        if not self.source_files.check_writable(path, self.report):
            return False
        if not self.force:
            self.report_conflict(path, problem, remedy, subject)
        elif original := self.filesystem.read_original(path):
            self.backups[self.filesystem.relative_paths[path]] = original
        return self.force

    def report_conflict(self, path: str, problem: str, hint: str, subject: str = "") -> None:
        self.report.add(CONFLICT, self.filesystem.get_location(path), problem, hint, subject=subject)

    def report_obstacle(self, obstacle: str, plugins: Iterable[str]) -> None:
        kind = "symlink" if os.path.islink(obstacle) else "directory" if os.path.isdir(obstacle) else "file"
        self.report_conflict(obstacle, f"this {kind} occupies a path that {', '.join(plugins)} needs", "move it")

    def report_linked_destination(self, path: str, alias: str) -> None:
        self.report.add(
            LINKED_DESTINATION,
            self.filesystem.get_location(path),
            f"is also {alias}, through a symlink",
            "remove the link",
        )
