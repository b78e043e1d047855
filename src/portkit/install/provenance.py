"""Finds the source files that a generated file comes from, so that a conflict can name the file to edit."""

import os
from collections.abc import Iterable

from portkit.install.desired_state import DesiredState
from portkit.model import BaseComponent, Kind, Plugin

_MAX_LISTED_PATHS = 3


def describe_origin(state: DesiredState, name: str) -> str:
    """Return the source files of the generated file, block or entries at the relative path `name`, or ""."""
    if (plugin := state.plugin) is None or not (paths := sorted(set(_list_source_paths(state, plugin, name)))):
        return ""
    is_local = state.record.source.kind == "folder"
    paths = paths if is_local else [os.path.relpath(path, plugin.root) for path in paths]
    names = [os.path.normpath(path).replace(os.sep, "/") for path in paths[:_MAX_LISTED_PATHS]]
    text = ", ".join(names) + (", ..." if paths[_MAX_LISTED_PATHS:] else "")
    return text if is_local else f"{text} of {state.record.source}"


def _list_source_paths(state: DesiredState, plugin: Plugin, name: str) -> Iterable[str]:
    if name in state.blocks:
        rules = plugin.get_components(Kind.RULE)
        return _list_paths([rule for rule in rules if rule.body.strip() in state.blocks[name]] or rules)
    if entries := [entry for entry in state.entries if entry.path == name and not entry.shared]:
        servers = [
            server for server in plugin.servers if any(entry.keys[-1].endswith(server.name) for entry in entries)
        ]
        return _list_paths(
            [*servers, *(plugin.hooks if any("hooks" in entry.keys for entry in entries) else ())] or [plugin]
        )
    for component in plugin.components:
        names = {output.names.get((component.kind, component.name), component.name) for output in state.outputs}
        for path_name in (each.replace(":", "/") for each in names):
            if component.kind is Kind.SKILL and f"/{path_name}/" in name:
                path = f"skills/{component.name}/{name.partition(f'/{path_name}/')[2]}"
                return [os.path.join(plugin.root, path) if path in plugin.files else component.fields.path]
    if copies := [path for path in plugin.files if name.endswith(f"/{plugin.name}/{path}")]:
        return [os.path.join(plugin.root, max(copies, key=len))]
    matches = [
        component
        for component in plugin.components
        for output in state.outputs
        if (path_name := output.names.get((component.kind, component.name), component.name).replace(":", "/"))
        and (f"/{path_name}." in name or name.endswith(f"/{path_name}/SKILL.md"))
    ]
    return _list_paths([each for each in matches if f"{each.kind}s/" in name] or matches or plugin.hooks)


def _list_paths(components: Iterable[BaseComponent]) -> list[str]:
    return [component.fields.path for component in components]
