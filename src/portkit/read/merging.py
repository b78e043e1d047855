"""Merges what a plugin's author keeps for other clients into the layout that was read, for those clients only."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from portkit.fields import Fields
from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity
from portkit.model import BaseComponent, Hook, Plugin, Source
from portkit.model.paths import PACKAGE_JSON
from portkit.model.values import as_list, as_mapping, find_differences, omit_keys
from portkit.read.directory import SourceDirectory
from portkit.read.hooks import assign_unique_names
from portkit.read.layouts import Layout, get_layouts
from portkit.read.overrides import add_overrides
from portkit.read.validation import RECOVERABLE_FIELD
from portkit.resources import list_target_names

LAYOUT_MERGED = DiagnosticRule(
    "layout-merged",
    Severity.NOTE,
    "The repository has manifests for several clients. Where one differs from the layout that was read, the import "
    "keeps the difference for that client, under `overrides` or `targets`. `--layout` imports one layout alone.",
)
HOOKS_REPLACED = DiagnosticRule(
    "hooks-replaced",
    Severity.NOTE,
    "A client's manifest names its own hooks, or none, so that client does not get the plugin's other hooks. To give "
    "it those through the bridge, remove their `targets` in hooks.yaml, and the client's own hooks.",
)
NOT_MERGED = DiagnosticRule(
    "not-merged",
    Severity.WARNING,
    "Something that the author keeps for one client is not in the import: a manifest that is invalid or belongs to an "
    "unknown client, a JavaScript plugin, or a second definition of a component. A template can vary a component by "
    "target.",
)

# The source has one version, and the other keys locate components.
_UNMERGED_KEYS = ("$schema", "version", "agents", "skills", "commands", "rules", "hooks", "mcpServers", "lspServers")
_UNKNOWN_MANIFEST = r"\.[\w-]+-plugin/(?:plugin|marketplace)\.json"
_CLIENT_ENTRY_POINT = r'"(?:\./)?(\.[\w-]+/(?:plugins?|extensions)/[\w./-]+\.[cm]?[jt]s)"'


def merge_layouts(source: Source, directory: SourceDirectory) -> Source:
    """Return `source`, which was read from `directory`, with the differences of every other plugin layout."""
    layouts = [
        layout
        for layout in get_layouts().values()
        if layout.target and layout.manifests and layout.target != source.native_target
    ]
    nested_paths = frozenset(os.path.realpath(plugin.root) for plugin in source.plugins) - {directory.boundary}
    root = replace(directory, skipped_paths=directory.skipped_paths | nested_paths)
    plugins, merged_targets = [], set()
    for plugin in source.plugins:
        is_root = os.path.realpath(plugin.root) == directory.boundary
        merger = _PluginMerger(plugin, root if is_root else replace(directory, path=Path(plugin.root)))
        merged_targets |= {layout.name for layout in layouts if merger.merge_layout(layout)}
        plugins.append(merger.build_plugin())
    source = replace(source, plugins=tuple(plugins))
    for layout in layouts:
        if index_path := directory.find_first_file(layout.indexes):
            source = _merge_index(source, directory, layout.name, index_path)
            merged_targets.add(layout.name)
    if merged_targets:
        message = f"the manifests for {', '.join(sorted(merged_targets))} are merged into the {source.layout}"
        directory.report.add(LAYOUT_MERGED, None, message, "review `overrides` and `targets` in the result")
    return source


class _PluginMerger:
    def __init__(self, plugin: Plugin, directory: SourceDirectory) -> None:
        self._base = plugin
        self._plugin = plugin
        self._directory = directory
        self._report = directory.report
        self._read_paths = {component.fields.path for component in plugin.all_components}
        self._hooks_by_target: dict[str, tuple[Hook, ...]] = {}

    def merge_layout(self, layout: Layout) -> bool:
        """Return whether the plugin has a manifest in `layout`, and it was merged."""
        manifest_path = self._directory.find_first_file(layout.manifests)
        if not manifest_path or not layout.matches_directory(self._directory):
            return False
        report = Report()
        directory = replace(
            self._directory, report=report, merged_paths=frozenset(each.fields.path for each in self._base.components)
        )
        try:
            other = layout.read_plugin(directory)
            manifest = directory.read_config(manifest_path)
        except FatalError as error:
            _report_error(self._report, error.finding.location, error.finding.message)
            return False
        # The files that the first layout has read may be invalid in this one.
        findings = [each for each in report.findings if each.location and each.location.path not in self._read_paths]
        known_findings = set(self._report.findings)
        for finding in findings:
            if finding.rule.severity is Severity.ERROR and finding not in known_findings:
                _report_error(self._report, finding.location, finding.message)
                return False
        if other.fields.path != self._base.fields.path:
            self._merge_manifest(layout.name, manifest, other)
            warnings = (each for each in findings if each.rule is RECOVERABLE_FIELD)
            self._report.extend(each for each in warnings if each.location and each.location.path == manifest.path)
        new_paths = {component.fields.path for component in other.all_components} - self._read_paths
        self._report.extend(each for each in findings if each.location and each.location.path in new_paths)
        self._select_hooks(layout.name, manifest, other)
        self._merge_components(layout.name, other, new_paths)
        return True

    def build_plugin(self) -> Plugin:
        for path in self._plugin.files:
            if path.endswith(".json") and re.fullmatch(_UNKNOWN_MANIFEST, path):
                location = Location(self._directory.get_display_path(path))
                message, hint = "no target reads this manifest", "keep maintaining it by hand"
                self._report.add(NOT_MERGED, location, message, hint, subject=path)
        self._report_entry_points()
        if not self._hooks_by_target:
            return self._plugin
        return replace(self._plugin, hooks=assign_unique_names(self._assign_hook_targets()))

    def _report_entry_points(self) -> None:
        """A package.json may name code in a client's directory, which that client runs when it loads the package."""
        package = self._plugin.files.get(PACKAGE_JSON)
        text = package.data.decode(errors="replace") if package else ""
        for path in dict.fromkeys(re.findall(_CLIENT_ENTRY_POINT, text)):
            location = Location(self._directory.get_display_path(PACKAGE_JSON))
            message = "this code is written for one client's API, so no bundle runs it"
            hint = "a bundle registers the components itself; rewrite anything else that it does as a hook or a rule"
            self._report.add(NOT_MERGED, location, message, hint, subject=path)

    def _merge_manifest(self, target: str, manifest: Fields, other: Plugin) -> None:
        """A key that the reader consumed, such as the name of an instruction file, is generated again."""
        kept = {key: value for key, value in other.fields.items() if manifest.get(key) not in (None, "")}
        kept |= other.get_overrides(target)
        differences = find_differences(omit_keys(kept, *_UNMERGED_KEYS), self._base.fields)
        # A reader may lift fields out of a native table, as out of Codex's `interface`.
        lifted_keys = other.fields.keys() - manifest.keys() - {"overrides"}
        differences |= {
            key: value
            for key, value in manifest.items()
            if key not in kept and isinstance(value, dict) and value.keys() & lifted_keys
        }
        fields = self._plugin.fields.replace_data(add_overrides(self._plugin.fields, target, differences))
        self._plugin = replace(self._plugin, fields=fields)

    def _select_hooks(self, target: str, manifest: Fields, other: Plugin) -> None:
        """Record the hooks of a client that does not load the same files as the first layout."""
        paths, base_hooks = {hook.fields.path for hook in other.hooks}, self._base.hooks
        if paths == {hook.fields.path for hook in base_hooks} or not (paths or "hooks" in manifest):
            return
        shared = [hook for hook in base_hooks if hook.fields.path in paths or _has_equal_hook(other.hooks, hook)]
        added = [
            hook
            for hook in other.hooks
            if hook.fields.path not in self._read_paths and not _has_equal_hook(shared, hook)
        ]
        self._hooks_by_target[target] = (*shared, *added)
        if any(hook not in shared and not hook.protocol for hook in base_hooks):
            message = f"{target} gets {'its own hooks' if paths else 'no hooks'}, as this manifest says"
            hint = "to give it the plugin's other hooks, edit `targets` in hooks.yaml"
            self._report.add(HOOKS_REPLACED, manifest.get_location("hooks"), message, hint)

    def _assign_hook_targets(self) -> Iterator[Hook]:
        """The clients without hooks of their own get the first set that is written for Claude Code's protocol."""
        hook_sets = (self._base.hooks, *self._hooks_by_target.values())
        portable = next((hooks for hooks in hook_sets if any(not hook.protocol for hook in hooks)), ())
        client_hooks = {
            hook.protocol: self._base.hooks for hook in self._base.hooks if hook.protocol
        } | self._hooks_by_target
        targets_by_id: dict[int, list[str]] = {}
        for target in list_target_names():
            for hook in client_hooks.get(target, portable):
                if hook.protocol in (None, target):
                    targets_by_id.setdefault(id(hook), []).append(target)
        for hook in {id(hook): hook for hooks in hook_sets for hook in hooks}.values():
            targets = list(filter(hook.has_target, targets_by_id.get(id(hook), ())))
            yield hook if len(targets) == len(list_target_names()) else _restrict_targets(hook, targets)

    def _merge_components(self, target: str, other: Plugin, new_paths: set[str]) -> None:
        plugin = self._plugin
        components = self._merge_by_name(target, plugin.components, other.components, new_paths)
        servers = self._merge_by_name(target, plugin.servers, other.servers, new_paths)
        merged_paths = {each.fields.path for each in (*components, *servers, *other.hooks)} | self._read_paths
        new_skills = tuple(f"skills/{each.name}/" for each in components[len(plugin.components) :])
        files = {path: file for path, file in other.files.items() if path.startswith(new_skills)} | dict(plugin.files)
        if new_paths:
            files = {
                path: file
                for path, file in sorted(files.items())
                if self._directory.get_display_path(path) not in merged_paths
            }
        self._plugin = replace(plugin, components=components, servers=servers, files=files)

    def _merge_by_name[Item: BaseComponent](
        self, target: str, items: Iterable[Item], others: Iterable[Item], new_paths: set[str]
    ) -> tuple[Item, ...]:
        """Add each of `others` that has a new name for `target` only, and the native fields of the rest."""
        merged = dict(enumerate(items))
        indexes = {(item.kind, item.name): index for index, item in merged.items()}
        for other in (each for each in others if each.fields.path in new_paths):
            if (index := indexes.get((other.kind, other.name))) is None:
                merged[len(merged)] = _restrict_targets(other, [target])
                continue
            item = merged[index]
            is_equal = _is_equivalent(item, other)
            data = add_overrides(item.fields, target, other.get_overrides(target))
            if "targets" in data and target not in data["targets"]:
                data["targets"] = [*data["targets"], target]
            merged[index] = replace(item, fields=item.fields.replace_data(data))
            if not is_equal:
                message = f"differs from {item.fields.path}, which {target} gets instead"
                hint = "vary it by target with `overrides` or a template"
                self._report.add(NOT_MERGED, other.get_location(), message, hint, subject=f"{other.kind} {other.name}")
        return tuple(merged.values())


