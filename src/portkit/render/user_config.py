"""Render `userConfig` for a client other than Claude Code: each option becomes an environment variable."""

import json
import re
from copy import replace
from typing import Any

from portkit.model import BaseComponent, Kind, Plugin
from portkit.model.user_config import get_option_variable
from portkit.model.values import map_strings
from portkit.render.artifacts import Artifact, Note, Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.fields import omit_nulls

_SCHEMA_TYPES = ("number", "boolean")


def build_manifest_values(plugin: Plugin) -> dict[str, Any]:
    """Return the values `$option_list` and `$option_schema` of a manifest's template."""
    options = {get_option_variable(key): {"title": key} | each for key, each in plugin.fields["userConfig"].items()}
    items = [
        omit_nulls({"name": each["title"], "description": each.get("description", ""), "envVar": variable})
        | ({"sensitive": True} if each.get("sensitive") else {})
        for variable, each in options.items()
    ]
    required = [variable for variable, each in options.items() if each.get("required")]
    properties = {variable: _build_property(each) for variable, each in options.items()}
    schema = omit_nulls({"type": "object", "properties": properties, "required": required or None})
    return {"option_list": items, "option_schema": schema} if options else {}


def _build_property(option: dict[str, Any]) -> dict[str, Any]:
    schema = {"type": option["type"] if option.get("type") in _SCHEMA_TYPES else "string"}
    schema |= {key: option[key] for key in ("title", "description", "default") if key in option}
    return schema | ({"writeOnly": True} if option.get("sensitive") else {})


def replace_option_references(server: BaseComponent, context: RenderContext) -> Rendering[BaseComponent]:
    """Return `server` with each `${user_config.KEY}` as a reference to the option's variable, with its default."""
    plugin_format, has_manifest = context.get_format(Kind.PLUGIN), bool(context.method.manifest)
    if has_manifest and "userConfig" in plugin_format.copied:
        return server
    is_prompted = has_manifest and any(str(value).startswith("$option_") for value in plugin_format.fields.values())
    losses: dict[str, Artifact] = {}

    def replace_reference(reference: re.Match[str]) -> str:
        key, variable = reference[1], get_option_variable(reference[1])
        default = context.plugin.fields["userConfig"].get(key, {}).get("default")
        text = default if isinstance(default, str) else json.dumps(default)
        if "}" in text:  # It would end the reference.
            losses[key] = Weakened(server, f"the option `{key}` always has its default")
            return text
        if not is_prompted:
            losses[key] = Note(server, f"the client does not prompt for the option `{key}`: set ${variable}")
        return f"${{{variable}}}" if default is None else f"${{{variable}:-{text}}}"

    data = map_strings(server.fields.data, lambda text: re.sub(r"\$\{user_config\.([\w-]+)\}", replace_reference, text))
    yield from losses.values()
    return replace(server, fields=server.fields.replace_data(data))
