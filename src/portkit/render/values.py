"""The computed values that the field templates of agents, skills and commands share."""

import re
from typing import Any

from portkit.adapters import ComponentFormat, FieldTemplate
from portkit.findings import Finding
from portkit.model import Component
from portkit.render.artifacts import DroppedField, Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.diagnostics import LOSS_RULES
from portkit.render.output import SupportLevel


def compute_values(component: Component, context: RenderContext, template: FieldTemplate) -> Rendering[dict[str, Any]]:
    """A value that can cause a finding is computed only if `template` uses it."""
    values: dict[str, Any] = {"name": context.get_name(component), "description": component.description}
    if "$model" in template.values():
        values["model"] = yield from resolve_model(component, context)
    if "$full_description" in template.values():
        values["full_description"] = yield from _build_full_description(component, context)
    return values


def adapt_field_values(component: Component, component_format: ComponentFormat) -> Rendering[dict[str, Any]]:
    """Return the adapter's default for each absent field, and None for each value that the client rejects."""
    fields = component.fields.data
    values = {field: default for field, default in component_format.defaults.items() if field not in fields}
    for field, accepted in component_format.accepted_values.items():
        if field in fields and fields[field] not in accepted:
            yield DroppedField(component, field, f"is supported only as one of {', '.join(accepted)}")
            values[field] = None
    return values


def resolve_model(component: Component, context: RenderContext) -> Rendering[str | None]:
    """Return the client's id for the component's model, or None to inherit the user's. portkit invents no id."""
    target, model = context.adapter.name, str(component.fields.get("model", "inherit"))
    if mapped_model := context.plugin.fields.get("models", {}).get(target, {}).get(model):
        return None if mapped_model == "inherit" else str(mapped_model)
    if model == "inherit" or "model" in component.get_overrides(target):
        return None
    if re.fullmatch(context.adapter.model_ids, model):
        return model
    yield Finding(
        LOSS_RULES[SupportLevel.DROPPED],
        context.plugin.get_location("models"),
        "no id under `models:`, so the user's model is used",
        f"map it in plugin.yaml: models: {{{target}: {{{model}: ID}}}}",
        target=target,
        subject=f"model {model}",
        kind="model",
        name=model,
    )
    return None


def _build_full_description(component: Component, context: RenderContext) -> Rendering[str]:
    """Return the component's `full_description`, within the client's length limit."""
    text = component.full_description
    max_length = context.adapter.limits.get("skill_description")
    if not max_length or 2 * len(text) <= max_length:
        return text
    code_units = text.encode("utf-16-le")  # JavaScript counts an emoji as two characters
    if len(code_units) <= 2 * max_length:
        return text
    yield Weakened(component, f"its description is truncated to {max_length} characters", "description")
    return code_units[: 2 * max_length].decode("utf-16-le", "ignore").rstrip()
