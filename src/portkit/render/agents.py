"""Render an agent."""

from collections.abc import Collection, Mapping
from copy import replace
from functools import lru_cache
from typing import Any

from portkit.model import Component, Kind
from portkit.render.artifacts import Dropped, Note, Rendering
from portkit.render.context import RenderContext
from portkit.render.documents import get_document_path, render_document
from portkit.render.fields import build_fields
from portkit.render.glossary import build_glossary
from portkit.render.prompts import create_syntax, translate_body
from portkit.render.tools import build_tool_list
from portkit.render.values import adapt_field_values, compute_values


def render_agent(
    agent: Component,
    context: RenderContext,
    client_values: Mapping[str, Any] = frozendict(),
    translated: Collection[str] = (),
) -> Rendering:
    """A client's module passes the template values that it computes, and the source fields that it has handled."""
    agent_format = context.get_format(Kind.AGENT)
    values = yield from compute_values(agent, context, agent_format.fields)
    values |= yield from adapt_field_values(agent, agent_format)
    if "$tools" in agent_format.fields.values() and "tools" not in client_values:
        values["tools"] = yield from build_tool_list(agent, context)
        if values["tools"] == [] and agent_format.tools.empty_list_grants_all:
            yield Dropped(agent, "none of its tools has a counterpart, and an empty list would grant them all", "tools")
            return
    fields = yield from build_fields(agent, context, agent_format.fields, {**values, **client_values}, translated)
    body = yield from _build_prompt(agent, context)
    path = get_document_path(agent, context, context.method.agents, agent_format)
    yield from render_document(agent, context, path, fields, body, agent_format)


def _build_prompt(agent: Component, context: RenderContext) -> Rendering[str]:
    """Append the skills that Claude Code would preload. Clients ignore an agent whose body is empty."""
    is_empty = not agent.body or agent.body.isspace()
    sections = [agent.description + "\n"] if is_empty else []
    for reference in dict.fromkeys(agent.fields.get("skills", ())):
        if skill := context.skills.get(reference.removeprefix(f"{context.plugin.name}:")):
            sections.append(_format_skill_section(skill.name, skill.body, has_files=skill.name in context.skill_files))
        else:
            yield Note(agent, "a skill from outside the plugin is not preloaded", "skills")
    glossary, syntax = build_glossary(agent, context, sections), create_syntax(agent, context, Kind.AGENT)
    if sections:
        agent = replace(agent, body="\n".join(sections if is_empty else [agent.body, *sections]))
    return (yield from translate_body(agent, context, syntax, glossary)).lstrip("\n")


@lru_cache(maxsize=256)  # Many agents preload the same skill, and each target does.
def _format_skill_section(name: str, body: str, *, has_files: bool) -> str:
    directory = f"${{CLAUDE_PLUGIN_ROOT}}/skills/{name}"
    files = f"Its files are in `{directory}`.\n" if has_files else ""
    return f"# Skill: {name}\n{files}\n{body.replace('${CLAUDE_SKILL_DIR}', directory)}"
