"""The built-in plugin, installed through the command line into projects of different kinds."""

import json
import subprocess

import pytest

from portkit.resources import BUILTIN_PLUGIN
from support import portkit, write_tree

PYTHON = {"pyproject.toml": '[project]\nname = "app"\n'}
TYPESCRIPT = {"package.json": '{"devDependencies": {"typescript": "5"}}'}
UNCONDITIONAL_RULES = {"evidence", "scope"}


@pytest.fixture
def project(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "my app"], check=True)
    return tmp_path / "my app"


def run_successfully(project, *args):
    result = portkit(*args, cwd=project)
    assert result.exit_code == 0, result.output
    return result.output


def install_builtin(project, files, *options, target="cursor"):
    return run_successfully(write_tree(project, files), "install", target, "--from", "builtin", "--yes", *options)


def list_rules(project):
    return {path.stem for path in (project / ".cursor/rules").glob("*.mdc")}


def read_variables(project):
    [file] = project.glob(".portkit/**/portkit-variables.json")
    return json.loads(file.read_text())


def test_builtin_plugin_is_valid():
    assert portkit("validate", "--strict", BUILTIN_PLUGIN).exit_code == 0


@pytest.mark.parametrize(
    ("files", "stack_rules"),
    [
        (PYTHON, {"python"}),
        (TYPESCRIPT, {"typescript"}),
        (
            {"pnpm-workspace.yaml": "packages: [apps/*]", "apps/web/tsconfig.json": "{}", "Cargo.toml": ""},
            {"typescript", "rust"},
        ),
        ({"README.md": ""}, set()),
    ],
)
def test_install_selects_rules_for_project(project, files, stack_rules):
    install_builtin(project, files)
    assert list_rules(project) == UNCONDITIONAL_RULES | stack_rules
    run_successfully(project, "update", "--check")  # The installed files do not change any condition.


def test_install_without_terminal_does_not_prompt(project):
    output = run_successfully(write_tree(project, PYTHON), "install", "cursor", "--from", "builtin")
    assert "Which command" not in output
    assert read_variables(project) == {"test_command": "", "repair_rounds": 2}


def test_update_keeps_options_and_reports_changes(project):
    install_builtin(
        project, PYTHON, "--set", "test_command=make check", "--set", "repair_rounds=4", "--without", "test-gate"
    )
    (project / "pyproject.toml").unlink()
    output = run_successfully(
        write_tree(project, {"package.json": '{"dependencies": {"hono": "4"}}', "go.mod": ""}), "update", "--yes"
    )
    assert "rule go is now included: go.mod exists" in output
    assert "rule python is now excluded: there is no pyproject.toml" in output
    assert "group security is now included: package.json depends on hono" in output
    assert list_rules(project) == UNCONDITIONAL_RULES | {"go"}
    assert (project / ".cursor/agents/security-reviewer.md").exists()
    assert read_variables(project) == {"test_command": "make check", "repair_rounds": 4}
    assert "4 rounds of repair" in (project / ".cursor/commands/orchestrate.md").read_text()
    assert "stop" not in json.loads((project / ".cursor/hooks.json").read_text())["hooks"]


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--with", "securty"], "did you mean `security`?"), (["--set", "repair_rounds=9"], "one of 1, 2, 3, 4, 5")],
)
def test_invalid_option_writes_nothing(project, options, message):
    result = portkit("install", "cursor", "--from", "builtin", "--yes", *options, cwd=project)
    assert result.exit_code != 0
    assert message in result.output
    assert [path.name for path in project.iterdir()] == [".git"]


def test_edited_scaffold_file_is_preserved(project):
    install_builtin(project, PYTHON)
    notes = project / ".crew/project.md"
    assert notes.read_text().startswith("# Notes for the crew agents")
    notes.write_text("Mine.")
    run_successfully(project, "update", "--yes", "--set", "repair_rounds=1")
    run_successfully(project, "uninstall", "--yes")
    assert notes.read_text() == "Mine."


def test_uninstall_removes_unedited_scaffold_file(project):
    install_builtin(project, PYTHON)
    run_successfully(project, "uninstall", "--yes")
    assert {path.name for path in project.iterdir()} == {".git", "pyproject.toml"}


def write_plugin(directory, manifest):
    header = "name: sample\nversion: 1.0.0\ndescription: A sample.\n"
    return write_tree(
        directory / "sample", {"plugin.yaml": header + manifest, "rules/a.md.j2": "A rule for {{ target }}.\n"}
    )


def test_install_and_doctor_report_requirements(project, tmp_path, monkeypatch):
    monkeypatch.delenv("KIT_REGION", raising=False)
    plugin_directory = write_plugin(tmp_path, "requires: {programs: [no-such-program], env: [KIT_REGION]}")
    for output in (
        run_successfully(project, "install", "cursor", "--from", plugin_directory, "--yes"),
        portkit("doctor", cwd=project).output,
    ):
        assert "no-such-program" in output
        assert "KIT_REGION" in output


def test_variable_without_default_must_be_set(project, tmp_path):
    plugin_directory = write_plugin(tmp_path, "variables: {team: {type: string}}")
    write_tree(plugin_directory, {"rules/a.md.j2": "Ask {{ team }}.\n"})
    result = portkit("install", "cursor", "--from", plugin_directory, "--yes", cwd=project)
    assert result.exit_code != 0
    assert "--set team=" in result.output
    run_successfully(project, "install", "cursor", "--from", plugin_directory, "--yes", "--set", "team=Payments")
    assert "Ask Payments." in (project / ".cursor/rules/a.mdc").read_text()


def test_settings_are_listed_and_need_consent(project, tmp_path):
    plugin_directory = write_plugin(tmp_path, "settings: {claude: {permissions: {allow: ['Bash(make *)']}}}")
    user_settings = '{"permissions": {"allow": ["Read"]}}\n'
    settings = write_tree(project, {".claude/settings.json": user_settings}) / ".claude/settings.json"
    result = portkit("install", "claude", "--from", plugin_directory, cwd=project)
    assert (result.exit_code, settings.read_text()) == (1, user_settings)
    assert "Bash(make *)" in result.output
    run_successfully(project, "install", "claude", "--from", plugin_directory, "--yes")
    assert json.loads(settings.read_text())["permissions"]["allow"] == ["Read", "Bash(make *)"]
    run_successfully(project, "uninstall", "--yes")
    assert settings.read_text() == user_settings
