"""The audit's findings that an install of a third party's plugin asks about."""

import os
from collections.abc import Iterator, Mapping

from portkit.filesystem.changes import Change
from portkit.findings import Severity
from portkit.install.audit.scanning import scan_plugin
from portkit.install.desired_state import DesiredState, get_entry_key
from portkit.install.effects import MAX_PARSED_BYTES
from portkit.install.plan import Plan


def list_new_risks(state: DesiredState, plan: Plan, changes: Mapping[str, Change]) -> list[str]:
    """Return a line for each warning whose cause is not in the plugin's installed files or entries already."""
    if state.plugin is None:
        return []
    resolve_path = plan.filesystem.resolve_path
    unchanged_ids = {id(file) for name, file in state.files.items() if resolve_path(name) not in changes}
    found = scan_plugin(state.plugin, is_skipped=lambda file: id(file) in unchanged_ids)
    risks = [(location, risk) for location, risk in found if risk.rule.severity is not Severity.NOTE]
    new_evidence = {risk.evidence for _, risk in risks}
    for content in _read_installed_content(state, plan, changes) if risks else ():
        if not (new_evidence := {text for text in new_evidence if text.encode(errors="replace") not in content}):
            break
    return [
        f"{os.path.relpath(location.path, state.plugin.root)}:{location.line}: {risk.text} ({risk.rule.id})"
        for location, risk in risks
        if risk.evidence in new_evidence
    ]


def _read_installed_content(state: DesiredState, plan: Plan, changes: Mapping[str, Change]) -> Iterator[bytes]:
    for name, planned_file in state.files.items():
        change = changes.get(plan.filesystem.resolve_path(name))
        if (file := change.before if change else planned_file) and file.size <= MAX_PARSED_BYTES:
            yield file.data
    added_keys = set(map(get_entry_key, plan.added_entries.get(state.record.name, ())))
    yield from (str(entry.value).encode() for entry in state.entries if get_entry_key(entry) not in added_keys)
