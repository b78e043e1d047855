"""Splits Markdown into the units that a merge compares, and joins a selection of them again."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from markdown_it import MarkdownIt
from msgspec import Struct

_FILE_TITLE = r"(?i)# .{0,40}(?:\.md|\.cursorrules|instructions)"
_LIST_TYPES = ("bullet_list_open", "ordered_list_open")


class Paragraph(Struct, frozen=True):
    """A heading, a list item or another top-level block. `text` includes the blank lines after it.

    `parents` are the indexes of its headings and of the sentence that introduces it. `key` is equal for equal text in
    an equal context, so that an item under "Never:" differs from one under "Always:". It is None for decoration.
    """

    text: str
    key: tuple[str, ...] | None
    parents: tuple[int, ...]


def split_paragraphs(text: str) -> list[Paragraph]:
    tokens = [
        token
        for token in MarkdownIt().disable("inline").parse(text)
        if token.map and token.type not in _LIST_TYPES and token.level == (token.type == "list_item_open")
    ]
    lines = text.split("\n")
    boundaries = [0, *(token.map[0] for token in tokens[1:] if token.map), len(lines)]
    if not tokens:  # It is blank, or has only link definitions.
        return [Paragraph(text, (text.strip(),), ())] if text.strip() else []
    title_index = next((index for index, token in enumerate(tokens) if token.tag == "h1"), None)
    paragraphs: list[Paragraph] = []
    words: list[str] = []
    headings: dict[str, int] = {}
    introduction: list[int] = []
    for index, (token, (start, end)) in enumerate(zip(tokens, pairwise(boundaries), strict=True)):
        block = "\n".join(lines[start:end]) + "\n"
        is_heading, is_code = token.type == "heading_open", token.type in ("fence", "code_block")
        words.append(block.strip() if is_code else " ".join(re.sub(r"^\s*[*+] ", "- ", block).split()))
        if is_heading or token.type in ("paragraph_open", "hr"):
            introduction = []
        if is_heading:
            headings = {tag: parent for tag, parent in headings.items() if tag < token.tag}
        # The title is no context: it often names the file or the client.
        context = [*(parent for parent in headings.values() if parent != title_index), *introduction]
        is_decoration = token.type == "hr" or (index == title_index and re.fullmatch(_FILE_TITLE, words[index]))
        key = None if is_decoration else tuple(words[each] for each in (*context, index))
        paragraphs.append(Paragraph(block, key, (*headings.values(), *introduction)))
        if is_heading:
            headings[token.tag] = index
        elif token.type == "paragraph_open" and words[index].endswith((":", "\uff1a", "**")):
            introduction = [index]
    return paragraphs


def join_paragraphs(paragraphs: Sequence[Paragraph], indexes: Collection[int]) -> str:
    """Return the paragraphs at `indexes`, each below its parents."""
    selected = sorted({*indexes, *(parent for index in indexes for parent in paragraphs[index].parents)})
    texts = [paragraphs[selected[0]].text]
    for previous, index in pairwise(selected):
        needs_blank_line = index > previous + 1 and not texts[-1].endswith("\n\n")
        texts.append("\n" * needs_blank_line + paragraphs[index].text)
    return "".join(texts).strip("\n") + "\n"
