"""A Gemini CLI extension, or a project's files for Gemini CLI."""

import re
from functools import partial
from typing import Any

from portkit.adapters import InstallPaths
from portkit.fields import Fields
from portkit.model import Kind, Plugin
from portkit.model.values import as_list, map_strings, omit_keys, rename_keys
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory
from portkit.read.instructions import add_instruction_files
from portkit.read.native_hooks import add_native_hooks
from portkit.read.native_servers import anchor_paths_to_cwd
from portkit.read.recovery import recover_source
from portkit.read.translation import PLUGIN_ROOT, Translator, escape_positional_arguments

PATH_ALIASES = frozendict({"${/}": "/", "${pathSeparator}": "/", "${workspacePath}": "${CLAUDE_PROJECT_DIR}"})

_TRANSLATOR = Translator("gemini", aliases=PATH_ALIASES)
_HOOK_TRANSLATOR = Translator("gemini", aliases={"${/}": "/"})
_INJECTION = re.compile(
    r"!\{(?P<command>(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})++)\}|@\{(?P<path>[^{}\s]+\.\w+)\}",
)


def read_plugin(directory: SourceDirectory, manifest: Fields, entry: Fields | None) -> Plugin:
    fields = _TRANSLATOR.translate_manifest(manifest.replace_data(omit_keys(manifest, "contextFileName")), "settings")
    builder = PluginBuilder(directory, fields, entry)
    builder.add_markdown(Kind.AGENT, ["agents"], _translate_component)
    builder.add_toml(Kind.COMMAND, "commands", partial(_translate_command, builder))
    context_files = list_context_files(builder, manifest, ["GEMINI.md"])
    add_instruction_files(builder, context_files, partial(_translate_instructions, builder))
    if config := builder.consume_config("hooks/hooks.json"):
        add_native_hooks(builder, config, _HOOK_TRANSLATOR)
    for config in builder.consume_configs("mcpServers", []):
        builder.add_servers(config, partial(translate_server, builder))
    builder.add_skills(["skills"], _translate_component)
    recover_source(builder, _TRANSLATOR)
    return builder.build_plugin()


def add_project_components(builder: PluginBuilder, paths: InstallPaths) -> None:
    builder.add_markdown(Kind.AGENT, [paths.agents], _translate_component)
    builder.add_toml(Kind.COMMAND, paths.commands, partial(_translate_command, builder))
    add_instruction_files(builder, [paths.rules], partial(_translate_instructions, builder))
    settings = builder.consume_settings(paths.settings, "hooks", "mcpServers")
    add_native_hooks(builder, settings["hooks"], _HOOK_TRANSLATOR)
    builder.add_servers(settings["mcpServers"], partial(translate_server, builder))


def list_context_files(builder: PluginBuilder, manifest: Fields, defaults: list[str]) -> list[str]:
    if not manifest.get("contextFileName"):
        return defaults
    declared_paths = map(str, _TRANSLATOR.replace_placeholders(as_list(manifest["contextFileName"])))
    return [path for each in declared_paths if (path := builder.resolve_path(each, manifest, "contextFileName"))]


def _translate_component(kind: Kind, fields: Fields, body: str) -> tuple[dict[str, Any], str]:
    data = dict(fields)
    if kind is Kind.AGENT:
        if data.get("kind") == "remote":  # It has no prompt, so in other clients it would be an agent with every tool.
            data["targets"] = [_TRANSLATOR.target]
        data = _TRANSLATOR.translate_agent(data)
    return data, _TRANSLATOR.replace_placeholders(body)


def _replace_installed_root(builder: PluginBuilder, text: str) -> str:
    name = re.escape(builder.manifest["name"])
    return re.sub(rf"(?:\$HOME|~)/\.gemini/extensions/{name}(?![\w-])", PLUGIN_ROOT, text)


def _translate_instructions(builder: PluginBuilder, text: str) -> str:
    return unescape_imports(_replace_installed_root(builder, text))


def unescape_imports(text: str) -> str:
    return re.sub(r"(?<!\S)\\@(?=[A-Za-z./])", "@", text)


def _translate_command(builder: PluginBuilder, kind: Kind, fields: Fields, body: str) -> tuple[dict[str, Any], str]:
    body = translate_command_prompt(builder, _replace_installed_root(builder, str(fields.get("prompt", ""))))
    return _TRANSLATOR.isolate_native_fields(kind, omit_keys(fields, "prompt")), body


def translate_command_prompt(builder: PluginBuilder, prompt: str) -> str:
    prompt = prompt.replace("$ARGUMENTS", "\\$ARGUMENTS")
    if not builder.metadata:  # In a bundle, `recover_source` knows which of them are placeholders.
        prompt = escape_positional_arguments(prompt)
    return _INJECTION.sub(_translate_injection, prompt).replace("{{args}}", "$ARGUMENTS")


def _translate_injection(match: re.Match[str]) -> str:
    if not (command := match["command"]):
        return f"@{match['path']}"
    if "{{args}}" in command:  # Gemini CLI quotes the arguments. Claude Code would insert them as shell code.
        return f"(run `{command}` for this)"
    if "\n" in command or "`" in command:
        return f"```!\n{command}\n```"
    needs_space = bool(match.string[match.start() - 1 : match.start()].strip())
    return " " * needs_space + f"!`{command}`"


def translate_server(
    builder: PluginBuilder, native_server: dict[str, Any], translator: Translator = _TRANSLATOR
) -> dict[str, Any]:
    server = translator.translate_server(rename_keys(native_server, {"httpUrl": "url"}))
    server = map_strings(server, lambda text: re.sub(r"\$([A-Za-z_]\w*)", r"${\1}", text))
    return translator.isolate_native_fields(Kind.SERVER, anchor_paths_to_cwd(builder, server), "oauth")
