"""Executes a plan, in an order that is safe if the process is killed at any point."""

import os
from functools import cache
from itertools import groupby

from portkit.adapters import InstallMethod
from portkit.filesystem.apply import TEMPORARY_SUFFIX, WRITE_FAILED, apply_changes, remove_empty_directories
from portkit.filesystem.backups import create_backup
from portkit.filesystem.changes import Change, scan_file
from portkit.filesystem.checkout import record_modes
from portkit.filesystem.windows import require_supported_paths
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.install.plan import Plan
from portkit.install.receipt import plan_receipt_files
from portkit.install.root import LOCK_DIRECTORY, RECEIPT_DIRECTORY, InstallRoot
from portkit.render.paths import fold_path

CHANGED_MEANWHILE = DiagnosticRule(
    "changed-meanwhile",
    Severity.ERROR,
    "A file changed between portkit reading it and being ready to write, as when a client saves its settings while "
    "portkit waits at a prompt. Nothing was changed.",
)


def execute_plan(plan: Plan) -> str | None:
    """Return the backup directory, if a backup was made.

    The manifest and the locks are written first, so the next sync has the same goal. Then come receipts that own both
    the old and the new resources, so that it recognizes either.
    """
    changes = [*plan.early_removals, *plan.changes]
    _check_preconditions(plan, [*plan.state_changes, *changes])
    require_supported_paths(changes)
    backups = create_backup(plan.backups, plan.root.home) if plan.backups else None
    apply_changes(change for change in plan.state_changes if change.after)
    if changes:
        apply_changes(plan_receipt_files(plan.root, plan.interim_receipt))
    apply_changes(plan.early_removals)
    for change in plan.early_removals:
        remove_empty_directories(os.path.dirname(change.path), plan.prune_boundaries.get(change.path, change.path))
    # An existing file is always replaced by a rename. Only the configs are also synced to the disk.
    for atomic, batch in groupby(
        plan.changes, lambda change: not change.before or plan.relative_paths[change.path] in plan.configs
    ):
        apply_changes(batch, is_atomic=atomic)
    _prune_directories(plan.prune_boundaries)
    apply_changes(plan_receipt_files(plan.root, plan.receipt))
    # An interrupted uninstall needs a plugin's lock to find its dependencies.
    apply_changes(change for change in plan.state_changes if not change.after)
    _clean_state_directories(plan.root)
    if plan.root.install_method is InstallMethod.PROJECT:
        executables = (name for record in plan.receipt.plugins.values() for name in record.owned.executables)
        record_modes(plan.root.directory, dict.fromkeys(executables, True))
    return backups


def _check_preconditions(plan: Plan, changes: list[Change]) -> None:
    """Reject a file that changed since planning, or a read-only directory, before the first write."""

    @cache
    def find_existing_ancestor(path: str) -> str:
        """Checks from the top down, so that nothing below a missing directory costs a system call."""
        parent = os.path.dirname(path)
        if parent != path and (find_existing_ancestor(parent) != parent or not os.path.isdir(path)):
            return find_existing_ancestor(parent)
        return path

    removed_first = {fold_path(change.path) for change in plan.early_removals}
    existing_ancestors = set()
    for path, before, _ in changes:
        directory = path.rpartition(os.sep)[0] or os.sep
        existing_ancestors.add(ancestor := find_existing_ancestor(directory))
        if before:
            changed = scan_file(path) != before
        else:
            changed = (
                ancestor == directory
                and os.path.isfile(path)
                and fold_path(path) not in removed_first
                and not plan.root.is_behind_removed_link(plan.relative_paths.get(path, path))
            )
        if changed:
            location = Location(plan.root.get_display_path(plan.relative_paths.get(path, path)))
            raise FatalError(CHANGED_MEANWHILE, location, "has changed since portkit read it", "run the command again")
    for directory in sorted(existing_ancestors):
        if not os.access(directory, os.W_OK | os.X_OK):
            raise FatalError(WRITE_FAILED, Location(directory), "this directory is read-only", "make it writable")


def _clean_state_directories(root: InstallRoot) -> None:
    """Remove the temporary files that a killed run left beside portkit's own, and the directories that are empty."""
    temporary_paths = [root.get_absolute_path(root.manifest_path) + TEMPORARY_SUFFIX]
    directories = list(filter(os.path.isdir, map(root.get_absolute_path, (LOCK_DIRECTORY, RECEIPT_DIRECTORY))))
    temporary_paths += (path for directory in directories for path in _list_entries(directory, "", TEMPORARY_SUFFIX))
    apply_changes(Change(path, None, None) for path in temporary_paths if os.path.lexists(path))
    for directory in directories:
        if not os.listdir(directory):
            os.rmdir(directory)


def _list_entries(directory: str, prefix: str, suffix: str) -> list[str]:
    """Like a glob, which would compile a regular expression for each `prefix`."""
    try:
        names = os.listdir(directory)
    except OSError:
        return []
    return [os.path.join(directory, name) for name in names if name.startswith(prefix) and name.endswith(suffix)]


def _prune_directories(prune_boundaries: dict[str, str]) -> None:
    """Remove the bytecode of the removed Python scripts, and then the directories that are left empty."""
    directories = set()
    for path, boundary in prune_boundaries.items():
        directory, name = os.path.split(path)
        if name.endswith(".py") and not os.path.islink(cache_directory := os.path.join(directory, "__pycache__")):
            bytecode = _list_entries(cache_directory, name.removesuffix("py"), ".pyc")
            apply_changes(Change(file, None, None) for file in bytecode)
            directories.add((cache_directory, boundary))
        directories.add((directory, boundary))
    for directory, boundary in sorted(directories, reverse=True):
        remove_empty_directories(directory, boundary)
