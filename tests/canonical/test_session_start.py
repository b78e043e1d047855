import os

import pytest
from crew.stack import detect_test_commands

from support import write_tree

PACKAGE = '{"scripts": {"test": "vitest"}}'


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, []),
        ({"package.json": PACKAGE}, ["npm test"]),
        ({"package.json": "\ufeff" + PACKAGE, "pnpm-lock.yaml": ""}, ["pnpm test"]),
        ({"package.json": PACKAGE, "bun.lockb": ""}, ["bun run test"]),
        ({"package.json": '{"packageManager": "yarn@4.1.0", "scripts": {"test": "jest"}}'}, ["yarn test"]),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'}, []),
        ({"package.json": "[]"}, []),
        ({"package.json": "{"}, ["npm test"]),
        ({"pyproject.toml": "[project]"}, []),
        ({"pyproject.toml": "[tool.pytest.ini_options]"}, ["pytest"]),
        ({"tests/unit/test_a.py": "", "uv.lock": ""}, ["uv run pytest"]),
        ({"test_a.py": "", ".venv/bin/pytest": ""}, [f"{os.path.join('.venv', 'bin', 'python')} -m pytest"]),
        ({"tests/test_a.py": "", "manage.py": ""}, []),
        ({"go.mod": "", "Cargo.toml": "", "Makefile": "test:\n"}, ["go test ./...", "cargo test"]),
        ({"Makefile": "all:\ntest: all\n"}, ["make test"]),
        ({"Makefile": "test := 1\n"}, []),
    ],
)
def test_detects_test_command(files, expected, project):
    assert detect_test_commands(write_tree(project, files)) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pnpm-lock.yaml": "", "apps/a/package.json": PACKAGE}, "pnpm test"),
        ({"package.json": '{"packageManager": "yarn@4.1.0"}', "apps/a/package.json": PACKAGE}, "yarn test"),
        ({"yarn.lock": "", "apps/a/package-lock.json": "", "apps/a/package.json": PACKAGE}, "npm test"),
        ({"uv.lock": "", "apps/a/tests/test_a.py": ""}, "uv run pytest"),
        ({".venv/bin/pytest": "", "apps/a/test_a.py": ""}, f"{os.path.normpath('../../.venv/bin/python')} -m pytest"),
    ],
)
def test_member_uses_tools_of_its_workspace(files, expected, project):
    assert detect_test_commands(write_tree(project, files), "apps/a") == [expected]


def get_context(crew):
    return crew.run_hook("session_start.py")["hookSpecificOutput"]["additionalContext"]


def test_context_names_stack_tests_and_handoff(crew):
    write_tree(crew.project, {"package.json": PACKAGE, "tsconfig.json": "{}", ".crew/handoff.md": "# Private plans"})
    stack, tests, handoff = get_context(crew).splitlines()
    assert stack == "This project uses TypeScript, Node.js."
    assert tests == "Its tests run with `npm test`."
    assert ".crew/handoff.md" in handoff
    assert "Private" not in handoff


def test_environment_overrides_variable_and_detection(crew, monkeypatch):
    write_tree(crew.project, {"go.mod": ""})
    crew.set_variables(test_command="just check")
    assert "with `just check`." in get_context(crew)
    monkeypatch.setenv("CREW_TEST_COMMAND", "tox")
    assert "with `tox`." in get_context(crew)


def test_empty_context_prints_nothing(crew):
    assert crew.run_hook("session_start.py") == {}


def test_expired_sessions_are_removed(crew):
    crew.set_variables(test_command="true")
    old = write_tree(crew.data, {"conversations/old.json": "[]"}) / "conversations/old.json"
    os.utime(old, (0, 0))
    crew.run_hook("session_start.py")
    assert not old.exists()
    assert len(list(old.parent.iterdir())) == 1
