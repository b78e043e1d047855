"""Finds passwords, which are often too short to be recognized as random values."""

import re
from collections.abc import Iterator

from portkit.secrets.tokens import is_example

_ASSIGNED_VALUE = r"""["']? ?[=:] ?["']?([\w!#%*+/@^~-]{8,64}+)(?![\w(\[]|\.\w)"""
# By a keyword that each match contains. Each starts with a literal, so that `re` can skip ahead to it.
PASSWORD_PATTERNS = frozendict(
    {
        "@": r"://[\w.%+-]{0,64}+:([^\s/@\"'`]{8,64}+)@(?!localhost\b|127\.|[\w.-]{0,64}example\b)",
        "assw": f"assw(?:or)?d{_ASSIGNED_VALUE}",
        "ASSW": f"ASSW(?:OR)?D{_ASSIGNED_VALUE}",
    }
)
# Documentation obfuscates ordinary words, as in `S3cur3P4ss`.
_SUBSTITUTED_LETTERS = str.maketrans("@013457", "aoieast")
_EXAMPLE_WORDS = r"pass|secret|secur|strong|admin|change|hash"
_MIN_DIGIT_LETTER_PAIRS = 2


def find_passwords(keyword: str, text: str) -> Iterator[re.Match[str]]:
    """Yield each match of the pattern for `keyword` whose group 1 is a real password."""
    return (match for match in re.finditer(PASSWORD_PATTERNS[keyword], text, re.ASCII) if _is_real_password(match[1]))


def _is_real_password(value: str) -> bool:
    if len(re.findall(r"\d[A-Za-z]", value)) < _MIN_DIGIT_LETTER_PAIRS or re.search(r"[${<]", value):
        return False
    return not is_example(value) and not re.search(_EXAMPLE_WORDS, value.translate(_SUBSTITUTED_LETTERS).lower())
