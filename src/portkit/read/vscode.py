"""The files of a project that VS Code loads for Copilot, and Copilot CLI does not."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from portkit.fields import Fields
from portkit.findings import Location
from portkit.model import Kind
from portkit.model.values import as_mapping, map_strings, omit_keys
from portkit.read.builder import PluginBuilder
from portkit.read.scan import EXCLUDED_FILE
from portkit.read.translation import escape_positional_arguments

PROMPTS_DIRECTORY = ".github/prompts"
SERVERS_PATH = ".vscode/mcp.json"
VSCODE_PATHS = (PROMPTS_DIRECTORY, SERVERS_PATH)

_PROMPT_KEYS = ("description", "argument-hint")
_SERVER_KEYS = ("type", "command", "args", "env", "cwd", "url", "headers")
_DIRECTORY_VARIABLES = frozendict(workspaceFolder="CLAUDE_PROJECT_DIR", userHome="HOME")


def add_vscode_components(builder: PluginBuilder) -> None:
    """Call it last: a server is skipped if the project defines it for Copilot CLI too."""
    add_prompts(builder, PROMPTS_DIRECTORY)
    servers = builder.consume_settings(SERVERS_PATH, "servers", "inputs")["servers"]
    servers = servers.replace_data(omit_keys(servers, *(server.name for server in builder.servers)))
    for name, server in servers.items():
        _report_unknown_keys(builder, servers.get_location(name), as_mapping(server), _SERVER_KEYS)
    builder.add_servers(servers, _translate_server)


def add_prompts(builder: PluginBuilder, directory: str) -> None:
    builder.add_markdown(Kind.COMMAND, [directory], partial(_translate_prompt, builder), (".prompt.md",))


def _translate_prompt(builder: PluginBuilder, kind: Kind, fields: Fields, body: str) -> tuple[dict[str, Any], str]:
    """`tools` and `model` have VS Code's names, which no target knows."""
    _report_unknown_keys(builder, fields.get_location(), fields, (*_PROMPT_KEYS, "name", "mode", "agent"))
    return {key: fields[key] for key in _PROMPT_KEYS if key in fields}, escape_positional_arguments(body)


def _translate_server(server: dict[str, Any]) -> dict[str, Any]:
    data = {key: value for key, value in server.items() if key in _SERVER_KEYS}
    return dict(map_strings(data, partial(re.sub, r"\$\{(env:|input:)?([\w.-]+)\}", _translate_variable)))


def _translate_variable(match: re.Match[str]) -> str:
    """An input, which VS Code prompts for, becomes an environment variable."""
    name = re.sub(r"\W", "_", match[2]).upper() if match[1] == "input:" else match[2]
    return f"${{{name if match[1] else _DIRECTORY_VARIABLES.get(name, name)}}}"


def _report_unknown_keys(
    builder: PluginBuilder, location: Location, data: Mapping[str, Any], known_keys: Iterable[str]
) -> None:
    if keys := [f"`{key}`" for key in omit_keys(data, *known_keys)]:
        builder.report.add(EXCLUDED_FILE, location, "excluded: keys that only VS Code reads", subject=", ".join(keys))
