"""OpenCode has permission rules instead of tool lists, and loads hooks and plugins as JavaScript."""

import re
from collections.abc import Sequence
from copy import replace
from functools import cache, partial

from portkit.adapters import InstallMethod
from portkit.clients.opencode_permissions import format_tool_guard, render_agent
from portkit.formats import emit
from portkit.model import BaseComponent, Component, Kind
from portkit.render import manifests, rules, servers, skills
from portkit.render.artifacts import Dropped, Note, OutputFile, Rendering
from portkit.render.context import RenderContext
from portkit.render.hooks.config import get_plugin_script
from portkit.render.hooks.module import format_root_constant, render_module_bridge, serialize_registration
from portkit.render.output import Entry
from portkit.render.pipeline import Renderers
from portkit.render.prompts import takes_arguments
from portkit.resources import find_adapter_directory

_ENTRY_POINT = "portkit-opencode.mjs"
_ARGUMENT_REFERENCE = re.compile(r"\$(?=\d|ARGUMENTS)")


def _render_skill(skill: Component, context: RenderContext) -> Rendering:
    """A skill is a command too, so it may need a command's escapes. They would corrupt a script's `$1`."""
    syntax = skills.create_skill_syntax(skill, context)
    if takes_arguments(skill):
        escape_after = context.get_format(Kind.COMMAND).prompt.escape_after
        syntax = replace(syntax, placeholders=replace(syntax.placeholders, escape_after=escape_after))
    elif _ARGUMENT_REFERENCE.search(skill.body):
        yield Note(skill, "when it is typed as a command, a `$1` or a price in its text is treated as an argument")
    yield from skills.render_skill(skill, context, syntax)


def _render_instructions(context: RenderContext) -> Rendering:
    is_bundle = context.install_context.install_method is InstallMethod.BUNDLE
    for destination in rules.group_concatenated_rules(context):
        path = f"{servers.PLUGIN_ROOT_VARIABLE}/" * is_bundle + rules.get_instructions_path(destination, context)
        yield Entry(context.method.servers, ("instructions",), path, append=True)
    yield from rules.render_instructions(context)


def _render_server(server: BaseComponent, context: RenderContext) -> Rendering:
    if servers.has_client_reference(servers.get_launch_settings(server, "cwd", "url", "headers", "oauth"), context):
        yield Dropped(server, context.adapter.title + " would replace its `{file:` or `{env:` by a file or a variable")
        return
    settings = yield from servers.build_settings(server, context)
    if "command" in settings:
        settings["command"] = [settings["command"], *settings.pop("args", ())]
    yield from servers.render_entry(server, context, {"type": settings["type"]} | settings)


def _render_script(context: RenderContext, hook_rules: Sequence[Component]) -> Rendering:
    """Write one file that imports no other: if a plugin fails to load, OpenCode allows every guarded call."""
    registrations = yield from render_module_bridge(context, hook_rules)
    method, tool_guard = context.method, format_tool_guard(context)
    if not (registrations or method.manifest):
        if tool_guard:
            yield OutputFile(method.hooks, tool_guard)
        return
    sections = [format_root_constant(context)]
    exports = []
    if registrations:
        items = [serialize_registration(registration) for registration in registrations]
        sections += [get_plugin_script("opencode"), f"const registrations = {emit.format_json(items)}"]
        exports.append("...bridgeHooks(input, root, registrations)")
    if method.manifest:
        sections.append(_load_config_script(context.adapter.name))
        exports.append("config")
    sections.append(f"export default async (input) => ({{ {', '.join(exports)} }})\n")
    sections += [tool_guard] if tool_guard else []
    yield OutputFile(method.hooks or _ENTRY_POINT, "\n".join(sections))


@cache
def _load_config_script(target: str) -> str:
    return (find_adapter_directory(target) / "config.mjs").read_text("utf-8")


RENDERERS = Renderers(
    agent=render_agent,
    skill=_render_skill,
    instructions=_render_instructions,
    server=_render_server,
    hooks=_render_script,
    manifest=partial(manifests.render_package_manifest, client_fields={"main": _ENTRY_POINT}),
)
