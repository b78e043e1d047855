"""The plugin or project of a client that only its adapter describes."""

import posixpath
from collections.abc import Callable
from copy import replace
from functools import partial
from typing import Any

from portkit.adapters import HookFormat, InstallMethod, InstallPaths
from portkit.fields import Fields
from portkit.model import BaseComponent, Kind, Plugin
from portkit.model.paths import PACKAGE_JSON
from portkit.model.values import as_list, omit_keys, rename_keys
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory
from portkit.read.instructions import add_instruction_files
from portkit.read.modules import create_package_builder, exclude_modules
from portkit.read.native_hooks import add_native_hooks
from portkit.read.native_servers import anchor_server_paths, unwrap_shell_command
from portkit.read.recovery import recover_source
from portkit.read.translation import Translator, escape_positional_arguments

type ServerTranslator = Callable[[dict[str, Any]], dict[str, Any]]


def read_plugin(
    target: str,
    directory: SourceDirectory,
    manifest: Fields,
    entry: Fields | None,
    prepare_server: ServerTranslator = dict,
) -> Plugin:
    """`prepare_server` converts what the adapter does not describe in a native server."""
    translator = Translator(target, InstallMethod.BUNDLE)
    paths = translator.adapter.install_methods[InstallMethod.BUNDLE]
    server_table = translator.formats[Kind.SERVER].table
    if paths.manifest == PACKAGE_JSON:  # The client's own settings are under its name.
        builder = create_package_builder(directory, manifest, entry, translator, target)
        builder.remove_files(paths.hooks)
    else:
        data = translator.rename_fields(Kind.PLUGIN, omit_keys(manifest, server_table))
        builder = PluginBuilder(directory, translator.translate_manifest(manifest.replace_data(data)), entry)
    if isinstance(manifest.get(server_table), dict):
        builder.add_servers(manifest.get_child(server_table), partial(_translate_server, translator, prepare_server))
    if (hook_format := translator.adapter.hooks) and paths.hooks == paths.manifest:
        items = {str(index): item for index, item in enumerate(as_list(manifest.get(hook_format.table) or []))}
        add_native_hooks(builder, _group_hooks(manifest.replace_data(items), hook_format), translator)
    _add_components(builder, paths, translator, prepare_server)
    if not paths.commands:  # A build writes commands as skills, but a manifest may list some.
        builder.add_markdown(Kind.COMMAND, builder.get_search_paths("commands", []))
    if paths.mcp_plugin_root == ".":
        builder.update_servers(partial(_anchor_server, builder))
    if paths.skills:
        builder.add_skills([_strip_root(paths.skills)], partial(_translate_component, builder, translator))
    command_kind = Kind.SKILL if translator.formats[Kind.COMMAND].as_skill else Kind.COMMAND
    has_positional_arguments = translator.formats[command_kind].prompt.positional_arguments
    recover_source(builder, translator, has_positional_arguments=has_positional_arguments)
    return builder.build_plugin()


def add_project_components(
    target: str, builder: PluginBuilder, paths: InstallPaths, prepare_server: ServerTranslator = dict
) -> None:
    _add_components(builder, paths, Translator(target), prepare_server)


def _add_components(
    builder: PluginBuilder, paths: InstallPaths, translator: Translator, prepare_server: ServerTranslator
) -> None:
    translate = partial(_translate_component, builder, translator)
    for kind, path in {Kind.AGENT: paths.agents, Kind.COMMAND: paths.commands, Kind.RULE: paths.rules}.items():
        component_format, path = translator.formats[kind], _strip_root(path)
        suffix = component_format.file.rpartition("}")[2]
        if not path:
            continue
        if "concatenated" in component_format.delivery.values():
            add_instruction_files(builder, [path, *builder.list_files(path)], translator.replace_placeholders)
        elif component_format.format == "toml":
            builder.add_toml(kind, path, translate, suffix)
        else:
            builder.add_markdown(kind, [path], translate, (suffix,))
    server_table = translator.formats[Kind.SERVER].table
    hook_table = translator.adapter.hooks.table if translator.adapter.hooks else "hooks"
    has_modules = paths.hooks.endswith(".js")
    if has_modules and paths.root:
        exclude_modules(builder, paths.hooks, translator.adapter.title)
    for path in dict.fromkeys(filter(None, (paths.servers, "" if has_modules else paths.hooks))):
        if path == paths.hooks and not hook_table:
            add_native_hooks(builder, builder.consume_config(_strip_root(path)) or Fields({}), translator)
            continue
        settings = builder.consume_settings(_strip_root(path), server_table, hook_table)
        servers = _index_servers(settings[server_table], translator.formats[Kind.SERVER].name_key)
        builder.add_servers(servers, partial(_translate_server, translator, prepare_server))
        add_native_hooks(builder, _group_hooks(settings[hook_table], translator.adapter.hooks), translator)


def _anchor_server(builder: PluginBuilder, server: BaseComponent) -> BaseComponent:
    """The client starts a server in the plugin's root, so its relative paths refer to the plugin's files."""
    data = server.fields.data
    anchored = data if "cwd" in data else anchor_server_paths(builder, data, "")
    return replace(server, fields=server.fields.replace_data(anchored))


def _index_servers(servers: Fields, name_key: str) -> Fields:
    """With `name_key`, convert the items of a list to servers by name. Any other item stays, and is reported later."""
    if not name_key:
        return servers
    data = {}
    for index, server in servers.items():
        has_name = isinstance(server, dict) and name_key in server
        data[str(server[name_key]) if has_name else index] = omit_keys(server, name_key) if has_name else server
    return servers.replace_data(data)


def _group_hooks(hooks: Fields, hook_format: HookFormat | None) -> Fields:
    """Convert the items of a list for all events to handlers by event."""
    if not (hook_format and hook_format.event_key):
        return hooks
    events: dict[str, list[Any]] = {}
    for item in hooks.data.values():
        if isinstance(item, dict):
            handler = rename_keys(omit_keys(item, hook_format.event_key), {hook_format.matcher_key: "matcher"})
            events.setdefault(str(item.get(hook_format.event_key)), []).append(handler)
        else:
            events.setdefault(hook_format.table, []).append(item)
    return hooks.replace_data(events)


def _strip_root(path: str) -> str:
    return posixpath.normpath(path.replace("{root}", ".")) if path else ""


def _translate_component(
    builder: PluginBuilder, translator: Translator, kind: Kind, fields: Fields, body: str
) -> tuple[dict[str, Any], str]:
    component_format, data = translator.formats[kind], fields.data
    if component_format.format == "toml":
        body, data = str(data.get(component_format.body_key, "")), omit_keys(data, component_format.body_key)
    if kind is Kind.AGENT:
        data = translator.translate_agent(data)
    else:
        data = translator.translate_rule(data) if kind is Kind.RULE else translator.rename_fields(kind, data)
        data = data if component_format.allow_unknown else translator.isolate_native_fields(kind, data)
    # In a bundle, `recover_source` knows which of them are placeholders.
    if kind is Kind.COMMAND and not (builder.metadata or component_format.prompt.positional_arguments):
        body = escape_positional_arguments(body)
    return data, translator.translate_prompt(kind, body)


def _translate_server(
    translator: Translator, prepare_server: ServerTranslator, native_server: dict[str, Any]
) -> dict[str, Any]:
    server = unwrap_shell_command(translator.translate_server(prepare_server(native_server)))
    return translator.isolate_native_fields(Kind.SERVER, server)
