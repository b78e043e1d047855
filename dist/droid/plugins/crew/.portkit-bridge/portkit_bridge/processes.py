"""Starts programs. Importing `subprocess` takes a fifth of the bridge's time, so the usual case avoids it."""

from __future__ import annotations

import os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    OutputEditor = Callable[[bytearray], None]

_SIGKILL, _SIGPIPE = 9, 13
_CHUNK_SIZE = 65536
_POLL_INTERVAL_SECONDS = 0.05
_DRAIN_TIMEOUT_SECONDS = 0.5  # For output that passes through a child of the script, such as `tee`.


def run_process(
    argv: list[str], data: bytes, environment: dict[str, str], timeout: float, edit_stdout: OutputEditor | None = None
) -> tuple[int, bytes, bytes]:
    """Return the exit status, stdout and stderr. After `timeout`, kill the process group and raise `TimeoutError`.

    `edit_stdout` gets all of stdout so far whenever more arrives, and may change it in place.
    """
    if sys.platform == "win32":
        from . import windows

        return windows.run_process(argv, data, environment, timeout, edit_stdout)

    deadline = time.monotonic() + timeout
    (child_stdin, stdin), (stdout, child_stdout), (stderr, child_stderr) = os.pipe(), os.pipe(), os.pipe()
    child_descriptors = child_stdin, child_stdout, child_stderr
    try:
        actions = [(os.POSIX_SPAWN_DUP2, descriptor, number) for number, descriptor in enumerate(child_descriptors)]
        pid = os.posix_spawnp(argv[0], argv, environment, file_actions=actions, setpgroup=0, setsigdef=[_SIGPIPE])
    except BaseException:
        _close_descriptors(stdin, stdout, stderr)
        raise
    finally:
        _close_descriptors(*child_descriptors)
    try:
        status, (stdout_data, stderr_data) = _exchange_data(pid, stdin, data, [stdout, stderr], deadline, edit_stdout)
        return status, stdout_data, stderr_data
    except TimeoutError:
        _kill_process_group(pid)
        raise


def start_detached_process(argv: list[str], data: bytes, environment: Mapping[str, str]) -> None:
    """Start a program that outlives the bridge, and ignore its output."""
    import subprocess
    import tempfile

    command: list[str] | str = argv
    if sys.platform == "win32":
        from .windows import prepare_command

        command, environment = prepare_command(argv, environment)
    with tempfile.TemporaryFile() as stdin:
        stdin.write(data)
        stdin.seek(0)
        devnull = subprocess.DEVNULL
        subprocess.Popen(command, stdin=stdin, stdout=devnull, stderr=devnull, env=environment, start_new_session=True)


def _exchange_data(
    pid: int, stdin: int, data: bytes, outputs: list[int], deadline: float, edit_stdout: OutputEditor | None
) -> tuple[int, list[bytes]]:
    """Write `data` and read each output until the child exits, then close the descriptors.

    A background process of the child may keep the pipes open, so this does not wait for end of file.
    """
    os.set_blocking(stdin, False)
    received = {output: bytearray() for output in outputs}
    reading, writing, unsent = list(outputs), [stdin], memoryview(data)
    status, interval = None, 0.0001
    try:
        while status is None or (reading and time.monotonic() < deadline):
            if status is None and time.monotonic() > deadline:
                raise TimeoutError
            if not reading:  # The child closed its outputs and is about to exit.
                interval = min(2 * interval, _POLL_INTERVAL_SECONDS)
            readable, writable, _ = select.select(reading, writing, [], _POLL_INTERVAL_SECONDS if reading else interval)
            if writable:
                try:
                    unsent = unsent[os.write(stdin, unsent[:_CHUNK_SIZE]) :]
                except BrokenPipeError:  # The program does not read its input.
                    unsent = unsent[:0]
                if not unsent:
                    os.close(writing.pop())
            for output in readable:
                chunk = os.read(output, _CHUNK_SIZE)
                received[output] += chunk
                if not chunk:
                    reading.remove(output)
                elif edit_stdout and output == outputs[0]:
                    edit_stdout(received[output])
            if status is None and (wait_result := os.waitpid(pid, os.WNOHANG))[0]:
                status, deadline = os.waitstatus_to_exitcode(wait_result[1]), time.monotonic() + _DRAIN_TIMEOUT_SECONDS
    finally:
        _close_descriptors(*writing, *outputs)
    return status, [bytes(received[output]) for output in outputs]


def _kill_process_group(pid: int) -> None:
    try:
        os.killpg(pid, _SIGKILL)
    except (ProcessLookupError, PermissionError):
        return  # It has already exited.


def _close_descriptors(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
