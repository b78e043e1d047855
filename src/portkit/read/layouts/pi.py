"""A project's files for Pi, or a package that portkit built for it."""

import re
from copy import replace
from typing import Any

from portkit.adapters import InstallPaths
from portkit.fields import Fields
from portkit.model import Component, Kind, Plugin
from portkit.model.values import as_mapping, map_strings
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory
from portkit.read.layouts import generic
from portkit.read.overrides import move_to_overrides


def read_plugin(directory: SourceDirectory, manifest: Fields, entry: Fields | None) -> Plugin:
    return generic.read_plugin("pi", directory, manifest, entry, _translate_values)


def add_project_components(builder: PluginBuilder, paths: InstallPaths) -> None:
    generic.add_project_components("pi", builder, paths, _translate_values)
    builder.update_components(_translate_arguments)


def _translate_arguments(component: Component) -> Component:
    """Pi numbers arguments from one, and Claude Code from zero. The generic reader has escaped them."""
    if component.kind is not Kind.COMMAND:
        return component
    body = re.sub(r"\\\$([1-9])", lambda match: f"${int(match[1]) - 1}", component.body)
    return replace(component, body=body.replace("$@", "$ARGUMENTS"))


def _translate_values(server: dict[str, Any]) -> dict[str, Any]:
    """Convert the syntax of `env` and `headers`. Only Pi keeps a table in which a value is a `!command`."""

    def translate_value(value: str) -> str:
        return re.sub(r"\$(?:([$!])|([A-Za-z_]\w*))", lambda match: match[1] or f"${{{match[2]}}}", value)

    for key in server.keys() & {"env", "headers"}:
        if any(str(value).startswith("!") for value in as_mapping(server[key]).values()):
            server = move_to_overrides(server, "pi", [key])
        else:
            server = server | {key: map_strings(server[key], translate_value)}
    return server
