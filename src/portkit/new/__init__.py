"""Adds a component to a canonical source, from the templates in this directory."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from portkit.content import File
from portkit.filesystem.apply import apply_changes
from portkit.filesystem.changes import Change
from portkit.filesystem.confinement import ConfinedReader
from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity
from portkit.formats.emit import format_yaml_value
from portkit.importing.editing import edit_yaml_file
from portkit.importing.writing import format_yaml
from portkit.model import Kind, Plugin
from portkit.model.values import as_list, unwrap_table
from portkit.read import read_source
from portkit.read.directory import normalize_manifest_path

COMPONENT_NOT_CREATED = DiagnosticRule(
    "component-not-created",
    Severity.ERROR,
    "`portkit new` adds a component with a portable, unused name to one plugin in the canonical format. It overwrites "
    "no file and follows no symlink, so nothing was written.",
)

_TEMPLATE_DIRECTORY = Path(__file__).parent
_PATHS = frozendict(
    {
        Kind.AGENT: "agents/{name}.md",
        Kind.SKILL: "skills/{name}/SKILL.md",
        Kind.COMMAND: "commands/{name}.md",
        Kind.RULE: "rules/{name}.md",
        Kind.HOOK: "scripts/{name}.py",
        Kind.SERVER: "servers/{name}.py",
    }
)
_NAME_SEGMENT = r"[a-z][a-z0-9]*(?:-[a-z0-9]+)*"
_RESERVED_SEGMENT = r"con|prn|aux|nul|com[1-9]|lpt[1-9]|readme"  # the device names of Windows, and documentation
_MAX_NAME_LENGTH = 64  # with the plugin's prefix
_HOOK_TIMEOUT_SECONDS = 10


def create_component(path: Path, kind_name: str, name: str) -> list[Change]:
    """Write the component's file, register it where the source needs that, and return the changes."""
    if kind_name not in _PATHS:
        raise _create_error(None, f"no kind is named `{kind_name}`", f"use one of {', '.join(_PATHS)}")
    kind, plugin = Kind(kind_name), _read_plugin(path)
    _check_name(plugin, kind, name)
    reader, file_path = ConfinedReader(plugin.root), _PATHS[kind].format(name=name)
    if reader.read_file(file_path):
        raise _create_error(reader.get_path(file_path), "this file already exists", "choose another name")
    template = (_TEMPLATE_DIRECTORY / f"{kind}.txt").read_text("utf-8")
    changes = [Change(file_path, None, File(template.replace("NAME", format_yaml_value(name)).encode()))]
    changes += _register_component(reader, plugin, kind, name, file_path)
    for obstacle in reader.obstacles:
        raise _create_error(reader.get_path(obstacle), "this is a symlink, or has the wrong file type", "move it")
    changes = reader.resolve_changes(changes)
    apply_changes(changes)
    return changes


def _read_plugin(path: Path) -> Plugin:
    source = read_source(path, Report())
    if not source.is_canonical:
        raise _create_error(str(path), f"this is a {source.layout}", "convert it with `portkit import` first")
    if len(source.plugins) != 1:
        text = f"this marketplace has {len(source.plugins)} plugins"
        raise _create_error(str(path), text, "give the directory of one to `--source`")
    return source.plugins[0]


def _check_name(plugin: Plugin, kind: Kind, name: str) -> None:
    segments = name.split("/") if kind in (Kind.COMMAND, Kind.RULE) else [name]
    max_length = _MAX_NAME_LENGTH - len(f"{plugin.name}:")
    if len(name) > max_length or not all(re.fullmatch(_NAME_SEGMENT, segment) for segment in segments):
        hint = f"use up to {max_length} lowercase letters, digits and single hyphens, starting with a letter"
        raise _create_error(None, f"`{name}` is not a valid name in every client", hint)
    if any(re.fullmatch(_RESERVED_SEGMENT, segment) for segment in segments):
        raise _create_error(None, f"`{name}` is a reserved file name", "choose another name")
    # Skills and commands share the names that a user types, and some clients flatten directories with a hyphen.
    kinds = (Kind.SKILL, Kind.COMMAND) if kind in (Kind.SKILL, Kind.COMMAND) else (kind,)
    for component in plugin.all_components:
        if component.kind in kinds and component.name.lower().replace(":", "-") == name.replace("/", "-"):
            raise _create_error(component.fields.path, f"this {component.kind} has that name", "choose another name")


def _register_component(reader: ConfinedReader, plugin: Plugin, kind: Kind, name: str, file_path: str) -> list[Change]:
    script = f"${{CLAUDE_PLUGIN_ROOT}}/{file_path}"

    def add_hook(config: dict[str, Any]) -> None:
        events = unwrap_table(config, "hooks")
        handler = {"type": "command", "command": f'python3 "{script}"', "timeout": _HOOK_TIMEOUT_SECONDS}
        events["PreToolUse"] = groups = events.get("PreToolUse") or []
        groups.append({"matcher": "Bash", "hooks": [handler]})

    def add_server(config: dict[str, Any]) -> None:
        unwrap_table(config, "mcpServers")[name] = {"command": "python3", "args": [script]}

    def add_search_path(manifest: dict[str, Any]) -> None:
        """A manifest that lists paths for the kind replaces the default directory."""
        if (declared := manifest.get(f"{kind}s")) is not None:
            paths = [normalize_manifest_path(each) for each in as_list(declared) if isinstance(each, str)]
            if f"{kind}s" not in paths:
                manifest[f"{kind}s"] = declared if isinstance(declared, list) else [declared]
                manifest[f"{kind}s"].append(file_path)

    if kind is Kind.HOOK:
        return _edit_config(reader, "hooks", add_hook)
    if kind is Kind.SERVER:
        return _edit_config(reader, "mcp", add_server)
    return _edit_config(reader, "plugin", add_search_path)


def _edit_config(reader: ConfinedReader, stem: str, edit: Callable[[dict[str, Any]], None]) -> list[Change]:
    """Return the change that `edit` makes to STEM.yaml, or to STEM.yml if that exists."""
    name = f"{stem}.yml" if os.path.lexists(reader.get_path(f"{stem}.yml")) else f"{stem}.yaml"
    if not (before := reader.read_file(name)):
        data: dict[str, Any] = {}
        edit(data)
        return [Change(name, None, File(format_yaml(data).encode()))] if data else []
    path = reader.get_path(name)
    if (after := edit_yaml_file(before, path, edit)) is None:
        raise _create_error(path, "this file cannot be edited safely", "run `portkit validate`, or edit it by hand")
    return [] if after == before else [Change(name, before, after)]


def _create_error(path: str | None, text: str, hint: str) -> FatalError:
    return FatalError(COMPONENT_NOT_CREATED, Location(path) if path else None, text, hint)
