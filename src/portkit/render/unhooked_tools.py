"""Disable the client's tools that hooks cannot see, if they would bypass one of the plugin's guards."""

from portkit.bridge.handlers import is_async
from portkit.bridge.matching import applies_to_tool
from portkit.model import BaseComponent, Hook
from portkit.render.artifacts import Note, Rendering
from portkit.render.context import RenderContext
from portkit.render.hooks.frontmatter import parse_frontmatter_hooks
from portkit.render.output import Entry


def disable_unhooked_tools(context: RenderContext) -> Rendering:
    for name, tool in context.adapter.unhooked_tools.items():
        if not (guards := _list_guards(tool["bypasses"], context)):
            continue
        if context.method.settings:
            for key, value in tool["settings"].items():
                yield Entry(context.method.settings, tuple(key.split(".")), value)
        else:
            settings = ", ".join(f"`{key} = {str(value).lower()}`" for key, value in tool["settings"].items())
            reason = f"hooks see no `{name}` call, which can bypass it until the user's settings have {settings}"
            yield from (Note(guard, reason) for guard in guards)  # Only the user can act on it, by a manual step.


def list_enabled_tools(context: RenderContext) -> list[str]:
    """Return the tools that would bypass a guard, and that this install method cannot disable."""
    tools = {} if context.method.settings else context.adapter.unhooked_tools
    return [name for name, tool in tools.items() if _list_guards(tool["bypasses"], context)]


def _list_guards(tools: list[str], context: RenderContext) -> list[BaseComponent]:
    """Return the components whose permission rules, hooks or tool restrictions deny some calls of one of `tools`."""
    delivery = context.delivery
    components = (*delivery.agents, *delivery.skills, *delivery.commands)
    owners = (each for each in components if isinstance(each.fields.data.get("hooks"), dict))
    rules = (rule for decision in ("deny", "ask") for rule in context.plugin.permissions.get(decision, ()))
    has_rules = any(rule.partition("(")[0] in (*tools, "Read", "Edit") for rule in rules)  # File rules cover commands.
    return [
        *[context.plugin] * has_rules,
        *(hook for hook in context.plugin.hooks if _is_guard(hook, tools)),
        *(owner for owner in owners if any(_is_guard(hook, tools) for hook in parse_frontmatter_hooks(owner))),
        *(agent for agent in delivery.agents if any(map(agent.permissions.get_scopes, tools))),
    ]


def _is_guard(hook: object, tools: list[str]) -> bool:
    if not isinstance(hook, Hook) or hook.event != "PreToolUse" or is_async(hook.fields):
        return False
    return any(applies_to_tool(hook.matcher, hook.fields, tool) for tool in tools)
