"""Reads a directory, in the canonical layout or a client's, into the model."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import replace
from pathlib import Path
from typing import Any

from portkit.fields import Fields
from portkit.findings import DiagnosticRule, FatalError, Report, Severity
from portkit.model import Source
from portkit.read.detection import NO_SOURCE, create_empty_source_error, detect_layouts, find_source_root
from portkit.read.directory import SourceDirectory
from portkit.read.gitignore import GitIgnore
from portkit.read.layouts import CANONICAL, Layout, get_layouts
from portkit.read.marketplace import check_plugin_names, read_marketplace
lazy from portkit.read.merging import merge_layouts
lazy from portkit.read.metadata import find_metadata

__all__ = ["get_layouts", "is_plugin_directory", "read_output_setting", "read_source"]

LAYOUT_SELECTED = DiagnosticRule(
    "layout-chosen",
    Severity.NOTE,
    "The directory has a plugin in several clients' layouts. portkit reads one: the canonical layout if it is present, "
    "or else the one with the most components. A manifest takes precedence over a project's standalone files. "
    "`--layout` selects another.",
)


def read_source(
    path: Path,
    report: Report,
    *,
    layout: str | None = None,
    variables: Mapping[str, Any] | None = None,
    skipped_paths: Iterable[Path] = (),
    plugins: Sequence[str] = (),
    targets: Collection[str] | None = None,
    merges_layouts: bool = False,
) -> Source:
    """`skipped_paths` has the output directories, and `plugins` selects from a marketplace.

    With `targets`, the result is valid only for those, the core targets and those that a plugin's manifest names.

    With `merges_layouts`, the result also has what the author keeps in the other clients' plugin layouts.

    Raises `FatalError` if nothing can be read.
    """
    root, implied_layout = find_source_root(path)
    layout = layout or implied_layout
    if layout is not None and layout not in get_layouts():
        raise FatalError(NO_SOURCE, None, f"no layout is named `{layout}`", "use one of " + ", ".join(get_layouts()))
    real_paths = frozenset(map(os.path.realpath, skipped_paths))
    directory = replace(
        _open_directory(root, report), skipped_paths=real_paths, variables=variables or {}, targets=targets
    )
    layouts = [get_layouts()[layout]] if layout else detect_layouts(directory)
    if len(layouts) > 1:
        directory = replace(directory, header_cache={})
        source = _read_best_layout(directory, layouts, plugins, reports_choice=not merges_layouts)
    else:
        source = _read_layout(directory, layouts[0], plugins)
    # Another tool's manifest may have only remote sources.
    manifests = layouts[0].project_paths if layouts[0].is_rival else layouts[0].manifests
    has_manifest = source.fields or directory.find_first_file(manifests or ["skills-lock.json"])
    has_content = any(plugin.all_components or plugin.permissions for plugin in source.plugins)
    if not has_manifest and not has_content and not report.failed():
        raise create_empty_source_error(root, layouts[0].title if layout else "plugin")
    if merges_layouts and source.native_target and not source.is_project and not _is_build_output(directory):
        return merge_layouts(source, directory)
    return source


def read_output_setting(path: Path) -> str | None:
    """Return the manifest's `output`, which the scan has to skip. `read_source` reports an invalid manifest."""
    with suppress(FatalError):
        directory = _open_directory(find_source_root(path)[0], Report())
        for name in (*CANONICAL.indexes, *CANONICAL.manifests):
            if directory.find_first_file([name]) and isinstance(
                value := directory.read_config(name).get("output"), str
            ):
                return None if "\0" in value else value
    return None


def is_plugin_directory(path: Path) -> bool:
    """Whether `path` is a plugin or a marketplace, as opposed to a project with files for some client."""
    directory = _open_directory(path, Report())
    try:
        return not detect_layouts(directory, require_frontmatter=True)[0].project_paths
    except FatalError:
        return False


def _is_build_output(directory: SourceDirectory) -> bool:
    return bool(find_metadata(directory, is_marketplace=False) or find_metadata(directory, is_marketplace=True))


def _open_directory(root: Path, report: Report) -> SourceDirectory:
    real_path = os.path.realpath(root)
    return SourceDirectory(root, real_path, report, GitIgnore(real_path))


def _read_layout(directory: SourceDirectory, layout: Layout, plugin_names: Sequence[str]) -> Source:
    index_path = directory.find_first_file(layout.indexes)
    may_be_built = layout.target and not layout.project_paths
    metadata = find_metadata(directory, is_marketplace=True) if may_be_built else None
    if index_path or metadata:
        return read_marketplace(directory, layout, index_path, metadata, plugin_names)
    plugin = layout.read_plugin(directory)
    check_plugin_names(plugin_names, [plugin.name], directory)
    fields = Fields({}, plugin.fields.path)
    return Source(plugin.name, str(directory.path), layout.title, fields, (plugin,), (), layout.name, layout.target)


def _read_best_layout(
    directory: SourceDirectory, layouts: list[Layout], plugin_names: Sequence[str], *, reports_choice: bool
) -> Source:
    candidates = []
    for layout in layouts:
        report = Report()
        try:
            source = _read_layout(replace(directory, report=report), layout, plugin_names)
        except FatalError:
            if layout is layouts[0]:
                raise
            continue
        candidates.append((source, report))
        if len(source.plugins) > 1:
            break  # The other indexes list the same directories, and reading those again would double the time.
    source, report = max(candidates, key=lambda candidate: (_has_hooks(candidate[0]), _count_components(candidate[0])))
    options = " or ".join(f"`--layout {layout.name}`" for layout in layouts if layout.name != source.layout_id)
    message = f"of several layouts here, the {source.layout} is read"
    if reports_choice or source.is_project:
        hint = f"{options} reads another" + ("" if source.is_project else ", and `portkit import` merges them")
        directory.report.add(LAYOUT_SELECTED, None, message, hint)
    directory.report.extend(report.findings)
    return source


def _has_hooks(source: Source) -> bool:
    """A plugin's hooks outweigh a few more commands in another of its layouts."""
    return not source.is_project and any(
        "protocol" not in hook.fields for plugin in source.plugins for hook in plugin.hooks
    )


def _count_components(source: Source) -> int:
    """Plugin layouts in one directory share hook and instruction files, so those do not count for the native reader."""
    components = [component for plugin in source.plugins for component in plugin.all_components]
    if source.is_project:
        return len(components)
    return sum("protocol" not in each.fields and not each.fields.path.endswith("GEMINI.md") for each in components)
