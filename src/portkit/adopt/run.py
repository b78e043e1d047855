"""Runs an adoption: asks, writes canonical/, and syncs with the originals as replacements.

The originals change only after canonical/ has all their content, and a second run takes over whatever canonical/
contains. So a killed run is resumed by running it again.
"""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import replace
from pathlib import Path

from msgspec import Struct

from portkit.adapters import InstallMethod, load_adapter
from portkit.adopt.dependencies import list_superseded_paths
from portkit.adopt.diagnostics import NOTHING_TO_ADOPT
from portkit.adopt.plan import Adoption, plan_adoption
from portkit.adopt.project import SOURCE_DIRECTORY, Project, detect_clients
from portkit.adopt.references import list_moved_paths, report_moved_paths, select_referenced_skill_files
from portkit.adopt.source import read_existing_plugin
from portkit.fields import Fields
from portkit.filesystem.apply import apply_changes, apply_transaction, remove_empty_directories
from portkit.filesystem.changes import Change
from portkit.filesystem.confinement import require_inside_project
from portkit.findings import FatalError, Report
from portkit.importing import IMPORT_CONFLICT
from portkit.install.loader import SourceLoader
from portkit.install.manifest import PluginEntry
from portkit.install.prompter import ConsentItem, Prompter
from portkit.install.root import InstallRoot
from portkit.install.runner import Outcome, run_operation
from portkit.install.sources import SourceSpec
from portkit.install.state import State, read_state
from portkit.install.sync import Operation, SyncRequest, plan_states, prepare_sync
from portkit.model import Kind, Plugin
from portkit.model.values import omit_keys

_DEFAULT_NAME = "team"
_SOURCE = SourceSpec("folder", SOURCE_DIRECTORY)


class AdoptResult(Struct, frozen=True):
    """`counts` has the new components by kind. `written` are paths in canonical/, and `originals` those replaced."""

    report: Report
    counts: dict[str, int]
    written: list[str]
    originals: list[str]
    is_written: bool
    backup_directory: str | None


def adopt_project(directory: Path, targets: Sequence[str], *, dry_run: bool, assume_yes: bool) -> AdoptResult:
    root = InstallRoot(InstallMethod.PROJECT, directory.resolve(), Path.home(), os.environ)
    with run_adoption(root, targets, Prompter(assume_yes), dry_run=dry_run) as (result, _):
        return result


@contextmanager
def run_adoption(
    root: InstallRoot, targets: Sequence[str], prompter: Prompter, *, dry_run: bool
) -> Iterator[tuple[AdoptResult, Outcome]]:
    """Without `targets`, they are those of the manifest, or else the clients that have files in the project."""
    with ExitStack() as cleanup:
        adopter = _Adopter(root, targets, prompter, cleanup, dry_run=dry_run)
        outcome = cleanup.enter_context(run_operation(root, adopter.prepare_operation, prompter, dry_run=dry_run))
        if not outcome.is_written:
            adopter.revert_source()
        adoption, operation, report = adopter.adoption, outcome.operation, Report()
        report.extend([*adopter.report.findings, *operation.source_report.findings, *operation.report.findings])
        written = [
            os.path.relpath(change.path, root.directory).replace(os.sep, "/") for change in adoption.source_changes
        ]
        originals = [path for path in adoption.replacements if path not in adopter.new_paths]
        yield (
            AdoptResult(
                report, dict(adoption.counts), written, originals, outcome.is_written, outcome.backup_directory
            ),
            outcome,
        )


