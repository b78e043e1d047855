"""The source schemas in `schemas/`."""

import json
from functools import cache
from typing import Any

from portkit.model import Kind
from portkit.model.validator import Validator
from portkit.model.values import as_list, as_mapping
from portkit.resources import SCHEMAS, find_adapter_directory, list_target_names

HOOK_GROUP = "hook-group"
MARKETPLACE = "marketplace"
METADATA = "metadata"

_COMMON_SCHEMA = "common.schema.json"
_HOOKS_SCHEMA = "hooks.schema.json"
_DEFINITIONS: frozendict[str, tuple[str, str]] = frozendict(
    {
        Kind.HOOK: (_HOOKS_SCHEMA, "handler"),
        HOOK_GROUP: (_HOOKS_SCHEMA, "group"),
        Kind.SERVER: ("mcp.schema.json", "server"),
    }
)


@cache
def get_known_keys(kind: str) -> tuple[str, ...]:
    """`kind` is a `Kind`, `HOOK_GROUP` or `MARKETPLACE`."""
    return tuple(_get_schema(kind)["properties"])


def get_known_events() -> tuple[str, ...]:
    return tuple(_load_schema(_HOOKS_SCHEMA)["properties"])


@cache
def get_validator(kind: str) -> Validator:
    return create_validator(_get_schema(kind))


def create_validator(schema: dict[str, Any]) -> Validator:
    """`schema` may refer to common.schema.json and hooks.schema.json."""
    return Validator(schema, {name: _load_schema(name) for name in (_COMMON_SCHEMA, _HOOKS_SCHEMA)})


def is_target_schema(schema: Any) -> bool:
    return schema is _load_schema(_COMMON_SCHEMA)["$defs"]["target"]


def get_native_types(key: str) -> frozenset[str]:
    """Return every JSON type that any client's schemas declare for a property named `key`."""
    return frozenset(_index_native_types().get(key, ()))


@cache
def _index_native_types() -> dict[str, set[str]]:
    types: dict[str, set[str]] = {}

    def record_properties(schema: dict[str, Any]) -> dict[str, Any]:
        for key, subschema in as_mapping(schema.get("properties")).items():
            default = "string" if "enum" in as_mapping(subschema) else None
            declared = as_list(as_mapping(subschema).get("type", default))
            types.setdefault(key, set()).update(name for name in declared if isinstance(name, str))
        return schema

    directories = [find_adapter_directory(target) / "schemas" for target in list_target_names()]
    for file in (SCHEMAS / _HOOKS_SCHEMA, *(file for directory in directories for file in directory.glob("*.json"))):
        json.loads(file.read_bytes(), object_hook=record_properties)
    return types


@cache
def _get_schema(kind: str) -> dict[str, Any]:
    if kind in _DEFINITIONS:
        file_name, definition = _DEFINITIONS[kind]
        definitions = _load_schema(file_name)["$defs"]
        return {**definitions[definition], "$defs": definitions}
    schema = _load_schema(f"{kind}.schema.json")
    return _load_schema(schema["$ref"]) if "$ref" in schema else schema


@cache
def _load_schema(file_name: str) -> dict[str, Any]:
    schema: dict[str, Any] = json.loads((SCHEMAS / file_name).read_bytes())
    if file_name == _COMMON_SCHEMA:  # The adapters are the only list of targets.
        schema["$defs"]["target"] = {"enum": list(list_target_names())}
    return schema
