"""Determine the events and tools that the bridge must be started for, and build one command per event."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from copy import replace
from typing import NamedTuple

from msgspec import Struct

from portkit.bridge.calls import list_runnable_hooks
from portkit.bridge.handlers import get_timeout_seconds, is_async
from portkit.bridge.main import CALLS_TIMEOUT_SECONDS, build_failure_response
from portkit.bridge.matching import TOOL_EVENTS, applies_to_tool, compile_matcher, parse_condition, parse_exact_names
from portkit.bridge.protocols import HookCapabilities, load_protocol_adapter
from portkit.bridge.restrictions import is_tool_granted
from portkit.bridge.rules import FILE_ACCESS_TOOLS
from portkit.model import Component, Hook
from portkit.render.artifacts import Dropped, Rendering
from portkit.render.context import RenderContext
from portkit.render.hooks.commands import FAILURE_HINT, BridgeCommand
from portkit.render.hooks.config import (
    Json,
    build_handler,
    build_hook_entry,
    build_name_mappings,
    build_restriction_entries,
    build_rule_entries,
    render_bridge_files,
)
from portkit.render.hooks.feature import Feature
from portkit.render.hooks.frontmatter import assign_records_to_owner, parse_frontmatter_hooks, plan_agent_hooks
from portkit.render.hooks.planners import list_planners
from portkit.render.hooks.support import classify_hook, classify_restriction, describe_escaped_rules
lazy from portkit.render.hooks.emulation import plan_hook_features
lazy from portkit.render.unhooked_tools import list_enabled_tools

_STARTUP_SECONDS = 10
_ANY_TOOL = ".*"


class Registration(NamedTuple):
    """One handler for the client's config. `timeout` is in seconds. A guard is registered to fail closed."""

    event: str
    matcher: str | None
    command: str
    timeout: int
    is_guard: bool
    batch_index: int = 0
    powershell_command: str = ""


class _Listener(Struct, frozen=True):
    """A reason to start the bridge on a client's event. `tool_patterns` is None if it does not filter by tool."""

    event: str
    tool_patterns: list[str] | None
    batch_index: int = 0
    timeout: float = 0
    is_guard: bool = False


def render_bridge(
    context: RenderContext,
    hooks: Sequence[Hook] = (),
    rules: Sequence[Component] = (),
    agents: Sequence[Component] = (),
) -> Rendering[list[Registration]]:
    """Render a bridge that runs `hooks`, sends `rules` and enforces the tool restrictions of `agents`.

    Returns what the client's config must register. Yields the support records of hooks and agents, but not of rules.
    """
    agents = [agent for agent in agents if agent.permissions.is_restricted]
    features = yield from _plan_features(context)
    if not (hooks or rules or agents or features):
        return []
    config: Json = build_name_mappings(context, agents) | {"hooks": []}
    runnable_hooks = []
    for hook in hooks:
        if not hook.protocol:
            hook = replace(hook, fields=hook.fields.replace_data(build_handler(hook, context)))
            is_runnable = yield from classify_hook(hook, context, config)
            config["hooks"].append(build_hook_entry(hook, is_runnable=is_runnable))
            runnable_hooks += [hook] * is_runnable
    for feature in features:
        for owner in feature.hook_owners:
            runnable_hooks += yield from _render_frontmatter_hooks(owner, feature, context, config)
    features = plan_hook_features(runnable_hooks, context, config) + features if runnable_hooks else features
    config["features"] = {feature.name: feature.settings for feature in features if feature.name}
    config["rules"] = build_rule_entries(context, rules)
    yield from describe_escaped_rules(rules, context)
    config["limits"] = build_restriction_entries(context, agents)
    for agent in agents:
        yield from classify_restriction(agent, config)
    groups = _group_listeners(config, features)
    config["guarded"] = [group[0].event for group in groups if any(listener.is_guard for listener in group)]
    if context.adapter.unhooked_tools and (enabled_tools := list_enabled_tools(context)):
        config["unhooked_tools"] = enabled_tools
    if config["hooks"] or groups:
        yield from render_bridge_files(context, config, include_runtime=bool(groups))
    return [_build_registration(group, config, context) for group in groups]


def _render_frontmatter_hooks(
    owner: Component, feature: Feature, context: RenderContext, config: Json
) -> Rendering[list[Hook]]:
    """Return the runnable hooks. They are no components of the plugin, so each difference is reported for `owner`."""
    runnable_hooks = []
    for hook in parse_frontmatter_hooks(owner):
        if not isinstance(hook, Hook):
            yield hook
            continue
        records = list(classify_hook(hook, context, config))
        yield from assign_records_to_owner(records, hook, owner)
        is_runnable = not any(isinstance(record, Dropped) for record in records)
        scope = {"feature": feature.name, "owner": {"kind": owner.kind, "name": owner.name}}
        config["hooks"].append(build_hook_entry(hook, is_runnable=is_runnable) | scope)
        runnable_hooks += [hook] * is_runnable
    return runnable_hooks


