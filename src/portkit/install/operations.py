"""Install, update and uninstall. Each edits the manifest's entries, and plans a sync of the plugins that it names."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from copy import replace
from pathlib import Path

from portkit.cache.tracing import discard_trace
from portkit.findings import DiagnosticRule, FatalError, Report, Severity
from portkit.install.desired_state import DesiredState, set_targets
from portkit.install.drift import check_owned_resources
from portkit.install.loader import SourceLoader
from portkit.install.manifest import PluginEntry
from portkit.install.naming import render_plugins
from portkit.install.prompter import MissingArgumentError, Prompter
from portkit.install.receipt import Record, read_receipt
from portkit.install.root import InstallRoot
from portkit.install.selection import InstallOptions
from portkit.install.sources import SOURCE_FORMS, SourceSpec, parse_source_spec
from portkit.install.state import State, read_state
from portkit.install.sync import Operation, SyncRequest, plan_states, prepare_sync
from portkit.model import Plugin
lazy from portkit.install.execute import execute_plan
lazy from portkit.install.lock import lock_root
lazy from portkit.install.versions import is_valid_range
lazy from portkit.read import is_plugin_directory

SOURCE_UNCHECKED = DiagnosticRule(
    "source-unchecked",
    Severity.NOTE,
    "The plugin was not compared with its source, which is not on this machine or, for `status`, needs the network.",
)
NOT_INSTALLED = DiagnosticRule("not-installed", Severity.ERROR, "No plugin of that name is installed at this scope.")
NO_MANIFEST = DiagnosticRule(
    "no-project-manifest",
    Severity.ERROR,
    "`sync` needs a portkit.yaml. Write one, or let `install` or `adopt` create it.",
)
REQUIRED_PLUGIN = DiagnosticRule(
    "required-plugin", Severity.ERROR, "Another installed plugin depends on this one for these targets."
)


def prepare_full_sync(
    root: InstallRoot, prompter: Prompter, *, is_locked: bool = False, is_offline: bool = False, force: bool = False
) -> Operation:
    state = read_state(root)
    if state.manifest.text is None and not (state.receipt.plugins or state.locks):
        hint = f"`{root.format_command('install TARGET --from SOURCE')}` creates it"
        raise FatalError(NO_MANIFEST, None, f"there is no {state.manifest.fields.path}", hint)
    return prepare_sync(
        state, SyncRequest(state.entries, is_locked=is_locked, is_offline=is_offline, force=force), prompter
    )


def prepare_install(
    root: InstallRoot,
    targets: Sequence[str],
    source: str | None = None,
    plugin_names: Sequence[str] = (),
    options: InstallOptions = InstallOptions(),  # noqa: B008
    prompter: Prompter = Prompter(),  # noqa: B008
    *,
    force: bool = False,
) -> Operation:
    state = read_state(root)
    if source is None and state.entries and set(plugin_names) <= state.entries.keys():
        return _prepare_new_targets(state, list(plugin_names or state.entries), targets, options, prompter, force)
    template = _find_default_source(state) if source is None else _parse_entry(source, root)
    loader = SourceLoader(state, prompter.report_progress, accepts_moved_tags=force)
    loader.add_targets(targets)
    with ExitStack() as cleanup:
        cleanup.push(loader.cleanup)
        names = plugin_names or loader.list_plugin_names(template)
        names = prompter.select_plugins(list(names)) if len(names) > 1 and not plugin_names else names
        cleanup.pop_all()
    entries = dict(state.entries)
    for name in names:
        entry = replace(
            entries.get(name, template), name=name, source=template.source, version_range=template.version_range
        )
        entries[name] = _add_targets(entry, targets)
    named_sources = [] if source is None else [template.source]
    request = SyncRequest(entries, names, options, targets, named_sources, is_update=source is not None, force=force)
    return prepare_sync(state, request, prompter, loader)


def prepare_update(
    root: InstallRoot,
    plugin_names: Sequence[str] = (),
    options: InstallOptions = InstallOptions(),  # noqa: B008
    prompter: Prompter = Prompter(),  # noqa: B008
    *,
    force: bool = False,
) -> Operation:
    state = read_state(root)
    names = _select_names(state, plugin_names) if plugin_names else None
    return prepare_sync(state, SyncRequest(state.entries, names, options, is_update=True, force=force), prompter)


def prepare_uninstall(
    root: InstallRoot, targets: Sequence[str] = (), plugin_names: Sequence[str] = (), *, force: bool = False
) -> Operation:
    """Needs neither the source nor the network."""
    discard_trace()  # An uninstall is seldom repeated, and tracing it takes a fifth of its time.
    state = read_state(root)
    names, entries = _select_names(state, plugin_names), {}
    for name, entry in state.entries.items():
        remaining = tuple(each for each in entry.targets if name not in names or (targets and each not in targets))
        if remaining:
            entries[name] = replace(entry, targets=remaining)
    operation = prepare_sync(
        state, SyncRequest(entries, names, is_uninstall=True, is_offline=True, force=force), Prompter()
    )
    for name in plugin_names:
        record = operation.plan.receipt.plugins.get(name)
        if (
            record
            and (dependents := state.list_dependents(name))
            and set(targets or record.targets) & set(record.targets)
        ):
            operation.report.add(
                REQUIRED_PLUGIN, None, f"is needed by {', '.join(dependents)}", "uninstall them together", subject=name
            )
    return operation


def install_plugins(
    root: InstallRoot, plugins: Iterable[Plugin], targets: Sequence[str], report: Report
) -> list[DesiredState]:
    """Install loaded plugins without a manifest or consent. An error in `report` prevents any write."""
    with lock_root(root):
        receipt = read_receipt(root)
        configured = [
            (each, set_targets(Record(each.name, SourceSpec("folder")), targets, targets, root), report)
            for each in plugins
        ]
        requested_targets = {plugin.name: targets for plugin, _, _ in configured}
        operation = plan_states(root, receipt, render_plugins(configured, requested_targets, receipt, root))
        report.extend(operation.report.findings)
        if not report.failed():
            execute_plan(operation.plan)
    return operation.desired_states


def _prepare_new_targets(
    state: State, names: list[str], targets: Sequence[str], options: InstallOptions, prompter: Prompter, force: bool
) -> Operation:
    """Add `targets` to plugins that the manifest lists. A git source stays at its locked commit."""
    records = [] if any(options) else [state.receipt.plugins[name] for name in names if name in state.receipt.plugins]
    sourceless = {record.name: record for record in records if _is_complete_without_source(record, targets, state.root)}
    entries = state.entries | {name: _add_targets(state.entries[name], targets) for name in names}
    request = SyncRequest(entries, set(names) - sourceless.keys(), options, targets, force=force)
    operation = prepare_sync(state, request, prompter)
    for record in records:
        if record.name in sourceless:
            operation.desired_states.append(DesiredState(record))
            operation.report.add(SOURCE_UNCHECKED, None, "its source is not on this machine", subject=record.name)
        elif operation.has_changed_source(operation.plan.receipt.plugins.get(record.name, record)):
            operation.implicitly_updated_targets[record.name] = [
                each for each in record.owned.targets if each not in targets
            ]
    return operation


def _add_targets(entry: PluginEntry, targets: Collection[str]) -> PluginEntry:
    return replace(entry, targets=tuple(sorted({*entry.targets, *targets})))


def _parse_entry(text: str, root: InstallRoot) -> PluginEntry:
    """Parse the value of `--from`, in which a range such as `^1.2.0` can replace the ref."""
    source = parse_source_spec(text, root)
    if source.ref.startswith(tuple("^~<>=*")) and is_valid_range(source.ref):
        return PluginEntry("", source._replace(ref=""), version_range=source.ref)
    return PluginEntry("", source)


def _find_default_source(state: State) -> PluginEntry:
    """Return the source of a plugin that is not installed yet, when `--from` is omitted."""
    for directory in ("canonical", "."):
        if os.path.isdir(directory) and is_plugin_directory(Path(directory)):
            return _parse_entry(directory, state.root)
    if len(sources := {(entry.source, entry.version_range) for entry in state.entries.values()}) == 1:
        source, version_range = sources.pop()
        return PluginEntry("", source, version_range=version_range)
    raise MissingArgumentError(f"there is no plugin in ./canonical or in this directory; --from takes {SOURCE_FORMS}")


def _select_names(state: State, names: Sequence[str]) -> list[str]:
    """Return `names`, or the names of all plugins if it is empty."""
    known_names = sorted({*state.entries, *state.locks, *state.receipt.plugins})
    for name in names:
        if name not in known_names:
            installed = f"these are: {', '.join(known_names)}" if known_names else "nothing is"
            raise FatalError(
                NOT_INSTALLED, None, f"{name} is not installed at this scope; {installed}", "see `portkit status`"
            )
    return list(names or known_names)


def _is_complete_without_source(record: Record, targets: Sequence[str], root: InstallRoot) -> bool:
    """Return whether the source is unreachable, as in a teammate's clone, but `targets` are fully installed."""
    if record.source.is_available(root) or not set(targets) <= set(record.owned.targets):
        return False
    check_owned_resources(root, record, report := Report())
    return not report.findings
