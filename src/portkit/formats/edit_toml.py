"""Inserts and removes values in TOML, preserving all other bytes.

tomlkit only formats unusual keys and values: its editing API moves lines between tables if dotted keys are used.
The text must be accepted by `parse_data`. `Document` verifies each batch of edits.
"""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from json.encoder import encode_basestring
from typing import Any

from msgspec import Struct
lazy import tomlkit

from portkit.fields import Keys
from portkit.findings import FatalError, Location
from portkit.formats.edit_text import (
    Item,
    Node,
    Splice,
    append_items,
    append_paragraphs,
    apply_splices,
    detect_newline,
    is_multiline,
    remove_items,
    remove_lines,
    skip_preceding_blanks,
    skip_trailing_blanks,
)
from portkit.formats.emit import format_toml_key
from portkit.formats.syntax import SYNTAX, create_depth_error, exceeds_depth

_TOKEN = re.compile(
    r"""\#[^\r\n]* | [\[\]{}=,]
    | \"\"\"(?:[^\\]|\\.)*?\"{3,5} | '''.*?'{3,5} | "(?:[^"\\]|\\.)*" | '[^']*'
    | \d{4}-\d\d-\d\d\ \d[\w:.+-]* | [^\s\[\]{}=,\#"']+""",
    re.VERBOSE | re.DOTALL,
)
_BEFORE_COMMENT = re.compile(r"[ \t]*+(?=#)")
_LINE_END = re.compile(r"\r?\n|\Z")
type _TokenStream = Iterator[re.Match[str]]


class _Statement(Struct, frozen=True):
    """A table header (no `value`) or an assignment. `keys` is the full key path, and `table` that of its header."""

    table: Keys
    keys: Keys
    start: int
    end: int
    value: Node | None = None


def parse_data(text: str, path: str) -> dict[str, Any]:
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise FatalError(SYNTAX, Location(path, error.lineno, error.colno), f"not valid TOML: {error.msg}") from None
    except ValueError:
        raise FatalError(SYNTAX, Location(path), "not valid TOML: an integer has too many digits") from None
    except RecursionError:
        raise create_depth_error(Location(path)) from None
    if exceeds_depth(data):
        raise create_depth_error(Location(path))
    return data


reparse_data = parse_data


def is_blank(text: str) -> bool:
    """An empty file is an empty table, so there is never a root to create."""
    return False


def insert_values(text: str, values: Mapping[Keys, Any]) -> str:
    """Set absent keys, creating their parent tables. A last key that is an integer appends to an existing array."""
    statements, newline = list(_scan_statements(text)), detect_newline(text)
    containers = dict(_iterate_inline_containers(statements))
    table_ends = {statement.table: statement.end for statement in statements}
    existing_keys = {prefix for statement in statements for prefix in _list_prefixes(statement.keys)} | {()}

    inline_items: defaultdict[Keys, list[str]] = defaultdict(list)
    assignments: defaultdict[Keys, list[str]] = defaultdict(list)
    new_tables: defaultdict[Keys, list[str]] = defaultdict(list)
    array_tables: list[str] = []
    for keys, value in values.items():
        parent = keys[:-1]
        if container := _find_longest_prefix(parent, containers):
            item = (
                _format_value(value) if isinstance(keys[-1], int) else _format_assignment(keys[len(container) :], value)
            )
            inline_items[container].append(item)
        elif isinstance(value, dict) and isinstance(keys[-1], int):
            array_tables.append(_format_array_table(parent, value))
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            array_tables += [_format_array_table(keys, item) for item in value]
        elif isinstance(value, dict):
            new_tables[keys] += _format_assignments(value)
        elif parent not in existing_keys:
            new_tables[parent].append(_format_assignment(keys[-1:], value))
        else:
            table = _find_longest_prefix(parent, table_ends)
            assignments[table].append(_format_assignment(keys[len(table) :], value))

    splices = [
        append_items(text, containers[keys], items, "  " if is_multiline(text, containers[keys]) else None, newline)
        for keys, items in inline_items.items()
    ]
    for table, lines in assignments.items():
        if table in table_ends and (line_end := _LINE_END.search(text, table_ends[table])):
            splices.append(Splice(line_end.start(), line_end.start(), newline + newline.join(lines)))
        else:
            splices.append(Splice(0, 0, newline.join(lines) + newline * (2 if text else 1)))
    paragraphs = ["\n".join([f"[{_format_key(keys)}]", *lines]) for keys, lines in new_tables.items()]
    return append_paragraphs(apply_splices(text, splices), paragraphs + array_tables)


