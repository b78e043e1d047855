"""Classify how well the bridge can run each hook and tool restriction in a client."""

from collections.abc import Sequence

from portkit.adapters import load_adapter
from portkit.bridge.features import prompt_hooks
from portkit.bridge.features.async_hooks import REWAKE_TIMEOUT_SECONDS
from portkit.bridge.handlers import is_async
from portkit.bridge.matching import TOOL_EVENTS, applies_to_tool, matches_name, parse_condition, parse_exact_names
from portkit.bridge.protocols import HookCapabilities, Limitation, load_protocol_adapter
from portkit.model import Component, Hook
from portkit.model.permissions import PermissionRule
from portkit.model.user_config import get_option_variable
from portkit.render.artifacts import Delivered, Dropped, DroppedField, Note, Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.diagnostics import UNLISTED_TOOL, create_finding
from portkit.render.hooks.config import Json
from portkit.render.hooks.scripts import has_source_keyword, has_source_pattern
from portkit.render.output import SupportLevel

# Events on which a hook can block the model. If such a hook does not run, a restriction is lost.
_BLOCKING_EVENTS = (
    "PreToolUse",
    "PermissionRequest",
    "PreSkillShellCommand",
    "UserPromptSubmit",
    "UserPromptExpansion",
    "Stop",
    "SubagentStop",
)

_COMMON_KEYS = ("type", "timeout", "if", "onFailure")
_KEYS_BY_HANDLER_TYPE = {
    "command": ("command", "args", "shell", "async", "asyncRewake"),
    "http": ("url", "headers", "allowedEnvVars"),
    "prompt": ("prompt",),
    "agent": ("prompt",),
}
_MODEL_HANDLER_TYPES = ("prompt", "agent")

# Names that Claude Code no longer gives to any tool. Authors list them beside the tools that replaced them.
_OBSOLETE_TOOLS = ("MultiEdit", "LS", "NotebookRead")

_COMMON_LIMITATIONS = (
    Limitation("the transcript has no token counts", keyword="input_tokens"),
    Limitation("it runs only for this plugin's commands and skills", "UserPromptExpansion", fails_open=True),
)

# The fields of Claude Code's responses that the bridge ignores, by event.
_IGNORED_FIELDS = frozendict(
    SessionStart=("initialUserMessage", "reloadSkills", "sessionTitle", "watchPaths"),
    UserPromptSubmit=("sessionTitle",),
    PermissionRequest=("updatedInput", "updatedPermissions"),
)
_ALTERED_DECISIONS = frozendict(allow="does not skip the client's permission prompt", defer="is treated as `ask`")
_BLOCK_PATTERN = r"""exit\W{1,2}2\b|["']block\\?["']"""


def classify_hook(hook: Hook, context: RenderContext, config: Json) -> Rendering[bool]:
    """Yield the hook's support records, and return whether the bridge runs it."""
    is_blocking, named_tools = _is_blocking(hook), _list_named_tools(hook)
    unobserved = _list_unobserved_tools(named_tools, config)
    matches_nothing = unobserved and unobserved == named_tools and parse_exact_names(hook.matcher or "any") is not None
    if reason := _find_drop_reason(hook, config, unobserved if matches_nothing else []):
        yield describe_dropped_hook(hook, reason)
        return False
    yield Delivered(hook)
    # A client without a notebook tool edits notebooks as files, which the hook's other tool names cover.
    if unobserved := [tool for tool in unobserved if tool != "NotebookEdit"]:
        reason = f"hooks see no {' or '.join(unobserved)} call there, so it runs only for its other tools"
        yield Weakened(hook, reason, is_restriction=is_blocking)
    supported_keys = (*_COMMON_KEYS, *_KEYS_BY_HANDLER_TYPE[hook.fields.get("type", "command")])
    yield from (DroppedField(hook, key) for key in hook.fields if key not in supported_keys)
    capabilities = load_protocol_adapter(context.adapter.name).CAPABILITIES
    yield from _describe_handler(hook, capabilities, is_blocking=is_blocking)
    max_timeout = capabilities.timeouts.get(config["events"][hook.event])
    if max_timeout and hook.fields.get("timeout", 0) > max_timeout:
        yield Weakened(hook, f"the client terminates it after {max_timeout} seconds", "timeout")
    yield from _describe_unset_options(hook, context)
    if context.adapter.name != "claude":
        yield from _describe_ignored_responses(hook, context)
    if hook.event == "SessionStart" and not capabilities.starts_after_compaction:
        yield from _describe_compaction(hook)
    for limitation in (*_COMMON_LIMITATIONS, *capabilities.limitations):
        if _is_affected(hook, limitation, context):
            yield Weakened(hook, limitation.reason, is_restriction=is_blocking and limitation.fails_open)
    return True


def _describe_handler(hook: Hook, capabilities: HookCapabilities, *, is_blocking: bool) -> Rendering:
    if hook.fields.get("type") in _MODEL_HANDLER_TYPES:
        reason = "the session's own model is asked to make the check, and nothing enforces its verdict"
        yield Weakened(hook, reason, is_restriction=is_blocking)
    elif is_async(hook.fields) and "async_hooks" in capabilities.excluded_features:
        yield Weakened(hook, "it runs in the background, and its output is discarded")
    elif hook.fields.get("asyncRewake"):
        reason = f"it cannot wake an idle session, so the end of a turn waits up to {REWAKE_TIMEOUT_SECONDS} s for it"
        yield Weakened(hook, reason)


