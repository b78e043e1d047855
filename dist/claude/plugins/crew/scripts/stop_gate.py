"""Stop hook: runs the tests if files have changed, and returns a failure to the model a bounded number of times."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from crew import hook, stack
from crew.session_state import SessionState, compute_fingerprint
from crew.settings import get_variable

TIMEOUT_SECONDS = 540  # For all commands together. It is below the hook's timeout, to leave time to respond.
MAX_OUTPUT_BYTES = 4000
PYTEST_FOUND_NO_TESTS = 5


class InconclusiveTestError(Exception):
    """The tests neither passed nor failed. The user must fix the cause, not the model."""


def run_test_command(command: str, project: Path, deadline: float) -> str | None:
    """Return the failure message for the model, or None if `command` succeeds."""
    # A file, not a pipe: a server that the tests leave running would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=project,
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


def evaluate_gate(
    project: Path, state: SessionState, test_commands: list[str], max_repair_count: int
) -> dict[str, str]:
    """Return the hook's response. An empty one lets the model stop."""
    if not test_commands or state.baseline == compute_fingerprint(project):
        return {}
    deadline = time.monotonic() + TIMEOUT_SECONDS
    notices = []
    for command in test_commands:
        try:
            failure = run_test_command(command, project, deadline)
        except InconclusiveTestError as error:
            notices.append(f"crew: the changes are untested, because {error}.")
            continue
        if failure and state.repair_count < max_repair_count:
            state.save_baseline(None, state.repair_count + 1)
            hint = (
                f"Fix the cause without weakening the tests (attempt {state.repair_count + 1} of "
                f"{max_repair_count}). If your changes did not cause this, or you cannot fix it, "
                "tell the user that the tests fail, and why."
            )
            return {"decision": "block", "reason": f"crew: {failure}\n\n{hint}"}
        if failure:
            notices.append(f"crew: `{command}` still fails, and no repair attempt remains.")
    state.save_baseline(compute_fingerprint(project))  # Computed again, since tests write files too.
    return {"systemMessage": "\n".join(notices)} if notices else {}


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # An interrupted hook also kills the tests.
    event = hook.read_event()
    project = Path(hook.get_project_directory(event))
    state = SessionState(project, event.get("session_id", ""))
    if response := evaluate_gate(project, state, stack.get_test_commands(project), get_variable("repair_rounds")):
        hook.print_response(**response)


if __name__ == "__main__":
    main()
