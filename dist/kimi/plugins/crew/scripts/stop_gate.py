"""Stop hook: runs the tests of each changed workspace member, and returns a failure a bounded number of times."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from crew import hook
from crew.session_state import SessionState
from crew.settings import get_variable
from crew.workspace import inspect_workspace

TIMEOUT_SECONDS = 540  # For all commands together. It is below the hook's timeout, to leave time to respond.
MAX_OUTPUT_BYTES = 4000
PYTEST_FOUND_NO_TESTS = 5


class InconclusiveTestError(Exception):
    """The tests neither passed nor failed. The user must fix the cause, not the model."""


def run_test_command(command: str, directory: Path, deadline: float) -> str | None:
    """Return the failure message for the model, or None if `command` succeeds."""
    # A file, not a pipe: a server that the tests leave running would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=directory,
            env={**os.environ, "CI": "true", "NO_COLOR": "1"},  # CI turns watch modes off.
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status = process.wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            raise InconclusiveTestError(f"`{command}` timed out after {TIMEOUT_SECONDS} seconds") from None
        finally:
            if process.poll() is None:
                _kill_with_children(process)
        output.seek(max(0, output.seek(0, os.SEEK_END) - MAX_OUTPUT_BYTES))
        tail = output.read().decode("utf-8", "replace").strip()
    if status == PYTEST_FOUND_NO_TESTS and "pytest" in command:
        raise InconclusiveTestError(f"`{command}` found no tests")
    if status == 127 or (status and sys.platform == "win32" and not shutil.which(command.split()[0])):
        raise InconclusiveTestError(f"`{command}` needs a program that is not installed: {tail[-200:]}")
    return f"`{command}` failed with exit status {status}. Its output ends:\n\n{tail}" if status else None


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def evaluate_gate(project: Path, state: SessionState, max_repair_count: int) -> dict[str, str]:
    """Return the hook's response. An empty one lets the model stop."""
    test_commands, fingerprints = inspect_workspace(project)
    changed_members = [member for member in test_commands if state.baseline.get(member) != fingerprints[member]]
    if not changed_members:
        return {}
    deadline = time.monotonic() + TIMEOUT_SECONDS
    notices = []
    for member, command in ((name, command) for name in changed_members for command in test_commands[name]):
        prefix = f"crew, in {member}" if member else "crew"
        try:
            failure = run_test_command(command, project / member, deadline)
        except InconclusiveTestError as error:
            notices.append(f"{prefix}: the changes are untested, because {error}.")
            continue
        if failure and state.repair_count < max_repair_count:
            # The fix may be in another member, so this one stays untested whatever its content.
            state.save_baseline({**state.baseline, member: ""}, state.repair_count + 1)
            hint = (
                f"Fix the cause without weakening the tests (attempt {state.repair_count + 1} of "
                f"{max_repair_count}). If your changes did not cause this, or you cannot fix it, "
                "tell the user that the tests fail, and why."
            )
            return {"decision": "block", "reason": f"{prefix}: {failure}\n\n{hint}"}
        if failure:
            notices.append(f"{prefix}: `{command}` still fails, and no repair attempt remains.")
    state.save_baseline(inspect_workspace(project).fingerprints)  # Computed again, since tests write files too.
    return {"systemMessage": "\n".join(notices)} if notices else {}


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # An interrupted hook also kills the tests.
    event = hook.read_event()
    project = Path(hook.get_project_directory(event))
    state = SessionState(project, event.get("session_id", ""))
    if response := evaluate_gate(project, state, get_variable("repair_rounds")):
        hook.print_response(**response)


if __name__ == "__main__":
    main()