def _describe_ignored_responses(hook: Hook, context: RenderContext) -> Rendering:
    for field in (*_IGNORED_FIELDS.get(hook.event, ()), "terminalSequence"):
        if has_source_keyword(hook, field, context):
            yield Note(hook, f"`{field}` in its response has no effect")
    for decision, effect in _ALTERED_DECISIONS.items() if hook.event == "PreToolUse" else ():
        if _has_decision(hook, decision, context):
            yield Note(hook, f"its `{decision}` {effect}")
    if hook.event == "PreCompact" and has_source_pattern(hook, _BLOCK_PATTERN, context):
        yield Note(hook, "it cannot block a compaction")


def _describe_compaction(hook: Hook) -> Rendering:
    """Report a matcher that names `compact`, in a client that starts no session after a compaction."""
    if "compact" in hook.matcher and matches_name(hook.matcher, "compact"):
        has_other_source = any(matches_name(hook.matcher, source) for source in ("startup", "resume"))
        yield (Note if has_other_source else Weakened)(hook, "it does not run after a compaction")


def _describe_unset_options(hook: Hook, context: RenderContext) -> Rendering:
    for key, option in (context.plugin.fields.get("userConfig") or {}).items():
        variable = get_option_variable(key)
        references = variable, f"${{user_config.{key}}}"
        if "default" not in option and any(has_source_keyword(hook, each, context) for each in references):
            reason = f"the option `{key}` is empty unless the client's environment has {variable}"
            yield Weakened(hook, reason, is_restriction=_is_blocking(hook))


def describe_dropped_hook(hook: Hook, reason: str) -> Dropped:
    if _is_blocking(hook):
        return Dropped(hook, f"{reason}, so it never runs, and what it would block is allowed", is_restriction=True)
    return Dropped(hook, f"{reason}, so it never runs", is_restriction=hook.protocol is not None)


def classify_restriction(agent: Component, config: Json) -> Rendering:
    yield Delivered(agent, SupportLevel.EMULATED)
    # Codex ignores `web_search = "disabled"` in an agent's file, so nothing else can remove the tool.
    if not agent.permissions.grants_tool("WebSearch") and _list_unobserved_tools(["WebSearch"], config):
        reason = "hooks see no WebSearch call there, so the agent can still search the web"
        if agent.permissions.denies_tool("WebSearch"):
            yield Weakened(agent, reason, "disallowedTools", is_restriction=True)
        else:  # Nearly every allow-list omits WebSearch, so a warning would fail most `--strict` builds.
            yield Delivered(agent, SupportLevel.WEAKENED)
            yield create_finding(UNLISTED_TOOL, agent, reason, config["target"], "tools")


def describe_escaped_rules(rules: Sequence[Component], context: RenderContext) -> Rendering:
    """A path-scoped rule is sent with a tool's result, where the bridge cannot restore what the client escapes."""
    if load_protocol_adapter(context.adapter.name).CAPABILITIES.unescape_event:
        for rule in rules:
            if rule.fields.get("paths") and ("<" in rule.body or ">" in rule.body):
                yield Weakened(rule, "`<` and `>` in its text reach the model as `&lt;` and `&gt;`")


def _is_blocking(hook: Hook) -> bool:
    return hook.event in _BLOCKING_EVENTS and not is_async(hook.fields)


def _list_unobserved_tools(tools: list[str], config: Json) -> list[str]:
    """Return those of Claude Code's built-in `tools` whose calls the client never passes to a hook."""
    observed = {tool for names in config["tools"].values() for tool in names}
    return [tool for tool in tools if tool not in observed and tool in load_adapter("claude").tools]


def _find_drop_reason(hook: Hook, config: Json, unobserved_tools: list[str]) -> str | None:
    if hook.event not in config["events"]:
        return "the client lacks this event"
    handler_type = hook.fields.get("type", "command")
    if handler_type in _MODEL_HANDLER_TYPES and hook.event not in prompt_hooks.SUPPORTED_EVENTS:
        return f"a hook cannot call a model, which a {handler_type} hook on this event needs"
    if handler_type not in _KEYS_BY_HANDLER_TYPE:
        return f"{handler_type} hooks are not bridged"
    return f"hooks see no {' or '.join(unobserved_tools)} call there" if unobserved_tools else None


def _list_named_tools(hook: Hook) -> list[str]:
    """Return the tools that the hook selects: none if it matches every tool, or if its event has no tools."""
    if hook.event not in TOOL_EVENTS:
        return []
    condition = parse_condition(hook.fields.get("if", ""))
    names = [condition[0]] if condition else parse_exact_names(hook.matcher)
    if names is None and not matches_name(hook.matcher, "any"):
        names = [tool for tool in load_adapter("claude").tools if matches_name(hook.matcher, tool)]
    return [PermissionRule.parse_entry(name).tool for name in names or () if name not in _OBSOLETE_TOOLS]


def _is_affected(hook: Hook, limitation: Limitation, context: RenderContext) -> bool:
    if limitation.events and hook.event not in limitation.events:
        return False
    if limitation.tool and not (
        _list_named_tools(hook) and applies_to_tool(hook.matcher, hook.fields, limitation.tool)
    ):
        return False
    if limitation.keyword in ("ask", "allow"):
        return _has_decision(hook, limitation.keyword, context)
    return has_source_keyword(hook, limitation.keyword, context)


def _has_decision(hook: Hook, decision: str, context: RenderContext) -> bool:
    """`decision` is too common a word, unless it is a quoted value. A pattern with a literal prefix is faster."""
    pattern = rf"""{decision}(?<=["']{decision})\\?["']"""
    return has_source_keyword(hook, "permissionDecision", context) and has_source_pattern(hook, pattern, context)
