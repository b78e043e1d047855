"""Text for a terminal: escaping, colors, wrapping and tables."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
lazy import shutil
lazy import textwrap

import click

lazy from portkit.secrets import mask_secrets

_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_HANGING_INDENTATION = "    "
_COLUMN_SEPARATOR = "  "
_MIN_WRAPPED_COLUMN_WIDTH = 20


def escape_control_characters(text: str) -> str:
    """Return `text` without secrets, and without sequences that a terminal or a CI log would interpret."""
    escaped = _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), mask_secrets(text))
    return re.sub(r"^(\s*):(?=:)", r"\1\\:", escaped.replace("##[", "##\\["))


def style_text(text: str, color: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    if os.environ.get("NO_COLOR"):
        return text
    return click.style(text, fg=color, bold=bold or None, dim=dim or None)


def get_terminal_width() -> int:
    """Return the width to wrap text to. Piped output is not wrapped, so that each line can be searched for."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize


def pluralize_noun(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def join_items(items: Sequence[str], max_count: int) -> str:
    return ", ".join(items[:max_count]) + f" and {len(items) - max_count} more" * (len(items) > max_count)


def print_lines(lines: Iterable[str], *, to_stderr: bool = False) -> None:
    if line_list := list(lines):
        click.echo("\n".join(line_list), err=to_stderr)


def wrap_text(text: str, prefix: str = "") -> str:
    """Escape `text`, and wrap it to the terminal's width after `prefix`, which may contain color codes."""
    text, indentation = escape_control_characters(text), " " * _get_width(prefix)
    if len(indentation + text) > (width := get_terminal_width()):
        text = _fill_text(text, width, indentation, _HANGING_INDENTATION)
    return prefix + text


def unwrap_text(text: str) -> str:
    """Return the result of `wrap_text` as one line."""
    return text.replace(f"\n{_HANGING_INDENTATION}", " ")


def format_table(rows: Sequence[Sequence[str]], *, wraps_last_column: bool = False) -> list[str]:
    """Return `rows` as aligned lines. The first row is the header.

    Columns that exceed the terminal's width continue in another table, which repeats the first column.
    """
    widths = [max(map(_get_width, column)) for column in zip(*rows, strict=True)]
    if wraps_last_column:
        widths[-1] = min(widths[-1], _MIN_WRAPPED_COLUMN_WIDTH)
    lines: list[str] = []
    for indexes in _split_columns(widths):
        header, *body = (
            _format_row([row[index] for index in indexes], [widths[index] for index in indexes]) for row in rows
        )
        lines += [*([""] if lines else []), style_text(header, bold=True), *body]
    return lines


def _split_columns(widths: list[int]) -> Iterator[list[int]]:
    """Yield the column indexes of each table."""
    indexes = [0]
    for index in range(1, len(widths)):
        used_width = sum(widths[each] + len(_COLUMN_SEPARATOR) for each in indexes)
        if len(indexes) > 1 and used_width + widths[index] > get_terminal_width():
            yield indexes
            indexes = [0]
        indexes.append(index)
    yield indexes


def _format_row(cells: list[str], widths: list[int]) -> str:
    *leading_cells, last_cell = cells
    prefix = "".join(
        cell + " " * (width - _get_width(cell)) + _COLUMN_SEPARATOR
        for cell, width in zip(leading_cells, widths, strict=False)
    )
    if _get_width(last_cell) > widths[-1]:
        indentation = " " * _get_width(prefix)
        last_cell = _fill_text(last_cell, get_terminal_width(), indentation, indentation)
    return (prefix + last_cell).rstrip()


def _fill_text(text: str, width: int, first_indentation: str, indentation: str) -> str:
    """Return the wrapped `text` without `first_indentation`. A path is never split, so that it can be copied."""
    return textwrap.fill(
        text,
        width,
        initial_indent=first_indentation,
        subsequent_indent=indentation,
        break_long_words=False,
        break_on_hyphens=False,
    ).removeprefix(first_indentation)


def _get_width(text: str) -> int:
    return len(click.unstyle(text))
