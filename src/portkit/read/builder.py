"""Collects one plugin. A layout consumes files as components; the files that remain are the plugin's support files."""

import os
import posixpath
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import replace
from functools import cached_property
from types import MappingProxyType

from portkit.content import File
from portkit.fields import Fields
from portkit.findings import DiagnosticRule, FatalError, Location, Severity, find_closest_match
from portkit.model import BaseComponent, Component, Hook, Kind, Plugin
from portkit.model.paths import PERMISSIONS_FILE
from portkit.model.values import as_list, omit_keys
from portkit.read import support_files
from portkit.read.components import ComponentTranslator, create_component, parse_component
from portkit.read.directory import (
    OUTSIDE_SOURCE,
    SourceDirectory,
    decode_source_text,
    normalize_manifest_path,
    parse_config,
)
from portkit.read.gitignore import PathPatterns
from portkit.read.hooks import assign_unique_names, read_hooks
from portkit.read.layouts import select_manifest_paths
from portkit.read.manifest import read_manifest, resolve_variables
from portkit.read.overrides import report_generated_overrides
from portkit.read.redaction import redact_settings_secrets
from portkit.read.scalars import preserve_source_text
from portkit.read.scan import EXCLUDED_FILE, scan_directory
from portkit.read.servers import ServerTranslator, read_servers
from portkit.read.skills import assign_skill_directories, find_skill_entries
from portkit.read.validation import INVALID_FIELD, validate_fields
from portkit.resources import list_target_names
lazy from portkit.read.metadata import find_metadata
lazy from portkit.read.relocation import SKILL_MOVED, SkillRelocator
lazy from portkit.read.templates import TemplateExpander
lazy from portkit.targets import list_core_targets

MISSING_PATH = DiagnosticRule(
    "missing-path",
    Severity.ERROR,
    "A manifest names a file or directory that does not exist, or that is excluded from bundles. Clients reject such a "
    "plugin, or load it without that component.",
)
MISSING_OPTIONAL_PATH = DiagnosticRule(
    "dead-path",
    Severity.WARNING,
    "A client's native manifest or marketplace names a file or directory that does not exist. The client loads the "
    "rest, and so does portkit. A missing hooks file is still an error, since it may contain a guard.",
)

type Expansions = Mapping[str, Mapping[str | None, str]]

_MAX_PATH_SUGGESTIONS = 20  # Each compares a missing path with many files.
_PATH_KEYS = ("agents", "skills", "commands", "rules", "hooks", "mcpServers")


