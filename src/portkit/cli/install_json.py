"""The JSON form of an installed plugin, and of the outcome of an install, update or uninstall."""

from typing import Any

from portkit.cli.manual_steps import list_manual_steps
from portkit.cli.summary import serialize_support_levels
from portkit.install.receipt import Record
lazy from portkit.install.runner import Outcome


def serialize_record(record: Record) -> dict[str, Any]:
    source = record.source
    return {
        "name": record.name,
        "version": record.version or None,
        "source": {
            "kind": source.kind,
            "location": source.location or None,
            "ref": source.ref or None,
            "commit": source.commit or None,
            "folder": source.subdirectory or None,
        },
        "targets": record.owned.targets,
    }


def serialize_outcome(outcome: Outcome) -> dict[str, Any]:
    operation, plan = outcome.operation, outcome.operation.plan
    records = [state.record for state in operation.desired_states]
    return {
        "scope": plan.root.install_method,
        "plugins": [serialize_record(record) | {"news": operation.summarize_changes(record)} for record in records],
        "changes": [
            {"path": plan.relative_paths[change.path], "action": change.action}
            for change in (*plan.early_removals, *plan.changes)
        ],
        "consent": [{"heading": item.heading, "lines": item.lines} for item in outcome.consent_items],
        "steps": [{"target": target, "step": step} for target, step in list_manual_steps(operation)],
        "fates": serialize_support_levels([output for state in operation.desired_states for output in state.outputs]),
        "state_changes": [
            {"path": plan.root.get_relative_path(each.path), "action": each.action} for each in plan.state_changes
        ],
        "written": outcome.is_written,
        "backups": outcome.backup_directory,
    }
