"""Selects the components of a plugin that an install includes, and records the reasons."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from portkit.configure.names import require_declared
from portkit.fields import Fields
from portkit.findings import DiagnosticRule, FatalError, Severity
from portkit.model import BaseComponent, Plugin
lazy from portkit.configure.conditions import ConditionResult, combine_results, evaluate_condition
lazy from portkit.configure.project import Project

CONTRADICTORY_GROUP = DiagnosticRule(
    "group-contradiction", Severity.ERROR, "Both `--with` and `--without` name the same group."
)


class Decision(NamedTuple):
    """Whether a group, or a component with `group` or `when`, is included. The receipt stores these fields."""

    kind: str
    name: str
    kept: bool
    reason: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name} is {_describe_state(self.kept)}: {self.reason}"


class Selection(NamedTuple):
    plugin: Plugin
    decisions: tuple[Decision, ...] = ()


def choose_groups(
    plugins: Iterable[Plugin], included: Sequence[str], excluded: Sequence[str], other_names: Iterable[str] = ()
) -> dict[str, bool]:
    """Return whether each group, or each of `other_names`, is enabled by the arguments of `--with` and `--without`."""
    declared_names = dict.fromkeys(name for plugin in plugins for name in plugin.fields.get("groups", {}))
    declared_names |= dict.fromkeys(other_names)
    for name in (*included, *excluded):
        require_declared("group", name, declared_names)
        if name in included and name in excluded:
            raise FatalError(CONTRADICTORY_GROUP, None, f"`{name}` is named by both --with and --without", "choose one")
    return dict.fromkeys(included, True) | dict.fromkeys(excluded, False)


def select_components(
    plugin: Plugin, project_root: Path | None = None, groups: Mapping[str, bool] | None = None
) -> Selection:
    """Return `plugin` without the components that do not apply. `groups` is the result of `choose_groups`.

    If a condition needs a project and `project_root` is None, a component is included and a group takes its default.
    """
    declared_groups = plugin.fields.get("groups", {})
    # A plugin that declares no groups may use `group` as a user-defined key.
    optional = [
        component
        for component in plugin.all_components
        if "when" in component.fields or (declared_groups and "group" in component.fields)
    ]
    if not optional:
        return Selection(plugin)
    project = None if project_root is None else Project(project_root)
    group_decisions = {
        name: _decide_group(name, plugin.fields.get_child("groups", name), (groups or {}).get(name), plugin, project)
        for name in declared_groups
    }
    decisions = [_decide_component(component, group_decisions, plugin, project) for component in optional]
    excluded = [component for component, decision in zip(optional, decisions, strict=True) if not decision.kept]
    return Selection(plugin.exclude_components(excluded), tuple(dict.fromkeys((*group_decisions.values(), *decisions))))


def describe_changes(before: Iterable[Decision], after: Iterable[Decision]) -> list[str]:
    """Return one line for each decision that is reversed in `after`."""
    previous = {(decision.kind, decision.name, decision.kept) for decision in before}
    return [
        f"{kind} {name} is now {_describe_state(is_included)}: {reason}"
        for kind, name, is_included, reason in after
        if (kind, name, not is_included) in previous and (kind, name, is_included) not in previous
    ]


def _describe_state(is_included: bool) -> str:
    return "included" if is_included else "excluded"


def _decide_group(name: str, group: Fields, choice: bool | None, plugin: Plugin, project: Project | None) -> Decision:
    if choice is not None:
        return Decision("group", name, choice, f"chosen by --{'with' if choice else 'without'} {name}")
    if "when" in group:
        value, reason = evaluate_condition(group.get_child("when"), plugin, project)
        if value is not None:
            return Decision("group", name, value, reason)
    if group.get("default", False):
        return Decision("group", name, True, f"it is on by default; --without {name} excludes it")
    return Decision("group", name, False, f"it is off by default; --with {name} adds it")


def _decide_component(
    component: BaseComponent, groups: Mapping[str, Decision], plugin: Plugin, project: Project | None
) -> Decision:
    results = []
    if groups and "group" in component.fields:
        name = component.fields["group"]
        require_declared("group", name, groups, component.get_location("group"))
        is_enabled = groups[name].kept
        results.append(ConditionResult(is_enabled, f"its group {name} is {'on' if is_enabled else 'off'}"))
    if "when" in component.fields:
        results.append(evaluate_condition(component.fields.get_child("when"), plugin, project))
    value, reason = combine_results(results, short_circuit_value=False)
    return Decision(component.kind.value, component.name, value is not False, reason)
