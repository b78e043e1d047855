"""Formats the results of `verify` as a table for each client or as JSON."""

from collections.abc import Iterator
from textwrap import shorten
from typing import Any

import click

from portkit.adapters import load_adapter
from portkit.cli.reporting import print_findings
from portkit.cli.terminal import (
    escape_control_characters,
    format_table,
    pluralize_noun,
    print_lines,
    style_text,
    wrap_text,
)
from portkit.findings import Report
from portkit.verify.results import Check, Outcome

_STATUS_COLORS = {"passed": "green", "limited": "blue", "unchecked": "yellow", "not run": "yellow", "failed": "red"}
_MAX_NAMES_WIDTH = 70


def show_progress(plugin: str, target: str, activity: str) -> None:
    click.echo(style_text(escape_control_characters(f"{plugin} in {target}: {activity}"), dim=True), err=True)


def show_outcomes(outcomes: list[Outcome], report: Report, output_format: str) -> None:
    if output_format != "text" or not outcomes:
        print_findings(report.findings, output_format, clients=[_serialize_outcome(outcome) for outcome in outcomes])
        return
    for outcome in outcomes:
        if not outcome.skip_reason:
            print_lines(["", *_format_outcome(outcome)])
    click.echo()
    print_lines(line for outcome in outcomes if outcome.skip_reason for line in _format_outcome(outcome))
    print_findings(report.findings)
    click.echo(wrap_text(_format_summary(outcomes)))


def _format_outcome(outcome: Outcome) -> Iterator[str]:
    title = load_adapter(outcome.target).title + " (reference)" * outcome.is_reference
    heading = style_text(escape_control_characters(f"{outcome.plugin} in {title}:"), bold=True)
    prefix = f"{heading} {style_text(outcome.status, _STATUS_COLORS[outcome.status])}"
    yield wrap_text(outcome.skip_reason and f", {outcome.skip_reason}", prefix)
    groups: dict[object, list[Check]] = {}
    for index, check in enumerate(outcome.checks):
        key = index if check.topic == "case" else (check.topic, check.status, check.detail)
        groups.setdefault(key, []).append(check)
    if groups:
        rows = [["Result", "What", "Detail"], *map(_format_row, groups.values())]
        yield from format_table([[f"  {status}", *cells] for status, *cells in rows], wraps_last_column=True)


def _format_row(checks: list[Check]) -> list[str]:
    topic, name, status, detail, *_ = checks[0]
    names = ", ".join(dict.fromkeys(check.name for check in checks))
    if status == "passed":
        names = shorten(names, _MAX_NAMES_WIDTH, placeholder=" ...")
    subject, description = (
        (topic, f"{name}: {detail}") if len(checks) == 1 else (pluralize_noun(len(checks), topic), f"{detail}: {names}")
    )
    return [style_text(status, _STATUS_COLORS[status]), subject, escape_control_characters(description)]


def _format_summary(outcomes: list[Outcome]) -> str:
    groups = {
        status: dict.fromkeys(outcome.target for outcome in outcomes if outcome.status == status)
        for status in ("passed", "failed", "not run")
    }
    unchecked_count = sum(check.status == "unchecked" for outcome in outcomes for check in outcome.checks)
    sentences = [f"{status.capitalize()}: {', '.join(targets)}." for status, targets in groups.items() if targets]
    return " ".join(
        sentences + [f"{pluralize_noun(unchecked_count, 'check')} could not be run."] * bool(unchecked_count)
    )


def _serialize_outcome(outcome: Outcome) -> dict[str, Any]:
    keys = ("topic", "name", "status", "detail")
    return {
        "plugin": outcome.plugin,
        "target": outcome.target,
        "status": outcome.status,
        "reason": outcome.skip_reason or None,
        **({"reference": True} if outcome.is_reference else {}),
        "checks": [
            {key: getattr(check, key) for key in keys}
            | ({"comparison": check.comparison._asdict()} if check.comparison else {})
            for check in outcome.checks
        ],
    }
