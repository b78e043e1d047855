"""Formats findings as a SARIF 2.1.0 log, for code scanning."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from portkit import __version__
from portkit.findings import Finding, Location

SCHEMA_URL = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def build_sarif_log(findings: Sequence[Finding]) -> dict[str, Any]:
    rules = [
        {"id": rule.id, "fullDescription": {"text": rule.explanation}, "defaultConfiguration": {"level": rule.severity}}
        for rule in dict.fromkeys(finding.rule for finding in findings)
    ]
    run = {
        "tool": {"driver": {"name": "portkit", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_build_result(finding) for finding in findings],
    }
    return {"$schema": SCHEMA_URL, "version": "2.1.0", "runs": [run]}


def _build_result(finding: Finding) -> dict[str, Any]:
    # Viewers render `[text](target)` in a message as a link.
    text = finding.message.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {
        "ruleId": finding.rule.id,
        "level": finding.rule.severity,
        "message": {"text": text},
        "locations": [_build_location(finding.location)] if finding.location else [],
    }


def _build_location(location: Location) -> dict[str, Any]:
    path = Path(location.path)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    region = {"startLine": location.line, "startColumn": location.column}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
