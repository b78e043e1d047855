"""A Cursor plugin, or a project's files for Cursor."""

from functools import partial
from typing import Any

from portkit.adapters import InstallPaths
from portkit.fields import Fields
from portkit.model import Kind, Plugin
from portkit.model.values import as_list, map_members
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory
from portkit.read.instructions import add_instruction_files
from portkit.read.native_hooks import add_mixed_hooks
from portkit.read.native_servers import anchor_paths_to_cwd
from portkit.read.recovery import recover_source
from portkit.read.scalars import parse_boolean
from portkit.read.translation import READ_ONLY_TOOLS, Translator, set_activation

_TRANSLATOR = Translator("cursor")
_SERVER_TRANSLATOR = Translator(
    "cursor", aliases={"${workspaceFolder}": "${CLAUDE_PROJECT_DIR}", "${userHome}": "${HOME}"}
)
_UNLIMITED_LOOPS = 1_000_000


def read_plugin(directory: SourceDirectory, manifest: Fields, entry: Fields | None) -> Plugin:
    builder = PluginBuilder(directory, _TRANSLATOR.translate_manifest(manifest, "variables"), entry)
    _add_markdown(builder, *(builder.get_search_paths(key, [key]) for key in ("agents", "commands", "rules")))
    for config in builder.consume_configs("hooks", [] if "hooks" in builder.manifest else ["hooks/hooks.json"]):
        _add_hooks(builder, config)
    default_server_paths = [] if "mcpServers" in builder.manifest else ["mcp.json", ".mcp.json"]
    for config in builder.consume_configs("mcpServers", default_server_paths):
        builder.add_servers(config, partial(_translate_server, builder))
    builder.add_skills(builder.get_search_paths("skills", ["skills"]), translate_component)
    recover_source(builder, _TRANSLATOR)
    return builder.build_plugin()


def add_project_components(builder: PluginBuilder, paths: InstallPaths) -> None:
    _add_markdown(builder, [paths.agents], [paths.commands], [paths.rules])
    add_instruction_files(builder, [".cursorrules", "AGENTS.md"])
    if config := builder.consume_config(paths.hooks):
        _add_hooks(builder, config)
    if config := builder.consume_config(paths.servers):
        builder.add_servers(config, partial(_translate_server, builder))


def translate_component(kind: Kind, fields: Fields, body: str) -> tuple[dict[str, Any], str]:
    data = dict(fields)
    if kind is Kind.RULE:
        is_always, globs = bool(parse_boolean(data.pop("alwaysApply", None))), data.pop("globs", None)
        data = set_activation(data, is_always=is_always, globs=globs, is_requested=bool(data.get("description")))
    elif kind is Kind.AGENT:
        data = _translate_agent(data)
    return data, _TRANSLATOR.replace_placeholders(body)


def _add_markdown(builder: PluginBuilder, agents: list[str], commands: list[str], rules: list[str]) -> None:
    builder.add_markdown(Kind.AGENT, agents, translate_component)
    builder.add_markdown(Kind.COMMAND, commands, translate_component, (".md", ".txt"))
    builder.add_markdown(Kind.RULE, rules, translate_component, (".mdc", ".md"))


def _translate_agent(data: dict[str, Any]) -> dict[str, Any]:
    is_read_only = parse_boolean(data.pop("readonly", None) or False) is not False  # An invalid value restricts too.
    if data.get("permissionMode") == "readonly":
        is_read_only = True
        del data["permissionMode"]
    data = _TRANSLATOR.translate_tools(_TRANSLATOR.rename_fields(Kind.AGENT, data))
    if is_read_only:  # Only Cursor can keep a shell from writing, so the agent gets no shell.
        tools = as_list(data.get("tools", ["*"]))
        data["tools"] = [tool for tool in READ_ONLY_TOOLS if tool in tools or "*" in tools]
    return _TRANSLATOR.isolate_native_model(data)


def _add_hooks(builder: PluginBuilder, config: Fields) -> None:
    add_mixed_hooks(builder, config.replace_data(map_members(config.data, _replace_null_loop_limit)), _TRANSLATOR)


def _replace_null_loop_limit(key: str, value: Any) -> Any:
    """`loop_limit: null` means no limit, but in the model a null means that the key is absent."""
    return _UNLIMITED_LOOPS if key == "loop_limit" and value is None else value


def _translate_server(builder: PluginBuilder, native_server: dict[str, Any]) -> dict[str, Any]:
    server = anchor_paths_to_cwd(builder, _SERVER_TRANSLATOR.translate_server(native_server))
    return _TRANSLATOR.isolate_native_fields(Kind.SERVER, server)
