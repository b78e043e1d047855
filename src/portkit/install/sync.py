"""The one operation that changes an install root: make it match a manifest. It plans, and writes nothing."""

import gc
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from copy import replace

from msgspec import Struct, field

from portkit import configure
from portkit.adapters import InstallMethod
from portkit.configure.requirements import check_requirements
from portkit.content import File
from portkit.filesystem.spool import create_content_store
from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity
from portkit.install.desired_state import DesiredState, set_targets
from portkit.install.drift import report_interrupted
from portkit.install.ignored import report_ignored_files, report_tracked_configs
from portkit.install.loader import SourceLoader
from portkit.install.lockfile import Lock, collect_dependencies
from portkit.install.manifest import PluginEntry
from portkit.install.merging import resolve_conflicts
from portkit.install.naming import render_plugins
from portkit.install.plan import Plan, create_plan
from portkit.install.prompter import ConsentItem, MissingArgumentError, Prompter
from portkit.install.receipt import Receipt, Record
from portkit.install.removal import remove_targets
from portkit.install.root import InstallRoot
from portkit.install.selection import ConfiguredPlugin, InstallOptions, select_plugins
from portkit.install.sources import SourceSpec
from portkit.install.state import State
from portkit.install.trust import requires_approval

LOCAL_SOURCE = DiagnosticRule(
    "local-source",
    Severity.NOTE,
    "portkit records no absolute path, so a source outside the project is named relative to the project or to `~`. "
    "The installed files work in any clone; `sync` and `update` work only where that path leads to the source.",
)
LOCK_OUTDATED = DiagnosticRule(
    "lock-outdated", Severity.ERROR, "With `--locked`, the locks must already match portkit.yaml. Nothing was changed."
)

MAX_UPSTREAM_LINES = 10


class SyncRequest(Struct, frozen=True):
    """`entries` is the manifest to match, which is written to portkit.yaml if it differs.

    Only the plugins `plugin_names` and their dependencies change, or all if it is None; `options` and
    `requested_targets` apply to those. With `is_update` they ignore their locks, and with `is_uninstall` they only lose
    targets, which needs no source. `named_sources` were typed by the user, so they need no approval. `replacements` has
    the new content of unmanaged files, by relative path, or None to remove one; the originals are backed up.
    """

    entries: Mapping[str, PluginEntry]
    plugin_names: Collection[str] | None = None
    options: InstallOptions = InstallOptions()
    requested_targets: Collection[str] = ()
    named_sources: Collection[SourceSpec] = ()
    replacements: Mapping[str, File | None] = frozendict()
    is_update: bool = False
    is_uninstall: bool = False
    is_locked: bool = False
    is_offline: bool = False
    force: bool = False


class Operation(Struct):
    """A plan that must not be executed if `failed`. `source_report` has the findings of reading and rendering.

    `implicitly_updated_targets` has, by plugin, the targets that were not requested but would get another version.
    `approved_sources` are those that the user named or consented to. `denied_sources` is set if the user did not
    consent to reading one; the plan is then empty. Closing `cleanup` deletes the fetched sources that the plan reads.
    """

    previous_receipt: Receipt
    desired_states: list[DesiredState]
    plan: Plan
    report: Report
    source_report: Report = field(default_factory=Report)
    implicitly_updated_targets: dict[str, list[str]] = field(default_factory=dict)
    upstream_changes: dict[str, Sequence[str]] = field(default_factory=dict)
    approved_sources: list[SourceSpec] = field(default_factory=list)
    denied_sources: ConsentItem | None = None
    is_uninstall: bool = False
    is_strict: bool = False
    cleanup: ExitStack = field(default_factory=ExitStack)

    @property
    def failed(self) -> bool:
        return self.report.failed(strict=self.is_strict) or self.source_report.failed(strict=self.is_strict)

    def summarize_changes(self, record: Record) -> list[str]:
        """Return how `record` differs from the installed plugin in source, version and selected components."""
        if (previous := self.previous_receipt.plugins.get(record.name)) is None:
            return [str(decision) for decision in record.decisions if decision.kind == "group" or not decision.kept]
        lines = configure.describe_changes(previous.decisions, record.decisions)
        if record.source != previous.source:
            lines.insert(0, f"it was from {previous.source}")
        if record.version != previous.version:
            lines.insert(0, f"it was version {previous.version or 'none'}")
        return lines + [f"upstream {line}" for line in self.summarize_upstream_changes(record.name)]

    def summarize_upstream_changes(self, name: str) -> list[str]:
        lines = list(self.upstream_changes.get(name, ()))
        if len(lines) > MAX_UPSTREAM_LINES:
            lines[MAX_UPSTREAM_LINES - 1 :] = [f"changed {len(lines) - MAX_UPSTREAM_LINES + 1} more files"]
        return lines

    def has_changed_source(self, record: Record) -> bool:
        """Return whether the digest of `record` differs from that in the receipt."""
        previous = self.previous_receipt.plugins.get(record.name)
        return previous is None or previous.digest != record.digest


