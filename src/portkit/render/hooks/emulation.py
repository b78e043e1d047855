"""Select the bridge features that the plugin's hooks depend on. A hook that needs none adds no registration."""

from collections.abc import Iterator, Sequence
from copy import replace

from portkit.bridge.features.async_hooks import REWAKE_TIMEOUT_SECONDS
from portkit.bridge.handlers import get_timeout_seconds, is_async
from portkit.bridge.matching import applies_to_tool
from portkit.bridge.protocols import HookCapabilities, load_protocol_adapter
from portkit.model import Hook
from portkit.model.user_config import OPTION_VARIABLE_PREFIX, format_option_value, get_option_variable
from portkit.render.context import RenderContext
from portkit.render.hooks.config import Json
from portkit.render.hooks.feature import Feature, Subscription
from portkit.render.hooks.scripts import has_source_pattern, select_hooks_by_keyword

_TRANSCRIPT_EVENTS = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SubagentStop")
_LAST_MESSAGE_TIMEOUT_SECONDS = 5
_ASYNC_OUTPUT = r"""async\\?["']? ?: ?[Tt]rue"""


def plan_hook_features(hooks: Sequence[Hook], context: RenderContext, config: Json) -> list[Feature]:
    """`hooks` are those that the bridge runs. The features are in the order in which they complete a payload."""
    capabilities = load_protocol_adapter(context.adapter.name).CAPABILITIES
    features = [
        *_plan_agent_identity(hooks, context, config, capabilities),
        *_plan_prompt_expansion(hooks),
        *_plan_subagent_results(hooks, capabilities),
        *_plan_transcript_features(hooks, context, capabilities),
        *_plan_handler_features(hooks, context),
        *_plan_pre_tool_context(hooks, context, config, capabilities),
        *_plan_options(hooks, context),
    ]
    return [feature for feature in features if feature.name not in capabilities.excluded_features]


def _plan_agent_identity(
    hooks: Sequence[Hook], context: RenderContext, config: Json, capabilities: HookCapabilities
) -> Iterator[Feature]:
    """Where a subagent starts by a tool call, the protocol adapter may have to tag its prompt to identify it later."""
    if "SubagentStart" in capabilities.event_tools and (
        any(entry.get("feature") == "agent_hooks" for entry in config["hooks"])
        or any(hook.event == "SubagentStop" for hook in hooks)
        or select_hooks_by_keyword(hooks, "agent_type", context)
    ):
        yield Feature("", None, [Subscription("SubagentStart")])


def _plan_prompt_expansion(hooks: Sequence[Hook]) -> Iterator[Feature]:
    if any(hook.event == "UserPromptExpansion" for hook in hooks):
        yield Feature("prompt_expansion", None, [Subscription("UserPromptSubmit")])


def _plan_subagent_results(hooks: Sequence[Hook], capabilities: HookCapabilities) -> Iterator[Feature]:
    result_hooks = (hook for hook in hooks if hook.event == "PostToolUse" and capabilities.subagent_wait_tool)
    if agent_hooks := [hook for hook in result_hooks if applies_to_tool(hook.matcher, hook.fields, "Agent")]:
        wait_subscription = Subscription("PostToolUse", [], native_tools=[capabilities.subagent_wait_tool])
        subscriptions = [wait_subscription, Subscription("SubagentStop"), Subscription("Stop")]
        timeout = max(get_timeout_seconds(hook.fields.data) for hook in agent_hooks)
        yield Feature("subagent_results", None, [replace(each, timeout=timeout) for each in subscriptions])


def _plan_transcript_features(
    hooks: Sequence[Hook], context: RenderContext, capabilities: HookCapabilities
) -> Iterator[Feature]:
    uses_transcript = select_hooks_by_keyword(hooks, "transcript_path", context)
    if capabilities.last_message_event and (uses_transcript or any(hook.event == "Stop" for hook in hooks)):
        subscription = Subscription(capabilities.last_message_event, timeout=_LAST_MESSAGE_TIMEOUT_SECONDS)
        yield Feature("last_message", None, [subscription])
    if uses_transcript:
        yield Feature("transcript", None, [Subscription(event, sends_context=False) for event in _TRANSCRIPT_EVENTS])


def _plan_handler_features(hooks: Sequence[Hook], context: RenderContext) -> Iterator[Feature]:
    handler_types = {hook.fields.get("type") for hook in hooks}
    if "http" in handler_types:
        yield Feature("http_hooks")
    if handler_types & {"prompt", "agent"}:
        yield Feature("prompt_hooks")
    # A script can also become async by its first line of output.
    detaching_hooks = [hook for hook in hooks if has_source_pattern(hook, _ASYNC_OUTPUT, context)]
    async_hooks = [hook for hook in hooks if is_async(hook.fields)] + detaching_hooks
    settings = sorted({hook.name for hook in detaching_hooks}) or None
    if any(hook.fields.get("asyncRewake") for hook in async_hooks):
        stop_subscription = Subscription("Stop", timeout=REWAKE_TIMEOUT_SECONDS)
        subscriptions = [Subscription("UserPromptSubmit"), Subscription("PostToolUse"), stop_subscription]
        yield Feature("async_hooks", settings, subscriptions)
    elif any(select_hooks_by_keyword(async_hooks, key, context) for key in ("additionalContext", "systemMessage")):
        yield Feature("async_hooks", settings, [Subscription("UserPromptSubmit")])
    elif settings:
        yield Feature("async_hooks", settings)


def _plan_pre_tool_context(
    hooks: Sequence[Hook], context: RenderContext, config: Json, capabilities: HookCapabilities
) -> Iterator[Feature]:
    guards = [hook for hook in hooks if hook.event == "PreToolUse" and not is_async(hook.fields)]
    if capabilities.takes_pre_tool_context:
        return
    if not (guards := select_hooks_by_keyword(guards, "additionalContext", context)):
        return
    known_tools = sorted({tool for tools in config["tools"].values() for tool in tools})
    tools = [tool for tool in known_tools if any(applies_to_tool(hook.matcher, hook.fields, tool) for hook in guards)]
    tools += ["mcp__*"] * any("mcp__" in f"{hook.matcher}{hook.fields.get('if')}" for hook in guards)
    is_every_tool = any(hook.matcher in ("", "*", ".*") and not hook.fields.get("if") for hook in guards)
    yield Feature("pre_tool_context", None, [Subscription("PostToolUse", None if is_every_tool else tools)])


def _plan_options(hooks: Sequence[Hook], context: RenderContext) -> Iterator[Feature]:
    options = context.plugin.fields.get("userConfig") or {}
    keywords = (OPTION_VARIABLE_PREFIX, "${user_config.") if options else ()
    if any(select_hooks_by_keyword(hooks, keyword, context) for keyword in keywords):
        defaults = {key: format_option_value(option.get("default", "")) for key, option in options.items()}
        yield Feature("hook_options", {get_option_variable(key): value for key, value in defaults.items()})
