"""Detects a project's languages and test commands from the files at its root."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from crew.settings import get_variable

_LANGUAGES = {
    "Python": ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "requirements*.txt"),
    "TypeScript": ("tsconfig.json",),
    "Node.js": ("package.json",),
    "Go": ("go.mod", "go.work"),
    "Rust": ("Cargo.toml",),
}
_NODE_LOCKS = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock", "bun": "bun.lock*"}


def detect_languages(project: Path) -> list[str]:
    return [language for language, markers in _LANGUAGES.items() if _has_file(project, *markers)]


def get_test_commands(project: Path) -> list[str]:
    """Return the configured test command, or else the detected ones."""
    configured = os.environ.get("CREW_TEST_COMMAND") or get_variable("test_command")
    return [configured] if configured else detect_test_commands(project)


def detect_test_commands(project: Path) -> list[str]:
    commands = [
        _detect_node_tests(project),
        _detect_python_tests(project),
        "go test ./..." if _has_file(project, "go.mod") else None,
        "cargo test" if _has_file(project, "Cargo.toml") else None,
    ]
    fallback = ["make test"] if re.search(r"(?m)^test\s*:(?!=)", _read_files(project, "Makefile")) else []
    return [command for command in commands if command] or fallback


def _detect_node_tests(project: Path) -> str | None:
    try:
        package = json.loads(_read_files(project, "package.json") or "{}")
        if "no test specified" in package["scripts"]["test"]:
            return None
    except (KeyError, TypeError):
        return None
    except ValueError:
        package = {}  # The package manager reports the syntax error.
    declared = str(package.get("packageManager")).partition("@")[0]
    manager = next((name for name, lock in _NODE_LOCKS.items() if name == declared or _has_file(project, lock)), "npm")
    return "bun run test" if manager == "bun" else f"{manager} test"


def _detect_python_tests(project: Path) -> str | None:
    configured = "pytest" in _read_files(project, "tox.ini", *_LANGUAGES["Python"]) or _has_file(
        project, "pytest.ini", "conftest.py"
    )
    has_tests = _has_file(project, "test_*.py", "test/**/test_*.py", "tests/**/test_*.py")
    if not configured and (not has_tests or _has_file(project, "manage.py")):
        return None
    for environment in (".venv", "venv"):
        for programs in ("bin", "Scripts"):
            if _has_file(project, f"{environment}/{programs}/pytest*"):
                return f"{Path(environment, programs, 'python')} -m pytest"
    runner = next((f"{tool} run " for tool in ("uv", "poetry", "pdm") if _has_file(project, f"{tool}.lock")), "")
    return f"{runner}pytest"


def _has_file(project: Path, *patterns: str) -> bool:
    return any(any(project.glob(pattern)) for pattern in patterns)


def _read_files(project: Path, *patterns: str) -> str:
    files = (path for pattern in patterns for path in project.glob(pattern) if path.is_file())
    return "\n".join(path.read_text("utf-8-sig", "replace") for path in files)
