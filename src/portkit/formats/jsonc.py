"""JSON with comments and trailing commas, parsed into data with source positions."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import Struct

from portkit.fields import Fields, Keys, LazyPositions, Positions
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

MAX_CHARACTERS = 16 << 20

_TOKEN = r"""(?x)[ \t\r\n\ufeff]*+(?:
      (?P<string>"(?:[^"\\\n]++|\\.)*+")
    | (?P<punctuation>[{}\[\]:,])
    | (?P<literal>-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?|true|false|null)
    | (?P<comment>//[^\r\n]*+|/\*(?s:.*?)\*/)
    | (?P<end>\Z)
    | (?P<invalid>(?s:.+))
    )"""


class Token(Struct, frozen=True):
    """`kind` is one of the punctuation characters `{}[]:,`, or `string`, `literal`, `comment`, `invalid` or `end`."""

    kind: str
    start: int
    end: int


def iterate_tokens(text: str, start: int = 0) -> Iterator[Token]:
    """Yield the tokens from offset `start`. An `invalid` token spans the rest of `text`; the last token is `end`."""
    for match in re.compile(_TOKEN).finditer(text, start):
        group = str(match.lastgroup)
        yield Token(match[group] if group == "punctuation" else group, *match.span(group))
        if group == "end":
            return


def parse_object(
    text: str, path: str, *, report: Report | None = None, convert_scalar: ScalarConverter | None = None
) -> Fields:
    """Parse an object or a blank file. Of duplicate keys the last is used, with a warning in `report`.

    `convert_scalar` is applied to each number, boolean and null.
    """
    if len(text) > MAX_CHARACTERS:
        raise FatalError(LIMIT, Location(path), f"the JSON is longer than {MAX_CHARACTERS:,} characters", "split it")
    text = text.removeprefix("\ufeff")
    # `json` is ten times as fast. `_Parser` supplies the positions when needed, and handles whatever it may report.
    with suppress(ValueError, RecursionError):
        tree = json.loads(text, object_pairs_hook=tuple, parse_int=_Number, parse_float=_Number, parse_constant=_Number)
        if type(tree) is tuple and "\\ud" not in text and "\\uD" not in text:
            return Fields(_build_value(tree, convert_scalar, 0), path, LazyPositions(partial(_find_positions, text)))
    return _Parser(text, path, report, convert_scalar).parse_document()


class _Number(str):
    """The source text of a number."""

    __slots__ = ()


def _build_value(node: Any, convert_scalar: ScalarConverter | None, depth: int) -> Any:
    """A tuple has the members of an object. Raises `ValueError` for anything that `_Parser` would report."""
    if depth > MAX_DEPTH:
        raise ValueError("too deep")
    if type(node) is str:
        return node
    if type(node) is list:
        return [_build_value(item, convert_scalar, depth + 1) for item in node]
    if type(node) is tuple:
        if len(data := {key: _build_value(item, convert_scalar, depth + 1) for key, item in node}) < len(node):
            raise ValueError("duplicate key")
        return data
    source_text = str(node) if type(node) is _Number else json.dumps(node)
    if isinstance(value := json.loads(source_text), float) and not math.isfinite(value):
        raise ValueError("not finite")
    return convert_scalar(source_text, value) if convert_scalar else value


def _find_positions(text: str) -> Positions:
    return _Parser(text, "", None, None).parse_document().positions


class _Parser:
    def __init__(self, text: str, path: str, report: Report | None, convert_scalar: ScalarConverter | None) -> None:
        self.text = text
        self.path = path
        self.report = report
        self.convert_scalar = convert_scalar
        self.stream = (token for token in iterate_tokens(text) if token.kind != "comment")
        self.token = next(self.stream)
        self.positions: dict[Keys, tuple[int, int]] = {}
        self.line, self.line_start, self.scanned_offset = 1, 0, 0

    def parse_document(self) -> Fields:
        if self.token.kind not in ("{", "end"):
            raise self.create_error("an object, starting with `{`")
        data = self.parse_value(()) if self.token.kind == "{" else {}
        if self.token.kind != "end":
            raise self.create_error("the end of the file")
        return Fields(data, self.path, self.positions)

    def get_position(self) -> tuple[int, int]:
        start = self.token.start
        if newline_count := self.text.count("\n", self.scanned_offset, start):
            self.line += newline_count
            self.line_start = self.text.rfind("\n", self.scanned_offset, start) + 1
        self.scanned_offset = start
        return self.line, start - self.line_start + 1

    def get_location(self) -> Location:
        return Location(self.path, *self.get_position())

    def create_error(self, expected_text: str) -> FatalError:
        found = self.text[self.token.start : self.token.start + 1]  # Only one character: the rest may be a secret.
        problem = f"not valid JSON: expected {expected_text}, found " + (
            f"`{found}`" if found else "the end of the file"
        )
        return FatalError(SYNTAX, self.get_location(), problem, "look for a missing comma, bracket or double quote")

    def accept_token(self, kind: str) -> bool:
        if is_accepted := self.token.kind == kind:
            self.token = next(self.stream)
        return is_accepted

    def iterate_members(self, closing_bracket: str) -> Iterator[None]:
        while not self.accept_token(closing_bracket):
            yield
            if not self.accept_token(",") and self.token.kind != closing_bracket:
                raise self.create_error(f"`,` or `{closing_bracket}`")

    def parse_value(self, keys: Keys) -> Any:
        if len(keys) > MAX_DEPTH:
            raise create_depth_error(self.get_location())
        if self.accept_token("{"):
            return self.parse_object(keys)
        if self.accept_token("["):
            return self.parse_array(keys)
        if self.token.kind not in ("string", "literal"):
            raise self.create_error("a value")
        return self.parse_scalar()

    def parse_array(self, keys: Keys) -> list[Any]:
        items: list[Any] = []
        for _ in self.iterate_members("]"):
            item_keys = (*keys, len(items))
            self.positions[item_keys] = self.get_position()
            items.append(self.parse_value(item_keys))
        return items

    def parse_object(self, keys: Keys) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for _ in self.iterate_members("}"):
            if self.token.kind != "string":
                raise self.create_error("a key in double quotes")
            position = self.get_position()
            key = self.parse_scalar()
            if key in data and self.report is not None:
                report_duplicate(self.report, Location(self.path, *position), key)
            if not self.accept_token(":"):
                raise self.create_error("`:`")
            self.positions[*keys, key] = position
            data[key] = self.parse_value((*keys, key))
        return data

    def parse_scalar(self) -> Any:
        source_text = self.text[self.token.start : self.token.end]
        is_plain_text = source_text[0] == '"' and "\\" not in source_text and source_text.isprintable()
        try:
            value = source_text[1:-1] if is_plain_text else json.loads(source_text)
        except ValueError as error:
            problem = getattr(error, "msg", "the number is too long").removesuffix(" at").lower()
            raise FatalError(
                SYNTAX, self.get_location(), f"not valid JSON: {problem}", r"write `\\` for `\`, `\t` for a tab"
            ) from None
        if isinstance(value, float) and not math.isfinite(value):
            raise self.create_error("a smaller number")
        if "\\u" in source_text:
            value = join_surrogates(value, self.get_location())
        if self.convert_scalar and self.token.kind == "literal":
            value = self.convert_scalar(source_text, value)
        self.token = next(self.stream)
        return value
