"""Evaluates `when` conditions. They are data, so no code of the plugin runs, and every result has a reason."""

from collections.abc import Iterable
from typing import NamedTuple

from portkit.configure.names import require_declared
from portkit.configure.variables import coerce_boolean, format_value
from portkit.fields import Fields
from portkit.model import Plugin
from portkit.model.values import as_list
lazy from portkit.configure.project import Project


class ConditionResult(NamedTuple):
    """`value` is None if the condition depends on a project and there is none. `reason` states the facts found."""

    value: bool | None
    reason: str


UNKNOWN = ConditionResult(None, "there is no project to inspect")


def evaluate_condition(condition: Fields, plugin: Plugin, project: Project | None) -> ConditionResult:
    if "not" in condition:
        value, reason = evaluate_condition(condition.get_child("not"), plugin, project)
        return ConditionResult(None if value is None else not value, reason)
    for operator in ("any", "all"):
        if operator in condition:
            operands = (condition.get_child(operator, index) for index in range(len(condition[operator])))
            results = [evaluate_condition(operand, plugin, project) for operand in operands]
            return combine_results(results, short_circuit_value=operator == "any")
    if "variable" in condition:
        return _evaluate_variable(condition, plugin)
    if project is None:
        return UNKNOWN
    if "file" in condition:
        patterns = as_list(condition["file"])
        if path := project.find_path(patterns):
            return ConditionResult(True, f"{path} exists")
        return ConditionResult(False, f"there is no {_join_alternatives(patterns)}")
    names = as_list(condition["dependency"])
    for name in names:
        if manifest_path := project.find_dependent_manifest(name):
            return ConditionResult(True, f"{manifest_path} depends on {name}")
    return ConditionResult(False, f"nothing depends on {_join_alternatives(names)}")


def combine_results(results: list[ConditionResult], *, short_circuit_value: bool) -> ConditionResult:
    """Apply three-valued `any` if `short_circuit_value` is true, and `all` if it is false."""
    for value in (short_circuit_value, None):
        if deciding_result := next((result for result in results if result.value is value), None):
            return deciding_result
    return ConditionResult(not short_circuit_value, ", and ".join(result.reason for result in results))


def _evaluate_variable(condition: Fields, plugin: Plugin) -> ConditionResult:
    name = condition["variable"]
    require_declared("variable", name, plugin.fields.get("variables", {}), condition.get_location("variable"))
    value = plugin.variables.get(name)
    reason = f"{name} is {format_value(value)}"
    if "equals" not in condition:
        return ConditionResult(bool(coerce_boolean(value)), reason)
    expected = coerce_boolean(condition["equals"]) if isinstance(value, bool) else condition["equals"]
    return ConditionResult(format_value(value) == format_value(expected), reason)  # In Python, `True == 1`.


def _join_alternatives(words: Iterable[str]) -> str:
    *leading, last = list(words) or [""]
    return f"{', '.join(leading)} or {last}" if leading else last
