"""Functions over JSON values."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def as_mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def unwrap_table(config: dict[str, Any], wrapper_key: str) -> dict[str, Any]:
    """Return the mapping at `wrapper_key`, or `config` if it omits that level, as hooks.yaml and mcp.yaml may."""
    return table if isinstance(table := config.get(wrapper_key), dict) else config


def omit_keys(data: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in data.items() if key not in keys}


def rename_keys(data: Mapping[str, Any], new_names: Mapping[str, str]) -> dict[str, Any]:
    return {new_names.get(key, key): value for key, value in data.items()}


def find_differences(data: Mapping[str, Any], base: Mapping[str, Any]) -> dict[str, Any]:
    """Return the members of `data` that have another value in `base`."""
    return {key: value for key, value in data.items() if base.get(key) != value}


def iterate_strings(value: Any) -> Iterator[str]:
    """Yield the strings at any depth of `value`, except keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from iterate_strings(item)


def join_strings(value: Any) -> str:
    return "\n".join(iterate_strings(value))


def map_strings(value: Any, convert: Callable[[str], Any]) -> Any:
    """Return a copy of `value` with `convert` applied to every string that is not a key."""
    if isinstance(value, dict):
        return {key: map_strings(item, convert) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, convert) for item in value]
    return convert(value) if isinstance(value, str) else value


def map_members(value: Any, convert: Callable[[str, Any], Any]) -> Any:
    """Return a copy of `value` with `convert(key, member)` applied to the mapping members at every depth."""
    if isinstance(value, dict):
        return {key: convert(key, map_members(item, convert)) for key, item in value.items()}
    return [map_members(item, convert) for item in value] if isinstance(value, list) else value
