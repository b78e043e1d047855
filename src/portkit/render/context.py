"""The read-only input of every renderer."""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import replace
from functools import cached_property
from itertools import islice
from typing import Any

from msgspec import Struct

from portkit.adapters import Adapter, ComponentFormat, Destination, Form, InstallMethod, InstallPaths
from portkit.content import File
from portkit.model import BaseComponent, Component, Kind, Plugin
from portkit.render.delivery import Delivery, assign_skill_copy_names, is_user_only, plan_delivery
from portkit.render.name_table import NameTable, assign_names
from portkit.render.names import list_claude_server_names
from portkit.render.output import InstallContext
from portkit.render.paths import list_parent_directories, resolve_install_paths
lazy from portkit.render.component_tokens import replace_component_tokens
lazy from portkit.render.directory_rules import resolve_directory_rules

_SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".bash")
_NESTED_SKILL_PATTERN = r"skills/.*/SKILL\.md"  # some readers of a portable skill search its subdirectories

_MAX_SEPARATOR_COUNT = 64  # A server's name may contain `__` too.


class RenderContext(Struct, frozen=True, dict=True):
    """One plugin, for one target and install method. `method` has the placeholders in its paths expanded."""

    plugin: Plugin
    adapter: Adapter
    install_context: InstallContext
    method: InstallPaths
    delivery: Delivery
    names: NameTable

    def get_format(self, kind: Kind) -> ComponentFormat:
        return self.method.components[kind]

    def get_name(self, component: BaseComponent) -> str:
        return self.names.declared[component.kind, component.name]

    def resolve_name(self, kind: Kind, reference: str) -> str:
        """Return the client's name for a `reference` to a component, with or without the plugin's prefix."""
        return self.names.effective.get((kind, reference.removeprefix(f"{self.plugin.name}:")), reference)

    def join_root(self, path: str) -> str:
        """Return the output path of `path` in the plugin's root."""
        return f"{self.method.root}/{path}" if self.method.root else path

    def is_exclusive(self, path: str) -> bool:
        """Whether only this plugin writes to the output `path`: it is in the plugin's root, or named after it."""
        is_named = (
            path == self.method.hooks
            and "{plugin}" in self.adapter.install_methods[self.install_context.install_method].hooks
        )
        return (
            self.install_context.install_method is InstallMethod.BUNDLE
            or is_named
            or path.startswith(self.method.root + "/")
        )

    def get_destination(self, component: Component) -> Destination:
        return self.delivery.destinations[component.kind, component.name]

    def get_typed_format(self, component: Component) -> ComponentFormat:
        """Return the format of the file that the client loads when the user types a skill or command."""
        skill_format = self.get_format(Kind.SKILL)
        has_command_copy = skill_format.user_only == "command" and is_user_only(component)
        is_command = has_command_copy or self.get_destination(component).form is Form.COMMAND
        return self.get_format(Kind.COMMAND) if is_command else skill_format

    def get_readers(self, path: str) -> tuple[str, ...]:
        """Return the other targets that load `path`, which is the method's `skills` or `hooks`."""
        return self.install_context.placement.readers.get(path, ())

    def split_mcp_tool(self, tool: str) -> tuple[BaseComponent, str] | None:
        """If `mcp__SERVER__TOOL` names one of the plugin's servers, return it and `__TOOL`, which may be absent."""
        for boundary in islice(re.finditer(r"(?=__)|\Z", tool), _MAX_SEPARATOR_COUNT):
            if (server := self._servers_by_prefix.get(tool[: boundary.start()])) is not None:
                return server, tool[boundary.start() :]
        return None

    def get_file_index[Index](self, create_index: Callable[[RenderContext], Index]) -> Index:
        """Return `create_index(self)`, which may depend only on the plugin's name and `files`. Targets share it."""
        if create_index not in self._file_indexes:
            self._file_indexes[create_index] = create_index(self)
        index: Index = self._file_indexes[create_index]
        return index

    @cached_property
    def _file_indexes(self) -> dict[object, Any]:
        plugin = self.plugin  # The entry has `files`, which keeps its id from being reused.
        indexes: dict[object, Any] = plugin.cache.setdefault((plugin.name, id(plugin.files)), {None: plugin.files})
        return indexes

    @cached_property
    def _servers_by_prefix(self) -> Mapping[str, BaseComponent]:
        return {
            f"mcp__{name}": server
            for server in reversed(self.plugin.servers)
            for name in list_claude_server_names(self.plugin.name, server.name)
        }

    @cached_property
    def source_paths(self) -> frozenset[str]:
        """Every file and directory of the plugin."""
        paths = {*self.plugin.files, *(component.path for component in self.plugin.components)}
        return frozenset(paths | list_parent_directories(paths))

    @cached_property
    def skills(self) -> Mapping[str, Component]:
        return {skill.name: skill for skill in self.plugin.get_components(Kind.SKILL)}

    @cached_property
    def written_skills(self) -> Mapping[str, Component]:
        """The skills that get a directory in this target's output."""
        return {skill.name: skill for skill in self.delivery.skills if skill.kind is Kind.SKILL}

    @cached_property
    def skill_copy_names(self) -> Mapping[str, str]:
        """For each command, the name of the skill by which the model would start it."""
        used_names = {name for _, name in self.install_context.reserved_names} | self.skills.keys()
        command_names = {each.name: self.get_name(each) for each in self.delivery.commands if each.kind is Kind.COMMAND}
        return assign_skill_copy_names(command_names, used_names.union(self.names.declared.values()))

    @cached_property
    def skill_files(self) -> Mapping[str, Sequence[str]]:
        """The paths of the support files of each skill that has any."""
        return self.get_file_index(_group_skill_files)

    @cached_property
    def scripts_by_stem(self) -> Mapping[str, Sequence[str]]:
        """The paths of the scripts that another script can import, by file name without its suffix."""
        return self.get_file_index(_group_scripts)

    @cached_property
    def reserved_path_pattern(self) -> re.Pattern[str]:
        """Matches the paths in a plugin that the client loads automatically."""
        patterns = list(self.adapter.reserved_path_patterns)
        if any(destination.form is Form.PORTABLE_SKILL for destination in self.delivery.destinations.values()):
            patterns.append(_NESTED_SKILL_PATTERN)
        return re.compile("|".join(patterns))

    @cached_property
    def nested_skill_paths(self) -> frozenset[str]:
        """The support files named SKILL.md that the client would load as skills."""
        paths = (path for path in self.plugin.files if path.endswith("/SKILL.md"))
        loaded = filter(self.reserved_path_pattern.fullmatch, paths)
        return frozenset(path for path in loaded if self.method.loads_plugin_root or path.split("/")[1] in self.skills)

    @cached_property
    def uses_data_directory(self) -> bool:
        return any(b"CLAUDE_PLUGIN_DATA" in get_inline_content(file) for file in self.plugin.files.values())


