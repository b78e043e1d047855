"""The layouts that portkit reads: its own, bare skills, and a plugin and a project layout for each adapter.

A module named after a target defines `read_plugin` and `add_project_components`. A target without one is read by
`generic`, from its adapter alone.
"""

import posixpath
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from copy import replace
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from itertools import starmap
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from portkit import resources
from portkit.adapters import Adapter, InstallMethod, load_adapter
from portkit.fields import Fields
from portkit.findings import FatalError, Finding, Report, Severity
from portkit.model import Plugin
from portkit.model.paths import METADATA_FILE, PACKAGE_JSON
from portkit.read.adapter_tables import load_adapter_table
from portkit.read.directory import SourceDirectory
from portkit.read.scalars import preserve_source_text
lazy from portkit.read.layouts.generic import read_plugin as read_generic_plugin
lazy from portkit.read.layouts.project import read_project

type PluginReader = Callable[[SourceDirectory, Fields, Fields | None], Plugin]
"""Takes a plugin's directory, its raw manifest (empty if it has none) and its marketplace entry."""


class Layout(Struct, frozen=True):
    """`manifests` and `indexes` identify a plugin and a marketplace, in the client's order of precedence.

    If a manifest's name is ambiguous, one of the globs in `required_globs` must match too. A project layout has only
    `project_paths`, of which the first is the client's directory. `owner` and `noun` are display text.
    """

    name: str
    owner: str
    noun: str = "plugin"
    target: str | None = None
    manifests: tuple[str, ...] = ()
    indexes: tuple[str, ...] = ()
    required_globs: tuple[str, ...] = ()
    project_paths: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return f"{self.owner} {self.noun}"

    @property
    def is_canonical(self) -> bool:
        return self is CANONICAL

    @property
    def is_rival(self) -> bool:
        """Whether it is the project of another tool that generates clients' files."""
        return bool(self.project_paths) and not self.target

    def matches_directory(self, directory: SourceDirectory) -> bool:
        if not directory.find_first_file((*self.manifests, *self.indexes)):
            return False
        return not self.required_globs or any(any(directory.path.glob(glob)) for glob in self.required_globs)

    def read_plugin(self, directory: SourceDirectory, entry: Fields | None = None) -> Plugin:
        target = self.target or self.name
        if self.is_rival:
            plugin: Plugin = import_module(f"portkit.read.rivals.{self.name.replace('-', '_')}").read_project(directory)
            return plugin
        if self.project_paths:
            return read_project(directory, target, self.project_paths)
        module = import_module(f"{__name__}.{target}") if find_spec(f"{__name__}.{target}") else None
        read: PluginReader = module.read_plugin if module else partial(read_generic_plugin, target)
        if not (manifest_path := directory.find_first_file(self.manifests)):
            manifest = Fields({}, str(directory.path)) if entry is None else entry.replace_data({"name": entry["name"]})
            return read(directory, manifest, entry)
        try:
            manifest = directory.read_config(manifest_path, preserve_source_text)
        except FatalError as error:
            error.additional_findings = _find_errors_without_manifest(
                read, directory, directory.get_display_path(manifest_path)
            )
            raise
        return read(directory, manifest, entry)


CANONICAL = Layout(
    "canonical", "portkit", manifests=("plugin.yaml", "plugin.yml"), indexes=("marketplace.yaml", "marketplace.yml")
)
SKILLS = Layout("skills", "skills", "directory")
_RIVALS = (
    Layout("rulesync", "rulesync", "project", project_paths=(".rulesync", "rulesync.jsonc")),
    Layout("ruler", "ruler", "project", project_paths=(".ruler",)),
    Layout("apm", "apm", "project", project_paths=(".apm", "apm.yml")),
    Layout("ai-rulez", "ai-rulez", "project", project_paths=(".ai-rulez", "ai-rulez.toml")),
)


def get_layouts() -> Mapping[str, Layout]:
    """Return every layout by its `--layout` name, in order of precedence."""
    return _create_layouts(*resources.ADAPTER_SEARCH_PATH)


def select_manifest_paths(paths: Collection[str]) -> set[str]:
    """Return those of `paths` that a build generates, or that a client would load in place of a generated file."""
    manifests = {*CANONICAL.manifests, *CANONICAL.indexes}
    if any(path.endswith(".json") for path in paths):  # Otherwise no adapter has to be loaded.
        manifests |= _get_json_manifest_paths(*resources.ADAPTER_SEARCH_PATH)
    return manifests.intersection(paths)


@cache
def _create_layouts(*search_path: Path) -> Mapping[str, Layout]:
    """`search_path` is the cache key."""
    plugins, projects = (starmap(Layout, rows) for rows in load_adapter_table(_derive_layout_rows))
    return frozendict({layout.name: layout for layout in (CANONICAL, *plugins, SKILLS, *_RIVALS, *projects)})


def _derive_layout_rows() -> list[list[tuple[Any, ...]]]:
    adapters = [load_adapter(target) for target in resources.list_target_names()]
    plugins = map(_create_plugin_layout, sorted(adapters, key=lambda adapter: adapter.detection.plugin_rank))
    projects = map(_create_project_layout, sorted(adapters, key=lambda adapter: adapter.detection.project_rank))
    return [list(map(astuple, plugins)), list(map(astuple, projects))]


@cache
def _get_json_manifest_paths(*search_path: Path) -> frozenset[str]:
    """A project's adapter must not remove a file from the output for other targets."""
    layouts = (each for each in _create_layouts(*search_path).values() if each.target not in resources.PROJECT_ADAPTERS)
    paths = {path for layout in layouts for path in (*layout.manifests, *layout.indexes)}
    marketplaces = {f"{posixpath.dirname(path)}/marketplace.json" for path in paths if "/" in path}
    return frozenset({*paths, *marketplaces, METADATA_FILE} - {PACKAGE_JSON})


def _create_plugin_layout(adapter: Adapter) -> Layout:
    detection = adapter.detection
    manifests = tuple(detection.manifests) or tuple(
        filter(None, [adapter.install_methods[InstallMethod.BUNDLE].manifest.removeprefix("{root}/")])
    )
    indexes = (adapter.marketplace.path,) if adapter.marketplace else ()
    return Layout(
        adapter.name, adapter.title, detection.noun, adapter.name, manifests, indexes, tuple(detection.required_globs)
    )


def _create_project_layout(adapter: Adapter) -> Layout:
    detection, paths = adapter.detection, adapter.install_methods[InstallMethod.PROJECT]
    component_paths = (paths.agents, paths.skills, paths.commands, paths.rules, paths.hooks, paths.servers)
    top_level_paths = dict.fromkeys(path.partition("/")[0] for path in component_paths if path)
    project_paths = tuple(detection.project_paths) or (*top_level_paths, *detection.extra_project_paths)
    return Layout(f"{adapter.name}-project", adapter.title, "project", adapter.name, project_paths=project_paths)


def _find_errors_without_manifest(read: PluginReader, directory: SourceDirectory, manifest_path: str) -> list[Finding]:
    """Return the errors in the other files. Templates are skipped, since the manifest declares their variables."""
    report = Report()
    with suppress(FatalError):
        read(replace(directory, report=report), Fields({}, manifest_path), None)
    errors = (finding for finding in report.findings if finding.rule.severity is Severity.ERROR)
    return [error for error in errors if error.location and not error.location.path.endswith((manifest_path, ".j2"))]
