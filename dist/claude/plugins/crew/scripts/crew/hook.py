"""The hook protocol: one JSON event in, at most one JSON answer out."""

from __future__ import annotations

import json
import os
import sys
from typing import Any, NamedTuple


class Objection(NamedTuple):
    """`decision` is `deny`, or `ask` for what is often meant but cannot be undone."""

    decision: str
    reason: str


def read_event() -> dict[str, Any]:
    event: dict[str, Any] = json.loads(sys.stdin.buffer.read())
    return event


def working_folder(event: dict[str, Any]) -> str:
    return str(event.get("cwd") or os.getcwd())


def project_folder(event: dict[str, Any]) -> str:
    return os.environ.get("CLAUDE_PROJECT_DIR") or working_folder(event)


def answer(**fields: object) -> None:
    print(json.dumps(fields))


def object_to_tool(objection: Objection) -> None:
    advice = " Do not work around this: if it is needed, ask the user to do it." if objection.decision == "deny" else ""
    answer(
        hookSpecificOutput={
            "hookEventName": "PreToolUse",
            "permissionDecision": objection.decision,
            "permissionDecisionReason": f"crew: {objection.reason}.{advice}",
        }
    )
