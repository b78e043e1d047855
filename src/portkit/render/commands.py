"""Render a command, or a manual rule that becomes one."""

from portkit.model import Component, Kind
from portkit.model.prompts import SKILL_COPY_KEY
from portkit.render.artifacts import LinkedPath, Note, OutputFile, Rendering
from portkit.render.context import RenderContext
from portkit.render.delivery import is_user_only
from portkit.render.documents import get_document_path, render_document
from portkit.render.fields import build_fields
from portkit.render.prompts import create_syntax, translate_body
from portkit.render.typed_bodies import add_header, build_typed_body, is_forked, list_translated_fields
from portkit.render.values import compute_values
lazy from portkit.render import forks


def render_command(component: Component, context: RenderContext) -> Rendering:
    command_format, translated = context.get_format(Kind.COMMAND), list_translated_fields(component, context)
    values = yield from compute_values(component, context, command_format.fields)
    fields = yield from build_fields(component, context, command_format.fields, values, translated)
    effective_name = context.names.effective[component.kind, component.name]
    if command_format.name_field and effective_name != context.get_name(component):
        fields[command_format.name_field] = effective_name
    if is_forked(component) and forks.is_native_fork(component, context):
        fields |= forks.build_fork_fields(component, context)
    body = yield from build_typed_body(component, context, create_syntax(component, context, Kind.COMMAND))
    body = add_header(body, component, context, command_format)
    path = get_document_path(component, context, context.method.commands, command_format)
    yield from render_document(component, context, path, fields, body, command_format)
    if name := get_skill_copy_name(component, context):
        # The command itself has reported each difference.
        artifacts = _render_skill_copy(component, context, name)
        yield from (artifact for artifact in artifacts if isinstance(artifact, OutputFile | LinkedPath))
    elif command_format.skill_copy and not is_user_only(component):
        yield Note(component, "only the user can start it, since a skill would not keep its restrictions or overrides")


def get_skill_copy_name(command: Component, context: RenderContext) -> str | None:
    """Return the name of the skill by which the model starts `command`, or None if there is no such skill."""
    if not context.get_format(Kind.COMMAND).skill_copy or is_user_only(command):
        return None
    if command.get_overrides(context.adapter.name):
        return None
    if is_forked(command) and forks.is_native_fork(command, context) and forks.is_restricted_fork(command, context):
        return None
    return context.skill_copy_names[command.name]


def _render_skill_copy(command: Component, context: RenderContext, name: str) -> Rendering:
    skill_format = context.get_format(Kind.SKILL)
    values = yield from compute_values(command, context, skill_format.fields)
    description = values.get("full_description", command.description)
    fields = {"name": name, "description": description, "metadata": {SKILL_COPY_KEY: context.get_name(command)}}
    body = yield from translate_body(command, context, create_syntax(command, context, Kind.SKILL))
    if is_forked(command):
        body = (yield from forks.build_fork_instruction(command, context)) + body.lstrip("\n")
    yield from render_document(command, context, f"{context.method.skills}/{name}/SKILL.md", fields, body, skill_format)