def remove_values(text: str, key_paths: Iterable[Keys]) -> str:
    removed_keys, newline = set(key_paths), detect_newline(text)

    def is_removed(keys: Keys) -> bool:
        return not removed_keys.isdisjoint(_list_prefixes(keys))

    statements = list(_scan_statements(text))
    spans, splices = [], []
    for statement in (statement for statement in statements if is_removed(statement.keys)):
        comments = _find_comments(text[statement.start : statement.end])
        if blanks := _BEFORE_COMMENT.match(text, statement.end):
            splices.append(Splice(statement.start, blanks.end(), newline.join([*comments, ""])))
        elif comments:
            splices.append(Splice(statement.start, statement.end, newline.join(comments)))
        else:
            start, end = skip_preceding_blanks(text, statement.start), skip_trailing_blanks(text, statement.end)
            spans.append((start, end, 1 if statement.value else 2))
    for keys, container in _iterate_inline_containers(statements):
        if not is_removed(keys):
            indexes = {index for index, item in enumerate(container.items) if is_removed(keys + item.keys)}
            splices += remove_items(text, container, indexes, _find_comments, newline)
    return remove_lines(text, spans, splices)


def _list_prefixes(keys: Keys) -> list[Keys]:
    """Return the non-empty prefixes of `keys`, longest first."""
    return [keys[:length] for length in range(len(keys), 0, -1)]


def _find_longest_prefix(keys: Keys, candidates: Collection[Keys]) -> Keys:
    return next((prefix for prefix in _list_prefixes(keys) if prefix in candidates), ())


def _iterate_inline_containers(members: Iterable[_Statement | Item], parent: Keys = ()) -> Iterator[tuple[Keys, Node]]:
    for member in members:
        if member.value and member.value.content_end:
            yield parent + member.keys, member.value
            yield from _iterate_inline_containers(member.value.items, parent + member.keys)


def _format_array_table(keys: Keys, table: Mapping[str, Any]) -> str:
    return "\n".join([f"[[{_format_key(keys)}]]", *_format_assignments(table)])


def _format_assignments(table: Mapping[str, Any]) -> list[str]:
    return [_format_assignment((key,), value) for key, value in table.items()]


def _format_assignment(keys: Keys, value: Any) -> str:
    return f"{_format_key(keys)} = {_format_value(value)}"


def _format_key(keys: Keys) -> str:
    return ".".join(format_toml_key(str(key)) for key in keys)


def _format_value(value: Any) -> str:
    if isinstance(value, dict):
        assignments = ", ".join(_format_assignments(value))
        return f"{{ {assignments} }}" if value else "{}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_format_value, value)) + "]"
    if value is None:
        message = "a plugin's setting or server has a null value, which TOML cannot represent"
        raise FatalError(SYNTAX, None, message, "remove it")
    if isinstance(value, str) and value.isprintable():
        return encode_basestring(value)
    return json.dumps(value) if isinstance(value, int) else str(tomlkit.item(value).as_string())


def _find_comments(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if token.startswith("#")]


def _scan_statements(text: str) -> Iterator[_Statement]:
    stream = _TOKEN.finditer(text)
    table: Keys = ()
    last_indexes: dict[Keys, int] = {}  # by array of tables
    for token in stream:
        if token[0] == "[":
            end = next(bracket for bracket in stream if bracket[0] == "]").end()
            if is_array := text.startswith("[[", token.start()):
                end = next(stream).end()
            *parents, name = _parse_key(text[token.start() : end].strip("[]"))
            table = ()
            for key in parents:  # An array's name refers to its last table.
                table += (key,)
                table += (last_indexes[table],) if table in last_indexes else ()
            table += (name,)
            if is_array:
                last_indexes[table] = last_indexes.get(table, -1) + 1
                table += (last_indexes[table],)
            yield _Statement(table, table, token.start(), end)
        elif not token[0].startswith("#"):
            item = _scan_assignment(text, token, stream)
            yield _Statement(table, table + item.keys, item.start, item.value.end, item.value)


def _scan_assignment(text: str, first: re.Match[str], stream: _TokenStream) -> Item:
    equals = next(token for token in stream if token[0] == "=")
    keys = _parse_key(text[first.start() : equals.start()])
    return Item(keys, first.start(), _scan_value(text, next(stream), stream))


def _scan_value(text: str, first: re.Match[str], stream: _TokenStream) -> Node:
    if first[0] not in ("{", "["):
        return Node(first.start(), first.end())
    node = Node(first.start(), first.end(), first.end())
    while (token := next(stream))[0] not in ("}", "]"):
        node.content_end = token.end()
        if token[0] == ",":
            node.items[-1].comma = token.start()
        elif not token[0].startswith("#"):
            if first[0] == "{":
                node.items.append(_scan_assignment(text, token, stream))
            else:
                node.items.append(Item((len(node.items),), token.start(), _scan_value(text, token, stream)))
            node.content_end = node.items[-1].value.end
    node.end = token.end()
    return node


def _parse_key(source_text: str) -> Keys:
    keys: list[str] = []
    value = tomllib.loads(f"{source_text} = 0")
    while value:
        ((key, value),) = value.items()
        keys.append(key)
    return tuple(keys)
