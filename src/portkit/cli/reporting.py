"""Formats findings as text, JSON or GitHub annotations."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import replace
from functools import lru_cache
from typing import Any
lazy import json

import click

from portkit.cli.terminal import escape_control_characters, pluralize_noun, print_lines, style_text
from portkit.findings import Finding, Location, Severity
lazy from portkit.formats.text import decode_text
lazy from portkit.secrets import mask_secrets, may_contain_secret

SEVERITY_COLORS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "blue"}
_MAX_EXCERPTS_PER_RULE = 3
_MAX_EXCERPT_FILE_BYTES = 4 << 20
# The source line of these findings contains a secret.
_SECRET_RULE_IDS = frozenset(("exposed-secret", "literal-secret", "variable-secret"))


def format_counts(findings: Iterable[Finding]) -> str:
    counts = Counter(finding.rule.severity for finding in findings)
    return f"{pluralize_noun(counts[Severity.ERROR], 'error')}, {pluralize_noun(counts[Severity.WARNING], 'warning')}"


def print_findings(
    findings: Sequence[Finding], output_format: str = "text", *, to_stderr: bool = False, **json_fields: Any
) -> None:
    """Print findings in full. `json_fields` are added to the JSON object, which ignores `to_stderr`."""
    if output_format == "json":
        click.echo(
            json.dumps({"findings": [serialize_finding(finding) for finding in findings], **json_fields}, indent=2)
        )
    elif findings and output_format == "github":
        print_lines(map(format_annotation, findings))
    elif findings:
        print_lines(format_findings(findings), to_stderr=to_stderr)


def format_findings(findings: Sequence[Finding]) -> list[str]:
    return list(_format_text(findings))


def serialize_finding(finding: Finding) -> dict[str, Any]:
    _, line, column = finding.location or (None, None, None)
    return {
        "rule": finding.rule.id,
        "severity": finding.rule.severity,
        "message": finding.message,
        "help": finding.help or None,
        "path": finding.location and finding.location.posix_path,
        "line": line,
        "column": column,
        "target": finding.target,
    }


def format_annotation(finding: Finding) -> str:
    def escape_text(text: str, extra_characters: str = "") -> str:
        return escape_control_characters(
            re.sub(f"[%\r\n{extra_characters}]", lambda match: f"%{ord(match[0]):02X}", text)
        )

    properties: dict[str, object] = {"title": finding.rule.id}
    if finding.location:
        properties |= {
            "file": finding.location.posix_path,
            "line": finding.location.line,
            "col": finding.location.column,
        }
    formatted_properties = ",".join(f"{key}={escape_text(str(value), ':,')}" for key, value in properties.items())
    message = _format_message(finding) + (f"\n{finding.help}" if finding.help else "")
    level = "notice" if finding.rule.severity is Severity.NOTE else finding.rule.severity
    return f"::{level} {formatted_properties}::{escape_text(message)}"


def format_label(finding: Finding) -> str:
    severity = finding.rule.severity
    return style_text(f"{severity}[{finding.rule.id}]", SEVERITY_COLORS[severity], bold=True)


def sort_by_severity(findings: Iterable[Finding]) -> list[Finding]:
    """Sort errors last, so that they stay on the screen."""
    order = list(reversed(Severity))
    return sorted(findings, key=lambda finding: order.index(finding.rule.severity))


def _format_message(finding: Finding) -> str:
    is_path_repeated = finding.location and finding.subject == finding.location.path
    message = replace(finding, subject="").message if is_path_repeated else finding.message
    return f"{finding.target}: {message}" if finding.target else message


def _merge_targets(findings: Sequence[Finding]) -> Iterable[Finding]:
    """Merge the findings that differ only in their target."""
    targets: dict[Finding, list[str]] = {}
    for finding in findings:
        targets.setdefault(replace(finding, target=None), []).extend([finding.target] if finding.target else [])
    return (replace(finding, target=", ".join(names) or None) for finding, names in targets.items())


def _format_text(findings: Sequence[Finding]) -> Iterable[str]:
    """Show the source line for the first findings of each rule, and one line for each of the rest."""
    _read_lines.cache_clear()
    by_rule: dict[str, list[Finding]] = {}
    for finding in sort_by_severity(_merge_targets(findings)):
        by_rule.setdefault(finding.rule.id, []).append(finding)
    for rule_findings in by_rule.values():
        for index, finding in enumerate(rule_findings):
            prefix = (
                f"{style_text(escape_control_characters(str(finding.location)), bold=True)}: "
                if finding.location
                else ""
            )
            yield f"{prefix}{format_label(finding)} {escape_control_characters(_format_message(finding))}"
            has_excerpt = index < _MAX_EXCERPTS_PER_RULE
            if has_excerpt and finding.location and finding.rule.id not in _SECRET_RULE_IDS:
                yield from _format_excerpt(finding.location)
            if finding.help and (has_excerpt or finding.help != rule_findings[index - 1].help):
                yield f"  {style_text('help:', 'cyan')} {escape_control_characters(finding.help)}"


def _format_excerpt(location: Location) -> Iterable[str]:
    if (location.line, location.column) == (1, 1):
        return  # The finding is about the whole file, which may be a symlink that must not be followed.
    if location.line > len(lines := _read_lines(location.path)):
        return
    line = lines[location.line - 1].replace("\t", " ").rstrip()
    if may_contain_secret(line, is_markdown=location.path.endswith(".md")) or mask_secrets(line) != line:
        return  # CI logs are often public.
    start = max(0, location.column - 60)
    gutter = f"  {location.line} | "
    yield style_text(gutter, dim=True) + escape_control_characters(line[start : start + 100])
    yield (
        style_text("| ".rjust(len(gutter)), dim=True)
        + " " * len(escape_control_characters(line[start : location.column - 1]))
        + "^"
    )


@lru_cache(maxsize=8)
def _read_lines(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return re.split(r"\r\n?|\n", decode_text(file.read(_MAX_EXCERPT_FILE_BYTES), errors="replace"))
    except OSError:
        return []
