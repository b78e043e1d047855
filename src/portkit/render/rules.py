"""Render rules: each as a file of its own, or all as one file of instructions."""

from collections.abc import Callable, Sequence

from portkit.adapters import Destination, Form
from portkit.bridge.globs import GlobLimitError, convert_to_plain_globs
from portkit.model import Activation, Component, Kind
from portkit.render.artifacts import Delivered, Dropped, DroppedField, OutputFile, Rendering
from portkit.render.context import RenderContext
from portkit.render.documents import get_document_path, render_document
from portkit.render.fields import build_fields, copy_fields
from portkit.render.links import rewrite_parent_links
from portkit.render.output import Block
from portkit.render.prompts import create_syntax, translate_body


def render_rule_file(rule: Component, context: RenderContext) -> Rendering:
    rule_format = context.get_format(Kind.RULE)
    template = rule_format.activation_fields.get(rule.activation, rule_format.fields)
    try:
        globs = _format_globs(rule.fields.get("paths", ()), rule_format.globs)
    except GlobLimitError as error:
        yield Dropped(rule, str(error), "paths")
        return
    description = rule.description if rule.activation is Activation.REQUESTED else rule.fields.get("description")
    values = {"name": context.get_name(rule), "paths": globs or None}
    values |= {"description": description, "description_or_name": description or rule.name}
    hides_description = rule.activation is Activation.MANUAL and "$description" not in template.values()
    if hides_description and description:
        yield DroppedField(rule, "description", "would let the model choose a manual rule")
    fields = yield from build_fields(rule, context, template, values, ["description"] if hides_description else [])
    body = yield from translate_body(rule, context, create_syntax(rule, context, Kind.RULE))
    path = get_document_path(rule, context, context.get_destination(rule).path, rule_format)
    yield from render_document(rule, context, path, fields, body, rule_format)


def _format_globs(patterns: Sequence[str], style: str) -> list[str] | str:
    """Claude Code reads `patterns` as .gitignore does; other clients need each depth and directory made explicit."""
    keep_braces = style != "comma-separated-without-braces"
    globs = [glob for pattern in patterns for glob in convert_to_plain_globs(pattern, keep_braces=keep_braces)]
    return globs if style == "list" else ",".join(globs)


def render_instructions(context: RenderContext, escape: Callable[[str], str] = str) -> Rendering:
    """Render the concatenated rules: as a block in a file of the user's, or as a file of their own."""
    for destination, rules in group_concatenated_rules(context).items():
        path = get_instructions_path(destination, context)
        text = escape((yield from concatenate_rules(rules, context, path.rpartition("/")[0])))
        if destination.form is Form.IMPORTED:
            yield OutputFile(path, text)
            yield Block(context.method.rules, f"@./{path}\n")
        elif path == destination.path and not context.is_exclusive(path):
            yield Block(path, text)
        else:
            yield OutputFile(path, text)


def group_concatenated_rules(context: RenderContext) -> dict[Destination, list[Component]]:
    rules_by_destination: dict[Destination, list[Component]] = {}
    for rule in context.delivery.concatenated_rules:
        rules_by_destination.setdefault(context.get_destination(rule), []).append(rule)
    return rules_by_destination


def get_instructions_path(destination: Destination, context: RenderContext) -> str:
    """`destination.path` is either the file itself or its directory."""
    if destination.is_file:
        return destination.path
    return f"{destination.path}/{context.get_format(Kind.RULE).file.replace('{plugin}', context.plugin.name)}"


def concatenate_rules(rules: list[Component], context: RenderContext, output_directory: str) -> Rendering[str]:
    """A path-scoped rule states its scope in words. The comments let `portkit import` split the rules again."""
    sections = []
    for rule in rules:
        body = yield from translate_body(rule, context, create_syntax(rule, context, Kind.RULE))
        body = yield from rewrite_parent_links(body, rule.path, output_directory, context)
        if rule.activation is Activation.PATHS:
            body = f"For files that match {', '.join(f'`{glob}`' for glob in rule.fields['paths'])}:\n\n{body}"
        sections.append(f"<!-- rule: {rule.name} -->\n" * (len(rules) > 1) + body.strip("\n") + "\n")
    return "\n".join(sections)


def record_bare_rule(rule: Component, context: RenderContext) -> Rendering:
    """Record a rule that the client receives as text without frontmatter."""
    yield from copy_fields(rule, context)
    if rule.get_overrides(context.adapter.name):
        yield DroppedField(rule, "overrides", "has no frontmatter to go into")
    yield Delivered(rule)
