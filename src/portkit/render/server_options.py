"""Translate the options of an MCP server: timeouts, tool filters, OAuth and the headers helper."""

from typing import Any

from portkit.model import BaseComponent, Kind
from portkit.model.server_options import TOOL_FILTERS, ServerOption, flatten_options, set_dotted_value
from portkit.render.artifacts import DroppedField, Rendering, Weakened
from portkit.render.context import RenderContext


def build_options(server: BaseComponent, context: RenderContext, values: dict[str, Any]) -> Rendering[dict[str, Any]]:
    """Return the client's keys for the options in `values`, and report those that it lacks."""
    supported, options = context.get_format(Kind.SERVER).options, flatten_options(values)
    if "allowedTools" in options.keys() & supported.keys() and "disallowedTools" not in supported:
        denied = options.pop("disallowedTools", ())
        options["allowedTools"] = [tool for tool in options["allowedTools"] if tool not in denied]
    settings: dict[str, Any] = {}
    for name, value in options.items():
        if name not in supported:
            yield _describe_lost_option(server, name)
            continue
        option = ServerOption(**supported[name])
        for key, native_value in {**option.constants, option.key: option.encode_value(value)}.items():
            settings = set_dotted_value(settings, key, native_value)
    return settings


def _describe_lost_option(server: BaseComponent, name: str) -> Weakened | DroppedField:
    if name in TOOL_FILTERS:
        return Weakened(server, f"`{name}` is not enforced", name, is_restriction=True)
    return DroppedField(server, name)