def prepare_sync(
    state: State, request: SyncRequest, prompter: Prompter, loader: SourceLoader | None = None
) -> Operation:
    """Plan `request`. `loader` is one that has already read a source, if any.

    A cloned manifest can name any private directory or repository, so a source outside the project needs approval
    unless the project already has what it contains.
    """
    loader = loader or SourceLoader(
        state,
        prompter.report_progress,
        is_offline=request.is_offline,
        accepts_moved_tags=request.force and request.is_update,
    )
    loader.add_targets(target for entry in request.entries.values() for target in entry.targets)
    with ExitStack() as cleanup:
        cleanup.push(loader.cleanup)
        operation = _plan_with_approval(_Synchronizer(state, request, loader), prompter)
        operation.cleanup = cleanup.pop_all()
    return operation


def plan_states(
    root: InstallRoot,
    receipt: Receipt,
    states: list[DesiredState],
    *,
    force: bool = False,
    is_committed: bool = True,
    plugin_order: Iterable[str] = (),
) -> Operation:
    """Plan the changes that bring `root` to `states`. Other plugins stay as they are."""
    report = Report()
    plan = create_plan(root, receipt, states, report, force=force, is_committed=is_committed, plugin_order=plugin_order)
    for record in plan.receipt.plugins.values():
        report_interrupted(root, record, report)
    return Operation(receipt, states, plan, report)


def _plan_with_approval(synchronizer: _Synchronizer, prompter: Prompter) -> Operation:
    state, request = synchronizer.state, synchronizer.request
    sources = [source for source in synchronizer.list_sources() if source not in request.named_sources]
    external = [str(source) for source in sources if requires_approval(source, state.root)]
    if external and not prompter.assume_yes:
        # Questions and errors would quote the source, so this attempt shows neither.
        try:
            operation = synchronizer.plan_operation(prompter.disable_questions())
            if _exposes_nothing_new(operation):
                operation.approved_sources = list(request.named_sources)
                return operation
        except FatalError as error:
            if error.finding.rule.id in _RESOLUTION_RULE_IDS:
                raise
        except MissingArgumentError:
            pass
        item = ConsentItem("This project names sources outside it, whose files would be copied into it", external)
        prompter.show_consent([item])
        if not prompter.ask_confirmation("Read them?"):
            operation = plan_states(state.root, state.receipt, [])
            operation.denied_sources = item
            return operation
    return synchronizer.plan_operation(prompter)


# These errors quote none of a source's files.
_RESOLUTION_RULE_IDS = (
    "git-failed",
    "unknown-revision",
    "moved-tag",
    "unsatisfied-range",
    "digest-mismatch",
    "offline",
    "source-unreachable",
    "invalid-project-manifest",
)


def _exposes_nothing_new(operation: Operation) -> bool:
    """Return whether the project already has the digest, or all the output, of each external source."""
    is_installed = not operation.failed and not operation.plan.differences
    return not operation.source_report.failed() and all(
        not operation.has_changed_source(state.record) or (is_installed and state.files)
        for state in operation.desired_states
        if requires_approval(state.record.source, operation.plan.root)
    )


