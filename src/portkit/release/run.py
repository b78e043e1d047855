"""Creates a release, or checks that one could be created. Neither pushes nor uploads."""

import operator
import tempfile
from collections.abc import Callable, Sequence
from copy import replace
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from portkit import workers
from portkit.adapters import load_adapter
from portkit.build import build_source, includes_all_bundles, list_optional_targets, list_stale_findings, select_targets
from portkit.build.output_directory import check_hidden_files, list_output_paths, select_output_directory
from portkit.build.tree import render_tree
from portkit.content import File
from portkit.filesystem.apply import apply_changes
from portkit.filesystem.confinement import DEFAULT_OUTPUT_DIRECTORY, select_directory
from portkit.filesystem.spool import create_content_store
from portkit.findings import DiagnosticRule, FatalError, Finding, Report, Severity, find_closest_match
from portkit.loading import load_source
from portkit.model import Plugin, Source
from portkit.read import read_output_setting
from portkit.release import checks
from portkit.release.directory import CHECKSUMS_NAME, NOTES_NAME, RELEASE_FILE_CONFLICT, plan_release_directory
from portkit.release.history import History, list_tag_prefixes, open_history
from portkit.release.untracked import check_untracked_files
from portkit.release.versions import require_version, select_plugins
from portkit.render.output import ContentStore, Output
from portkit.secrets import mask_secrets
lazy from portkit.release.archives import create_archives
lazy from portkit.release.branch import Branch, commit_bundle, read_branch_version, resolve_branch
lazy from portkit.release.notes import render_notes

DEFAULT_RELEASE_DIRECTORY = Path("release")

NOTHING_TO_RELEASE = DiagnosticRule(
    "nothing-to-release",
    Severity.ERROR,
    "`--tag` must name the current version of a plugin in the source, and `--branch` needs a git repository and a "
    "target that installs from a branch.",
)
NOTES_INCOMPLETE = DiagnosticRule(
    "notes-incomplete", Severity.WARNING, "Without the repository's tags, the notes may list old components as new."
)
BRANCH_KEPT = DiagnosticRule(
    "branch-kept",
    Severity.NOTE,
    "Everyone who installed from the branch receives what is committed to it. So `release --branch` does not update it "
    "for a prerelease, or for a version below the one on it, such as a fix to an older release line.",
)


class ReleaseRequest(Struct, frozen=True):
    """`plugins` and `tag` select from a marketplace. A directory of None means the default."""

    path: Path
    targets: Sequence[str] = ()
    plugins: Sequence[str] = ()
    tag: str | None = None
    layout: str | None = None
    build_directory: Path | None = None
    release_directory: Path | None = None


class Release(Struct):
    report: Report
    plugins: list[Plugin]
    archives: list[str] = field(default_factory=list)
    branches: list[str] = field(default_factory=list)


def _load_source(
    request: ReleaseRequest, build_directory: Path, output_paths: list[Path], *, include_slow_checks: bool = False
) -> tuple[Source, Report, list[str]]:
    """Also return the targets to release. After a build, `all` omits the optional targets that it did not write."""
    targets = select_targets(request.targets)
    built_targets = [target for target in targets if (build_directory / target).exists()]
    follows_build = bool(built_targets) and includes_all_bundles(targets)
    source, report = load_source(
        request.path,
        layout=request.layout,
        skipped_paths=output_paths,
        targets=built_targets if follows_build else targets,
        include_slow_checks=include_slow_checks,
    )
    omitted_targets = list_optional_targets(source, targets, build_directory) if follows_build else []
    return source, report, [target for target in targets if target not in omitted_targets]


def check_release(request: ReleaseRequest) -> Release:
    """Fail on a validation error, an untracked file, a stale `dist/`, or new content under a tagged version."""
    build_directory = select_output_directory(request.path, request.build_directory)
    output_paths = list_output_paths(request.path, build_directory)
    source, report, targets = _load_source(request, build_directory, output_paths, include_slow_checks=True)
    if report.failed():
        return Release(report, [])
    plugins = _select_releasable_plugins(source, request)
    build = build_source(source, targets, build_directory, report, is_dry_run=True)
    if not report.failed() and (stale_findings := list_stale_findings(build)):
        first, *others = stale_findings
        suffix = f", and {len(others)} more of the build's files are stale" if others else ""
        report.extend([replace(first, text=first.text + suffix)])
    check_untracked_files(source, plugins, output_paths, report)
    with open_history(source, build_directory, request.layout) as history:
        checks.require_tags(history, report)
        if history:
            checks.compare_with_tags(history, plugins, build.outputs, report)
    return Release(report, plugins)


