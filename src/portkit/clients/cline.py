"""Cline loads hooks as JavaScript, and expands no variable in a server.

It shows the model only the names of skills, and lets it load any of them, so the module makes up for both.
"""

from collections.abc import Sequence

from portkit.model import BaseComponent, Component, Kind
from portkit.render import servers
from portkit.render.agents import render_agent
from portkit.render.artifacts import Note, Rendering, Weakened
from portkit.render.commands import get_skill_copy_name
from portkit.render.context import RenderContext
from portkit.render.delivery import is_user_only
from portkit.render.hooks.module import get_path_from_root, render_hook_module
from portkit.render.manifests import render_package_manifest
from portkit.render.pipeline import Renderers


def _render_agent(agent: Component, context: RenderContext) -> Rendering:
    """An agent with a tool list already has a note for each tool that it lacks."""
    if not agent.permissions.is_restricted and (context.plugin.servers or context.skills):
        yield Note(agent, "it gets neither MCP tools nor the skill tool")
    yield from render_agent(agent, context)


def _render_server(server: BaseComponent, context: RenderContext) -> Rendering:
    if "${" in str([server.fields.get("url"), server.fields.get("headers")]):
        yield Weakened(server, "a variable in its URL or headers is not expanded")
    yield from servers.render_server(server, context)


def _render_module(context: RenderContext, rules: Sequence[Component]) -> Rendering:
    commands_path = get_path_from_root(context, context.method.commands) if context.delivery.commands else None
    delivery = context.delivery
    shared_skills = (each for each in delivery.shared if each.kind is not Kind.RULE)
    skills = {context.get_name(each): each for each in (*delivery.skills, *shared_skills)}
    skills |= {name: each for each in delivery.commands if (name := get_skill_copy_name(each, context))}
    settings = {
        "commandsPath": commands_path,
        "skillList": _format_skill_list({name: each for name, each in skills.items() if not is_user_only(each)}),
        "userOnlySkills": [name for name, each in skills.items() if is_user_only(each)],
    }
    return render_hook_module(context, rules, settings, is_required=bool(skills))


def _format_skill_list(skills: dict[str, Component]) -> str:
    lines = [f"- {name}: {' '.join(skill.full_description.split())}" for name, skill in skills.items()]
    return (
        "\n".join(["Load one of these with the `skills` tool when its description applies:", *lines]) if lines else ""
    )


def _render_manifest(context: RenderContext) -> Rendering:
    return render_package_manifest(context, {"cline": {"plugins": [{"paths": [context.method.hooks]}]}})


RENDERERS = Renderers(agent=_render_agent, server=_render_server, hooks=_render_module, manifest=_render_manifest)
