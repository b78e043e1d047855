"""Unquoted scalars whose type depends on their field, such as `3.10`, `010` and `no`.

The parsers keep them as text. `resolve_scalars` converts one only where a schema requires a number or a boolean.
"""

import json
from typing import Any

from portkit.fields import Fields, Keys
from portkit.findings import DiagnosticRule, Report, Severity
from portkit.formats import yaml
from portkit.model.schemas import get_native_types
from portkit.model.validator import Validator
from portkit.model.values import as_list

AMBIGUOUS_VALUE = DiagnosticRule(
    "ambiguous-value",
    Severity.WARNING,
    "An unquoted value such as `0.50` or `no` can be text, a number or a boolean, and no schema gives the type of this "
    "field. portkit keeps it as text. Quote it, or write `0.5` or `false`.",
)

NUMBER_TYPES = frozenset(("integer", "number"))
_YAML_1_1_BOOLEANS = frozendict(yes=True, on=True, no=False, off=False)
_BOOLEANS = _YAML_1_1_BOOLEANS | frozendict(true=True, y=True, false=False, n=False)
_CLIENT_SETTINGS_KEYS = frozenset(("overrides", "settings"))
_NATIVE_KEYS = _CLIENT_SETTINGS_KEYS | {"hooks", "mcpServers", "lspServers"}
_TEXT_COLLECTION_KEYS = frozenset(("args", "env", "environment", "headers", "http_headers", "metadata"))


class _AmbiguousScalar(str):
    __slots__ = ()


def preserve_source_text(text: str, value: Any) -> Any:
    """The parsers' `convert_scalar`: keep `text` for a YAML 1.1 boolean, and for a number in non-canonical form."""
    if type(value) in (int, float):
        return value if repr(value) == text else _AmbiguousScalar(text)
    return _AmbiguousScalar(text) if len(text) <= 3 and text.lower() in _YAML_1_1_BOOLEANS else value


def parse_boolean(value: Any) -> bool | None:
    """Accept the YAML 1.1 forms too, quoted or not. Return None if `value` is not a boolean."""
    if isinstance(value, str):
        return _BOOLEANS.get(value.lower())
    return value if isinstance(value, bool) else None


def parse_number(value: Any) -> int | float | None:
    """Return None if `value` is not a number, quoted or not."""
    number = yaml.resolve_scalar(value.strip()) if isinstance(value, str) else value
    if type(number) is float and number.is_integer():
        return int(number)
    return number if type(number) in (int, float) else None


def resolve_scalars(fields: Fields, report: Report, validator: Validator | None, *, is_native: bool) -> Fields:
    """Return `fields` with a plain string, number or boolean in place of each ambiguous scalar.

    The source schema in `validator` decides first. The clients' schemas decide by key name for the values that a client
    receives verbatim: those under `_NATIVE_KEYS`, or all of them if `is_native`.
    """
    if not _has_ambiguous_scalar(fields.data):
        return fields
    numeric_keys = {
        error.keys
        for error in (validator.iter_errors(fields.data) if validator else ())
        if error.keyword == "type" and NUMBER_TYPES.intersection(as_list(error.schema["type"]))
    }

    def resolve_value(value: Any, keys: Keys) -> Any:
        if isinstance(value, dict):
            return {key: resolve_value(item, (*keys, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [resolve_value(item, (*keys, index)) for index, item in enumerate(value)]
        if not isinstance(value, _AmbiguousScalar):
            return value
        text, number, boolean = str(value), parse_number(value), parse_boolean(value)
        if keys in numeric_keys and number is not None:
            return number
        if len(keys) > 1 and keys[-2] in _TEXT_COLLECTION_KEYS:
            return text
        types = get_native_types(str(keys[-1])) if is_native or keys[0] in _NATIVE_KEYS else frozenset()
        if "string" in types:
            return text
        if number is not None and types & NUMBER_TYPES:
            return number
        if boolean is not None and "boolean" in types:
            return boolean
        if keys[0] in _CLIENT_SETTINGS_KEYS:
            alternative = json.dumps(boolean if number is None else number)
            hint = f"put it in quotes, or write `{alternative}`"
            report.add(AMBIGUOUS_VALUE, fields.get_location(*keys), f"`{text}` is read as text", hint)
        return text

    return fields.replace_data(resolve_value(fields.data, ()))


def _has_ambiguous_scalar(collection: dict[str, Any] | list[Any]) -> bool:
    for item in collection.values() if isinstance(collection, dict) else collection:
        if type(item) is _AmbiguousScalar or (isinstance(item, (dict, list)) and _has_ambiguous_scalar(item)):
            return True
    return False
