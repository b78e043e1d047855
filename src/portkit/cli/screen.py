"""Fits a report into a screen. Its size is fixed, so that every terminal and a pipe get the same text."""

from collections.abc import Iterable, Sequence
from math import ceil

import click
from msgspec import Struct

from portkit.cli.terminal import unwrap_text

_WRAPPING_COLUMN_COUNT = 8  # What a wrapped row loses, on average, to its indentation and to the break between words.


class Section(Struct, frozen=True):
    """The lines of one section of a report, in two levels of detail."""

    full: list[str]
    brief: list[str]


class Screen(Struct, frozen=True):
    """`row_count` is the number of unused rows, which is negative after an overflow."""

    column_count: int
    row_count: int

    def count_rows(self, lines: Iterable[str]) -> int:
        """Estimate how many rows `lines` fill. They may be colored, and wrapped to any width."""
        excess_widths = (max(0, len(unwrap_text(click.unstyle(line))) - self.column_count) for line in lines)
        return sum(1 + ceil(width / (self.column_count - _WRAPPING_COLUMN_COUNT)) for width in excess_widths)

    def reserve_rows(self, row_count: int) -> Screen:
        return Screen(self.column_count, self.row_count - row_count)

    def reserve_lines(self, lines: Iterable[str]) -> Screen:
        return self.reserve_rows(self.count_rows(lines))

    def fit_sections(self, sections: Sequence[Section]) -> list[list[str]]:
        """Return the full form of each section that fits, and else its brief form. Earlier sections have priority."""
        unused_row_count = self.row_count - sum(self.count_rows(section.brief) for section in sections)
        forms = []
        for section in sections:
            extra_row_count = self.count_rows(section.full) - self.count_rows(section.brief)
            is_full = extra_row_count <= max(unused_row_count, 0)
            unused_row_count -= extra_row_count if is_full else 0
            forms.append(section.full if is_full else section.brief)
        return forms
