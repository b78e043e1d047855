"""A project's files for OpenCode, or a bundle that portkit built for it. OpenCode has no plugin layout.

A fork of OpenCode passes its own `translator`.
"""

import posixpath
import re
from bisect import bisect_left, bisect_right
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from portkit.adapters import InstallPaths
from portkit.content import File
from portkit.fields import Fields
from portkit.formats.tool_guard import SUBAGENT_PREFIX, parse_allow_lists
from portkit.model import Kind, Plugin
from portkit.model.values import as_mapping, omit_keys, rename_keys
from portkit.read.builder import PluginBuilder
from portkit.read.components import create_component
from portkit.read.directory import SourceDirectory, decode_source_text
from portkit.read.imports import read_public_file
from portkit.read.instructions import add_instruction_files
from portkit.read.modules import create_package_builder
from portkit.read.native_servers import add_language_servers, unwrap_shell_command
from portkit.read.normalize import create_slug
from portkit.read.overrides import add_overrides
from portkit.read.recovery import recover_source
from portkit.read.scalars import parse_boolean
from portkit.read.scan import EXCLUDED_FILE, report_excluded_paths
from portkit.read.translation import PLUGIN_ROOT, Translator

_OPENCODE = Translator("opencode")


def read_plugin(directory: SourceDirectory, manifest: Fields, entry: Fields | None) -> Plugin:
    builder = create_package_builder(directory, manifest, entry, _OPENCODE, "main")
    allow_lists = _read_allow_lists(builder.files.get(str(manifest.get("main"))))
    builder.remove_files(str(manifest.get("main")))
    _add_markdown(_OPENCODE, builder, ["agents"], ["commands"], allow_lists)
    _add_settings(_OPENCODE, builder, "opencode.json")
    builder.add_skills(["skills"])
    recover_source(builder, _OPENCODE)
    return builder.build_plugin()


def add_project_components(builder: PluginBuilder, paths: InstallPaths, translator: Translator = _OPENCODE) -> None:
    agents, commands = ([path, path.removesuffix("s")] for path in (paths.agents, paths.commands))
    _add_markdown(translator, builder, agents, commands, {})
    add_instruction_files(builder, ["AGENTS.md"])
    for path in (paths.settings, f"{paths.settings}c", *translator.adapter.detection.extra_project_paths):
        _add_settings(translator, builder, path)
    script_pattern = rf"{re.escape(translator.adapter.project_directory)}/plugins?/[^/]+\.[jt]s"
    scripts = [path for path in builder.files if re.fullmatch(script_pattern, path)]
    report_excluded_paths(
        builder.directory, scripts, f"{translator.adapter.title}'s JavaScript plugins cannot become hooks"
    )
    builder.remove_files(*scripts)


def _read_allow_lists(script: File | None) -> dict[str, list[str]]:
    with suppress(ValueError, TypeError):  # An edited script leaves only the agents' `permission`.
        return parse_allow_lists(script.data.decode() if script else "")
    return {}


def _add_markdown(
    translator: Translator,
    builder: PluginBuilder,
    agents: list[str],
    commands: list[str],
    allow_lists: dict[str, list[str]],
) -> None:
    builder.add_markdown(Kind.AGENT, agents, partial(_translate_agent, translator, builder, allow_lists))
    builder.add_markdown(Kind.COMMAND, commands, partial(_translate_command, translator, builder))


def _add_settings(translator: Translator, builder: PluginBuilder, settings_path: str) -> None:
    settings = builder.consume_settings(settings_path, "mcp", "instructions", "lsp", "agent", "command")
    _add_inline_components(translator, builder, Kind.AGENT, settings["agent"], settings_path)
    _add_inline_components(translator, builder, Kind.COMMAND, settings["command"], settings_path)
    server_format = translator.adapter.language_servers
    if server_format and not (".lsp.json" in builder.files or builder.metadata):  # A bundle has the original.
        add_language_servers(builder, settings["lsp"].data, server_format)
    builder.add_servers(settings["mcp"], partial(_translate_server, translator))
    globs = [str(glob).removeprefix(f"{PLUGIN_ROOT}/") for glob in settings["instructions"].values()]
    sorted_paths = sorted({*builder.source_files, *builder.files}) if globs else []
    paths_by_glob = {glob: _match_glob(glob, sorted_paths) for glob in globs}
    add_instruction_files(builder, [path for paths in paths_by_glob.values() for path in paths])
    unmatched_globs = [glob for glob, paths in paths_by_glob.items() if not paths]
    reason = f"`instructions` from outside {translator.adapter.title}'s directory"
    report_excluded_paths(builder.directory, unmatched_globs, reason, "copy them into rules/")


def _add_inline_components(
    translator: Translator, builder: PluginBuilder, kind: Kind, table: Fields, settings_path: str
) -> None:
    """An entry without a prompt configures a built-in agent, or one that a Markdown file defines."""
    body_key = "prompt" if kind is Kind.AGENT else "template"
    translate = (
        partial(_translate_agent, translator, builder, {})
        if kind is Kind.AGENT
        else partial(_translate_command, translator, builder)
    )
    used_names = {component.name for component in builder.components if component.kind is kind}
    used_names.update(translator.adapter.builtin_agents if kind is Kind.AGENT else ())
    for name, entry in table.items():
        text = as_mapping(entry).get(body_key)
        is_new = name not in used_names
        body = _expand_file_references(builder, text, settings_path) if is_new and isinstance(text, str) else None
        if body is None:
            message, hint = "excluded: it is not a complete definition", "keep it in this file"
            builder.report.add(EXCLUDED_FILE, table.get_location(name), message, hint, subject=f"{kind} {name}")
            continue
        fields = table.get_child(name)
        data, body = translate(kind, fields.replace_data(omit_keys(entry, body_key)), body.rstrip("\n") + "\n")
        path = f"{kind}s/{'/'.join(create_slug(segment) or kind for segment in name.split('/'))}.md"
        builder.add_component(create_component(kind, path, fields.replace_data(data), body, builder.report))


