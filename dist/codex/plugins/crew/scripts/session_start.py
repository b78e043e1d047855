"""At start-up: tell the model the stack, the test command and any hand-off, and note how the files stand."""

from __future__ import annotations

import sys
import time
from pathlib import Path

from crew import hook, stack
from crew.progress import Progress, fingerprint

HANDOFF = ".crew/handoff.md"


def briefing(project: Path, checks: list[str]) -> str:
    lines = []
    if languages := stack.languages(project):
        lines.append(f"This project uses {', '.join(languages)}.")
    if checks:
        lines.append(f"Its tests run with {' and '.join(f'`{command}`' for command in checks)}.")
    if (project / HANDOFF).is_file():
        saved = time.strftime("%Y-%m-%d", time.localtime((project / HANDOFF).stat().st_mtime))
        lines.append(
            f"Unfinished work was saved in {HANDOFF} on {saved}. Mention it; read it if the user wants to resume."
        )
    return "\n".join(lines)


def main() -> None:
    event = hook.read_event()
    project = Path(hook.project_folder(event))
    checks = stack.checks(project)
    progress = Progress(project, event.get("session_id", ""))
    # Start-up also follows a compaction, which must not hide the changes made before it.
    if checks and (not progress.started or (event.get("source") == "resume" and progress.settled)):
        try:
            progress.save(fingerprint(project))
        except OSError as error:
            print(f"crew: cannot note the state of the files: {error}", file=sys.stderr)
        progress.forget_old_conversations()
    if context := briefing(project, checks):
        hook.answer(hookSpecificOutput={"hookEventName": "SessionStart", "additionalContext": context})


if __name__ == "__main__":
    main()
