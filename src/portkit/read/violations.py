"""Describes schema violations. The validators' messages are not used, because they quote values that may be secret."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from portkit.fields import Keys
from portkit.findings import find_closest_match
from portkit.model.schemas import is_target_schema
from portkit.model.validator import SchemaError, Validator
from portkit.model.values import as_list
from portkit.read.scalars import NUMBER_TYPES, parse_boolean, parse_number

_TYPE_DESCRIPTIONS = frozendict(
    string="text",
    array="a list",
    object="a mapping",
    boolean="`true` or `false`",
    integer="a whole number",
    number="a number",
    null="`null`",
)
_MAX_LISTED_CHOICES = 8


class SchemaViolation(NamedTuple):
    """`coerced_value` is the only valid value that the author can have meant, or None."""

    keys: Keys
    message: str
    hint: str
    coerced_value: Any = None
    is_unknown_target: bool = False
    is_target_typo: bool = False


def find_violations(data: Mapping[str, Any], validator: Validator) -> list[SchemaViolation]:
    """Return one violation for each invalid value."""
    violations = (violation for error in validator.iter_errors(data) for violation in describe_error(error))
    return list({violation.keys: violation for violation in violations}.values())


def describe_error(error: SchemaError) -> Iterator[SchemaViolation]:
    keys, value, schema, keyword, is_key, _ = error
    expected = schema[keyword]
    if is_key:
        keys += (value,)
    match keyword:
        case "type":
            types = as_list(expected)
            message = "must be " + " or ".join(_TYPE_DESCRIPTIONS[name] for name in types)
            coerced = _coerce_type(value, types)
            if coerced is None and keys == ("disable-model-invocation",):
                coerced = True  # Ignoring it would let the model start a skill that its author reserved for the user.
            yield SchemaViolation(keys, message, _format_hint(coerced, schema), coerced)
        case "enum" if is_target_schema(schema):
            yield _describe_unknown_target(keys, value if isinstance(value, str) else "", expected)
        case "enum":
            yield _describe_invalid_choice(keys, value, expected, may_coerce=not is_key)
        case "pattern" if "patternErrorMessage" in schema:
            coerced = _coerce_version(value) if keys == ("version",) else None
            hint = f"write `{coerced}`" if coerced else "rename it" if is_key or "name" in keys else "change it"
            yield SchemaViolation(keys, f"must be {schema['patternErrorMessage']}", hint, coerced)
        case "required" | "dependentRequired":
            if isinstance(expected, dict):
                expected = [required for key in expected if key in value for required in expected[key]]
            missing = " and ".join(f"`{key}`" for key in expected if key not in value)
            yield SchemaViolation(keys, f"{missing} is missing", "add it")
        case "anyOf" if all("required" in choice for choice in expected):
            alternatives = " or ".join(f"`{choice['required'][0]}`" for choice in expected)
            yield SchemaViolation(keys, f"has no {alternatives}", "add one")
        case "additionalProperties":
            known_keys = list(schema["properties"])
            for key in (key for key in value if key not in known_keys):
                yield SchemaViolation((*keys, key), "is not a known key", _suggest_choice(key, known_keys))
        case "minItems" | "minProperties" | "minLength":
            yield SchemaViolation(keys, "must not be empty", "fill it in, or remove it")
        case "minimum" | "exclusiveMinimum":
            message = f"must be {'at least' if keyword == 'minimum' else 'above'} {expected}"
            yield SchemaViolation(keys, message, f"increase it. {schema.get('description', '')}".strip())
        case _:
            yield SchemaViolation(keys, "is not allowed as written", _format_hint(None, schema))


def _describe_unknown_target(keys: Keys, name: str, targets: list[str]) -> SchemaViolation:
    message, hint = f"no target is named `{name}`", _suggest_choice(name, targets)
    is_typo = find_closest_match(name, targets, 0.7) is not None
    return SchemaViolation(keys, message, hint, is_unknown_target=True, is_target_typo=is_typo)


def _describe_invalid_choice(keys: Keys, value: Any, choices: list[str], *, may_coerce: bool) -> SchemaViolation:
    listed = ", ".join(f"`{choice}`" for choice in choices)
    message = f"must be one of {listed}" if len(choices) <= _MAX_LISTED_CHOICES else "is not a known choice"
    items = value.values() if isinstance(value, dict) else as_list(value)
    matches = [choice for choice in choices for item in items if str(item).lower() == choice.lower()]
    if not (matches and may_coerce):
        return SchemaViolation(keys, message, _suggest_choice(str(value)[:100], choices))
    # Clients ignore an invalid `memory`. Coercing it would enable memory, which adds tools to the agent.
    coerced = matches[0] if isinstance(value, str) and keys != ("memory",) else None
    return SchemaViolation(keys, message, f"write `{keys[-1]}: {matches[0]}`", coerced)


def _suggest_choice(name: str, choices: list[str]) -> str:
    closest = find_closest_match(name, choices, 0.6)
    return f"did you mean `{closest}`?" if closest else "use one of " + ", ".join(choices)


def _coerce_type(value: Any, types: list[str]) -> Any:
    if "string" in types and isinstance(value, int | float):
        return json.dumps(value)
    if "boolean" in types and type(value) is int and value in (0, 1):
        return bool(value)
    if not isinstance(value, str):
        return None
    if "boolean" in types:
        return parse_boolean(value)
    if NUMBER_TYPES.intersection(types):
        number = parse_number(value)
        return number if isinstance(number, int) or "number" in types else None
    return [value] if "array" in types else None


def _coerce_version(text: str) -> str | None:
    if not (match := re.fullmatch(r"[vV]?([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})([-+][0-9A-Za-z.+-]+)?", text.strip())):
        return None
    numbers = [*match[1].split("."), "0", "0"][:3]
    version = ".".join(str(int(number)) for number in numbers) + (match[2] or "")
    return version if version != text else None


def _format_hint(coerced_value: Any, schema: Mapping[str, Any]) -> str:
    if coerced_value is None:
        return f"change it. {schema.get('description', '')}".strip()
    if isinstance(coerced_value, str | list):
        return "put it in quotes" if isinstance(coerced_value, str) else "put it in `[` and `]`"
    return f"write `{json.dumps(coerced_value)}`, without quotes"
