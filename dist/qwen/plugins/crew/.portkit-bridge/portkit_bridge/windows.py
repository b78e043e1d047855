"""Runs hooks on Windows: finds Git Bash and other programs, converts paths, and ends process trees."""

from __future__ import annotations

import ctypes
import os
import subprocess
import sys
import tempfile

from . import storage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from .calls import Json

_CREATE_SUSPENDED, _CREATE_NO_WINDOW = 0x4, 0x8000000
_PROGRAM_SUFFIXES = (".exe", ".com", ".cmd", ".bat")
_PATH_KEYS = ("cwd", "file_path", "notebook_path", "path", "transcript_path", "agent_transcript_path")
_PATH_VARIABLES = ("CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE")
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


def prepare_command(argv: list[str], environment: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """Return the command line and the environment that run `argv`. Raise `OSError` if its program is missing."""
    prepared = {"PYTHONUTF8": "1", **_convert_paths(environment, _PATH_VARIABLES)}
    name, arguments = argv[0], argv[1:]
    if name == "python3":  # That name is usually the Microsoft Store stub, or absent.
        return [sys.executable, *arguments], prepared
    if name not in ("sh", "bash"):
        if program := _find_program(name) or (name == "pwsh" and _find_program("powershell")):
            return [program, *arguments], prepared
        if not os.path.isfile(name):
            raise FileNotFoundError(f"{name} was not found")
        arguments = ["-c", 'exec "$0" "$@"', name.replace("\\", "/"), *arguments]  # Bash reads the `#!` line.
    bash = find_git_bash()
    prepared["PORTKIT_PYTHON"] = sys.executable.replace("\\", "/")
    prepared["PATH"] = _create_python_shim() + os.pathsep + prepared.get("PATH", "")
    return [bash, *arguments], prepared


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
    directory = storage.get_cache_directory("bin")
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


def run_process(argv: list[str], data: bytes, environment: dict[str, str], timeout: float) -> tuple[int, bytes, bytes]:
    """Return the exit status, stdout and stderr. After `timeout`, kill the process tree and raise `TimeoutError`.

    The streams are files, since a background process of the child would keep a pipe open.
    """
    argv, environment = prepare_command(argv, environment)
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        stdin.write(data)
        stdin.seek(0)
        flags = _CREATE_SUSPENDED | _CREATE_NO_WINDOW
        process = subprocess.Popen(
            argv, stdin=stdin, stdout=stdout, stderr=stderr, env=environment, creationflags=flags
        )
        status = _run_in_job_object(process, timeout)
        stdout.seek(0)
        stderr.seek(0)
        return status, stdout.read(), stderr.read()


def _run_in_job_object(process: subprocess.Popen[bytes], timeout: float) -> int:
    """Resume `process` and wait for it. Unlike `taskkill /T`, a job object also has descendants whose parent exited."""
    kernel32, ntdll = ctypes.windll.kernel32, ctypes.windll.ntdll  # type: ignore[attr-defined]
    kernel32.CreateJobObjectW.restype = ctypes.c_void_p
    job = ctypes.c_void_p(kernel32.CreateJobObjectW(None, None))
    handle = ctypes.c_void_p(process._handle)  # type: ignore[attr-defined]
    try:
        kernel32.AssignProcessToJobObject(job, handle)
        ntdll.NtResumeProcess(handle)
        return process.wait(timeout)
    except subprocess.TimeoutExpired:
        if not kernel32.TerminateJobObject(job, 1) or process.poll() is None:
            process.kill()
        raise TimeoutError from None
    finally:
        kernel32.CloseHandle(job)
