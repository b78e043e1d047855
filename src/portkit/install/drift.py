"""Compares the installed resources with the receipt."""

import os
from collections.abc import Iterator
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity
from portkit.install import entries
from portkit.install.locations import Locations
from portkit.install.receipt import OwnedResources, Record, compute_digest, compute_file_digest
from portkit.install.root import InstallRoot
from portkit.install.staged_filesystem import StagedFilesystem

EDITED = DiagnosticRule(
    "installed-edited",
    Severity.WARNING,
    "An installed file, entry or block differs from what portkit wrote, other than in its line endings. The next "
    "install, update or uninstall stops there, so that the edit is not lost.",
)
MISSING = DiagnosticRule(
    "installed-missing", Severity.WARNING, "A file, entry or block in the receipt is not on the disk."
)
NOT_EXECUTABLE = DiagnosticRule(
    "installed-not-executable",
    Severity.WARNING,
    "An installed script has lost its executable bit, as in a commit made on Windows. A hook that starts it fails.",
)
INTERRUPTED = DiagnosticRule(
    "interrupted",
    Severity.WARNING,
    "A run was interrupted. Every hook that is registered has its scripts, but the plugin is a mix of old and new "
    "until the next `install`, `update` or `uninstall` of it.",
)


class _Difference(NamedTuple):
    rule: DiagnosticRule
    name: str
    subject: str = ""


def report_interrupted(root: InstallRoot, record: Record, report: Report) -> None:
    if record.pending:
        command = "update" if record.owned.targets else "uninstall"
        hint = f"finish it with `{root.format_command(command)} --plugin {record.name}`"
        report.add(INTERRUPTED, None, "its last run was interrupted", hint, subject=record.name)


def check_owned_resources(
    root: InstallRoot, record: Record, report: Report, disk: StagedFilesystem | None = None
) -> None:
    """Report each resource that differs from `record`. Pass one `disk` for several plugins to read each file once."""
    if record.pending:
        report_interrupted(root, record, report)
        return
    restore_hint = f"`{root.format_command('install', *record.targets)} --plugin {record.name}` restores it"
    revert_hint = (
        f"move the edit to the plugin's source; `{root.format_command('update')} --force` reverts it, with a backup"
    )
    messages = {
        MISSING: ("is missing", restore_hint),
        NOT_EXECUTABLE: ("has lost its executable bit", restore_hint),
        EDITED: ("was edited", revert_hint),
    }
    filesystem, locations = disk or StagedFilesystem(root), record.get_locations(root)
    differences = chain(
        _compare_files(filesystem, record.owned, locations),
        _compare_blocks(filesystem, record),
        _compare_entries(filesystem, record.owned, locations),
    )
    try:
        for rule, name, subject in differences:
            report.add(rule, Location(root.get_display_path(name)), *messages[rule], subject=subject)
    except FatalError as error:
        report.extend([error.finding])


def _compare_files(filesystem: StagedFilesystem, owned: OwnedResources, locations: Locations) -> Iterator[_Difference]:
    executables = set() if os.name == "nt" else set(owned.executables)
    for name, recorded in owned.files.items():
        actual = filesystem.read_file(filesystem.locate_file(name, locations))
        if actual is None or compute_file_digest(actual) != recorded:
            yield _Difference(EDITED if actual else MISSING, name)
        elif name in executables and not actual.executable:
            yield _Difference(NOT_EXECUTABLE, name)


def _compare_blocks(filesystem: StagedFilesystem, record: Record) -> Iterator[_Difference]:
    for name, recorded in record.owned.blocks.items():
        block = filesystem.read_blocks(filesystem.locate_shared_file(name)).get_block(record.name)
        if block is None or compute_digest(block.encode()) != recorded:
            yield _Difference(MISSING if block is None else EDITED, name, f"the block of {record.name}")


def _compare_entries(
    filesystem: StagedFilesystem, owned: OwnedResources, locations: Locations
) -> Iterator[_Difference]:
    known = set(map(entries.get_identity, owned.entries))
    for name, file_entries in groupby(sorted(owned.entries, key=attrgetter("path")), attrgetter("path")):
        document = filesystem.read_document(filesystem.locate_shared_file(name))
        finder = entries.EditedEntryFinder(document, known)
        for entry in file_entries:
            if not entries.find_entry(document, entry):
                rule = EDITED if finder.take_edited_entry(entry, locations.roots) else MISSING
                yield _Difference(rule, name, entries.describe_entry(entry))
