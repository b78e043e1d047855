"""Delivers a plugin's rules as context, in a client whose plugins have none."""

from __future__ import annotations

from . import storage
from .calls import Verdict, filled
from .commands import Script, files_named
from .matching import path_matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .calls import Json

TOUCHING_TOOLS = ("Read", "Write", "Edit", "NotebookEdit", "Bash")


def deliver(config: Json, part: int, payload: Json, variables: dict[str, str]) -> Verdict:
    """The rules that are due: always-on ones at a start, scoped ones at the first touch of a matching file."""
    verdict, event = Verdict(), payload["hook_event_name"]
    rules = {str(number): rule for number, rule in enumerate(config["rules"]) if rule["part"] == part}
    scoped = {number: rule for number, rule in rules.items() if rule["paths"]}
    conversation = config["plugin"], payload["session_id"], payload.get("agent_id", "")
    if event in ("SessionStart", "SubagentStart"):
        due = verdict.context if event == "SessionStart" else verdict.briefing
        due += [filled(rule["text"], variables) for rule in rules.values() if not rule["paths"]]
    # Where agents cannot be told apart, what one was sent must not count for the next.
    handover = event in ("SubagentStart", "SubagentStop") and "agent_id" not in payload
    if handover or (event == "SessionStart" and payload.get("source") in ("clear", "compact")):
        for number in scoped:
            storage.unmark(*conversation, number)
    if scoped and event == "PostToolUse":
        paths, project = _touched(payload), variables["CLAUDE_PROJECT_DIR"]
        for number, rule in scoped.items():
            touched = any(path_matches(glob, path, project) for glob in rule["paths"] for path in paths)
            if touched and (not payload["session_id"] or storage.mark(*conversation, number)):
                verdict.context.append(filled(rule["text"], variables))
    return verdict


def _touched(payload: Json) -> list[str]:
    tool, arguments = payload["tool_name"], payload["tool_input"]
    if tool == "Bash":
        return files_named(Script(arguments.get("command", "")).commands, payload["cwd"])
    path = arguments.get("file_path") or arguments.get("notebook_path")
    return [path] if path and tool in TOUCHING_TOOLS else []
