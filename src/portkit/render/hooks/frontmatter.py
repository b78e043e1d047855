"""The hooks in the frontmatter of an agent, a skill or a command."""

from collections.abc import Iterable, Iterator

from portkit.model import Component, Hook, Kind
from portkit.render.artifacts import Artifact, Dropped, DroppedField, Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.hooks.config import get_source_prefix
from portkit.render.hooks.feature import Feature


def plan_agent_hooks(context: RenderContext) -> Feature | None:
    agents = [agent for agent in context.delivery.agents if _has_runnable_hooks(agent, context)]
    prefix = get_source_prefix(context)
    return Feature("agent_hooks", {agent.name: prefix + agent.name for agent in agents}, (), agents) if agents else None


def _has_runnable_hooks(agent: Component, context: RenderContext) -> bool:
    """The adapter of a client whose tool calls identify the agent lists `hooks` as a translated field."""
    return bool(agent.fields.get("hooks")) and "hooks" in context.get_format(Kind.AGENT).translated


def parse_frontmatter_hooks(owner: Component) -> Iterator[Hook | Weakened]:
    """Report each entry that is not a list of groups with valid handlers. An agent's Stop is its SubagentStop."""
    for event, groups in owner.fields["hooks"].items():
        for group in groups if isinstance(groups, list) else [groups]:
            handlers = group.get("hooks") if isinstance(groups, list) and isinstance(group, dict) else None
            if not isinstance(handlers, list) or not all(map(_is_valid_handler, handlers)):
                yield Weakened(owner, f"one of its {event} hooks is invalid, so it never runs", "hooks", True)
                continue
            effective_event = "SubagentStop" if (owner.kind, event) == (Kind.AGENT, "Stop") else event
            name = f"{event} of the {owner.kind} {owner.name}"
            group_fields = owner.fields.replace_data({"matcher": group.get("matcher") or ""})
            for handler in handlers:
                fields = owner.fields.replace_data({"type": "command", **handler})
                yield Hook(Kind.HOOK, name, fields, effective_event, group_fields)


def assign_records_to_owner(records: Iterable[Artifact], hook: Hook, owner: Component) -> Rendering:
    for record in records:
        if isinstance(record, Weakened | Dropped):
            yield Weakened(owner, f"in its {hook.event} hook, {record.reason}", "hooks", record.is_restriction)
        elif isinstance(record, DroppedField) and (record.field != "once" or owner.kind is Kind.AGENT):
            yield DroppedField(owner, "hooks", f"has a handler with `{record.field}`, which {record.reason}")


def _is_valid_handler(handler: object) -> bool:
    if not isinstance(handler, dict) or not isinstance(handler.get("args", []), list):
        return False
    main_key = {"command": "command", "http": "url", "prompt": "prompt", "agent": "prompt"}.get(
        str(handler.get("type", "command")), "type"
    )
    texts = [handler.get(main_key), handler.get("if", ""), handler.get("shell", ""), *handler.get("args", ())]
    return all(isinstance(text, str) for text in texts) and isinstance(handler.get("timeout", 0), int | float)
