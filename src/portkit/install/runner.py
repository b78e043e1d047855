"""Run an operation: lock the root, plan, obtain consent, execute."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from portkit.adapters import InstallMethod
from portkit.filesystem.checkout import record_source_modes
from portkit.findings import DiagnosticRule, Report, Severity
from portkit.install.operations import prepare_full_sync
from portkit.install.prompter import ConsentItem, Prompter
from portkit.install.root import InstallRoot
from portkit.install.sync import Operation
from portkit.install.trust import save_approvals
from portkit.resources import PROJECT_ADAPTERS
lazy from portkit.install.adapter_consent import list_adapter_consent_items, save_adapter_approvals
lazy from portkit.install.consent import is_unapproved_redirect, list_consent_items
lazy from portkit.install.execute import execute_plan
lazy from portkit.install.lock import lock_root

CONSENT_REQUIRED = DiagnosticRule(
    "consent",
    Severity.ERROR,
    "The run would add code that a client runs, grant a permission, change a setting, remove a guard, install a "
    "restriction that cannot be enforced, or read a source that you did not name. portkit lists these and asks first. "
    "Without a terminal, `--yes` gives consent.",
)


class Outcome(NamedTuple):
    """`is_approved` means that the operation had no error and no consent was withheld; a dry run can be approved."""

    operation: Operation
    consent_items: list[ConsentItem]
    is_approved: bool
    is_written: bool = False
    backup_directory: str | None = None


class SyncResult(Struct, frozen=True):
    """`changes` has each relative path with `create`, `update` or `remove`. They were made only if `is_written`."""

    report: Report
    changes: list[tuple[str, str]]
    consent_items: list[ConsentItem]
    is_written: bool


def sync_project(directory: Path, *, is_locked: bool, is_offline: bool, dry_run: bool, assume_yes: bool) -> SyncResult:
    root = InstallRoot(InstallMethod.PROJECT, directory.resolve(), Path.home(), os.environ)
    prompter, report, changes = Prompter(assume_yes), Report(), list[tuple[str, str]]()

    def prepare_operation() -> Operation:
        operation = prepare_full_sync(root, prompter, is_locked=is_locked, is_offline=is_offline)
        for change in (*operation.plan.list_state_changes(), *operation.plan.differences):
            changes.append((root.get_relative_path(Path(change.path).as_posix()), change.action))
        return operation

    with run_operation(root, prepare_operation, prompter, dry_run=dry_run) as outcome:
        report.extend([*outcome.operation.source_report.findings, *outcome.operation.report.findings])
    return SyncResult(report, changes, outcome.consent_items, outcome.is_written)


@contextmanager
def run_operation(
    root: InstallRoot,
    prepare_operation: Callable[[], Operation],
    prompter: Prompter,
    *,
    dry_run: bool = False,
    always_confirm: bool = False,
) -> Iterator[Outcome]:
    """Yield the outcome after the lock is released, while the plan's source files still exist.

    With `always_confirm`, an interactive prompter is asked even if nothing needs consent.
    """
    with ExitStack() as cleanup:
        with ExitStack() as lock:
            if not dry_run:
                lock.enter_context(
                    lock_root(root, lambda: prompter.report_progress("Waiting for another portkit process"))
                )
            operation = prepare_operation()
            cleanup.push(operation.cleanup)
            outcome = _obtain_consent(operation, prompter, dry_run, always_confirm)
            if outcome.is_approved and not dry_run:
                outcome = outcome._replace(is_written=True, backup_directory=execute_plan(operation.plan))
                _save_approvals(operation, root)
                _record_source_modes(operation, root)
        yield outcome


def _record_source_modes(operation: Operation, root: InstallRoot) -> None:
    if root.install_method is InstallMethod.PROJECT:
        record_source_modes(root.directory, (state.plugin for state in operation.desired_states if state.plugin))


def _save_approvals(operation: Operation, root: InstallRoot) -> None:
    records = [] if operation.is_uninstall else [state.record for state in operation.desired_states]
    redirects = [record.source for record in records if is_unapproved_redirect(operation, record)]
    installed = [record.source for record in operation.plan.receipt.plugins.values()]
    save_approvals([*operation.approved_sources, *redirects], installed, root)
    if PROJECT_ADAPTERS and root.install_method is InstallMethod.PROJECT:
        save_adapter_approvals(operation)


def _obtain_consent(operation: Operation, prompter: Prompter, dry_run: bool, always_confirm: bool) -> Outcome:
    if operation.denied_sources:
        items, is_approved = [operation.denied_sources], False
    elif operation.failed:
        return Outcome(operation, [], is_approved=False)
    else:
        items = list_adapter_consent_items(operation) if PROJECT_ADAPTERS else []
        items += [] if operation.is_uninstall else list_consent_items(operation)
        if items:
            upstream = operation.upstream_changes.items()
            prompter.show_consent(
                [
                    ConsentItem(f"{name} has changed upstream", list(lines), operation.summarize_upstream_changes(name))
                    for name, lines in upstream
                    if lines
                ]
            )
        prompter.show_consent(items)
        should_ask = items or (always_confirm and prompter.is_interactive and operation.desired_states)
        names = ", ".join(state.record.name for state in operation.desired_states)
        question = f"{'Uninstall' if operation.is_uninstall else 'Install'} {names}?"
        is_approved = dry_run or not should_ask or prompter.ask_confirmation(question)
    if not is_approved and not prompter.is_interactive:
        message = "this needs your consent, and there is no terminal to ask on"
        operation.report.add(
            CONSENT_REQUIRED, None, message, "read the list above, and run the command again with --yes"
        )
    return Outcome(operation, items, is_approved)
