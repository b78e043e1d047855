"""Inserts and removes values in JSON with comments, preserving all other bytes.

The text must be accepted by `parse_data`. `Document` verifies each batch of edits.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from portkit.fields import Keys
from portkit.formats import jsonc
from portkit.formats.edit_text import (
    Item,
    Node,
    Splice,
    append_items,
    apply_splices,
    detect_newline,
    get_indent,
    is_multiline,
    remove_items,
    skip_preceding_blanks,
)
from portkit.formats.syntax import exceeds_depth

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_NEXT_BRACKET = re.compile(rf'(?:[^"/{{}}\[\]]++|{_STRING.pattern}|//[^\r\n]*+|/\*(?s:.*?)\*/)*+([{{}}\[\]])')


def parse_data(text: str, path: str) -> dict[str, Any]:
    """msgspec accepts a subset of what `jsonc` does, and is many times faster."""
    with suppress(msgspec.DecodeError, RecursionError):
        if len(text) <= jsonc.MAX_CHARACTERS and not exceeds_depth(data := msgspec.json.decode(text, type=dict)):
            return data
    return jsonc.parse_object(text, path).data


def reparse_data(text: str, path: str) -> dict[str, Any]:
    """Parse edited text. Its limits were checked before the edit, and the standard parser is many times faster."""
    try:
        return dict(json.loads(text))
    except ValueError:
        return parse_data(text, path)


def is_blank(text: str) -> bool:
    return _get_token(text, 0).kind == "end"


def insert_values(text: str, values: Mapping[Keys, Any]) -> str:
    """Set absent keys, creating their parent objects. A last key that is an integer appends to an existing array."""
    newline = detect_newline(text)
    if is_blank(text):
        text = "{}" + newline + text
    index = _ContainerIndex(text)
    additions: defaultdict[Keys, dict[str | int, Any]] = defaultdict(dict)
    for keys, value in values.items():
        depth = next(depth for depth in range(len(keys)) if index.find_item(keys[: depth + 1]) is None)
        parent = additions[keys[:depth]]
        for key in keys[depth:-1]:
            parent = parent.setdefault(key, {})
        parent[keys[-1]] = value

    root = index.get_container(())
    expands_empty_containers = is_multiline(text, root) or not root.items
    root_indent = _get_indent_unit(text, root)
    splices = []
    for keys, members in additions.items():
        container = index.get_container(keys)
        is_expanded = expands_empty_containers and container.end - container.start == 2
        indent_unit = root_indent if is_expanded or is_multiline(text, container) else None
        items = [
            (f"{_format_value(key, None)}: " if isinstance(key, str) else "") + _format_value(value, indent_unit)
            for key, value in members.items()
        ]
        splices.append(append_items(text, container, items, indent_unit, newline))
    return apply_splices(text, splices)


def replace_items(text: str, values: Mapping[Keys, Any]) -> str:
    """Replace existing array items, formatted as `insert_values` would. Comments inside an item move before it."""
    index, newline = _ContainerIndex(text), detect_newline(text)
    root_indent, splices = _get_indent_unit(text, index.get_container(())), []
    for keys, value in values.items():
        item = index.get_container(keys[:-1]).items[int(keys[-1])]
        starts_line = text.endswith("\n", 0, skip_preceding_blanks(text, item.start))
        indent_unit = root_indent if starts_line else None
        lines = [*_find_comments(text[item.start : item.value.end]), *_format_value(value, indent_unit).split("\n")]
        separator = newline + get_indent(text, item.start) if len(lines) > 1 else ""
        splices.append(Splice(item.start, item.value.end, separator.join(lines)))
    return apply_splices(text, splices)


def reorder_items(text: str, orders: Mapping[Keys, Sequence[str | int]]) -> str:
    """Permute the listed items of each container among their positions. No container may be inside another."""
    index, splices = _ContainerIndex(text), list[Splice]()
    for keys, order in orders.items():
        items = {item.keys[0]: item for item in index.get_container(keys).items}
        spans = [(items[key].start, items[key].value.end) for key in order]
        splices += (Splice(*old, text[slice(*new)]) for old, new in zip(sorted(spans), spans, strict=True))
    return apply_splices(text, splices)


def remove_values(text: str, key_paths: Iterable[Keys]) -> str:
    """An empty key path removes the empty object that `insert_values` added to a blank file."""
    index, newline = _ContainerIndex(text), detect_newline(text)
    removed: defaultdict[Keys, set[int]] = defaultdict(set)
    for keys in key_paths:
        if not keys:
            return re.sub(r"\A\{\}(\r?\n)?", "", text)
        if (item_index := index.find_item(keys)) is not None:
            removed[keys[:-1]].add(item_index)
    splices: list[Splice] = []
    for keys, indexes in removed.items():
        splices += remove_items(text, index.get_container(keys), indexes, _find_comments, newline)
    return apply_splices(text, splices)


class _ContainerIndex:
    """The containers in `text` by key path. Each is scanned on first use."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._containers: dict[Keys, Node] = {}
        self._item_indexes: dict[Keys, int] = {}
        self._add_container((), _get_token(text, 0).start)

    def get_container(self, keys: Keys) -> Node:
        if keys not in self._containers:
            self._add_container(keys, self.get_container(keys[:-1]).items[self._item_indexes[keys]].value.start)
        return self._containers[keys]

    def find_item(self, keys: Keys) -> int | None:
        """Return the item's index in its container. Of duplicate keys, this is the last."""
        self.get_container(keys[:-1])
        return self._item_indexes.get(keys)

    def _add_container(self, keys: Keys, start: int) -> None:
        container = self._containers[keys] = _scan_container(self._text, start)
        self._item_indexes |= {keys + item.keys: index for index, item in enumerate(container.items)}


