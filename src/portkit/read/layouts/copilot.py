"""A GitHub Copilot CLI plugin or Agent Plugins package, or a project's files for Copilot."""

import re
from copy import replace
from typing import Any

from portkit.adapters import InstallPaths
from portkit.fields import Fields
from portkit.model import Kind, Plugin
from portkit.model.values import as_list, as_mapping, omit_keys, rename_keys
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory
from portkit.read.hooks import assign_unique_names
from portkit.read.instructions import add_instruction_files
from portkit.read.layouts import agent_plugins, copilot_tools
from portkit.read.native_hooks import add_mixed_hooks
from portkit.read.native_servers import add_language_servers
from portkit.read.overrides import add_overrides
from portkit.read.recovery import recover_source
from portkit.read.scalars import parse_boolean
from portkit.read.scan import EXCLUDED_FILE, report_excluded_paths
from portkit.read.translation import PLUGIN_ROOT, Translator, set_activation

_TRANSLATOR = Translator("copilot", aliases=dict.fromkeys(("${PLUGIN_ROOT}", "${COPILOT_PLUGIN_ROOT}"), PLUGIN_ROOT))
_AGENT_SUFFIXES = (".agent.md", ".md")
_RULE_SUFFIXES = (".mdc", ".instructions.md")
# In an Agent Plugins package, the directory and the key of `extensions` that belong to Copilot.
_NAMESPACE = "com.github.copilot"
# Under this key, a plugin of github/awesome-copilot lists the repository's files that its release copies into it.
_COMPOSITION_NAMESPACE = "com.github.awesome-copilot"


def read_plugin(directory: SourceDirectory, manifest: Fields, entry: Fields | None) -> Plugin:
    is_package = agent_plugins.is_agent_plugins_manifest(manifest)
    fields = _flatten_extensions(directory, manifest) if is_package else manifest
    builder = PluginBuilder(directory, _TRANSLATOR.translate_manifest(fields), entry)
    if is_package:
        _add_package_components(builder)
    # A bundle that portkit built has exact tool names, in which `edit` is one tool.
    translate_agent = _translate_built_agent if builder.metadata else _translate_agent
    builder.add_markdown(Kind.AGENT, builder.get_search_paths("agents", ["agents"]), translate_agent, _AGENT_SUFFIXES)
    builder.add_markdown(Kind.COMMAND, builder.get_search_paths("commands", ["commands"]))
    builder.add_markdown(Kind.RULE, builder.get_search_paths("rules", ["rules"]), _translate_rule, _RULE_SUFFIXES)
    for config in builder.consume_configs("hooks", ["hooks/hooks.json", "hooks.json"]):
        _add_hooks(builder, config)
    for config in builder.consume_configs("mcpServers", [".mcp.json", "mcp.json", ".github/mcp.json"]):
        builder.add_servers(config, _translate_server)
    builder.add_skills(builder.get_search_paths("skills", ["skills"]))
    _add_language_servers(builder)
    recover_source(builder, _TRANSLATOR, has_positional_arguments=True)
    plugin = builder.build_plugin()
    return _add_composed_components(plugin, directory, manifest) if is_package else plugin


def _flatten_extensions(directory: SourceDirectory, manifest: Fields) -> Fields:
    """Return the package's manifest as a Copilot manifest, in which `extensions` would be a list of paths."""
    extensions = as_mapping(manifest.get("extensions"))
    for namespace in omit_keys(extensions, _NAMESPACE, _COMPOSITION_NAMESPACE):
        location, message = manifest.get_location("extensions", namespace), "excluded: the data of an unknown client"
        directory.report.add(EXCLUDED_FILE, location, message, "put it under `overrides`", subject=namespace)
    native_fields = as_mapping(extensions.get(_NAMESPACE))
    return manifest.replace_data(add_overrides(omit_keys(manifest, "extensions"), _TRANSLATOR.target, native_fields))


def _add_package_components(builder: PluginBuilder) -> None:
    """A component in Copilot's directory takes precedence over the file at the same path in the root."""
    prefix = f"{_NAMESPACE}/"
    builder.remove_files(
        *(
            path.removeprefix(prefix)
            for kind in ("agents", "commands", "rules")
            for path in builder.list_files(prefix + kind)
        )
    )
    builder.add_markdown(Kind.AGENT, [f"{prefix}agents"], _translate_agent, _AGENT_SUFFIXES)
    builder.add_markdown(Kind.COMMAND, [f"{prefix}commands"])
    builder.add_markdown(Kind.RULE, [f"{prefix}rules"], _translate_rule, (*_RULE_SUFFIXES, ".md"))
    if config := builder.consume_config(f"{prefix}hooks/hooks.json"):
        _add_hooks(builder, config)
    if config := builder.consume_config("mcp.json"):
        builder.add_servers(config, lambda server: _translate_server(agent_plugins.translate_server(builder, server)))


