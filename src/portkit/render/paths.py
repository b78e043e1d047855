"""Output paths: an install method's templates with their placeholders expanded, and how paths compare."""

import re
from copy import replace
from typing import Any
lazy import unicodedata

from portkit.adapters import Adapter, InstallPaths
from portkit.render.output import InstallContext

ORIGINAL_SUFFIX = ".orig"
"""Appended to the name of a support file that would otherwise be loaded by the client, or overwritten."""


def format_project_search(plugin_name: str) -> str:
    """Return shell text, for use inside double quotes, that finds the project from any of its subdirectories."""
    return f"$(until [ -d .portkit/plugins/{plugin_name} ] || [ . -ef .. ]; do cd ..; done; pwd)"


def resolve_install_paths(adapter: Adapter, install_context: InstallContext, plugin_name: str) -> InstallPaths:
    """Return the install method of `install_context`, with the placeholders in its paths expanded."""
    method = adapter.install_methods[install_context.install_method]
    project = format_project_search(plugin_name)
    values = {
        "home": install_context.home,
        "client": install_context.config_directory,
        "plugin": plugin_name,
        "project": project,
    }

    def expand_template(template: str) -> str:
        template = template.replace("{root}/", method.root and method.root + "/").replace("{root}", method.root)
        return re.sub(r"\{(project|home|client|plugin)\}", lambda match: values[match[1]], template)

    attributes = {name: getattr(method, name) for name in method.__struct_fields__}
    paths: dict[str, Any] = {
        name: expand_template(text) for name, text in attributes.items() if isinstance(text, str) and "{" in text
    }
    paths["extra_paths"] = [expand_template(path) for path in method.extra_paths]
    paths["alternative_destinations"] = {
        feature: [replace(destination, path=expand_template(destination.path)) for destination in destinations]
        for feature, destinations in method.alternative_destinations.items()
    }
    if servers := install_context.placement.servers:
        paths |= {
            role: servers
            for role in ("servers", "language_servers", "settings")
            if getattr(method, role) == method.servers
        }
    return replace(method, **paths)


def fold_path(path: str) -> str:
    """Return a key that is equal for paths that name one file on a filesystem that ignores case and normalization."""
    if path.isascii():
        return path.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", path).casefold())


def list_parent_directories(paths: set[str]) -> set[str]:
    """Return every directory that contains one of `paths`, at any depth."""
    directories: set[str] = set()
    while paths := {path.rpartition("/")[0] for path in paths} - directories:
        directories |= paths
    return directories - {""}
