"""The token formats of well-known services, and the signs of a documented example."""

import re
import string

from msgspec import Struct


class TokenFormat(Struct, frozen=True):
    """A token is one of `prefixes`, then a match of `body`. A prefix that ends in `/` is a public URL."""

    description: str
    prefixes: tuple[str, ...]
    body: str


# Every `body` either fails within a bounded number of characters or consumes what it read, so matching is linear.
TOKEN_FORMATS = (
    TokenFormat("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"[A-Za-z0-9]{30,}+"),
    TokenFormat("GitHub token", ("github_pat_",), r"\w{20,}+"),
    TokenFormat("GitLab token", ("glpat-",), r"[\w-]{20,}+"),
    TokenFormat("API key", ("sk-",), r"[\w-]{20,}+"),
    TokenFormat("Stripe key", ("sk_live_", "rk_live_", "sk_test_", "rk_test_", "whsec_"), r"\w{16,}+"),
    TokenFormat("Slack token", ("xox",), r"[abeprs]-[\w-]{15,}+"),
    TokenFormat("AWS access key", ("AKIA", "ASIA"), r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    TokenFormat("Google API key", ("AIza",), r"[\w-]{35}(?![\w+/-])"),
    TokenFormat("Google client secret", ("GOCSPX-",), r"[\w-]{28,}+"),
    TokenFormat("access token", ("hf_", "npm_", "ntn_", "sbp_", "gsk_", "lin_api_", "dop_v1_"), r"[A-Za-z0-9]{30,}+"),
    TokenFormat("PyPI token", ("pypi-AgE",), r"[\w-]{50,}+"),
    TokenFormat("Slack webhook", ("hooks.slack.com/services/",), r"\w++/\w++/\w{20,}+"),
    TokenFormat("Discord webhook", ("discord.com/api/webhooks/",), r"\d++/[\w-]{20,}+"),
    TokenFormat("Telegram bot token", ("api.telegram.org/",), r"bot\d++:[\w-]{30,}+"),
    TokenFormat("SendGrid key", ("SG.",), r"[\w-]{22}\.[\w-]{43,}+"),
    TokenFormat("JSON web token", ("eyJ",), r"[\w-]{8,500}+\.eyJ[\w-]{8,8000}+\.[\w-]{20,}+"),
)

_LONG_EXAMPLE_WORD = r"(?i:example|sample|placeholder|redacted|xxxxxx)|dummy|Dummy|DUMMY"
# A short word counts only at the start or end of a segment, since 1 random token in 10,000 contains one somewhere.
_SHORT_WORD = r"(?:[Yy]our|YOUR|[Ff]ake|FAKE|[Mm]ock|MOCK|[Tt]est|TEST|xxxx|XXXX)"
_EXAMPLE_WORD = rf"{_LONG_EXAMPLE_WORD}|(?<![A-Za-z0-9]){_SHORT_WORD}|{_SHORT_WORD}(?![A-Za-z0-9])"
_SEQUENCE_LENGTH = 6
_SEQUENCES = frozenset(
    alphabet[start : start + _SEQUENCE_LENGTH]
    for alphabet in (string.ascii_lowercase, "01234567890")
    for start in range(len(alphabet) - _SEQUENCE_LENGTH + 1)
)
# The longer a random value is, the more likely it contains an example word by chance.
_INSPECTED_LENGTH = 80
# The subject of the token that JWT documentation uses everywhere: `{"sub":"1234567890"` in Base64.
_EXAMPLE_JWT_SUBJECT = "eyJzdWIiOiIxMjM0NTY3ODkw"


def is_example(body: str) -> bool:
    """Return whether `body`, a token without its prefix, is made of words, placeholders, repeats or sequences."""
    start = body[:_INSPECTED_LENGTH]
    if _EXAMPLE_JWT_SUBJECT in body or _is_identifier(body) or re.search(rf"{_EXAMPLE_WORD}|(\w)\1{{7}}", start):
        return True
    # `abc123def456` starts with a sequence of letters that alternates with one of digits.
    letters, digits = (re.sub(pattern, "", start)[:_SEQUENCE_LENGTH] for pattern in (r"\d", r"\D"))
    return _has_sequence(start) or (_has_sequence(letters) and _has_sequence(digits))


def _has_sequence(text: str) -> bool:
    return any(map(text.lower().__contains__, _SEQUENCES))


def _is_identifier(body: str) -> bool:
    """Return whether `body` is words joined by `-` or `_`, as in `sk-learn-model-selection`."""
    segments = re.split(r"[-_]", body)
    word = r"[a-z]++\d*+|[A-Z]++\d*+|[A-Z][a-z]++|\d++|\w{0,4}"
    return len(segments) > 1 and all(re.fullmatch(word, segment) for segment in segments)
