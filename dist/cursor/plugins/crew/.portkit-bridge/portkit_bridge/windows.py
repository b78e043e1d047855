"""Runs hooks on Windows: finds Git Bash and other programs, converts paths, and ends process trees."""

from __future__ import annotations

import ctypes
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

from . import storage
from .calls import decode_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from .calls import Json
    from .processes import OutputEditor

_CREATE_SUSPENDED, _CREATE_NO_WINDOW = 0x4, 0x8000000
_MUTEX_NAME, _MUTEX_TIMEOUT_MILLISECONDS = "portkit-bridge-sessions", 5000
_O_TEMPORARY = 0x40
_POLL_INTERVAL_SECONDS = 0.05
_QUERY_TIMEOUT_SECONDS = 5
_PROGRAM_SUFFIXES = (".exe", ".com", ".cmd", ".bat")
_PATH_KEYS = ("cwd", "file_path", "notebook_path", "path", "transcript_path", "agent_transcript_path")
_PATH_VARIABLES = ("CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE")
_NOT_STARTED_STATUSES = (126, 127, 9009)  # Bash's two, and that of cmd.exe and the Microsoft Store stub.
# Bash, PowerShell 7, the untranslated error id of PowerShell 5.1, and the Microsoft Store stub.
_NOT_STARTED_PATTERN = r"(?m): command not found|' is not recognized as |CommandNotFoundException"
_NOT_STARTED_PATTERN += r"|^Python (was not found|.*Microsoft Store)"
_MISSING_PROGRAM = "portkit-missing-program"
# Bash imports this function, and calls it in place of printing its translated message.
BASH_VARIABLES = {"BASH_FUNC_command_not_found_handle%%": '() { echo "$1: command not found" >&2; return 127; }'}
_PYTHON_SHIM = b'#!/bin/sh\nexec "$PORTKIT_PYTHON" "$@"\n'


def convert_payload_paths(payload: Json) -> Json:
    """Use forward slashes: Windows accepts them, and a guard's pattern such as `*/.env` matches nothing else."""
    converted = _convert_paths(payload, _PATH_KEYS)
    if "tool_input" in payload and not payload.get("tool_name", "").startswith("mcp__"):
        converted["tool_input"] = _convert_paths(payload["tool_input"], _PATH_KEYS)
    return converted


def _convert_paths(values: Mapping[str, object], keys: tuple[str, ...]) -> Json:
    return {
        key: value.replace("\\", "/") if key in keys and isinstance(value, str) else value
        for key, value in values.items()
    }


def convert_search_path(text: str) -> str:
    """Convert a part of a PATH to the syntax of Git Bash."""
    directories = (each.replace("\\", "/") for each in text.split(";"))
    return ":".join(f"/{each[0].lower()}{each[2:]}" if each[1:2] == ":" else each for each in directories)


def exit_on_denial(response: Json) -> None:
    """Report a denial by the exit status 2, for a client in which another hook's response could override it."""
    output = response.get("hookSpecificOutput", {})
    if output.get("permissionDecision") == "deny":
        sys.stderr.buffer.write(output["permissionDecisionReason"].encode(errors="replace"))
        sys.exit(2)


def is_start_failure(status: int, stderr: str) -> bool:
    """Whether a program was missing. A script continues after that, so one that lacks `jq` usually exits with 0."""
    if status in _NOT_STARTED_STATUSES or re.search(_NOT_STARTED_PATTERN, stderr):
        return True
    return bool(stderr and (message := _query_cmd_message()) and message in stderr)


def _query_cmd_message() -> str:
    """Return the longest fixed text in cmd.exe's message for a missing program, in its language and code page."""
    if not (shell := os.environ.get("COMSPEC")):
        return ""
    try:
        _, stdout, stderr = run_process(
            [shell, "/d", "/c", _MISSING_PROGRAM], b"", dict(os.environ), _QUERY_TIMEOUT_SECONDS, None
        )
    except OSError:
        return ""
    line = next((line for line in decode_text(stderr + stdout).splitlines() if _MISSING_PROGRAM in line), "")
    return max(line.split(_MISSING_PROGRAM), key=len).strip()


def prepare_command(argv: list[str], environment: Mapping[str, str]) -> tuple[list[str] | str, dict[str, str]]:
    """Return the command line and the environment that run `argv`. Raise `OSError` if its program is missing."""
    prepared = {"PYTHONUTF8": "1", **BASH_VARIABLES, **_convert_paths(environment, _PATH_VARIABLES)}
    name, arguments = argv[0], argv[1:]
    if name == "python3":  # That name is usually the Microsoft Store stub, or absent.
        return [sys.executable, *arguments], prepared
    if os.path.splitext(os.path.basename(name))[0].lower() not in ("sh", "bash") or name.endswith(".sh"):
        if program := _find_program(name) or (name == "pwsh" and _find_program("powershell")):
            return [program, *arguments], prepared
        if not os.path.isfile(name):
            raise FileNotFoundError(f"{name} was not found")
        arguments = ["-c", 'exec "$0" "$@"', name.replace("\\", "/"), *arguments]  # Bash reads the `#!` line.
    bash = find_git_bash()
    prepared["PORTKIT_PYTHON"] = sys.executable.replace("\\", "/")
    prepared["PATH"] = _create_python_shim() + os.pathsep + prepared.get("PATH", "")
    return format_bash_command_line(bash, arguments), prepared


