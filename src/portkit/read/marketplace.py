"""Reads a marketplace in any layout: its fields, its local plugins and its remote entries."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import replace
from typing import Any, NamedTuple

from portkit.fields import Fields
from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity, find_closest_match
from portkit.model import Kind, Plugin, Source
from portkit.model.schemas import MARKETPLACE
from portkit.model.values import find_differences, omit_keys
from portkit.read.builder import MISSING_OPTIONAL_PATH, MISSING_PATH
from portkit.read.directory import OUTSIDE_SOURCE, SourceDirectory, create_outside_source_error, normalize_manifest_path
from portkit.read.layouts import Layout, get_layouts
from portkit.read.manifest import read_manifest
from portkit.read.overrides import add_overrides
from portkit.read.redaction import redact_secrets
from portkit.read.scalars import preserve_source_text
lazy from portkit.model.metadata import Metadata
lazy from portkit.read.layouts.agent_plugins import is_agent_plugins_manifest

UNKNOWN_PLUGIN = DiagnosticRule(
    "unknown-plugin", Severity.ERROR, "`--plugin` names a plugin that the source does not have."
)

_INHERITED_KEYS = ("targets", "models")
_MAX_LISTED_NAMES = 20
_PACKAGE_MANIFEST = "plugin.json"
_LISTING_KEYS = ("description", "author", "homepage", "category", "keywords", "tags")


class _Entry(NamedTuple):
    """`path` is None for a remote plugin, and empty for the plugin at the marketplace's root."""

    fields: Fields
    path: str | None


def read_marketplace(
    directory: SourceDirectory,
    layout: Layout,
    index_path: str | None,
    metadata: Metadata | None,
    plugin_names: Sequence[str],
) -> Source:
    """Read the plugins in `plugin_names`, or all. The build output for some clients has `metadata` but no index."""
    fields = _read_index(directory, layout, index_path, metadata)
    entries = list(_resolve_entries(directory, fields, MISSING_PATH if layout.is_canonical else MISSING_OPTIONAL_PATH))
    unlisted = _find_unlisted_plugins(directory, layout, entries) if layout.is_canonical or not layout.indexes else []
    entries = _add_root_plugin(directory, layout, entries) + unlisted
    names = [_match_name(plugin_names, entry, directory, layout) or entry.fields["name"] for entry in entries]
    check_plugin_names(plugin_names, names, directory)
    selected = [entry for entry, name in zip(entries, names, strict=True) if not plugin_names or name in plugin_names]
    # The other plugins are not files of a plugin at the root.
    nested_paths = frozenset(os.path.realpath(directory.path / entry.path) for entry in entries if entry.path)
    plugins = []
    for entry_fields, path in selected:
        if path is not None:
            try:
                root = (
                    directory.get_subdirectory(path)
                    if path
                    else replace(directory, skipped_paths=directory.skipped_paths | nested_paths)
                )
                plugin = _read_plugin(root, layout, entry_fields, fields)
                plugins.append(plugin if path else replace(plugin, foreign_directories=_find_other_skills(plugin)))
            except FatalError as error:
                directory.report.extend(error.findings)
    if fields.get("plugins") and not entries and not directory.report.failed():
        message = "none of its plugins exists"
        directory.report.add(MISSING_PATH, fields.get_location("plugins"), message, "correct each `source`")
    data = omit_keys(fields, "plugins")
    if "pluginRoot" in data.get("metadata", {}):
        data["metadata"] = omit_keys(data["metadata"], "pluginRoot")
    if layout.target and not metadata and (listings := _find_listing_differences(selected, plugins)):
        data = add_overrides(fields.replace_data(data), layout.name, {"plugins": listings})
    remote = [redact_secrets(each, each["name"], directory.report) for each, path in selected if path is None]
    return Source(
        fields["name"],
        str(directory.path),
        f"{layout.owner} marketplace",
        fields.replace_data(data),
        tuple(plugins),
        tuple(remote),
        layout.name,
        layout.target,
    )


def _find_listing_differences(entries: Sequence[_Entry], plugins: Sequence[Plugin]) -> dict[str, dict[str, Any]]:
    """Return, by plugin name, what the marketplace shows about it where its own manifest has another value."""
    listings = {
        entry.fields["name"]: {key: value for key, value in entry.fields.items() if key in _LISTING_KEYS}
        for entry in entries
    }
    differences = {plugin.name: find_differences(listings.get(plugin.name, {}), plugin.fields) for plugin in plugins}
    return {name: each for name, each in differences.items() if each}


def check_plugin_names(requested_names: Sequence[str], names: list[str], directory: SourceDirectory) -> None:
    """Raise `FatalError` if one of `requested_names` is not in `names`."""
    for name in requested_names:
        if name not in names:
            closest = find_closest_match(name, names, 0.6)
            listed = ", ".join(names[:_MAX_LISTED_NAMES]) + (", ..." if len(names) > _MAX_LISTED_NAMES else "")
            hint = f"did you mean `{closest}`?" if closest else f"it has {listed}"
            raise FatalError(UNKNOWN_PLUGIN, Location(str(directory.path)), f"no plugin here is named `{name}`", hint)


