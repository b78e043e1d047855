"""Plans and writes one target's directory under `dist/`. Only files in its file list are overwritten or removed."""

import os
from collections.abc import Mapping
from pathlib import Path
lazy import unicodedata

from msgspec import Struct, field

from portkit.content import CHUNK_SIZE, File
from portkit.filesystem.apply import apply_changes, remove_empty_directories
from portkit.filesystem.changes import Change, is_identical
from portkit.filesystem.checkout import is_lossy_checkout, record_modes
from portkit.filesystem.confinement import ConfinedReader, shorten_path
from portkit.filesystem.file_list import FILE_LIST, compute_digest, format_file_list, parse_file_list
from portkit.filesystem.planner import Policy, plan_changes
from portkit.findings import DiagnosticRule, Location, Report, Severity

NOT_GENERATED = DiagnosticRule(
    "not-generated",
    Severity.ERROR,
    f"A build overwrites only the files named in the `{FILE_LIST}` of its last run, and never writes through a "
    "symlink. Something else is at an output path, so nothing was written. Move it, or build into another directory.",
)
HARD_LINK_REPLACED = DiagnosticRule(
    "hard-link-replaced",
    Severity.NOTE,
    "A generated file has a second name, as after `cp -al` or deduplication. The build replaces the file, so the "
    "other name keeps the old content.",
)

_POLICY = Policy(compute_digest, is_identical)
_CONFLICT_HELP = "move it, or choose another --out"


class RootIndex(Struct, frozen=True):
    """A marketplace index at `name` in `repository`: the only output of a target outside its directory.

    A `file` of None removes it. Unless `is_required`, an existing index that is not in the file list is skipped.
    """

    repository: Path
    name: str
    file: File | None
    is_required: bool


class DirectoryPlan(Struct):
    """`edited_files` are those that `changes` destroy although their digest is not the recorded one.

    `pending_list` records new paths before they are created, so that an interrupted build can be resumed.
    `index_modes` is whether each file is executable, if only git's index can record that.
    """

    output_directory: str
    changes: list[Change] = field(default_factory=list)
    edited_files: dict[str, File] = field(default_factory=dict)
    pending_list: Change | None = None
    index_boundary: tuple[str, str] | None = None
    index_modes: Mapping[str, bool] = frozendict()

    def apply_changes(self) -> None:
        changes = self.changes
        if self.pending_list:
            apply_changes([self.pending_list], keep_hard_links=False)
            *changes, final_list = changes
            if final_list.after != self.pending_list.after:
                changes.append(final_list._replace(before=self.pending_list.after))
        apply_changes(changes, prune_within=self.output_directory, is_atomic=False, keep_hard_links=False)
        if self.index_boundary:
            remove_empty_directories(*self.index_boundary)
        record_modes(self.output_directory, self.index_modes)


