"""Compiles a source into the output directory: each target's bundles and marketplace, and the root indexes."""

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from copy import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from portkit import configure, workers
from portkit.build.output_directory import BAD_BUILD_REQUEST, check_hidden_files
from portkit.build.root_indexes import check_ignored_output, find_repository, render_root_index
from portkit.build.tree import render_tree
from portkit.content import File
from portkit.filesystem.checkout import record_source_modes
from portkit.filesystem.generated import plan_directory
from portkit.filesystem.spool import create_content_store
from portkit.findings import DiagnosticRule, FatalError, Finding, Location, Report, Severity, find_closest_match
from portkit.model import Source
from portkit.render.output import ContentStore, Output
from portkit.render.root_files import NOT_BUNDLED, list_unbundled_paths
from portkit.resources import list_target_names
from portkit.targets import list_bundle_targets, list_core_targets, list_expected_targets
lazy from portkit.filesystem.backups import create_backup

_MIN_PARALLEL_FILE_COUNT = 500  # Below this, starting workers and pickling their results costs more than it saves.
_STALE_DESCRIPTIONS = frozendict(create="missing", update="out of date", remove="no longer generated")

STALE_OUTPUT = DiagnosticRule(
    "stale-output",
    Severity.ERROR,
    "`build --check` found that the output differs from what the source generates. Build again and commit the result.",
)
OUTPUT_BACKED_UP = DiagnosticRule(
    "output-backed-up",
    Severity.NOTE,
    "A generated file did not have the digest that the last build recorded, so it was copied to ~/.portkit/backups "
    "before it was replaced or removed. The usual causes are a manual edit, a merge, and output from portkit 0.1.0, "
    "which recorded no digests. To keep an edit, make it in the source.",
)
TARGETS_SKIPPED = DiagnosticRule(
    "targets-skipped",
    Severity.NOTE,
    "`build --target all` includes targets beyond the core ones. If the source has an error only in those, the build "
    "omits each that the manifest's `targets` does not name and that the output directory does not have yet.",
)


class Build(Struct):
    """`changes` are paths and actions: those applied or, if `written` is false, those that a build would apply.

    `unbundled_paths` has, by plugin name, the support files that are in no bundle.
    """

    source: Source
    report: Report
    outputs: list[Output] = field(default_factory=list)
    changes: list[tuple[str, str]] = field(default_factory=list)
    written: bool = False
    unbundled_paths: dict[str, list[str]] = field(default_factory=dict)


class _BuildContext(NamedTuple):
    source: Source
    output_directory: Path
    repository: Path | None
    include_files: bool


class _TargetResult(Struct, frozen=True):
    outputs: list[Output]
    changes: list[tuple[str, str]]
    edited_files: dict[str, File]
    findings: list[Finding]


def select_targets(requested: Sequence[str] | None) -> list[str]:
    known = list_target_names()
    for target in requested or ():
        if target not in known:
            help = f"did you mean {find_closest_match(target, known, 0)}?"
            raise FatalError(BAD_BUILD_REQUEST, None, f"no target is named {target!r}", help)
    return list(dict.fromkeys(requested or list_bundle_targets()))


def build_source(
    source: Source,
    targets: Sequence[str],
    output_directory: Path,
    report: Report,
    *,
    is_dry_run: bool = False,
    is_strict: bool = False,
    is_parallel: bool = False,
    include_files: bool = True,
) -> Build:
    """Plan every target, then write unless `is_dry_run` is set or `report` has failed.

    Without `include_files`, the outputs have no `files`, so a large build need not keep their content in memory.
    """
    check_hidden_files(source, output_directory, report)
    context = _BuildContext(source, output_directory, find_repository(source, output_directory, report), include_files)
    if context.repository and source.get_setting("root-indexes"):
        check_ignored_output(context.repository, output_directory, targets, report)
    file_count = len(targets) * sum(len(plugin.components) + len(plugin.files) for plugin in source.plugins)
    core_count = workers.count_usable_cores() if is_parallel and file_count >= _MIN_PARALLEL_FILE_COUNT else 1
    build = Build(source, report)
    build.unbundled_paths = _report_unbundled_files(source, targets, report)
    edited_files: dict[str, File] = {}
    lenient_targets = _list_unrequested_targets(source, targets) if is_strict else set()
    store = create_content_store(source.plugins, len(targets))
    with workers.prepare_tasks(partial(_plan_target, context, store), targets, core_count) as (results, apply_plans):
        for result in results:
            build.outputs += result.outputs
            build.changes += result.changes
            report.extend(_demote_warnings(result.findings, lenient_targets))
            edited_files |= result.edited_files
        if not is_dry_run and not report.failed(strict=is_strict):
            _back_up_edited_files(edited_files, report)
            apply_plans()
            build.written = True
            if context.repository:
                record_source_modes(context.repository, source.plugins)
    return build