def format_bash_command_line(bash: str, arguments: list[str]) -> str:
    """Unlike other programs, Git Bash honors an escape only between quotes, and expands an argument without them."""
    escaped = (argument.replace("\\", "\\\\").replace('"', '\\"') for argument in arguments)
    return " ".join(f'"{word}"' for word in (bash, *escaped))


def _find_program(name: str) -> str | None:
    """Unlike `shutil.which` and `CreateProcess`, this never searches the working directory, which is the project."""
    directories = [""] if os.path.dirname(name) else filter(os.path.isabs, os.get_exec_path())
    suffixes = ("",) if name.lower().endswith(_PROGRAM_SUFFIXES) else _PROGRAM_SUFFIXES
    paths = (os.path.join(directory, name + suffix) for directory in directories for suffix in suffixes)
    return next((os.path.normpath(path) for path in paths if os.path.lexists(path)), None)


def find_git_bash() -> str:
    """`bash` on the PATH is not used, because it is usually the launcher of WSL."""
    git = _find_program("git")
    roots = [os.path.join(git, "..", ".."), os.path.join(git, "..", "..", "..")] if git else []
    roots += map(os.path.expandvars, (r"%ProgramFiles%\Git", r"%LOCALAPPDATA%\Programs\Git"))
    paths = [os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", ""), *(f"{root}/bin/bash.exe" for root in roots)]
    for path in map(os.path.normpath, paths):
        if os.path.isabs(path) and os.path.isfile(path):
            return path
    raise FileNotFoundError("Git Bash was not found. Install Git for Windows, or set CLAUDE_CODE_GIT_BASH_PATH")


def _create_python_shim() -> str:
    """Return a directory in which `python3` is this interpreter, for shell commands and `#!` lines."""
    try:
        return _write_python_shim(storage.get_cache_directory("bin"))
    except OSError:
        return _write_python_shim(os.path.join(tempfile.gettempdir(), "portkit-bin"))


def _write_python_shim(directory: str) -> str:
    path = os.path.join(directory, "python3")
    if not os.path.isfile(path):
        os.makedirs(directory, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=directory, delete=False) as file:
            file.write(_PYTHON_SHIM)
        try:
            os.rename(file.name, path)
        except FileExistsError:  # A concurrent hook created it.
            os.unlink(file.name)
    return directory


def serialize_calls(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `function` under a mutex that all bridge processes share. Windows releases it if its owner is killed."""
    kernel32 = ctypes.windll.kernel32  # type: ignore[attr-defined]
    kernel32.CreateMutexW.restype = ctypes.c_void_p
    mutex = ctypes.c_void_p(kernel32.CreateMutexW(None, False, _MUTEX_NAME))

    def call_function(*arguments: Any) -> Any:
        kernel32.WaitForSingleObject(mutex, _MUTEX_TIMEOUT_MILLISECONDS)  # After that, a race is better than a hang.
        try:
            return function(*arguments)
        finally:
            kernel32.ReleaseMutex(mutex)

    return call_function


def run_process(
    argv: list[str], data: bytes, environment: dict[str, str], timeout: float, edit_stdout: OutputEditor | None
) -> tuple[int, bytes, bytes]:
    """See `processes.run_process`. The streams are files, since a background process would keep a pipe open."""
    command, environment = prepare_command(argv, environment)
    output = bytearray()
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        stdin.write(data)
        stdin.seek(0)
        flags = _CREATE_SUSPENDED | _CREATE_NO_WINDOW
        process = subprocess.Popen(
            command, stdin=stdin, stdout=stdout, stderr=stderr, env=environment, creationflags=flags
        )
        # The child shares the offset of `stdout`, so reading needs another handle.
        with open(stdout.name, "rb", 0, opener=lambda path, flags: os.open(path, flags | _O_TEMPORARY)) as reader:

            def read_output() -> None:
                reader.seek(0, os.SEEK_CUR)  # Wine's C runtime reports the end of the file until the next seek.
                output.extend(chunk := reader.read())
                if chunk and edit_stdout:
                    edit_stdout(output)

            status = _run_in_job_object(process, timeout, read_output)
            read_output()
        stderr.seek(0)
        return status, bytes(output), stderr.read()


def _wait_for_exit(process: subprocess.Popen[bytes], timeout: float, read_output: Callable[[], None]) -> int:
    deadline = time.monotonic() + timeout
    while time.monotonic() + _POLL_INTERVAL_SECONDS < deadline:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(_POLL_INTERVAL_SECONDS)
        read_output()
    return process.wait(_POLL_INTERVAL_SECONDS)


def _run_in_job_object(process: subprocess.Popen[bytes], timeout: float, read_output: Callable[[], None]) -> int:
    """Resume `process` and wait for it. Unlike `taskkill /T`, a job object also has descendants whose parent exited."""
    kernel32, ntdll = ctypes.windll.kernel32, ctypes.windll.ntdll  # type: ignore[attr-defined]
    kernel32.CreateJobObjectW.restype = ctypes.c_void_p
    job = ctypes.c_void_p(kernel32.CreateJobObjectW(None, None))
    handle = ctypes.c_void_p(process._handle)  # type: ignore[attr-defined]
    try:
        kernel32.AssignProcessToJobObject(job, handle)
        ntdll.NtResumeProcess(handle)
        return _wait_for_exit(process, timeout, read_output)
    except subprocess.TimeoutExpired:
        if not kernel32.TerminateJobObject(job, 1) or process.poll() is None:
            process.kill()
        raise TimeoutError from None
    finally:
        kernel32.CloseHandle(job)