def _read_index(
    directory: SourceDirectory, layout: Layout, index_path: str | None, metadata: Metadata | None
) -> Fields:
    index = directory.read_config(index_path, preserve_source_text) if index_path else Fields({}, str(directory.path))
    if metadata:
        root_indexes = {"root-indexes": True} if metadata.has_root_indexes else {}
        index = index.replace_data({"name": metadata.name, **index, **root_indexes})
    if isinstance(entries := index.get("plugins"), list) and layout.is_canonical:
        index = index.merge_data(
            {"plugins": [{"name": entry} if isinstance(entry, str) else entry for entry in entries]}
        )
    return read_manifest(index, MARKETPLACE, directory.name, directory.report, strict=layout.is_canonical)


def _match_name(
    requested_names: Sequence[str], entry: _Entry, directory: SourceDirectory, layout: Layout
) -> str | None:
    """A plugin is installed by its entry's name, and updated by its manifest's name."""
    names = [entry.fields["name"]]
    if requested_names and names[0] not in requested_names and entry.path is not None:
        root = replace(directory.get_subdirectory(entry.path), report=Report())
        if manifest_path := root.find_first_file(layout.manifests):
            with suppress(FatalError):
                names.append(root.read_config(manifest_path).get("name"))
    return next((str(name) for name in names if name in requested_names), None)


def _resolve_entries(directory: SourceDirectory, index: Fields, missing_path_rule: DiagnosticRule) -> Iterator[_Entry]:
    for position in range(len(index.get("plugins", ()))):
        fields = index.get_child("plugins", position)
        source = fields.get("source", f"./plugins/{fields['name']}")
        if isinstance(source, dict) and source.get("source") == "local":
            source = str(source.get("path", ""))
        if isinstance(source, dict) or "://" in source:
            yield _Entry(fields, None)
            continue
        base = "" if source.startswith(".") else index.get("metadata", {}).get("pluginRoot", "")
        path = normalize_manifest_path(posixpath.join(base, source))
        if path is None or not directory.contains_path(os.path.realpath(directory.path / path)):
            message, hint = "its source is outside the marketplace", "move the plugin into the marketplace's directory"
            directory.report.add(OUTSIDE_SOURCE, fields.get_location("source"), message, hint, subject=fields["name"])
        elif not os.path.isdir(directory.path / path):
            message, hint = f"the marketplace has no directory `{path}`", "correct `source`, or remove the entry"
            directory.report.add(
                missing_path_rule, fields.get_location("source"), message, hint, subject=fields["name"]
            )
        else:
            yield _Entry(fields, path)


def _add_root_plugin(directory: SourceDirectory, layout: Layout, entries: list[_Entry]) -> list[_Entry]:
    """A repository that is itself a plugin often lists that plugin by URL, or not at all."""
    if not (manifest_path := directory.find_first_file(layout.manifests)) or any(entry.path == "" for entry in entries):
        return entries
    manifest = directory.read_config(manifest_path)
    name = str(manifest.get("name", directory.name))
    if all(entry.fields["name"] != name for entry in entries):
        return [_Entry(manifest.replace_data({"name": name}), ""), *entries]
    return [_Entry(fields, "" if fields["name"] == name and path is None else path) for fields, path in entries]


def _find_unlisted_plugins(directory: SourceDirectory, layout: Layout, entries: list[_Entry]) -> list[_Entry]:
    if any(entry.path == "" for entry in entries) or directory.find_first_file(layout.manifests):
        return []
    paths = {f"plugins/{child.name}" for child in directory.path.glob("plugins/[!.]*") if child.is_dir()}
    return [
        _Entry(Fields({"name": posixpath.basename(path)}, directory.get_display_path(path)), path)
        for path in sorted(paths - {entry.path for entry in entries})
        if directory.get_subdirectory(path).find_first_file(layout.manifests)
        or any((directory.path / path).glob("*/*"))
    ]


def _find_other_skills(plugin: Plugin) -> frozenset[str]:
    """Return the directories in `skills/` that have a SKILL.md, but are not skills of `plugin`."""
    directories = {f"skills/{path.split('/')[1]}/" for path in plugin.files if path.startswith("skills/")}
    directories -= {f"skills/{skill.name}/" for skill in plugin.get_components(Kind.SKILL)}
    return frozenset(each for each in directories if os.path.isfile(os.path.join(plugin.root, each, "SKILL.md")))


def _read_plugin(directory: SourceDirectory, layout: Layout, entry: Fields, marketplace: Fields) -> Plugin:
    if not directory.contains_path(os.path.realpath(directory.path)):
        raise create_outside_source_error(str(directory.path))
    inherited = {key: marketplace[key] for key in _INHERITED_KEYS if key in marketplace}
    entry = entry.replace_data(inherited | omit_keys(entry, "source", "strict"))
    entry = read_manifest(entry, Kind.PLUGIN, directory.name, directory.report, strict=layout.is_canonical)
    return _select_layout(directory, layout).read_plugin(directory, entry)


def _select_layout(directory: SourceDirectory, marketplace_layout: Layout) -> Layout:
    """Any client's marketplace may list a Claude Code plugin or an Agent Plugins package."""
    if directory.find_first_file(marketplace_layout.manifests):
        return marketplace_layout
    if directory.find_first_file((claude := get_layouts()["claude"]).manifests):
        return claude
    if directory.find_first_file([_PACKAGE_MANIFEST]) and is_agent_plugins_manifest(
        directory.read_config(_PACKAGE_MANIFEST)
    ):
        layouts = get_layouts().values()
        return next(each for each in layouts if _PACKAGE_MANIFEST in each.manifests and not each.required_globs)
    return marketplace_layout
