"""Starts programs. Importing `subprocess` takes a fifth of the bridge's time, so the usual case does without."""

from __future__ import annotations

import os
import select
import sys
import time

_SIGKILL, _SIGPIPE = 9, 13
_CHUNK = 65536
_SECONDS_BETWEEN_LOOKS = 0.05
_SECONDS_FOR_LATE_OUTPUT = 0.5  # such as what passes through a `tee` that the script started


def run(argv: list[str], data: bytes, environment: dict[str, str], seconds: float) -> tuple[int, bytes, bytes]:
    """The exit status, stdout and stderr. After `seconds` it ends the program and its children: `TimeoutError`."""
    if sys.platform == "win32":
        import subprocess

        try:
            done = subprocess.run(argv, input=data, capture_output=True, env=environment, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        return done.returncode, done.stdout, done.stderr

    deadline = time.monotonic() + seconds
    (its_stdin, stdin), (stdout, its_stdout), (stderr, its_stderr) = os.pipe(), os.pipe(), os.pipe()
    its_ends = its_stdin, its_stdout, its_stderr
    try:
        plumbing = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate(its_ends)]
        child = os.posix_spawnp(argv[0], argv, environment, file_actions=plumbing, setpgroup=0, setsigdef=[_SIGPIPE])
    except BaseException:
        _close(stdin, stdout, stderr)
        raise
    finally:
        _close(*its_ends)
    try:
        status, (out, err) = _exchange(child, stdin, data, [stdout, stderr], deadline)
        return status, out, err
    except TimeoutError:
        _end(child)
        raise


def detach(argv: list[str], data: bytes, environment: dict[str, str]) -> None:
    """Start a program that outlives the bridge, and ignore its output."""
    import subprocess
    import tempfile

    with tempfile.TemporaryFile() as stdin:
        stdin.write(data)
        stdin.seek(0)
        nowhere = subprocess.DEVNULL
        subprocess.Popen(argv, stdin=stdin, stdout=nowhere, stderr=nowhere, env=environment, start_new_session=True)


def _exchange(child: int, stdin: int, data: bytes, outputs: list[int], deadline: float) -> tuple[int, list[bytes]]:
    """Write `data` and read each output until the child has ended, and close them all.

    A program that the child leaves in the background keeps the pipes open, and must not cost the child its answer.
    """
    os.set_blocking(stdin, False)
    received = {output: bytearray() for output in outputs}
    reading, writing, unsent = list(outputs), [stdin], memoryview(data)
    status, pause = None, 0.0001
    try:
        while status is None or (reading and time.monotonic() < deadline):
            if status is None and time.monotonic() > deadline:
                raise TimeoutError
            if not reading:  # its end is near
                pause = min(2 * pause, _SECONDS_BETWEEN_LOOKS)
            readable, writable, _ = select.select(reading, writing, [], _SECONDS_BETWEEN_LOOKS if reading else pause)
            if writable:
                try:
                    unsent = unsent[os.write(stdin, unsent[:_CHUNK]) :]
                except BrokenPipeError:  # the program does not read its input
                    unsent = unsent[:0]
                if not unsent:
                    os.close(writing.pop())
            for output in readable:
                chunk = os.read(output, _CHUNK)
                received[output] += chunk
                if not chunk:
                    reading.remove(output)
            if status is None and (ended := os.waitpid(child, os.WNOHANG))[0]:
                status, deadline = os.waitstatus_to_exitcode(ended[1]), time.monotonic() + _SECONDS_FOR_LATE_OUTPUT
    finally:
        _close(*writing, *outputs)
    return status, [bytes(received[output]) for output in outputs]


def _end(child: int) -> None:
    try:
        os.killpg(child, _SIGKILL)
    except (ProcessLookupError, PermissionError):
        return  # it has ended by itself


def _close(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
