"""Consent to the paths of a project's own adapters.

Like the approval of a source, it is recorded outside version control. Each line of the record is an adapter's name, and
either `digest` and its digest or `path` and one of its paths.
"""

from portkit.install.prompter import ConsentItem
from portkit.install.root import InstallRoot
from portkit.install.trust import read_local_record, write_local_record
from portkit.resources import PROJECT_ADAPTER_DIRECTORY, PROJECT_ADAPTERS
lazy from portkit.install.sync import Operation

_RECORD_NAME = "approved-adapters"


def list_adapter_consent_items(operation: Operation) -> list[ConsentItem]:
    """An uninstall needs consent too, since the adapter decides which files a cloned receipt may name."""
    items = []
    for target in _list_unapproved_targets(operation):
        verb = "has changed, and lets" if _read_values(operation.plan.root, target, "digest") else "lets"
        heading = f"{PROJECT_ADAPTER_DIRECTORY}/{target} {verb} portkit write and remove files at these paths"
        items.append(ConsentItem(heading, [*PROJECT_ADAPTERS[target].paths, ".portkit/plugins/{plugin}"]))
    return items


def list_approved_paths(root: InstallRoot, target: str) -> list[str]:
    """Include the paths of the adapter's earlier versions, so that a sync can remove the files at them."""
    return _read_values(root, target, "path")


def save_adapter_approvals(operation: Operation) -> None:
    """Call this after the operation was executed. The record keeps only the targets that are still installed."""
    root = operation.plan.root
    lines = _read_lines(root)
    for target in _list_unapproved_targets(operation):
        adapter = PROJECT_ADAPTERS[target]
        lines = [line for line in lines if line[:2] != [target, "digest"]]
        lines += [[target, "digest", adapter.digest], *([target, "path", path] for path in adapter.paths)]
    installed = {target for record in operation.plan.receipt.plugins.values() for target in record.targets}
    write_local_record(root, _RECORD_NAME, {" ".join(line).encode() for line in lines if line[0] in installed})


def _list_unapproved_targets(operation: Operation) -> list[str]:
    records = [state.record for state in operation.desired_states]
    records += filter(None, [operation.previous_receipt.plugins.get(record.name) for record in records])
    targets = sorted({target for record in records for target in record.targets} & PROJECT_ADAPTERS.keys())
    return [
        target
        for target in (targets if operation.plan.differences else ())
        if PROJECT_ADAPTERS[target].digest not in _read_values(operation.plan.root, target, "digest")
    ]


def _read_values(root: InstallRoot, target: str, key: str) -> list[str]:
    return [line[-1] for line in _read_lines(root) if line[:2] == [target, key]]


def _read_lines(root: InstallRoot) -> list[list[str]]:
    return [line.decode(errors="replace").split(" ") for line in read_local_record(root, _RECORD_NAME)]