def includes_all_bundles(targets: Sequence[str]) -> bool:
    return set(targets) >= set(list_bundle_targets())


def _list_unrequested_targets(source: Source, targets: Sequence[str]) -> set[str]:
    """Return the targets that are built only because `all` has gained them. They must not fail a strict build."""
    if not includes_all_bundles(targets):
        return set()
    return set(targets).difference(*map(list_expected_targets, source.plugins))


def list_optional_targets(source: Source, targets: Sequence[str], output_directory: Path) -> list[str]:
    """Return the unrequested targets that `output_directory` does not have. Their errors must not fail a build."""
    unrequested = _list_unrequested_targets(source, targets).difference(list_core_targets())
    return [target for target in targets if target in unrequested and not (output_directory / target).exists()]


def describe_skipped_targets(targets: Sequence[str], failed_report: Report) -> Finding:
    error = next(finding for finding in failed_report.findings if finding.rule.severity is Severity.ERROR)
    text = f"{', '.join(targets)}: not built, since one of them fails: {error.text}"
    return Finding(TARGETS_SKIPPED, error.location, text, "fix the error, or build the others with --target")


def _demote_warnings(findings: Iterable[Finding], targets: Container[str]) -> Iterator[Finding]:
    for finding in findings:
        is_demoted = finding.target in targets and finding.rule.severity is Severity.WARNING
        yield replace(finding, rule=finding.rule._replace(severity=Severity.NOTE)) if is_demoted else finding


def list_stale_findings(build: Build) -> list[Finding]:
    return [
        Finding(STALE_OUTPUT, Location(path), _STALE_DESCRIPTIONS[action], "run `portkit build`")
        for path, action in build.changes
    ]


def _report_unbundled_files(source: Source, targets: Sequence[str], report: Report) -> dict[str, list[str]]:
    paths_by_plugin = {}
    for plugin in source.plugins:
        plugin_targets = list(filter(plugin.has_target, targets))
        if plugin_targets and (
            paths := list_unbundled_paths(configure.select_components(plugin).plugin, plugin_targets)
        ):
            paths_by_plugin[plugin.name] = paths
            key, subject = "files" if "files" in plugin.fields else "include", f"{len(paths)} of {plugin.name}'s files"
            hint = f"to ship one, list it under `{key}`"
            report.add(
                NOT_BUNDLED, plugin.get_location(), "not bundled, since no component needs them", hint, subject=subject
            )
    return paths_by_plugin


def _plan_target(context: _BuildContext, store_content: ContentStore, target: str) -> workers.Prepared[_TargetResult]:
    source, output_directory, repository, include_files = context
    tree, outputs = render_tree(source, target, report := Report(), store_content)
    root_index = render_root_index(source, target, repository, output_directory) if repository else None
    plan = plan_directory(output_directory, target, tree, root_index, report)
    outputs = outputs if include_files else [replace(output, files={}) for output in outputs]
    changes = [(change.path, change.action) for change in plan.changes]
    return _TargetResult(outputs, changes, plan.edited_files, report.findings), plan.apply_changes


def _back_up_edited_files(files: dict[str, File], report: Report) -> None:
    if files:
        prefix = os.path.join(os.getcwd(), "")
        backups = {os.path.abspath(path).removeprefix(prefix): file for path, file in files.items()}
        directory = create_backup(backups, Path.home())
        for path in files:
            text = f"does not match a recorded digest; the old content is in {directory}"
            report.add(OUTPUT_BACKED_UP, Location(path), text, "to keep an edit, make it in the source")
