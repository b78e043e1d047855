"""Serialize a component's fields and body in one of the file formats that an adapter can name."""

import re
from typing import Any

from portkit.adapters import ComponentFormat
from portkit.formats import emit
from portkit.model import Component, Kind
from portkit.render.artifacts import Delivered, OutputFile, Rendering
from portkit.render.context import RenderContext
from portkit.render.fields import apply_overrides
from portkit.render.links import rewrite_nested_skill_links, rewrite_parent_links
from portkit.render.prompts import ZERO_WIDTH_SPACE

MARKDOWN = ComponentFormat()


def get_document_path(
    component: Component, context: RenderContext, directory: str, component_format: ComponentFormat
) -> str:
    name = context.get_name(component)
    if component_format.name.separator:
        name = name.replace(component_format.name.separator, "/")
    return f"{directory}/{component_format.file.replace('{plugin}', context.plugin.name).replace('{name}', name)}"


def render_document(
    component: Component,
    context: RenderContext,
    path: str,
    fields: dict[str, Any],
    body: str,
    component_format: ComponentFormat = MARKDOWN,
) -> Rendering:
    if component_format.format == "toml":
        fields = fields | {component_format.body_key: body.lstrip("\n") or component.description}
        text = emit.format_toml(apply_overrides(component, context, fields))
    else:
        fields = apply_overrides(component, context, fields)
        body = rewrite_nested_skill_links(body, component.path, context)
        if component.kind is Kind.AGENT or component.get_cached(_has_parent_links):  # an agent may include skills
            body = yield from rewrite_parent_links(body, component.path, path.rpartition("/")[0], context)
        if component_format.format == "markdown":
            text = emit.format_markdown(fields, body)
        else:
            text = _format_lines(fields, body, component_format.format)
    yield OutputFile(path, text, component.get_location())
    yield Delivered(component)


def _has_parent_links(component: Component) -> bool:
    return "../" in component.body


def _format_lines(fields: dict[str, Any], body: str, file_format: str) -> str:
    lines = (f"{key}: {_format_line_value(value, file_format)}\n" for key, value in fields.items())
    return f"---\n{''.join(lines)}---\n{body}"


def _format_line_value(value: Any, file_format: str) -> str:
    """A line-based parser has no escapes, and ends the frontmatter at `---`, even inside a value."""
    if not isinstance(value, str):
        return emit.format_yaml_value(value)
    text = re.sub("-(?=--)", "-" + ZERO_WIDTH_SPACE, " ".join(value.split()))
    if file_format == "lines":
        return text
    if not re.search(r'["\\]', text) and text.isprintable():
        return f'"{text}"'
    needs_escapes = "'" in text or not text.isprintable()
    return emit.format_yaml_value(text) if needs_escapes and file_format == "quoted-lines-or-yaml" else f"'{text}'"
