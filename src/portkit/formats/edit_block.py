"""Each plugin's marked block in a text file that the user and other plugins also edit."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise

from portkit.findings import FatalError, Location
from portkit.formats.edit_text import Splice, append_paragraphs, apply_splices, detect_newline, remove_lines
from portkit.formats.syntax import SYNTAX

HTML_MARKER = "<!-- portkit:{} {} -->"
HASH_MARKER = "# portkit:{} {}"


def normalize_content(content: str) -> str:
    """Return `content` as it appears between the markers: with LF line endings, and any marker in it escaped."""
    return content.replace("\r\n", "\n").strip("\n").replace("<!-- portkit:", "<!--  portkit:")


class BlockDocument:
    """The blocks in `text`, by plugin name. `path` is for diagnostics, and `marker` is a format string."""

    def __init__(self, text: str, path: str, marker: str = HTML_MARKER) -> None:
        self.text = text
        self.path = path
        self._format_marker = marker.format
        pattern = rf"^{marker.format('(begin|end)', '(.+?)')}[ \t]*+(?=\r?$)"
        self._markers = list(re.finditer(pattern, text, re.MULTILINE))
        self._marker_indexes: defaultdict[str, list[int]] = defaultdict(list)
        for index, match in enumerate(self._markers):
            self._marker_indexes[match[2]].append(index)

    def get_block(self, name: str) -> str | None:
        if not (markers := self._find_markers(name)):
            return None
        return self.text[markers[0].end() : markers[1].start()].replace("\r\n", "\n").strip("\n")

    def replace_blocks(self, contents: Mapping[str, str | None]) -> str:
        """Return the text with each block replaced, appended if it is new, or removed if its content is None."""
        newline = detect_newline(self.text)
        spans, splices, paragraphs = [], [], []
        for name, content in contents.items():
            markers = self._find_markers(name)
            begin, end = self._format_marker("begin", name), self._format_marker("end", name)
            block = f"{begin}\n{normalize_content(content or '')}\n{end}"
            if markers and content is None:
                spans.append((markers[0].start(), markers[1].end(), 2))
            elif markers:
                splices.append(Splice(markers[0].start(), markers[1].end(), block.replace("\n", newline)))
            elif content is not None:
                paragraphs.append(block)
        return append_paragraphs(remove_lines(self.text, spans, splices), paragraphs)

    def reorder_blocks(self, names: Iterable[str]) -> str:
        """Return the text with the blocks `names` permuted among their positions, a blank line apart."""
        pairs = (self._find_markers(name) for name in names if len(self._marker_indexes.get(name, ())) == 2)
        spans = [(begin.start(), end.end()) for begin, end in pairs]
        splices = [Splice(*old, self.text[slice(*new)]) for old, new in zip(sorted(spans), spans, strict=True)]
        gaps = ((end, start) for (_, end), (start, _) in pairwise(sorted(spans)) if self.text[end:start].isspace())
        return apply_splices(self.text, splices + [Splice(*gap, detect_newline(self.text) * 2) for gap in gaps])

    def _find_markers(self, name: str) -> list[re.Match[str]]:
        """Another block's marker between the pair is an error, since an edit would delete it."""
        indexes = self._marker_indexes.get(name, [])
        markers = [self._markers[index] for index in indexes]
        if markers and ([marker[1] for marker in markers] != ["begin", "end"] or indexes[1] != indexes[0] + 1):
            location = Location(self.path, self.text.count("\n", 0, markers[-1].start()) + 1)
            hint = "keep one `portkit:begin` line and one `portkit:end` line with no marker between them, or neither"
            raise FatalError(SYNTAX, location, f"the markers of {name} are not a pair", hint)
        return markers
