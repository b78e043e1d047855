"""YAML 1.2 with the core schema, parsed into JSON data with source positions.

The data is built from the parser's events, so that parsing stops as soon as a limit is exceeded.
"""

import math
import re
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

from msgspec import Struct, field
from ruamel.yaml import YAML, events
from ruamel.yaml.cyaml import CParser  # type: ignore[attr-defined]
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scanner import Scanner

from portkit.fields import Fields, Keys
from portkit.findings import FatalError, Location, Report
from portkit.formats.syntax import (
    LIMIT,
    MAX_DEPTH,
    SYNTAX,
    ScalarConverter,
    create_depth_error,
    join_surrogates,
    report_duplicate,
)

MAX_CHARACTERS = 1 << 20
MAX_VALUES = 50_000
MAX_TAG_DIRECTIVES = 100

type KeyPredicate = Callable[[Keys], bool]

_KEYWORD_VALUES = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)|[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
)
_MAX_NUMBER_LENGTH = 64
_STRING_TAG = "tag:yaml.org,2002:str"


class ExpandedSize(Struct):
    """The size of the data built so far, with aliases expanded."""

    value_count: int = 0
    copied_character_count: int = 0


def parse_mapping(
    text: str,
    path: str,
    *,
    first_line: int = 1,
    as_text: KeyPredicate = lambda _: False,
    report: Report | None = None,
    convert_scalar: ScalarConverter | None = None,
    size: ExpandedSize | None = None,
) -> Fields:
    """Parse a document that is a mapping or empty.

    A one-line value whose keys satisfy `as_text` keeps its source text, such as `1.10` or `[name]`. `convert_scalar`
    is applied to each unquoted, untagged value. A duplicate key is an error; with a `report` it is a warning, and the
    last value is used. Calls with the same `size` share one limit on expansion.
    """
    if len(text) > MAX_CHARACTERS:
        raise FatalError(LIMIT, Location(path), f"the YAML is longer than {MAX_CHARACTERS:,} characters", "split it")
    if text.count("%TAG") > MAX_TAG_DIRECTIVES:  # The C parser takes quadratic time in their number.
        raise FatalError(
            LIMIT, Location(path), f"the YAML has more than {MAX_TAG_DIRECTIVES} `%TAG` directives", "remove them"
        )
    size = size or ExpandedSize()
    retry_size = ExpandedSize(size.value_count, size.copied_character_count)
    text = text.removeprefix("\ufeff")
    create_builder = partial(_Builder, text, path, first_line, as_text, report, convert_scalar)
    try:
        return create_builder(size, iter(CParser(text).get_event, None)).build_document()
    except YAMLError, UnicodeError:
        pass  # The C parser rejects some valid YAML, such as `[Bash(git add:*)]`.
    pure_parser = YAML(typ="base", pure=True)
    pure_parser.Scanner = _DepthLimitedScanner
    try:
        return create_builder(retry_size, pure_parser.parse(text)).build_document()
    except RecursionError:
        raise create_depth_error(Location(path, first_line)) from None
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        # ruamel raises the built-in exceptions for invalid escapes and `%YAML` directives.
        raise _create_syntax_error(error, text, path, first_line) from None
    finally:
        size.value_count = max(size.value_count, retry_size.value_count)
        size.copied_character_count = max(size.copied_character_count, retry_size.copied_character_count)


def resolve_scalar(plain: str) -> Any:
    """Return the value of an unquoted scalar. A number that JSON cannot represent remains a string."""
    if plain in _KEYWORD_VALUES:
        return _KEYWORD_VALUES[plain]
    if plain[0] > "9" or len(plain) > _MAX_NUMBER_LENGTH or not (number := _NUMBER.fullmatch(plain)):
        return plain
    if number["decimal"] or number["based"]:
        return int(plain, 10 if number["decimal"] else 0)
    return float(plain) if math.isfinite(float(plain)) else plain


def _create_syntax_error(error: Exception, text: str, path: str, first_line: int) -> FatalError:
    if mark := getattr(error, "problem_mark", None):
        location = Location(path, mark.line + first_line, mark.column + 1)
    else:
        location = Location(path, text.count("\n", 0, getattr(error, "position", 0)) + first_line)
    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
    hint = (
        "indent with spaces"
        if "'\\t'" in problem
        else "check the indentation, and quote text that contains `: ` or `*`"
    )
    return _explain_error(text, location, f"not valid YAML: {problem}", hint)


def _explain_error(text: str, location: Location, problem: str, hint: str) -> FatalError:
    if "\xa0" in text:
        problem, hint = f"{problem}; the file contains no-break spaces", "replace them with plain spaces"
    return FatalError(SYNTAX, location, problem, hint)


@lru_cache(maxsize=4096)
def _intern_value[Value](value: Value) -> Value:
    """Most keys and positions recur in every header of a plugin, and copies would take more memory than the data."""
    return value


def _get_merge_sources(value: Any) -> list[dict[str, Any]] | None:
    items = value if isinstance(value, list) else [value]
    return items if all(isinstance(item, dict) for item in items) else None


class _DepthLimitedScanner(Scanner):
    """The scanner runs ahead of the builder's depth check, at a cost per token that grows with the depth."""

    def fetch_flow_collection_start(self, *args: Any, **kwargs: Any) -> None:
        if self.flow_level > MAX_DEPTH:
            raise RecursionError
        super().fetch_flow_collection_start(*args, **kwargs)


