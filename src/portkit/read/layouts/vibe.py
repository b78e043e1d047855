"""A project's files for Mistral Vibe, in which a server's `command` may have arguments and an agent a prompt file."""

import posixpath
import shlex
from contextlib import suppress
from copy import replace
from functools import partial
from typing import Any

from portkit.adapters import InstallPaths
from portkit.model import Component, Kind
from portkit.model.values import as_mapping, omit_keys
from portkit.read.builder import PluginBuilder
from portkit.read.layouts import generic

read_plugin = partial(generic.read_plugin, "vibe")


def add_project_components(builder: PluginBuilder, paths: InstallPaths) -> None:
    generic.add_project_components("vibe", builder, paths, _split_command)
    builder.update_components(partial(_inline_prompt, builder, f"{posixpath.dirname(paths.agents)}/prompts"))


def _inline_prompt(builder: PluginBuilder, directory: str, component: Component) -> Component:
    """`system_prompt_id` names a file that no other client would read, or else a built-in prompt."""
    overrides = as_mapping(component.fields.get("overrides")).get("vibe", {})
    path = f"{directory}/{overrides.get('system_prompt_id')}.md"
    if component.kind is not Kind.AGENT or path not in builder.source_files:
        return component
    data = omit_keys(component.fields, "overrides")
    if remaining := omit_keys(overrides, "system_prompt_id"):
        data["overrides"] = {"vibe": remaining}
    body = "\n\n".join(filter(None, (builder.consume_text(path).strip(), component.body.strip())))
    return replace(component, fields=component.fields.replace_data(data), body=body + "\n")


def _split_command(server: dict[str, Any]) -> dict[str, Any]:
    """An invalid command stays as it is, for validation to report."""
    words, arguments = server.get("command"), server.get("args", [])
    if isinstance(words, str):
        with suppress(ValueError):
            words = shlex.split(words)
    if not (words and isinstance(words, list) and isinstance(arguments, list)):
        return server
    arguments = words[1:] + arguments
    return server | {"command": words[0]} | ({"args": arguments} if arguments else {})
