"""Plans the plugins' entries in one JSON or TOML file, with a fixed number of batched edits."""

import operator
from collections import defaultdict, deque
from collections.abc import Container, Iterable, Mapping, Sequence
from copy import replace

from msgspec import Struct, field

from portkit.fields import Keys
from portkit.filesystem.planner import Action, Policy, select_action
from portkit.findings import DiagnosticRule, Severity
from portkit.formats.edit_document import ABSENT, Insertion, compute_fingerprint
from portkit.install import entries, untracked_hooks
from portkit.install.entries import EditedEntryFinder, Identity, get_identity
from portkit.install.planners.context import PlanningContext, PluginState
from portkit.install.planners.entry_order import sort_entries
from portkit.install.receipt import CreatedKey
from portkit.render.output import Entry

HOOK_INDEX_CHANGED = DiagnosticRule(
    "hook-index-changed",
    Severity.WARNING,
    "A plugin's hook was removed from a list in which other hooks follow it. The client records the approval of a hook "
    "by its index, so those hooks do not run until they are approved again. An update that only changes a hook keeps "
    "every index.",
)

# The values that are compared are fingerprints, since None is also a JSON value.
_FINGERPRINT_POLICY = Policy[str](str, operator.eq)


class ConfigChanges(Struct):
    """`text` is the edited file. `owned` and `added` are by plugin name.

    `created_keys` exist at some time during the run, and `needed_keys` are those that remain portkit's after it.
    `plugins_missing_hooks` have a recorded hook that is no longer at its key.
    """

    text: str = ""
    changed_plugins: set[str] = field(default_factory=set)
    owned: defaultdict[str, list[Entry]] = field(default_factory=lambda: defaultdict(list))
    added: defaultdict[str, list[Entry]] = field(default_factory=lambda: defaultdict(list))
    created_keys: set[CreatedKey] = field(default_factory=set)
    needed_keys: set[CreatedKey] = field(default_factory=set)
    plugins_missing_hooks: set[str] = field(default_factory=set)


def plan_config(
    context: PlanningContext, path: str, plugins: Sequence[PluginState], names: Sequence[str]
) -> ConfigChanges:
    """`names` are the relative paths that resolve to `path`."""
    return _ConfigPlanner(context, path, plugins, names).plan_changes()


