"""Kilo is a fork of OpenCode that expands no environment variable in a project's files."""

import re
from copy import replace

from portkit.adapters import Form, InstallMethod
from portkit.clients import opencode
from portkit.model import BaseComponent, Component
from portkit.render import servers
from portkit.render.artifacts import Dropped, Rendering, Weakened
from portkit.render.context import RenderContext

_REFERENCE = re.compile(r"(?<!\$)\{(?:env|file):[^{}]+\}")


def _render_server(server: BaseComponent, context: RenderContext) -> Rendering:
    """A shell expands the variables of a local server."""
    is_project = context.install_context.install_method is not InstallMethod.USER
    remote_settings = str([server.fields.get(key) for key in ("url", "headers", "oauth")])
    if is_project and servers.VARIABLE_REFERENCE.search(remote_settings):
        yield Dropped(server, "Kilo expands the variables of a remote server only at user scope")
        return
    yield from opencode.RENDERERS.server(server, context)


def _render_skill(skill: Component, context: RenderContext) -> Rendering:
    """A skill that other clients load too gets no escapes for Kilo alone."""
    if context.get_destination(skill).form is Form.PORTABLE_SKILL and _REFERENCE.search(skill.body):
        yield Weakened(skill, "Kilo replaces `{file:` by a file, and skips a shared skill that has `{env:`")
    yield from opencode.RENDERERS.skill(skill, context)


RENDERERS = replace(opencode.RENDERERS, server=_render_server, skill=_render_skill)
