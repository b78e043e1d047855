"""Characters that a model reads, and that a reviewer does not see or sees in another order."""

import re
from collections.abc import Iterator
lazy import unicodedata

from portkit.findings import DiagnosticRule, Severity
from portkit.install.audit.risk import Risk

HIDDEN_TEXT = DiagnosticRule(
    "hidden-text",
    Severity.WARNING,
    "The text has Unicode characters that editors do not show, or that reorder what they show, so a reviewer and the "
    "model read different things. Joiners, emoji flags and the controls that right-to-left text needs are not flagged.",
)

_TAG_OFFSET = 0xE0000
_ASCII_BYTES = bytes(range(128))
_MAX_QUOTED_LENGTH = 120
_OVERRIDES = "\u202d\u202e"
# A search is several times faster if its pattern starts with a character class that has no quantifier.
_CANDIDATE = "[\u200b-\u200d\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]"
# A subdivision flag is U+1F3F4, its code in tags, and U+E007F. Real text has few selectors or joiners in a row.
_HIDDEN_PATTERN = (
    "(?P<flag>(?<=\U0001f3f4)[\U000e0061-\U000e007a]{2}[\U000e0030-\U000e0039\U000e0061-\U000e007a]{1,3}\U000e007f)"
    "|(?P<tags>[\U000e0000-\U000e007f]+)"
    "|(?P<bidirectional>[\u202a-\u202e\u2066-\u2069])"
    "|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{4,}|[\u200b-\u200d\u2060-\u2064\ufeff]{8,}"
)
_RIGHT_TO_LEFT_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"


def find_hidden_text(text: str, *, is_document: bool) -> Iterator[Risk]:
    """Yield one risk for each line. In code, a control is flagged beside right-to-left letters too."""
    line_end = 0
    runs = re.finditer(f"{_CANDIDATE}{_CANDIDATE}*", text) if _may_have_hidden_text(text) else ()
    for match in (match for run in runs for match in re.compile(_HIDDEN_PATTERN).finditer(text, *run.span())):
        if match["flag"] or match.start() < line_end:
            continue
        if is_document and match["bidirectional"] and match[0] not in _OVERRIDES:
            context = text[max(0, match.start() - 200) : match.end() + 200]
            if re.search(_RIGHT_TO_LEFT_LETTER, context):
                continue
        line_end = text.find("\n", match.start()) % (len(text) + 1)
        yield Risk(HIDDEN_TEXT, match.start(), match[0], _describe_match(match), "remove these characters")


def _may_have_hidden_text(text: str) -> bool:
    """Deleting the ASCII characters is several times faster than searching them."""
    if text.isascii():
        return False
    remainder = text.encode(errors="surrogatepass").translate(None, _ASCII_BYTES).decode(errors="surrogatepass")
    return bool(re.search(_HIDDEN_PATTERN, remainder))


def _describe_match(match: re.Match[str]) -> str:
    if match["tags"]:
        decoded = "".join(chr(ord(character) - _TAG_OFFSET) for character in match[0][:_MAX_QUOTED_LENGTH])
        return f"{len(match[0])} invisible tag characters encode {decoded!r}"
    if match["bidirectional"]:
        return f"U+{ord(match[0]):04X} {unicodedata.name(match[0])} changes the order in which the line is displayed"
    return f"{len(match[0])} invisible characters in a row, starting with U+{ord(match[0][0]):04X}, can encode text"
