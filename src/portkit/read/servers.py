"""Reads MCP servers from mcp.yaml or a client's configuration."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from portkit.adapters import InstallMethod, load_adapter
from portkit.fields import Fields
from portkit.findings import DiagnosticRule, Report, Severity
from portkit.model import BaseComponent, Kind
from portkit.model.server_options import TOOL_FILTERS
from portkit.read.redaction import redact_secrets
from portkit.read.scalars import parse_boolean
from portkit.read.validation import INVALID_FIELD, RECOVERABLE_FIELD, validate_fields
from portkit.resources import list_target_names
lazy from portkit.read.shell_wrapper import unwrap_shell_command

SINGLE_CLIENT_SERVER = DiagnosticRule(
    "server-for-one-client",
    Severity.NOTE,
    "The server is built for some clients only. Either it is disabled or restricted to some tools, which the other "
    "clients would ignore, or it is an archive that only one client unpacks. In the first case, remove `targets` from "
    "the imported server to build it for every client.",
)

type ServerTranslator = Callable[[dict[str, Any]], dict[str, Any]]

_TRANSPORT_ALIASES = frozendict(
    {"streamable-http": "http", "streamableHttp": "http", "streamable_http": "http", "local": "stdio"}
)
_TOOL_FILTER_KEYS = ("includeTools", "excludeTools", "enabled_tools", "disabled_tools", "disabledTools", "tools")


def read_servers(
    config: Fields, report: Report, *, strict: bool, translate: ServerTranslator = dict
) -> Iterator[BaseComponent]:
    """`config` has servers by name, with or without the `mcpServers` wrapper."""
    if isinstance(config.get("mcpServers"), dict):
        config = config.get_child("mcpServers")
    for name, raw_server in config.items():
        if name == "$schema" or raw_server is None:
            continue
        if not isinstance(raw_server, dict) or not re.fullmatch(r"(?![./])(?!.*/\.)[^\\\x00-\x1f]+", name):
            rule = INVALID_FIELD if strict else RECOVERABLE_FIELD
            message = "a server must be a mapping, under a name that is not a relative or absolute path; it is ignored"
            report.add(rule, config.get_location(name), message, "give it a `command` or a `url`", subject=name)
            continue
        fields = config.get_child(name).replace_data(
            translate(raw_server) if translate is dict else unwrap_shell_command(translate(raw_server))
        )
        if server := validate_fields(
            fields, Kind.SERVER, report, strict=strict, normalizers={"type": _normalize_transport}
        ):
            data = _normalize_server(server)
            if "overrides" not in raw_server and (targets := _find_restricting_targets(data, raw_server)):
                data["targets"] = targets
                message = "is disabled or restricted to some tools, which other clients would ignore"
                message += f", so it is built for {', '.join(targets)} only"
                report.add(SINGLE_CLIENT_SERVER, server.get_location(), message, subject=name)
            yield BaseComponent(Kind.SERVER, name, redact_secrets(server.replace_data(data), name, report))


def _normalize_transport(value: Any) -> Any:
    return _TRANSPORT_ALIASES.get(str(value), value)


def _find_restricting_targets(server: dict[str, Any], raw_server: dict[str, Any]) -> list[str]:
    """Return the targets whose native fields disable the server, or else those that enforce its translated filters."""
    targets = [
        target
        for target, native_fields in server.get("overrides", {}).items()
        if parse_boolean(native_fields.get("enabled")) is False
        or parse_boolean(native_fields.get("disabled"))
        or any(native_fields.get(key, []) not in ([], ["*"]) for key in _TOOL_FILTER_KEYS)
    ]
    if targets or not (filters := (server.keys() - raw_server.keys()) & set(TOOL_FILTERS)):
        return targets
    return [
        target
        for target in list_target_names()
        if filters <= load_adapter(target).install_methods[InstallMethod.PROJECT].components[Kind.SERVER].options.keys()
    ]


def _normalize_server(server: Fields) -> dict[str, Any]:
    data = {"type": "http" if "url" in server else "stdio", **server}
    if "args" in data:
        data["args"] = list(map(_format_scalar, server["args"]))
    for key in data.keys() & {"env", "headers"}:
        data[key] = {name: _format_scalar(value) for name, value in server[key].items()}
    return data


def _format_scalar(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
