"""What the readers of other tools' projects share."""

import posixpath
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from portkit.fields import Fields
from portkit.findings import Location
from portkit.model import Plugin
from portkit.model.values import as_list, omit_keys
from portkit.read.builder import PluginBuilder
from portkit.read.components import ComponentTranslator
from portkit.read.directory import SourceDirectory
from portkit.read.normalize import normalize_globs
from portkit.read.scan import EXCLUDED_FILE, report_excluded_paths
from portkit.resources import list_target_names

_CLIENT_SUFFIXES = ("-cli", "-ide", "cli", "-code", "code")
_UNIVERSAL_GLOBS = frozenset(("*", "**", "**/*"))


def create_builder(directory: SourceDirectory, *paths: str) -> PluginBuilder:
    """Downloads, and one person's files, are not the project's."""
    excluded = (".curated/", "/.ai-rulez/local/", "*.local.*", ".gitignore", ".generated-manifest.json")
    return PluginBuilder(directory, Fields({}, str(directory.path)), project_paths=paths, exclude=excluded)


def move_skills(builder: PluginBuilder, directory: str, translate: ComponentTranslator | None = None) -> None:
    for path in builder.list_files(directory):
        if path.endswith("/SKILL.md") and path.count("/") == directory.count("/") + 2:
            builder.move_skill(posixpath.dirname(path), translate)


def build_plugin(builder: PluginBuilder, excluded_paths: Container[str] = ()) -> Plugin:
    """Commands refer to scripts by their paths in the project, so the files that remain are not copied."""
    remaining_paths = [path for path in builder.files if path.startswith(".")]
    report_excluded_paths(builder.directory, remaining_paths, "not a component", "it stays in the project")
    builder.remove_files(*remaining_paths)
    plugin = builder.build_plugin()
    return plugin.exclude_components([each for each in plugin.components if each.fields.path in excluded_paths])


def find_target(client: str) -> str | None:
    """Return the target for another tool's name of a client, such as `claudecode` or `gemini-cli`."""
    names = (client, *(client.removesuffix(suffix) for suffix in _CLIENT_SUFFIXES))
    return next((name for name in names if name in list_target_names()), None)


def translate_targets(clients: Iterable[Any]) -> list[str]:
    return list(dict.fromkeys(filter(None, (find_target(str(client)) for client in clients))))


def check_enabled(builder: PluginBuilder, location: Location, data: Mapping[str, Any], subject: str = "") -> bool:
    """Report and return False if `data`, whose `targets` are translated, would otherwise reach every target."""
    is_disabled = data.get("enabled") is False or data.get("disabled") is True
    if is_disabled or data.get("targets") == []:
        reason = "it is disabled" if is_disabled else "it is for no client that portkit supports"
        builder.report.add(EXCLUDED_FILE, location, f"excluded: {reason}", subject=subject)
        return False
    return True


def translate_globs(globs: Any) -> dict[str, Any]:
    """Return a rule's `paths`, or nothing if `globs` match every file."""
    paths = as_list(normalize_globs(globs) or [])
    return {"paths": paths} if paths and _UNIVERSAL_GLOBS.isdisjoint(map(str, paths)) else {}


def select_keys(
    builder: PluginBuilder, location: Location, data: Mapping[str, Any], keys: Sequence[str]
) -> dict[str, Any]:
    """Return the members of `data` that have one of `keys`, and report the others."""
    if other_keys := [f"`{key}`" for key in omit_keys(data, *keys)]:
        builder.report.add(EXCLUDED_FILE, location, "excluded: no counterpart", subject=", ".join(other_keys))
    return {key: value for key, value in data.items() if key in keys}


def add_listed_servers(builder: PluginBuilder, entries: Fields) -> None:
    """Add the servers of a list in which each has a `name`. A reference to a registry's server is reported."""
    for index, entry in entries.items():
        location = entries.get_location(index)
        if not (isinstance(entry, dict) and "name" in entry and ("command" in entry or "url" in entry)):
            name = entry.get("name", index) if isinstance(entry, dict) else entry
            message, hint = "excluded: a server without a `command` or a `url`", "define it in mcp.yaml"
            builder.report.add(EXCLUDED_FILE, location, message, hint, subject=str(name))
        elif check_enabled(builder, location, entry, str(entry["name"])):
            data = omit_keys(entry, "name", "registry", "enabled", "transport", "tools")
            data = select_keys(builder, location, data, ("command", "args", "env", "url", "headers"))
            if "*" not in (tools := as_list(entry.get("tools", "*"))):
                data["allowedTools"] = tools
            transport = {"type": entry["transport"]} if "transport" in entry else {}
            builder.add_servers(entries.replace_data({str(entry["name"]): transport | data}))
