"""A project's standalone files for one client. The client's directory becomes the plugin root."""

import os
import posixpath
import re
from collections.abc import Callable, Mapping
from copy import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from portkit.adapters import InstallMethod, InstallPaths, load_adapter
from portkit.content import File
from portkit.fields import Fields
from portkit.load_model.instruction_files import list_instruction_names
from portkit.model import Component, Plugin
from portkit.model.values import map_strings
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory
from portkit.read.instructions import add_nested_instruction_files
from portkit.read.layouts import Layout
from portkit.read.scan import report_excluded_paths
from portkit.read.translation import PLUGIN_ROOT
from portkit.read.vscode import SERVERS_PATH, add_vscode_components
from portkit.shell import quote_variables
lazy from portkit.read.layouts.generic import add_project_components as add_generic_components
lazy from portkit.read.rivals.dependencies import list_dependencies

_PROJECT_PATH = re.compile(
    r'(?:(?P<quote>"?)\$\{?\w+_PROJECT_DIR\}?(?P=quote)/|(?<![\w./~}-])(?:\./)?)(?P<path>\.\w+/[\w./-]+)'
)
_TEMPORARY_ROOT = "${PORTKIT_NEW_ROOT}"  # Distinguishes the inserted references from the author's.
_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
_SHARED_SKILLS_DIRECTORY = ".agents/skills"
# Runtime state in a client's directory, and the plugins that are installed there.
_CLIENT_STATE_PATTERNS = (
    *(f"/*/{name}/" for name in ("worktrees", "plugins/*", "agent-memory*", "plans", "tmp", "logs")),
    *("node_modules/", "*.local.*", "*.log", "*.lock"),
)
_USER_STATE_NAMES = ("history.jsonl", "sessions", "projects", "auth.json", "oauth_creds.json", ".credentials.json")
_AUTHORED_NAMES = (
    *("agents", "commands", "prompts", "skills", "rules", "hooks", "output-styles"),
    *("hooks.json", "mcp.json", "settings.json", "config.toml", *_INSTRUCTION_FILES),
)


def read_project(directory: SourceDirectory, target: str, project_paths: tuple[str, ...]) -> Plugin:
    """Read `project_paths`. A support file loses the first segment of its path, such as `.github/`."""
    paths = load_adapter(target).install_methods[InstallMethod.PROJECT]
    shared_paths = [] if target == "claude" else [_SHARED_SKILLS_DIRECTORY]
    scanned_paths = [*project_paths, *shared_paths, *_INSTRUCTION_FILES, paths.servers]
    is_user_configuration = _is_user_configuration(directory, project_paths[0])
    if is_user_configuration:  # It also has credentials and conversation history.
        component_paths = (paths.agents, paths.skills, paths.commands, paths.rules)
        scanned_paths = [f"{path}/{name}" for path in project_paths for name in _AUTHORED_NAMES]
        scanned_paths += [*shared_paths, *(path for path in component_paths if "/" in path)]
    manifest = Fields({}, str(directory.path))
    builder = PluginBuilder(directory, manifest, project_paths=scanned_paths, exclude=_CLIENT_STATE_PATTERNS)
    _remove_installed_skills(builder)
    _add_skills(builder, paths.skills)
    _load_component_reader(target)(builder, paths)
    if SERVERS_PATH in project_paths:
        add_vscode_components(builder)
    if not is_user_configuration:
        add_nested_instruction_files(builder, list_instruction_names(target, is_nested=True))
    _move_support_files(builder)
    new_paths = {path: path.partition("/")[2] for path in builder.source_files}
    _CommandRewriter({path: new for path, new in new_paths.items() if new in builder.files}).rewrite_plugin(builder)
    return builder.build_plugin()


def read_project_in_place(directory: SourceDirectory, layout: Layout, contents: Mapping[str, File]) -> Plugin:
    """Read what `layout` has besides skills and instruction files, which clients share. Scripts keep their paths.

    `contents` has files, by path, to read in place of those on the disk.
    """
    target = layout.target or layout.name
    paths = load_adapter(target).install_methods[InstallMethod.PROJECT]
    builder = PluginBuilder(
        directory,
        Fields({}, str(directory.path)),
        project_paths=[*layout.project_paths, paths.servers],
        exclude=(*_CLIENT_STATE_PATTERNS, "/*/skills/", "/*/skill/"),
    )
    builder.remove_files(*_INSTRUCTION_FILES, *list_instruction_names(target))
    for path in contents.keys() & builder.files.keys():
        builder.set_file(path, contents[path])
    _load_component_reader(target)(builder, paths)
    if SERVERS_PATH in layout.project_paths:
        add_vscode_components(builder)
    builder.remove_files(*builder.files)
    return builder.build_plugin()


