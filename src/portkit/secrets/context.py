"""Decides from the text around a random value whether it is a secret."""

import re

from portkit.secrets.heuristics import has_secret_name

_QUOTE = r"""\\?["'`]"""
# An assignment (also with a type) or a default value, and two string arguments.
_SEPARATORS = (
    rf"(?:{_QUOTE})?[\])]?(?:: ?[A-Za-z]{{3,6}}(?= ?=))?[ \t]*+(?::=|=>|\|\||\?\?|[:=])[ \t]*+",
    rf"{_QUOTE}, ?(?={_QUOTE})",
)
_VALUE_START = rf"(?:{_QUOTE})?(?:(?:Basic|[Tt]oken) )?\Z"
_NAMED_VALUE = rf"(?<![\w-])(?:([\w-]++)(?:{'|'.join(_SEPARATORS)})|(?:--|ENV )([\w-]++) ++){_VALUE_START}"
_UNNAMED_VALUE = rf"(?:\bBearer | (?:-u|--user) (?:{_QUOTE})?[\w.@-]*+:)\Z"
_URL_USERINFO = r"://(?:[\w.%+-]*+:)?\Z"
# The user in a Sentry DSN is a public identifier.
_PUBLIC_USERINFO_HOST = r"@[\w.-]*sentry"
# A cheap test that rules out the checksums in a lock file.
_KEYWORD = r"key|token|secret|pass|pwd|pat|auth|cred|cookie|bearer|-u"


def denotes_secret(before: str, after: str) -> bool:
    """Return whether a value between `before` and `after` follows a secret's name or is the credential of a URL."""
    if after.startswith("@") and re.search(_URL_USERINFO, before, re.ASCII):
        return not re.match(_PUBLIC_USERINFO_HOST, after)
    line = before.rpartition("\n")[2]
    if not re.search(_KEYWORD, line.lower()):
        return False
    if re.search(_UNNAMED_VALUE, line, re.ASCII):
        return True
    match = re.search(_NAMED_VALUE, line, re.ASCII)
    return match is not None and has_secret_name(match[1] or match[2])