def _get_indent_unit(text: str, root: Node) -> str:
    return (root.items and get_indent(text, root.items[-1].start)) or "  "


def _format_value(value: Any, indent_unit: str | None) -> str:
    """Some clients strip comments even inside strings, so slashes are escaped where they would start one."""

    def escape_slashes(string: re.Match[str]) -> str:
        return string[0].replace("/", "\\/") if "//" in string[0] or "/*" in string[0] else string[0]

    text = json.dumps(value, ensure_ascii=False, indent=indent_unit)
    return _STRING.sub(escape_slashes, text) if "//" in text or "/*" in text else text


def _find_comments(text: str) -> list[str]:
    tokens = jsonc.iterate_tokens(text) if "//" in text or "/*" in text else ()
    return [text[token.start : token.end] for token in tokens if token.kind == "comment"]


def _scan_container(text: str, start: int) -> Node:
    """Return the object or array at `start`, with the spans of its direct items."""
    node = Node(start, start + 1, start + 1)
    while (token := next(jsonc.iterate_tokens(text, node.content_end))).kind not in ("}", "]", "end"):
        node.content_end = token.end
        if token.kind == ",":
            node.items[-1].comma = token.start
        elif token.kind != "comment":
            key, value = len(node.items), token
            if text[start] == "{":
                key, colon = json.loads(text[token.start : token.end]), _get_token(text, token.end)
                value = _get_token(text, colon.end)
            node.content_end = _find_container_end(text, value.start) if value.kind in ("{", "[") else value.end
            node.items.append(Item((key,), token.start, Node(value.start, node.content_end)))
    node.end = token.end
    return node


def _get_token(text: str, start: int) -> jsonc.Token:
    return next(token for token in jsonc.iterate_tokens(text, start) if token.kind != "comment")


def _find_container_end(text: str, start: int) -> int:
    depth = 0
    for bracket in _NEXT_BRACKET.finditer(text, start):
        depth += 1 if bracket[1] in "{[" else -1
        if not depth:
            break
    return bracket.end()