class _Builder(Struct):
    text: str
    path: str
    first_line: int
    as_text: KeyPredicate
    report: Report | None
    convert_scalar: ScalarConverter | None
    size: ExpandedSize
    stream: Iterator[Any]
    positions: dict[Keys, tuple[int, int]] = field(default_factory=dict)
    anchors: dict[str, Any] = field(default_factory=dict)
    last_event: Any = None

    def build_document(self) -> Fields:
        data = None
        for event in self.stream:
            if type(event) is not events.DocumentStartEvent:
                continue
            root = next(self.stream)
            value = self.build_value(root, ())
            if value is not None and data is not None:
                raise FatalError(
                    SYNTAX, self.get_location(event), "a second YAML document starts here", "remove the `---` line"
                )
            if value is not None and not isinstance(value, dict):
                raise _explain_error(
                    self.text, self.get_location(root), "the YAML is not a mapping", "write it as `key: value` lines"
                )
            data = data if value is None else value
        return Fields(data or {}, self.path, self.positions)

    def get_location(self, event: Any) -> Location:
        return Location(self.path, *self.get_position(event))

    def get_position(self, event: Any) -> tuple[int, int]:
        mark = event.start_mark
        position: tuple[int, int] = _intern_value((mark.line + self.first_line, mark.column + 1))
        return position

    def build_value(self, event: Any, keys: Keys) -> Any:
        kind = type(event)
        self.last_event = event
        if kind is events.AliasEvent:
            if event.anchor not in self.anchors:
                problem = f"`*{event.anchor}` is read as an alias, but nothing before it has that anchor"
                raise FatalError(SYNTAX, self.get_location(event), problem, "quote text that starts with `*`")
            return self.expand_alias(self.anchors[event.anchor], event, len(keys))
        self.check_limits(event, len(keys))
        if (tag := event.tag) and not tag.startswith("tag:yaml.org,"):
            raise FatalError(
                SYNTAX, self.get_location(event), "a value that starts with `!` is read as a tag", "quote it"
            )
        if kind is events.ScalarEvent:
            value = self.build_string(event) if event.style or tag == _STRING_TAG else resolve_scalar(event.value)
            if self.convert_scalar and not event.style and not tag:
                value = self.convert_scalar(event.value, value)
        else:
            value = self.build_mapping(keys) if kind is events.MappingStartEvent else self.build_sequence(keys)
        if not isinstance(value, str) and value is not None and keys and self.as_text(keys):
            value = self.get_source_text(event, value)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def build_string(self, event: Any) -> str:
        text: str = event.value
        return join_surrogates(text, self.get_location(event)) if event.style == '"' and not text.isascii() else text

    def build_sequence(self, keys: Keys) -> list[Any]:
        items: list[Any] = []
        while type(event := next(self.stream)) is not events.SequenceEndEvent:
            item_keys = _intern_value((*keys, len(items)))
            self.positions[item_keys] = self.get_position(event)
            items.append(self.build_value(event, item_keys))
        self.last_event = event
        return items

    def build_mapping(self, keys: Keys) -> dict[str, Any]:
        data: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while type(event := next(self.stream)) is not events.MappingEndEvent:
            if type(event) is not events.ScalarEvent:
                raise FatalError(
                    SYNTAX, self.get_location(event), "a key must be text", "quote text that starts with `{` or `[`"
                )
            key = self.build_string(event) if event.style else event.value
            if key in data:
                self.report_duplicate_key(event)
            item_keys = _intern_value((*keys, key))
            self.positions[item_keys] = self.get_position(event)
            value = self.build_value(next(self.stream), item_keys)
            if key == "<<" and not event.style and (bases := _get_merge_sources(value)) is not None:
                merged = {name: item for base in reversed(bases) for name, item in base.items()}
            else:
                data[sys.intern(key)] = value
        self.last_event = event
        return merged | data if merged else data

    def get_source_text(self, first: Any, value: Any) -> Any:
        if type(first) is events.ScalarEvent:
            return first.value
        if first.flow_style and first.start_mark.line == self.last_event.end_mark.line:
            return self.text[first.start_mark.index : self.last_event.end_mark.index]
        return value

    def report_duplicate_key(self, key: Any) -> None:
        if self.report is None:
            raise FatalError(SYNTAX, self.get_location(key), f"`{key.value}` is written twice", "merge the two")
        report_duplicate(self.report, self.get_location(key), key.value)

    def expand_alias(self, value: Any, alias: Any, depth: int) -> Any:
        self.check_limits(alias, depth, len(value) if isinstance(value, str) else 0)
        if isinstance(value, dict):
            self.size.copied_character_count += sum(map(len, value))
            return {key: self.expand_alias(item, alias, depth + 1) for key, item in value.items()}
        return [self.expand_alias(item, alias, depth + 1) for item in value] if isinstance(value, list) else value

    def check_limits(self, event: Any, depth: int, copied_characters: int = 0) -> None:
        self.size.value_count += 1
        self.size.copied_character_count += copied_characters
        if depth > MAX_DEPTH:
            raise create_depth_error(self.get_location(event))
        if self.size.value_count > MAX_VALUES or self.size.copied_character_count > MAX_CHARACTERS:
            problem = f"the YAML expands to more than {MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            raise FatalError(LIMIT, self.get_location(event), problem, "use fewer values and aliases")
