"""Finds secrets in text and in streamed file content, in linear time.

Every byte of a plugin passes through here. A prefilter therefore makes one pass for all literal prefixes and one for
random words, and a regular expression is compiled and run only where it can match.
"""

import re
import string
from collections.abc import Callable, Iterable, Iterator
from copy import replace
from functools import partial
from operator import attrgetter
lazy import hashlib

from msgspec import Struct

from portkit.keywords import KeywordSet
from portkit.secrets.heuristics import is_random, is_secret_value
from portkit.secrets.passwords import PASSWORD_PATTERNS, find_passwords
from portkit.secrets.tokens import TOKEN_FORMATS, TokenFormat, is_example
lazy from portkit.secrets.context import denotes_secret

MASK = "[redacted]"
PRIVATE_KEY = "private key"

_MIN_SECRET_LENGTH = 20
# More than the longest secret, a PEM block with a 16384-bit key.
_CHUNK_OVERLAP = 1 << 14
_WIDE_ENCODING_STARTS = (b"\xff\xfe", b"\xfe\xff")

_CLASSES_BY_CHARACTER = dict.fromkeys(string.digits, "0") | dict.fromkeys(string.ascii_letters, "a")
_CHARACTER_CLASSES = "".join(
    _CLASSES_BY_CHARACTER.get(character, "_" if character in "_-+/" else " ") for character in map(chr, range(256))
).encode()

_PRIVATE_KEY_BLOCK = (
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]++|-(?!----BEGIN |----END ))*+-----END [A-Z0-9 ]{1,40}-----\n?"
    r"|(?:(?:\s|\\[nr])*+[A-Za-z0-9+/=]{32,}+)++)"
)
_MIN_PRIVATE_KEY_LENGTH = 60
_LONG_VALUE = r"""[:= \t"'`](?://)?+(?=([\w+/-]{20,}+={0,2}+)(?!\(|\.\w|\.\.))"""
_MAX_CONTEXT_LENGTH = 100
# In `_CHARACTER_CLASSES`. Identifiers rarely have two digits that a letter follows, and random values almost always do.
_RANDOM_WORD_END = re.compile(rb"0a[^ ]*?0a[^ ]*+")


class Secret(Struct, frozen=True):
    """`start` is the offset of `value` in the text given to `find_secrets`."""

    description: str
    value: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.value)

    @property
    def fingerprint(self) -> str:
        """An identifier that is safe to print and to commit. It does not depend on line endings or indentation."""
        return "sha256:" + hashlib.sha256("".join(self.value.split()).encode(errors="replace")).hexdigest()[:16]


type _Finder = Callable[[str], Iterator[Secret]]


def find_secrets(text: str) -> list[Secret]:
    """Return the secrets in `text`, ordered and without overlaps. Documented examples are not secrets."""
    finders = _select_finders(text.encode("ascii", errors="replace"))
    return _run_finders(finders, text) if finders else []


def find_url_secrets(url: str) -> Iterator[Secret]:
    """Yield the credentials in the userinfo and the query of `url`, even those too short for `find_secrets`."""
    for match in re.finditer(r"[?&]([\w-]++)=([^&#]++)", url):
        if is_secret_value(match[1], match[2]):
            yield Secret("credential", match[2], match.start(2))
    if userinfo := re.match(r"\w++://([^/:@]*+)(?::([^/]+))?@", url):
        if is_random(userinfo[1]):
            yield Secret("credential", userinfo[1], userinfo.start(1))
        if userinfo[2] and is_secret_value("password", userinfo[2]):
            yield Secret("password", userinfo[2], userinfo.start(2))


def mask_secrets(text: str) -> str:
    """Return `text` with `MASK` in place of each secret."""
    return replace_secrets(text, lambda _: MASK)


def replace_secrets(text: str, get_replacement: Callable[[Secret], str]) -> str:
    pieces, position = [], 0
    for secret in find_secrets(text):
        pieces += [text[position : secret.start], get_replacement(secret)]
        position = secret.end
    return "".join(pieces) + text[position:]


def scan_chunks(chunks: Iterable[bytes]) -> Iterator[tuple[Secret, int, int]]:
    """Yield each secret in the concatenation of `chunks`, with its line and column. Memory use is one chunk."""
    line, column = 1, 1
    for window, start, end in _iterate_windows(chunks):
        if finders := _select_finders(window):
            # Latin-1 keeps offsets equal to byte offsets, and secrets are ASCII.
            secret_line, secret_column, position = line, column, start
            for secret in _run_finders(finders, window.decode("latin-1")):
                if start <= secret.start < end:
                    secret_line, secret_column = _advance_position(
                        secret_line, secret_column, window[position : secret.start]
                    )
                    position = secret.start
                    yield secret, secret_line, secret_column
        if end < len(window):
            line, column = _advance_position(line, column, window[start:end])


