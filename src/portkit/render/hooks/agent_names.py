"""In Claude Code, an agent's name has the plugin's prefix only if it is loaded from a plugin.

A script that compares names was written for one of the two forms, so the other is converted on its way in and out.
"""

import re

from portkit.model import Hook, Kind
from portkit.render.context import RenderContext
from portkit.render.hooks.config import Json, get_source_prefix
from portkit.render.hooks.scripts import select_hooks_by_keyword

_EVENTS_WITHOUT_AGENTS = ("SessionEnd", "UserPromptSubmit", "Stop")


def restore_source_names(handler: Json, hook: Hook, context: RenderContext) -> Json:
    """Return `handler`, whose command is in shell form, with a filter that gives it the agent names of the source."""
    is_shell_command = handler.get("type") == "command" and "args" not in handler and "shell" not in handler
    if not is_shell_command or hook.event in _EVENTS_WITHOUT_AGENTS or not context.delivery.agents:
        return handler
    if not (names := _map_changed_names(context)) or not select_hooks_by_keyword([hook], "agent_type", context):
        return handler
    command = f"{_format_filter(names)} | {{ {handler['command']}\n}}"
    if select_hooks_by_keyword([hook], "updatedInput", context):  # The rewritten input must name an agent that exists.
        reverse_filter = _format_filter({source: loaded for loaded, source in names.items()})
        command = f"""output=$({command}); status=$?; printf '%s\\n' "$output" | {reverse_filter}; exit $status"""
    return handler | {"command": command}


def _map_changed_names(context: RenderContext) -> dict[str, str]:
    """Map the name that Claude Code loads to the name in the source. Both are safe inside a quoted `sed` script."""
    loaded_prefix = f"{context.get_name(context.plugin)}:" if context.method.namespaced else ""
    names = {
        loaded_prefix + context.resolve_name(Kind.AGENT, agent.name): get_source_prefix(context) + agent.name
        for agent in context.delivery.agents
    }
    return {old: new for old, new in names.items() if old != new and re.fullmatch(r"[\w:. -]+", old + new)}


def _format_filter(names: dict[str, str]) -> str:
    """Inside a JSON string the quotes are escaped, so only the keys `agent_type` and `subagent_type` match."""
    scripts = (rf's/(agent_type": *)"{old.replace(".", "[.]")}"/\1"{new}"/g' for old, new in names.items())
    return f"sed -E '{';'.join(scripts)}'"
