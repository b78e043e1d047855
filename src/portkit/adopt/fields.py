"""Compares and combines the fields that several clients have for one component."""

import re
from collections.abc import Mapping
from typing import Any

from portkit.model import BaseComponent
from portkit.model.server_options import TOOL_FILTERS
from portkit.model.values import map_strings, omit_keys
from portkit.read.overrides import add_overrides

# Adding one of these to another client's copy would take a capability from that client.
_RESTRICTION_KEYS = ("tools", "disallowedTools", "disable-model-invocation", "user-invocable", "paths", *TOOL_FILTERS)
_PATH_PREFIX = r"""["']|\$\{?\w+_(?:PROJECT_DIR|PLUGIN_ROOT)\}?"?/|(?<![\w.])\./"""


def merge_fields(data: Mapping[str, Any], other: BaseComponent) -> dict[str, Any] | None:
    """Return the union of `data` and the fields of `other`, or None if a client would then behave differently."""
    first, second = (omit_keys(normalize_paths(dict(each)), "overrides", "targets") for each in (data, other.fields))
    compared_keys = (first.keys() & second.keys()).union(_RESTRICTION_KEYS)
    if any(first.get(key) != second.get(key) for key in compared_keys):
        return None
    return merge_overrides({**data, **omit_keys(other.fields, *data)}, other)


def merge_overrides(data: Mapping[str, Any], other: BaseComponent) -> dict[str, Any]:
    merged = dict(data)
    for target in other.fields.get("overrides", ()):
        merged = add_overrides(merged, target, other.get_overrides(target))
    return merged


def normalize_paths(value: Any) -> Any:
    """Remove quotes and a path's root, in which two clients' copies of a command differ."""
    return map_strings(value, lambda text: re.sub(_PATH_PREFIX, "", text))