def _plan_features(context: RenderContext) -> Rendering[list[Feature]]:
    features = [plan_agent_hooks(context)]
    for plan_feature in list_planners(context):
        features.append((yield from plan_feature(context)))
    return [feature for feature in features if feature]


def _group_listeners(config: Json, features: Sequence[Feature]) -> list[list[_Listener]]:
    groups: dict[tuple[str, int], list[_Listener]] = {}
    for listener in (
        *_listen_for_hooks(config),
        *_listen_for_rules(config),
        *_listen_for_restrictions(config),
        *_listen_for_features(config, features),
        *_listen_for_context(config, features),
    ):
        if listener.tool_patterns != []:
            groups.setdefault((listener.event, listener.batch_index), []).append(listener)
    return list(groups.values())


def _build_registration(group: list[_Listener], config: Json, context: RenderContext) -> Registration:
    event, batch_index = group[0].event, group[0].batch_index
    patterns = sorted({pattern for listener in group for pattern in listener.tool_patterns or [_ANY_TOOL]})
    matcher = None if _ANY_TOOL in patterns else f"^({'|'.join(patterns)})$"
    arguments = f"{config['target']} {event}{f' {batch_index}' if batch_index else ''}"
    fallback = json.dumps(build_failure_response(config, event, FAILURE_HINT), separators=(",", ":"))
    bridge_command = BridgeCommand(context.plugin.name, context.method.hook_plugin_root, arguments, fallback)
    hook_format, capabilities, is_guard = context.adapter.hooks, _get_capabilities(config), event in config["guarded"]
    assert hook_format
    command = bridge_command.format_command(hook_format, capabilities, is_guard=is_guard)
    powershell_command = "" if hook_format.powershell_key in ("", "command") else bridge_command.format_powershell()
    timeout = math.ceil(max(listener.timeout for listener in group)) + _STARTUP_SECONDS
    timeout = min(timeout, capabilities.timeouts.get(event, timeout))
    return Registration(event, matcher, command, timeout, is_guard, batch_index, powershell_command)


def _listen_for_hooks(config: Json) -> Iterator[_Listener]:
    known_tools = {tool for tools in config["tools"].values() for tool in tools}
    for hook in list_runnable_hooks(config):
        handler, matcher, event = hook["handler"], hook["matcher"], config["events"][hook["event"]]
        is_synchronous = not is_async(handler)
        timeout = get_timeout_seconds(handler) if is_synchronous else 0
        if hook["event"] not in TOOL_EVENTS:
            timeout += CALLS_TIMEOUT_SECONDS * _is_tool_event(event, config)
            yield replace(_create_listener(hook["event"], config), timeout=timeout)
            continue
        is_guard = is_synchronous and hook["event"] == "PreToolUse"
        listener = _Listener(event, [], timeout=timeout + CALLS_TIMEOUT_SECONDS, is_guard=is_guard)
        if matcher in ("", "*", ".*") and not handler.get("if"):
            builtin_patterns, mcp_patterns = [_ANY_TOOL], [_ANY_TOOL]
        else:
            tools = [tool for tool in known_tools if applies_to_tool(matcher, handler, tool)]
            builtin_patterns, mcp_patterns = _list_tool_patterns(tools, config), _list_mcp_patterns(hook, config)
        yield replace(listener, tool_patterns=builtin_patterns)
        if hook["event"] == "PostToolUseFailure" and applies_to_tool(matcher, handler, "Bash"):
            # Most clients report a command that exits with an error as a successful tool call.
            shell_patterns = _list_tool_patterns(["Bash"], config)
            yield replace(listener, event=config["events"]["PostToolUse"], tool_patterns=shell_patterns)
        yield _listen_for_mcp_tools(listener, mcp_patterns, config)


def _listen_for_rules(config: Json) -> Iterator[_Listener]:
    events = config["events"]
    for rule in config["rules"]:
        if rule["paths"]:
            yield _Listener(events["PostToolUse"], _list_tool_patterns(FILE_ACCESS_TOOLS, config), rule["part"])
        # A path-scoped rule is sent again after compaction.
        for event in ["SessionStart"] + ["SubagentStart"] * (not rule["paths"]):
            if event in events:
                yield replace(_create_listener(event, config), batch_index=rule["part"])


