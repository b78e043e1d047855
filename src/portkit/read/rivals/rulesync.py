"""A rulesync project."""

from functools import partial
from typing import Any

from portkit.fields import Fields
from portkit.model import Kind, Plugin
from portkit.model.schemas import get_known_keys
from portkit.model.values import as_list, as_mapping, omit_keys, rename_keys
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory
from portkit.read.hooks import create_group
from portkit.read.overrides import add_overrides
from portkit.read.rivals import common
from portkit.read.scan import EXCLUDED_FILE

_EVENT_NAMES = frozendict(beforeSubmitPrompt="UserPromptSubmit")
_SERVER_KEYS = frozendict(transport="type", httpUrl="url", enabledTools="allowedTools", disabledTools="disallowedTools")
_TOOL_NAMES = frozendict(webfetch="WebFetch", websearch="WebSearch", notebookedit="NotebookEdit")


def read_project(directory: SourceDirectory) -> Plugin:
    builder = common.create_builder(directory, ".rulesync")
    excluded_paths: set[str] = set()
    translate = partial(_translate_component, builder, excluded_paths)
    for kind, name in {Kind.RULE: "rules", Kind.AGENT: "subagents", Kind.COMMAND: "commands"}.items():
        builder.add_markdown(kind, [f".rulesync/{name}"], translate)
    common.move_skills(builder, ".rulesync/skills", translate)
    for suffix in ("json", "jsonc"):
        for name in ("mcp", ".mcp"):
            servers = builder.consume_settings(f".rulesync/{name}.{suffix}", "mcpServers")["mcpServers"]
            _add_servers(builder, servers)
        hooks = builder.consume_settings(f".rulesync/hooks.{suffix}", "version", "hooks", "claudecode")
        _add_hooks(builder, hooks["hooks"], {})
        if isinstance(hooks["claudecode"].get("hooks"), dict):
            _add_hooks(builder, hooks["claudecode"].get_child("hooks"), {"targets": ["claude"]})
        permissions = builder.consume_settings(f".rulesync/permissions.{suffix}", "permission")["permission"]
        builder.add_permissions(permissions.replace_data(_translate_permissions(permissions)))
    return common.build_plugin(builder, excluded_paths)


def _translate_component(
    builder: PluginBuilder, excluded_paths: set[str], kind: Kind, fields: Fields, body: str
) -> tuple[dict[str, Any], str]:
    """Claude Code's block has the portable fields. Another client's block becomes its `overrides`."""
    blocks = {key: value for key, value in fields.items() if isinstance(value, dict) and common.find_target(key)}
    data = _translate_targets(omit_keys(fields, *blocks)) | blocks.pop("claudecode", {})
    if kind is Kind.RULE:
        data = _translate_scope(data)
        generated_keys = ("globs", "description", *([] if "paths" in data else ["alwaysApply"]))
        blocks = {client: omit_keys(block, *generated_keys) for client, block in blocks.items()}
    if is_personal := data.pop("localRoot", False):
        builder.report.add(EXCLUDED_FILE, fields.get_location(), "excluded: it is personal")
    if is_personal or not common.check_enabled(builder, fields.get_location(), data):
        excluded_paths.add(fields.path)
        return {}, body
    data = common.select_keys(builder, fields.get_location(), data, tuple(get_known_keys(kind)))
    for client, block in blocks.items():
        data = add_overrides(data, common.find_target(client) or client, block)
    return data, body.lstrip("\n")


def _translate_scope(data: dict[str, Any]) -> dict[str, Any]:
    scope = {} if data.get("root") else common.translate_globs(data.get("paths") or data.get("globs"))
    if directory := as_mapping(data.get("agentsmd")).get("subprojectPath"):
        directory = str(directory).removeprefix("./").rstrip("/")
        scope = {"paths": [f"{directory}/**"]} if "/." in f"/{directory}" else {"directory": directory}
    return omit_keys(data, "root", "globs", "paths", "agentsmd") | scope


def _translate_targets(data: dict[str, Any]) -> dict[str, Any]:
    clients = as_list(data.get("targets", ["*"]))
    return omit_keys(data, "targets") | ({} if "*" in clients else {"targets": common.translate_targets(clients)})


def _add_servers(builder: PluginBuilder, servers: Fields) -> None:
    excluded_names = [
        name
        for name, server in servers.items()
        if not common.check_enabled(builder, servers.get_location(name), _translate_targets(as_mapping(server)), name)
    ]
    builder.add_servers(servers.replace_data(omit_keys(servers, *excluded_names)), _translate_server)


def _translate_server(server: dict[str, Any]) -> dict[str, Any]:
    return rename_keys(omit_keys(_translate_targets(server), "description", "enabled", "disabled"), _SERVER_KEYS)


def _add_hooks(builder: PluginBuilder, events: Fields, group_fields: dict[str, Any]) -> None:
    groups = {
        _EVENT_NAMES.get(event, event[:1].upper() + event[1:]): [
            create_group(handler) | group_fields if isinstance(handler, dict) else handler
            for handler in as_list(handlers)
        ]
        for event, handlers in events.items()
    }
    builder.add_hooks(events.replace_data(groups))


def _translate_permissions(decisions_by_tool: Fields) -> dict[str, list[str]]:
    rules: dict[str, list[str]] = {}
    for name, decisions in decisions_by_tool.items():
        tool = name if name.startswith("mcp__") else _TOOL_NAMES.get(name, name.capitalize())
        for pattern, decision in (decisions if isinstance(decisions, dict) else {"*": decisions}).items():
            rules.setdefault(str(decision), []).append(tool if pattern == "*" else f"{tool}({pattern})")
    return rules
