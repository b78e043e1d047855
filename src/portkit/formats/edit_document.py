"""A JSON or TOML file being edited. The result of each batch of edits is parsed and verified."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from itertools import takewhile
from typing import Any, NamedTuple, Protocol

from portkit.fields import Keys
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
lazy from portkit.formats import edit_json, edit_toml

UNEDITABLE = DiagnosticRule(
    "config-shape",
    Severity.ERROR,
    "A client's config file parses, but portkit cannot add or remove its entry without changing something else: a key "
    "has a value of another type, is duplicated, or uses a layout that portkit does not edit.",
)

ABSENT: Any = sentinel("ABSENT")

_encode_canonical_json = json.JSONEncoder(sort_keys=True, default=str).encode


class Editor(Protocol):
    """No key path in a batch is a prefix of another."""

    def parse_data(self, text: str, path: str) -> dict[str, Any]: ...
    def reparse_data(self, text: str, path: str) -> dict[str, Any]: ...
    def insert_values(self, text: str, values: Mapping[Keys, Any]) -> str: ...
    def remove_values(self, text: str, key_paths: Iterable[Keys]) -> str: ...
    def is_blank(self, text: str) -> bool: ...


class Insertion(NamedTuple):
    """Sets the absent key at `keys`, or with `append`, adds an item to the list there."""

    keys: Keys
    value: Any
    append: bool = False


def compute_fingerprint(value: Any) -> str:
    """Return a string that is equal for equal data, in any key order. Unlike `==`, it distinguishes `true` from `1`."""
    return _encode_canonical_json(value)


class Document:
    """Each edit takes time linear in the size of the file, so batch them. A rejected edit invalidates the document."""

    def __init__(self, text: str, path: str) -> None:
        self.text = text
        self.path = path
        self._editor: Editor = edit_toml if path.endswith(".toml") else edit_json
        self._data = self._editor.parse_data(text, path)
        self._item_indexes: dict[Keys, dict[str, list[int]]] = {}

    def get_value(self, keys: Keys) -> Any:
        """Return the value, or `ABSENT`. For empty `keys`, `ABSENT` means that the file has no root object."""
        return ABSENT if not keys and self._editor.is_blank(self.text) else _get_value(self._data, keys)

    def find_items(self, keys: Keys, value: Any) -> list[int]:
        """Return the indexes of the items equal to `value` in the list at `keys`."""
        if keys not in self._item_indexes:
            indexes = self._item_indexes[keys] = {}
            for index, item in enumerate(items if isinstance(items := self.get_value(keys), list) else ()):
                indexes.setdefault(compute_fingerprint(item), []).append(index)
        return self._item_indexes[keys].get(compute_fingerprint(value), [])

    def insert_values(self, insertions: Iterable[Insertion]) -> None:
        values: dict[Keys, Any] = {}
        for keys, value, append in insertions:
            parent, value = self._get_parent(keys), deepcopy(value)
            if keys[-1] not in parent:
                value = parent[keys[-1]] = [value] if append else value
            elif not append:
                raise self._create_error(keys, "is given two values")
            elif isinstance(items := parent[keys[-1]], list):
                keys = (*keys, len(items))
                items.append(value)
            else:
                raise self._create_error(keys, "is not a list")
            values[keys] = value
        # An insertion inside another has already changed that one's value.
        if outermost := {keys: values[keys] for keys in _select_outermost(values)}:
            self._commit_text(self._editor.insert_values(self.text, outermost), list(outermost))

    @property
    def can_replace_items(self) -> bool:
        """In TOML, an item of a list can span several tables."""
        return not self.path.endswith(".toml")

    def replace_items(self, values: Mapping[Keys, Any]) -> None:
        """Replace list items, whose key paths end with an index, without moving the others."""
        for keys, value in values.items():
            _get_value(self._data, keys[:-1])[keys[-1]] = value
        if values:
            self._commit_text(edit_json.replace_items(self.text, values), list(values))

    def reorder_items(self, orders: Mapping[Keys, Sequence[Any]]) -> None:
        """Permute the listed keys or indexes of each container among their positions. Needs `can_replace_items`."""
        for depth in sorted(set(map(len, orders)), reverse=True):
            batch = {keys: order for keys, order in orders.items() if len(keys) == depth}
            for keys, order in batch.items():
                if isinstance(items := _get_value(self._data, keys), list):
                    for index, item in zip(sorted(order), [items[index] for index in order], strict=True):
                        items[index] = item
            self._commit_text(edit_json.reorder_items(self.text, batch), list(batch))

    def remove_values(self, key_paths: Iterable[Keys]) -> None:
        """List indexes in `key_paths` refer to the document before the call."""
        if not (outermost := _select_outermost(dict.fromkeys(key_paths))):
            return
        removed: defaultdict[Keys, set[Any]] = defaultdict(set)
        for keys in filter(None, outermost):
            removed[keys[:-1]].add(keys[-1])
        for parent_keys, last_keys in removed.items():
            parent = _get_value(self._data, parent_keys)
            if isinstance(parent, list):
                parent[:] = [item for index, item in enumerate(parent) if index not in last_keys]
            else:
                for key in last_keys:
                    del parent[key]
        self._commit_text(self._editor.remove_values(self.text, outermost), outermost)

    def _get_parent(self, keys: Keys) -> dict[Any, Any]:
        parent: dict[Any, Any] = self._data
        for depth, key in enumerate(keys[:-1], 1):
            parent = parent.setdefault(key, {})
            if not isinstance(parent, dict):
                raise self._create_error(keys[:depth], "is not a mapping")
        return parent

    def _commit_text(self, text: str, edited_paths: list[Keys]) -> None:
        expected = self._data
        try:
            actual = self._editor.reparse_data(text, self.path)
        except FatalError:
            raise self._create_error(_find_common_prefix(edited_paths), "cannot be edited in this layout") from None
        # A TOML table without its own header disappears with its last key, and an array of tables with its last table.
        for keys in edited_paths:
            for depth in range(len(keys) - 1, 0, -1):
                if _get_value(expected, keys[:depth]) in ({}, []) and _get_value(actual, keys[:depth]) is ABSENT:
                    del _get_value(expected, keys[: depth - 1])[keys[depth - 1]]
        if compute_fingerprint(actual) != compute_fingerprint(expected):
            raise self._create_error(_find_difference(expected, actual), "cannot be edited in this layout")
        self.text, self._data, self._item_indexes = text, actual, {}

    def _create_error(self, keys: Keys, problem: str) -> FatalError:
        name = ".".join(key for key in keys if isinstance(key, str))
        message = f"`{name}` {problem}" if name else f"this file {problem}"
        return FatalError(UNEDITABLE, Location(self.path), message, "define it once, in the standard form")


def _get_value(data: Any, keys: Keys) -> Any:
    for key in keys:
        if not isinstance(data, dict) or key not in data:
            return ABSENT
        data = data[key]
    return data


def _select_outermost(key_paths: Mapping[Keys, object]) -> list[Keys]:
    return [keys for keys in key_paths if not any(keys[:length] in key_paths for length in range(len(keys)))]


def _find_common_prefix(key_paths: list[Keys]) -> Keys:
    return tuple(keys[0] for keys in takewhile(lambda keys: len(set(keys)) == 1, zip(*key_paths, strict=False)))


def _find_difference(expected: Any, actual: Any) -> Keys:
    """Return the key path of the first value that differs."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key in expected | actual:
            left, right = expected.get(key, ABSENT), actual.get(key, ABSENT)
            if compute_fingerprint(left) != compute_fingerprint(right):
                return (key, *_find_difference(left, right))
    return ()
