"""What is installed, and how it differs from the disk and from a local source."""

from typing import NamedTuple

from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity
from portkit.install import entries
from portkit.install.drift import check_owned_resources, report_interrupted
from portkit.install.manifest import PluginEntry
from portkit.install.operations import SOURCE_UNCHECKED
from portkit.install.prompter import Prompter
from portkit.install.receipt import OwnedResources, Record
from portkit.install.root import InstallRoot
from portkit.install.state import State, read_state
from portkit.install.sync import Operation, SyncRequest, prepare_sync
from portkit.install.trust import requires_approval

OUT_OF_DATE = DiagnosticRule(
    "installed-outdated",
    Severity.WARNING,
    "An install from the source would now write different files: the source, the project or portkit has changed.",
)


class PluginStatus(NamedTuple):
    root: InstallRoot
    record: Record
    report: Report

    @property
    def has_drift(self) -> bool:
        return self.report.failed(strict=True)


def get_status(root: InstallRoot) -> list[PluginStatus]:
    """The findings quote no file name or content from a changed source that `requires_approval`."""
    state = read_state(root)
    records = {name: Record(name, entry.source) for name, entry in state.entries.items()} | state.receipt.plugins
    statuses = [PluginStatus(root, record, Report()) for record in records.values()]
    with_local_source = []
    for status in statuses:
        record, entry = status.record, state.entries.get(status.record.name)
        is_dependency = bool(state.list_dependents(record.name))
        if record.pending:
            report_interrupted(*status)
        elif not is_dependency and not _has_entry_applied(record, entry, state):
            location, hint = state.manifest.get_location(record.name), f"run `{root.format_command('sync')}`"
            status.report.add(OUT_OF_DATE, location, f"differs from {root.manifest_path}", hint, subject=record.name)
        elif record.source.kind == "git":
            hint = f"`{root.format_command('update')} --check` fetches it"
            _check_without_source(status, "not compared with its repository", hint)
        else:
            with_local_source.append(status)
    if with_local_source and not _check_with_sources(state, with_local_source):
        for status in with_local_source:
            _check_with_sources(state, [status])
    return statuses


def _has_entry_applied(record: Record, entry: PluginEntry | None, state: State) -> bool:
    if entry is None or ((lock := state.locks.get(record.name)) and not lock.is_resolution_of(entry)):
        return False
    installed = sorted(record.owned.targets), record.only, record.variable_values, record.groups
    return installed == (list(entry.targets), sorted(entry.only), entry.variable_values, entry.groups)


def _check_without_source(status: PluginStatus, reason: str, hint: str) -> None:
    check_owned_resources(*status)
    status.report.add(SOURCE_UNCHECKED, None, reason, hint, subject=status.record.name)


def _check_with_sources(state: State, statuses: list[PluginStatus]) -> bool:
    """Compare `statuses` with the plan of a sync. Return False if that fails, and they have to be tried one by one."""
    reason, hint = "cannot be updated", f"`{state.root.format_command('update')} --check` shows the cause"
    request = SyncRequest(
        state.entries, [status.record.name for status in statuses], is_update=True, is_offline=True, force=True
    )
    try:
        operation = prepare_sync(state, request, Prompter(assume_yes=True))
    except FatalError as error:
        if not requires_approval(statuses[0].record.source, state.root):
            reason, hint = error.finding.text, error.finding.help
    else:
        with operation.cleanup:
            if not operation.failed:
                _report_differences(operation, statuses)
                return True
    if len(statuses) == 1:
        _check_without_source(statuses[0], reason, hint)
    return len(statuses) == 1


def _report_differences(operation: Operation, statuses: list[PluginStatus]) -> None:
    disk = operation.plan.filesystem.create_unstaged_view()
    for root, record, report in statuses:
        check_owned_resources(root, record, report, disk)
        updated, hint = (
            operation.plan.receipt.plugins.get(record.name, Record(record.name, record.source)),
            f"run `{root.format_command('update')}`",
        )
        stale_names = _list_stale_names(record.owned, updated.owned)
        if stale_names and operation.has_changed_source(updated) and requires_approval(record.source, root):
            report.add(OUT_OF_DATE, None, f"differs from its source {record.source}", hint, subject=record.name)
        else:
            for name in stale_names:
                report.add(OUT_OF_DATE, Location(root.get_display_path(name)), "is out of date", hint)


def _list_stale_names(old: OwnedResources, new: OwnedResources) -> list[str]:
    def list_items(owned: OwnedResources) -> set[tuple[str, object]]:
        config_entries = {(entry.path, entries.get_identity(entry)) for entry in owned.entries}
        modes = {(name, "executable") for name in owned.executables}
        return {*modes, *owned.files.items(), *owned.blocks.items(), *owned.scaffold.items(), *config_entries}

    return sorted({name for name, _ in list_items(old) ^ list_items(new)})
