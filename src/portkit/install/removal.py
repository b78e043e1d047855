"""The desired state of a plugin after some of its targets are uninstalled."""

import os
from collections.abc import Collection
from contextlib import suppress
from copy import replace

from portkit.findings import FatalError
from portkit.formats.edit_block import normalize_content
from portkit.install.desired_state import DesiredState, EntryKey, get_entry_key
from portkit.install.loader import SourceLoader
from portkit.install.locations import Locations
from portkit.install.naming import render_plugins
from portkit.install.prompter import Prompter
from portkit.install.receipt import OwnedResources, Record, compute_digest, compute_file_digest
from portkit.install.root import InstallRoot
from portkit.install.selection import InstallOptions, select_plugins
from portkit.install.state import State
from portkit.render.output import Entry
lazy from portkit.install.nested_rules import is_nested_instruction_path


def remove_targets(record: Record, kept_targets: Collection[str], state: State, loader: SourceLoader) -> DesiredState:
    """Return the desired state with only `kept_targets`.

    If `loader` has the source and its digest equals `record.digest`, render the remaining targets again, because their
    output paths depend on the set of targets. Otherwise keep their files, which work without the other targets.
    """
    root, targets = state.root, [target for target in record.owned.targets if target in kept_targets]
    owned = _filter_resources(record, targets, root)
    lost_restrictions = [key for key in record.lost_restrictions if key.partition(" ")[0] in targets]
    remaining = replace(
        record,
        owned=owned,
        pending=[],
        lost_restrictions=lost_restrictions,
        bundled_targets=[target for target in record.bundled_targets if target in targets],
        alternative_paths={target: paths for target, paths in record.alternative_paths.items() if target in targets},
    )
    is_complete = record.pending or all(os.path.exists(root.get_absolute_path(name)) for name in owned.files)
    entry = state.entries.get(record.name)
    if targets and is_complete and entry:
        with suppress(FatalError):
            plugin, _, report, *_ = select_plugins(
                state, state.entries, [entry.name], InstallOptions(), loader, Prompter()
            )[0]
            (desired,) = render_plugins([(plugin, remaining, report)], {record.name: ()}, state.receipt, root)
            if desired.record.digest == record.digest and not report.failed():
                return desired if record.pending else _skip_unchanged_resources(desired, owned)
    return DesiredState(remaining)


def _filter_resources(record: Record, targets: list[str], root: InstallRoot) -> OwnedResources:
    """Return what `record` owns in the paths of `targets`.

    Pending resources are included: after an interruption, the previous hooks may still need their scripts.
    """
    used_paths = {path for target in targets for path in record.alternative_paths.get(target, ())}
    # An interrupted run may have had other destinations, which the receipt does not list.
    locations = Locations(root, record.name, targets, record.config_directories, None if record.pending else used_paths)
    kept = OwnedResources(targets)
    config_entries: dict[EntryKey, Entry] = {}
    for owned in reversed(record.resources) if targets else ():
        kept.files |= {name: checksum for name, checksum in owned.files.items() if locations.can_own_file(name)}
        kept.executables += filter(locations.can_own_file, owned.executables)
        kept.blocks |= {
            name: checksum
            for name, checksum in owned.blocks.items()
            if name in locations.paths or is_nested_instruction_path(name)
        }
        config_entries |= {get_entry_key(entry): entry for entry in owned.entries if entry.path in locations.paths}
    kept.entries = list(config_entries.values())
    return kept


def _skip_unchanged_resources(state: DesiredState, owned: OwnedResources) -> DesiredState:
    """Hide from the planner what equals `owned`, so that a user's edit there is not a conflict."""
    kept = state.record.owned
    kept.files = {name: compute_file_digest(file) for name, file in state.files.items()}
    kept.files = dict(kept.files.items() & owned.files.items())
    kept.executables = [name for name in owned.executables if name in kept.files]
    kept.blocks = {name: compute_digest(normalize_content(text).encode()) for name, text in state.blocks.items()}
    kept.blocks = dict(kept.blocks.items() & owned.blocks.items())
    unchanged_keys = set(map(get_entry_key, owned.entries)) & set(map(get_entry_key, state.entries))
    kept.entries = [entry for entry in owned.entries if get_entry_key(entry) in unchanged_keys]
    state.files = {name: file for name, file in state.files.items() if name not in kept.files}
    state.entries = [entry for entry in state.entries if get_entry_key(entry) not in unchanged_keys]
    return state
