"""SessionStart hook: gives the model the stack, test command and hand-off file, and saves the files' fingerprint."""

from __future__ import annotations

import sys
import time
from pathlib import Path

from crew import hook, stack
from crew.session_state import SessionState
from crew.workspace import inspect_workspace

HANDOFF = ".crew/handoff.md"
MAX_LISTED_MEMBERS = 5


def build_context(project: Path, test_commands: dict[str, list[str]]) -> str:
    lines = []
    if languages := stack.detect_languages(project):
        lines.append(f"This project uses {', '.join(languages)}.")
    members = [member for member in test_commands if member]
    for member in ["", *members[:MAX_LISTED_MEMBERS]]:
        if commands := " and ".join(f"`{command}`" for command in test_commands.get(member, ())):
            lines.append(f"In {member}, tests run with {commands}." if member else f"Its tests run with {commands}.")
    if len(members) > MAX_LISTED_MEMBERS:
        lines.append(f"{len(members) - MAX_LISTED_MEMBERS} more workspace members have their own tests.")
    if (project / HANDOFF).is_file():
        saved = time.strftime("%Y-%m-%d", time.localtime((project / HANDOFF).stat().st_mtime))
        lines.append(
            f"Unfinished work was saved in {HANDOFF} on {saved}. Mention it; read it if the user wants to resume."
        )
    return "\n".join(lines)


def main() -> None:
    event = hook.read_event()
    project = Path(hook.get_project_directory(event))
    test_commands, fingerprints = inspect_workspace(project)
    state = SessionState(project, event.get("session_id", ""))
    # Start-up also follows a compaction, which must not hide the changes made before it.
    if not state.is_saved or (event.get("source") == "resume" and not state.repair_count):
        try:
            state.save_baseline(fingerprints)
        except OSError as error:
            print(f"crew: cannot save the session state: {error}", file=sys.stderr)
        state.remove_expired_sessions()
    if context := build_context(project, test_commands):
        hook.print_response(hookSpecificOutput={"hookEventName": "SessionStart", "additionalContext": context})


if __name__ == "__main__":
    main()
