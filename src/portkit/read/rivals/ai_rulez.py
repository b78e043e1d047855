"""An ai-rulez project. The content of every domain is read, whichever profile selects it."""

import re
import shlex
from functools import partial
from typing import Any

from portkit.fields import Fields
from portkit.model import Kind, Plugin
from portkit.model.schemas import get_known_keys
from portkit.model.values import as_list, as_mapping, omit_keys, rename_keys
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory
from portkit.read.instructions import assign_free_name
from portkit.read.rivals import common

CONFIG_PATHS = (".ai-rulez/config.toml", ".ai-rulez/config.yaml", ".ai-rulez/config.json", "ai-rulez.toml")
SOURCE_KEYS = ("includes", "installed_skills", "installed_plugins", "marketplaces", "plugins")

_ACTIVATIONS = frozendict(auto="requested", manual="manual")


def read_project(directory: SourceDirectory) -> Plugin:
    builder = common.create_builder(directory, ".ai-rulez", "ai-rulez.toml")
    domains = (match[0] for path in builder.files if (match := re.match(r"\.ai-rulez/domains/[^/]+(?=/)", path)))
    excluded_paths: set[str] = set()
    translate = partial(_translate_component, builder, excluded_paths)
    for root in dict.fromkeys((".ai-rulez", *domains)):
        builder.add_markdown(Kind.RULE, [f"{root}/rules", f"{root}/context"], translate)
        builder.add_markdown(Kind.AGENT, [f"{root}/agents"], translate)
        builder.add_markdown(Kind.COMMAND, [f"{root}/commands"], translate)
        common.move_skills(builder, f"{root}/skills", translate)
    used_names: set[str] = set()
    builder.update_components(lambda each: assign_free_name(each, used_names) if each.kind is Kind.RULE else each)
    for path in CONFIG_PATHS:
        keys = ("mcp_servers", "hooks", "permissions", "name", "version", "presets", *SOURCE_KEYS)
        settings = builder.consume_settings(path, *keys)
        common.add_listed_servers(builder, settings["mcp_servers"])
        builder.add_hooks(settings["hooks"].replace_data(_group_hooks(builder, settings["hooks"])))
        builder.add_permissions(settings["permissions"])
    return common.build_plugin(builder, excluded_paths)


def _translate_component(
    builder: PluginBuilder, excluded_paths: set[str], kind: Kind, fields: Fields, body: str
) -> tuple[dict[str, Any], str]:
    data = _translate_targets(omit_keys(fields, "priority"))
    if not common.check_enabled(builder, fields.get_location(), data):
        excluded_paths.add(fields.path)
        return {}, body
    if kind is Kind.RULE:
        scope = common.translate_globs(data.get("paths") or data.get("globs"))
        if activation := _ACTIVATIONS.get(str(data.get("activation"))):
            scope = {"activation": activation}
        data = omit_keys(data, "paths", "globs", "activation") | scope
    return common.select_keys(builder, fields.get_location(), data, tuple(get_known_keys(kind))), body.lstrip("\n")


def _translate_targets(data: dict[str, Any]) -> dict[str, Any]:
    """A target is a preset's name, or a generated path such as `CLAUDE.md` or `.cursor/rules/*`."""
    names = [re.split(r"[./]", str(each).lstrip(".").lower())[0] for each in as_list(data.get("targets", []))]
    is_universal = not names or not {"*", "agents"}.isdisjoint(names)
    return omit_keys(data, "targets") | ({} if is_universal else {"targets": common.translate_targets(names)})


def _group_hooks(builder: PluginBuilder, entries: Fields) -> dict[str, list[dict[str, Any]]]:
    events: dict[str, list[dict[str, Any]]] = {}
    for entry in map(as_mapping, entries.values()):
        handlers = [{"type": "command"} | _translate_handler(as_mapping(each)) for each in as_list(entry.get("hooks"))]
        group = _translate_targets(omit_keys(entry, "event")) | {"hooks": handlers}
        if common.check_enabled(builder, entries.get_location(), group, event := str(entry.get("event"))):
            events.setdefault(event, []).append(group)
    return events


def _translate_handler(handler: dict[str, Any]) -> dict[str, Any]:
    """`script` is a path in the project."""
    if "script" in handler:
        handler = handler | {"command": f'"$CLAUDE_PROJECT_DIR"/{shlex.quote(str(handler["script"]))}'}
    return rename_keys(omit_keys(handler, "script"), {"status_message": "statusMessage"})
