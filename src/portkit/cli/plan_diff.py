"""The changes of a dry run, with diffs."""

import os
from collections.abc import Iterator
from difflib import unified_diff

from portkit.cli.terminal import escape_control_characters, style_text
from portkit.filesystem.changes import Change
from portkit.formats.text import decode_text
from portkit.install.desired_state import get_entry_key
from portkit.install.entries import format_entry
from portkit.install.sync import Operation

MAX_DIFF_BYTES = 4 << 20

_DIFF_COLORS = frozendict({"+": "green", "-": "red", "@": "cyan"})


def format_changes(operation: Operation) -> Iterator[str]:
    """Yield each change, with a diff if the file is edited or is a config."""
    plan, entry_diffs = operation.plan, _diff_entries(operation)
    for change in (*plan.early_removals, *plan.changes):
        name = plan.relative_paths[change.path]
        yield f"{change.action:6} {escape_control_characters(plan.root.get_display_path(name))}"
        if change.path in entry_diffs or (change.before and change.after) or name in plan.configs:
            for line in entry_diffs[change.path] if change.path in entry_diffs else _diff_lines(change):
                yield "    " + style_text(escape_control_characters(line), _DIFF_COLORS.get(line[0]))
    for change in plan.list_state_changes():
        yield escape_control_characters(f"{change.action:6} {plan.root.get_display_path(change.path)}")


def _diff_entries(operation: Operation) -> dict[str, list[str]]:
    """Return, by config path, a diff of the managed entries only. A line diff could print the user's secrets."""
    plan = operation.plan
    old, new = (
        [entry for record in receipt.plugins.values() for owned in record.resources for entry in owned.entries]
        for receipt in (operation.previous_receipt, plan.receipt)
    )
    kept = set(map(get_entry_key, new))
    signed_entries = [("-", entry) for entry in old if get_entry_key(entry) not in kept]
    signed_entries += [("+", entry) for added in plan.added_entries.values() for entry in added]
    names = {entry.path for entry in (*old, *new)} | {
        created_key.path for created_key in plan.interim_receipt.created_keys
    }
    paths = {name: os.path.realpath(plan.root.get_absolute_path(name)) for name in names}
    diffs: dict[str, list[str]] = {path: [] for path in paths.values()}
    for sign, entry in signed_entries:
        diffs[paths[entry.path]].append(f"{sign} {format_entry(entry)}")
    return diffs


def _diff_lines(change: Change) -> list[str]:
    """Return a unified diff without its header. A binary or large file has none."""
    files = (change.before, change.after)
    if any(file and file.size > MAX_DIFF_BYTES for file in files):
        return []
    before, after = (file.data if file else b"" for file in files)
    if b"\0" in before or b"\0" in after:
        return []
    old_lines, new_lines = (decode_text(data, errors="replace").splitlines() for data in (before, after))
    return [line.rstrip("\n").expandtabs(4) for line in list(unified_diff(old_lines, new_lines, n=0))[2:]]
