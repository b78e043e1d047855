"""The report of an install, update or uninstall: findings, support levels, changed paths and manual steps."""

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import click

from portkit.adapters import InstallMethod
from portkit.cli.manual_steps import describe_manual_steps
from portkit.cli.reporting import format_findings, print_findings
from portkit.cli.screen import Screen, Section
from portkit.cli.summary import count_table_rows, format_support_table, group_findings
from portkit.cli.terminal import (
    escape_control_characters,
    join_items,
    pluralize_noun,
    print_lines,
    style_text,
    wrap_text,
)
from portkit.findings import Finding, Severity
from portkit.install.receipt import Record
from portkit.install.root import InstallRoot
from portkit.install.sync import Operation
lazy from portkit.cli.install_json import serialize_outcome
lazy from portkit.cli.plan_diff import format_changes
lazy from portkit.install.runner import Outcome

_SCREEN = Screen(column_count=80, row_count=28)
_ROWS_PER_LOSS = 3
_ROW_COUNT_TO_COUNT_LOSSES = 7
_ROW_COUNT_TO_LIST_LOSSES = 12
_MAX_BRIEF_NAME_COUNT = 9
# These warnings say that the installed plugin lacks files, so they concern the user and not only the author.
_OMISSION_RULE_IDS = ("missing-dependency", "missing-submodule", "broken-link", "git-unavailable", "unmet-dependency")


def show_outcome(outcome: Outcome, output_format: str, *, verbose: bool) -> None:
    operation = outcome.operation
    findings = [*operation.source_report.findings, *operation.report.findings]
    if output_format == "json":
        print_findings(findings, output_format, **serialize_outcome(outcome))
    elif outcome.is_approved:
        _show_result(outcome, verbose)
    else:
        severities = (Severity.ERROR, Severity.WARNING) if operation.is_strict else (Severity.ERROR,)
        print_findings([each for each in findings if verbose or each.rule.severity in severities], to_stderr=True)
        click.echo("Nothing was changed.", err=True)


def format_title(record: Record) -> str:
    return f"{record.name} {record.version}".strip()


def _show_result(outcome: Outcome, verbose: bool) -> None:
    """Print the findings, the support table, the result and the manual steps, each in as much detail as fits."""
    operation = outcome.operation
    source_findings = operation.source_report.findings if verbose or operation.plan.changes else []
    omissions = [each for each in source_findings if verbose or _is_omission(each)]
    losses = [] if verbose else [each for each in source_findings if _is_loss(each)]
    notes = [each for each in operation.report.findings if each.rule.severity is Severity.NOTE]
    warnings = [each for each in operation.report.findings if each.rule.severity is not Severity.NOTE]
    # A repeat with `--verbose` may not report these again, so they are never abridged.
    warning_lines = [*format_findings(omissions), *format_findings(warnings)]
    remarks = list(map(wrap_text, _format_remarks(outcome)))
    screen = _SCREEN.reserve_lines([*warning_lines, *remarks])
    note_lines, step_lines, result_lines = _fit_sections(outcome, notes, len(losses), screen, verbose)

    _show_losses(operation, losses, screen.reserve_lines([*note_lines, *step_lines, *result_lines]), verbose)
    print_lines([*note_lines, *warning_lines])
    for name, paths in operation.plan.excluded_files.items() if verbose else ():
        print_lines(escape_control_characters(f"  not installed from {name}: {path}") for path in paths)
    if not outcome.is_written:
        print_lines(format_changes(operation))
    print_lines([*result_lines, *remarks, *step_lines])


def _fit_sections(
    outcome: Outcome, notes: list[Finding], loss_count: int, screen: Screen, verbose: bool
) -> list[list[str]]:
    """Return the lines of the notes, the manual steps and the result, such that rows remain for the losses."""
    note_section, results, steps = _describe_notes(notes), _describe_results(outcome), Section([], [])
    loss_row_count = _ROWS_PER_LOSS * loss_count
    if outcome.is_written:
        step_screen = screen.reserve_lines([*note_section.brief, *results.brief])
        step_screen = step_screen.reserve_rows(min(loss_row_count, _ROW_COUNT_TO_COUNT_LOSSES))
        steps = describe_manual_steps(outcome.operation, step_screen, verbose=verbose)
    sections = [note_section, steps, results]
    if verbose:
        return [section.full for section in sections]
    return screen.reserve_rows(min(loss_row_count, _ROW_COUNT_TO_LIST_LOSSES)).fit_sections(sections)


def _show_losses(operation: Operation, losses: list[Finding], screen: Screen, verbose: bool) -> None:
    """Print `losses` in groups, and the support table if there are rows left for it."""
    states = operation.desired_states
    targets = sorted({target for state in states for target in state.record.targets})
    lines = [*group_findings(losses, targets, screen.reserve_rows(1)), ""] if losses else []
    print_lines(lines)
    outputs = [] if operation.is_uninstall else [output for state in states for output in state.outputs]
    has_space = count_table_rows(outputs) < screen.reserve_lines(lines).row_count
    if outputs and (verbose or (operation.plan.added_entries and has_space)):
        print_lines([*format_support_table(outputs), ""])


def _describe_notes(notes: list[Finding]) -> Section:
    rule_ids = ", ".join(dict.fromkeys(note.rule.id for note in notes))
    summary = f"{pluralize_noun(len(notes), 'note')} ({rule_ids}); see `portkit explain RULE`"
    return Section(format_findings(notes), [wrap_text(summary)] if notes else [])


