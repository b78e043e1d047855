"""Searches of long texts. A regular expression is fast only if it starts with one literal, and these avoid the rest."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

lazy from ahocorasick_rs import BytesAhoCorasick, MatchKind

# One shorter keyword would make the automaton ten times slower, so a few such keywords are searched separately.
_MIN_SIMD_LENGTH = 3
_MAX_SHORT_COUNT = 8
_WORD_REST = re.compile(rb"\S+")


class KeywordSet:
    """Finds up to 64 keywords in about the time that `in` takes for one, and any number of them in linear time."""

    def __init__(self, keywords: Iterable[str]) -> None:
        by_length = sorted(set(keywords), key=len)
        self._short_keywords = [each for each in by_length[:_MAX_SHORT_COUNT] if len(each) < _MIN_SIMD_LENGTH]
        self._keywords = by_length[len(self._short_keywords) :]

    @cached_property
    def _automaton(self) -> BytesAhoCorasick:
        # Searching a `str` would make it keep its UTF-8 form. Only the leftmost match kinds use SIMD.
        return BytesAhoCorasick(map(_encode_text, self._keywords), MatchKind.LeftmostLongest)

    def find_keywords(self, text: str | bytes) -> set[str]:
        """Return the keywords in `text`. An occurrence that overlaps an earlier or a longer one may be missed."""
        data = _encode_text(text)
        keywords = {self._keywords[index] for index, _, _ in self._automaton.find_matches_as_indexes(data)}
        return keywords.union(self._find_short_keywords(data)) if self._short_keywords else keywords

    def occurs_in(self, text: str | bytes) -> bool:
        return bool(self.find_keywords(text))

    def select_words(self, text: str | bytes) -> str:
        """Return the words of `text` in which a keyword starts, separated by whitespace."""
        data, words, end = _encode_text(text), set[bytes](), 0
        if "" in self._short_keywords:
            return data.decode(errors="replace")
        starts = [start for _, start, _ in self._automaton.find_matches_as_indexes(data)]
        starts += (start for keyword in self._short_keywords for start in find_offsets(data, _encode_text(keyword)))
        for start in sorted(starts):
            if start >= end and (rest := _WORD_REST.match(data, start)):
                words.add(data[end : rest.end()].rsplit(maxsplit=1)[-1])
                end = rest.end()
        return b"\n".join(words).decode(errors="replace")

    def _find_short_keywords(self, data: bytes) -> Iterator[str]:
        return (keyword for keyword in self._short_keywords if _encode_text(keyword) in data)


def find_offsets[Text: (str, bytes)](text: Text, keyword: Text) -> Iterator[int]:
    """Yield the offset of each occurrence of `keyword`. For one character, this is far faster than `re`."""
    offset = -1
    while (offset := text.find(keyword, offset + 1)) >= 0:
        yield offset


def find_words(text: str, *patterns: str) -> set[str]:
    """Return the words of `text.split()` in which one of `patterns` matches. Each must start with a literal."""
    ends = {match.end() for pattern in patterns for match in re.finditer(rf"{pattern}\S*", text)}
    return {text[start:end].rsplit(maxsplit=1)[-1] for start, end in pairwise([0, *sorted(ends)])}


def _encode_text(text: str | bytes) -> bytes:
    return text.encode(errors="surrogatepass") if isinstance(text, str) else text
