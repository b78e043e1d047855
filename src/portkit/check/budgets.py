"""Each client's size limits, on single components and on a plugin's total."""

from collections.abc import Iterator
from functools import cache

from portkit.adapters import Adapter, load_adapter
from portkit.check.problem import FixableFinding
from portkit.check.scripts import find_started_scripts
from portkit.findings import DiagnosticRule, Severity
from portkit.model import Activation, BaseComponent, Kind, Plugin
from portkit.targets import list_expected_targets

OVER_LIMIT = DiagnosticRule(
    "over-limit",
    Severity.WARNING,
    """A skill's name or description, a rule, or a file that a hook prints, is longer than a client accepts.

The client truncates it, or drops the whole component. The description is all that the model sees of a skill before it
chooses one, so put what the skill is for, and when to use it, first. The limits are in each client's adapter.yaml.""",
)
OVER_BUDGET = DiagnosticRule(
    "over-budget",
    Severity.WARNING,
    """The plugin's skills, or its always-on rules, together exceed a client's context budget.

Over the budget, descriptions are truncated or omitted and rules are truncated. The user's other plugins share it.
Shorten them, hide skills that only the user starts with `disable-model-invocation`, or scope rules with `paths`.""",
)


def check_budgets(plugin: Plugin) -> Iterator[FixableFinding]:
    adapters = [load_adapter(target) for target in sorted(list_expected_targets(plugin))]
    skills = plugin.get_components(Kind.SKILL)
    always_on_rules = [rule for rule in plugin.get_components(Kind.RULE) if rule.activation is Activation.ALWAYS]
    for skill in skills:
        description_length = len(skill.full_description)
        yield from _check_limit(skill, "description", description_length, "characters", adapters, "skill_description")
        yield from _check_limit(skill, "name", len(skill.name), "characters", adapters, "skill_name")
        qualified_length = len(f"{plugin.name}:{skill.name}")
        yield from _check_limit(
            skill, "name", qualified_length, "characters with the plugin's", adapters, "skill_name_with_plugin"
        )
    for rule in plugin.get_components(Kind.RULE):
        yield from _check_limit(rule, "text", len(rule.body.encode()), "bytes", adapters, "rule_size")
    count_characters = cache(lambda path: len(plugin.files[path].data.decode(errors="replace")))
    for hook in plugin.hooks:
        for script in find_started_scripts(hook):
            if script.interpreter == "cat" and script.path in plugin.files and "|" not in hook.fields["command"]:
                size = count_characters(script.path)
                yield from _check_limit(hook, "output", size, "characters", adapters, "hook_context")
    model_invocable = [
        component
        for component in skills + plugin.get_components(Kind.COMMAND)
        if not component.fields.get("disable-model-invocation")
    ]
    for adapter in adapters:
        components = [component for component in model_invocable if component.has_target(adapter.name)]
        max_length = adapter.limits.get("skill_description")
        totals = {
            "skill_listing": (
                "characters of descriptions",
                sum(len(component.full_description[:max_length]) for component in components),
            ),
            "skill_count": ("skills", sum(component.kind is Kind.SKILL for component in components)),
            "rules_total": (
                "bytes of always-on rules",
                sum(len(rule.body.encode()) for rule in always_on_rules if rule.has_target(adapter.name)),
            ),
        }
        for limit_key, (unit, total) in totals.items():
            if total > adapter.limits.get(limit_key, total):
                text = f"has {total:,} {unit}; {adapter.title} has a budget of about {adapter.limits[limit_key]:,}"
                hint = "shorten them, or load fewer of them at all times"
                yield FixableFinding(OVER_BUDGET, plugin.get_location(), plugin.name, text, hint, target=adapter.name)


def _check_limit(
    component: BaseComponent, field: str, size: int, unit: str, adapters: list[Adapter], limit_key: str
) -> Iterator[FixableFinding]:
    """Yield one problem for all the clients whose limit `limit_key` is below `size`."""
    limits = {
        adapter.title: adapter.limits[limit_key]
        for adapter in adapters
        if limit_key in adapter.limits and component.has_target(adapter.name)
    }
    if exceeded := {title: limit for title, limit in limits.items() if size > limit}:
        text = f"its {field} has {size:,} {unit}, too many for {', '.join(exceeded)}"
        hint = f"keep it within {min(exceeded.values()):,}"
        yield FixableFinding(OVER_LIMIT, component.get_location(field), component.name, text, hint)