def _add_composed_components(plugin: Plugin, directory: SourceDirectory, manifest: Fields) -> Plugin:
    """Return `plugin` with what it takes from its marketplace's root. Its own files take precedence."""
    composed_paths = list(agent_plugins.list_composed_paths(manifest, _COMPOSITION_NAMESPACE))
    root = agent_plugins.get_marketplace_directory(directory)
    keys_by_path = {
        path: composed.key
        for composed in composed_paths
        if not (directory.path / composed.path).exists() or composed.path.startswith(("/", ".."))
        if (path := agent_plugins.resolve_composed_path(root, composed, _AGENT_SUFFIXES))
    }
    if root.find_first_file([f"extensions/{plugin.name}/extension.mjs"]):  # It need not be listed.
        keys_by_path[f"extensions/{plugin.name}"] = "extensions"
    if not keys_by_path:
        return plugin
    builder = PluginBuilder(root, manifest.replace_data({"name": plugin.name}), project_paths=keys_by_path)
    for path, key in keys_by_path.items():
        if key == "agents":
            builder.add_markdown(Kind.AGENT, [path], _translate_agent, _AGENT_SUFFIXES)
        elif key == "commands":
            builder.add_markdown(Kind.COMMAND, [path])
        elif key == "skills":
            builder.add_skills([path])
        elif key == "hooks" and (
            config := builder.consume_config(path) or builder.consume_config(f"{path}/hooks.json")
        ):
            _add_hooks(builder, config)
    shared = builder.build_plugin()
    local_paths = {component.path for component in plugin.components}
    return replace(
        plugin,
        components=(*plugin.components, *(each for each in shared.components if each.path not in local_paths)),
        hooks=assign_unique_names((*plugin.hooks, *shared.hooks)),
        files=dict(sorted({**shared.files, **plugin.files}.items())),
        parsed_files={**shared.parsed_files, **plugin.parsed_files},
    )


def _add_language_servers(builder: PluginBuilder) -> None:
    """Convert the plugin's language servers to Claude Code's .lsp.json."""
    default_paths = [f"{_NAMESPACE}/lsp.json", "lsp.json", ".lsp.json"]
    servers: dict[str, Any] = {}
    for config in builder.consume_configs("lspServers", default_paths):
        servers = as_mapping(config.get("lspServers", config.data)) | servers
    _convert_language_servers(builder, servers)
    if "lspServers" in builder.manifest:
        builder.set_manifest(builder.manifest.replace_data(omit_keys(builder.manifest, "lspServers")))


def _convert_language_servers(builder: PluginBuilder, servers: dict[str, Any]) -> None:
    if server_format := _TRANSLATOR.adapter.language_servers:
        add_language_servers(builder, _TRANSLATOR.replace_placeholders(servers), server_format)


def add_project_components(builder: PluginBuilder, paths: InstallPaths) -> None:
    add_components(builder, paths.agents, paths.rules, ".github/hooks")
    add_instruction_files(builder, [".github/copilot-instructions.md", "AGENTS.md"])
    if config := builder.consume_config(".github/lsp.json"):
        _convert_language_servers(builder, as_mapping(config.get("lspServers")))
    if config := builder.consume_config(paths.servers) or builder.consume_config(".github/mcp.json"):
        builder.add_servers(config, _translate_server)


def add_components(builder: PluginBuilder, agents_directory: str, rules_directory: str, hooks_directory: str) -> None:
    builder.add_markdown(Kind.AGENT, [agents_directory], _translate_agent, _AGENT_SUFFIXES)
    builder.add_markdown(Kind.RULE, [rules_directory], _translate_rule, (".instructions.md",))
    for path in builder.list_files(hooks_directory):
        if path.endswith(".json") and (config := builder.consume_config(path)):
            if parse_boolean(config.get("disableAllHooks")):
                report_excluded_paths(builder.directory, [path], "`disableAllHooks` is set")
            else:
                _add_hooks(builder, config)


def _translate_agent(kind: Kind, fields: Fields, body: str) -> tuple[dict[str, Any], str]:
    data = copilot_tools.translate_tools(_TRANSLATOR, _TRANSLATOR.rename_fields(kind, fields))
    # Copilot identifies an agent by its file's name, so `name` may be a title.
    if re.search(r"[\s/]", str(data.get("name"))):
        data = rename_keys(data, {"name": "displayName"})
    return _TRANSLATOR.isolate_native_fields(kind, data), body


def _translate_built_agent(kind: Kind, fields: Fields, body: str) -> tuple[dict[str, Any], str]:
    return _TRANSLATOR.translate_agent(fields), body


def _translate_server(native_server: dict[str, Any]) -> dict[str, Any]:
    return _TRANSLATOR.isolate_native_fields(Kind.SERVER, _TRANSLATOR.replace_placeholders(native_server))


def _translate_rule(kind: Kind, fields: Fields, body: str) -> tuple[dict[str, Any], str]:
    globs = fields.get("applyTo") or fields.get("globs")
    is_enabled = bool(parse_boolean(fields.get("alwaysApply", not fields.path.endswith(".mdc"))))
    is_always = is_enabled and globs in (None, "", "**", [])
    data = omit_keys(fields, "applyTo", "globs", "alwaysApply")
    return set_activation(data, is_always=is_always, globs=globs if is_enabled else None, is_requested=False), body


def _add_hooks(builder: PluginBuilder, config: Fields) -> None:
    events = {
        event: [
            rename_keys(entry, {"bash": "command"}) if isinstance(entry, dict) else entry for entry in as_list(entries)
        ]
        for event, entries in as_mapping(config.get("hooks")).items()
    }
    add_mixed_hooks(builder, config.replace_data({"hooks": events}) if events else config, _TRANSLATOR)