def _advance_position(line: int, column: int, data: bytes) -> tuple[int, int]:
    """Return the line and column after `data`."""
    last_newline = data.rfind(b"\n")
    return (line, column + len(data)) if last_newline < 0 else (line + data.count(b"\n"), len(data) - last_newline)


def _iterate_windows(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, int, int]]:
    """Yield `(window, start, end)`. The slices `window[start:end]` partition the content; the rest is context."""
    window, start, is_wide = b"", 0, None
    for chunk in chunks:
        if len(window) > 4 * _CHUNK_OVERLAP:
            yield window, start, len(window) - _CHUNK_OVERLAP
            window, start = window[-2 * _CHUNK_OVERLAP :], _CHUNK_OVERLAP
        window += chunk
        if is_wide is None and len(window) >= 2:
            is_wide = window.startswith(_WIDE_ENCODING_STARTS) or 0 in window[:2]
        if is_wide:  # Without its zero bytes, ASCII text in UTF-16 or UTF-32 is plain ASCII.
            window = window.replace(b"\0", b"")
    yield window, start, len(window)


def _select_finders(data: bytes) -> list[_Finder]:
    """Return the finders that can match in `data`, which has one byte for each character, the most specific first."""
    keywords = _KEYWORDS.find_keywords(data)
    if not (offsets := _find_random_words(data)) and not keywords:
        return []
    finders = [finder for keyword, finder in _FINDERS_BY_KEYWORD.items() if keyword in keywords]
    if offsets:
        finders.append(partial(_find_assigned_secrets, offsets))
    return finders + [partial(_find_passwords, keyword) for keyword in PASSWORD_PATTERNS if keyword in keywords]


def _find_random_words(data: bytes) -> list[int]:
    """Return the offset of each word that is long and varied enough to be a random value."""
    classes = data.translate(_CHARACTER_CLASSES)
    return [
        start
        for match in _RANDOM_WORD_END.finditer(classes)
        if (start := classes.rfind(b" ", 0, match.start()) + 1) and match.end() - start >= _MIN_SECRET_LENGTH
    ]


def _run_finders(finders: list[_Finder], text: str) -> list[Secret]:
    secrets: list[Secret] = []
    for secret in sorted((secret for finder in finders for secret in finder(text)), key=attrgetter("start")):
        if not secrets or secret.start >= secrets[-1].end:
            secrets.append(secret)
        elif secret.end > secrets[-1].end:
            secrets[-1] = replace(secrets[-1], value=text[secrets[-1].start : secret.end])
    return secrets


def _find_tokens(token_format: TokenFormat, prefix: str, text: str) -> Iterator[Secret]:
    literal = re.escape(prefix)
    # The lookbehind follows the literal so that `re` can skip ahead to it. Escapes (`\n`, `%3D`, ANSI) are boundaries.
    boundary = rf"(?:(?<![A-Za-z0-9]{literal})|(?<=\\[nrt]{literal})|(?<=%[0-9A-F]{{2}}{literal})|(?<=\dm{literal}))"
    for match in re.finditer(f"{literal}{boundary}({token_format.body})", text, re.ASCII):
        if not is_example(match[1]):
            group = 1 if prefix.endswith("/") else 0
            yield Secret(token_format.description, match[group], match.start(group))


def _find_private_keys(text: str) -> Iterator[Secret]:
    for match in re.finditer(_PRIVATE_KEY_BLOCK, text, re.ASCII):
        encoded_lines = re.findall(r"[A-Za-z0-9+/]{32,}+", match[0])
        if sum(map(len, encoded_lines)) >= _MIN_PRIVATE_KEY_LENGTH and "..." not in match[0]:
            yield Secret(PRIVATE_KEY, match[0], match.start())


def _find_passwords(keyword: str, text: str) -> Iterator[Secret]:
    return (Secret("password", match[1], match.start(1)) for match in find_passwords(keyword, text))


def _find_assigned_secrets(word_offsets: list[int], text: str) -> Iterator[Secret]:
    """Yield each random value that the text around it denotes as a secret."""
    long_value = re.compile(_LONG_VALUE, re.ASCII)
    for match in filter(None, (long_value.match(text, offset - 1) for offset in word_offsets)):
        value, (start, end) = match[1], match.span(1)
        before, after = text[max(0, start - _MAX_CONTEXT_LENGTH) : start], text[end : end + _MAX_CONTEXT_LENGTH]
        if denotes_secret(before, after) and is_random(value) and not is_example(value):
            yield Secret("credential", value, start)


_FINDERS_BY_KEYWORD: dict[str, _Finder] = {
    "PRIVATE KEY": _find_private_keys,
    **{prefix: partial(_find_tokens, each, prefix) for each in TOKEN_FORMATS for prefix in each.prefixes},
}
_KEYWORDS = KeywordSet([*_FINDERS_BY_KEYWORD, *PASSWORD_PATTERNS])
