"""A Codex plugin, or a project's files for Codex."""

import posixpath
import re
from copy import replace
from functools import partial
from typing import Any

from portkit.adapters import InstallPaths
from portkit.fields import Fields
from portkit.model import Component, Kind, Plugin
from portkit.model.paths import SKILL_POLICY
from portkit.model.values import as_list, as_mapping, omit_keys
from portkit.read.builder import PluginBuilder
from portkit.read.components import create_component
from portkit.read.directory import SourceDirectory, parse_config
from portkit.read.instructions import add_instruction_files
from portkit.read.native_hooks import add_native_hooks
from portkit.read.native_servers import anchor_server_paths, unwrap_shell_command
from portkit.read.normalize import create_slug
from portkit.read.overrides import add_overrides
from portkit.read.recovery import recover_source
from portkit.read.scalars import parse_boolean
from portkit.read.scan import report_excluded_paths
from portkit.read.translation import PLUGIN_ROOT, READ_ONLY_TOOLS, Translator

_TRANSLATOR = Translator("codex")
_GENERATED_POLICY = b"policy:\n  allow_implicit_invocation: false\n"
_PORTABLE_INTERFACE_KEYS = frozenset(("displayName", "category"))
_VARIABLE_NAME = re.compile(r"\$\{(\w+)")


def read_plugin(directory: SourceDirectory, manifest: Fields, entry: Fields | None) -> Plugin:
    interface = as_mapping(manifest.get("interface"))
    data = dict(manifest) | {key: value for key, value in interface.items() if key in _PORTABLE_INTERFACE_KEYS}
    if interface.keys() <= _PORTABLE_INTERFACE_KEYS:
        data.pop("interface", None)
    entry = entry and entry.replace_data(omit_keys(entry, "policy"))
    builder = PluginBuilder(directory, _TRANSLATOR.translate_manifest(manifest.replace_data(data)), entry)
    builder.add_toml(Kind.AGENT, "agents", _translate_agent)
    builder.add_markdown(Kind.COMMAND, builder.get_search_paths("commands", ["commands"]))
    for config in builder.consume_configs("hooks", [] if "hooks" in builder.manifest else ["hooks/hooks.json"]):
        add_native_hooks(builder, config, _TRANSLATOR)
    for config in builder.consume_configs("mcpServers", [] if "mcpServers" in builder.manifest else [".mcp.json"]):
        builder.add_servers(config, partial(_translate_server, builder))
    builder.add_skills(builder.get_search_paths("skills", ["skills"]), any_depth=True)
    builder.update_components(partial(_apply_skill_policy, builder))
    if not builder.metadata:
        builder.update_components(_preserve_skill_name)
    elif builder.metadata.get_names(Kind.RULE):
        builder.remove_files("AGENTS.md")  # It is a copy of the rules in the bridge configuration.
    recover_source(builder, _TRANSLATOR)
    return builder.build_plugin()


def add_project_components(builder: PluginBuilder, paths: InstallPaths) -> None:
    settings = builder.consume_settings(paths.servers, "mcp_servers", "hooks", "agents")
    _add_agent_tables(builder, settings["agents"], posixpath.dirname(paths.servers))
    builder.add_toml(Kind.AGENT, paths.agents, _translate_agent)
    builder.add_markdown(Kind.COMMAND, [".codex/prompts"])
    add_instruction_files(builder, [paths.rules])
    builder.update_components(partial(_apply_skill_policy, builder))
    if config := builder.consume_config(paths.hooks):
        add_native_hooks(builder, config, _TRANSLATOR)
    builder.add_servers(settings["mcp_servers"], partial(_translate_server, builder))
    add_native_hooks(builder, settings["hooks"].replace_data(omit_keys(settings["hooks"], "state")), _TRANSLATOR)


def _add_agent_tables(builder: PluginBuilder, tables: Fields, config_directory: str) -> None:
    """Add each `[agents.NAME]`, merged with its `config_file`. The other keys of `[agents]` are limits."""
    for name, table in tables.items():
        if not isinstance(table, dict):
            continue
        fields = tables.get_child(name)
        data = {"name": name} | omit_keys(table, "config_file")
        if "config_file" in table:
            path = posixpath.normpath(posixpath.join(config_directory, str(table["config_file"])))
            if path in builder.source_files:  # Several agents may share one file.
                builder.set_file(path, builder.source_files[path])
            if (config := builder.consume_config(path)) is None:
                report_excluded_paths(builder.directory, [path], f"the agent {name}, whose `config_file` is not read")
                continue
            data |= config.data
        data, body = _translate_agent(Kind.AGENT, fields.replace_data(data), "")
        path = f"agents/{create_slug(name) or 'agent'}.md"
        builder.add_component(create_component(Kind.AGENT, path, fields.replace_data(data), body, builder.report))


