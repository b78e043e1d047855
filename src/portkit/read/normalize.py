"""Normalizes values that authors write in several forms."""

import re
from typing import Any

from portkit.formats.frontmatter import strip_quotes

_CLOSING_BRACKETS = frozendict({"(": ")", "{": "}", "[": "]"})


def split_list(text: str, separators: str = ",") -> list[str]:
    """Split outside brackets only, so that `Agent(a, b)` and `*.{ts,tsx}` are one item each."""
    if not re.search(r"[(){}\[\]]", text):
        return list(filter(None, map(str.strip, re.split(f"[{separators}]", text))))
    items, start = [], 0
    expected_brackets: list[str] = []
    for match in re.finditer(rf"[(){{}}\[\]{separators}]", text):
        character = match[0]
        if character == "(" or (character in _CLOSING_BRACKETS and expected_brackets[-1:] != [")"]):
            expected_brackets.append(_CLOSING_BRACKETS[character])
        elif expected_brackets[-1:] == [character]:
            expected_brackets.pop()
        elif not expected_brackets and character not in ")}]":
            items.append(text[start : match.start()])
            start = match.end()
    return [item.strip() for item in (*items, text[start:]) if item.strip()]


def normalize_names(value: Any) -> Any:
    """Split text, or each item of a list, at commas and whitespace."""
    if isinstance(value, list) and all(isinstance(item, str | None) for item in value):
        value = ",".join(filter(None, value))
    return split_list(value, r",\s") if isinstance(value, str) else value


def normalize_list(value: Any) -> Any:
    """Split text at commas, for items that may contain spaces."""
    return split_list(value) if isinstance(value, str) else value


def normalize_globs(value: Any) -> Any:
    """Like `normalize_list`, but also accept a bracketed list that is not valid YAML, such as `[**/*.ts, *.js]`."""
    if not isinstance(value, str):
        return value
    items = value[1:-1] if re.fullmatch(r"\[[^\[\]]*\]", value) else value
    return [strip_quotes(glob) for glob in split_list(items)]


def create_slug(text: str) -> str:
    """Return `text` as a valid plugin name, or an empty string if it has no valid character."""
    return re.sub(r"[^A-Za-z0-9._]+", "-", text).lstrip("._-")[:100].rstrip(".-")
