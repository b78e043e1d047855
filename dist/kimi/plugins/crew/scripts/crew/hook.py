"""The hook protocol: one JSON event in, at most one JSON response out."""

from __future__ import annotations

import json
import os
import sys
from typing import Any, NamedTuple


class Violation(NamedTuple):
    """`decision` is `deny`, or `ask` for an action that is often intended but cannot be undone."""

    decision: str
    reason: str


def read_event() -> dict[str, Any]:
    event: dict[str, Any] = json.loads(sys.stdin.buffer.read())
    return event


def get_working_directory(event: dict[str, Any]) -> str:
    return str(event.get("cwd") or os.getcwd())


def get_project_directory(event: dict[str, Any]) -> str:
    return os.environ.get("CLAUDE_PROJECT_DIR") or get_working_directory(event)


def print_response(**fields: object) -> None:
    print(json.dumps(fields))


def report_violation(violation: Violation) -> None:
    hint = " Do not work around this: if it is needed, ask the user to do it." if violation.decision == "deny" else ""
    print_response(
        hookSpecificOutput={
            "hookEventName": "PreToolUse",
            "permissionDecision": violation.decision,
            "permissionDecisionReason": f"crew: {violation.reason}.{hint}",
        }
    )
