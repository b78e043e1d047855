"""Resolves the conflicts that a git merge leaves in generated files, so that `sync` can write them again."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
lazy from tempfile import TemporaryDirectory

from portkit import git
from portkit.content import File
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.formats.text import decode_text
from portkit.install.root import InstallRoot
lazy from portkit.formats.edit_block import HASH_MARKER, HTML_MARKER, BlockDocument
lazy from portkit.formats.edit_document import Document
lazy from portkit.install import entries
lazy from portkit.install.desired_state import get_entry_key
lazy from portkit.install.planners.attributes import ATTRIBUTES_PATH, IGNORE_PATH
lazy from portkit.install.receipt import Receipt
lazy from portkit.install.staged_filesystem import StagedFilesystem

MERGE_CONFLICT = DiagnosticRule(
    "merge-conflict",
    Severity.ERROR,
    "Both sides of a merge changed your own content in a file that portkit also edits. Resolve that by hand, keeping "
    "either side of portkit's entries, and run `sync` again.",
)


class Versions(NamedTuple):
    """The versions of an unmerged file in git's index. One that does not exist is empty."""

    base: str
    ours: str
    theirs: str


def find_conflict_marker(text: str) -> int | None:
    """Return the line number of the first conflict marker."""
    match = re.search(r"(?m)^(<{7}|>{7})( |\r?$)", text) if "<<<<<<<" in text or ">>>>>>>" in text else None
    return text.count("\n", 0, match.start()) + 1 if match else None


def read_unmerged_versions(root: InstallRoot, name: str, text: str) -> Versions | None:
    """Return None unless `text`, the content of the file `name`, has conflict markers and git lists it as unmerged."""
    if not find_conflict_marker(text) or not (blobs := git.read_unmerged_blobs(root.directory, name)):
        return None
    versions = [decode_text(blobs.get(stage, b""), errors="replace") for stage in (1, 2, 3)]
    if "\r\n" in text:  # git converts line endings on checkout
        versions = [re.sub(r"\r?\n", "\r\n", version) for version in versions]
    return Versions(*versions)


def resolve_conflicts(root: InstallRoot, receipt: Receipt) -> dict[str, File | None]:
    """Return, for each file that has to be generated again, its content without anything that portkit generates."""
    if not (unmerged_names := git.list_unmerged_files(root.directory)):
        return {}
    resources = [resources for record in receipt.plugins.values() for resources in record.resources]
    whole_files = {name for each in resources for name in each.files}
    shared_files = {ATTRIBUTES_PATH, IGNORE_PATH}.union(*(each.shared_files for each in resources))
    filesystem = StagedFilesystem(root)
    replacements: dict[str, File | None] = dict.fromkeys(whole_files.intersection(unmerged_names))
    for name in sorted(shared_files.intersection(unmerged_names)):
        path = filesystem.locate_shared_file(name)
        if not (versions := read_unmerged_versions(root, name, text := filesystem.read_text(path))):
            continue
        merged = _merge_versions(Versions(*(_remove_generated(each, name, receipt) for each in versions)))
        if merged is None:
            location = Location(root.get_display_path(name), find_conflict_marker(text) or 1)
            raise FatalError(MERGE_CONFLICT, location, "has a conflict in your own content", "resolve it by hand")
        replacements[name] = filesystem.encode_text(path, merged) if merged or name not in receipt.created else None
    return replacements


def _remove_generated(text: str, name: str, receipt: Receipt) -> str:
    resources = [resources for record in receipt.plugins.values() for resources in record.resources]
    if owned := {get_entry_key(entry): entry for each in resources for entry in each.entries if entry.path == name}:
        document = Document(text, name)
        document.remove_values([keys for entry in owned.values() for keys in entries.find_occurrences(document, entry)])
        entries.remove_unused_keys(document, {key for key in receipt.created_keys if key.path == name}, [])
        return document.text
    marker = HASH_MARKER if name in (ATTRIBUTES_PATH, IGNORE_PATH) else HTML_MARKER
    return BlockDocument(text, name, marker).replace_blocks(dict.fromkeys(receipt.plugins))


def _merge_versions(versions: Versions) -> str | None:
    with TemporaryDirectory(prefix="portkit-") as directory, suppress(FatalError):  # git fails if there is a conflict
        for name, text in versions._asdict().items():
            Path(directory, name).write_bytes(text.encode())
        return git.run_command("merge-file", "--stdout", "ours", "base", "theirs", cwd=Path(directory)).decode()
    return None
