"""Pi loads hooks as JavaScript, and has a syntax of its own in a server's `env` and `headers`."""

import re
from functools import partial

from portkit.model import BaseComponent
from portkit.model.values import map_strings
from portkit.render import servers
from portkit.render.artifacts import Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.hooks.module import render_hook_module
from portkit.render.manifests import render_package_manifest
from portkit.render.pipeline import Renderers

# Pi would run a value that starts with `!` as a command, and expand `$NAME`. A `$` before either escapes it.
_SPECIAL_CHARACTER = re.compile(r"\A!|\$(?!\{)")


def _render_server(server: BaseComponent, context: RenderContext) -> Rendering:
    if "${" in server.fields.get("url", ""):
        yield Weakened(server, "a variable in its URL is not expanded", "url")
    settings = yield from servers.build_settings(server, context)
    for key in settings.keys() & {"env", "headers"}:
        settings[key] = map_strings(settings[key], partial(_SPECIAL_CHARACTER.sub, r"$\g<0>"))
    yield from servers.render_entry(server, context, settings)


def _render_manifest(context: RenderContext) -> Rendering:
    """Without these lists, Pi would also load a plugin's extensions/ and themes/."""
    method = context.method
    resources = {"extensions": [method.hooks], "skills": [method.skills], "prompts": [method.commands]}
    return render_package_manifest(context, {"pi": resources})


RENDERERS = Renderers(server=_render_server, hooks=render_hook_module, manifest=_render_manifest)
