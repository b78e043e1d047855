"""The sources outside a project that the user has approved in this copy of the project.

The receipt cannot record that, because a clone receives it too. The record is a text file in `.git/`, or in `.portkit/`
if the project has no such directory. Its first line identifies the project's directory, so it is void in any copy.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from portkit.adapters import InstallMethod
from portkit.content import File
from portkit.filesystem.apply import apply_changes
from portkit.filesystem.changes import Change
from portkit.findings import FatalError
from portkit.install.root import STATE_DIRECTORY, InstallRoot
from portkit.install.sources import SourceSpec

_RECORD_NAME = "approved-sources"
_MAX_RECORD_BYTES = 1 << 20


def requires_approval(origin: SourceSpec, root: InstallRoot) -> bool:
    return _is_external_source(origin, root) and _get_source_id(origin) not in read_local_record(root, _RECORD_NAME)


def save_approvals(approved: Iterable[SourceSpec], installed: Sequence[SourceSpec], root: InstallRoot) -> None:
    """Add `approved` to the record, and keep only the sources in `installed`. After a failure, portkit asks again."""
    if root.install_method is InstallMethod.USER:
        return
    old_ids = read_local_record(root, _RECORD_NAME)
    new_ids = old_ids | {_get_source_id(origin) for origin in approved if _is_external_source(origin, root)}
    new_ids &= set(map(_get_source_id, installed))
    if new_ids != old_ids or not installed:
        write_local_record(root, _RECORD_NAME, new_ids)


def write_local_record(root: InstallRoot, name: str, lines: set[bytes]) -> None:
    with suppress(OSError, FatalError):
        (path := _get_record_path(root, name)).unlink(missing_ok=True)  # Writing would follow a symlink.
        if lines and path.parent.is_dir():
            apply_changes([Change(str(path), None, File(b"\n".join([_get_project_id(root), *sorted(lines), b""])))])


def _is_external_source(origin: SourceSpec, root: InstallRoot) -> bool:
    """Return whether reading `origin` can expose files that the project does not have.

    Every git repository counts: a fetch uses the user's credentials, and local metadata can redirect git elsewhere.
    """
    is_project = root.install_method is InstallMethod.PROJECT
    return is_project and (origin.kind == "git" or origin.is_outside_root(root)) and origin.is_available(root)


def _get_source_id(origin: SourceSpec) -> bytes:
    """Return one line, which is the same for every revision of a source."""
    return origin.remove_credentials().location.encode("unicode_escape")


def _get_project_id(root: InstallRoot) -> bytes:
    return sha256(b"%d %s" % (root.directory.stat().st_ino, bytes(root.directory))).hexdigest().encode()


def _get_record_path(root: InstallRoot, name: str) -> Path:
    if (git_directory := root.directory / ".git").is_dir(follow_symlinks=False):
        return git_directory / f"portkit-{name}"
    return root.directory / STATE_DIRECTORY / name


def read_local_record(root: InstallRoot, name: str) -> set[bytes]:
    path = _get_record_path(root, name)
    with suppress(OSError):
        if path.is_file(follow_symlinks=False) and path.stat().st_size <= _MAX_RECORD_BYTES:
            project_id, _, lines = path.read_bytes().partition(b"\n")
            return set(lines.splitlines()) if project_id == _get_project_id(root) else set()
    return set()