class _ConfigPlanner:
    def __init__(
        self, context: PlanningContext, path: str, plugins: Sequence[PluginState], names: Sequence[str]
    ) -> None:
        self.context, self.path, self.names = context, path, names
        self.document = context.filesystem.parse_document(path)
        self.changes = ConfigChanges()
        self.conflicting_keys: set[Keys] = set()
        self.replaced: set[Identity] = set()
        recorded = (resources for plugin in plugins for resources in plugin.recorded)
        self.recorded_keys = {(entry.path, entry.keys) for resources in recorded for entry in resources.entries}
        self.desired = {plugin: self.unify_values(self.filter_entries(plugin.desired.entries)) for plugin in plugins}
        self.recorded = {
            plugin: self.index_entries(entry for resources in plugin.recorded for entry in resources.entries)
            for plugin in plugins
        }
        self.unchanged = self.index_entries(
            entry for _, resources in context.unchanged_resources for entry in resources.entries
        )

    def plan_changes(self) -> ConfigChanges:
        self.remove_stale_entries()
        self.insert_desired_entries()
        created_keys = self.changes.created_keys
        created_keys.update(key for key in self.context.receipt.created_keys if key.path in self.names)
        remaining = [*self.unchanged.values(), *(entry for owned in self.changes.owned.values() for entry in owned)]
        self.changes.needed_keys = entries.remove_unused_keys(self.document, created_keys, remaining)
        self.restore_order()
        self.changes.text = self.document.text
        return self.changes

    def restore_order(self) -> None:
        context, owned = self.context, defaultdict[str, list[Entry]](list)
        for name, resources in context.unchanged_resources:
            owned[name] += self.filter_entries(resources.entries)
        ordered = (
            entry for name in context.plugin_order for entry in (*owned[name], *self.changes.owned.get(name, ()))
        )
        has_fixed_indexes = not context.hooks_approved_by_index.isdisjoint(self.names)
        sort_entries(self.document, ordered, self.changes.needed_keys, has_fixed_indexes=has_fixed_indexes)

    def filter_entries(self, candidates: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in candidates if entry.path in self.names]

    def index_entries(self, candidates: Iterable[Entry]) -> dict[Identity, Entry]:
        return {get_identity(entry): entry for entry in self.filter_entries(candidates) if not entry.shared}

    def unify_values(self, desired: list[Entry]) -> list[Entry]:
        """If a symlink joins the configs of two targets, the first target's value is used for both.

        An entry that several targets write to the same config is returned once.
        """
        first_entries: dict[Keys, Entry] = {}
        unified = []
        for entry in {(entry.path, get_identity(entry)): entry for entry in desired}.values():
            first = entry if entry.append else first_entries.setdefault(entry.keys, entry)
            if differs := first.path != entry.path and first.value != entry.value:
                self.report_linked_value(entry)
            unified.append(replace(entry, value=first.value) if differs else entry)
        return unified

    def report_linked_value(self, entry: Entry) -> None:
        """One client would read the other's syntax, so that needs `force`, unless it was accepted by an earlier run."""
        if self.context.force or (entry.path, entry.keys) in self.recorded_keys:
            self.context.report_linked_destination(self.path, entry.path)
        else:
            problem = f"needs another value in {entry.path}, which is the same file through a symlink"
            self.context.report_conflict(
                self.path, problem, "remove the link, or use --force", entries.describe_entry(entry)
            )

    def remove_stale_entries(self) -> None:
        """Remove the recorded entries that are no longer desired, and under `force`, the edited ones."""
        desired = self.index_entries(entry for plugin_entries in self.desired.values() for entry in plugin_entries)
        recorded = {key: (plugin, entry) for plugin, index in self.recorded.items() for key, entry in index.items()}
        finder = EditedEntryFinder(self.document, {*desired, *recorded, *self.unchanged})
        removals: dict[Keys, PluginState] = {}
        for key, (plugin, entry) in recorded.items():
            if key in self.unchanged:
                continue
            key_paths, actual = entries.find_occurrences(self.document, entry), key.fingerprint
            if not key_paths and (edited := finder.take_edited_entry(entry, plugin.locations.roots)):
                key_paths, actual = [edited.keys], edited.fingerprint
            if not key_paths:
                if entry.keys[0] == "hooks" or (entry.append and len(entry.keys) == 1):  # or a top-level event
                    self.changes.plugins_missing_hooks.add(plugin.name)
                continue
            digests = [key.fingerprint]
            action = select_action(key.fingerprint if key in desired else None, actual, digests, _FINGERPRINT_POLICY)
            subject = entries.describe_entry(entry)
            if action is Action.CONFLICT and not self.context.override_conflict(self.path, digests, subject):
                self.conflicting_keys.add(entry.keys)
            elif action is not Action.KEEP:
                # A merge can duplicate a hook, and the copy would outlive its script. An equal string is the user's.
                removals |= dict.fromkeys(key_paths if isinstance(entry.value, dict) else key_paths[-1:], plugin)
                self.changes.changed_plugins.add(plugin.name)
        replacements = self.select_replacements(removals) if self.document.can_replace_items else {}
        self.document.replace_items({keys: entry.value for keys, entry in replacements.items()})
        self.replaced = set(map(get_identity, replacements.values()))
        removals = {keys: plugin for keys, plugin in removals.items() if keys not in replacements}
        self.report_shifted_hooks(removals, {*desired, *recorded})
        self.document.remove_values(removals)

    def select_replacements(self, removals: Mapping[Keys, PluginState]) -> dict[Keys, Entry]:
        """Give each new hook the index of one that its plugin removes. A client may key an approval on the index."""
        vacancies: defaultdict[tuple[PluginState, Keys], deque[Keys]] = defaultdict(deque)
        for keys in sorted((keys for keys in removals if isinstance(keys[-1], int)), key=operator.itemgetter(-1)):
            vacancies[removals[keys], keys[:-1]].append(keys)
        replacements: dict[Identity, tuple[Keys, Entry]] = {}
        for plugin, desired in self.desired.items():
            for entry in (entry for entry in desired if entry.append and isinstance(entry.value, dict)):
                if not (vacant := vacancies[plugin, entry.keys]) or entries.find_entry(self.document, entry):
                    continue
                if (key := get_identity(entry)) not in replacements:
                    replacements[key] = vacant.popleft(), entry
                    self.changes.added[plugin.name].append(entry)
        return dict(replacements.values())

    def report_shifted_hooks(self, removals: Mapping[Keys, PluginState], planned: Container[Identity]) -> None:
        """Report the hooks that follow a removed one, apart from the `planned` ones of the plugins in the run."""
        first_indexes: dict[tuple[str, ...], int] = {}
        for *parent_keys, index in removals:
            if isinstance(index, int) and not self.context.hooks_approved_by_index.isdisjoint(self.names):
                keys = tuple(map(str, parent_keys))
                first_indexes[keys] = min(index, first_indexes.get(keys, index))
        for keys, index in first_indexes.items():
            following = enumerate(self.document.get_value(keys)[index:], index)
            if any(
                (*keys, index) not in removals and Identity(keys, True, compute_fingerprint(item)) not in planned
                for index, item in following
            ):
                location, hint = self.context.filesystem.get_location(self.path), "approve them again in the client"
                text = f"other {keys[-1]} hooks move to a lower index, and do not run until they are approved"
                self.context.report.add(HOOK_INDEX_CHANGED, location, text, hint)

    def insert_desired_entries(self) -> None:
        managed = self.replaced.union(self.unchanged, *self.recorded.values())
        # The keys at which a plugin has, or is about to have, a value.
        claimed_keys = {
            entry.keys for entry in self.unchanged.values() if self.document.get_value(entry.keys) is not ABSENT
        }
        for entry in (entry for desired in self.desired.values() for entry in desired):
            if not entry.shared and entries.find_entry(self.document, entry):
                claimed_keys.add(entry.keys)
        additions: dict[Identity, Entry] = {}
        for plugin, desired in self.desired.items():
            for entry in (entry for entry in desired if not entry.shared):
                key = get_identity(entry)
                if key not in additions and not entries.find_entry(self.document, entry):
                    if not entry.append and not self.can_set_key(entry, is_claimed=entry.keys in claimed_keys):
                        continue
                    additions[key] = entry
                    self.changes.added[plugin.name].append(entry)
                    self.changes.changed_plugins.add(plugin.name)
                claimed_keys.add(entry.keys)
                # Otherwise it is an equal user-defined entry, and remains the user's.
                if key in additions or key in managed or self.is_untracked_output(plugin, entry):
                    self.changes.owned[plugin.name].append(entry)
        assigned_keys = (entry.keys for entry in additions.values() if not entry.append)
        self.document.remove_values(keys for keys in assigned_keys if self.document.get_value(keys) is not ABSENT)
        insertions = [*self.select_missing_defaults(claimed_keys), *additions.values()]
        self.changes.created_keys.update(entries.list_missing_parents(self.document, insertions))
        self.document.insert_values(Insertion(entry.keys, entry.value, entry.append) for entry in insertions)

    def can_set_key(self, entry: Entry, *, is_claimed: bool) -> bool:
        if entry.keys in self.conflicting_keys:
            return False
        subject = entries.describe_entry(entry)
        if is_claimed:
            problem = "is given another value by another plugin or target"
            self.context.report_conflict(self.path, problem, "uninstall one", subject)
            return False
        actual = None if (value := self.document.get_value(entry.keys)) is ABSENT else compute_fingerprint(value)
        action = select_action(compute_fingerprint(entry.value), actual, (), _FINGERPRINT_POLICY)
        return action is Action.WRITE or self.context.override_conflict(self.path, (), subject)

    def select_missing_defaults(self, claimed_keys: set[tuple[str, ...]]) -> list[Entry]:
        """Return the absent values that the file needs whoever writes to it, such as `"version": 1`."""
        defaults: dict[Keys, Entry] = {}
        for plugin, desired in self.desired.items():
            for entry in (entry for entry in desired if entry.shared and entry.keys not in claimed_keys):
                if entry.keys not in defaults and self.document.get_value(entry.keys) is ABSENT:
                    defaults[entry.keys] = entry
                    outline = entries.compute_outline(self.document, entry.keys)
                    self.changes.created_keys.add(CreatedKey(entry.path, entry.keys, outline))
                    self.changes.changed_plugins.add(plugin.name)
        return list(defaults.values())

    def is_untracked_output(self, plugin: PluginState, entry: Entry) -> bool:
        is_source = self.context.source_files.contains_path(self.path)
        return not is_source and untracked_hooks.references_plugin(str(entry.value), plugin.name)
