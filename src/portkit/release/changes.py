"""Compares two versions of a plugin."""

from collections import defaultdict
from typing import Any

from msgspec import Struct

from portkit.model import BaseComponent, Component, Hook, Kind, Plugin

# A version bump is not a content change, and the other keys are in no bundle.
_IGNORED_MANIFEST_KEYS = ("version", "version-files", "ignore-rules", "requires-portkit")


class Difference(Struct, frozen=True):
    action: str
    kind: Kind
    name: str


def list_differences(old: Plugin | None, new: Plugin) -> list[Difference]:
    before, after = _collect_contents(old) if old else {}, _collect_contents(new)
    return [
        Difference("Added" if key not in before else "Removed" if key not in after else "Changed", *key)
        for key in sorted(before.keys() | after.keys())
        if _load_contents(before.get(key, [])) != _load_contents(after.get(key, []))
    ]


def get_content(component: BaseComponent) -> tuple[Any, ...]:
    """Return the content of `component`, without its source location."""
    if isinstance(component, Hook):
        return component.event, component.matcher, component.fields.data
    return component.fields.data, component.body if isinstance(component, Component) else None


def _load_contents(items: list[Any]) -> list[Any]:
    """Called for one key at a time, since the bodies of a very large plugin are not in memory."""
    return [get_content(item) if isinstance(item, BaseComponent) else item for item in items]


def _collect_contents(plugin: Plugin) -> dict[tuple[Kind, str], list[Any]]:
    """A skill's files count as the skill."""
    contents: dict[tuple[Kind, str], list[Any]] = defaultdict(list)
    contents[Kind.PLUGIN, plugin.name] = [
        {key: value for key, value in plugin.fields.items() if key not in _IGNORED_MANIFEST_KEYS}
    ]
    for component in plugin.all_components:
        contents[component.kind, component.name].append(component)
    for path, file in sorted([*plugin.files.items(), *plugin.scaffold.items()]):
        skill = (Kind.SKILL, path.split("/")[1]) if path.startswith("skills/") else None
        contents[skill if skill and skill in contents else (Kind.FILE, path)].append((path, file))
    return dict(contents)
