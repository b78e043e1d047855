"""Derives the outcome of repeating an operation that was just executed, so that the repeat can be replayed."""

from copy import replace

from portkit.findings import Report
from portkit.install.receipt import Record
from portkit.install.runner import Outcome
from portkit.install.sync import Operation
lazy from portkit.install.consent import list_consent_items

# Every run reports the former, and only one with changes the latter. Any other finding prevents a prediction.
_PERSISTENT_RULE_IDS = ("required-env", "required-program")
_ONE_TIME_RULE_IDS = ("git-ignored", "hook-index-changed", "local-source", "unignored-config", "unreferenced-files")


def predict_repeat(outcome: Outcome) -> Outcome | None:
    """Return None unless the repeat is certain to select the same plugins and to find them up to date."""
    operation, plan = outcome.operation, outcome.operation.plan
    findings = [finding for finding in operation.report.findings if finding.rule.id not in _ONE_TIME_RULE_IDS]
    if (
        not outcome.is_written
        or operation.is_uninstall
        or plan.root.replacements
        or plan.backups
        or not all(state.plugin for state in operation.desired_states)
        or not all(_keeps_placement_inputs(operation, state.record) for state in operation.desired_states)
        or any(finding.rule.id not in _PERSISTENT_RULE_IDS for finding in findings)
    ):
        return None
    empty_plan = replace(
        plan,
        interim_receipt=plan.receipt,
        early_removals=[],
        changes=[],
        state_changes=[],
        backups={},
        added_entries={},
        excluded_files={},
    )
    repeat = Operation(plan.receipt, operation.desired_states, empty_plan, Report(), operation.source_report)
    repeat.report.extend(findings)
    return None if list_consent_items(repeat) else Outcome(repeat, [], is_approved=True, is_written=True)


def _keeps_placement_inputs(operation: Operation, record: Record) -> bool:
    """Placement reads the scaffold files, and the targets and names of the installed plugins."""
    installed = operation.plan.receipt.plugins[record.name]
    previous = operation.previous_receipt.plugins.get(record.name) or Record(record.name, record.source)
    if installed.owned.scaffold != previous.owned.scaffold:
        return False
    if len(operation.desired_states) == 1:
        return set(previous.targets) <= set(installed.targets)
    return (previous.targets, previous.assigned_names) == (installed.targets, installed.assigned_names)
