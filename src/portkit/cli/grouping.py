"""Condenses findings into a few lines, each of which is true for every target that it names."""

import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain, pairwise

from msgspec import Struct

from portkit.cli.terminal import join_items, pluralize_noun
from portkit.findings import Finding, Severity
from portkit.render.diagnostics import DROPPED_FIELD, get_next_step


class Limits(Struct, frozen=True):
    """How much a summary may list. Whatever exceeds a limit is counted.

    Warnings that are not listed are counted: those about the source on one line, and those about targets by rule.
    """

    names_per_warning: int
    names_per_note: int
    details: int
    outcomes_per_warning: int
    outcomes_per_note: int
    note_lines: int
    lists_source_warnings: bool = True
    lists_target_warnings: bool = True


DETAIL_LEVELS = (
    Limits(sys.maxsize, 4, 12, sys.maxsize, sys.maxsize, sys.maxsize),
    Limits(12, 2, 8, 6, 3, 14),
    Limits(6, 2, 6, 4, 2, 10),
    Limits(3, 1, 5, 3, 1, 8),
    Limits(3, 1, 4, 2, 1, 6),
    Limits(2, 1, 3, 1, 1, 4),
    Limits(1, 1, 3, 1, 1, 2),
    Limits(2, 1, 3, 1, 1, 2, lists_source_warnings=False),
    Limits(1, 1, 3, 1, 1, 0, lists_source_warnings=False),
    Limits(1, 1, 3, 1, 1, 0, lists_source_warnings=False, lists_target_warnings=False),
)


class _Line(Struct, frozen=True):
    """`findings` are those that `text` stands for."""

    findings: list[Finding]
    text: str

    @property
    def is_note(self) -> bool:
        return self.findings[0].rule.severity is Severity.NOTE


type Cause = list[list[Finding]]
"""The findings of one rule and message, split into outcomes that each fit one line, the largest first."""


def group_by_cause(findings: Sequence[Finding]) -> list[Cause]:
    causes = []
    for group in _group_by_key(findings, _get_cause):
        by_loss, by_target = _split_by_outcome(group) if _is_render_finding(group[0]) else ([group], [group])
        is_by_loss = group[0].rule == DROPPED_FIELD or len(by_loss) <= len(by_target)
        causes.append(sorted(by_loss if is_by_loss else by_target, key=len, reverse=True))
    return causes


def summarize_causes(causes: list[Cause], targets: Sequence[str], limits: Limits) -> list[tuple[Finding | None, str]]:
    """Return the text of each line, and the finding to label it by. Warnings come last, to stay on the screen."""
    lines_by_cause = [_describe_cause(cause, targets, limits) for cause in causes]
    warnings = [line for cause in lines_by_cause for line in cause if not line.is_note]
    source_warnings = [line for line in warnings if not _is_render_finding(line.findings[0])]
    target_warnings = [line for line in warnings if _is_render_finding(line.findings[0])]
    # The first line of every cause takes precedence over the second line of any.
    ranked = [(index, line) for cause in lines_by_cause for index, line in enumerate(cause) if line.is_note]
    note_lines = [line for _, line in sorted(ranked, key=lambda item: (item[0], -len(item[1].findings)))]
    lines = _append_next_steps(note_lines[: limits.note_lines])
    lines += _count_findings(note_lines[limits.note_lines :], "more note" if lines else "note")
    if not limits.lists_source_warnings:
        lines += _count_findings(source_warnings, "source warning")
        source_warnings = []
    if not limits.lists_target_warnings:
        target_warnings = _merge_by_rule(target_warnings, targets)
    return lines + _append_next_steps(source_warnings + target_warnings)


def _count_findings(lines: list[_Line], noun: str) -> list[tuple[Finding | None, str]]:
    """Return a line that stands for all of `lines`, if there are any."""
    count = sum(len(line.findings) for line in lines)
    rule_ids = ", ".join(dict.fromkeys(line.findings[0].rule.id for line in lines))
    return [(None, f"{pluralize_noun(count, noun)} ({rule_ids}); --verbose lists them")] if lines else []


def _merge_by_rule(lines: list[_Line], targets: Sequence[str]) -> list[_Line]:
    groups = _group_by_key((finding for line in lines for finding in line.findings), lambda finding: finding.rule.id)
    return [
        _Line(
            group, f"{_format_targets(group, targets)}: {pluralize_noun(len(group), 'warning')}; --verbose lists them"
        )
        for group in groups
    ]


def _group_by_key(findings: Iterable[Finding], get_key: Callable[[Finding], Hashable]) -> list[list[Finding]]:
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(get_key(finding), []).append(finding)
    return list(groups.values())


def _get_cause(finding: Finding) -> Hashable:
    is_render_finding = _is_render_finding(finding)
    rule_id = finding.rule.id
    return rule_id, is_render_finding, finding.text if is_render_finding and rule_id != DROPPED_FIELD.id else ""


def _is_render_finding(finding: Finding) -> bool:
    return bool(finding.target and finding.kind)


def _get_detail(finding: Finding) -> str:
    return finding.field if finding.rule.id == DROPPED_FIELD.id else finding.detail


