"""Release notes: what was added, changed and removed, preceded by new code and permissions."""

import json
from collections.abc import Iterator
from typing import Any

from portkit.model import Component, Kind, Plugin
from portkit.model.permissions import PermissionRule, ToolPermissions
from portkit.release.changes import get_content, list_differences
from portkit.render.readme import format_code_span, format_executable_component

# The keys of a component, or of the manifest, that run code or skip a permission prompt.
_PRIVILEGED_KEYS = ("allowed-tools", "permissionMode", "hooks", "mcpServers", "lspServers", "settings", "overrides")
_MAX_LISTED_FILES = 20


def render_notes(plugin: Plugin, old: Plugin | None, tag: str | None) -> str:
    """If `old` is None, everything counts as added."""
    lines = [f"## {plugin.name} {plugin.version}", ""]
    lines.append(
        f"Changes since {format_code_span(tag)}." if old and tag else "There is no earlier tag to compare with."
    )
    if highlights := [*_describe_new_processes(old, plugin), *_describe_new_permissions(old, plugin)]:
        lines += ["", "### New hooks, servers and tool permissions", "", *dict.fromkeys(highlights)]
    changed = [change for change in list_differences(old, plugin) if old or change.kind is not Kind.PLUGIN]
    for action in ("Added", "Changed", "Removed"):
        items = []
        for kind in Kind:
            names = [
                format_code_span(change.name) for change in changed if (change.action, change.kind) == (action, kind)
            ]
            if kind is Kind.FILE and len(names) > _MAX_LISTED_FILES:
                names[_MAX_LISTED_FILES:] = [f"and {len(names) - _MAX_LISTED_FILES} more"]
            if names:
                items.append("- The manifest" if kind is Kind.PLUGIN else f"- {kind.capitalize()}s: {', '.join(names)}")
        lines += ["", f"### {action}", "", *items] if items else []
    return "\n".join(lines if changed else [*lines, "", "Only the version changed."]) + "\n"


def _describe_new_processes(old: Plugin | None, plugin: Plugin) -> Iterator[str]:
    known = [get_content(component) for component in (*old.hooks, *old.servers)] if old else []
    return (
        format_executable_component(component)
        for component in (*plugin.hooks, *plugin.servers)
        if get_content(component) not in known
    )


def _describe_new_permissions(old: Plugin | None, plugin: Plugin) -> Iterator[str]:
    earlier = {(component.kind, component.name): component for component in (old, *old.components)} if old else {}
    for component in (plugin, *plugin.components):
        before = earlier.get((component.kind, component.name))
        gains: list[str] = []
        if isinstance(component, Component) and component.kind is Kind.AGENT:
            gains += _describe_new_tools(
                before.permissions if isinstance(before, Component) else ToolPermissions((), ()), component.permissions
            )
        for key in _PRIVILEGED_KEYS:
            if gained := _format_added_values(before.fields.get(key) if before else None, component.fields.get(key)):
                gains.append(f"{key} {gained}")
        if gains:
            yield f"- {component.kind.capitalize()} {format_code_span(component.name)} gains: {'; '.join(gains)}"


def _describe_new_tools(before: ToolPermissions, after: ToolPermissions) -> Iterator[str]:
    if after.allowed is None and before.allowed is not None:
        yield "every tool" + (f" but {_format_permissions(list(after.denied))}" if after.denied else "")
        return
    granted = [grant for grant in after.allowed or () if before.allowed is not None and grant not in before.allowed]
    no_longer_denied = [grant for grant in before.denied if grant not in after.denied and after.grants_tool(grant.tool)]
    if gained := [grant for grant in (*granted, *no_longer_denied) if not before.grants_tool(grant.tool)]:
        yield _format_permissions(gained)


def _format_permissions(grants: list[PermissionRule]) -> str:
    return ", ".join(
        format_code_span(tool if scope is None else f"{tool}({scope})") for tool, scope in dict.fromkeys(grants)
    )


def _format_added_values(before: Any, after: Any) -> str:
    """Only the keys of a mapping are shown, since its values may be long or private."""
    if isinstance(after, dict):
        after = [key for key in after if not isinstance(before, dict) or before.get(key) != after[key]]
        before = []
    old_items, new_items = (value if isinstance(value, list) else [value] for value in (before, after))
    new = (item for item in new_items if item and item not in old_items)
    return ", ".join(format_code_span(item if isinstance(item, str) else json.dumps(item)) for item in new)
