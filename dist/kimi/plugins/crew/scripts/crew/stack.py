"""Detects a project's languages and test commands from the files at its root, or at that of a member."""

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
_NODE_LOCKS = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock", "bun": "bun.lock*", "npm": "package-lock.json"}


def detect_languages(project: Path) -> list[str]:
    return [language for language, markers in _LANGUAGES.items() if _has_file(project, *markers)]


def get_configured_test_command() -> str:
    return str(os.environ.get("CREW_TEST_COMMAND") or get_variable("test_command"))


def detect_test_commands(project: Path, member: str = "") -> list[str]:
    """Return the commands to run in the directory `member`. Its lock file and environment may be a parent's."""
    directory = project / member
    scopes = [directory, *(project / parent for parent in Path(member).parents)]
    commands = [
        _detect_node_tests(directory, scopes),
        _detect_python_tests(directory, scopes),
        "go test ./..." if _has_file(directory, "go.mod") else None,
        "cargo test" if _has_file(directory, "Cargo.toml") else None,
    ]
    fallback = ["make test"] if re.search(r"(?m)^test\s*:(?!=)", _read_files(directory, "Makefile")) else []
    return [command for command in commands if command] or fallback


def _detect_node_tests(directory: Path, scopes: list[Path]) -> str | None:
    try:
        if "no test specified" in json.loads(_read_files(directory, "package.json") or "{}")["scripts"]["test"]:
            return None
    except (KeyError, TypeError):
        return None
    except ValueError:
        pass  # The package manager reports the syntax error.
    managers = (
        name
        for scope in scopes
        for name, lock in _NODE_LOCKS.items()
        if _has_file(scope, lock) or re.search(rf'"packageManager"\s*:\s*"{name}@', _read_files(scope, "package.json"))
    )
    manager = next(managers, "npm")
    return "bun run test" if manager == "bun" else f"{manager} test"


def _detect_python_tests(directory: Path, scopes: list[Path]) -> str | None:
    configured = "pytest" in _read_files(directory, "tox.ini", *_LANGUAGES["Python"]) or _has_file(
        directory, "pytest.ini", "conftest.py"
    )
    has_tests = _has_file(directory, "test_*.py", "test/**/test_*.py", "tests/**/test_*.py")
    if not configured and (not has_tests or _has_file(directory, "manage.py")):
        return None
    for scope in scopes:
        for programs in (".venv/bin", ".venv/Scripts", "venv/bin", "venv/Scripts"):
            if _has_file(scope, f"{programs}/pytest*"):
                return f"{os.path.relpath(scope / programs / 'python', directory)} -m pytest"
        if tool := next((tool for tool in ("uv", "poetry", "pdm") if _has_file(scope, f"{tool}.lock")), None):
            return f"{tool} run pytest"
    return "pytest"


def _has_file(project: Path, *patterns: str) -> bool:
    return any(any(project.glob(pattern)) for pattern in patterns)


def _read_files(project: Path, *patterns: str) -> str:
    files = (path for pattern in patterns for path in project.glob(pattern) if path.is_file())
    return "\n".join(path.read_text("utf-8-sig", "replace") for path in files)
