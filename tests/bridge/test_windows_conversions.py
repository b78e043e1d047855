"""The parts of the bridge's Windows support that only process text, and so run on any system."""

import ntpath
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from portkit.bridge import windows
from portkit.bridge.calls import Call, HookResult, Request
from portkit.bridge.features import shell_environment


def test_every_bash_argument_is_quoted():
    command_line = windows.format_bash_command_line(r"C:\Git\bash.exe", ["-c", '"$ROOT/a.sh"', r"\\.env", "*"])
    assert command_line == r'"C:\Git\bash.exe" "-c" "\"$ROOT/a.sh\"" "\\\\.env" "*"'


@pytest.mark.parametrize(
    ("status", "stderr", "expected"),
    [
        (0, "guard.sh: line 3: jq: command not found", True),
        (49, "Python was not found; run without arguments to install from the Microsoft Store", True),
        (1, "'jq' is not recognized as an internal or external command", True),
        (49, "Python wurde nicht gefunden; installieren Sie es aus dem Microsoft Store", True),
        (0, "jq : Die Benennung wurde nicht erkannt.\r\n + FullyQualifiedErrorId : CommandNotFoundException", True),
        (127, "", True),
        (0, "checked 3 files", False),
        (1, "a.txt: No such file or directory", False),
    ],
)
def test_missing_program_is_a_start_failure(status, stderr, expected):
    assert windows.is_start_failure(status, stderr) is expected


@pytest.mark.skipif(sys.platform == "win32" or not shutil.which("bash"), reason="needs a POSIX system's bash")
@pytest.mark.parametrize("name", ["bash", "sh"])
def test_bash_reports_a_missing_program_without_translation(name):
    environment = {"LANG": "de_DE.UTF-8", "LANGUAGE": "de", "PATH": os.devnull, **windows.BASH_VARIABLES}
    argv = [name, "-c", "tool=$(jq .tool_name); echo $?"]
    process = subprocess.run(argv, executable=shutil.which("bash"), env=environment, capture_output=True, text=True)
    assert (process.stdout, process.stderr.splitlines()[-1]) == ("127\n", "jq: command not found")


def test_search_path_prefix_has_git_bash_syntax(monkeypatch):
    monkeypatch.setattr(shell_environment, "os", SimpleNamespace(name="nt", pathsep=";", path=ntpath))
    request = Request({"features": {"shell_environment": {"method": "export"}}}, "PreToolUse", {})
    variables = {"PATH": [r"D:\first;", ""], "OTHER": [r"C:\a;b"]}
    records = [{"root": r"C:\my plugin", "programs": ["tool"], "variables": variables}]
    assert shell_environment._build_prefix(request, records).splitlines() == [
        """export PATH='/d/first:'"$PATH\"""",
        r"export OTHER='C:\a;b'",
        """export PATH="$PATH"':/c/my plugin/bin'""",
    ]


@pytest.mark.parametrize(("shell", "notice_count"), [("cmd", 1), ("powershell", 0)])
def test_user_is_told_that_cmd_gets_no_prefix(tmp_path, shell, notice_count):
    settings = {"method": "export", "programs": ["tool"]}
    config = {"plugin": "demo", "target": "qwen", "hooks": [], "features": {"shell_environment": settings}}
    request, result = Request(config, "SessionStart", {"session_id": "s1"}, str(tmp_path)), HookResult()
    request.set_common_fields(str(tmp_path))
    request.shell = shell
    shell_environment.finish_call(request, Call({"hook_event_name": "SessionStart"}), result)
    assert len(result.notices) == notice_count
