"""Render a plugin's manifest and a marketplace's index."""

from collections.abc import Callable, Mapping
from typing import Any

from portkit.adapters import Adapter, InstallMethod
from portkit.formats import emit
from portkit.model import Kind, Plugin, Source
from portkit.model.paths import PACKAGE_JSON
from portkit.render.artifacts import DroppedField, MergedPath, OutputFile, Rendering
from portkit.render.context import RenderContext
from portkit.render.fields import apply_overrides, copy_fields, expand_template, list_template_fields, omit_nulls
from portkit.render.names import format_name
from portkit.render.output import Entry
lazy from portkit.render.user_config import build_manifest_values


def render_manifest(context: RenderContext, client_values: Mapping[str, Any] = frozendict()) -> Rendering:
    """The manifest is a list of entries, because it may be the file of the servers too."""
    manifest = yield from build_manifest(context, client_values)
    for key, value in manifest.items():
        yield Entry(context.method.manifest, (key,), value)


def render_package_manifest(context: RenderContext, client_fields: Mapping[str, Any] = frozendict()) -> Rendering:
    """For a client whose manifest is package.json, which the plugin's own scripts may need as well."""
    package = yield from build_manifest(context)
    if (source_package := context.plugin.parsed_files.get(PACKAGE_JSON)) is not None:
        package |= source_package
        yield MergedPath(PACKAGE_JSON)
    yield OutputFile(context.method.manifest, emit.format_json({**package, **client_fields}))


def build_manifest(
    context: RenderContext, client_values: Mapping[str, Any] = frozendict()
) -> Rendering[dict[str, Any]]:
    plugin, template = context.plugin, context.get_format(Kind.PLUGIN).fields
    template_fields, author = list_template_fields(template), plugin.fields.get("author")
    contact = _select_contact(author)
    if "contact" in template_fields and author and author != contact:
        yield DroppedField(plugin, "author", "keeps only its name and email")
    copied = yield from copy_fields(plugin, context, template_fields)
    options = build_manifest_values(plugin) if "userConfig" in plugin.fields else {}
    fields = expand_template(template, {**plugin.fields.data, "contact": contact, **options, **client_values})
    return apply_overrides(plugin, context, {"name": context.get_name(plugin)} | copied | fields)


def render_index(adapter: Adapter, source: Source, get_plugin_path: Callable[[Plugin], str]) -> dict[str, Any]:
    """Return the content of the file at `adapter.marketplace.path`."""
    marketplace = adapter.marketplace
    assert marketplace
    name_format = adapter.install_methods[InstallMethod.BUNDLE].components[Kind.PLUGIN].name

    def build_item(plugin: Plugin) -> dict[str, Any]:
        computed = {
            "name": format_name(plugin.get_target_name(adapter.name), name_format),
            "path": get_plugin_path(plugin),
        }
        return omit_nulls(expand_template(marketplace.plugin_fields, {**plugin.fields.data, **computed}))

    owner = source.fields.get("owner") or source.get_setting("author")
    description = source.get_setting("description") or source.fields.get("metadata", {}).get("description")
    values = {
        **source.fields.data,
        "name": format_name(source.name, marketplace.name),
        "description": description or f"The {source.name} plugins",
        "owner": owner or {"name": source.name},
        "contact": _select_contact(owner),
    }
    remote_items = [item.data for item in source.remote] if marketplace.lists_remote_plugins else []
    items = [*map(build_item, source.plugins), *remote_items]
    return omit_nulls(expand_template(marketplace.fields, values)) | {"plugins": items}


def _select_contact(person: dict[str, Any] | None) -> dict[str, Any] | None:
    """Reduce an author or owner to the name and the email address."""
    if not person or not person.get("name"):
        return None
    return {key: person[key] for key in ("name", "email") if person.get(key)}