def _is_loss(finding: Finding) -> bool:
    return bool(finding.target) or (finding.rule.severity is Severity.WARNING and not _is_omission(finding))


def _is_omission(finding: Finding) -> bool:
    return not finding.target and finding.rule.id in _OMISSION_RULE_IDS and finding.rule.severity is Severity.WARNING


def _format_remarks(outcome: Outcome) -> Iterator[str]:
    plan = outcome.operation.plan
    if not outcome.operation.desired_states:
        other_scope = "user" if plan.root.install_method is InstallMethod.PROJECT else "project"
        yield f"No matching plugin is installed at {plan.root.install_method} scope. Try --scope {other_scope}."
    if plan.backups:
        location = f"is kept in {outcome.backup_directory}" if outcome.backup_directory else "would be kept"
        yield f"A copy of {pluralize_noun(len(plan.backups), 'file')} that portkit replaces {location}."


def _describe_results(outcome: Outcome) -> Section:
    operation, plan = outcome.operation, outcome.operation.plan
    actions = defaultdict(list)
    for change in (*plan.early_removals, *plan.changes):
        actions[plan.relative_paths[change.path]].append(change.action)
    results = [
        _describe_plugin(operation, state.record, actions, dry_run=not outcome.is_written)
        for state in operation.desired_states
    ]
    return Section([line for each in results for line in each.full], [line for each in results for line in each.brief])


def _describe_plugin(
    operation: Operation, record: Record, actions: Mapping[str, Sequence[str]], *, dry_run: bool
) -> Section:
    """Return a heading and the changed paths. `actions` are those of all plugins, by path."""
    root = operation.plan.root
    pending_record = operation.plan.interim_receipt.plugins[record.name]  # owns both the old and the new files
    locations = pending_record.get_locations(root)
    names = {name for owned in pending_record.resources for name in owned.names}
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name in names:
        for action in actions.get(name, ()):
            counts[locations.get_install_directory(name)][action] += 1
    remaining_roots = [
        f"{root.get_display_path(name)} stays: it contains files that portkit did not write"
        for name in sorted(locations.roots)
        if not (record.owned.targets or dry_run) and os.path.exists(root.get_absolute_path(name))
    ]

    def format_lines(details: Iterable[str], max_target_count: int) -> list[str]:
        heading = _format_heading(operation, record, max_target_count, has_changes=bool(counts), dry_run=dry_run)
        lines = (wrap_text(line, "  ") for line in (*details, *remaining_roots))
        return [style_text(wrap_text(heading), bold=True), *lines]

    changes = operation.summarize_changes(record)
    brief_changes = changes if record.name in operation.previous_receipt.plugins else _summarize_decisions(record)
    return Section(
        full=format_lines([*changes, *_format_paths(counts, root, names)], sys.maxsize),
        brief=format_lines([*brief_changes, *_summarize_paths(counts, root)], _MAX_BRIEF_NAME_COUNT),
    )


def _summarize_decisions(record: Record) -> list[str]:
    """Return the included groups and all that is excluded, without the reasons."""
    names = {
        "included": [f"group {each.name}" for each in record.decisions if each.kept and each.kind == "group"],
        "excluded": [f"{each.kind} {each.name}" for each in record.decisions if not each.kept],
    }
    return [f"{label}: {join_items(each, _MAX_BRIEF_NAME_COUNT)}" for label, each in names.items() if each]


def _format_heading(
    operation: Operation, record: Record, max_target_count: int, *, has_changes: bool, dry_run: bool
) -> str:
    def format_targets(names: Sequence[str]) -> str:
        return ", ".join(names) if len(names) <= max_target_count else f"{len(names)} targets"

    previous, targets = operation.previous_receipt.plugins.get(record.name), record.owned.targets
    is_update = bool(previous and previous.owned.targets == targets and not operation.is_uninstall)
    if previous and (operation.is_uninstall or not targets):
        removed_targets = [target for target in previous.targets if target not in targets]
        verb, details = "uninstalled", f"from {format_targets(removed_targets)}"
    else:
        verb, details = "updated" if is_update else "installed", f"for {format_targets(targets)}, from {record.source}"
    predicate = "is up to date" if is_update and not has_changes else f"{'would be' if dry_run else 'is'} {verb}"
    return f"{format_title(record)} {predicate} {details}"


def _format_paths(counts: dict[str, Counter[str]], root: InstallRoot, file_names: set[str]) -> Iterator[str]:
    """Yield the actions for each file, and their numbers for each directory."""
    display_paths = {name: root.get_display_path(name) for name in sorted(counts)}
    width = max(map(len, display_paths.values()), default=0)
    for name, path in display_paths.items():
        actions = [
            f"{verb}d" if name in file_names else f"{count} {verb}d" for verb, count in sorted(counts[name].items())
        ]
        yield f"{path:{width}}  {', '.join(actions)}"


def _summarize_paths(counts: dict[str, Counter[str]], root: InstallRoot) -> list[str]:
    totals = ", ".join(f"{count} {verb}d" for verb, count in sorted(sum(counts.values(), Counter[str]()).items()))
    top_level_names = sorted({name.partition("/")[0] or name for name in counts})
    paths = join_items(list(map(root.get_display_path, top_level_names)), _MAX_BRIEF_NAME_COUNT)
    return [f"{totals} in {paths}"] if counts else []
