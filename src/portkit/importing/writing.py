"""Formats YAML and Markdown for editing by hand. Each result is verified by parsing it."""

import io
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

lazy from ruamel.yaml import YAML
lazy from ruamel.yaml.error import YAMLError
lazy from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from portkit.findings import FatalError, Report
from portkit.formats import emit, yaml
from portkit.model import Component
from portkit.model.values import map_strings
from portkit.read.components import BROKEN_FRONTMATTER, MISPLACED_FRONTMATTER, has_verbatim_header, parse_component

_NON_STRING = r"(?i)null|~|true|false|yes|no|on|off|[-+]?(?:\.inf|\.nan|0[xo][\da-f]+|[\d_]*\.?[\d_]*(?:e[-+]?\d+)?)"
_PLAIN_SCALAR = r"(?!.*(?:: | #|[: ]$))(?:[\w$/(.^]|--?\w).*"


def format_yaml(data: Mapping[str, Any]) -> str:
    with suppress(FatalError):
        text = "".join(f"{line}\n" for line in _format_block(dict(data)))
        if yaml.parse_mapping(text, "").data == data:
            return text
    return emit.format_yaml(data)


def _format_block(collection: dict[str, Any] | list[Any]) -> Iterator[str]:
    """Yield the lines of `collection` in block style. ruamel.yaml's emitter would take a third of an import's time."""
    entries = (
        [(f"{_format_scalar(key)}:", value) for key, value in collection.items()]
        if isinstance(collection, dict)
        else [("-", item) for item in collection]
    )
    for prefix, value in entries:
        if isinstance(value, dict | list) and value:
            lines = list(_format_block(value))
            yield f"- {lines.pop(0)}" if prefix == "-" else prefix
        elif _is_literal(value):
            lines = value.removesuffix("\n").split("\n")
            yield f"{prefix} |" + "-" * (not value.endswith("\n"))
        else:
            lines = []
            yield f"{prefix} {_format_scalar(value)}"
        yield from (line and f"  {line}" for line in lines)


def _format_scalar(value: Any) -> str:
    if not isinstance(value, str) or not value.isprintable() or re.fullmatch(_NON_STRING, value):
        return emit.format_yaml_value(value)
    return value if re.fullmatch(_PLAIN_SCALAR, value) else "'{}'".format(value.replace("'", "''"))


def _is_literal(value: Any) -> bool:
    """Whether `value` is text of several lines that needs no indicator for its indentation or trailing blank lines."""
    if not isinstance(value, str) or "\n" not in value:
        return False
    return value.replace("\n", "").isprintable() and not value[0].isspace() and not value.endswith("\n\n")


def format_component(component: Component) -> str:
    """Use the original frontmatter if it is still equivalent, or else a minimal edit of it, or else a new one."""
    data = component.fields.data
    if not data and not component.header and _is_equivalent(component, component.body):
        return component.body
    if has_verbatim_header(component):
        return f"---\n{component.header}---\n{component.body}"
    for header in _generate_headers(component):
        if _is_equivalent(component, text := f"---\n{header}---\n{component.body}"):
            return text
    return f"---\n{emit.format_yaml(data)}---\n{component.body}"


def edit_yaml(text: str, edit: Callable[[dict[str, Any]], None]) -> str | None:
    """Return `text` after `edit`, with its comments. Return None if it is malformed, or another value would change."""
    with suppress(YAMLError, FatalError, AttributeError, TypeError):
        original = yaml.parse_mapping(text, "").data
        edit(expected := _copy_without_aliases(original))
        if expected == original:
            return text
        if not original:  # The text has only comments.
            return text + "\n" * (text[-1:] not in ("", "\n")) + format_yaml(expected)
        document = _create_round_trip_yaml().load(text)
        edit(document)
        if yaml.parse_mapping(new_text := _dump_yaml(document), "").data == expected:
            return new_text
    return None


def _copy_without_aliases(data: dict[str, Any]) -> dict[str, Any]:
    copied: dict[str, Any] = map_strings(data, str)
    return copied


def _generate_headers(component: Component) -> Iterator[str]:
    data = component.fields.data
    if component.header:
        yield component.header
        with suppress(YAMLError, FatalError, ValueError):
            original_fields = _parse_text(component, f"---\n{component.header}---\n", Report()).fields
            header = _create_round_trip_yaml().load(component.header) or {}
            for key in [key for key in header if key not in data]:
                del header[key]
            header.update(
                {
                    key: _apply_scalar_styles(value)
                    for key, value in data.items()
                    if key not in header or original_fields.get(key) != value
                }
            )
            yield _dump_yaml(header) if header else ""
    yield format_yaml(data) if data else ""


def _parse_text(component: Component, text: str, report: Report) -> Component:
    return parse_component(component.kind, component.path, text, "", report, is_canonical=True)


def _is_equivalent(component: Component, text: str) -> bool:
    report = Report()
    parsed = _parse_text(component, text, report)
    is_valid = not report.failed() and not {BROKEN_FRONTMATTER, MISPLACED_FRONTMATTER} & {
        finding.rule for finding in report.findings
    }
    return is_valid and parsed.body == component.body and list(parsed.fields.items()) == list(component.fields.items())


def _apply_scalar_styles(value: Any) -> Any:
    """Return a deep copy, since the emitter would write an alias for an object that occurs twice."""
    if isinstance(value, dict):
        return {key: _apply_scalar_styles(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_apply_scalar_styles, value))
    if _is_literal(value):
        return LiteralScalarString(value)
    is_yaml_1_1_boolean = isinstance(value, str) and value.lower() in ("yes", "no", "on", "off")
    return DoubleQuotedScalarString(value) if is_yaml_1_1_boolean else value


def _create_round_trip_yaml() -> YAML:
    round_trip_yaml = YAML()
    round_trip_yaml.width = 1 << 20
    round_trip_yaml.preserve_quotes = True
    round_trip_yaml.indent(mapping=2, sequence=4, offset=2)
    return round_trip_yaml


def _dump_yaml(data: Any) -> str:
    stream = io.StringIO()
    _create_round_trip_yaml().dump(data, stream)
    return stream.getvalue()
