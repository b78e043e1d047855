"""Render a plugin for a named target.

A client needs no module here. `<target>.py` exists only for what its adapter cannot express, and defines `RENDERERS`.
"""

from functools import cache
from importlib import import_module
from importlib.util import find_spec

from portkit.adapters import load_adapter
from portkit.content import File
from portkit.findings import Report
from portkit.model import Plugin
from portkit.render.context import create_context
from portkit.render.output import ContentStore, InstallContext, Output
from portkit.render.pipeline import Renderers, render_output

_BUNDLE = InstallContext()


def render_plugin(
    plugin: Plugin,
    target: str,
    report: Report,
    install_context: InstallContext = _BUNDLE,
    store_content: ContentStore = File,
) -> Output:
    """`store_content` creates the `File` for each rendered text."""
    if not plugin.has_target(target):
        return Output(plugin.name, target)
    output, findings = render_output(
        create_context(plugin, load_adapter(target), install_context), load_renderers(target), store_content
    )
    report.extend(findings)
    return output


@cache
def load_renderers(target: str) -> Renderers:
    module_name = f"{__name__}.{target.replace('-', '_')}"
    return import_module(module_name).RENDERERS if find_spec(module_name) else Renderers()