def _group_skill_files(context: RenderContext) -> dict[str, list[str]]:
    paths_by_skill: dict[str, list[str]] = {}
    for path in context.plugin.files:
        if path.startswith("skills/") and path.count("/") > 1:
            paths_by_skill.setdefault(path.split("/")[1], []).append(path)
    return paths_by_skill


def _group_scripts(context: RenderContext) -> dict[str, list[str]]:
    paths_by_stem: dict[str, list[str]] = {}
    for path in context.plugin.files:
        if path.endswith(_SCRIPT_SUFFIXES):
            paths_by_stem.setdefault(path.rpartition("/")[2].partition(".")[0], []).append(path)
    return paths_by_stem


def create_context(plugin: Plugin, adapter: Adapter, install_context: InstallContext) -> RenderContext:
    """Return the context for the components of `plugin` that have the adapter's client as a target."""
    placement = install_context.placement
    plugin = select_target_content(plugin, adapter.name)
    bundled = [each for each in (*plugin.hooks, *plugin.servers) if each.kind in placement.bundled_kinds]
    plugin = plugin.exclude_components(bundled)
    if any("directory" in component.fields.data for component in plugin.components):
        plugin = resolve_directory_rules(plugin, placement)
    method = resolve_install_paths(adapter, install_context, plugin.name)
    if adapter.hooks and adapter.get_support("hook", install_context.install_method)[0] == "dropped":
        adapter = replace(adapter, hooks=None)  # The client has hooks only with another install method.
    delivery = plan_delivery(plugin, method, placement)
    names = assign_names(plugin, delivery, adapter, install_context)
    context = RenderContext(plugin, adapter, install_context, method, delivery, names)
    if not plugin.has_component_tokens:
        return context
    plugin = replace_component_tokens(context)
    return replace(context, plugin=plugin, delivery=plan_delivery(plugin, method, placement))


def select_target_content(plugin: Plugin, target: str) -> Plugin:
    """Return the plugin with only the components of `target`, and with its variant of each file from a template."""
    if variants := plugin.file_variants:
        files = {path: file for path, file in plugin.files.items() if path.removesuffix(".j2") not in variants}
        files |= {path: each[target] for path, each in variants.items() if path in plugin.files and target in each}
        plugin = replace(plugin, files=files)
    return plugin.exclude_components([each for each in plugin.all_components if not each.has_target(target)])


def get_inline_content(file: File) -> bytes:
    """Return the content of Markdown, a script or a config file. An asset that stays on disk counts as empty."""
    return file.content if isinstance(file.content, bytes) else b""