def _translate_agent(kind: Kind, fields: Fields, body: str) -> tuple[dict[str, Any], str]:
    body_key = _TRANSLATOR.formats[kind].body_key
    data = _TRANSLATOR.rename_fields(kind, omit_keys(fields, body_key))
    if data.get("sandbox_mode") == "read-only":
        data["tools"] = list(READ_ONLY_TOOLS)
    if data.get("effort") not in (None, *_TRANSLATOR.formats[kind].accepted_values["effort"]):
        data = add_overrides(omit_keys(data, "effort"), _TRANSLATOR.target, {"model_reasoning_effort": data["effort"]})
    return _TRANSLATOR.isolate_native_fields(kind, data, "skills", "hooks"), str(fields.get(body_key, ""))


def _preserve_skill_name(skill: Component) -> Component:
    """Codex lists a skill by its `name`, and most clients by its directory."""
    if skill.kind is not Kind.SKILL or skill.fields.get("name", skill.name) == skill.name:
        return skill
    data = add_overrides(skill.fields, _TRANSLATOR.target, {"name": skill.fields["name"]})
    return replace(skill, fields=skill.fields.replace_data(data))


def _apply_skill_policy(builder: PluginBuilder, skill: Component) -> Component:
    """Translate `allow_implicit_invocation` in the skill's policy file to `disable-model-invocation`."""
    path = f"skills/{skill.name}/{SKILL_POLICY}"
    if skill.kind is Kind.SKILL and (file := builder.files.get(path)):
        if file.data == _GENERATED_POLICY:
            builder.remove_files(path)
        with builder.collect_errors():
            policy = as_mapping(
                parse_config(file.data, builder.directory.get_display_path(path), builder.report).get("policy")
            )
            if parse_boolean(policy.get("allow_implicit_invocation")) is False:
                return replace(skill, fields=skill.fields.merge_data({"disable-model-invocation": True}))
    return skill


def _translate_server(builder: PluginBuilder, native_server: dict[str, Any]) -> dict[str, Any]:
    server = unwrap_shell_command(dict(native_server))
    if headers := _extract_headers(server):
        server["headers"] = headers
    if forwarded_names := [str(name) for name in as_list(server.pop("env_vars", []))]:
        used_names = set(_VARIABLE_NAME.findall(str(server)))
        forwarded = {name: f"${{{name}}}" for name in forwarded_names if name not in used_names}
        if env := as_mapping(server.get("env")) | forwarded:
            server["env"] = _sort_by_first_variable(env, forwarded_names)
    starts_in_plugin = server.get("cwd") in (".", "./") and not builder.is_project  # Elsewhere, `.` is the project.
    if starts_in_plugin and PLUGIN_ROOT in str(anchored := anchor_server_paths(builder, server, "")):
        server = omit_keys(anchored, "cwd")
    is_portable = builder.is_project or str(server.get("cwd")).startswith("${")
    return _TRANSLATOR.isolate_native_fields(Kind.SERVER, server, *([] if is_portable else ["cwd"]))


def _extract_headers(server: dict[str, Any]) -> dict[str, Any]:
    """Remove Codex's three header settings from `server`, and merge them in the order in which it has them."""
    headers: dict[str, Any] = {}
    for key in list(server):
        if key == "http_headers":
            headers = headers | omit_keys(as_mapping(server.pop(key)), *headers)
        elif key == "env_http_headers":
            headers |= {header: f"${{{name}}}" for header, name in as_mapping(server.pop(key)).items()}
        elif key == "bearer_token_env_var" and (name := server.pop(key)):
            headers["Authorization"] = f"Bearer ${{{name}}}"
    return headers


def _sort_by_first_variable(env: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """Order `env` so that a build lists `env_vars` in the order of `names` again."""
    indexes = {name: index for index, name in enumerate(names)}

    def get_index(key: str) -> int:
        return next((indexes[name] for name in _VARIABLE_NAME.findall(str(env[key])) if name in indexes), -1)

    return {key: env[key] for key in sorted(env, key=get_index)}
