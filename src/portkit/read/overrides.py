"""Moves fields that only one client supports under `overrides`."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from portkit.findings import DiagnosticRule, Report, Severity
from portkit.model import BaseComponent
from portkit.model.values import omit_keys

SINGLE_CLIENT_FIELD = DiagnosticRule(
    "field-for-one-client",
    Severity.NOTE,
    "The field exists only in the client whose layout was read. That client's bundle keeps it; the others omit it.",
)


def add_overrides(data: Mapping[str, Any], target: str, native_fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return `data` with `native_fields` under `overrides.TARGET`. Existing overrides take precedence."""
    overrides = data.get("overrides", {})
    if not native_fields or not isinstance(overrides, dict) or not isinstance(overrides.get(target, {}), dict):
        return dict(data)
    return {**data, "overrides": {**overrides, target: {**native_fields, **overrides.get(target, {})}}}


def move_to_overrides(data: Mapping[str, Any], target: str, keys: Collection[str]) -> dict[str, Any]:
    return add_overrides(omit_keys(data, *keys), target, {key: value for key, value in data.items() if key in keys})


def report_generated_overrides(components: Iterable[BaseComponent], report: Report) -> None:
    """Report the overrides that a reader created. Renderers do not report that other targets lack them."""
    for component in components:
        fields = component.fields
        if "overrides" not in fields or (*fields.prefix, "overrides") in fields.positions:
            continue
        for target, native_fields in fields["overrides"].items():
            keys = ", ".join(f"`{key}`" for key in native_fields)
            message = f"only {target} gets it, with {keys}" if "targets" in fields else f"only {target} gets {keys}"
            location = component.get_location(*list(native_fields)[:1])
            report.add(SINGLE_CLIENT_FIELD, location, message, subject=f"{component.kind} {component.name}")
