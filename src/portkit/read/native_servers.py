"""Normalizes the launch settings of a client's native MCP servers and language servers."""

import posixpath
import re
from collections.abc import Mapping
from copy import replace
from typing import Any

from portkit.adapters import LanguageServerFormat, get_field_renames
from portkit.content import File
from portkit.formats import emit
from portkit.model import BaseComponent
from portkit.model.user_config import get_option_variable
from portkit.model.values import as_list, as_mapping, map_strings, rename_keys
from portkit.read.builder import PluginBuilder
from portkit.read.directory import normalize_manifest_path
from portkit.read.shell_wrapper import unwrap_shell_command as unwrap_shell_command
from portkit.read.translation import PLUGIN_ROOT


def anchor_server_paths(builder: PluginBuilder, server: dict[str, Any], working_directory: str) -> dict[str, Any]:
    """Prefix the plugin root to each path of `server` that is relative to `working_directory` in the plugin."""
    prefix = posixpath.join(PLUGIN_ROOT, working_directory).rstrip("/")

    def anchor_word(word: str) -> str:
        if posixpath.join(working_directory, word) in builder.source_files:
            return f"{prefix}/{word}"
        return re.sub(r"(^|=)\.(?=/|$)", lambda match: match[1] + prefix, word)

    return server | {key: map_strings(server[key], anchor_word) for key in ("command", "args", "env") if key in server}


def anchor_paths_to_cwd(builder: PluginBuilder, server: dict[str, Any]) -> dict[str, Any]:
    """Make `server` independent of a `cwd` in the plugin, since some clients start every server in the project."""
    cwd = str(server.get("cwd"))
    if builder.metadata or not cwd.startswith(PLUGIN_ROOT):
        return server
    working_directory = normalize_manifest_path(f"./{cwd.removeprefix(PLUGIN_ROOT)}")
    return server if working_directory is None else anchor_server_paths(builder, server, working_directory)


def add_language_servers(builder: PluginBuilder, table: Mapping[str, Any], server_format: LanguageServerFormat) -> None:
    """Write the client's language servers in `table` to Claude Code's `.lsp.json`."""
    definitions = {}
    for name, native in table.items():
        data = rename_keys(as_mapping(native), get_field_renames(server_format.fields))
        if argv := as_list(data.pop("argv", [])):
            data |= {"command": argv[0]} | ({"args": argv[1:]} if argv[1:] else {})
        if extensions := as_list(data.pop("extensions", [])):  # Such a client has no language ids.
            data["extensionToLanguage"] = dict.fromkeys(map(str, extensions), name)
        if "command" in data:  # Otherwise it configures one of the client's built-in servers.
            definitions[name] = unwrap_shell_command(data)
    if definitions:
        builder.set_file(".lsp.json", File(emit.format_json(definitions).encode()))


def restore_option_references(builder: PluginBuilder) -> None:
    """Replace the variable that a build wrote for each option of `userConfig` by `${user_config.KEY}`."""
    keys = {get_option_variable(key): key for key in as_mapping(builder.manifest.get("userConfig"))}

    def restore_references(text: str) -> str:
        return re.sub(
            r"\$\{(\w++)(?::-[^}]*+)?\}",
            lambda reference: f"${{user_config.{keys[reference[1]]}}}" if reference[1] in keys else reference[0],
            text,
        )

    def restore_server(server: BaseComponent) -> BaseComponent:
        return replace(server, fields=server.fields.replace_data(map_strings(server.fields.data, restore_references)))

    if keys:
        builder.update_servers(restore_server)
