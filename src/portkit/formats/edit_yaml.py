"""Changes the data of a YAML document, and preserves the comments and the layout of everything else."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

lazy from ruamel.yaml import YAML
lazy from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from portkit.formats.edit_text import Splice, apply_splices, detect_newline
from portkit.formats.emit import format_yaml_value
from portkit.formats.yaml import resolve_scalar

_INDENT = 2


def format_block(data: Mapping[str, Any], column: int = 0) -> str:
    """Format mappings in block style, and lists in flow style."""
    return "".join(
        f"{' ' * column}{_format_flow(key)}:"
        + (
            f"\n{format_block(value, column + _INDENT)}"
            if value and isinstance(value, dict)
            else f" {_format_flow(value)}\n"
        )
        for key, value in data.items()
    )


def edit_mapping(text: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """Return `text`, whose data is `old`, with the data `new`. Verify the result: aliases are not followed."""
    newline = detect_newline(text)
    text += "" if text.endswith("\n") or not text else newline
    node = YAML(typ="base", pure=True).compose(text)
    splices = _Editor(text).edit_node(node, old, new) if node else [Splice(len(text), len(text), format_block(new))]
    return apply_splices(text, (Splice(start, end, each.replace("\n", newline)) for start, end, each in splices))


def _format_flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_format_flow(key)}: {_format_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_format_flow, value)) + "]"
    is_plain = isinstance(value, str) and re.fullmatch(r"[./~^][\w./-]*|[a-z]+://[\w./-]+", value)
    return value if is_plain and resolve_scalar(value) == value else format_yaml_value(value)


def _get_end(node: Node) -> int:
    """The end mark of a block collection is at the next token, after any comments."""
    if isinstance(node, ScalarNode) or node.flow_style:  # type: ignore[attr-defined]
        return int(node.end_mark.index)
    return _get_end(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])


class _Editor:
    def __init__(self, text: str) -> None:
        self._text = text

    def edit_node(self, node: Node, old: Any, new: Any) -> Iterator[Splice]:
        if old == new:
            return
        if (
            isinstance(node, MappingNode)
            and isinstance(new, dict)
            and (not node.flow_style or old.keys() == new.keys())
        ):
            yield from self._edit_members(node, old, new)
        elif isinstance(node, SequenceNode) and isinstance(new, list) and new and not node.flow_style:
            yield from self._edit_items(node, old, new)
        else:
            yield Splice(node.start_mark.index, _get_end(node), _format_flow(new))

    def _edit_members(self, node: MappingNode, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Splice]:
        column = node.value[0][0].start_mark.column
        for key, value in node.value:
            if key.value not in new:
                yield self._remove_lines(key, value)
            elif node.flow_style or bool(old[key.value]) == bool(new[key.value]):
                yield from self.edit_node(value, old[key.value], new[key.value])
            else:  # An empty collection has no block style, so the member is rewritten, with the comment on its line.
                start, end, _ = self._remove_lines(key, value)
                line = self._text[key.end_mark.index : self._find_next_line(key.end_mark.index)]
                comment = re.fullmatch(r":(?: *(?:\{\}|\[\]))?(\s+#.*?)\s*", line)
                member = format_block({key.value: new[key.value]}, column)
                yield Splice(start, end, member.replace("\n", f"{comment[1]}\n", 1) if comment else member)
        if added := {key: value for key, value in new.items() if key not in old}:
            end = self._find_member_end(*node.value[-1])
            yield Splice(end, end, format_block(added, column))

    def _edit_items(self, node: SequenceNode, old: list[Any], new: list[Any]) -> Iterator[Splice]:
        yield from (
            self._remove_lines(item, item) for item, value in zip(node.value, old, strict=True) if value not in new
        )
        prefix, end = " " * node.start_mark.column, self._find_next_line(_get_end(node))
        yield Splice(end, end, "".join(f"{prefix}- {_format_flow(value)}\n" for value in new if value not in old))

    def _remove_lines(self, first: Node, last: Node) -> Splice:
        return Splice(self._text.rfind("\n", 0, first.start_mark.index) + 1, self._find_member_end(first, last), "")

    def _find_member_end(self, key: Node, value: Node) -> int:
        is_omitted = isinstance(value, ScalarNode) and not value.value and not value.style
        return self._find_next_line(_get_end(key if is_omitted else value) - 1)

    def _find_next_line(self, offset: int) -> int:
        return self._text.index("\n", offset) + 1
