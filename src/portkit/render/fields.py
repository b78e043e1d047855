"""Translate a component's fields into a client's frontmatter or manifest, and report each field that is lost."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

from portkit.adapters import FieldTemplate
from portkit.model import RENAMABLE_KINDS, BaseComponent, Component, Kind
from portkit.model.schemas import get_known_keys
from portkit.model.server_options import PORTKIT_OPTIONS
from portkit.render.artifacts import DroppedField, Rendering, Weakened
from portkit.render.context import RenderContext

BUILD_ONLY_KEYS = frozenset(["targets", "overrides", "group", "when", "protocol", "$schema"])
_PLUGIN_BUILD_ONLY_KEYS = BUILD_ONLY_KEYS | {
    *("models", "include", "exclude", "files", "requires-portkit", "root-indexes", "ignore-rules", "allow-secrets"),
    *("version-files", "variables", "groups", "scaffold", "requires", "settings", "prefixed-names"),
    *("output", "templates"),
}
# Fields that the generic renderer of each kind translates, whatever the adapter's template has.
_TRANSLATED_FIELDS: dict[Kind, tuple[str, ...]] = {
    Kind.AGENT: ("skills",),
    Kind.SKILL: ("arguments",),
    Kind.COMMAND: ("arguments", "disable-model-invocation"),
    Kind.RULE: ("paths", "activation"),
    Kind.SERVER: ("type",),
}
# The source fields from which a template's computed values are derived.
_COMPUTED_VALUE_SOURCES = {
    "full_description": ("description", "when_to_use"),
    "description_or_name": ("description",),
    "tools": ("disallowedTools",),
    "contact": ("author",),
    "option_list": ("userConfig",),
    "option_schema": ("userConfig",),
}
_DEFAULTS = {"disable-model-invocation": False, "user-invocable": True, "background": False, "model": "inherit"}
_LOST_RESTRICTIONS = {
    "tools": "`tools` is not enforced",
    "disallowedTools": "`disallowedTools` is not enforced",
    "allowedTools": "`allowedTools` is not enforced",
    "hooks": "its own hooks do not run",
    "disallowed-tools": "`disallowed-tools` is not enforced",
    "disable-model-invocation": "the model can start it without the user",
    "isolation": "it works in the user's working tree, not in a worktree",
}


def expand_template(template: FieldTemplate, values: Mapping[str, Any]) -> dict[str, Any]:
    """Replace each `$field` by its value, or by None. A nested template omits its None values, and is None if empty."""
    fields = {}
    for key, value in template.items():
        if isinstance(value, str) and value.startswith("$"):
            value = values.get(value[1:])
        elif isinstance(value, dict) and value:
            value = omit_nulls(expand_template(value, values)) or None
        fields[key] = value
    return fields


def list_template_fields(template: FieldTemplate) -> list[str]:
    """Return the name of each `$field` in `template`, in order."""
    names = []
    for value in template.values():
        if isinstance(value, str) and value.startswith("$"):
            names.append(value[1:])
        elif isinstance(value, dict):
            names += list_template_fields(value)
    return names


def build_fields(
    component: BaseComponent,
    context: RenderContext,
    template: FieldTemplate,
    values: Mapping[str, Any],
    translated: Collection[str] = (),
) -> Rendering[dict[str, Any]]:
    """Return the expanded `template`, then the copied fields. `values` take precedence over the source fields."""
    copied = yield from copy_fields(component, context, [*list_template_fields(template), *translated])
    return expand_template(template, {**component.fields.data, **values}) | copied


def copy_fields(
    component: BaseComponent, context: RenderContext, translated: Collection[str] = ()
) -> Rendering[dict[str, Any]]:
    """Return the fields that the client takes unchanged. Report those that are neither copied nor `translated`."""
    kind = component.kind
    component_format = context.get_format(kind)
    build_only = _PLUGIN_BUILD_ONLY_KEYS if kind is Kind.PLUGIN else BUILD_ONLY_KEYS
    has_language_servers = kind is Kind.PLUGIN and bool(context.method.language_servers)
    handled = _add_source_fields(
        kind, *translated, *component_format.translated, *["lspServers"] * has_language_servers
    )
    copied, known_keys = {}, get_known_keys(kind)
    for key, value in component.fields.data.items():
        if key in build_only:
            continue
        if (
            component_format.copy_all and not (kind is Kind.SERVER and key in PORTKIT_OPTIONS)
        ) or key in component_format.copied:
            copied[key] = value
        elif key == "name":
            is_used = value in (component.name, component.get_overrides(context.adapter.name).get("name"))
            if kind in (Kind.SKILL, Kind.COMMAND) and not is_used:
                yield DroppedField(component, key, "is not an alias for it here")
        elif key in handled or (key in _DEFAULTS and _DEFAULTS[key] == value):
            continue
        elif key in known_keys:
            yield _describe_lost_field(component, key)
        elif component_format.allow_unknown:
            copied[key] = value
        else:
            yield DroppedField(component, key)
    return copied


@lru_cache(maxsize=256)
def _add_source_fields(kind: Kind, *names: str) -> frozenset[str]:
    """Return `names`, the fields that their values are computed from, and those that every `kind` has translated."""
    names += _TRANSLATED_FIELDS.get(kind, ())
    return frozenset(names).union(*(_COMPUTED_VALUE_SOURCES.get(name, ()) for name in names))


def _describe_lost_field(component: BaseComponent, key: str) -> Weakened | DroppedField:
    reason = _LOST_RESTRICTIONS.get(key)
    is_plan_mode = key == "permissionMode" and component.fields[key] == "plan"
    if is_plan_mode and isinstance(component, Component) and component.permissions.can_edit:
        reason = "`permissionMode: plan` does not stop its edits"
    return Weakened(component, reason, key, is_restriction=True) if reason else DroppedField(component, key)


def apply_overrides(component: BaseComponent, context: RenderContext, fields: dict[str, Any]) -> dict[str, Any]:
    """Return `fields` updated with the component's `overrides` for this target, without None values."""
    if "overrides" not in component.fields.data:
        return omit_nulls(fields)
    overrides = component.get_overrides(context.adapter.name)
    if component.kind in RENAMABLE_KINDS:
        overrides.pop("name", None)  # `fields` already has it, in the client's character set
    return omit_nulls(fields | overrides)


def omit_nulls(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def omit_build_only_keys(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in BUILD_ONLY_KEYS}


def select_fields(component: BaseComponent, *keys: str) -> dict[str, Any]:
    return {key: component.fields[key] for key in keys if key in component.fields}
