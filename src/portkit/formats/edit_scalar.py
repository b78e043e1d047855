"""Changes one scalar or key in the text of a JSON, YAML, TOML or Markdown file, and no other character.

Each function generates candidate texts and returns the first that `parse` reads as the original data with exactly that
change, or None if there is none. Comments, quoting and line endings thus survive without an editor for each format.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from itertools import islice
from typing import Any

from portkit.fields import Fields, Keys
from portkit.findings import FatalError

type Parser = Callable[[str], Fields]

# What may be between a key and its value: the separator, whitespace, comments, an anchor and a block scalar's header.
_SEPARATOR = r"""["']?\s*+[:=](?:\s|#.*|//.*|/\*(?s:.*?)\*/|&\S+|[|>][-+\d]*(?=\s))*+"""
_DOUBLE_QUOTED = r'(?s)"(?:[^"\\]|\\.)*+"'
_SINGLE_QUOTED = r"'(?:[^']|'')*+'"
_BARE_SCALAR = r"[\w.+-]*"
_MAX_WORD_CANDIDATES = 20


def set_scalar(
    text: str, keys: Keys, value: str | int, parse: Parser, *, insert_after: str | None = None
) -> str | None:
    """Set the value at `keys`. A missing key is added after its sibling `insert_after`, in JSON and YAML."""
    fields = parse(text)
    expected = deepcopy(fields.data)
    container, key = get_value(expected, keys[:-1]), keys[-1]
    start = _get_offset(text, fields, keys)
    if isinstance(key, int):
        candidates = _replace_value(text, start, container[key], value)
    elif key in container:
        # Without positions, as in TOML, `start` is 0 and every occurrence of the key is a candidate.
        occurrences = re.compile(re.escape(key) + _SEPARATOR).finditer(text, start)
        old_value = container[key]
        candidates = (
            candidate
            for occurrence in islice(occurrences, 1 if fields.positions else None)
            for candidate in _replace_value(text, occurrence.end(), old_value, value)
        )
    elif insert_after and insert_after in container:
        candidates = _insert_member(text, _get_offset(text, fields, (*keys[:-1], insert_after)), key, value)
    else:
        return None
    container[key] = value
    return text if expected == fields.data else _select_candidate(candidates, expected, parse)


def rename_key(text: str, keys: Keys, new_key: str, parse: Parser) -> str | None:
    fields = parse(text)
    expected = deepcopy(fields.data)
    container = get_value(expected, keys[:-1])
    if new_key in container:
        return None
    container[new_key] = container.pop(keys[-1])
    candidates = _replace_occurrences(text, _get_offset(text, fields, keys), str(keys[-1]), new_key)
    return _select_candidate(candidates, expected, parse)


def replace_word(text: str, keys: Keys, old_word: str, new_word: str, parse: Parser) -> str | None:
    """Replace the first `old_word` in the string or list of strings at `keys`."""
    fields = parse(text)
    expected = deepcopy(fields.data)
    container = get_value(expected, keys[:-1])
    encoded = json.dumps(container[keys[-1]], ensure_ascii=False)
    if not (replaced := next(_replace_occurrences(encoded, 0, old_word, new_word), None)):
        return None
    container[keys[-1]] = json.loads(replaced)
    candidates = _replace_occurrences(text, _get_offset(text, fields, keys), old_word, new_word)
    return _select_candidate(candidates, expected, parse)


def get_value(data: Any, keys: Keys) -> Any:
    """Return the value at `keys`. Raises `LookupError` or `TypeError` if there is none."""
    for key in keys:
        data = data[key]
    return data


def _select_candidate(candidates: Iterable[str], expected: dict[str, Any], parse: Parser) -> str | None:
    for candidate in candidates:
        with suppress(FatalError):
            if parse(candidate).data == expected:
                return candidate
    return None


def _get_offset(text: str, fields: Fields, keys: Keys) -> int:
    _, line, column = fields.get_location(*keys)
    line_start = sum(len(earlier) + 1 for earlier in text.split("\n")[: line - 1]) or int(text.startswith("\ufeff"))
    return line_start + column - 1


def _replace_match(match: re.Match[str], replacement: str) -> str:
    return match.string[: match.start()] + replacement + match.string[match.end() :]


def _replace_occurrences(text: str, start: int, old_word: str, new_word: str) -> Iterator[str]:
    occurrences = re.compile(rf"(?<![\w(-]){re.escape(old_word)}(?![\w-])").finditer(text, start)
    return (_replace_match(occurrence, new_word) for occurrence in islice(occurrences, _MAX_WORD_CANDIDATES))


def _replace_value(text: str, start: int, old_value: Any, new_value: str | int) -> Iterator[str]:
    """Yield `text` with `new_value` for the scalar at `start`, in the same quoting style first."""
    plain, double_quoted = str(new_value), json.dumps(new_value, ensure_ascii=False)
    single_quoted = "'" + plain.replace("'", "''") + "'"
    if match := re.compile(_DOUBLE_QUOTED).match(text, start):
        yield _replace_match(match, double_quoted)
    if match := re.compile(_SINGLE_QUOTED).match(text, start):
        yield _replace_match(match, single_quoted)
    # A plain or block scalar may span lines. Its whitespace is kept if the number of words is unchanged.
    old_words, new_words = str(old_value).split(), plain.split()
    if match := re.compile(r"\s+".join(map(re.escape, old_words))).match(text, start):
        words = iter(new_words)
        has_same_length = len(old_words) == len(new_words)
        yield _replace_match(match, re.sub(r"\S+", lambda _: next(words), match[0]) if has_same_length else plain)
        yield _replace_match(match, single_quoted)
    if match := re.compile(_BARE_SCALAR).match(text, start):
        yield from (_replace_match(match, replacement) for replacement in (plain, double_quoted))


def _insert_member(text: str, sibling_start: int, key: str, value: str | int) -> Iterator[str]:
    """Yield `text` with a new member after the one at `sibling_start`, formatted like it."""
    encoded = json.dumps(value, ensure_ascii=False)
    before = text[:sibling_start]
    if sibling := re.compile(r'"[^"]*+"(\s*+:\s*+)"(?:[^"\\]|\\.)*+"').match(text, sibling_start):
        whitespace = before[len(before.rstrip()) :]
        yield _replace_match(sibling, f'{sibling[0]},{whitespace}"{key}"{sibling[1]}{encoded}')
    if sibling := re.compile(r"[^\r\n]*").match(text, sibling_start):
        newline = "\r\n" if "\r\n" in text else "\n"
        indentation = " " * len(before.rpartition("\n")[2].removeprefix("\ufeff"))
        for scalar in (value, encoded):
            yield _replace_match(sibling, f"{sibling[0]}{newline}{indentation}{key}: {scalar}")
