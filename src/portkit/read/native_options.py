"""Translates a client's server options, and its prompts for values, back to Claude Code's."""

from collections.abc import Mapping
from typing import Any

from portkit.model.server_options import OPTIONS, ServerOption, get_dotted_value, set_dotted_value
from portkit.model.user_config import OPTION_VARIABLE_PREFIX
from portkit.model.values import as_list, as_mapping, omit_keys
from portkit.read.overrides import add_overrides, move_to_overrides


def translate_server_options(server: Mapping[str, Any], target: str, supported: Mapping[str, Any]) -> dict[str, Any]:
    """`supported` is the adapter's `options`. A native table that has other keys too stays whole in `overrides`."""
    remaining, options = dict(server), dict[str, Any]()
    for name, declaration in supported.items():
        option = ServerOption(**declaration)
        native_value = get_dotted_value(server, option.key)
        if native_value is None or (value := option.decode_value(native_value)) is None:
            continue
        options = set_dotted_value(options, name, value)
        for key, expected in {**option.constants, option.key: native_value}.items():
            if get_dotted_value(server, key) == expected:
                remaining = set_dotted_value(remaining, key, None)
    remaining = {key: server[key] for key in remaining}
    return move_to_overrides(remaining, target, OPTIONS) | options


def translate_user_config(manifest: Mapping[str, Any], target: str, template: Mapping[str, Any]) -> dict[str, Any]:
    """Recover `userConfig` from the key of `manifest` that a build fills with `$option_list` or `$option_schema`."""
    for key, value in template.items():
        if str(value).startswith("$option_") and key in manifest:
            options = _parse_option_list(manifest[key]) if value == "$option_list" else _parse_schema(manifest[key])
            if not options or not all(name.startswith(OPTION_VARIABLE_PREFIX) for name in options):
                return add_overrides(omit_keys(manifest, key), target, {key: manifest[key]})
            declared = {name.removeprefix(OPTION_VARIABLE_PREFIX).lower(): each for name, each in options.items()}
            return omit_keys(manifest, key) | {"userConfig": declared}
    return dict(manifest)


def _parse_option_list(items: Any) -> dict[str, dict[str, Any]]:
    return {
        str(item.get("envVar")): {"type": "string", "title": item.get("name")} | omit_keys(item, "name", "envVar")
        for item in map(as_mapping, as_list(items))
    }


def _parse_schema(schema: Any) -> dict[str, dict[str, Any]]:
    required = as_list(as_mapping(schema).get("required"))
    return {
        name: omit_keys(as_mapping(option), "writeOnly")
        | ({"sensitive": True} if as_mapping(option).get("writeOnly") else {})
        | ({"required": True} if name in required else {})
        for name, option in as_mapping(as_mapping(schema).get("properties")).items()
    }
