"""The options of an MCP server, and their conversion to and from a client's keys by the adapter's `options`."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from portkit.model.values import as_mapping, omit_keys

TOOL_FILTERS = ("allowedTools", "disallowedTools")
PORTKIT_OPTIONS = (*TOOL_FILTERS, "startupTimeout")
"""The options that Claude Code lacks."""
OPTIONS = ("timeout", "headersHelper", "oauth", *PORTKIT_OPTIONS)


class ServerOption(Struct, frozen=True):
    """How a client stores one option. schemas/adapter.schema.json documents each key."""

    key: str
    format: str = ""
    template: str = ""
    constants: Mapping[str, Any] = frozendict()

    def encode_value(self, value: Any) -> Any:
        if self.format == "seconds":
            return value / 1000 if value % 1000 else int(value // 1000)
        if self.format == "list":
            return value.split() if isinstance(value, str) else value
        if self.format == "words":
            return value if isinstance(value, str) else " ".join(value)
        return self.template.format(value) if self.template else value

    def decode_value(self, value: Any) -> Any:
        """Return None if the native `value` has no counterpart."""
        if self.format == "seconds":
            return round(float(value) * 1000) if re.fullmatch(r"\d{1,9}(\.\d+)?", str(value)) else None
        if self.format == "list":
            return " ".join(map(str, value)) if isinstance(value, list) else None
        if self.template:
            number = re.fullmatch(r"(\d{1,9})".join(map(re.escape, self.template.split("{}"))), str(value))
            return number and int(number[1])
        return None if isinstance(value, list) and "*" in value else value


def flatten_options(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options in a server's `fields`, with each member of `oauth` under a dotted key."""
    options = {key: fields[key] for key in OPTIONS if key in fields and key != "oauth"}
    return options | {f"oauth.{key}": value for key, value in fields.get("oauth", {}).items()}


def get_dotted_value(data: Mapping[str, Any], dotted_key: str) -> Any:
    table, _, key = dotted_key.rpartition(".")
    return (as_mapping(data.get(table)) if table else data).get(key)


def set_dotted_value(data: Mapping[str, Any], dotted_key: str, value: Any) -> dict[str, Any]:
    """Return a copy of `data` with the value set. None removes the key, and its table if that is then empty."""
    table, _, key = dotted_key.rpartition(".")
    if table:
        return set_dotted_value(data, table, set_dotted_value(as_mapping(data.get(table)), key, value) or None)
    return omit_keys(data, key) if value is None else {**data, key: value}
