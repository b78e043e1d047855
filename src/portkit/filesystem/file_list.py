"""`.portkit-files`: the digest and path of each file that a build wrote in one target's directory.

The list is committed, so it has one entry on each line, and a merge conflict in it reads as the union of both sides.
"""

import json
import re
from collections.abc import Collection, Mapping

from portkit.content import File
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.formats.text import decode_text

FILE_LIST = ".portkit-files"
BAD_FILE_LIST = DiagnosticRule(
    "bad-file-list",
    Severity.ERROR,
    f"`{FILE_LIST}` lists the files that the last build wrote in a target's directory. This one cannot be parsed, or "
    "names a path outside that directory.",
)

_DIGEST_LENGTH = 16
_ENTRY_PATTERN = re.compile(rf"^([0-9a-f]{{{_DIGEST_LENGTH}}}) ([^\r\n]+)", re.MULTILINE)
# Searched in a name between two added slashes: an empty, `.` or `..` segment, or a null character.
_UNSAFE_PATH_PATTERN = re.compile(r"/\.?/|[/\\]\.\.[/\\]|\0")


def compute_digest(file: File) -> str:
    return file.digest[:_DIGEST_LENGTH]


def format_file_list(digests: Mapping[str, Collection[str]]) -> File | None:
    lines = (f"{digest} {name}\n" for name in sorted(digests) for digest in digests[name] or ["0" * _DIGEST_LENGTH])
    return File("".join(lines).encode()) if digests else None


def parse_file_list(file: File | None, path: str) -> dict[str, list[str]]:
    """Return the digests of each name. A name that starts with `../` is for the caller to validate."""
    text = decode_text(file.data, errors="replace") if file else ""
    digests = _parse_json_list(text, path) if text.startswith("[") else {}
    for digest, name in _ENTRY_PATTERN.findall(text):
        digests.setdefault(name, []).append(digest)
    for name in digests:
        if not name.startswith("../") and _UNSAFE_PATH_PATTERN.search(f"/{name}/"):
            raise _create_error(path, f"{name!r} is not a path inside this directory")
    return digests


def _parse_json_list(text: str, path: str) -> dict[str, list[str]]:
    """portkit 0.1.0 recorded paths without digests."""
    try:
        names = json.loads(text)
    except ValueError, RecursionError:
        names = None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise _create_error(path, "this is not a list of paths")
    return {name: [] for name in names}


def _create_error(path: str, text: str) -> FatalError:
    return FatalError(BAD_FILE_LIST, Location(path), text, "delete the directory of this file and build again")
