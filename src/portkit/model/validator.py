"""JSON Schema validation. Importing jsonschema takes a fifth of a short run, so jsonschema-rs does what it can."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, reduce
from operator import getitem, itemgetter
from typing import Any, NamedTuple

lazy import jsonschema
lazy import jsonschema_rs
lazy from referencing import Registry, Resource

from portkit.fields import Keys

type Schema = dict[str, Any]

# Each error of jsonschema-rs has a copy of its data, which is quadratic for a mapping with many invalid keys.
MAX_COPIED_CHARACTERS = 4096


class SchemaError(NamedTuple):
    """The `value` at `keys` violates `keyword` of `schema`. With `is_key`, `value` is a key of the mapping there.

    `message` is the library's, and may quote `value`.
    """

    keys: Keys
    value: Any
    schema: Schema
    keyword: str
    is_key: bool
    message: str

    @property
    def json_path(self) -> str:
        return "$" + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)


class Validator:
    """`resources` are the schemas that `schema` may refer to, by file name. Nothing else is ever retrieved."""

    def __init__(self, schema: Schema, resources: Mapping[str, Schema] = frozendict()) -> None:
        self._schema, self._resources = schema, resources

    def iter_errors(self, data: Any) -> Iterator[SchemaError]:
        with suppress(ValueError):  # jsonschema-rs cannot represent some data, such as a lone surrogate.
            if self._compiled_validator.is_valid(data):
                return iter(())
            if len(repr(data)) <= MAX_COPIED_CHARACTERS:
                errors = (
                    self._convert_compiled_error(each, data) for each in self._compiled_validator.iter_errors(data)
                )
                return (error for _, error in sorted(errors, key=itemgetter(0)))
        return map(_convert_reference_error, self._reference_validator.iter_errors(data))

    @cached_property
    def _compiled_validator(self) -> jsonschema_rs.Draft202012Validator:
        return jsonschema_rs.Draft202012Validator(
            self._schema,
            retriever=lambda uri: self._resources[uri.rpartition("/")[2]],
            keywords={"pattern": _PatternKeyword},
        )

    @cached_property
    def _reference_validator(self) -> jsonschema.Draft202012Validator:
        resources = ((name, Resource.from_contents(schema)) for name, schema in self._resources.items())
        return jsonschema.Draft202012Validator(self._schema, registry=Registry().with_resources(resources))

    def _convert_compiled_error(self, error: jsonschema_rs.ValidationError, data: Any) -> tuple[list[int], SchemaError]:
        """Also return the position of the violated keyword in the schema, by which jsonschema orders its errors."""
        position: list[int] = []
        schema: Any = None
        root: Any = self._schema
        node = root
        for step in error.evaluation_path:
            position.append(step if isinstance(step, int) else list(node).index(step))
            schema, node = node, node[step]
            if step == "$ref":
                file_name, _, pointer = node.partition("#")
                root = self._resources[file_name] if file_name else root
                node = reduce(getitem, pointer.split("/")[1:], root)
        keys, keyword = tuple(error.instance_path), str(error.evaluation_path[-1])
        if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.PropertyNames):
            return position, SchemaError(keys, error.kind.error.instance, schema, keyword, True, error.message)
        return position, SchemaError(keys, reduce(getitem, keys, data), schema, keyword, False, error.message)


def _convert_reference_error(error: Any) -> SchemaError:
    is_key = "propertyNames" in error.absolute_schema_path
    return SchemaError(tuple(error.absolute_path), error.instance, error.schema, error.validator, is_key, error.message)


class _PatternKeyword:
    """Makes jsonschema-rs match with `re`, as jsonschema does. Its own engine differs in `$`, `\\s` and `\\w`."""

    def __init__(self, parent_schema: Schema, pattern: str, schema_path: list[str | int]) -> None:
        self._pattern = pattern

    def validate(self, instance: Any) -> None:
        if isinstance(instance, str) and not re.search(self._pattern, instance):
            raise ValueError(f"{instance!r} does not match {self._pattern!r}")
