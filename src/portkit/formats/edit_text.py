"""Text splices that the editors share. Removing what was inserted restores the original bytes.

An editor scans its input once, collects disjoint splices and applies them together, so a batch takes linear time.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct, field

from portkit.fields import Keys

# Valid only between the items of a container, where there are no strings.
_COMMENT = re.compile(r"/\*.*?\*/|(?://|#)[^\r\n]*", re.DOTALL)
_TRAILING_BLANKS = re.compile(r"[ \t]*+(?=\r?\n)")
_INDENT = re.compile(r"[ \t]*")


class Splice(NamedTuple):
    start: int
    end: int
    replacement: str = ""


class Item(Struct):
    """A member of a bracketed container. `start` is the offset of its key, and `comma` that of the comma after it."""

    keys: Keys
    start: int
    value: Node
    comma: int | None = None


class Node(Struct):
    """A value's span. `content_end` ends the last token or comment before the closing bracket; in a scalar it is 0."""

    start: int
    end: int
    content_end: int = 0
    items: list[Item] = field(default_factory=list)


def apply_splices(text: str, splices: Iterable[Splice]) -> str:
    pieces, offset = [], 0
    for start, end, replacement in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [text[offset:start], replacement]
        offset = end
    return "".join([*pieces, text[offset:]])


def detect_newline(text: str) -> str:
    return "\r\n" if (offset := text.find("\n")) > 0 and text[offset - 1] == "\r" else "\n"


def get_indent(text: str, offset: int) -> str:
    """Return the indentation of the line that contains `offset`."""
    indent = _INDENT.match(text, text.rfind("\n", 0, offset) + 1, offset)
    return indent[0] if indent else ""


def skip_trailing_blanks(text: str, offset: int) -> int:
    """Return the end of the line if only blanks follow `offset` on it, else `offset`."""
    blanks = _TRAILING_BLANKS.match(text, offset)
    return blanks.end() if blanks else offset


def skip_preceding_blanks(text: str, offset: int) -> int:
    while offset and text[offset - 1] in " \t":
        offset -= 1
    return offset


def append_paragraphs(text: str, paragraphs: Sequence[str]) -> str:
    """Append each paragraph after a blank line. A file without a final newline remains without one."""
    if not paragraphs:
        return text
    newline = detect_newline(text)
    addition = "\n\n".join(paragraphs).replace("\n", newline)
    if not text:
        return addition + newline
    end = len(text.removesuffix("\n").removesuffix("\r"))
    return text[:end] + 2 * newline + addition + text[end:]


def remove_lines(text: str, spans: Sequence[tuple[int, int, int]], splices: Iterable[Splice] = ()) -> str:
    """Remove each (start, end, maximum number of preceding newlines) in `spans`, and apply `splices`."""
    removals = []
    for start, end, newline_count in spans:
        for _ in range(newline_count):
            start -= 2 if text.endswith("\r\n", 0, start) else text.endswith("\n", 0, start)
        removals.append(Splice(start, end))
    result = apply_splices(text, [*removals, *splices])
    # The first line has no preceding newlines, so those after it are removed instead.
    return re.sub(r"\A(\r?\n){1,2}", "", result) if any(start == 0 for start, _, _ in spans) else result


def is_multiline(text: str, container: Node) -> bool:
    """Whether the container has one item per line."""
    if container.items:
        return text.endswith("\n", 0, skip_preceding_blanks(text, container.items[-1].start))
    return "\n" in text[container.start : container.end]


def append_items(text: str, container: Node, items: Sequence[str], indent_unit: str | None, newline: str) -> Splice:
    """Append `items` to the container: on new lines, or on the last item's line if `indent_unit` is None."""
    last = container.items[-1] if container.items else None
    if indent_unit is None:
        offset = container.content_end if last is None else last.value.end if last.comma is None else last.comma + 1
        addition = (" " if last else "") + ", ".join(items)
    else:
        outer_indent = get_indent(text, container.start)
        indent = get_indent(text, last.start) if last else outer_indent + indent_unit
        addition = ",".join(f"\n{item}" for item in items).replace("\n", newline + indent)
        offset = skip_trailing_blanks(text, container.content_end)
        if container.content_end == container.start + 1:
            # Existing blank lines between the brackets stay. One more newline tells `remove_items` to keep them.
            offset = container.content_end
            addition += newline + (outer_indent if offset == container.end - 1 else "")
    if last is None:
        return Splice(offset, offset, addition)
    if last.comma is not None:
        return Splice(offset, offset, f"{addition},")
    return Splice(last.value.end, offset, f",{text[last.value.end : offset]}{addition}")


def remove_items(
    text: str, container: Node, indexes: Container[int], find_comments: Callable[[str], list[str]], newline: str
) -> Iterator[Splice]:
    """Remove each item at `indexes`, with one comma and its leading white space. All comments are preserved."""
    items = container.items
    for is_removed, group in groupby(range(len(items)), indexes.__contains__):
        if not is_removed:
            continue
        run = list(group)
        last = items[run[-1]]
        end = items[run[-1] + 1].start if last is not items[-1] else container.end
        # The text that follows the item being removed, in reverse order.
        tail = [_remove_comma(text, last.value.end, end, last.comma)]
        for index in reversed(run):
            item, previous = items[index], items[index - 1] if index else None
            start = previous.value.end if previous else container.start + 1
            # Inside the run, the previous item is removed next. Before the run, it may become the last item.
            comma = previous.comma if previous and (index != run[0] or last.comma is None) else None
            prefix = text[start : item.start]
            for comment in find_comments(text[item.start : item.value.end]):
                prefix += comment + newline + get_indent(text, item.start)
            prefix = prefix.rstrip(" \t")
            if prefix.endswith("\n") and (_TRAILING_BLANKS.match(tail[-1]) or _can_extend_line(prefix)):
                prefix = prefix[:-1].removesuffix("\r")
                if not prefix and len(run) == len(items) and not index:
                    tail = [re.sub(r"\A\r?\n(?:[ \t]*+(?=[\]}])|(?=[ \t]*+\r?\n))", "", "".join(reversed(tail)))]
            if prefix := _remove_comma(prefix, 0, len(prefix), None if comma is None else comma - start):
                tail.append(prefix)
        yield Splice(start, end, "".join(reversed(tail)))


def _remove_comma(text: str, start: int, end: int, comma: int | None) -> str:
    return text[start:end] if comma is None else text[start:comma] + text[comma + 1 : end]


def _can_extend_line(separator: str) -> bool:
    """Whether `separator`, the text between two items, ends in a comma or a block comment."""
    code = _COMMENT.sub(lambda comment: "," if comment[0].startswith("/*") else "#", separator)
    return code.rstrip().endswith(",")