def _listen_for_restrictions(config: Json) -> Iterator[_Listener]:
    known_tools = {tools[0] for tools in config["tools"].values()} | {"Edit"}
    for restriction in config["limits"].values():
        denied_tools = [tool for tool in known_tools if not is_tool_granted(restriction, tool)]
        patterns = _list_tool_patterns([*denied_tools, "Agent"] if denied_tools else [], config)
        if restriction["allowed"] is not None or any(tool.startswith("mcp__") for tool in restriction["denied"]):
            patterns.append(_build_mcp_pattern(config))
        yield _Listener(config["events"]["PreToolUse"], patterns, is_guard=True)


def _listen_for_features(config: Json, features: Sequence[Feature]) -> Iterator[_Listener]:
    for subscription in (each for feature in features for each in feature.subscriptions):
        event, tools, timeout = subscription.event, subscription.tools, subscription.timeout
        if event not in config["events"]:
            if event == _get_capabilities(config).last_message_event:
                yield _Listener(event, None)
            continue
        listener = replace(_create_listener(event, config), timeout=timeout, is_guard=subscription.is_guard)
        if event not in TOOL_EVENTS:
            yield listener
            continue
        patterns = None if tools is None else [*_list_tool_patterns(tools, config), *subscription.native_tools]
        yield replace(listener, tool_patterns=patterns)
        if tools is None or "mcp__*" in tools:
            yield _listen_for_mcp_tools(listener, [_build_mcp_pattern(config)], config)


def _listen_for_mcp_tools(listener: _Listener, patterns: list[str], config: Json) -> _Listener:
    if mcp_event := _get_capabilities(config).mcp_events.get(listener.event):
        return replace(listener, event=mcp_event, tool_patterns=None if patterns else [])
    return replace(listener, tool_patterns=patterns if config["mcp_tool"] else [])


def _listen_for_context(config: Json, features: Sequence[Feature]) -> Iterator[_Listener]:
    """Some clients need more events to deliver the context of a session's start or of a prompt."""
    capabilities = _get_capabilities(config)
    events = {hook["event"] for hook in list_runnable_hooks(config) if not is_async(hook["handler"])}
    events |= {each.event for feature in features for each in feature.subscriptions if each.sends_context}
    rule_texts = [rule["text"] for rule in config["rules"] if not rule["paths"]]
    if capabilities.defers_start_context and (rule_texts or "SessionStart" in events):
        yield _create_listener("UserPromptSubmit", config)
        yield _create_listener("Stop", config)  # Only a finished turn shows that the context was delivered.
    may_have_brackets = events & {"SessionStart", "UserPromptSubmit"} or any("<" in t or ">" in t for t in rule_texts)
    if capabilities.unescape_event and may_have_brackets:
        yield _Listener(capabilities.unescape_event, None)


def _get_capabilities(config: Json) -> HookCapabilities:
    return load_protocol_adapter(config["target"]).CAPABILITIES


def _is_tool_event(native_event: str | None, config: Json) -> bool:
    return native_event is not None and native_event in map(config["events"].get, TOOL_EVENTS)


def _create_listener(claude_event: str, config: Json) -> _Listener:
    """Some clients show a subagent's start and end only as a tool call."""
    tool = _get_capabilities(config).event_tools.get(claude_event)
    return _Listener(config["events"][claude_event], [tool] if tool else None)


def _list_tool_patterns(claude_tools: Sequence[str], config: Json) -> list[str]:
    patterns = _get_capabilities(config).patterns
    native_names = (native for native, names in config["tools"].items() if not set(names).isdisjoint(claude_tools))
    return [patterns.get(name, name) for name in native_names]


def _list_mcp_patterns(hook: Json, config: Json) -> list[str]:
    """Return patterns for the MCP tools that `hook` may apply to."""
    if "if" in hook["handler"]:
        condition = parse_condition(hook["handler"]["if"])
        return [_build_mcp_pattern(config)] if condition and condition[0].startswith("mcp__") else []
    anchored_names = re.fullmatch(r"\^?\((?:\?:)?([\w|-]+)\)\$|\^(\w+)\$", hook["matcher"])
    names = parse_exact_names(anchored_names[1] or anchored_names[2] if anchored_names else hook["matcher"])
    if names is None:
        return [_build_mcp_pattern(config)] if compile_matcher(hook["matcher"]) else []
    return [_build_mcp_pattern(config, name.rpartition("__")[2]) for name in names if name.startswith("mcp__")]


def _build_mcp_pattern(config: Json, tool: str = "") -> str:
    """Only the end of a tool's name is certain: clients replace its punctuation, and shorten it in the middle."""
    prefix, _, separator = config["mcp_tool"].replace("{tool}", "").partition("{server}")
    suffix = re.sub(r"[_-]", ".", tool[-20:])
    return f"{prefix}.*{suffix}" if prefix else f".*{separator}.*{suffix}"
