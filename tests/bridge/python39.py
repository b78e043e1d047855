"""Locates the oldest Python that the bridge and the built-in plugin's scripts support."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest


@cache
def find_python39():
    """Return the path of Python 3.9, or skip the test."""
    program = os.environ.get("PORTKIT_TEST_PYTHON39") or shutil.which("python3.9")
    code = "import sys; sys.version_info[:2] == (3, 9) and print(sys.executable)"
    path = program and subprocess.run([program, "-c", code], capture_output=True, text=True).stdout.strip()
    return Path(path) if path else pytest.skip("needs python3.9 on PATH, or PORTKIT_TEST_PYTHON39")