def _expand_file_references(builder: PluginBuilder, text: str, settings_path: str) -> str | None:
    """Replace each `{file:PATH}`. Return None if a file is missing, private or outside the project."""
    parts = re.split(r"\{file:([^{}]+)\}", text)
    for index in range(1, len(parts), 2):
        path = posixpath.normpath(posixpath.join(posixpath.dirname(settings_path), parts[index]))
        if not (file := read_public_file(builder.directory, path)):
            return None
        parts[index] = decode_source_text(file.data, builder.directory.get_display_path(path)).strip()
    return "".join(parts)


def _match_glob(glob: str, sorted_paths: list[str]) -> list[str]:
    """Test only the paths that start with the literal prefix of `glob`."""
    prefix = re.split(r"[*?[]", glob, maxsplit=1)[0]
    start, end = (
        find(sorted_paths, prefix, key=lambda path: path[: len(prefix)]) for find in (bisect_left, bisect_right)
    )
    return [path for path in sorted_paths[start:end] if fnmatchcase(path, glob)]


def _translate_agent(
    translator: Translator,
    builder: PluginBuilder,
    allow_lists: dict[str, list[str]],
    kind: Kind,
    fields: Fields,
    body: str,
) -> tuple[dict[str, Any], str]:
    data = translator.rename_fields(kind, fields)
    tool_flags = {tool: bool(parse_boolean(flag)) for tool, flag in as_mapping(data.get("tools")).items()}
    permissions: dict[str, Any] = {tool: "allow" if is_enabled else "deny" for tool, is_enabled in tool_flags.items()}
    permission = data.get("permission", {})
    permissions |= permission if isinstance(permission, dict) else {"*": permission}
    if tool_flags:
        data["tools"] = tool_flags
    if data.get("effort") not in (None, "low", "medium", "high"):
        data = add_overrides(omit_keys(data, "effort"), translator.target, {"reasoningEffort": data["effort"]})
    data = translator.isolate_native_fields(kind, data, "color", *(["tools"] if tool_flags else []))
    if (listed := allow_lists.get(data.get("name") or PurePosixPath(fields.path).stem)) is not None:
        data["tools"] = _translate_allow_list(translator, listed)
    elif builder.metadata and permissions and all(key != "*" and rule == "deny" for key, rule in permissions.items()):
        data["disallowedTools"] = _translate_tool_names(
            translator, [*permissions, *(["write"] if "edit" in permissions else [])]
        )
    elif "deny" in str(permissions):
        tools = translator.adapter.tools
        data["tools"] = [tool for tool, native_names in tools.items() if _is_allowed(native_names[0], permissions)]
    return data, body


def _translate_allow_list(translator: Translator, entries: list[str]) -> list[str]:
    subagents = [entry.removeprefix(SUBAGENT_PREFIX) for entry in entries if entry.startswith(SUBAGENT_PREFIX)]
    tools = [entry for entry in entries if entry != "apply_patch" and not entry.startswith(SUBAGENT_PREFIX)]
    return _translate_tool_names(translator, tools) + ([f"Agent({', '.join(subagents)})"] if subagents else [])


def _translate_tool_names(translator: Translator, native_names: list[str]) -> list[str]:
    return list(translator.translate_tools({"tools": native_names})["tools"])


def _is_allowed(tool: str, permissions: dict[str, Any]) -> bool:
    """The last matching pattern wins. A tool that is denied for some arguments counts as denied."""
    names = (tool, "edit") if tool == "write" else (tool,)
    actions = [action for glob, action in permissions.items() if any(fnmatchcase(name, glob) for name in names)]
    action = actions[-1] if actions else "allow"
    return "deny" not in action.values() if isinstance(action, dict) else action != "deny"


def _translate_command(
    translator: Translator, builder: PluginBuilder, kind: Kind, fields: Fields, body: str
) -> tuple[dict[str, Any], str]:
    if not builder.metadata:  # OpenCode numbers arguments from one, and Claude Code from zero.
        body = re.sub(r"\$([1-9])(?!\w|[.,]\d)", lambda match: f"${int(match[1]) - 1}", body)
    return translator.isolate_native_fields(kind, fields, "agent"), body


def _translate_server(translator: Translator, native_server: dict[str, Any]) -> dict[str, Any]:
    server = rename_keys(omit_keys(native_server, "type"), {"environment": "env"})
    if server.get("enabled") is True:
        del server["enabled"]
    if isinstance(words := server.get("command"), list) and words:
        server |= {"command": words[0]} | ({"args": words[1:]} if words[1:] else {})
    server = translator.translate_server(unwrap_shell_command(server))
    return translator.isolate_native_fields(Kind.SERVER, server)
