"""Serializes a source to the files of the canonical layout. Reading those files gives the same model."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from portkit.content import File
from portkit.filesystem.spool import create_content_store
from portkit.findings import DiagnosticRule, Report, Severity
from portkit.importing.writing import format_component, format_yaml
from portkit.model import Component, Hook, Kind, Plugin, Source
from portkit.model.paths import PACKAGE_JSON
from portkit.model.values import omit_keys
from portkit.read.client_paths import find_project_path
from portkit.read.gitignore import PathPatterns
from portkit.read.hooks import INHERITED_KEYS
from portkit.read.layouts.claude import is_readme
from portkit.resources import list_target_names
from portkit.workers import map_concurrently
lazy from portkit.render.node_packages import build_package_json
lazy from portkit.render.root_files import list_unbundled_paths
lazy from portkit.targets import list_bundle_targets

IMPORT_COLLISION = DiagnosticRule(
    "import-clash",
    Severity.ERROR,
    "Two components or files of the source have the same path in the canonical layout, or paths that differ only in "
    "case. Nothing is written, since one would overwrite the other.",
)

_MIN_FORKED_COMPONENT_COUNT = 400

type IgnoredPathLister = Callable[[str, dict[str, File]], list[str]]
"""Takes a plugin's path prefix in the result and its files, and returns patterns for those that git would ignore."""


def serialize_source(source: Source, list_ignored: IgnoredPathLister, report: Report) -> dict[str, File]:
    """A single plugin is written at the root, even if a marketplace lists it."""
    files: dict[str, File] = {}
    store_content = create_content_store(source.plugins, target_count=1)
    is_single_plugin = len(source.plugins) == 1
    for plugin in source.plugins:
        prefix = "" if is_single_plugin else f"plugins/{plugin.name}/"
        if f"{prefix}plugin.yaml" in files:
            message = "two plugins have this name"
            report.add(IMPORT_COLLISION, plugin.get_location("name"), message, "rename one", subject=plugin.name)
        plugin_files = _serialize_plugin(plugin, store_content, report)
        manifest = _create_manifest(plugin, plugin_files, list_ignored(prefix, plugin_files))
        files |= {prefix + path: file for path, file in plugin_files.items()}
        files[f"{prefix}plugin.yaml"] = _create_yaml_file(manifest)
    if source.fields:
        entries = [{"name": plugin.name} | ({"source": "./"} if is_single_plugin else {}) for plugin in source.plugins]
        entries += [entry.data for entry in source.remote]
        files["marketplace.yaml"] = _create_yaml_file({**source.fields, "plugins": entries})
    return files


def _serialize_plugin(plugin: Plugin, store_content: Callable[[bytes], File], report: Report) -> dict[str, File]:
    """Return every file except the manifest."""
    files = dict(plugin.files)
    used_paths = {path.casefold() for path in files}
    may_fork = len(plugin.components) >= _MIN_FORKED_COMPONENT_COUNT
    prefixes = map_concurrently(_format_frontmatter, plugin.components, may_fork=may_fork)
    for component, prefix in zip(plugin.components, prefixes, strict=True):
        if component.path.casefold() in used_paths:
            message = f"another file has its path, {component.path}"
            report.add(
                IMPORT_COLLISION, component.get_location(), message, "rename one of them", subject=component.name
            )
        used_paths.add(component.path.casefold())
        files[component.path] = store_content((prefix + component.body).encode())
    if PACKAGE_JSON in plugin.parsed_files and (package := build_package_json(plugin, "", plugin.files)):
        files[PACKAGE_JSON] = File(package.encode())  # It has the `type` of a package.json above the plugin.
    if plugin.hooks:
        files["hooks.yaml"] = _create_yaml_file(_group_hooks(plugin.hooks))
    if plugin.permissions:
        files["permissions.yaml"] = _create_yaml_file(plugin.permissions.data)
    servers: dict[str, Any] = {}
    for server in plugin.servers:
        data = _omit_default_transport(server.fields.data)
        if servers.setdefault(server.name, data) != data:
            report.add(
                IMPORT_COLLISION, server.get_location(), "two servers have this name", "rename one", subject=server.name
            )
    if servers:
        files["mcp.yaml"] = _create_yaml_file(servers)
    return files


def _format_frontmatter(component: Component) -> str:
    """A child process returns only this part of the file, since the parent has the body."""
    return format_component(component).removesuffix(component.body)


def _create_manifest(plugin: Plugin, paths: Iterable[str], ignored_patterns: list[str]) -> dict[str, Any]:
    """Add to `include` whatever a build of the result would otherwise exclude."""
    manifest = omit_keys(plugin.fields, "exclude") | _list_component_paths(plugin)
    included = PathPatterns(manifest.get("include", ()))
    project_files = [path for path in paths if find_project_path(path) and not included.match_path_or_parent(path)]
    if project_files:  # `include` would also add to the bundles a file that nothing needs.
        unbundled_paths = set(list_unbundled_paths(plugin, list_bundle_targets()))
        project_files = [path for path in project_files if path not in unbundled_paths]
    project_patterns = dict.fromkeys("/" + "/".join(path.split("/")[:2]) for path in project_files)
    if patterns := [*project_patterns, *ignored_patterns]:
        manifest["include"] = [*manifest.get("include", ()), *patterns]
    return manifest


def _list_component_paths(plugin: Plugin) -> dict[str, list[str]]:
    """List the components of a kind if a support file would be read as one, or a rule would be taken for a README."""
    paths = {}
    for kind in (Kind.AGENT, Kind.SKILL, Kind.COMMAND, Kind.RULE):
        pattern = r"skills/[^/]+/SKILL\.md\.j2" if kind is Kind.SKILL else rf"{kind}s/.*\.md(\.j2)?"
        component_paths = [component.path for component in plugin.get_components(kind)]
        has_readme_rule = kind is Kind.RULE and any(map(is_readme, component_paths))
        support_paths = (path for path in plugin.files if not (kind is Kind.RULE and is_readme(path)))
        if has_readme_rule or any(re.fullmatch(pattern, path) for path in support_paths):
            paths[f"{kind}s"] = component_paths
    return paths


def _group_hooks(hooks: Iterable[Hook]) -> dict[str, list[dict[str, Any]]]:
    events: dict[str, list[dict[str, Any]]] = {}
    for hook in hooks:
        group_fields = omit_keys(hook.group, "hooks", *INHERITED_KEYS)
        groups = events.setdefault(hook.event, [])
        if not groups or omit_keys(groups[-1], "hooks") != group_fields:
            groups.append(group_fields | {"hooks": []})
        groups[-1]["hooks"].append(_abbreviate_targets(hook.fields.data))
    return events


def _abbreviate_targets(data: dict[str, Any]) -> dict[str, Any]:
    """Write most of the targets as the negation of the rest, which also covers the targets of a later version."""
    targets = data.get("targets", ())
    negations = [f"!{target}" for target in list_target_names() if target not in targets]
    return data | {"targets": negations} if 0 < len(negations) < len(targets) else data


def _omit_default_transport(server: dict[str, Any]) -> dict[str, Any]:
    default_transport = "http" if "url" in server else "stdio"
    return omit_keys(server, "type") if server["type"] == default_transport else server


def _create_yaml_file(data: dict[str, Any]) -> File:
    return File(format_yaml(data).encode())
