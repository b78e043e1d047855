"""Checks every `group`, `when` and variable default. An install evaluates only those that apply to its project."""

from collections.abc import Collection, Iterator, Mapping

from portkit.check.problem import FixableFinding, is_canonical_plugin
from portkit.configure.names import require_declared
from portkit.configure.variables import Variable, format_value, parse_declarations
from portkit.fields import Fields
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.model import Plugin

NEVER_EQUAL = DiagnosticRule(
    "condition-never-true",
    Severity.WARNING,
    """A `when` compares a variable with a value that it cannot have.

Use one of the variable's `choices`, or a value of its `type`: `equals: "true"` is text, and never equals the boolean
`true`.""",
)
NO_GROUPS = DiagnosticRule(
    "group-without-groups",
    Severity.WARNING,
    """A component names a `group`, but plugin.yaml has no `groups`.

The key is then user-defined, as it is in a client's layout, and `--without` cannot exclude the component.""",
)
AMBIGUOUS_BOOLEAN = DiagnosticRule(
    "ambiguous-boolean",
    Severity.WARNING,
    """A variable without a `type` has the default `yes`, `no`, `on` or `off`, which portkit reads as a boolean.

These words are booleans in YAML 1.1 and strings in YAML 1.2. Write `true` or `false`, or declare the `type`.""",
)


def check_conditions(plugin: Plugin) -> Iterator[FixableFinding]:
    groups, variables = plugin.fields.get("groups", {}), parse_declarations(plugin.fields)
    yield from _check_defaults(plugin, variables)
    for component in plugin.all_components:
        if "group" not in component.fields:
            continue
        location = component.get_location("group")
        if groups:
            yield from _check_declared(component.name, "group", component.fields["group"], groups, location)
        elif is_canonical_plugin(plugin):
            text = "the plugin declares no groups, so this component is always installed"
            yield FixableFinding(NO_GROUPS, location, component.name, text, "declare it under `groups` in plugin.yaml")
    owners = [(component.name, component.fields) for component in plugin.all_components]
    owners += [(name, plugin.fields.get_child("groups", name)) for name in groups if groups[name]]
    for name, fields in owners:
        if isinstance(fields.get("when"), dict):
            yield from _check_condition(fields.get_child("when"), name, variables)


def _check_defaults(plugin: Plugin, variables: Mapping[str, Variable]) -> Iterator[FixableFinding]:
    for name, variable in variables.items():
        default = plugin.fields["variables"][name].get("default")
        if default != variable.default:
            value = format_value(variable.default)
            location = plugin.get_location("variables", name, "default")
            hint = f"write `{value}`, or add `type: string` to keep the text"
            yield FixableFinding(
                AMBIGUOUS_BOOLEAN, location, name, f"`{default}` is read as the boolean `{value}`", hint
            )


def _check_condition(condition: Fields, subject: str, variables: Mapping[str, Variable]) -> Iterator[FixableFinding]:
    if "not" in condition:
        yield from _check_condition(condition.get_child("not"), subject, variables)
    for operator in ("any", "all"):
        for index in range(len(condition.get(operator, ()))):
            yield from _check_condition(condition.get_child(operator, index), subject, variables)
    if "variable" not in condition:
        return
    name = condition["variable"]
    yield from _check_declared(subject, "variable", name, variables, condition.get_location("variable"))
    if name in variables and "equals" in condition:
        try:
            variables[name].validate_value(condition["equals"])
        except FatalError:
            text = f"`{name}` is never {format_value(condition['equals'])}"
            yield FixableFinding(
                NEVER_EQUAL,
                condition.get_location("equals"),
                subject,
                text,
                f"it is {variables[name].type_description}",
            )


def _check_declared(
    subject: str, noun: str, name: str, declared_names: Collection[str], location: Location
) -> Iterator[FixableFinding]:
    try:
        require_declared(noun, name, declared_names)
    except FatalError as error:
        yield FixableFinding(error.finding.rule, location, subject, error.finding.text, error.finding.help)
