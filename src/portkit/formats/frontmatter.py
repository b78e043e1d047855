"""Markdown with YAML frontmatter, parsed leniently. This also covers `.mdc` headers, which are often invalid YAML.

A header that is not valid YAML is parsed one key at a time, and a value that is still invalid becomes a string.
"""

import re
from collections.abc import Container, Iterator
from typing import Any

from msgspec import Struct

from portkit.fields import Fields, Keys
from portkit.findings import FatalError, Location, Report
from portkit.formats import yaml
from portkit.formats.syntax import LIMIT, ScalarConverter, report_duplicate

MAX_HEADER_LINES = 2_000

_FENCE = re.compile(r"---(?<![^\n]---)[ \t]*(?:\n|\Z)")  # With `^` first, `re` could not skip ahead to the literal.
_KEY = re.compile(r"([^\W\d][\w.-]*+)[ \t]*+:")
_COMMENTS = r"(?s)(?:\s++|<!--.*?-->|#[^\n]*+)*+"
_MAX_BANNER_LINES = 3


class Document(Struct, frozen=True):
    """`header` is None without frontmatter. `banner` is the text before the header, which clients reject."""

    header: str | None
    body: str
    body_line: int = 1
    banner: str = ""
    unclosed: bool = False

    @property
    def header_line(self) -> int:
        return self.banner.count("\n") + 2


class Header(Struct, frozen=True):
    """`invalid_keys` have invalid YAML values. `error_location` is the first error for Claude Code's parser."""

    fields: Fields
    invalid_keys: frozenset[str] = frozenset()
    error_location: Location | None = None


def split_document(text: str, known: Container[str] = ()) -> Document:
    """Split text with LF line endings. After a banner, a block is frontmatter only if its first key is `known`."""
    if not (opening := _FENCE.search(text)):
        return Document(None, text)
    banner = text[: opening.start()]
    if banner and not (_is_banner(banner) and (key := _KEY.match(text, opening.end())) and key[1] in known):
        return Document(None, text)
    if not (closing := _FENCE.search(text, opening.end())):
        return Document(None, text, unclosed=bool(_KEY.match(text, opening.end())))
    header = text[opening.end() : closing.start()]
    return Document(header, text[closing.end() :], text.count("\n", 0, closing.start()) + 2, banner)


def _is_banner(text: str) -> bool:
    is_short = len(text.strip().splitlines()) <= _MAX_BANNER_LINES and "```" not in text
    return is_short or bool(re.fullmatch(_COMMENTS, text))


def parse_header(
    document: Document,
    path: str,
    report: Report,
    known: Container[str] = (),
    as_text: Container[str] = (),
    *,
    convert_scalar: ScalarConverter | None = None,
) -> Header:
    """Keys in `as_text` keep their source text. Raises `FatalError` only if a limit is exceeded."""
    header = document.header or ""
    if header.count("\n") > MAX_HEADER_LINES:
        raise FatalError(
            LIMIT, Location(path), f"the frontmatter is longer than {MAX_HEADER_LINES:,} lines", "shorten it"
        )

    def try_parse(text: str, line: int, size: yaml.ExpandedSize) -> Fields | None:
        attempt_report = Report()
        try:
            fields = yaml.parse_mapping(
                text,
                path,
                first_line=line,
                as_text=lambda keys: len(keys) == 1 and keys[0] in as_text,
                report=attempt_report,
                convert_scalar=convert_scalar,
                size=size,
            )
        except FatalError as error:
            if error.finding.rule is LIMIT:
                raise
            return None
        report.extend(attempt_report.findings)
        return fields

    if (fields := try_parse(header, document.header_line, yaml.ExpandedSize())) is not None:
        return Header(fields)

    data: dict[str, Any] = {}
    positions: dict[Keys, tuple[int, int]] = {}
    invalid_keys: set[str] = set()
    error_locations = []
    total_size = yaml.ExpandedSize()
    for key, line, lines in _split_entries(header, document.header_line, known):
        location = Location(path, line)
        if not key:
            error_locations.append(location)
            continue
        if key in data:
            report_duplicate(report, location, key)
            invalid_keys.add(key)  # One occurrence may belong to a preceding invalid value.
        continuation_lines = [re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), text) for text in lines[1:]]
        entry = try_parse("\n".join([f"{key}: {lines[0].strip()}", *continuation_lines]), line, total_size)
        if entry is not None and list(entry) == [key]:
            data[key] = entry[key]
            positions.update(entry.positions)
            if lines[0][:1].strip():  # To YAML, `tools:Read` is one word.
                error_locations.append(location)
            continue
        value_lines = [text.strip() for text in lines if text.strip() and not text.startswith("#")]
        data[key] = _parse_invalid_value(value_lines, is_list=not lines[0].strip())
        positions[key,] = (line, 1)
        invalid_keys.add(key)
        if len(value_lines) > 1 or not lines[0].strip() or lines[0].lstrip().startswith(('"', "'")):
            error_locations.append(location)
    return Header(
        Fields(data, path, positions), frozenset(invalid_keys), error_locations[0] if error_locations else None
    )


def _split_entries(header: str, first_line: int, known: Container[str]) -> Iterator[tuple[str, int, list[str]]]:
    """Yield (key, line number, value lines). After unindented text, only a `known` key starts a new entry."""
    key, start, in_unindented_text = "", first_line, False
    lines: list[str] = []
    for number, line in enumerate(header.split("\n"), first_line):
        match = _KEY.match(line)
        if match and (match[1] in known or (not in_unindented_text and not line[match.end() :][:1].strip())):
            if lines:
                yield key, start, lines
            key, start, lines, in_unindented_text = match[1], number, [line[match.end() :]], False
        elif lines or (line.strip() and not line.lstrip().startswith("#")):
            in_unindented_text = in_unindented_text or line[:1] not in " \t-#"
            lines.append(line)
    if lines:
        yield key, start, lines


def _parse_invalid_value(lines: list[str], *, is_list: bool) -> str | list[str]:
    if is_list and all(line.startswith("- ") for line in lines):
        return [strip_quotes(line[2:].strip()) for line in lines]
    return strip_quotes("\n".join(lines))


def strip_quotes(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" and text[0] not in text[1:-1]
    return text[1:-1] if is_quoted else text