class _Synchronizer:
    def __init__(self, state: State, request: SyncRequest, loader: SourceLoader) -> None:
        self.state, self.request, self._loader = state, request, loader
        self._names = set(request.entries if request.plugin_names is None else request.plugin_names)
        if not request.is_uninstall:
            self._names |= self._list_dependents(self._names - request.entries.keys())
        if request.is_update:
            loader.updated_names |= self._names

    def list_sources(self) -> list[SourceSpec]:
        """Return the sources that the run reads, apart from those that only a marketplace names."""
        names = collect_dependencies(self._names, self.state.locks)
        entries = () if self.request.is_uninstall else self.request.entries.values()
        return list(dict.fromkeys(entry.source for entry in entries if entry.name in names))

    def plan_operation(self, prompter: Prompter) -> Operation:
        state, request, receipt = self.state, self.request, self.state.receipt
        conflicts = resolve_conflicts(state.root, receipt) if request.plugin_names is None else {}
        root = replace(state.root, replacements={**conflicts, **request.replacements})
        selected_names = () if request.is_uninstall else self._names
        plugins = select_plugins(state, request.entries, selected_names, request.options, self._loader, prompter)
        entries, locks = self._merge_entries(plugins), state.locks | {each.record.name: each.lock for each in plugins}
        targets = _assign_targets(entries, locks)
        states = self._render_plugins(plugins, targets, root)
        source_report = Report()
        for report in dict.fromkeys(plugin.report for plugin in plugins):
            source_report.extend(report.findings)
        if source_report.failed():
            operation = plan_states(state.root, receipt, [])
            operation.source_report = source_report
            return operation

        rendered_names = {each.record.name for each in states}
        states += [
            remove_targets(record, targets.get(name, ()), state, self._loader)
            for name in self._list_affected_names()
            if name not in rendered_names
            and ((record := receipt.plugins[name]).pending or not set(record.targets) <= targets.get(name, set()))
        ]
        operation = plan_states(
            root, receipt, states, force=request.force, is_committed=state.manifest.is_committed, plugin_order=targets
        )
        operation.source_report, operation.is_uninstall = source_report, request.is_uninstall
        operation.upstream_changes = {each.record.name: each.upstream_changes for each in plugins}
        operation.approved_sources = self.list_sources()
        locks |= {
            each.record.name: locks[each.record.name].store_choices(each.record)
            for each in states
            if each.record.name in locks
        }
        kept_names = targets.keys() | operation.plan.receipt.plugins.keys()
        lock_changes = state.plan_locks({name: lock for name, lock in locks.items() if name in kept_names})
        for change in lock_changes if request.is_locked else ():
            location = Location(root.get_display_path(change.path))
            operation.report.add(
                LOCK_OUTDATED,
                location,
                f"does not match {root.manifest_path}",
                "run `portkit sync`, and commit the result",
            )
        operation.plan = replace(operation.plan, state_changes=[*state.plan_manifest(entries), *lock_changes])
        _report_environment(operation, is_committed=state.manifest.is_committed)
        return operation

    def _list_dependents(self, names: set[str]) -> set[str]:
        """A dependency without an entry is read through the plugins that need it."""
        return {
            name for name in self.request.entries if names.intersection(collect_dependencies([name], self.state.locks))
        }

    def _render_plugins(
        self, plugins: Sequence[ConfiguredPlugin], targets: Mapping[str, set[str]], root: InstallRoot
    ) -> list[DesiredState]:
        state, requested_targets, renderable = self.state, {}, []
        plugins_by_name = {plugin.record.name: plugin for plugin in plugins if not plugin.report.failed()}
        for plugin, record, report, *_ in (plugins_by_name[name] for name in targets if name in plugins_by_name):
            requested = targets[record.name].intersection(self.request.requested_targets)
            requested_targets[record.name] = requested if record.name in state.locks else targets[record.name]
            renderable.append((plugin, set_targets(record, targets[record.name], requested, root), report))
        removed_names = [name for name in self._list_affected_names() if name not in targets]
        if not renderable:
            return []
        target_count = max(len(record.owned.targets) for _, record, _ in renderable)
        store = create_content_store([each[0] for each in renderable], target_count)
        states = render_plugins(renderable, requested_targets, state.receipt, root, removed_names, store)
        if store is not File:
            gc.collect()  # The load model's caches have cycles, and the planner of a large run can use their memory.
        return states

    def _list_affected_names(self) -> list[str]:
        """Return the installed plugins that the run may change."""
        names = collect_dependencies(self._names, self.state.locks)
        return [name for name in self.state.receipt.plugins if self.request.plugin_names is None or name in names]

    def _merge_entries(self, plugins: Sequence[ConfiguredPlugin]) -> dict[str, PluginEntry]:
        """Return the requested entries, with the options and answers that `plugins` were configured with."""
        configured = {plugin.entry.name: plugin.entry for plugin in plugins if plugin.entry.targets}
        # A marketplace can list a plugin under another name than its own.
        renamed = self._names - configured.keys() if plugins else ()
        return {name: entry for name, entry in self.request.entries.items() if name not in renamed} | configured


def _assign_targets(entries: Mapping[str, PluginEntry], locks: Mapping[str, Lock]) -> dict[str, set[str]]:
    """Return the targets of each plugin: its own, and its dependents'. The order is that of `entries`."""
    targets: dict[str, set[str]] = {}
    for entry in entries.values():
        for name in collect_dependencies([entry.name], locks):
            targets.setdefault(name, set()).update(entry.targets)
    return targets


def _report_environment(operation: Operation, *, is_committed: bool) -> None:
    """Report what the installed plugins need from this machine and from other clones."""
    root, report = operation.plan.root, operation.report
    records = [] if operation.is_uninstall else [state.record for state in operation.desired_states if state.plugin]
    for record in records:
        check_requirements(record.name, record.requires, report)
    if root.install_method is InstallMethod.USER or not records:
        return
    (report_ignored_files if is_committed else report_tracked_configs)(operation.plan, report)
    for record in records:
        previous = operation.previous_receipt.plugins.get(record.name)
        if record.source.is_outside_root(root) and (previous is None or previous.source != record.source):
            message = f"the source {record.source} is outside the project, so a clone elsewhere will not find it"
            hint = "to let others update it, install from a git URL or from a directory in the project"
            report.add(LOCAL_SOURCE, None, message, hint)
