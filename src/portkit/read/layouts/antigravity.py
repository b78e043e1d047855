"""An Antigravity plugin, or a project's files for Antigravity."""

from functools import partial
from posixpath import join
from typing import Any

from portkit.adapters import InstallPaths
from portkit.fields import Fields
from portkit.model import Kind, Plugin
from portkit.model.values import omit_keys, rename_keys
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory
from portkit.read.instructions import add_instruction_files
from portkit.read.native_hooks import add_native_hooks
from portkit.read.recovery import recover_source
from portkit.read.scalars import parse_boolean
from portkit.read.translation import Translator, set_activation

_TRANSLATOR = Translator("antigravity")


def read_plugin(directory: SourceDirectory, manifest: Fields, entry: Fields | None) -> Plugin:
    builder = PluginBuilder(directory, _TRANSLATOR.translate_manifest(manifest), entry)
    _add_components(builder, "")
    builder.add_skills(["skills"])
    recover_source(builder, _TRANSLATOR)
    return builder.build_plugin()


def add_project_components(builder: PluginBuilder, paths: InstallPaths) -> None:
    for root in (".agents", ".agent"):
        _add_components(builder, root)
    add_instruction_files(builder, ["AGENTS.md", "GEMINI.md"])


def _add_components(builder: PluginBuilder, root: str) -> None:
    get_path = partial(join, root)
    builder.add_markdown(Kind.AGENT, [get_path("agents")], _translate_agent, ("/agent.md", ".md"))
    builder.add_markdown(Kind.COMMAND, [get_path("commands"), get_path("workflows")])
    builder.add_markdown(Kind.RULE, [get_path("rules")], _translate_rule)
    hook_sets = builder.consume_config(get_path("hooks.json")) or Fields({})
    for name, events in hook_sets.items():
        if isinstance(events, dict) and parse_boolean(events.get("enabled")) is not False:
            add_native_hooks(builder, hook_sets.get_child(name), _TRANSLATOR)
    if config := builder.consume_config(get_path("mcp_config.json")):
        builder.add_servers(config, _translate_server)


def _translate_agent(kind: Kind, fields: Fields, body: str) -> tuple[dict[str, Any], str]:
    return _TRANSLATOR.translate_agent(fields), body


def _translate_rule(kind: Kind, fields: Fields, body: str) -> tuple[dict[str, Any], str]:
    trigger = fields.get("trigger", "always_on")
    data = set_activation(
        omit_keys(fields, "trigger", "globs"),
        is_always=trigger == "always_on",
        globs=fields.get("globs") if trigger == "glob" else None,
        is_requested=trigger == "model_decision",
    )
    return data, body


def _translate_server(native_server: dict[str, Any]) -> dict[str, Any]:
    server = _TRANSLATOR.translate_server(rename_keys(native_server, {"serverUrl": "url"}))
    return _TRANSLATOR.isolate_native_fields(Kind.SERVER, server)