class _Adopter:
    def __init__(
        self, root: InstallRoot, targets: Sequence[str], prompter: Prompter, cleanup: ExitStack, *, dry_run: bool
    ) -> None:
        self.report = Report()
        self.adoption = Adoption(Counter(), [], {})
        self.new_paths: set[str] = set()
        self._root = root
        self._targets = targets
        self._prompter = prompter
        self._cleanup = cleanup
        self._is_dry_run = dry_run
        self._applied_changes: Sequence[Change] = ()
        self._source_copy: Path | None = None

    def prepare_operation(self) -> Operation:
        state = read_state(self._root)
        entry = next((each for each in state.entries.values() if each.source == _SOURCE), None)
        targets = sorted({*self._targets, *(entry.targets if entry else ())}) or _detect_targets(self._root)
        project = Project(self._root, targets, self.report)
        directory = project.directory.get_subdirectory(SOURCE_DIRECTORY)
        require_inside_project(directory.path, self._root.directory)
        existing = read_existing_plugin(directory)
        base = existing or Plugin(Kind.PLUGIN, _DEFAULT_NAME, Fields({"name": _DEFAULT_NAME}), str(directory.path))
        if base.name in state.entries and not entry:
            message = f"another plugin is named {base.name}"
            raise FatalError(IMPORT_CONFLICT, state.manifest.get_location(base.name), message, "rename one of them")
        project.skip_generated(state.receipt, base.name)
        self.adoption = plan_adoption(project, base, list_superseded_paths(project, state), exists=existing is not None)
        self.new_paths = {
            each for each in self.adoption.replacements if not os.path.lexists(project.get_disk_path(each))
        }
        if not (existing or self.adoption.counts):
            self.report.add(
                NOTHING_TO_ADOPT, None, "there is nothing to adopt", "to start a source, run `portkit init`"
            )
        if self.report.failed():
            return self._create_empty_operation(state)
        if denied := self._request_consent():
            return self._create_empty_operation(state, denied)
        entry = replace((entry or PluginEntry(base.name, _SOURCE)), targets=tuple(targets))
        self._write_source(directory.path)
        try:
            return self._plan_sync(project, state, entry)
        except BaseException:
            self.revert_source()
            raise

    def revert_source(self) -> None:
        apply_changes(Change(path, after, before) for path, before, after in reversed(self._applied_changes))
        for change in self._applied_changes:
            remove_empty_directories(os.path.dirname(change.path), str(self._root.directory))

    def _create_empty_operation(self, state: State, denied: ConsentItem | None = None) -> Operation:
        operation = plan_states(self._root, state.receipt, [])
        operation.report.extend(self.report.findings)
        operation.denied_sources = denied
        return operation

    def _request_consent(self) -> ConsentItem | None:
        """Return the item if consent is withheld."""
        if not (paths := sorted(self.adoption.replacements.keys() - self.new_paths)):
            return None
        heading = f"The content of these files moves to {SOURCE_DIRECTORY}/, after a backup"
        item = ConsentItem(heading, paths, _summarize_paths(paths))
        self._prompter.show_consent([item])
        return None if self._is_dry_run or self._prompter.ask_confirmation("Adopt them?") else item

    def _write_source(self, directory: Path) -> None:
        if self._is_dry_run:
            self._source_copy = self._write_temporary_source(directory)
        else:
            apply_transaction(self.adoption.source_changes)
            self._applied_changes = self.adoption.source_changes

    def _plan_sync(self, project: Project, state: State, entry: PluginEntry) -> Operation:
        """Only a plan shows which paths are generated again, so it is repeated if some originals must stay."""
        replacements = self.adoption.replacements
        request = SyncRequest(
            state.entries | {entry.name: entry}, named_sources=[entry.source], replacements=replacements
        )
        substitutes = {_SOURCE: self._source_copy} if self._source_copy else {}
        loader = SourceLoader(state, self._prompter.report_progress, substitutes=substitutes)
        operation = prepare_sync(state, request, self._prompter, loader)
        moved_paths = list_moved_paths(operation, replacements)
        if retained_paths := select_referenced_skill_files(project, operation, moved_paths):
            operation.cleanup.close()
            self.adoption = replace(self.adoption, replacements=omit_keys(replacements, *retained_paths))
            return self._plan_sync(project, state, entry)
        report_moved_paths(project, operation, moved_paths)
        if self._source_copy:
            paths = str(self._source_copy), project.get_disk_path(SOURCE_DIRECTORY)
            operation.source_report = _replace_path(operation.source_report, *paths)
            operation.report = _replace_path(operation.report, *paths)
            self.report = _replace_path(self.report, *paths)
        return operation

    def _write_temporary_source(self, directory: Path) -> Path:
        copy = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()), SOURCE_DIRECTORY)
        if directory.is_dir():
            shutil.copytree(directory, copy, symlinks=True)
        changes = self.adoption.source_changes
        apply_changes(each._replace(path=str(copy / os.path.relpath(each.path, directory))) for each in changes)
        return copy


def _replace_path(report: Report, old_path: str, new_path: str) -> Report:
    result = Report()
    for finding in report.findings:
        location = finding.location and finding.location._replace(
            path=finding.location.path.replace(old_path, new_path)
        )
        result.extend([replace(finding, location=location, text=finding.text.replace(old_path, new_path))])
    return result


def _detect_targets(root: InstallRoot) -> list[str]:
    """What an unverified client loads is known only from its documentation, so its files stay unless it is named."""
    adapters = map(load_adapter, detect_clients(root.directory))
    return [adapter.name for adapter in adapters if adapter.core or adapter.verified_by]


def _summarize_paths(paths: Collection[str]) -> list[str]:
    counts = Counter("/".join(path.split("/")[:2]) for path in paths)
    return [path if path in paths else f"{path}/ ({count})" for path, count in counts.items()]
