"""Accepts only regular expressions that match in linear time, since `re` backtracks and has no timeout."""

import re
import warnings

MAX_LENGTH = 200
MAX_BRANCH_COUNT = 6

_ESCAPE_OR_CLASS = re.compile(r"\\[^1-9]|\[\^?+\]?+(?:\\.|[^]\\])*+\]", re.DOTALL)
_GROUP_PREFIX = re.compile(r"\(\?(?::|<?[=!])")
_REPETITION = r"(?:[*+]|\{\d*,?\d*\})[?+]?"


def find_pattern_problem(pattern: str, max_repetitions: int) -> str:
    """Return why `pattern` is refused, or "". A search allows no repetition, and a match at one position allows one."""
    if len(pattern) > MAX_LENGTH:
        return f"is longer than {MAX_LENGTH} characters"
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(pattern)
    except (re.error, Warning, OverflowError) as error:
        return f"is invalid: {error}"
    operators = _GROUP_PREFIX.sub("(", _ESCAPE_OR_CLASS.sub("x", pattern))
    if "(?" in operators or "\\" in operators:
        return "has a flag, a named group or a backreference"
    if re.search(rf"\){_REPETITION}", operators):
        return "repeats a group"
    operators, repetition_count = re.subn(_REPETITION, "", operators)
    if repetition_count > max_repetitions:
        return f"has {'more than one' if max_repetitions else 'a'} `*`, `+` or `{{m,n}}`"
    if operators.count("|") + operators.count("?") > MAX_BRANCH_COUNT:
        return f"has more than {MAX_BRANCH_COUNT} of `|` and `?`"
    return ""
