"""The bridge in a Windows Python. `.ci/test-wine` runs this file on Linux.

It does not import portkit, so that it runs on any Python that the bridge supports.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs a Windows Python")

BRIDGE_SOURCE = Path(__file__).parents[2] / "src/portkit/bridge"
DENY_WITH_PAYLOAD = "import sys; sys.stderr.write(sys.stdin.read()); sys.exit(2)"


@pytest.fixture
def project(tmp_path):
    directory = tmp_path / "Zoë 项目"
    # Wine lacks CopyFile2, which the default copy_function calls.
    shutil.copytree(BRIDGE_SOURCE, directory / "plugin/.portkit-bridge/portkit_bridge", copy_function=shutil.copyfile)
    (directory / "bin").mkdir()
    return directory


def call_tool(
    project, argv, tool="run_shell_command", arguments=None, *, target="gemini", variables=(), features=(), **handler
):
    """Return the bridge's response to a tool call, with one guard whose command line is `argv`."""
    event = {"gemini": "BeforeTool", "cursor": "preToolUse"}[target]
    hook = {"name": "guard", "event": "PreToolUse", "matcher": "", "handler": handler, "run": argv}
    config = {"plugin": "demo", "target": target, "events": {"PreToolUse": event}, "guarded": [event], "hooks": [hook]}
    config |= {"tools": {"run_shell_command": ["Bash"], "Shell": ["Bash"], "write_file": ["Write"]}}
    config |= {key: {} for key in ("servers", "agents", "skills", "limits")} | {"features": dict(features)}
    config |= {"mcp_tool": "", "mcp_tools": [], "rules": [], "context_limit": None}
    directory = project / "plugin/.portkit-bridge"
    (directory / f"{target}.json").write_text(json.dumps(config))
    payload = {"session_id": "s1", "tool_name": tool, "tool_input": arguments or {"command": "dir"}}
    payload |= {"cwd": str(project)} if target == "gemini" else {"workspace_roots": [f"/{project.as_posix()}"]}
    environment = {"SYSTEMROOT": os.environ["SYSTEMROOT"], "PATH": str(project / "bin"), "TEMP": str(project.parent)}
    environment |= {"USERPROFILE": str(project.parent), "LOCALAPPDATA": str(project.parent), **dict(variables)}
    completed = subprocess.run(
        [sys.executable, "-I", "-S", directory / "portkit_bridge/__main__.py", target, event],
        input=b"\xef\xbb\xbf" + json.dumps(payload, ensure_ascii=False).encode() + b"\r\n",  # as PowerShell 5.1 pipes
        env=environment,
        cwd=project,
        capture_output=True,
        timeout=120,
    )
    assert completed.returncode == 0, completed.stderr
    return json.loads(completed.stdout)


def test_guard_receives_utf8_and_forward_slashes(project):
    arguments = {"file_path": r"src\.env", "content": "a\\b é 項"}
    payload = json.loads(call_tool(project, ["python3", "-c", DENY_WITH_PAYLOAD], "write_file", arguments)["reason"])
    assert payload["tool_input"] == {"file_path": f"{project.as_posix()}/src/.env", "content": "a\\b é 項"}
    assert payload["cwd"] == project.as_posix()


def test_guard_that_returns_its_input_changes_nothing(project):
    script = (
        "import json, sys; output = {'hookEventName': 'PreToolUse', 'updatedInput': json.load(sys.stdin)['tool_input']}"
        "; print(json.dumps({'hookSpecificOutput': output}))"
    )
    assert call_tool(project, ["python3", "-c", script], "write_file", {"file_path": "a.txt", "content": ""}) == {}


def test_cursor_workspace_root_has_a_slash_before_the_drive(project):
    response = call_tool(project, ["python3", "-c", DENY_WITH_PAYLOAD], "Shell", target="cursor")
    assert json.loads(response["user_message"])["cwd"] == project.as_posix()


def test_cmd_launcher_is_found_on_the_path_and_not_in_the_project(project):
    (project / "bin/lint.cmd").write_text("@echo from the path 1>&2\n@exit /b 2\n")
    (project / "lint.cmd").write_text("@exit /b 0\n")
    assert call_tool(project, ["lint"])["reason"] == "from the path"


@pytest.mark.parametrize(
    ("argv", "cause"), [(["sh", "-c", "true"], "Git Bash was not found"), (["lint"], "lint was not found")]
)
def test_guard_that_cannot_start_denies_with_the_cause(project, argv, cause):
    response = call_tool(project, argv)
    assert response["decision"] == "deny"
    assert cause in response["reason"]


def test_guard_whose_command_is_not_found_denies(project):
    response = call_tool(project, ["python3", "-c", "import sys; print('no jq', file=sys.stderr); sys.exit(127)"])
    assert response["decision"] == "deny"
    assert "no jq" in response["reason"]


