"""Validates fields against their schema, so that later stages receive valid values only."""

from collections.abc import Callable, Container, Mapping
from typing import Any

from portkit.fields import Fields, Keys
from portkit.findings import DiagnosticRule, Report, Severity
from portkit.model import Kind
from portkit.model.schemas import HOOK_GROUP, get_validator
from portkit.model.values import map_strings
from portkit.read.normalize import normalize_names
from portkit.read.scalars import resolve_scalars
from portkit.read.violations import SchemaViolation, find_violations
from portkit.resources import list_target_names

INVALID_FIELD = DiagnosticRule(
    "invalid-field",
    Severity.ERROR,
    "A value violates its schema in schemas/, and the build would be wrong without it. Point your editor at the schema "
    "to have each key completed and explained.",
)
RECOVERABLE_FIELD = DiagnosticRule(
    "field-slip",
    Severity.WARNING,
    "A value violates its schema, but clients load the plugin anyway. If it has only one possible meaning, portkit "
    "coerces it; otherwise the build continues without it. The message says which.",
)
UNKNOWN_TARGET = DiagnosticRule(
    "unknown-target",
    Severity.ERROR,
    "`targets`, `overrides`, `models`, `settings` and `protocol` name clients. A misspelled name would send a "
    "component to the wrong clients, or to none. `portkit targets` lists the names.",
)

type Normalizers = Mapping[str, Callable[[Any], Any]]

_NATIVE_KINDS = (Kind.HOOK, HOOK_GROUP, Kind.SERVER)


def validate_fields(
    fields: Fields,
    kind: str,
    report: Report,
    *,
    strict: bool,
    normalizers: Normalizers = frozendict(),
    strict_keys: Container[str] = (),
    is_canonical: bool = False,
) -> Fields | None:
    """Return `fields` normalized and without invalid values, or None if the schema of `kind` requires a missing key.

    A violation is an error if `strict` or under one of `strict_keys`, and otherwise a warning. Unless `is_canonical`,
    `targets` may be a user-defined key, so an unknown target is an error only if it resembles a known one.
    """
    normalizers = {"targets": _normalize_targets, **normalizers}
    data = {
        key: normalizers[key](value) if key in normalizers else value
        for key, value in fields.items()
        if value is not None and key != "$schema"
    }
    validator = get_validator(kind)
    data = resolve_scalars(fields.replace_data(data), report, validator, is_native=kind in _NATIVE_KINDS).data
    violations = find_violations(data, validator)
    for violation in violations:
        location, subject = fields.get_location(*violation.keys), _format_keys(violation.keys or fields.prefix[-3:])
        if violation.is_target_typo or (violation.is_unknown_target and (is_canonical or strict)):
            report.add(UNKNOWN_TARGET, location, violation.message, violation.hint, subject=subject)
        elif strict or (violation.keys and violation.keys[0] in strict_keys):
            report.add(INVALID_FIELD, location, violation.message, violation.hint, subject=subject)
        else:
            outcome = "ignored" if violation.coerced_value is None else "coerced"
            message = f"{violation.message}; it is {outcome}"
            report.add(RECOVERABLE_FIELD, location, message, violation.hint, subject=subject)
    if violations:
        data = map_strings(data, str)  # A deep copy.
    may_coerce = True
    while violations:  # Removing a value can invalidate its parent.
        if not all(violation.keys for violation in violations):
            return None
        for violation in sorted(violations, key=_get_sort_key, reverse=True):
            _replace_value(data, violation.keys, violation.coerced_value if may_coerce else None)
        violations, may_coerce = find_violations(data, validator), False
    return fields.replace_data(data)


def _get_sort_key(violation: SchemaViolation) -> list[tuple[bool, str | int]]:
    return [(isinstance(key, str), key) for key in violation.keys]


def _replace_value(data: Any, keys: Keys, value: Any) -> None:
    """A `value` of None removes the key."""
    for key in keys[:-1]:
        data = data[key]
    if value is None:
        del data[keys[-1]]
    else:
        data[keys[-1]] = value


def _format_keys(keys: Keys) -> str:
    names = ".".join(key for key in keys if isinstance(key, str))
    return f"`{names}`" if names else ""


def _normalize_targets(value: Any) -> Any:
    """`!NAME` removes a target from the listed ones, or from all if none is listed."""
    names = normalize_names(value)
    if not isinstance(names, list) or not (negations := [name for name in names if str(name).startswith("!")]):
        return names
    excluded, known = [name[1:] for name in negations], list_target_names()
    listed = [name for name in names if name not in negations] or known
    # An unknown name stays in the list, so that the schema reports it.
    return [name for name in (*listed, *excluded) if name not in excluded or name not in known]
