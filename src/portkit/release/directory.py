"""Plans the release directory. Its checksums record which files portkit wrote, and only those are overwritten."""

import re
from collections.abc import Mapping
from pathlib import Path

from portkit.content import File
from portkit.filesystem.changes import Change
from portkit.filesystem.confinement import ConfinedReader
from portkit.filesystem.planner import plan_changes
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.formats.text import decode_text

CHECKSUMS_NAME = "SHA256SUMS"
NOTES_NAME = "RELEASE_NOTES.md"

RELEASE_FILE_CONFLICT = DiagnosticRule(
    "release-file-in-the-way",
    Severity.ERROR,
    "A release overwrites only the unedited files of an earlier release. Another file is at an output path, so nothing "
    "was written.",
)

_NOTES_CHECKSUM_PREFIX = b"\n<!-- portkit "
_CHECKSUM_LINE_PATTERN = re.compile(r"([0-9a-f]{64})  ([^/\\\0]+\.(?:zip|tar\.gz))")


def plan_release_directory(
    directory: Path, archives: Mapping[str, File], notes: str, *, is_git_ignored: bool
) -> list[Change]:
    """Earlier archives stay, and stay in the checksums. With `is_git_ignored`, a new directory gets a .gitignore."""
    reader = ConfinedReader(directory)
    old_checksums, old_notes = reader.read_file(CHECKSUMS_NAME), reader.read_file(NOTES_NAME)
    old_digests = _parse_checksums(old_checksums, directory) if old_checksums else {}
    digests = old_digests | {name: archive.digest for name, archive in archives.items()}
    desired = {
        **({".gitignore": File(b"*\n")} if is_git_ignored and not directory.exists() else {}),
        **archives,
        NOTES_NAME: File(_append_checksum(notes.encode())),
        CHECKSUMS_NAME: File("".join(f"{digest}  {name}\n" for name, digest in sorted(digests.items())).encode()),
    }
    recorded = {name: [digest] for name, digest in old_digests.items() if name in desired}
    if old_checksums:
        recorded[CHECKSUMS_NAME] = [old_checksums.digest]
    if old_notes:
        recorded[NOTES_NAME] = [File(_append_checksum(old_notes.data.rpartition(_NOTES_CHECKSUM_PREFIX)[0])).digest]
    changes, conflicts = plan_changes(desired, reader.read_file, recorded)
    for name in (*reader.obstacles, *(change.path for change in conflicts)):
        raise _create_conflict_error(directory / name)
    return reader.resolve_changes(changes)


def _parse_checksums(file: File, directory: Path) -> dict[str, str]:
    """Return the digest of each listed archive that still exists."""
    digests = {}
    for line in decode_text(file.data, errors="replace").splitlines():
        if not (match := _CHECKSUM_LINE_PATTERN.fullmatch(line)):
            raise _create_conflict_error(directory / CHECKSUMS_NAME)
        if (directory / match[2]).is_file(follow_symlinks=False):
            digests[match[2]] = match[1]
    return digests


def _append_checksum(notes: bytes) -> bytes:
    """The notes are not in SHA256SUMS, so they end with a checksum that shows whether the author has edited them."""
    return notes + _NOTES_CHECKSUM_PREFIX + File(notes).digest[:16].encode() + b" -->\n"


def _create_conflict_error(path: Path) -> FatalError:
    text = "portkit did not write this file, or it was edited since"
    return FatalError(RELEASE_FILE_CONFLICT, Location(str(path)), text, "move it, or choose another --out")
