"""Assigns names to the components of several plugins, so that no client loads two with one name.

A plugin keeps the names in its lock. A name that is in no lock, or after a merge in two, goes to the project's own
plugin, and otherwise to the first in the manifest. The others get their prefix, which is locked too.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import replace
from functools import cache

from portkit.adapters import InstallMethod, load_adapter
from portkit.content import File
from portkit.findings import Report
from portkit.install.desired_state import DesiredState, render_state
from portkit.install.placement.baseline import Baseline
from portkit.install.placement.names import format_names, parse_names, select_avoided_names
from portkit.install.receipt import Receipt, Record
from portkit.install.root import InstallRoot
from portkit.install.untracked_hooks import PLUGINS_DIRECTORY
from portkit.model import Kind, Plugin
from portkit.render.names import create_slug
from portkit.render.output import ContentStore
lazy from portkit.install.originals import check_originals


def render_plugins(
    plugins: Sequence[tuple[Plugin, Record, Report]],
    requested_targets: Mapping[str, Collection[str]],
    receipt: Receipt,
    root: InstallRoot,
    removed_names: Collection[str] = (),
    store_content: ContentStore = File,
) -> list[DesiredState]:
    """Return a state for each of `plugins`, in order. The rest of `receipt`, but `removed_names`, keeps its names."""
    excluded_names = dict.fromkeys([*requested_targets, *removed_names])
    baseline = Baseline(
        root, receipt, excluded_names, _select_new_scaffold([each[0] for each in plugins], receipt, root)
    )
    settled = {name: each for name, each in receipt.plugins.items() if name not in excluded_names}
    waiting = {record.name: (record, _select_kept_names(plugin, record)) for plugin, record, _ in plugins}
    states, clients_by_name = {}, {}
    for plugin, record, report in sorted(plugins, key=lambda each: each[1].source.is_third_party(root)):
        _, kept_names = waiting.pop(record.name)
        others = settled | {
            name: replace(each, assigned_names=sorted(names - kept_names))
            for name, (each, names) in waiting.items()
            if names
        }
        clients = clients_by_name[record.name] = tuple(baseline.list_clients(record.owned.targets))
        rival_names = {name: _list_rival_names(each, record, clients, root) for name, each in others.items()}
        baseline.records = {name: replace(each, assigned_names=rival_names[name]) for name, each in others.items()}
        # A clone without receipts has the previous choices only in the lock, which `record` was restored from.
        previous = receipt.plugins.get(record.name) or replace(record, owned=Record(record.name, record.source).owned)
        baseline.records[record.name] = previous
        if record.name not in receipt.plugins and _may_be_imported(record, root):
            check_originals(plugin, record.owned.targets, baseline, report)
        state = render_state(plugin, record, baseline, report, requested_targets[record.name], store_content)
        states[record.name], settled[record.name] = state, state.record
    for name, clients in clients_by_name.items():
        _lock_avoided_names(settled[name], settled.values(), clients, root)
    return [states[record.name] for _, record, _ in plugins]


def _select_new_scaffold(plugins: Sequence[Plugin], receipt: Receipt, root: InstallRoot) -> dict[str, File]:
    """Return the scaffold files that the run creates."""
    files: dict[str, File] = {}
    for plugin in plugins if root.install_method is InstallMethod.PROJECT else ():
        recorded = record.owned.scaffold if (record := receipt.plugins.get(plugin.name)) else {}
        for name, file in plugin.scaffold.items():
            if name not in recorded and not os.path.lexists(root.get_absolute_path(name)):
                files.setdefault(name, file)
    return files


def _lock_avoided_names(record: Record, records: Iterable[Record], clients: Sequence[str], root: InstallRoot) -> None:
    """Add to `external_names` each name in `records` for which a component of `record` has its prefix."""
    assigned_names = parse_names(record.assigned_names)
    rival_names = parse_names(
        [name for other in records if other is not record for name in _list_rival_names(other, record, clients, root)]
    )
    avoided_names = select_avoided_names(rival_names - assigned_names, assigned_names, record.name)
    record.external_names = sorted({*record.external_names, *format_names(avoided_names)})


def _select_kept_names(plugin: Plugin, record: Record) -> set[str]:
    """Return the names in the lock of `plugin` that it still has a component for."""
    slugs = {create_slug(component.name) for component in plugin.all_components} if record.assigned_names else set()
    return {name for name in record.assigned_names if create_slug(name.partition(" ")[2]) in slugs}


def _may_be_imported(record: Record, root: InstallRoot) -> bool:
    """Whether the source is a directory of the project, in a run that is not an adoption.

    If the plugin's installed directory exists, its receipt was lost, and the equal files are its earlier output.
    """
    source = record.source
    is_local = source.kind == "folder" and bool(source.location) and not source.is_third_party(root)
    return is_local and not (
        root.replacements or os.path.isdir(root.get_absolute_path(PLUGINS_DIRECTORY + record.name))
    )


def _list_rival_names(other: Record, record: Record, clients: Sequence[str], root: InstallRoot) -> list[str]:
    """Return the names of `other` that one of `clients` would load together with those of `record`."""
    if root.install_method is InstallMethod.USER or not set(other.owned.targets).isdisjoint(record.owned.targets):
        return other.assigned_names

    def list_readers(kind: Kind, targets: Iterable[str]) -> set[str]:
        paths = {path for target in targets for path in _list_paths(target, kind)}
        return {client for client in clients if not paths.isdisjoint(_iterate_loaded_paths(client, kind))}

    return format_names(
        [
            (kind, name)
            for kind, name in parse_names(other.assigned_names)
            if list_readers(kind, other.owned.targets) & list_readers(kind, record.owned.targets)
        ]
    )


def _iterate_loaded_paths(client: str, kind: Kind) -> Iterator[str]:
    yield from _list_paths(client, kind)
    yield from load_adapter(client).install_methods[InstallMethod.PROJECT].also_loaded_paths


@cache
def _list_paths(target: str, kind: Kind) -> frozenset[str]:
    """Return the project paths that `target` may write a component of `kind` to. A command may become a skill."""
    method = load_adapter(target).install_methods[InstallMethod.PROJECT]
    defaults = {
        Kind.AGENT: method.agents,
        Kind.SKILL: method.skills,
        Kind.COMMAND: method.commands,
        Kind.SERVER: method.servers,
        Kind.RULE: method.rules,
    }
    kinds = (Kind.SKILL, Kind.COMMAND) if kind in (Kind.SKILL, Kind.COMMAND) else (kind,)
    alternatives = (each.path for kind in kinds for each in method.alternative_destinations.get(kind, ()))
    return frozenset(filter(None, (*map(defaults.get, kinds), *alternatives)))
