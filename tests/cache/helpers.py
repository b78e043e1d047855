"""The cache belongs to a process, so these helpers start portkit."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from support import portkit

requires_replay = pytest.mark.skipif(os.name != "posix", reason="runs are replayed only on POSIX systems")

SKILL = "canonical/skills/notes/SKILL.md"
SOURCE_FILES = {
    "canonical/plugin.yaml": """\
name: demo
version: 1.0.0
description: A demo.
variables: {tone: {default: calm}}
requires: {env: [DEMO_TOKEN]}
""",
    SKILL: "---\ndescription: Takes notes.\n---\nRead reference.md.\n",
    "canonical/skills/notes/reference.md": "Write one line.\n",
    "canonical/agents/critic.md": "---\ndescription: Reviews.\ncolor: red\ntools: [Read]\n---\nReview it.\n",
    "canonical/rules/style.md.j2": "Be {{ tone }} in {{ target }}.\n",
    "portkit.yaml": "targets: [claude, codex]\nplugins:\n  demo:\n    source: ./canonical\n",
}
BUILD, INSTALL, SYNC = "build --target=claude,codex --verbose", "install claude codex --yes", "sync --yes --format=json"

# Reports on stderr whether the command line was imported, which a replay never does.
_PROGRAM = """
import os, sys, portkit.__main__
exec(sys.stdin.read())
try:
    portkit.__main__.main()
finally:
    print("click" not in sys.modules, file=sys.stderr, flush=True)
"""


def run_portkit(directory, command, setup_code="", **environment):
    """Return the exit code with both streams, and whether the run was a replay."""
    time.sleep(0.03)  # A run is not stored while a file that it reads is within its timestamp's resolution.
    process = subprocess.run(
        [sys.executable, "-c", _PROGRAM, *command.split()],
        input=setup_code,
        cwd=directory,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    *stderr_lines, is_replay = process.stderr.splitlines()
    return (process.returncode, _normalize_output(process.stdout, directory), stderr_lines), is_replay == "True"


def run_until_replayed(directory, command):
    for _ in range(3):
        result, is_replay = run_portkit(directory, command)
        if is_replay:
            return result
    pytest.fail(f"never replayed: {result}")


def compare_with_uncached_run(project, command, setup_code=""):
    """Assert that `command` prints and writes the same as uncached in a copy. Return whether it was a replay."""
    copy = shutil.copytree(project, Path(tempfile.mkdtemp(dir=project.parent), project.name), symlinks=True)
    expected = portkit(*command.split(), cwd=copy)
    result, is_replay = run_portkit(project, command, setup_code)
    expected_result = expected.exit_code, _normalize_output(expected.stdout, copy), expected.stderr.splitlines()
    assert result == expected_result, (result, expected_result)
    assert _read_files(project) == _read_files(copy)
    return is_replay


def list_files(directory):
    return sorted(path for path in directory.rglob("*") if path.is_file() and ".git" not in path.parts)


def edit_keeping_size_and_mtime(path):
    status, content = path.stat(), path.read_bytes()
    path.write_bytes(content[:-2] + (b"y" if content[-2:-1] == b"x" else b"x") + content[-1:])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _read_files(directory):
    return {path.relative_to(directory): (path.read_bytes(), path.stat().st_mode) for path in list_files(directory)}


def _normalize_output(text, directory):
    return re.sub(r"backups/\S+", "backups", text.replace(str(directory), ""))