def plan_directory(
    output_directory: Path, target: str, files: Mapping[str, File], root_index: RootIndex | None, report: Report
) -> DirectoryPlan:
    """Plan the changes that make `output_directory / target` contain `files`."""
    state = _ActualState(output_directory, target, root_index)
    old_list = state.read_file(FILE_LIST)
    recorded = {
        name: digests
        for name, digests in parse_file_list(old_list, state.get_path(FILE_LIST)).items()
        if not name.startswith("../") or name == state.index_name
    }
    desired = dict(files)
    if root_index and root_index.file:
        is_available = state.index_name in recorded or not os.path.lexists(state.get_path(state.index_name))
        if root_index.is_required or is_available:
            desired[state.index_name] = root_index.file
    state.mark_obsolete(recorded.keys() - desired.keys())

    plan = DirectoryPlan(str(output_directory))
    policy = _POLICY
    if is_lossy_checkout(output_directory):
        policy = Policy(compute_digest, _is_checkout_of)
        plan.index_modes = {f"{target}/{name}": file.executable for name, file in files.items()}
    changes, conflicts = plan_changes(desired, state.read_file, recorded, policy)
    for change in conflicts:
        path = state.get_path(change.path)
        if change.path not in recorded:
            report.add(NOT_GENERATED, Location(path), "portkit did not write this file", _CONFLICT_HELP)
            continue
        changes.append(change)
        if change.before and not _has_converted_line_endings(change.before, recorded[change.path]):
            plan.edited_files[path] = change.before
    for path in state.list_obstacles():
        report.add(NOT_GENERATED, Location(path), "this is a symlink, or has the wrong file type", _CONFLICT_HELP)
    for name, before, after in sorted(changes, key=lambda change: change.after is not None):
        plan.changes.append(Change(path := state.get_path(name), before, after))
        if after and state.is_hard_link(name):
            report.add(HARD_LINK_REPLACED, Location(path), "this hard link is replaced by a separate file")
        elif root_index and not after and name == state.index_name:
            plan.index_boundary = os.path.dirname(path), str(root_index.repository)

    digests = {name: [compute_digest(file)] for name, file in desired.items()}
    if digests != recorded:
        list_path = state.get_path(FILE_LIST)
        plan.changes.append(Change(list_path, old_list, format_file_list(digests)))
        if not digests.keys() <= recorded.keys():
            plan.pending_list = Change(list_path, old_list, format_file_list(digests | recorded))
    return plan


def _fold_name(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def _is_checkout_of(actual: File, desired: File) -> bool:
    """Return whether `actual` is `desired`, except for its mode and the CRLF that git may have checked out."""
    return actual.has_equal_content(desired) or (
        actual.size > desired.size and actual.data.replace(b"\r\n", b"\n") == desired.data
    )


def _has_converted_line_endings(file: File, digests: list[str]) -> bool:
    """Return whether `file` is a recorded one that git checked out with CRLF, which is no edit by the user."""
    return file.size <= CHUNK_SIZE and compute_digest(File(file.data.replace(b"\r\n", b"\n"))) in digests


class _ActualState:
    """Reads by the names in a file list: paths in the target's directory, and `index_name` for the root index."""

    def __init__(self, output_directory: Path, target: str, root_index: RootIndex | None) -> None:
        self.index_name = ""
        self._prefix = f"{target}/"
        self._reader = self._index_reader = ConfinedReader(output_directory)
        self._obsolete_by_case: dict[str, str] = {}
        if root_index:
            repository = root_index.repository
            index_path = os.path.relpath(repository / root_index.name, output_directory.resolve() / target)
            self.index_name, self._index_path = Path(index_path).as_posix(), root_index.name
            is_absolute = output_directory.is_absolute()
            self._index_reader = ConfinedReader(repository if is_absolute else shorten_path(repository))

    def mark_obsolete(self, names: set[str]) -> None:
        self._reader.obsolete_names = {self._prefix + name for name in names}
        self._obsolete_by_case = {_fold_name(name): name for name in names}

    def get_path(self, name: str) -> str:
        reader, relative_path = self._select_reader(name)
        return reader.get_path(relative_path)

    def read_file(self, name: str) -> File | None:
        reader, relative_path = self._select_reader(name)
        file = reader.read_file(relative_path)
        return None if file and self._obsolete_by_case and self._is_obsolete_alias(name) else file

    def is_hard_link(self, name: str) -> bool:
        reader, relative_path = self._select_reader(name)
        return relative_path in reader.hard_links

    def list_obstacles(self) -> list[str]:
        return [reader.get_path(name) for reader in (self._reader, self._index_reader) for name in reader.obstacles]

    def _select_reader(self, name: str) -> tuple[ConfinedReader, str]:
        if name == self.index_name:
            return self._index_reader, self._index_path
        return self._reader, self._prefix + name

    def _is_obsolete_alias(self, name: str) -> bool:
        """A filesystem may ignore case and normalization. A file renamed in only those is found under both names."""
        old_name = self._obsolete_by_case.get(_fold_name(name), name)
        old_path = self.get_path(old_name)
        return old_name != name and os.path.exists(old_path) and os.path.samefile(old_path, self.get_path(name))
