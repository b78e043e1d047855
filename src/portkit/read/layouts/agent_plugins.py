"""What the Agent Plugins 1.0 specification defines for every client: the manifest's `extensions`, and mcp.json."""

import os
import posixpath
from collections.abc import Iterator
from copy import replace
from pathlib import Path
from typing import Any

from msgspec import Struct

from portkit.fields import Fields
from portkit.findings import Location
from portkit.model.values import as_list, as_mapping, map_strings
from portkit.read.builder import MISSING_OPTIONAL_PATH, PluginBuilder
from portkit.read.directory import SourceDirectory, normalize_manifest_path
from portkit.read.native_servers import anchor_paths_to_cwd
from portkit.read.translation import PLUGIN_ROOT

COMPOSITION_KEYS = ("agents", "skills", "commands", "hooks", "extensions")

_VARIABLES = frozendict(PLUGIN_ROOT=PLUGIN_ROOT, PLUGIN_DATA="${CLAUDE_PLUGIN_DATA}")


class ComposedPath(Struct, frozen=True):
    """A path that a manifest lists under one of the `COMPOSITION_KEYS`."""

    key: str
    path: str
    location: Location


def is_agent_plugins_manifest(manifest: Fields) -> bool:
    return str(manifest.get("$schema")).startswith("https://agent-plugins.org/schemas/")


def translate_server(builder: PluginBuilder, native_server: dict[str, Any]) -> dict[str, Any]:
    """A local server starts in the plugin's root, with both variables exported. A `./` path is relative to the root."""
    if not isinstance(native_server.get("command"), str):
        return native_server
    server = {"cwd": PLUGIN_ROOT} | map_strings(native_server, _replace_variables)
    for key in ("command", "cwd"):
        if str(server[key]).startswith("./") or server[key] == ".":
            server[key] = posixpath.normpath(f"{PLUGIN_ROOT}/{server[key]}")
    if isinstance(server.get("env", {}), dict):
        server["env"] = {**server.get("env", {}), **_VARIABLES}
    # A bare command is looked up on the PATH, even if the plugin has a file of that name.
    return anchor_paths_to_cwd(builder, server) | {"command": server["command"]}


def _replace_variables(text: str) -> str:
    for name, reference in _VARIABLES.items():
        text = text.replace(f"${{{name}}}", reference)
    return text


def list_composed_paths(manifest: Fields, namespace: str) -> Iterator[ComposedPath]:
    """Yield the paths by which `extensions.NAMESPACE` composes the plugin from its marketplace's shared files."""
    composition = as_mapping(as_mapping(manifest.get("extensions")).get(namespace))
    for key in COMPOSITION_KEYS:
        for index, path in enumerate(as_list(composition.get(key, []))):
            yield ComposedPath(key, str(path), manifest.get_location("extensions", namespace, key, index))


def get_marketplace_directory(directory: SourceDirectory) -> SourceDirectory:
    relative_path = os.path.relpath(directory.boundary, os.path.realpath(directory.path))
    path = Path(os.path.normpath(directory.path / relative_path))
    return replace(directory, path=path if os.path.realpath(path) == directory.boundary else Path(directory.boundary))


def resolve_composed_path(directory: SourceDirectory, composed: ComposedPath, suffixes: tuple[str, ...]) -> str | None:
    """Return the existing path in `directory`, at which a Markdown file may have any of `suffixes`, or report it."""
    if path := normalize_manifest_path(composed.path):
        stem = path.removesuffix(".md")
        for candidate in (path, *(stem + suffix for suffix in suffixes if stem != path)):
            if os.path.exists(directory.path / candidate):
                return candidate
    message = "neither the plugin nor its marketplace has this path"
    hint = "correct the path, or give the marketplace's directory as the source"
    directory.report.add(MISSING_OPTIONAL_PATH, composed.location, message, hint, subject=composed.path)
    return None
