"""Render the client settings that a plugin or a config file requires, and report those that a method cannot set."""

from collections.abc import Container, Iterator
from typing import Any

from portkit.adapters import InstallMethod
from portkit.render.artifacts import DroppedField, Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.output import Entry


def render_settings(context: RenderContext) -> Rendering:
    plugin, target, method = context.plugin, context.adapter.name, context.method
    if settings := plugin.fields.get("settings", {}).get(target):
        if method.settings:
            yield from _split_into_entries(method.settings, (), settings)
        elif context.install_context.install_method is InstallMethod.BUNDLE:
            yield DroppedField(plugin, "settings", "is merged only by `portkit install`")
        else:
            yield DroppedField(plugin, "settings")
    if context.install_context.install_method is not InstallMethod.PROJECT and plugin.fields.get("scaffold"):
        yield DroppedField(plugin, "scaffold", "is written only by `portkit install`, in a project")
    for overridden_target, overrides in plugin.fields.get("overrides", {}).items():
        if overrides.get("excludeTools") and not (overridden_target == target and method.manifest):
            yield Weakened(plugin, "the tools in `excludeTools` stay available", is_restriction=True)


def render_config_defaults(context: RenderContext, edited_paths: Container[str]) -> Rendering:
    for role, defaults in context.adapter.config_defaults.items():
        if (path := getattr(context.method, role)) in edited_paths:
            yield from (Entry(path, (key,), value, shared=True) for key, value in defaults.items())


def _split_into_entries(path: str, keys: tuple[str, ...], value: Any) -> Iterator[Entry]:
    """Yield one entry per scalar or list item, so that the user's settings beside them are preserved."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _split_into_entries(path, (*keys, key), member)
    elif isinstance(value, list):
        yield from (Entry(path, keys, item, append=True) for item in value)
    else:
        yield Entry(path, keys, value)
