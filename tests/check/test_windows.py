"""What `validate` and `doctor` report about Windows."""

import json

import pytest

from portkit import api
from portkit.install.doctor import check_git_bash
from support import write_tree

ROOT = "${CLAUDE_PLUGIN_ROOT}"


@pytest.mark.parametrize(
    ("kind", "command", "expected_count"),
    [
        ("hook", f'"{ROOT}/start"', 1),
        ("hook", f'sh "{ROOT}/start"', 0),
        ("hook", f'"{ROOT}/start.sh"', 0),
        ("hook", "true && osascript -e beep; osascript -e beep", 1),
        ("hook", "/usr/bin/python3 -V", 1),
        ("hook", "echo say", 0),
        ("hook", "jq -r .cwd", 1),
        ("server", f"{ROOT}/start.sh", 1),
        ("server", "bash", 1),
        ("server", "npx", 0),
    ],
)
def test_incompatible_command_is_a_note(tmp_path, kind, command, expected_count):
    files = {"plugin.yaml": "name: sample\nversion: 1.0.0\n", "start": "#!/bin/sh\n", "start.sh": "#!/bin/sh\n"}
    if kind == "hook":
        files["hooks.yaml"] = json.dumps({"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]})
    else:
        files["mcp.yaml"] = json.dumps({"db": {"command": command}})
    findings = api.load(write_tree(tmp_path, files), include_slow_checks=True)[1].findings
    severities = [finding.rule.severity for finding in findings if finding.rule.id == "windows-incompatible"]
    assert severities == ["note"] * expected_count


def test_git_bash_is_found_beside_git_and_not_on_the_path(tmp_path, monkeypatch):
    write_tree(tmp_path, {"Git/cmd/git.exe": "", "Git/bin/bash.exe": "", "System32/bash.exe": ""})
    monkeypatch.delenv("CLAUDE_CODE_GIT_BASH_PATH", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "System32"))
    assert [finding.rule.id for finding in check_git_bash("sample")] == ["no-git-bash"]
    monkeypatch.setenv("PATH", str(tmp_path / "Git/cmd"))
    assert list(check_git_bash("sample")) == []
