"""Merges the servers, hooks and permission rules of the clients' config files."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import replace
from typing import Any

from portkit.adapters import InstallMethod, load_adapter
from portkit.adopt.components import group_copies
from portkit.adopt.fields import merge_fields, normalize_paths
from portkit.adopt.project import SOURCE_DIRECTORY, Original, Project
from portkit.adopt.takeover import Takeover
from portkit.fields import Fields, Keys
from portkit.model import BaseComponent, Hook, Plugin
from portkit.model.values import as_list, as_mapping

# An allow rule stays with its client, since every other client would gain the permission.
_MOVED_DECISIONS = ("deny", "ask")
_CLAUDE_SETTINGS = ".claude/settings.json"


def merge_servers(
    project: Project, takeover: Takeover, originals: Sequence[Original[BaseComponent]], existing: Plugin
) -> Iterator[BaseComponent]:
    existing_servers = {server.name: server for server in existing.servers}
    for copies in group_copies(project, originals):
        first = copies[0].component
        # Every other client would start it.
        if first.name in as_list(takeover.read_setting(_CLAUDE_SETTINGS, "disabledMcpjsonServers")):
            project.report_retained(first.get_location(), f"server {first.name}", f"{_CLAUDE_SETTINGS} disables it")
            continue
        if known := existing_servers.get(first.name):
            has_conflict = any(_get_identity(known) != _get_identity(each.component) for each in copies)
            reason = f"it differs from that in {SOURCE_DIRECTORY}/mcp.yaml" if has_conflict else ""
        elif server := _merge_server(project, copies):
            reason = ""
            yield server
        else:
            reason = f"its definitions in {', '.join(dict.fromkeys(each.path for each in copies))} differ"
        if reason:
            project.report_retained(first.get_location(), f"server {first.name}", reason, "make them agree")
        for original in () if reason else copies:
            takeover.remove_original(original)


def _merge_server(project: Project, copies: Sequence[Original[BaseComponent]]) -> BaseComponent | None:
    """A server that some client disables or filters is not given to further clients."""
    first, *others = (each.component for each in copies)
    data = first.fields.data
    for other in others:
        if _get_identity(other) != _get_identity(first) or (merged := merge_fields(data, other)) is None:
            return None
        data = merged
    if "targets" in data:
        data = data | {"targets": sorted({name for each in copies for name in project.get_readers(each)})}
    return replace(first, fields=first.fields.replace_data(data))


def merge_hooks(
    project: Project, takeover: Takeover, originals: Sequence[Original[Hook]], existing: Plugin
) -> Iterator[Hook]:
    """The hooks of one event in one file move together, or not at all."""
    groups: defaultdict[tuple[str, Keys], list[Original[Hook]]] = defaultdict(list)
    for original in originals:
        groups[original.path, original.component.group.prefix[:-1]].append(original)
    seen = {_get_identity(hook) for hook in existing.hooks}
    for (path, keys), group in groups.items():
        first, adapter = group[0].component, load_adapter(group[0].target)
        if adapter.hooks and adapter.hooks.event_key:
            items = takeover.find_authored_items(path, adapter.hooks.table, adapter.hooks.event_key, keys[-1])
        else:
            items = takeover.list_authored_items(path, keys)
        handler_count = sum(len(as_list(as_mapping(item).get("hooks", item))) for item in items.values())
        if handler_count != len(group):
            project.report_retained(first.get_location(), f"hook {first.name}", f"so does another {first.event} hook")
            continue
        if takeover.read_setting(path, "disableAllHooks"):
            project.report_retained(first.get_location(), f"hook {first.name}", "`disableAllHooks` disables it")
            continue
        if adapter.install_methods[InstallMethod.PROJECT].loads_plugin_root:
            project.report_retained(first.get_location(), f"hook {first.name}", "its working directory would change")
            continue
        for item_keys in items:
            takeover.remove_value(path, item_keys)
        for original in group:
            if (identity := _get_identity(original.component)) not in seen:
                seen.add(identity)
                yield _restrict_hook(project, original, originals)


def _restrict_hook(project: Project, original: Original[Hook], originals: Sequence[Original[Hook]]) -> Hook:
    """A client with hooks in its native protocol gets a portable one only if it ran that too, with another command."""
    hook = original.component
    excluded = {
        other.protocol
        for other in (each.component for each in originals)
        if other.protocol
        and (other.protocol not in project.get_readers(original) or _get_command(other) == _get_command(hook))
    }
    if hook.protocol or not excluded:
        return hook
    return replace(hook, fields=hook.fields.merge_data({"targets": sorted(project.targets - excluded)}))


def _get_identity(item: BaseComponent) -> tuple[Any, ...]:
    trigger = (item.event, item.matcher, item.protocol, item.fields.get("if")) if isinstance(item, Hook) else ()
    return *trigger, _get_command(item)


def _get_command(item: BaseComponent) -> str:
    """`import` moves a script out of the client's directory, so a hidden first segment of a path is ignored."""
    values = [item.fields.get(key) or None for key in ("command", "args", "url", "prompt")]
    return re.sub(r"(?<![\w/.])\.\w+/", "", str(normalize_paths(values)))


def merge_permissions(project: Project, takeover: Takeover, tables: Sequence[Fields], existing: Plugin) -> Fields:
    merged: dict[str, list[str]] = {}
    for table in tables:
        path = project.get_relative_path(table.path)
        for decision in _MOVED_DECISIONS:
            for keys, rule in takeover.list_authored_items(path, (*table.prefix, decision)).items():
                if rule in table.get(decision, ()):
                    takeover.remove_value(path, keys)
                    if rule not in (*existing.permissions.get(decision, ()), *merged.get(decision, ())):
                        merged.setdefault(decision, []).append(rule)
    return Fields(merged)