def test_guard_that_continues_without_a_program_denies(project):
    script = "import sys; print('guard.sh: line 2: jq: command not found', file=sys.stderr)"
    assert "jq: command not found" in call_tool(project, ["python3", "-c", script])["reason"]


@pytest.mark.parametrize(("command", "expected"), [("missing-jq .tool_name", "deny"), ("echo checked 1>&2", None)])
def test_cmd_guard_that_continues_without_a_program_denies_in_any_language(project, command, expected):
    """The message of Wine's cmd.exe is not that of an English Windows either."""
    (project / "bin/lint.cmd").write_text(f"@{command}\n@exit /b 0\n")
    assert call_tool(project, ["lint"], variables={"COMSPEC": os.environ["COMSPEC"]}).get("decision") == expected


def test_deny_rule_and_command_may_have_git_bash_paths(project):
    (project / ".env").write_text("KEY=1")
    path = f"/{project.drive[0].lower()}{project.as_posix()[2:]}/.env"

    def check_command(rule, command):
        features = {"permissions": {"deny": [rule], "ask": []}}
        return call_tool(project, ["python3", "-c", ""], arguments={"command": command}, features=features)

    assert "denies access" in check_command("Read(./.env)", f"cat '{path}'")["reason"]
    assert "denies access" in check_command(f"Read(/{path})", "cat .env")["reason"]
    assert check_command(f"Read(//q{path[2:]})", "cat .env") == {}


def test_hook_becomes_async_by_its_first_line(project):
    script = (
        """import os, time; print('{"async": true}', flush=True)\nwhile not os.path.exists('go'): time.sleep(0.1)"""
    )
    try:
        assert call_tool(project, ["python3", "-c", script], features={"async_hooks": ["guard"]}, timeout=60) == {}
    finally:
        (project / "go").touch()


def test_timeout_ends_the_process_tree(project):
    child = "import time\nwhile True: open('ticks', 'a').write('.'); time.sleep(0.1)"
    script = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert "timed out" in call_tool(project, ["python3", "-c", script], timeout=10, onFailure="block")["reason"]
    tick_count = (project / "ticks").stat().st_size
    time.sleep(1)
    assert (project / "ticks").stat().st_size == tick_count


@pytest.mark.skipif(not shutil.which("git"), reason="needs Git for Windows")
def test_shell_guard_runs_in_git_bash(project):
    (project / "plugin/guard").write_text(f"#!/usr/bin/env python3\n{DENY_WITH_PAYLOAD}\n", newline="\n")
    variables = {"PATH": str(Path(shutil.which("git")).parent)}
    response = call_tool(project, ["sh", "-c", '"${CLAUDE_PLUGIN_ROOT}/guard"'], variables=variables)
    assert json.loads(response["reason"])["tool_input"] == {"command": "ls"}


@pytest.mark.skipif("PORTKIT_MSYS_BASH" not in os.environ, reason="needs the path of an MSYS2 bash.exe")
def test_shell_guard_runs_in_msys_bash(project):
    """The script has only built-in commands, because MSYS2 cannot fork under Wine 8."""
    script = 'read -r payload; case $payload in *"rm -rf ./é"*) echo "no: é" >&2; exit 2; esac\n'
    (project / "plugin/guard.sh").write_text(script, "utf-8", newline="\n")
    argv = ["sh", "-c", '. "${CLAUDE_PLUGIN_ROOT}/guard.sh"']
    variables = {"CLAUDE_CODE_GIT_BASH_PATH": os.environ["PORTKIT_MSYS_BASH"]}
    arguments = {"command": r"Remove-Item -Recurse -Force .\é"}
    assert call_tool(project, argv, arguments=arguments, variables=variables)["reason"].endswith("no: é")
    assert call_tool(project, argv, variables=variables) == {}


@pytest.mark.skipif("PORTKIT_MSYS_BASH" not in os.environ, reason="needs the path of an MSYS2 bash.exe")
@pytest.mark.parametrize("word", ['"${CLAUDE_PLUGIN_ROOT}/guard.sh"', r"grep '\\.env' \"a\"", "it's", "*", "{a,b}"])
def test_msys_bash_receives_an_argument_unchanged(project, word):
    variables = {"CLAUDE_CODE_GIT_BASH_PATH": os.environ["PORTKIT_MSYS_BASH"]}
    argv = ["sh", "-c", 'printf %s "$0" >&2; exit 2', word]
    assert call_tool(project, argv, variables=variables)["reason"].endswith(word)


@pytest.mark.skipif("PORTKIT_MSYS_BASH" not in os.environ, reason="needs the path of an MSYS2 bash.exe")
def test_msys_bash_imports_the_handler_of_a_missing_program(project):
    variables = {"CLAUDE_CODE_GIT_BASH_PATH": os.environ["PORTKIT_MSYS_BASH"]}
    response = call_tool(project, ["sh", "-c", "command_not_found_handle jq; exit 0"], variables=variables)
    assert response["reason"].endswith("jq: command not found")
