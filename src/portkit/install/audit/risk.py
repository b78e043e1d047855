"""The result of scanning one text."""

from msgspec import Struct

from portkit.findings import DiagnosticRule


class Risk(Struct, frozen=True):
    """`evidence` is the part of the text, at `offset`, that causes the finding."""

    rule: DiagnosticRule
    offset: int
    evidence: str
    text: str
    help: str