def create_release(request: ReleaseRequest, *, updates_branches: bool = False) -> Release:
    """Write the archives, their checksums and the notes. After an error, nothing is written."""
    directory = select_directory(request.release_directory, DEFAULT_RELEASE_DIRECTORY)
    build_directory = request.build_directory or Path(read_output_setting(request.path) or DEFAULT_OUTPUT_DIRECTORY)
    if directory.resolve() == request.path.resolve():
        text = "archives in the source directory would be included in the next release"
        raise FatalError(RELEASE_FILE_CONFLICT, None, text, "choose another --out")
    output_paths = [*list_output_paths(request.path, build_directory), directory]
    source, report, targets = _load_source(request, build_directory, output_paths)
    if report.failed():
        return Release(report, [])
    plugins = _select_releasable_plugins(source, request)
    selected_source = replace(source, plugins=tuple(plugins), remote=())
    for path, option in ((build_directory, "--dist"), (directory, "--out")):
        check_hidden_files(selected_source, path, report, option=option, generated_names=(CHECKSUMS_NAME, NOTES_NAME))
    store_content = create_content_store(plugins, len(targets))
    # Reading the tags takes about as long as rendering. The first task runs in a child, if there is a second core.
    tasks: list[Callable[[], Any]] = [
        partial(_inspect_repository, source, plugins, output_paths, build_directory, request.layout),
        partial(_render_outputs, selected_source, targets, store_content),
    ]
    (repository, notes, repository_findings), (outputs, findings) = workers.map_concurrently(
        operator.call, tasks, may_fork=True
    )
    report.extend([*findings, *repository_findings])
    if report.failed():
        return Release(report, plugins)

    plugins_by_name = {plugin.name: plugin for plugin in plugins}
    branches = [
        (branch, output)
        for branch, output in (_resolve_branches(repository, targets, outputs) if updates_branches else ())
        if _should_update_branch(branch, plugins_by_name[output.plugin], report)
    ]
    versions = {plugin.name: str(plugin.version) for plugin in plugins}
    is_in_project = directory.resolve().is_relative_to(repository or Path(source.root).resolve())
    with tempfile.TemporaryDirectory(prefix="portkit-") as temporary_directory:
        archives = _archive_outputs(outputs, versions, Path(temporary_directory))
        apply_changes(plan_release_directory(directory, archives, notes, is_git_ignored=is_in_project))
    for branch, output in branches:
        commit_bundle(branch, output.files, output.plugin, versions[output.plugin])
    return Release(report, plugins, sorted(archives), [branch.name for branch, _ in branches])


def _inspect_repository(
    source: Source, plugins: list[Plugin], output_paths: list[Path], build_directory: Path, layout: str | None
) -> tuple[Path | None, str, list[Finding]]:
    """Return the repository's root, the release notes, and the findings about untracked files and tags."""
    check_untracked_files(source, plugins, output_paths, report := Report())
    with open_history(source, build_directory, layout) as history:
        if problem := checks.describe_missing_history(history):
            report.add(NOTES_INCOMPLETE, None, *problem)
        if history:
            checks.compare_with_tags(history, plugins, (), report)
        notes = "" if report.failed() else _render_all_notes(history, plugins)
        return history.repository if history else None, notes, report.findings


def _render_outputs(
    source: Source, targets: Sequence[str], store_content: ContentStore
) -> tuple[list[Output], list[Finding]]:
    report = Report()
    outputs = [output for target in targets for output in render_tree(source, target, report, store_content)[1]]
    return outputs, report.findings


def _select_releasable_plugins(source: Source, request: ReleaseRequest) -> list[Plugin]:
    plugins = select_plugins(source, request.plugins)
    if not plugins:
        raise FatalError(NOTHING_TO_RELEASE, None, f"{source.name} contains no local plugin")
    if request.tag is not None:
        tags = {
            prefix + str(plugin.version): plugin for plugin in plugins for prefix in list_tag_prefixes(source, plugin)
        }
        if request.tag not in tags:
            text = f"the tag {request.tag} is not the current version of a plugin"
            help = f"tag {find_closest_match(request.tag, tags, 0)} instead, or run `portkit version` first"
            raise FatalError(NOTHING_TO_RELEASE, None, text, help)
        plugins = [tags[request.tag]]
    for plugin in plugins:
        require_version(plugin)
    return plugins


def _render_all_notes(history: History | None, plugins: list[Plugin]) -> str:
    tags, old_plugins = {}, {}
    if history:
        tags = {plugin.name: history.find_previous_tag(plugin) for plugin in plugins}
        old_plugins = {name: history.read_plugin(tag, name) for name, tag in history.sort_by_commit(tags)}
    notes = "\n".join(render_notes(plugin, old_plugins.get(plugin.name), tags.get(plugin.name)) for plugin in plugins)
    return mask_secrets(notes)  # They quote an earlier tag, which was not checked for secrets.


def _archive_outputs(outputs: list[Output], versions: dict[str, str], temporary_directory: Path) -> dict[str, File]:
    def list_asset_names(output: Output) -> list[str]:
        values = {"plugin": output.plugin, "version": versions[output.plugin], "target": output.target}
        return [name.format(**values) for name in load_adapter(output.target).release_assets]

    return create_archives([(output.files, list_asset_names(output)) for output in outputs], temporary_directory)


def _should_update_branch(branch: Branch, plugin: Plugin, report: Report) -> bool:
    new_version, branch_version = require_version(plugin), read_branch_version(branch)
    if new_version.prerelease:
        reason = f"{plugin.version} is a prerelease"
    elif branch_version is not None and branch_version > new_version:
        reason = f"it has {branch_version}, which is later than {plugin.version}"
    else:
        return True
    report.add(BRANCH_KEPT, None, f"the branch {branch.name} is not updated: {reason}")
    return False


def _resolve_branches(
    repository: Path | None, targets: Sequence[str], outputs: list[Output]
) -> list[tuple[Branch, Output]]:
    """A plugin whose `targets` exclude every client that installs from a branch has none."""
    if not repository or not any(load_adapter(target).release_branch for target in targets):
        text = "none of these targets installs from a branch" if repository else "this is not a git repository"
        raise FatalError(NOTHING_TO_RELEASE, None, text, "omit --branch")
    return [
        (resolve_branch(repository, template.format(plugin=output.plugin)), output)
        for output in outputs
        if (template := load_adapter(output.target).release_branch)
    ]
