"""A Claude Code plugin, with or without its manifest, or a project's files for Claude Code."""

import os
import re

from portkit.adapters import InstallMethod, InstallPaths
from portkit.fields import Fields
from portkit.findings import DiagnosticRule, Location, Severity
from portkit.model import Kind, Plugin
from portkit.model.paths import BRIDGE_DIRECTORY
from portkit.model.values import as_list, omit_keys, rename_keys
from portkit.read.builder import PluginBuilder
from portkit.read.components import create_component
from portkit.read.directory import SourceDirectory
from portkit.read.normalize import create_slug
from portkit.read.overrides import add_overrides, move_to_overrides
from portkit.read.servers import SINGLE_CLIENT_SERVER
lazy from portkit.read.instructions import add_instruction_files
lazy from portkit.read.recovery import recover_source
lazy from portkit.read.translation import Translator

HOOKS_TEMPLATE = DiagnosticRule(
    "hooks-template",
    Severity.WARNING,
    "hooks/hooks.json is a template for the file that the manifest names. Claude Code loads both, and each of the "
    "template's commands fails. portkit excludes the template.",
)

TARGET = "claude"
_HOOKS_PATH = "hooks/hooks.json"
_INLINE_COMMAND_KEYS = frozendict(argumentHint="argument-hint", allowedTools="allowed-tools")


def read_plugin(directory: SourceDirectory, manifest: Fields, entry: Fields | None) -> Plugin:
    # In Claude Code's manifest, `settings` configure the plugin. In portkit's, they configure each client.
    manifest = manifest.replace_data(move_to_overrides(manifest, TARGET, ["settings"]))
    builder = PluginBuilder(directory, _isolate_server_archives(directory, manifest), entry)
    builder.add_markdown(Kind.AGENT, builder.get_search_paths("agents", ["agents"]))
    add_rules(builder)
    add_commands(builder)
    _remove_hooks_template(builder)
    for config in builder.consume_configs("hooks", [_HOOKS_PATH]):
        builder.add_hooks(config)
    for config in builder.consume_configs("mcpServers", [".mcp.json"]):
        builder.add_servers(config)
    builder.add_skills([*_get_default_skill_paths(builder), *builder.get_search_paths("skills", [])])
    if builder.metadata:
        builder.update_hooks(lambda hook: None if BRIDGE_DIRECTORY in hook.fields.get("command", "") else hook)
        recover_source(builder, Translator(TARGET, InstallMethod.BUNDLE), has_positional_arguments=True)
    return builder.build_plugin()


def add_project_components(builder: PluginBuilder, paths: InstallPaths) -> None:
    builder.add_markdown(Kind.AGENT, [paths.agents])
    builder.add_markdown(Kind.COMMAND, [paths.commands])
    builder.add_markdown(Kind.RULE, [paths.rules])
    instruction_paths = [path for path in ("CLAUDE.md", ".claude/CLAUDE.md") if path in builder.files]
    add_instruction_files(builder, instruction_paths or ["AGENTS.md"])
    settings = builder.consume_settings(paths.settings, "hooks", "permissions")
    builder.add_hooks(settings["hooks"])
    builder.add_permissions(settings["permissions"])
    if config := builder.consume_config(paths.servers):
        builder.add_servers(config)


def add_rules(builder: PluginBuilder) -> None:
    """A README documents the rules. It is a rule only if the manifest lists it, or if portkit built the directory."""
    search_paths = builder.get_search_paths("rules", ["rules"])
    paths = () if builder.metadata else (path for each in search_paths for path in builder.list_files(each))
    readmes = {path: builder.files[path] for path in paths if is_readme(path) and path not in search_paths}
    builder.remove_files(*readmes)
    builder.add_markdown(Kind.RULE, search_paths)
    for path, file in readmes.items():
        builder.set_file(path, file)


def is_readme(path: str) -> bool:
    return path.lower().endswith("/readme.md")


def add_commands(builder: PluginBuilder) -> None:
    builder.add_markdown(Kind.COMMAND, builder.get_search_paths("commands", ["commands"]))
    for commands in builder.get_declared_items("commands"):
        if isinstance(commands, Fields):
            for name in commands:
                _add_inline_command(builder, name, commands.get_child(name))


def _add_inline_command(builder: PluginBuilder, name: str, command: Fields) -> None:
    """Add a command that the manifest defines, with its body in `content` or in the file `source`."""
    data = rename_keys(omit_keys(command, "source", "content"), _INLINE_COMMAND_KEYS)
    canonical_path = f"commands/{create_slug(name) or 'command'}.md"
    if "source" not in command:
        fields, body = command.replace_data(data), command.get("content", "")
        builder.add_component(create_component(Kind.COMMAND, canonical_path, fields, body, builder.report))
    elif (path := builder.resolve_path(command["source"], command, "source")) and path in builder.source_files:
        builder.add_markdown_file(
            Kind.COMMAND, path, canonical_path, lambda _, fields, body: ({**fields, **data}, body)
        )


def _get_default_skill_paths(builder: PluginBuilder) -> list[str]:
    if "skills" in builder.entry and os.path.realpath(builder.directory.path) == builder.directory.boundary:
        return []  # Entries that share the marketplace's root each list their skills.
    return ["skills"] if builder.list_files("skills") or "SKILL.md" not in builder.files else [""]


def _isolate_server_archives(directory: SourceDirectory, manifest: Fields) -> Fields:
    items = as_list(manifest.get("mcpServers"))
    if not (archives := [item for item in items if isinstance(item, str) and item.endswith((".mcpb", ".dxt"))]):
        return manifest
    message = "only Claude Code unpacks such a server, so it is built for that client alone"
    for archive in archives:
        subject = archive.rpartition("/")[2]
        directory.report.add(SINGLE_CLIENT_SERVER, manifest.get_location("mcpServers"), message, subject=subject)
    data = {**manifest, "mcpServers": [item for item in items if item not in archives]}
    return manifest.replace_data(add_overrides(data, TARGET, {"mcpServers": archives}))


def _remove_hooks_template(builder: PluginBuilder) -> None:
    is_superseded = "hooks" in builder.manifest and _HOOKS_PATH not in builder.get_declared_items("hooks")
    if is_superseded and _HOOKS_PATH in builder.files and re.search(rb"\{\{\w+\}\}/", builder.files[_HOOKS_PATH].data):
        builder.remove_files(_HOOKS_PATH)
        message = "its commands have unexpanded `{{...}}` paths, so only the hooks that the manifest names are read"
        location = Location(builder.directory.get_display_path(_HOOKS_PATH))
        builder.report.add(HOOKS_TEMPLATE, location, message, "give the template another name")
