"""Diagnostics about a source or a change, as data. The terminal, JSON and CI output are views of them."""

import os
from collections.abc import Callable, Iterable
from enum import StrEnum
from itertools import filterfalse, islice
from typing import NamedTuple
lazy from difflib import get_close_matches

from msgspec import Struct
from msgspec.structs import astuple

# Comparing two names is quadratic in their length, and each unknown name is compared with every candidate.
_MAX_COMPARED_LENGTH = 200
_MAX_CANDIDATES = 1000


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class Location(NamedTuple):
    """`path` is absolute or relative to the working directory. Lines and columns count from 1."""

    path: str
    line: int = 1
    column: int = 1

    @property
    def posix_path(self) -> str:
        """The path to print. With forward slashes, a report is the same on every system."""
        return self.path.replace(os.sep, "/")

    def __str__(self) -> str:
        return f"{self.posix_path}:{self.line}:{self.column}"


class DiagnosticRule(NamedTuple):
    """A kind of finding. Define it as a constant beside its check, and list that module in `RULE_MODULES`."""

    id: str
    severity: Severity
    explanation: str


class Finding(Struct, frozen=True):
    """`subject` is the display name of what it is about, apart from `text`, so that repeats can share one line.

    `kind`, `name` and `field` identify the component and its field. Code reads those, and never parses the wording.
    `detail` is the item of that field that `text` is about, such as one tool of `tools`.
    """

    rule: DiagnosticRule
    location: Location | None
    text: str
    help: str = ""
    target: str | None = None
    subject: str = ""
    kind: str = ""
    name: str = ""
    field: str = ""
    detail: str = ""

    @property
    def at(self) -> Location | None:
        """The public name of `location`, as docs/api.md shows it."""
        return self.location

    @property
    def message(self) -> str:
        text = f"{self.text}: `{self.detail}`" if self.detail else self.text
        return f"{self.subject}: {text}" if self.subject else text


class Report:
    """Collects every finding of a run, once each, in the order found."""

    def __init__(self) -> None:
        self._findings: dict[Finding, None] = {}
        self.ignore_filter: Callable[[Finding], bool] | None = None
        self._confidential_paths: set[str] = set()

    def add(
        self,
        rule: DiagnosticRule,
        location: Location | None,
        text: str,
        help: str = "",
        *,
        target: str | None = None,
        subject: str = "",
        kind: str = "",
        name: str = "",
        field: str = "",
    ) -> None:
        self._findings[Finding(rule, location, text, help, target, subject, kind, name, field)] = None

    def extend(self, findings: Iterable[Finding]) -> None:
        self._findings.update(dict.fromkeys(findings))

    def mark_confidential(self, path: str) -> None:
        """Report only the errors about the file `path`. Other findings could quote a fragment of the secret in it."""
        self._confidential_paths.add(path)

    @property
    def findings(self) -> list[Finding]:
        findings = filterfalse(self.ignore_filter, self._findings) if self.ignore_filter else self._findings
        return list(filterfalse(self._is_confidential, findings) if self._confidential_paths else findings)

    def _is_confidential(self, finding: Finding) -> bool:
        path = finding.location and finding.location.path
        return path in self._confidential_paths and finding.rule.severity is not Severity.ERROR

    def raise_errors(self) -> None:
        """Raise a `FatalError` with every error, if there is one."""
        if errors := [finding for finding in self.findings if finding.rule.severity is Severity.ERROR]:
            error = FatalError(errors[0].rule, errors[0].location, errors[0].message, errors[0].help)
            error.additional_findings = errors[1:]
            raise error

    def failed(self, *, strict: bool = False) -> bool:
        failing_severities = (Severity.ERROR, Severity.WARNING) if strict else (Severity.ERROR,)
        return any(finding.rule.severity in failing_severities for finding in self.findings)


class FatalError(Exception):
    """An error that ends the run immediately. The command line prints it as a finding and exits 1."""

    def __init__(self, rule: DiagnosticRule, location: Location | None, text: str, help: str = "") -> None:
        super().__init__(f"{location}: {text}" if location else text)
        self.finding = Finding(rule, location, text, help)
        self.additional_findings: list[Finding] = []  # Further errors that were found before the run ended.

    def __reduce__(self) -> tuple[object, ...]:
        """By default, only the message would be passed to `__init__`."""
        return type(self), astuple(self.finding)[:4], vars(self)

    @property
    def findings(self) -> list[Finding]:
        return [self.finding, *self.additional_findings]


Refusal = FatalError  # The public name, as docs/api.md shows it.


def find_closest_match(name: str, candidates: Iterable[str], min_similarity: float = 0.75) -> str | None:
    """Return the candidate that is most similar to `name`, if their similarity is at least `min_similarity`."""
    if len(name) > _MAX_COMPARED_LENGTH:
        return None
    by_lowercase = {candidate.lower(): candidate for candidate in islice(candidates, _MAX_CANDIDATES)}
    matches = get_close_matches(name.lower(), by_lowercase, n=1, cutoff=min_similarity)
    return by_lowercase[matches[0]] if matches else None
