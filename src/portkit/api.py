"""The Python API. It is a facade: only the command line imports it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from portkit.filesystem.errors import convert_os_errors
from portkit.findings import Report
from portkit.loading import load_source
from portkit.model import Source
from portkit.project_adapters import use_project_adapters
lazy from portkit.adopt.run import AdoptResult, adopt_project
lazy from portkit.build import (
    Build,
    build_source,
    describe_skipped_targets,
    list_optional_targets,
    list_stale_findings,
    select_targets,
)
lazy from portkit.build.output_directory import list_output_paths, select_output_directory
lazy from portkit.install.audit.run import Audit, audit_installed, audit_source
lazy from portkit.install.root import find_roots
lazy from portkit.install.runner import SyncResult, sync_project
lazy from portkit.new import create_component
lazy from portkit.show import ComponentPreview, list_components, show_component

__all__ = [
    "AdoptResult",
    "Audit",
    "Build",
    "Report",
    "Source",
    "SyncResult",
    "adopt",
    "audit",
    "build",
    "load",
    "new",
    "show",
    "sync",
    "validate",
]

type StrPath = str | os.PathLike[str]


@convert_os_errors()
@use_project_adapters()
def load(
    path: StrPath,
    *,
    layout: str | None = None,
    variables: Mapping[str, Any] | None = None,
    skipped_paths: Iterable[Path] = (),
    plugins: Sequence[str] = (),
    include_slow_checks: bool = False,
) -> tuple[Source, Report]:
    """Read and check a plugin or marketplace. Raises `FatalError` only if nothing can be read."""
    return load_source(
        path,
        layout=layout,
        variables=variables,
        skipped_paths=skipped_paths,
        plugins=plugins,
        include_slow_checks=include_slow_checks,
    )


@convert_os_errors()
@use_project_adapters()
def validate(path: StrPath, *, layout: str | None = None) -> Report:
    """Return every finding about a source, including those of the slow checks."""
    return load_source(path, layout=layout, targets=(), include_slow_checks=True)[1]


@convert_os_errors()
@use_project_adapters()
def build(
    path: StrPath = "canonical",
    *,
    targets: Sequence[str] | None = None,
    out: StrPath | None = None,
    check: bool = False,
    strict: bool = False,
    layout: str | None = None,
    parallel: bool = False,
    include_files: bool = True,
) -> Build:
    """Compile into `out`. Nothing is written after an error, after a warning with `strict`, or with `check`.

    `out` defaults to the source's `output` or `dist`, which must be inside the working directory. `parallel` lets a
    large build fork, unless the program has several threads. Without `include_files`, the outputs have no `files`,
    which saves time and memory.
    """
    targets, output_directory = select_targets(targets), select_output_directory(Path(path), out)
    skipped_paths = list_output_paths(Path(path), output_directory)

    def build_targets(targets: Sequence[str]) -> Build:
        source, report = load_source(path, layout=layout, skipped_paths=skipped_paths, targets=targets)
        return build_source(
            source,
            targets,
            output_directory,
            report,
            is_dry_run=check,
            is_strict=strict,
            is_parallel=parallel,
            include_files=include_files,
        )

    result = build_targets(targets)
    report = result.report
    if report.failed() and (optional := list_optional_targets(result.source, targets, output_directory)):
        result = build_targets([target for target in targets if target not in optional])
        if not result.report.failed():
            result.report.extend([describe_skipped_targets(optional, report)])
    if check and not result.report.failed():
        result.report.extend(list_stale_findings(result))
    return result


@convert_os_errors()
def sync(
    path: StrPath = ".", *, locked: bool = False, offline: bool = False, dry_run: bool = False, yes: bool = False
) -> SyncResult:
    """Make the project at `path` match its portkit.yaml. It never prompts, so consent needs `yes`."""
    with use_project_adapters(Path(path)):
        return sync_project(Path(path), is_locked=locked, is_offline=offline, dry_run=dry_run, assume_yes=yes)


@convert_os_errors()
def adopt(path: StrPath = ".", *, targets: Sequence[str] = (), dry_run: bool = False, yes: bool = False) -> AdoptResult:
    """Merge every client's files in the project at `path` into its canonical/, replace them, and sync.

    Nothing is written after an error, with `dry_run`, or without `yes`, which gives consent.
    """
    with use_project_adapters(Path(path)):
        return adopt_project(Path(path), select_targets(targets) if targets else (), dry_run=dry_run, assume_yes=yes)


@convert_os_errors()
def new(kind: str, name: str, path: StrPath = "canonical") -> list[tuple[str, str]]:
    """Add a component to the canonical source at `path`. Return each written path, with `create` or `update`."""
    return [(change.path, change.action) for change in create_component(Path(path), kind, name)]


@convert_os_errors()
@use_project_adapters()
def show(
    path: StrPath = "canonical", component: str | None = None, *, target: str = "claude", layout: str | None = None
) -> list[ComponentPreview]:
    """Return every component in the bundle for `target`, or only `component`, with its generated files.

    Raises `FatalError` if the source has an error, since no target would receive anything.
    """
    select_targets([target])
    source, report = load_source(path, layout=layout)
    report.raise_errors()
    return list_components(source, target) if component is None else [show_component(source, target, component)]


@convert_os_errors()
@use_project_adapters()
def audit(source: StrPath | None = None) -> Audit:
    """List what `source`, or else each installed plugin, runs and may do, and find its hidden text and remote code."""
    roots = find_roots(None)
    return audit_installed(roots) if source is None else audit_source(os.fspath(source), roots[0])
