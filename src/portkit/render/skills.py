"""Render a skill, or a command or rule that becomes one."""

from copy import replace
from typing import Any

from portkit.adapters import Form
from portkit.model import Component, Kind
from portkit.model.prompts import HIDDEN_NAME_KEY
from portkit.render.artifacts import DroppedField, Note, Rendering
from portkit.render.context import RenderContext
from portkit.render.delivery import is_user_only
from portkit.render.documents import get_document_path, render_document
from portkit.render.fields import build_fields, expand_template
from portkit.render.links import get_skill_directory, get_support_directory, link_support_directory
from portkit.render.output import Entry
from portkit.render.prompts import PromptSyntax, create_syntax
from portkit.render.typed_bodies import add_header, build_typed_body, list_translated_fields
from portkit.render.values import compute_values

# A portable skill has the same bytes for every target. It keeps each field that some client uses and the others ignore,
# and escapes inline shell, which OpenCode would run without a prompt.
_PORTABLE_FIELDS = frozenset(["disable-model-invocation", "user-invocable", "argument-hint", "paths"])
_PORTABLE_ESCAPE = "!(?=`)"


def render_skill(component: Component, context: RenderContext, syntax: PromptSyntax | None = None) -> Rendering:
    skill_format = context.get_format(Kind.SKILL)
    values = yield from compute_values(component, context, skill_format.fields)
    translated = list_translated_fields(component, context)
    fields = yield from build_fields(component, context, skill_format.fields, values, translated)
    # A client that ignores the field gets it too, since one that obeys it may load the same file.
    if is_user_only(component) and not (component.kind is Kind.SKILL and skill_format.user_only):
        fields["disable-model-invocation"] = True
    if not isinstance(fields.get("metadata", {}), dict):
        yield DroppedField(component, "metadata", "must be a mapping here")
        del fields["metadata"]
    if context.get_destination(component).form is Form.PORTABLE_SKILL:
        fields = _add_portable_fields(fields, component)
    if context.get_name(component) in context.adapter.builtin_commands and not context.method.loads_plugin_root:
        yield Note(component, "a built-in command has its name, so only the model can start it", "name")
    body = yield from build_typed_body(component, context, syntax or create_skill_syntax(component, context))
    body = add_header(link_support_directory(body, component, context), component, context, skill_format)
    user_only_method = skill_format.user_only if is_user_only(component) else ""
    if user_only_method == "command":
        # Without `name` the client ignores the file, but links to it and an import still find it.
        fields["metadata"] = fields.get("metadata", {}) | {HIDDEN_NAME_KEY: fields.pop("name")}
    yield from render_document(component, context, get_skill_path(component, context), fields, body, skill_format)
    if user_only_method == "command":
        yield from _render_command_copy(component, context)
    elif user_only_method == "permission":
        path = context.method.settings or context.method.servers
        # The key is a pattern. A mapping at `skill` would replace a user's `skill: ask` from another file.
        yield Entry(path, ("permission", "skill*", context.get_name(component)), "deny", hidden_skill=component.name)


def _render_command_copy(skill: Component, context: RenderContext) -> Rendering:
    """Render the command by which the user starts `skill`, in a client whose model can load every skill."""
    command_format, syntax = context.get_format(Kind.COMMAND), create_syntax(skill, context, Kind.COMMAND)
    # Without the client's inline shell the body is that of SKILL.md, from which an import restores the skill.
    placeholders = replace(syntax.placeholders, shell="")
    syntax = replace(syntax, placeholders=placeholders, skill_directory=f"{syntax.plugin_root}/skills/{skill.name}")
    body = yield from build_typed_body(skill, context, syntax)
    if skill.name in context.skill_files or "../" in body:
        is_plugin = context.method.loads_plugin_root
        directory = syntax.skill_directory if is_plugin else get_support_directory(skill, context)
        body = f"Base directory for this skill: {directory}\n\n{body.lstrip('\n')}"
    path = get_document_path(skill, context, context.method.commands, command_format)
    fields = expand_template(command_format.fields, {"name": context.get_name(skill), "description": skill.description})
    body = add_header(body, skill, context, command_format)
    yield from render_document(skill, context, path, fields, body, command_format)


def create_skill_syntax(component: Component, context: RenderContext) -> PromptSyntax:
    syntax = create_syntax(component, context, Kind.SKILL)
    if context.get_destination(component).form is not Form.PORTABLE_SKILL:
        return syntax
    return replace(syntax, placeholders=replace(syntax.placeholders, escape_after=_PORTABLE_ESCAPE))


def _add_portable_fields(fields: dict[str, Any], skill: Component) -> dict[str, Any]:
    """Return `fields` without the portable fields, followed by those in source order."""
    common = {key: value for key, value in fields.items() if key not in _PORTABLE_FIELDS}
    return common | {key: value for key, value in skill.fields.data.items() if key in _PORTABLE_FIELDS}


def get_skill_path(component: Component, context: RenderContext) -> str:
    return f"{get_skill_directory(component, context)}/SKILL.md"
