"""A plugin's entries in a config file that the user, the client and other plugins also edit."""

import json
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from copy import replace
from itertools import groupby
from typing import Any

from msgspec import Struct

from portkit.fields import Keys
from portkit.formats.edit_document import ABSENT, Document, compute_fingerprint
from portkit.install.receipt import CreatedKey, compute_digest
from portkit.render.output import Entry

_EMPTY_OUTLINE = "nothing"  # Stored in receipts.
_WORD = re.compile(r"[\w.-]+")


class Identity(Struct, frozen=True):
    """Equal for entries that write the same value at the same key."""

    keys: tuple[str, ...]
    append: bool
    fingerprint: str


class EditedEntry(Struct, frozen=True):
    """The actual value where an entry was. `text` has all of its strings."""

    keys: Keys
    fingerprint: str
    text: str = ""


def get_identity(entry: Entry) -> Identity:
    return Identity(entry.keys, entry.append, compute_fingerprint(entry.value))


def describe_entry(entry: Entry) -> str:
    return f"{'an item of ' if entry.append else ''}`{'.'.join(entry.keys)}`"


def format_entry(entry: Entry) -> str:
    """Format the entry as an assignment."""
    return f"{'.'.join(entry.keys)} {'+=' if entry.append else '='} {json.dumps(entry.value, ensure_ascii=False)}"


def find_entry(document: Document, entry: Entry) -> Keys | None:
    """Return the key path of the entry's last unedited occurrence."""
    return key_paths[-1] if (key_paths := find_occurrences(document, entry)) else None


def find_occurrences(document: Document, entry: Entry) -> list[Keys]:
    if entry.append:
        return [(*entry.keys, index) for index in document.find_items(entry.keys, entry.value)]
    value = document.get_value(entry.keys)
    return (
        [entry.keys] if value is not ABSENT and compute_fingerprint(value) == compute_fingerprint(entry.value) else []
    )


class EditedEntryFinder:
    """Finds the values that replaced recorded entries. A value in `known` is another entry, not an edit."""

    def __init__(self, document: Document, known: Container[Identity]) -> None:
        self._document = document
        self._known = known
        self._unknown_items: dict[Keys, _ItemIndex] = {}

    def take_edited_entry(self, entry: Entry, plugin_roots: Iterable[str]) -> EditedEntry | None:
        """Each list item is returned for at most one entry.

        A list item has no key, so it matches if it has the entry's command or a path in `plugin_roots`. An undetected
        edit would run in addition to a new copy of the hook, or after its script was removed.
        """
        if not entry.append:
            value = self._document.get_value(entry.keys)
            is_edited = value is not ABSENT and get_identity(replace(entry, value=value)) not in self._known
            return EditedEntry(entry.keys, compute_fingerprint(value)) if is_edited else None
        if not isinstance(entry.value, dict):
            return None
        if entry.keys not in self._unknown_items:
            self._unknown_items[entry.keys] = _ItemIndex(self._list_unknown_items(entry))
        markers = [*plugin_roots, *sorted(list_strings(entry.value), key=len)[-1:]]
        return self._unknown_items[entry.keys].take_last_match(markers)

    def _list_unknown_items(self, entry: Entry) -> list[EditedEntry]:
        items = self._document.get_value(entry.keys)
        return [
            EditedEntry((*entry.keys, index), key.fingerprint, "\n".join(list_strings(item)))
            for index, item in enumerate(items if isinstance(items, list) else ())
            if (key := get_identity(replace(entry, value=item))) not in self._known
        ]


class _ItemIndex:
    """List items by the words in them, so that a marker is compared only with the items that have its rarest word."""

    def __init__(self, items: list[EditedEntry]) -> None:
        self._items = dict(enumerate(items))
        self._indexes_by_word: defaultdict[str, list[int]] = defaultdict(list)
        for index, item in self._items.items():
            for word in set(_WORD.findall(item.text)):
                self._indexes_by_word[word].append(index)
        self._matches: dict[str, list[int]] = {}

    def take_last_match(self, markers: Iterable[str]) -> EditedEntry | None:
        """Remove and return the last item that contains one of `markers`."""
        last_indexes = [indexes[-1] for marker in markers if (indexes := self._find_matches(marker))]
        return self._items.pop(max(last_indexes)) if last_indexes else None

    def _find_matches(self, marker: str) -> list[int]:
        if marker not in self._matches:
            candidates = min((self._indexes_by_word[word] for word in _WORD.findall(marker)), key=len, default=[])
            pattern = rf"{re.escape(marker)}(?![\w.-])"
            self._matches[marker] = [
                index for index in candidates if index in self._items and re.search(pattern, self._items[index].text)
            ]
        indexes = self._matches[marker]
        while indexes and indexes[-1] not in self._items:
            indexes.pop()
        return indexes


def list_missing_parents(document: Document, entries: Iterable[Entry]) -> list[CreatedKey]:
    """Return the containers that inserting `entries` would create."""
    parents: dict[tuple[str, ...], str] = {}
    for entry in entries:
        for depth in range(len(entry.keys) + entry.append):
            parents.setdefault(entry.keys[:depth], entry.path)
    return [CreatedKey(path, keys) for keys, path in parents.items() if document.get_value(keys) is ABSENT]


def compute_outline(document: Document, excluded_keys: tuple[str, ...]) -> str:
    """Return a digest of the key paths that have values. It changes when the user adds a value."""
    leaves = _iterate_leaves(document.get_value(()))
    key_paths = sorted(str(keys) for keys, value in leaves if keys != excluded_keys and value is not ABSENT)
    return compute_digest(compute_fingerprint(key_paths).encode()) if key_paths else _EMPTY_OUTLINE


def remove_unused_keys(document: Document, created_keys: set[CreatedKey], entries: list[Entry]) -> set[CreatedKey]:
    """Remove the created keys that none of `entries` needs, and return those that are still needed.

    A key that the user has come to depend on is neither removed nor returned: it becomes the user's.
    """
    parents = {entry.keys[:depth] for entry in entries for depth in range(len(entry.keys) + 1)}
    needed = {key for key in created_keys if key.keys in parents or (key.outline and entries)}
    # Innermost first, since each removal can leave a parent empty.
    for _, batch in groupby(sorted(created_keys - needed, key=_get_depth_order), _get_depth_order):
        document.remove_values([key.keys for key in batch if _is_unused(document, key)])
    return needed


def list_strings(value: Any) -> list[str]:
    return [leaf for _, leaf in _iterate_leaves(value) if isinstance(leaf, str)]


def _get_depth_order(key: CreatedKey) -> tuple[int, bool]:
    return -len(key.keys), not key.outline


def _is_unused(document: Document, key: CreatedKey) -> bool:
    if (value := document.get_value(key.keys)) is ABSENT:
        return False
    return compute_outline(document, key.keys) in (key.outline, _EMPTY_OUTLINE) if key.outline else value in ({}, [])


def _iterate_leaves(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _iterate_leaves(item, (*keys, key))
    else:
        yield keys, value
