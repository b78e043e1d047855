"""The results of a verification."""

import re
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct, field

from portkit.findings import Location


class Status(StrEnum):
    """`LIMITED` is a limitation that the build reported. `UNCHECKED` is neither a pass nor a failure."""

    PASSED = "passed"
    LIMITED = "limited"
    UNCHECKED = "unchecked"
    FAILED = "failed"


class CheckResult(NamedTuple):
    status: Status
    detail: str


type Observations = dict[str, str | int]
"""What happened in a case, in terms that do not depend on the client. docs/verify.md lists the keys."""


class Comparison(NamedTuple):
    """`differences` are the keys whose values differ. `reported` are the build's findings that can explain them."""

    reference: Observations
    observed: Observations
    differences: list[str]
    reported: list[str]


class Check(NamedTuple):
    """`topic` is a component kind, `limit` for tool restrictions, `case`, or `client` for a failed launch."""

    topic: str
    name: str
    status: Status
    detail: str
    location: Location | None = None
    comparison: Comparison | None = None


class Outcome(Struct):
    """The checks of one plugin in one client. If the client was skipped, `skip_reason` is the reason.

    `is_reference` marks the run in Claude Code that the other clients are compared with.
    """

    plugin: str
    target: str
    checks: list[Check] = field(default_factory=list)
    skip_reason: str = ""
    is_reference: bool = False

    @property
    def status(self) -> str:
        if self.skip_reason:
            return "not run"
        return Status.FAILED if any(check.status is Status.FAILED for check in self.checks) else Status.PASSED


def shorten_text(text: str, max_length: int = 160) -> str:
    line = " ".join(text.split())
    return line if len(line) <= max_length else f"{line[: max_length - 3]}..."


def extract_error_line(stderr: str) -> str:
    """Return the line of `stderr` that most likely states the cause of the failure."""
    lines = stderr.strip().splitlines() or ["no message"]
    error_lines = (line for line in lines if re.search(r"Error\b.*:|(?i:error:|not found|cannot|can't)", line))
    return shorten_text(next(error_lines, lines[-1]))
