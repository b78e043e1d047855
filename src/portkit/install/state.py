"""The three records of an install root: the manifest, and each plugin's lock and receipt.

`read_state` reads all of them. A plan has the changes to them, which `execute.py` writes.
"""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from portkit.content import File
from portkit.filesystem.changes import Change, read_file
from portkit.findings import FatalError, Location
from portkit.install.locations import get_state_path
from portkit.install.lockfile import Lock, decode_lock, serialize_lock
from portkit.install.manifest import BAD_MANIFEST, Manifest, PluginEntry, edit_manifest, parse_manifest
from portkit.install.receipt import Receipt, Record, read_receipt
from portkit.install.root import LOCK_DIRECTORY, InstallRoot
from portkit.install.state_files import plan_state_files, read_state_files

_BYTE_ORDER_MARK = "\ufeff".encode()


class State(Struct, frozen=True):
    """`entries` are those of `manifest`, and those of the installed plugins that no manifest has listed yet."""

    root: InstallRoot
    manifest: Manifest
    manifest_file: File | None
    entries: dict[str, PluginEntry]
    locks: dict[str, Lock]
    receipt: Receipt

    def list_dependents(self, name: str) -> list[str]:
        return [dependent for dependent, lock in self.locks.items() if name in lock.dependencies]

    def plan_manifest(self, entries: Mapping[str, PluginEntry]) -> list[Change]:
        if (text := edit_manifest(self.manifest, entries)) == self.manifest.text:
            return []
        before = self.manifest_file
        prefix = _BYTE_ORDER_MARK if before and before.data.startswith(_BYTE_ORDER_MARK) else b""
        after = None if text is None else File(prefix + text.encode(), bool(before and before.executable))
        return [Change(self.root.get_absolute_path(self.root.manifest_path), before, after)]

    def plan_locks(self, locks: Mapping[str, Lock]) -> list[Change]:
        return plan_state_files(self.root, LOCK_DIRECTORY, {name: serialize_lock(lock) for name, lock in locks.items()})


def read_state(root: InstallRoot) -> State:
    file = read_file(get_state_path(root, root.manifest_path))
    manifest, receipt = parse_manifest(file.data if file else None, root), read_receipt(root)
    if file and "plugins" not in manifest.fields and receipt.plugins.keys() - receipt.legacy_names:
        message, hint = "has no `plugins`, but some are installed", "restore it; `plugins: {}` removes them all"
        raise FatalError(BAD_MANIFEST, Location(manifest.fields.path), message, hint)
    locks = {
        name: lock
        for name, versions in read_state_files(root, LOCK_DIRECTORY, "lock").items()
        if (lock := _merge_locks(map(decode_lock, versions)))
    }
    legacy_records = [receipt.plugins[name] for name in receipt.legacy_names]
    locks = {record.name: Lock(record.source).store_choices(record) for record in legacy_records} | locks
    dependencies = {name for lock in locks.values() for name in lock.dependencies}
    unlisted_entries = {
        record.name: _create_entry(record, locks.get(record.name) or Lock(record.source))
        for record in (legacy_records if file else receipt.plugins.values())
        if record.owned.targets and record.name not in manifest.entries and record.name not in dependencies
    }
    return State(root, manifest, file, manifest.entries | unlisted_entries, locks, receipt)


def _merge_locks(versions: Iterable[Lock]) -> Lock | None:
    """If the sides of a merge resolved a plugin differently, it is resolved again. Its names are assigned again."""
    first, *others = versions
    if any(other[:4] != first[:4] for other in others):
        return None
    return first._replace(assigned_names=()) if others else first


def _create_entry(record: Record, lock: Lock) -> PluginEntry:
    source = lock.source._replace(commit="", ref="" if lock.version_range else lock.source.ref)
    targets, only = tuple(sorted(record.owned.targets)), tuple(record.only)
    return PluginEntry(record.name, source, targets, lock.version_range, only, record.variable_values, record.groups)
