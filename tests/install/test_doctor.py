import json
import os
import sys

import pytest

from portkit.adapters import load_adapter
from support import write_tree


@pytest.fixture(autouse=True)
def create_stubs(tmp_path, monkeypatch):
    """The PATH has only stubs that print a version, so no real client is started."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def create_stubs(**versions):
        write_tree(tmp_path / "bin", {name: f"#!/bin/sh\necho '{text}'\n" for name, text in versions.items()})

    create_stubs(sh="", python3=f"Python {sys.version.split()[0]}")
    return create_stubs


def list_problems(run, status):
    result = json.loads(run("doctor", "--format", "json", status=status))
    assert all(finding["help"] for finding in result["findings"])
    return [(finding["rule"], finding["target"]) for finding in result["findings"] if finding["severity"] != "note"]


def test_doctor_compares_versions_with_tested_range(run, create_stubs):
    tested = load_adapter("claude").tested_versions.split(",")[0].removeprefix(">=")
    create_stubs(claude=f"{tested} (Claude Code)", codex="codex-cli 0.1.0")
    clients = {client["target"]: client for client in json.loads(run("doctor", "--format", "json"))["clients"]}
    assert [(clients[name]["version"], clients[name]["tested"]) for name in ("claude", "codex", "gemini")] == [
        (tested, True),
        ("0.1.0", False),
        (None, False),
    ]
    assert "-> try a plugin in it with `portkit verify --target codex`" in run("doctor")


def test_doctor_reports_missing_programs(run, tmp_path, plugin_directory, create_stubs):
    run("install", "cursor", "--from", plugin_directory, "--yes")
    assert list_problems(run, 0) == []
    create_stubs(python3="Python 3.8.10")
    os.remove(tmp_path / "bin/sh")
    assert list_problems(run, 1) == [("required-program", None), ("no-python", None)]


def test_approval_is_pending_until_client_records_it(run, project, plugin_directory, temporary_home):
    run("install", "claude", "codex", "--from", plugin_directory, "--yes")
    assert set(list_problems(run, 1)) == {("approval-pending", "claude"), ("approval-pending", "codex")}
    trusted = f'[projects."{project}"]\ntrust_level = "trusted"\n'
    accepted = json.dumps({"projects": {str(project): {"hasTrustDialogAccepted": True}}})
    write_tree(temporary_home, {".claude.json": accepted, ".codex/config.toml": trusted})
    assert "approve the hooks" in run("doctor", status=1)
    approved = f'[hooks.state."{project}/.codex/hooks.json:pre_tool_use:0:0"]\ntrusted_hash = "x"\n'
    write_tree(temporary_home, {".codex/config.toml": trusted + approved})
    assert list_problems(run, 0) == []


@pytest.mark.parametrize(
    ("target", "file", "record", "trusted"),
    [
        ("gemini", "trustedFolders.json", {}, False),
        ("gemini", "trustedFolders.json", {"PARENT_PATH": "TRUST_FOLDER"}, True),
        ("gemini", "trustedFolders.json", {"PARENT_PATH/other": "TRUST_FOLDER"}, False),
        ("gemini", "trustedFolders.json", {"PARENT_PATH/other": "TRUST_PARENT"}, True),
        (
            "gemini",
            "trustedFolders.json",
            {"PARENT_PATH": "TRUST_FOLDER", "PARENT_PATH/my project": "DO_NOT_TRUST"},
            False,
        ),
        ("gemini", "settings.json", {"security": {"folderTrust": {"enabled": False}}}, True),
        ("copilot", "config.json", {"trustedFolders": ["PARENT_PATH/my"]}, False),
        ("copilot", "config.json", {"trustedFolders": ["PARENT_PATH/my project"]}, True),
    ],
)
def test_doctor_evaluates_directory_trust_as_client_does(
    run, project, plugin_directory, temporary_home, target, file, record, trusted
):
    os.remove(plugin_directory / "agents/scout.md")
    run("install", target, "--from", plugin_directory, "--yes")
    write_tree(
        temporary_home, {f".{target}/{file}": json.dumps(record).replace("PARENT_PATH", project.parent.as_posix())}
    )
    assert set(list_problems(run, 0 if trusted else 1)) == (set() if trusted else {("approval-pending", target)})


@pytest.mark.parametrize(("value", "status"), [("true", 0), ("false", 1)])
def test_doctor_accepts_trust_from_environment(run, plugin_directory, monkeypatch, value, status):
    os.remove(plugin_directory / "agents/scout.md")
    run("install", "gemini", "--from", plugin_directory, "--yes")
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", value)
    assert list_problems(run, status) == [("approval-pending", "gemini")] * status


def test_doctor_reports_duplicate_hooks(run, project, plugin_directory, temporary_home):
    run("install", "cursor", "--from", plugin_directory, "--yes", "--scope", "user")
    assert list_problems(run, 0) == []
    run("install", "cursor", "--from", plugin_directory, "--yes")
    assert list_problems(run, 1) == [("fires-twice", "cursor")]
    run("uninstall", "--scope", "user")

    hooks = json.loads((project / ".cursor/hooks.json").read_text())
    hooks["hooks"]["preToolUse"] *= 2
    (project / ".cursor/hooks.json").write_text(json.dumps(hooks))
    assert list_problems(run, 1) == [("fires-twice", None)]
    run("uninstall")
    assert "launch.sh" not in "".join(path.read_text() for path in project.glob(".cursor/*"))


def make_skill(name, body):
    return f"---\nname: {name}\ndescription: A skill.\n---\n{body}\n"


@pytest.fixture
def install_files(run, tmp_path, monkeypatch):
    """Install a plugin named `team` that consists of `files`."""
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")

    def install_files(files, *arguments):
        source = write_tree(tmp_path / "team", {"plugin.yaml": "name: team\n", **files})
        run("install", *arguments, "--from", source, "--yes")

    return install_files


def test_doctor_reports_native_copy_of_plugin(run, plugin_directory, temporary_home, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    os.remove(plugin_directory / "agents/scout.md")
    run("install", "gemini", "--from", plugin_directory, "--yes")
    hooks = json.dumps({"hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": "guard"}]}]}})
    write_tree(
        temporary_home / ".gemini/extensions/unrelated", {"gemini-extension.json": "{}", "hooks/hooks.json": hooks}
    )
    assert list_problems(run, 0) == []
    write_tree(temporary_home / ".gemini/extensions/sample", {"gemini-extension.json": "{}", "hooks/hooks.json": hooks})
    assert list_problems(run, 1) == [("fires-twice", "gemini")]


def test_doctor_reports_rules_at_both_scopes(run, install_files):
    install_files({"rules/tone.md": "Be brief.\n"}, "claude")
    install_files({}, "claude", "--scope", "user")
    assert list_problems(run, 1) == [("installed-twice", "claude")]


@pytest.mark.parametrize("settings_file", [".claude/settings.local.json", "~/.claude/settings.json"])
def test_doctor_reports_setting_that_disables_hooks(run, project, plugin_directory, temporary_home, settings_file):
    run("install", "claude", "--from", plugin_directory, "--yes")
    directory = temporary_home if settings_file.startswith("~") else project
    write_tree(directory, {settings_file.removeprefix("~/"): '{"disableAllHooks": true}'})
    assert set(list_problems(run, 1)) - {("approval-pending", "claude")} == {("not-loaded", "claude")}
    assert "disableAllHooks" in run("doctor", status=1)


def test_doctor_reports_rules_shadowed_by_later_file(run, project, install_files):
    install_files({"rules/tone.md": "Be brief.\n"}, "codex")
    assert list_problems(run, 0) == []
    write_tree(project, {"AGENTS.override.md": "Mine.\n"})
    assert list_problems(run, 1) == [("not-loaded", "codex")]


def test_doctor_reports_user_skill_that_plugin_shadows(run, temporary_home, install_files):
    install_files({"skills/pdf/SKILL.md": make_skill("pdf", "The plugin's.")}, "gemini")
    write_tree(temporary_home, {".gemini/skills/other/SKILL.md": make_skill("pdf", "The user's.")})
    assert list_problems(run, 1) == [("shadows-existing", "gemini")]


def test_doctor_accepts_copies_for_several_targets(run, project, install_files):
    write_tree(project, {"CLAUDE.md": "Mine.\n"})
    files = {
        "rules/tone.md": "Be brief.\n",
        "skills/pdf/SKILL.md": make_skill("pdf", "Read it."),
        "commands/explain.md": "---\ndescription: Explains.\n---\nExplain $ARGUMENTS.\n",
    }
    install_files(files, "claude", "codex", "copilot", "cursor", "gemini")
    assert list_problems(run, 0) == []


def test_doctor_notes_redundant_copies(run, project, install_files):
    skill = make_skill("pdf", "Read it.")
    install_files({"rules/tone.md": "Be brief.\n", "skills/pdf/SKILL.md": skill}, "claude", "codex", "opencode")
    with (project / ".claude/skills/pdf/SKILL.md").open("a") as stream:
        stream.write("A variant.\n")
    findings = json.loads(run("doctor", "--format", "json", status=1))["findings"]
    rules = {(finding["rule"], finding["target"]) for finding in findings if finding["rule"] != "client-version"}
    assert rules == {("installed-edited", None), ("foreign-copy", "opencode")}


def test_doctor_notes_rule_that_loads_from_two_files(run, project, install_files):
    install_files({"rules/tone.md": "Be brief.\n"}, "claude")
    write_tree(project, {"CLAUDE.md": "<!-- portkit:begin team -->\nBe brief.\n<!-- portkit:end team -->\n"})
    findings = json.loads(run("doctor", "--format", "json"))["findings"]
    assert [finding["target"] for finding in findings if finding["rule"] == "foreign-copy"] == ["claude"]


@pytest.mark.parametrize(
    "server",
    [
        {"command": "${CLAUDE_PLUGIN_ROOT}/build/server"},
        {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/build/server", "${CLAUDE_PLUGIN_ROOT}/output.db"]},
    ],
)
def test_doctor_reports_server_executable_until_it_is_built(run, project, install_files, server):
    install_files({"mcp.yaml": json.dumps({"scanner": server})}, "opencode")
    assert list_problems(run, 1) == [("missing-executable", None)]
    write_tree(project, {".portkit/plugins/team/build/server": "#!/bin/sh\n"})
    assert list_problems(run, 0) == []


def test_verbose_lists_what_each_client_loads(run, project):
    write_tree(project, {"AGENTS.md": "Shared.\n", "CLAUDE.md": "For Claude.\n"})
    assert "loading" not in json.loads(run("doctor", "--format", "json"))
    rows = json.loads(run("doctor", "--verbose", "--format", "json"))["loading"]
    statuses = {(row["target"], row["path"]): row["status"] for row in rows}
    assert [statuses[target, "CLAUDE.md"] for target in ("claude", "opencode")] == ["loaded", "shadowed"]
    assert ("codex", "CLAUDE.md") not in statuses
    assert "is shadowed by AGENTS.md" in run("doctor", "--verbose")
