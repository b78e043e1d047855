"""Diagnostic rules, the nesting limit and the escape check that the parsers share."""

from collections.abc import Callable
from typing import Any

from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity

MAX_DEPTH = 64

# Called with a scalar's source text and its parsed value. Returns the value to store.
type ScalarConverter = Callable[[str, Any], Any]

SYNTAX = DiagnosticRule(
    "syntax",
    Severity.ERROR,
    "The file is not valid in its format, so nothing in it can be trusted. The message has the location and cause.",
)
LIMIT = DiagnosticRule(
    "limit",
    Severity.ERROR,
    "The input exceeds a limit of size, nesting or expansion. The limits are far above real use, and keep a mistake "
    "or a hostile file from exhausting the machine. docs/source-format.md lists them.",
)
DUPLICATE_KEY = DiagnosticRule(
    "duplicate-key",
    Severity.WARNING,
    "A key is written twice in one mapping. Clients silently keep the last value, so the first has no effect.",
)


def create_depth_error(location: Location) -> FatalError:
    return FatalError(LIMIT, location, f"nested more than {MAX_DEPTH} levels deep", "flatten the data")


def exceeds_depth(value: Any, max_depth: int = MAX_DEPTH) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return max_depth < 0 or any(exceeds_depth(child, max_depth - 1) for child in children)


def report_duplicate(report: Report, location: Location, key: str) -> None:
    report.add(
        DUPLICATE_KEY, location, "is written twice, and only this value counts", "merge the two", subject=f"`{key}`"
    )


def join_surrogates(text: str, location: Location) -> str:
    """Combine surrogate pairs from `\\u` escapes. A lone surrogate is an error, since UTF-8 cannot encode it."""
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise FatalError(SYNTAX, location, "a `\\u` escape is a lone surrogate", "write the character itself") from None