def read_skills_directory(directory: SourceDirectory, path: str) -> Plugin:
    """Read the skills directly below the project's `path`."""
    builder = PluginBuilder(directory, Fields({}, str(directory.path)), project_paths=[path])
    _add_skills(builder, path)
    builder.remove_files(*(each for each in builder.files if each in builder.source_files))
    return builder.build_plugin()


def _load_component_reader(target: str) -> Callable[[PluginBuilder, InstallPaths], None]:
    name = f"{__package__}.{target}"
    return import_module(name).add_project_components if find_spec(name) else partial(add_generic_components, target)


def _remove_installed_skills(builder: PluginBuilder) -> None:
    """A skill that skills-lock.json lists is a copy of a remote source, which an import lists in portkit.yaml."""
    if builder.directory.find_first_file(["skills-lock.json"]):
        paths = [path for each in list_dependencies(builder.directory) for path in each.installed_paths]
        if installed_paths := [path for path in paths if builder.list_files(path)]:
            report_excluded_paths(builder.directory, installed_paths, "a copy of a remote source")
            builder.remove_files(*(each for path in installed_paths for each in builder.list_files(path)))


def _is_user_configuration(directory: SourceDirectory, client_directory: str) -> bool:
    has_user_state = any((directory.path / client_directory / name).exists() for name in _USER_STATE_NAMES)
    return has_user_state or directory.boundary == os.path.realpath(os.path.expanduser("~"))


def _add_skills(builder: PluginBuilder, skills_directory: str) -> None:
    """A skill that is in several directories under one name is read from the first."""
    entry_pattern = re.compile(rf"((?:\.[^/]+/skills?|{re.escape(skills_directory)})/[^/.][^/]*)/SKILL\.md")
    names = set()
    for entry in list(filter(None, map(entry_pattern.fullmatch, builder.files))):
        if (name := posixpath.basename(entry[1])) in names:
            builder.remove_files(*builder.list_files(entry[1]))
        else:
            names.add(name)
            builder.move_skill(entry[1])


def _move_support_files(builder: PluginBuilder) -> None:
    files = {path: file for path, file in builder.files.items() if not path.startswith("skills/")}
    builder.remove_files(*files)
    skill_paths = set(builder.files)
    for path, file in files.items():
        top_directory, _, new_path = path.partition("/")
        if top_directory.startswith(".") and new_path and new_path not in skill_paths:
            builder.set_file(new_path, file)


class _CommandRewriter:
    """Makes commands run the plugin's copy of a script. `new_paths` maps project paths to plugin paths."""

    def __init__(self, new_paths: Mapping[str, str]) -> None:
        self._new_paths = new_paths

    def rewrite_plugin(self, builder: PluginBuilder) -> None:
        builder.update_hooks(
            lambda hook: replace(hook, fields=hook.fields.replace_data(self._rewrite_hooks(hook.fields.data)))
        )
        builder.update_servers(
            lambda server: replace(
                server, fields=server.fields.replace_data(self._rewrite_arguments(server.fields.data))
            )
        )
        builder.update_components(self._rewrite_component)

    def _rewrite_component(self, component: Component) -> Component:
        if "hooks" not in component.fields:
            return component
        hooks = self._rewrite_hooks(component.fields["hooks"])
        return replace(component, fields=component.fields.merge_data({"hooks": hooks}))

    def _rewrite_hooks(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._rewrite_hooks, value))
        if not isinstance(value, dict):
            return value
        if "command" not in value:
            return {key: self._rewrite_hooks(item) for key, item in value.items()}
        if "args" in value:
            return self._rewrite_arguments(value)
        return value | {"command": map_strings(value["command"], self._rewrite_shell_command)}

    def _rewrite_arguments(self, data: dict[str, Any]) -> dict[str, Any]:
        return data | {key: map_strings(data[key], self._rewrite_word) for key in ("command", "args") if key in data}

    def _rewrite_word(self, word: str) -> str:
        return _PROJECT_PATH.sub(self._replace_path, word).replace(_TEMPORARY_ROOT, PLUGIN_ROOT)

    def _rewrite_shell_command(self, command: str) -> str:
        """A relative path needed no quotes, but the plugin root may contain spaces."""
        command = _PROJECT_PATH.sub(self._replace_path, command)
        command = re.sub(rf"'({re.escape(_TEMPORARY_ROOT)}[\w./-]+)'", r'"\1"', command)
        return quote_variables(command, [_TEMPORARY_ROOT.strip("${}")]).replace(_TEMPORARY_ROOT, PLUGIN_ROOT)

    def _replace_path(self, match: re.Match[str]) -> str:
        if match["path"] not in self._new_paths:
            return match[0]
        quote = match["quote"] or ""
        root = _TEMPORARY_ROOT if match["quote"] is None else PLUGIN_ROOT
        return f"{quote}{root}{quote}/{self._new_paths[match['path']]}"