class PluginBuilder:
    """Layouts change a plugin through the methods only.

    `source_files` has every scanned file, and `files` those that are not consumed yet. `metadata` is None unless the
    directory is a bundle that portkit built.
    """

    def __init__(
        self,
        directory: SourceDirectory,
        manifest: Fields,
        entry: Fields | None = None,
        *,
        is_canonical: bool = False,
        project_paths: Iterable[str] | None = None,
        exclude: Sequence[str] = (),
    ) -> None:
        """`entry` is the plugin's marketplace entry, which provides defaults for `manifest`.

        For a project, only `project_paths` are scanned, without the files that match `exclude`.
        """
        self.directory = directory
        self.report = directory.report
        self.entry = entry or Fields({})
        self.is_project = project_paths is not None
        self.metadata = None if self.is_project or is_canonical else find_metadata(directory, is_marketplace=False)
        self._is_canonical = is_canonical
        self._missing_path_count = 0
        self.set_manifest(manifest)
        declared_values = (
            item
            for key in _PATH_KEYS
            for fields in (self._plugin_manifest, self.entry)
            for item in as_list(fields.get(key))
        )
        self.source_files = scan_directory(
            directory,
            include=self.manifest.get("include", ()),
            exclude=self.manifest.get("exclude", exclude),
            only=project_paths,
            declared=[path for item in declared_values if isinstance(item, str) and (path := _normalize_path(item))],
        )
        manifests = select_manifest_paths(self.source_files)
        self._files = {path: file for path, file in self.source_files.items() if path not in manifests}
        if directory.merged_paths:
            self.remove_files(
                *(path for path in self._files if directory.get_display_path(path) in directory.merged_paths)
            )
        self.files: Mapping[str, File] = MappingProxyType(self._files)
        self._components: list[Component] = []
        self._hooks: list[Hook] = []
        self._servers: list[BaseComponent] = []
        self._permissions = Fields({})
        self._templates: list[tuple[Kind, str, str]] = []
        self._relocator: SkillRelocator | None = None

    # The manifest

    def set_manifest(self, manifest: Fields) -> None:
        fallback_name = self.entry.get("name", self.directory.name)
        manifest = read_manifest(manifest, Kind.PLUGIN, fallback_name, self.report, strict=self._is_canonical)
        self._plugin_manifest = manifest
        self.manifest = manifest.replace_data(manifest.data | omit_keys(self.entry, *manifest))

    def get_declared_items(self, key: str) -> Iterator[str | Fields]:
        """Yield the existing paths and the inline mappings under `key` in the manifest and the marketplace entry."""
        for fields in (self._plugin_manifest, self.entry):
            for index, item in enumerate(as_list(fields.get(key, []))):
                keys = (key, index) if isinstance(fields[key], list) else (key,)
                if isinstance(item, dict):
                    yield fields.get_child(*keys)
                elif (path := self.resolve_path(item, fields, *keys)) is not None:
                    yield path

    def get_search_paths(self, key: str, default: Sequence[str]) -> list[str]:
        """Return the paths under `key` in the manifest, or `default` if it has no such key."""
        if key not in self.manifest:
            return list(default)
        return [item for item in self.get_declared_items(key) if isinstance(item, str)]

    def resolve_path(self, declared_path: str, fields: Fields, *keys: str | int) -> str | None:
        """Normalize `declared_path`, the value at `keys` in `fields`. Report it and return None if it has no files."""
        if (path := _normalize_path(declared_path)) is None:
            location, hint = fields.get_location(*keys), "move it into the plugin's directory"
            self.report.add(OUTSIDE_SOURCE, location, "this path leads out of the plugin", hint, subject=declared_path)
        elif not path or path in self.source_files or path in self._source_directories:
            return path
        elif (self.directory.path / path).is_file():
            text, hint = "this file is excluded, as by .gitignore or `exclude`", "list it under `include`"
            self.report.add(MISSING_PATH, fields.get_location(*keys), text, hint, subject=declared_path)
        elif not (self.directory.path / path).is_dir():
            self._missing_path_count += 1
            candidates = self.source_files if self._missing_path_count <= _MAX_PATH_SUGGESTIONS else ()
            closest = find_closest_match(path, candidates, 0.85)
            hint = f"did you mean `{closest}`?" if closest else "add it, or remove it from here"
            is_required = self._is_canonical or keys[0] == "hooks" or os.path.lexists(self.directory.path / path)
            rule = MISSING_PATH if is_required else MISSING_OPTIONAL_PATH
            self.report.add(
                rule, fields.get_location(*keys), "the plugin has no such file", hint, subject=declared_path
            )
        return None

    @cached_property
    def _source_directories(self) -> set[str]:
        return {path.rsplit("/", count)[0] for path in self.source_files for count in range(1, path.count("/") + 1)}

    # Files

    @contextmanager
    def collect_errors(self) -> Iterator[None]:
        """Report a `FatalError` instead of raising it, so that the other files are still read."""
        try:
            yield
        except FatalError as error:
            self.report.extend([error.finding])

    def list_files(self, directory: str) -> list[str]:
        """Return the source files below `directory` that are not consumed yet."""
        prefix, paths = posixpath.join(directory, ""), self._sorted_source_paths
        start = bisect_left(paths, prefix)
        end = bisect_right(paths, prefix, key=lambda path: path[: len(prefix)])
        return [path for path in paths[start:end] if path in self._files]

    @cached_property
    def _sorted_source_paths(self) -> list[str]:
        return sorted(self.source_files)

    def set_file(self, path: str, file: File) -> None:
        self._files[path] = file

    def remove_files(self, *paths: str) -> None:
        for path in paths:
            self._files.pop(path, None)

    def consume_text(self, path: str) -> str:
        data = self.source_files[path].data
        self.remove_files(path)
        return decode_source_text(data, self.directory.get_display_path(path))

    def consume_config(self, path: str) -> Fields | None:
        """Return None if the file is absent, consumed already or invalid."""
        if path in self._files:
            with self.collect_errors():
                data = self._files.pop(path).data
                return parse_config(data, self.directory.get_display_path(path), self.report, preserve_source_text)
        return None

    def consume_configs(self, key: str, default_paths: Sequence[str]) -> Iterator[Fields]:
        """Yield the files at `default_paths`, then the manifest's items under `key`. No file is yielded twice."""
        for item in (*default_paths, *self.get_declared_items(key)):
            if (config := self.consume_config(item) if isinstance(item, str) else item) is not None:
                yield config

    def consume_settings(self, path: str, *keys: str) -> dict[str, Fields]:
        """Return the tables under `keys` of a client's settings file, a list keyed by index. Report the other keys."""
        settings = self.consume_config(path) or Fields({})
        if other_keys := [f"`{key}`" for key in omit_keys(settings, *keys, "$schema")]:
            message = "excluded: settings that are not plugin components"
            hint = "to install one, put it under `settings` in plugin.yaml"
            self.report.add(EXCLUDED_FILE, settings.get_location(), message, hint, subject=", ".join(other_keys))
        return {
            key: settings.get_child(key)
            if isinstance(settings.get(key), dict)
            else settings.replace_data(
                {str(index): item for index, item in enumerate(as_list(settings.get(key) or []))}
            )
            for key in keys
        }

    # Components

    @property
    def components(self) -> tuple[Component, ...]:
        return tuple(self._components)

    @property
    def servers(self) -> tuple[BaseComponent, ...]:
        return tuple(self._servers)

    def add_component(self, component: Component) -> None:
        self._components.append(component)

    def update_components(self, update: Callable[[Component], Component | None]) -> None:
        """Replace each agent, skill, command and rule by `update(component)`. None removes it."""
        self._components = list(filter(None, map(update, self._components)))

    def update_hooks(self, update: Callable[[Hook], Hook | None]) -> None:
        self._hooks = list(filter(None, map(update, self._hooks)))

    def update_servers(self, update: Callable[[BaseComponent], BaseComponent]) -> None:
        self._servers = list(map(update, self._servers))

    def add_hooks(self, config: Fields) -> list[Hook]:
        """Return the hooks that were added."""
        hooks = list(read_hooks(config, self.report, strict=self._is_canonical))
        self._hooks += hooks
        return hooks

    def add_servers(self, config: Fields, translate: ServerTranslator = dict) -> None:
        self._servers += read_servers(config, self.report, strict=self._is_canonical, translate=translate)

    def add_permissions(self, config: Fields) -> None:
        """`config` has `deny`, `ask` and `allow`. A project's settings may have other keys, which are reported."""
        valid = validate_fields(config, "permissions", self.report, strict=not self.is_project) if config else None
        for decision, rules in (valid or {}).items():
            if rules := [*self._permissions.get(decision, ()), *rules]:
                self._permissions = config.replace_data(self._permissions.data | {decision: rules})

    def add_markdown_file(
        self, kind: Kind, path: str, canonical_path: str, translate: ComponentTranslator | None = None
    ) -> None:
        with self.collect_errors():
            text = self.consume_text(path)
            if path.endswith(".j2"):
                self._templates.append((kind, path, canonical_path))
            else:
                self.add_component(self._parse_component(kind, path, canonical_path, text, translate))

    def add_markdown(
        self,
        kind: Kind,
        search_paths: Iterable[str],
        translate: ComponentTranslator | None = None,
        suffixes: tuple[str, ...] = (".md",),
    ) -> None:
        """Add the agents, commands or rules in `search_paths`: files, and directories at any depth."""
        suffixes += (".md.j2",) if self._is_canonical else ()
        for search_path in search_paths:
            is_file = search_path in self.source_files
            base = posixpath.dirname(search_path) if is_file else search_path
            if self._is_canonical and search_path.startswith(f"{kind}s/"):
                base = f"{kind}s"
            for path in [search_path] if search_path in self._files else self.list_files(search_path):
                relative_path = path[len(base) :].lstrip("/")
                suffix = next(filter(path.endswith, suffixes), None)
                if suffix and "/." not in f"/{relative_path}":
                    self.add_markdown_file(kind, path, f"{kind}s/{relative_path.removesuffix(suffix)}.md", translate)

    def add_toml(self, kind: Kind, directory: str, translate: ComponentTranslator, suffix: str = ".toml") -> None:
        """`translate` receives an empty body, and extracts the real one from the fields."""
        for path in self.list_files(directory):
            relative_path = path[len(directory) :]
            if (
                path.endswith(suffix)
                and "/." not in relative_path
                and (config := self.consume_config(path)) is not None
            ):
                data, body = translate(kind, config, "")
                canonical_path = f"{kind}s{relative_path.removesuffix(suffix)}.md"
                self.add_component(create_component(kind, canonical_path, config.replace_data(data), body, self.report))

    def add_skills(
        self, search_paths: Iterable[str], translate: ComponentTranslator | None = None, *, any_depth: bool = False
    ) -> None:
        """Each search path is a skill or a directory of skills. Files of a skill outside `skills/` are copied there."""
        entry_names = ("SKILL.md", "SKILL.md.j2") if self._is_canonical else ("SKILL.md",)
        entries = dict.fromkeys(
            entry
            for search_path in search_paths
            for entry in find_skill_entries(search_path, self.source_files, entry_names, any_depth=any_depth)
        )
        source_directories = [posixpath.dirname(entry) for entry in entries if entry in self._files]
        directories = assign_skill_directories(source_directories, self.manifest["name"], self.source_files)
        # Deepest first, so that a nested SKILL.md is not copied as a file of the outer skill.
        for entry in sorted(entries, key=lambda path: -path.count("/")):
            if entry in self._files:
                self._add_skill(entry, directories[posixpath.dirname(entry)], translate, keep_originals=True)
        if moves := {source: new for source, new in directories.items() if source != new}:
            self._relocator = SkillRelocator(directories, self.source_files)
            for source, new in moves.items():
                self.report.add(
                    SKILL_MOVED, Location(self.directory.get_display_path(source)), f"this skill is read as {new}"
                )

    def move_skill(self, directory: str, translate: ComponentTranslator | None = None) -> None:
        """Add a skill that nothing else refers to, and move its files to `skills/` instead of copying them."""
        new_directory = assign_skill_directories([directory], self.manifest["name"])[directory]
        self._add_skill(posixpath.join(directory, "SKILL.md"), new_directory, translate, keep_originals=False)

    def _add_skill(
        self, entry: str, new_directory: str, translate: ComponentTranslator | None, *, keep_originals: bool
    ) -> None:
        directory = posixpath.dirname(entry)
        self.add_markdown_file(Kind.SKILL, entry, f"{new_directory}/SKILL.md", translate)
        if directory == new_directory:
            return
        files = {path: self._files[path] for path in self.list_files(directory)}
        if not keep_originals:
            self.remove_files(*files)
        for path, file in files.items():
            new_path = f"{new_directory}/{path[len(directory) :].lstrip('/')}"
            if self._files.setdefault(new_path, file) != file:
                message = f"this file of a skill belongs at {new_path}, which another file has"
                location = Location(self.directory.get_display_path(path))
                self.report.add(INVALID_FIELD, location, message, "rename one of the two directories")

    def _parse_component(
        self, kind: Kind, path: str, canonical_path: str, text: str, translate: ComponentTranslator | None = None
    ) -> Component:
        spool = self.directory.memory_budget.spool
        component = parse_component(
            kind,
            canonical_path,
            text,
            self.directory.get_display_path(path),
            self.report,
            is_canonical=self._is_canonical,
            translate=translate,
            header_cache=None if spool else self.directory.header_cache,
        )
        return spool.store_component(component) if spool else component

    # The result

    def build_plugin(self) -> Plugin:
        if self._is_canonical or self.metadata:
            self._read_permissions_file()
        variables = resolve_variables(self.manifest, self.directory.variables)
        scaffold_sources = self._resolve_scaffold_sources()
        file_templates = self._list_file_templates(scaffold_sources.values())
        expansions = self._expand_templates(variables, file_templates, scaffold_sources.values())
        self._add_expanded_components(expansions)
        file_variants = self._add_expanded_files(file_templates, expansions)
        if not (self._is_canonical or self.metadata):
            manifest = BaseComponent(Kind.PLUGIN, self.manifest["name"], self.manifest)
            report_generated_overrides((manifest, *self._components, *self._servers), self.report)
        if self.is_project and (self._hooks or any("hooks" in each.fields for each in self._components)):
            self.manifest = self.manifest.merge_data({"prefixed-names": False})
        files = support_files.prepare_support_files(self.directory, self._files)
        kinds = list(Kind)
        plugin = Plugin(
            Kind.PLUGIN,
            self.manifest["name"],
            redact_settings_secrets(self.manifest.replace_data(omit_keys(self.manifest, *_PATH_KEYS)), self.report),
            root=str(self.directory.path),
            components=tuple(sorted(self._components, key=lambda each: (kinds.index(each.kind), each.path))),
            hooks=assign_unique_names(self._hooks),
            servers=tuple(self._servers),
            files=files,
            variables=variables,
            permissions=self._permissions,
            scaffold=self._create_scaffold(scaffold_sources, expansions),
            file_variants=file_variants,
            has_component_tokens=any("__component:" in text for each in expansions.values() for text in each.values()),
            parsed_files=support_files.parse_merged_files(self.directory, files, self._components),
        )
        return self._relocator.update_references(plugin) if self._relocator else plugin

    def _read_permissions_file(self) -> None:
        for path in (PERMISSIONS_FILE, "permissions.yml"):
            if (config := self.consume_config(path)) is not None:
                self.add_permissions(config)
        if self.metadata and self._permissions:  # The bundle's native policy was generated from them.
            self.remove_files(*(path for path in self._files if "/portkit-permissions." in path))

    def _resolve_scaffold_sources(self) -> dict[str, str]:
        """Map each scaffold file's path in the project to its path in the plugin."""
        sources = {}
        for project_path, declared_path in self.manifest.get("scaffold", {}).items():
            path = self.resolve_path(declared_path, self.manifest, "scaffold", project_path)
            if path and path in self.source_files:
                sources[posixpath.normpath(project_path)] = path
            elif path is not None:
                location = self.manifest.get_location("scaffold", project_path)
                self.report.add(MISSING_PATH, location, "is a directory", "name each file", subject=declared_path)
        return sources

    def _list_file_templates(self, scaffold_paths: Collection[str]) -> list[str]:
        if not (self._is_canonical and self.manifest.get("templates")):
            return []
        patterns = PathPatterns(self.manifest["templates"])
        paths = (path for path in self._files if path.endswith(".j2") and path not in scaffold_paths)
        templates = [path for path in paths if patterns.match_path_or_parent(path)]
        if not templates:
            location, hint = self.manifest.get_location("templates"), "a template's name must end in `.j2`"
            self.report.add(MISSING_PATH, location, "`templates` matches no support file", hint)
        return templates

    def _expand_templates(
        self, variables: Mapping[str, object], file_templates: Sequence[str], scaffold_paths: Iterable[str]
    ) -> Expansions:
        scaffold_templates = [path for path in scaffold_paths if path.endswith(".j2")]
        if not (self._templates or file_templates or scaffold_templates):
            return {}
        requested = list_target_names() if self.directory.targets is None else self.directory.targets
        targets = self.manifest.get("targets") or sorted({*list_core_targets(), *requested})
        paths = [*(path for _, path, _ in self._templates), *file_templates]
        requests = [(path, target) for path in paths for target in targets]
        component_paths = [*(each.path for each in self._components), *(path for _, _, path in self._templates)]
        ids = {path.removesuffix("/SKILL.md").removesuffix(".md") for path in component_paths}
        ids |= {f"agents/{each.name.replace(':', '/')}" for each in self._components if each.kind is Kind.AGENT}
        ids = {each for each in ids if not each.startswith("rules/")}
        expander = TemplateExpander(self.directory, self.source_files, self.manifest.data, variables, ids)
        return expander.expand_templates([*requests, *((path, None) for path in scaffold_templates)])

    def _add_expanded_components(self, expansions: Expansions) -> None:
        """Add one component for each distinct result of a template, limited to the targets that have that result."""
        for kind, path, canonical_path in self._templates:
            targets_by_text: dict[str, list[str]] = {}
            for target, text in expansions.get(path, {}).items():
                if target:
                    targets_by_text.setdefault(text, []).append(target)
            with self.collect_errors():
                for text, targets in targets_by_text.items():
                    component = self._parse_component(kind, path, canonical_path, text)
                    if len(targets_by_text) > 1:
                        targets = list(filter(component.has_target, targets))
                        component = replace(component, fields=component.fields.merge_data({"targets": targets}))
                    if targets and text.strip():
                        self.add_component(component)

    def _add_expanded_files(self, templates: Sequence[str], expansions: Expansions) -> dict[str, dict[str, File]]:
        """Return each result by path and target. The checks see the template, and the first target's result."""
        variants = {}
        for template in filter(expansions.__contains__, templates):
            path, is_executable = template.removesuffix(".j2"), self._files[template].executable
            if path in self.source_files:
                location = Location(self.directory.get_display_path(template))
                self.report.add(INVALID_FIELD, location, f"its result would replace {path}", "remove one of the two")
                continue
            texts = {target: text for target, text in expansions[template].items() if target and text.strip()}
            variants[path] = {target: File(text.encode(), is_executable) for target, text in texts.items()}
            if texts:
                self._files[path] = next(iter(variants[path].values()))
        return variants

    def _create_scaffold(self, sources: Mapping[str, str], expansions: Expansions) -> dict[str, File]:
        scaffold = {}
        for project_path, path in sources.items():
            if not path.endswith(".j2"):
                scaffold[project_path] = self.source_files[path]
            elif path in expansions:
                scaffold[project_path] = File(expansions[path][None].encode(), self.source_files[path].executable)
        return scaffold


def _normalize_path(declared_path: str) -> str | None:
    return normalize_manifest_path(declared_path.removeprefix("${CLAUDE_PLUGIN_ROOT}/"))
