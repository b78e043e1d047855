"""Plans the files of canonical/. An existing source is only added to."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from portkit.content import File
from portkit.fields import Fields
from portkit.filesystem.changes import Change
from portkit.filesystem.confinement import ConfinedReader
from portkit.filesystem.planner import plan_changes
from portkit.findings import FatalError, Location, Report
from portkit.importing import IMPORT_CONFLICT, plan_import
from portkit.importing.canonical import serialize_source
from portkit.importing.editing import edit_yaml_file
from portkit.importing.ignored import list_ignored_patterns
from portkit.model import Plugin, Source
from portkit.model.values import unwrap_table
from portkit.read import read_source
from portkit.read.directory import SourceDirectory, parse_config
from portkit.read.layouts import CANONICAL

_MANIFEST = "plugin.yaml"
_WRAPPER_KEYS = frozendict({"hooks.yaml": "hooks", "mcp.yaml": "mcpServers", "permissions.yaml": "", _MANIFEST: ""})
_COMPONENT_KEYS = ("agents", "skills", "commands", "rules")
_COMPONENT_PATH = r"(?={}/)(?:skills/[^/]+/SKILL|(?!skills/).+)\.md(?:\.j2)?"


def read_existing_plugin(directory: SourceDirectory) -> Plugin | None:
    """Raises `FatalError` unless `directory` has no manifest, or is a valid plugin that new files become part of."""
    if not CANONICAL.matches_directory(directory):
        return None
    source = read_source(directory.path, report := Report())
    report.raise_errors()
    if source.fields or not directory.find_first_file([_MANIFEST]):
        message, hint = f"`adopt` adds only to a single plugin with a {_MANIFEST}", "move this directory"
        raise FatalError(IMPORT_CONFLICT, Location(str(directory.path)), message, hint)
    return source.plugins[0]


def plan_source(
    directory: Path, plugin: Plugin, templates: Mapping[str, File], report: Report, *, exists: bool
) -> list[Change]:
    """A manifest and a SKILL.md are written after the files that they stand for, so that a killed run can resume."""
    source = Source(plugin.name, plugin.root, "project", Fields({}), (plugin,))
    files = serialize_source(source, partial(list_ignored_patterns, os.path.realpath(directory)), report)
    files = dict(
        sorted({**files, **templates}.items(), key=lambda item: (item[0] == _MANIFEST, "/SKILL.md" in item[0]))
    )
    return _plan_additions(directory, files, report) if exists else plan_import(directory, files, report)


def _plan_additions(directory: Path, files: dict[str, File], report: Report) -> list[Change]:
    reader = ConfinedReader(directory)
    changes, conflicts = plan_changes(files, reader.read_file, recorded={})
    obstacles = list(reader.obstacles)
    for name, before, after in conflicts:
        if name not in _WRAPPER_KEYS or not (before and after):
            obstacles.append(name)
            continue
        path = reader.get_path(name)
        additions = parse_config(after.data, path, report).data
        if name == _MANIFEST:
            additions = _list_manifest_additions(parse_config(before.data, path, report), additions, files)
        if (edited := edit_yaml_file(before, path, partial(_add_members, additions, _WRAPPER_KEYS[name]))) is None:
            obstacles.append(name)
        elif edited != before:  # The manifest lists a file only once that exists.
            changes.append(Change(name, before, edited))
    for name in obstacles:
        report.add(IMPORT_CONFLICT, Location(reader.get_path(name)), "`adopt` cannot add to this path", "move it")
    return reader.resolve_changes(changes)


def _list_manifest_additions(manifest: Fields, generated: Mapping[str, Any], paths: Iterable[str]) -> dict[str, Any]:
    """A manifest that lists the components of a kind must list the new ones too."""
    additions = {
        key: [path.removesuffix("/SKILL.md") for path in paths if re.fullmatch(_COMPONENT_PATH.format(key), path)]
        for key in _COMPONENT_KEYS
        if key in manifest
    }
    return {key: value for key, value in {**additions, "include": generated.get("include")}.items() if value}


def _add_members(additions: Mapping[str, Any], wrapper_key: str, document: dict[str, Any]) -> None:
    table = unwrap_table(document, wrapper_key)
    for key, value in additions.items():
        if isinstance(table.get(key), list):
            table[key].extend(value)
        else:
            table[key] = [table[key], *value] if isinstance(table.get(key), str) else value