def _has_equal_hook(hooks: Iterable[Hook], hook: Hook) -> bool:
    return any((each.event, each.matcher, each.fields) == (hook.event, hook.matcher, hook.fields) for each in hooks)


def _is_equivalent(first: BaseComponent, second: BaseComponent) -> bool:
    """Whether `second` has the body of `first`, and no portable field with another value."""
    differences = find_differences(omit_keys(second.fields, "overrides", "targets", "name"), first.fields)
    return not differences and getattr(first, "body", "") == getattr(second, "body", "")


def _restrict_targets[Item: BaseComponent](item: Item, targets: list[str]) -> Item:
    return replace(item, fields=item.fields.merge_data({"targets": targets}))


def _merge_index(source: Source, directory: SourceDirectory, target: str, path: str) -> Source:
    """Keep the fields of a client's marketplace, and of its entries, that differ from the source's."""
    try:
        index = directory.read_config(path)
    except FatalError as error:
        _report_error(directory.report, error.finding.location, error.finding.message)
        return source
    plugins = {plugin.name: plugin for plugin in source.plugins}
    remote_names = {entry["name"] for entry in source.remote}
    entries = {}
    for position, entry in enumerate(map(as_mapping, as_list(index.get("plugins", [])))):
        name = str(entry.get("name"))
        if name in plugins:
            entry_fields = omit_keys(entry, "name", "source", *_UNMERGED_KEYS)
            entries[name] = find_differences(entry_fields, plugins[name].fields)
        elif name not in remote_names:
            message, hint = f"only the marketplace for {target} lists it", "import its directory separately"
            directory.report.add(NOT_MERGED, index.get_location("plugins", position), message, hint, subject=name)
    fields = source.fields or source.fields.replace_data({"name": source.name})
    differences = find_differences(omit_keys(index, "$schema", "plugins"), fields)
    if "pluginRoot" in as_mapping(differences.get("metadata")):  # The generated entries have complete paths.
        differences["metadata"] = omit_keys(differences["metadata"], "pluginRoot")
    if entries := {name: entry for name, entry in entries.items() if entry}:
        differences["plugins"] = entries
    if not differences:
        return source
    return replace(source, fields=fields.replace_data(add_overrides(fields, target, differences)))


def _report_error(report: Report, location: Location | None, message: str) -> None:
    report.add(NOT_MERGED, location, f"this client's files are not merged: {message}", "fix it, and import again")
