"""A Qwen Code extension, or a project's files for Qwen Code. Its prompts and servers have Gemini CLI's syntax."""

from functools import partial
from typing import Any

from portkit.adapters import InstallPaths
from portkit.bridge.protocols.qwen import CAPABILITIES
from portkit.fields import Fields
from portkit.model import Kind, Plugin
from portkit.model.values import omit_keys
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory
from portkit.read.instructions import add_instruction_files
from portkit.read.layouts import gemini
from portkit.read.native_hooks import add_native_hooks
from portkit.read.recovery import recover_source
from portkit.read.translation import ZERO_WIDTH_SPACE, Translator

_TRANSLATOR = Translator("qwen", aliases=gemini.PATH_ALIASES)


def read_plugin(directory: SourceDirectory, manifest: Fields, entry: Fields | None) -> Plugin:
    fields = _TRANSLATOR.translate_manifest(manifest.replace_data(omit_keys(manifest, "contextFileName")), "settings")
    builder = PluginBuilder(directory, fields, entry)
    _add_markdown_components(builder, "")
    context_files = gemini.list_context_files(builder, manifest, ["QWEN.md", "AGENTS.md"])
    add_instruction_files(builder, context_files, gemini.unescape_imports)
    if config := builder.consume_config("hooks/hooks.json"):
        add_native_hooks(builder, config, _TRANSLATOR)
    for config in builder.consume_configs("mcpServers", []):
        builder.add_servers(config, partial(_translate_server, builder))
    builder.add_skills(["skills"], partial(_translate_component, builder))
    recover_source(builder, _TRANSLATOR)
    return builder.build_plugin()


def add_project_components(builder: PluginBuilder, paths: InstallPaths) -> None:
    _add_markdown_components(builder, ".qwen/")
    add_instruction_files(builder, ["QWEN.md"])
    settings = builder.consume_settings(paths.settings, "hooks", "mcpServers")
    add_native_hooks(builder, settings["hooks"], _TRANSLATOR)
    builder.add_servers(settings["mcpServers"], partial(_translate_server, builder))


def _add_markdown_components(builder: PluginBuilder, prefix: str) -> None:
    for kind in (Kind.AGENT, Kind.COMMAND, Kind.RULE):
        builder.add_markdown(kind, [f"{prefix}{kind}s"], partial(_translate_component, builder))


def _translate_component(builder: PluginBuilder, kind: Kind, fields: Fields, body: str) -> tuple[dict[str, Any], str]:
    match kind:
        case Kind.AGENT:
            padded = body.removesuffix("\n")
            return _translate_agent(fields), padded.rstrip(ZERO_WIDTH_SPACE) + body[len(padded) :]
        case Kind.COMMAND:
            return _TRANSLATOR.isolate_native_fields(kind, fields), gemini.translate_command_prompt(builder, body)
        case Kind.RULE:
            return _TRANSLATOR.translate_rule(fields), body
    return dict(fields), body


def _translate_agent(fields: Fields) -> dict[str, Any]:
    data = _TRANSLATOR.translate_agent(fields if fields.get("tools") != [] else omit_keys(fields, "tools"))
    if "disallowedTools" not in data:
        return data

    denied = _TRANSLATOR.translate_tools({"tools": data["disallowedTools"]}, CAPABILITIES.tools)
    return data | {"disallowedTools": denied["tools"]}


def _translate_server(builder: PluginBuilder, server: dict[str, Any]) -> dict[str, Any]:
    is_sse = "url" in server and server.keys().isdisjoint(("httpUrl", "type"))
    return gemini.translate_server(builder, server | {"type": "sse"} if is_sse else server, _TRANSLATOR)
