"""Puts the plugins' entries in a config into the order of a first sync, whatever installs and merges came before."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from portkit.fields import Keys
from portkit.formats.edit_document import Document, Insertion
from portkit.install.entries import find_entry, remove_unused_keys
from portkit.install.receipt import CreatedKey
from portkit.render.output import Entry


def sort_entries(
    document: Document, entries: Iterable[Entry], created_keys: set[CreatedKey], *, has_fixed_indexes: bool
) -> None:
    """Permute `entries` and their containers in `created_keys`. In JSON, the user's values keep their positions.

    With `has_fixed_indexes`, no list item moves, since the client would revoke its approval.
    """
    located: dict[Keys, Entry] = {}
    for entry in entries:
        if (keys := find_entry(document, entry)) and not (entry.append and has_fixed_indexes):
            located.setdefault(keys, entry)
        elif keys:
            located.setdefault(keys[:-1], entry)
    containers = {key for key in created_keys if not key.outline}
    container_paths = {key.keys for key in containers}
    orders: defaultdict[Keys, dict[str | int, None]] = defaultdict(dict)
    for keys, entry in located.items():
        for depth, key in enumerate(keys):
            if keys[: depth + 1] in container_paths or depth + 1 == len(entry.keys) + entry.append:
                orders[keys[:depth]][key] = None
    unsorted = {keys: list(order) for keys, order in orders.items() if not _is_sorted(document.get_value(keys), order)}
    if not unsorted:
        return
    movable = {keys: entry for keys, entry in located.items() if len(keys) == len(entry.keys) + entry.append}
    if any(_has_reordered_keys(document, keys, entry) for keys, entry in movable.items()):
        return  # A formatter sorts this file, and would undo the change.
    if document.can_replace_items:
        document.reorder_items(unsorted)
    else:
        document.remove_values(movable)
        remove_unused_keys(document, containers, [])
        document.insert_values(Insertion(entry.keys, entry.value, entry.append) for entry in movable.values())


def _is_sorted(container: dict[str, Any] | list[Any], order: dict[str | int, None]) -> bool:
    keys = container if isinstance(container, dict) else range(len(container))
    return [key for key in keys if key in order] == list(order)


def _has_reordered_keys(document: Document, keys: Keys, entry: Entry) -> bool:
    """In TOML, portkit itself writes a table's scalars before its tables."""
    actual = document.get_value(keys[:-1])[keys[-1]]
    return document.can_replace_items and json.dumps(actual) != json.dumps(entry.value)