def _describe_cause(outcomes: Cause, targets: Sequence[str], limits: Limits) -> list[_Line]:
    first = outcomes[0][0]
    if not _is_render_finding(first):
        (findings,) = outcomes
        prefix = "".join(f"{label}: " for label in (first.location, first.target) if label)
        return [_Line(findings, prefix + first.message + f" (and {len(findings) - 1} more)" * (len(findings) > 1))]
    is_note = first.rule.severity is Severity.NOTE
    if first.rule == DROPPED_FIELD:
        return [_describe_dropped_fields(outcomes, targets, limits)]
    max_count = limits.outcomes_per_note if is_note else limits.outcomes_per_warning
    lines = [_Line(group, _describe_outcome(group, targets, limits)) for group in outcomes[:max_count]]
    return [*lines[:-1], _append_remainder(lines[-1], outcomes[max_count:], targets)]


def _split_by_outcome(findings: list[Finding]) -> tuple[list[list[Finding]], list[list[Finding]]]:
    """Split `findings` into groups in which every target has the same losses, in two ways.

    The first joins the losses that have equal targets, and the second the targets that have equal losses.
    """
    # A detail counts as one loss, so that the line about a field or a tool has all the components that lose it.
    losses = _group_by_key(findings, lambda finding: (finding.target, _get_detail(finding) or finding.subject))
    groups_by_loss: dict[Hashable, list[Finding]] = {}
    losses_by_target: dict[str | None, set[Hashable]] = {}
    for group in losses:
        loss = _get_detail(group[0]), frozenset(finding.subject for finding in group)
        groups_by_loss.setdefault(loss, []).extend(group)
        losses_by_target.setdefault(group[0].target, set()).add(loss)
    by_loss: dict[Hashable, list[Finding]] = {}
    for group in groups_by_loss.values():
        by_loss.setdefault(frozenset(finding.target for finding in group), []).extend(group)
    keys_by_target = {target: frozenset(target_losses) for target, target_losses in losses_by_target.items()}
    # Equal keys become one object, since comparing two large sets for each finding would take quadratic time.
    unique_keys = {key: key for key in keys_by_target.values()}
    keys_by_target = {target: unique_keys[key] for target, key in keys_by_target.items()}
    return list(by_loss.values()), _group_by_key(findings, lambda finding: keys_by_target[finding.target])


def _describe_dropped_fields(outcomes: list[list[Finding]], targets: Sequence[str], limits: Limits) -> _Line:
    """Return text such as `codex: color (3), effort (1); cursor: model (2)`, with the numbers of components."""
    listed, clauses = outcomes[: limits.details], []
    for outcome in listed:
        fields = [
            f"{group[0].field} ({len({finding.location for finding in group})})"
            for group in sorted(_group_by_key(outcome, _get_detail), key=len, reverse=True)
        ]
        clauses.append(f"{_format_targets(outcome, targets)}: {join_items(fields, limits.details)}")
    line = _Line(list(chain.from_iterable(listed)), "; ".join(clauses))
    return _append_remainder(line, outcomes[limits.details :], targets)


def _describe_outcome(findings: list[Finding], targets: Sequence[str], limits: Limits) -> str:
    first = findings[0]
    max_names = limits.names_per_note if first.rule.severity is Severity.NOTE else limits.names_per_warning
    details = [f"`{detail}`" for detail, _ in Counter(filter(None, map(_get_detail, findings))).most_common()]
    lost = f"{join_items(details, limits.details)} in " if details else ""
    return f"{_format_targets(findings, targets)}: {first.text}: {lost}{_format_components(findings, max_names)}"


def _append_remainder(line: _Line, outcomes: list[list[Finding]], targets: Sequence[str]) -> _Line:
    if not (remaining := list(chain.from_iterable(outcomes))):
        return line
    suffix = f" (and {len(remaining)} more in {_format_targets(remaining, targets)})"
    return _Line(line.findings + remaining, line.text + suffix)


def _format_targets(findings: list[Finding], targets: Sequence[str]) -> str:
    """Return the shorter of the affected `targets` and the unaffected ones."""
    affected = dict.fromkeys(str(finding.target) for finding in findings)
    others = [target for target in targets if target not in affected]
    if len(affected) < 3 or not targets or len(others) * 2 > len(affected):
        return ", ".join(affected)
    return f"all but {', '.join(others)}" if others else "all"


def _format_components(findings: list[Finding], max_names: int) -> str:
    """Return text such as `agents a, b and 4 more; skill c`. A note with too many names only counts them."""
    texts = []
    for group in _group_by_key(findings, lambda finding: finding.kind):
        kind = group[0].kind
        # The subject has more than the name, such as the new name of a renamed component.
        names = list(dict.fromkeys(finding.subject.removeprefix(f"{kind} ") for finding in group))
        if len(names) > max_names and group[0].rule.severity is Severity.NOTE:
            texts.append(pluralize_noun(len(names), kind))
        else:
            texts.append(f"{kind}{'s' * (len(names) > 1)} {join_items(names, max_names)}")
    return "; ".join(texts)


def _append_next_steps(lines: list[_Line]) -> list[tuple[Finding | None, str]]:
    """Sort `lines`, and end each run of lines that have the same next step with that step."""
    findings = [(line.findings[0], line.text) for line in lines]
    findings.sort(key=lambda item: (_is_render_finding(item[0]), item[0].rule.id, get_next_step(item[0])))
    steps = [get_next_step(finding) for finding, _ in findings]
    return [
        (finding, f"{text}. help: {step}" if step and step != next_step else text)
        for (finding, text), (step, next_step) in zip(findings, pairwise([*steps, ""]), strict=True)
    ]
