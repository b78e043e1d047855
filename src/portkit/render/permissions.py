"""Render permissions.yaml: as the client's own policy where that is exact, and as a bridge feature for the rest."""

import json
import re
from collections.abc import Iterator
from string import Template

from portkit.adapters import InstallMethod
from portkit.bridge.features.permissions import list_covered_tools
from portkit.bridge.features.permissions_search import SEARCH_TIMEOUT_SECONDS
from portkit.bridge.protocols import ASK_BLOCKS, load_protocol_adapter
from portkit.formats import emit
from portkit.model import BaseComponent, Kind
from portkit.model.paths import PERMISSIONS_FILE
from portkit.model.permissions import PermissionRule
from portkit.render.artifacts import DroppedField, OutputFile, Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.hooks.feature import Feature, Subscription
from portkit.render.names import list_claude_server_names
from portkit.render.output import Entry

_RESTRICTIONS = ("deny", "ask")
_COMMAND_PREFIX = r"([\w./=@+-]+(?: [\w./=@+-]+)*)[: ]\*"


def render_permissions(context: RenderContext) -> Rendering:
    """Yield the native policy, and report each rule that neither it nor the bridge carries."""
    permissions, is_bundle = context.plugin.permissions, context.install_context.install_method is InstallMethod.BUNDLE
    if is_bundle:  # An import reads it back.
        yield OutputFile(context.join_root(PERMISSIONS_FILE), emit.format_json(permissions.data))
    if _has_native_settings(context):
        yield from _render_settings(context)
        return
    if rules := [text for decision in _RESTRICTIONS for text in _format_command_rules(context, decision).values()]:
        yield OutputFile(context.method.command_policy, "\n".join(rules), permissions.get_location())
    owner = BaseComponent(Kind.PLUGIN, context.plugin.name, permissions)
    if permissions.get("allow"):
        reason = "needs consent, so no bundle has it" if is_bundle else "has no exact counterpart"
        yield DroppedField(owner, "allow", f"{reason}; the client prompts for those calls as it did before")
    for decision in _RESTRICTIONS:
        yield from _classify_rules(owner, decision, context)


def plan_permissions(context: RenderContext) -> Rendering[Feature | None]:
    """The bridge also evaluates the rules of a command policy, which misses wrappers and nested shells."""
    yield from ()
    settings = {decision: context.plugin.permissions.get(decision, []) for decision in _RESTRICTIONS}
    tools = {tool for decision, rules in settings.items() for rule in rules for tool in _list_tools(rule, decision)}
    if not tools or _has_native_settings(context):
        return None
    settings["native_ask"] = [PermissionRule.parse_entry(rule).scope for rule in _format_command_rules(context, "ask")]
    subscription = Subscription("PreToolUse", sorted(tools), 2 * SEARCH_TIMEOUT_SECONDS, is_guard=True)
    return Feature("permissions", settings, [subscription])


def _has_native_settings(context: RenderContext) -> bool:
    is_bundle = context.install_context.install_method is InstallMethod.BUNDLE
    return bool(context.adapter.permissions.settings_key and context.method.settings) and not is_bundle


def _render_settings(context: RenderContext) -> Iterator[Entry]:
    for decision, rules in context.plugin.permissions.items():
        for rule in dict.fromkeys(_resolve_rule(rule, context) for rule in rules):
            yield Entry(
                context.method.settings, (context.adapter.permissions.settings_key, decision), rule, append=True
            )


def _resolve_rule(text: str, context: RenderContext) -> str:
    """Name the plugin's own components as the client does."""
    (tool, scope), plugin_name = PermissionRule.parse_entry(text), context.plugin.name
    if plugin_tool := context.split_mcp_tool(tool):
        namespaced, standalone = list_claude_server_names(plugin_name, context.get_name(plugin_tool[0]))
        return f"mcp__{namespaced if context.method.namespaced else standalone}{plugin_tool[1]}"
    if scope and tool in ("Agent", "Skill"):
        name = scope.removeprefix(f"{plugin_name}:")
        kinds = [Kind.AGENT] if tool == "Agent" else [Kind.SKILL, Kind.COMMAND]
        if kind := next((kind for kind in kinds if (kind, name) in context.names.effective), None):
            return f"{tool}({f'{plugin_name}:' * context.method.namespaced}{context.resolve_name(kind, name)})"
    is_user_scope = context.install_context.install_method is InstallMethod.USER
    if scope and tool in ("Read", "Edit") and is_user_scope and re.match("/[^/]", scope):
        return f"{tool}(.{scope})"  # In the user's settings, `/` would be the directory of that file.
    return text


def _format_command_rules(context: RenderContext, decision: str) -> dict[str, str]:
    """Map each rule that is a literal command prefix to its text in the client's command policy."""
    template = context.adapter.permissions.command_rules.get(decision)
    if not template or not context.method.command_policy:
        return {}
    return {
        rule: Template(template).substitute(prefix=json.dumps(match[1]), words=json.dumps(match[1].split()))
        for rule in context.plugin.permissions.get(decision, ())
        if (match := re.fullmatch(rf"Bash\({_COMMAND_PREFIX}\)", rule, re.ASCII))
    }


def _list_tools(rule: str, decision: str) -> list[str]:
    tool, scope = PermissionRule.parse_entry(rule)
    if tool.startswith("mcp__"):
        return ["mcp__*"]
    return [*list_covered_tools(tool, scope, decision), *(["Bash"] if scope and tool in ("Read", "Edit") else [])]


def _classify_rules(owner: BaseComponent, decision: str, context: RenderContext) -> Rendering:
    native_rules, rules = _format_command_rules(context, decision), owner.fields.get(decision, ())
    lost = [rule for rule in rules if not _is_observed(PermissionRule.parse_entry(rule).tool, context)]
    for rule in lost:
        reason = "holds only for a literal command" if rule in native_rules else "is not enforced"
        # Consent is recorded by field, so each rule is one.
        yield Weakened(owner, f"`{rule}` {reason}: hooks see no such call", f"{decision} {rule}", is_restriction=True)
    bridged = ", ".join(f"`{rule}`" for rule in rules if rule not in lost and rule not in native_rules)
    is_asked = decision == "ask" and bridged
    if is_asked and ASK_BLOCKS in load_protocol_adapter(context.adapter.name).CAPABILITIES.limitations:
        yield Weakened(owner, f"a hook cannot prompt the user, so `ask` blocks {bridged}", decision)


def _is_observed(tool: str, context: RenderContext) -> bool:
    """Whether the client passes the calls of `tool` to the bridge."""
    adapter = context.adapter
    if "PreToolUse" not in adapter.events:
        return False
    if tool.startswith("mcp__"):
        return bool(adapter.mcp_tool)
    capabilities = load_protocol_adapter(adapter.name).CAPABILITIES
    observed = {name for names in capabilities.tools.values() for name in names}
    return tool in observed or (tool in adapter.tools and not capabilities.all_tools)
