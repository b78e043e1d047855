"""The summary after a build or an install: a table of support levels, and one line for each kind of loss."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from portkit.cli.grouping import DETAIL_LEVELS, group_by_cause, summarize_causes
from portkit.cli.reporting import format_label, print_findings
from portkit.cli.screen import Screen
from portkit.cli.terminal import format_table, print_lines, style_text, wrap_text
from portkit.findings import Finding, Severity
from portkit.model import Kind
from portkit.render.output import Output, SupportLevel

SUPPORT_SYMBOLS = {
    SupportLevel.NATIVE: "",
    SupportLevel.EMULATED: "~",
    SupportLevel.WEAKENED: "!",
    SupportLevel.DROPPED: "x",
}
_SUPPORT_COLORS = {
    SupportLevel.NATIVE: "green",
    SupportLevel.EMULATED: "cyan",
    SupportLevel.WEAKENED: "yellow",
    SupportLevel.DROPPED: "red",
}
_MAX_UNGROUPED_ROWS = 8
BUILD_SCREEN = Screen(column_count=120, row_count=46)


def format_support_table(outputs: Sequence[Output]) -> list[str]:
    counts = Counter((output.target, kind, level) for output in outputs for (kind, _), level in output.fates.items())
    kinds = [kind for kind in Kind if any(key[1] is kind for key in counts)]
    targets = dict.fromkeys(output.target for output in outputs)
    targets_by_row: dict[tuple[str, ...], list[str]] = {}
    for target in targets:
        cells = (
            [
                style_text(f"{counts[target, kind, level]}{SUPPORT_SYMBOLS[level]}", _SUPPORT_COLORS[level])
                for level in SupportLevel
                if counts[target, kind, level]
            ]
            for kind in kinds
        )
        label = target if len(targets) <= _MAX_UNGROUPED_ROWS else ""
        targets_by_row.setdefault((label, *(" ".join(cell) or "-" for cell in cells)), []).append(target)
    rows = [["", *(f"{kind}s" for kind in kinds), ""]]
    for (_, *texts), (target, *others) in targets_by_row.items():
        rows.append([target, *texts, f"also {', '.join(others)}" if others else ""])
    symbol_key = "  ".join(
        style_text(f"1{SUPPORT_SYMBOLS[level]} {level}", _SUPPORT_COLORS[level]) for level in SupportLevel
    )
    return [*format_table(rows, wraps_last_column=True), f"({symbol_key})"] if kinds else []


def count_table_rows(outputs: Sequence[Output]) -> int:
    """Return the most rows that the support table has, with its header and its key."""
    return len({output.target for output in outputs}) + 2


def serialize_support_levels(outputs: Sequence[Output]) -> list[dict[str, Any]]:
    return [
        {"target": output.target, "plugin": output.plugin, "kind": kind, "name": name, "fate": level}
        for output in outputs
        for (kind, name), level in output.fates.items()
        if kind is not Kind.FILE or level is not SupportLevel.NATIVE
    ]


def group_findings(findings: Sequence[Finding], targets: Sequence[str], screen: Screen = BUILD_SCREEN) -> list[str]:
    """Return one line per group of similar findings, in as much detail as fits `screen`."""
    causes = group_by_cause(findings)
    for limits in DETAIL_LEVELS:
        lines = [
            (f"{format_label(finding)} " if finding else "", text)
            for finding, text in summarize_causes(causes, targets, limits)
        ]
        if screen.count_rows(label + text for label, text in lines) <= screen.row_count:
            break
    return [wrap_text(text, label) for label, text in lines]


def print_warnings(findings: Sequence[Finding], output_format: str, targets: Sequence[str] = ()) -> None:
    """Print the warnings among `findings`, grouped if `output_format` is text."""
    warnings = [finding for finding in findings if finding.rule.severity is Severity.WARNING]
    if output_format != "text":
        print_findings(warnings, output_format)
    elif warnings:
        print_lines(group_findings(warnings, targets))
