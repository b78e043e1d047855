"""Install, update and uninstall preserve the user's files and config entries."""

import json
import os
import shutil

import pytest

from install.helpers import create_plugin_files, git, take_snapshot
from portkit.install.receipt import compute_digest
from support import read_tree, write_tree

USER_DEFINED = {
    "file": {".claude/agents/scout.md": "custom"},
    "entry": {".mcp.json": '{"mcpServers": {"lookup": {"command": "custom"}}}'},
}
UNFORCEABLE = {
    "broken JSON": {".claude/settings.json": '{"hooks": '},
    "wrong type": {".claude/settings.json": '{"hooks": []}'},
    "broken TOML": {".codex/config.toml": "a = "},
    "not UTF-8": {".mcp.json": "{}".encode("utf-16")},
    "file at directory path": {".claude/skills": "custom"},
    "directory at file path": {".claude/agents/scout.md/notes": "custom"},
}


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("files", USER_DEFINED.values(), ids=USER_DEFINED)
def test_user_defined_resource_conflicts_and_force_creates_backup(
    run, project, plugin_directory, temporary_home, files
):
    before = take_snapshot(write_tree(project, files))
    assert "was not written by portkit" in run("install", "claude", "--from", plugin_directory, "--yes", status=1)
    assert take_snapshot(project) == before

    output = run("install", "claude", "--from", plugin_directory, "--yes", "--force")
    (backup,) = (temporary_home / ".portkit/backups").iterdir()
    assert str(backup) in output
    assert read_tree(backup) == {name: text.encode() for name, text in files.items()}


@pytest.mark.parametrize("files", UNFORCEABLE.values(), ids=UNFORCEABLE)
def test_force_does_not_override_invalid_config_or_obstacle(run, project, plugin_directory, files):
    before = take_snapshot(write_tree(project, files))
    output = run("install", "claude", "codex", "--from", plugin_directory, "--yes", "--force", status=1)
    assert next(iter(files)).removesuffix("/notes") in output
    assert take_snapshot(project) == before


@pytest.mark.parametrize(
    ("target", "path", "old", "new"),
    [
        ("claude", ".claude/agents/scout.md", "Look", "Peek"),
        ("claude", ".claude/settings.json", '"Bash"', '"Bash|Edit"'),
        ("claude", ".claude/settings.json", 'guard.sh\\"', 'guard.sh\\" --custom'),
        ("claude", ".claude/settings.json", "sh ", "bash "),
        ("codex", ".codex/config.toml", "python3", "python4"),
        ("codex", "AGENTS.md", "Follow", "Ignore"),
    ],
)
def test_edited_resource_blocks_every_command_until_forced(run, project, plugin_directory, target, path, old, new):
    clean = take_snapshot(project)
    run("install", target, "--from", plugin_directory, "--yes")
    replace_text(project / path, old, new)
    edited = take_snapshot(project)
    for command in (["install", target, "--yes"], ["update", "--yes"], ["uninstall"], ["status"]):
        output = run(*command, status=1)
        assert path in output and "was edited" in output
    assert take_snapshot(project) == edited
    run("uninstall", "--force")
    assert take_snapshot(project) == clean


def test_skill_named_like_plugin_is_a_conflict(run, plugin_directory, temporary_home):
    before = take_snapshot(write_tree(temporary_home, {".claude/skills/sample/SKILL.md": "custom"}))
    assert "rename its directory" in run(
        "install", "claude", "--from", plugin_directory, "--scope", "user", "--yes", status=1
    )
    assert take_snapshot(temporary_home) == before


def test_edit_in_one_target_does_not_block_uninstall_of_another(run, project, plugin_directory):
    run("install", "claude", "cursor", "--from", plugin_directory, "--yes")
    (project / ".cursor/agents/scout.md").write_text("custom")
    run("uninstall", "claude")
    assert (project / ".cursor/agents/scout.md").read_text() == "custom"


def test_line_endings_and_runtime_files_do_not_conflict(run, project, plugin_directory):
    write_tree(plugin_directory, {"lib/util.py": "x = 1\n", "scripts/guard.sh": "python3 ./lib/util.py\n"})
    run("install", "codex", "--from", plugin_directory, "--yes")
    write_tree(project, {name: data.replace(b"\n", b"\r\n") for name, data in read_tree(project).items()})
    plugin_root = ".portkit/plugins/sample"
    write_tree(
        project, {f"{plugin_root}/lib/__pycache__/util.cpython-311.pyc": "", f"{plugin_root}/scripts/run.log": "custom"}
    )
    run("status")
    run("update", "--check")
    assert f"{plugin_root} stays" in run("uninstall")
    assert set(read_tree(project)) == {"src/main.py", f"{plugin_root}/scripts/run.log"}


def test_equal_user_defined_resources_survive_uninstall(run, project, plugin_directory):
    run("install", "claude", "--from", plugin_directory, "--yes")
    equal_files = {name: (project / name).read_bytes() for name in (".claude/agents/scout.md", ".mcp.json")}
    run("uninstall")
    (write_tree(project, equal_files | {".claude/settings.json": '{"hooks": {}}'}) / ".claude/skills").mkdir()
    before = take_snapshot(project)
    run("install", "claude", "--from", plugin_directory, "--yes")
    run("uninstall")
    assert take_snapshot(project) == before


def test_required_key_remains_for_hooks_that_user_added_later(run, project, plugin_directory):
    run("install", "cursor", "--from", plugin_directory, "--yes")
    replace_text(project / ".cursor/hooks.json", '"hooks": {', '"hooks": {"stop": [{"command": "custom"}],')
    run("uninstall")
    assert json.loads((project / ".cursor/hooks.json").read_text()) == {
        "version": 1,
        "hooks": {"stop": [{"command": "custom"}]},
    }


def test_symlinked_config_keeps_link_and_mode(run, plugin_directory, temporary_home):
    write_tree(temporary_home, {"dotfiles/codex.toml": 'model = "x"\n', ".codex/log": ""})
    (temporary_home / "dotfiles/codex.toml").chmod(0o600)
    (temporary_home / ".codex/config.toml").symlink_to("../dotfiles/codex.toml")
    before = take_snapshot(temporary_home)
    run("install", "codex", "--from", plugin_directory, "--scope", "user", "--yes")
    assert "lookup" in (temporary_home / "dotfiles/codex.toml").read_text()
    run("uninstall", "--scope", "user")
    assert take_snapshot(temporary_home) == before


@pytest.mark.parametrize(
    ("link", "destination"),
    [
        (".claude", "../outside"),
        (".portkit", "../outside"),
        (".portkit", "src"),
        (".portkit/lock", "../../outside/new"),
        (".portkit/receipt.json", "../../outside/new"),
        (".mcp.json", "../outside/new"),
        (".mcp.json", ".git/config.json"),
        (".claude/agents", "../src"),
        (".claude/agents/scout.md", "../../../outside/new"),
    ],
)
def test_symlink_cannot_redirect_project_install(run, tmp_path, project, plugin_directory, link, destination):
    (tmp_path / "outside").mkdir()
    (project / link).parent.mkdir(parents=True, exist_ok=True)
    (project / link).symlink_to(destination)
    before = take_snapshot(tmp_path)
    assert link in run("install", "claude", "--from", plugin_directory, "--yes", "--force", status=1)
    assert take_snapshot(tmp_path) == before


def test_symlinks_between_client_paths_are_followed(run, project, plugin_directory):
    write_tree(project, {"AGENTS.md": "Custom.\n", ".codex/skills/custom/SKILL.md": "custom", ".gemini/x": ""})
    (project / "GEMINI.md").symlink_to("AGENTS.md")
    (project / ".gemini/skills").symlink_to("../.codex/skills")
    before = take_snapshot(project)
    run("install", "codex", "gemini", "--from", plugin_directory, "--yes")
    assert (project / "GEMINI.md").read_text().count("Follow sample") == 1
    run("status")
    (plugin_directory / "rules/sample.md").unlink()
    run("uninstall", "codex")
    assert (
        "Follow sample" in (project / "GEMINI.md").read_text() and (project / ".gemini/skills/tidy/SKILL.md").exists()
    )
    run("uninstall")
    assert take_snapshot(project) == before


@pytest.mark.parametrize(
    "name",
    ["src/main.py", ".claude/agents/../../src/main.py", ".claude/settings.json", "../sample/rules/sample.md", "{abs}"],
)
@pytest.mark.parametrize("receipt_key", ["files", "scaffold"])
def test_receipt_cannot_claim_user_files(run, tmp_path, project, plugin_directory, name, receipt_key):
    write_tree(project, {".claude/settings.json": "{}"})
    run("install", "claude", "--from", plugin_directory, "--yes")
    name = name.format(abs=project / "src/main.py")
    path = project / ".portkit/receipts/sample.json"
    receipt = json.loads(path.read_text())
    receipt["plugin"]["owned"].setdefault(receipt_key, {})[name] = compute_digest((project / name).read_bytes())
    path.write_text(json.dumps(receipt))
    harmless = receipt_key == "scaffold" and name in ("src/main.py", ".claude/settings.json")
    run("uninstall", "--force", status=0 if harmless else 1)
    assert os.path.exists(os.path.normpath(project / name))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"format": 2, "other": 1}', "upgrade portkit"),
        ("<<<<<<< HEAD\n{}", "merge conflict marker"),
        ('{"format": 1, "plugins": {"a": {"source": 3}}}', "not a valid receipt"),
        ('{"format": 1, "plugins": {"..": {"source": {"kind": "builtin"}}}}', "not a valid receipt"),
        ('{"format": 1, "plugins": {"a": {"source": {"kind": "builtin"}, "owned": {"targets": ["x"]}}}}', "not know"),
    ],
)
def test_unreadable_receipt_blocks_every_command(run, project, plugin_directory, text, problem):
    before = take_snapshot(write_tree(project, {".portkit/receipt.json": text}))
    for command in (["install", "claude", "--from", plugin_directory, "--yes", "--force"], ["uninstall"], ["status"]):
        assert problem in run(*command, status=1)
    assert take_snapshot(project) == before


def test_read_only_directory_fails_before_first_write(run, project, plugin_directory, monkeypatch):
    before = take_snapshot(write_tree(project, {".claude/x": ""}))
    monkeypatch.setattr(os, "access", lambda path, mode, **_: not str(path).endswith(".claude"))
    assert "read-only" in run("install", "claude", "--from", plugin_directory, "--yes", status=1)
    assert take_snapshot(project) == before


@pytest.mark.parametrize("existing", [{}, {".mcp.json": "{}"}])
def test_config_saved_during_prompt_is_not_overwritten(run, project, plugin_directory, terminal, monkeypatch, existing):
    write_tree(project, existing)
    monkeypatch.setattr("click.confirm", lambda *_, **__: write_tree(project, {".mcp.json": '{"new": 1}'}))
    assert "has changed since" in run("install", "claude", "--from", plugin_directory, status=1)
    assert read_tree(project) == {".mcp.json": b'{"new": 1}', "src/main.py": b"print()\n"}


def test_third_party_commands_are_listed_and_require_consent(run, project, plugin_directory, terminal):
    hooks = "hooks:\n  Stop:\n    - hooks:\n        - {type: command, command: touch in-header}\n"
    write_tree(plugin_directory, {"skills/more/SKILL.md": f"---\ndescription: More\n{hooks}---\nMore.\n"})
    output = run("install", "claude", "--from", plugin_directory, input="n\n", status=1)
    assert 'hook PreToolUse: sh "${CLAUDE_PLUGIN_ROOT}/scripts/guard.sh"' in output
    assert "server lookup: HOST=https://example.com python3 -m sample 1.0.0" in output
    assert "skill more: touch in-header" in output
    assert os.listdir(project) == ["src"]
    run("install", "claude", "--from", plugin_directory, input="y\n")

    write_tree(plugin_directory, create_plugin_files(version="2.0.0"))
    assert "runs these" in run("update", input="n\n", status=1)
    assert "Uninstall sample?" in run("uninstall", input="n\n", status=1)


def test_symlink_to_shared_skills_directory_is_followed(run, project, plugin_directory):
    write_tree(project, {".agents/skills/custom/SKILL.md": "custom", ".claude/x": ""})
    (project / ".claude/skills").symlink_to("../.agents/skills")
    before = take_snapshot(project)
    run("install", "claude", "--from", plugin_directory, "--yes")
    assert (project / ".agents/skills/tidy/SKILL.md").exists()
    run("uninstall")
    assert take_snapshot(project) == before


@pytest.mark.parametrize("moved", [True, False], ids=["moved", "reached by a link"])
def test_update_works_after_home_directory_moves(run, tmp_path, plugin_directory, moved):
    old, new = tmp_path / "old", tmp_path / "new"
    (old if moved else new).mkdir()
    if not moved:
        old.symlink_to(new)
    shutil.copytree(plugin_directory, old / "sample")
    before = take_snapshot(old.resolve())
    for source in ("builtin", old / "sample"):
        run(
            "install",
            "cursor",
            "codex",
            "--scope",
            "user",
            "--from",
            source,
            "--yes",
            env=dict.fromkeys(["HOME", "USERPROFILE"], str(old)),
        )
    old.rename(new) if moved else old.unlink()
    run("update", "--scope", "user", "--yes", env=dict.fromkeys(["HOME", "USERPROFILE"], str(new)))
    assert [name for name, data in read_tree(new).items() if str(old).encode() in data] == []
    run("uninstall", "--scope", "user", env=dict.fromkeys(["HOME", "USERPROFILE"], str(new)))
    assert take_snapshot(new) == before


@pytest.mark.parametrize("ref", ["", "#HEAD"], ids=["folder", "git"])
def test_lost_executable_bit_is_reported_as_drift(run, project, plugin_directory, ref):
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(*command, cwd=plugin_directory)
    run("install", "cursor", "codex", "--from", f"{plugin_directory}{ref}", "--yes")
    run("uninstall", "codex")
    (project / ".portkit/plugins/sample/scripts/guard.sh").chmod(0o644)
    assert "guard.sh:1:1: warning[installed-not-executable]" in run("status", status=1)
    run("update", "--check", status=1)
    run("update", "--yes")
    run("status")


def test_crlf_source_installs_shell_scripts_with_lf(run, project, plugin_directory):
    write_tree(plugin_directory, {"scripts/guard.sh": b"#!/bin/sh\r\n./go.bat\r\n", "scripts/go.bat": b"@echo off\r\n"})
    run("install", "cursor", "--from", plugin_directory, "--yes")
    installed = read_tree(project / ".portkit/plugins/sample/scripts")
    assert installed == {"guard.sh": b"#!/bin/sh\n./go.bat\n", "go.bat": b"@echo off\r\n"}


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="only root can give a file away")
def test_config_keeps_owner_under_sudo(run, project, plugin_directory):
    config = write_tree(project, {".mcp.json": "{}"}) / ".mcp.json"
    os.chown(config, 1234, 2345)
    run("install", "claude", "--from", plugin_directory, "--yes")
    assert "lookup" in config.read_text()
    assert (config.stat().st_uid, config.stat().st_gid) == (1234, 2345)


def test_linked_configs_with_different_values_need_force(run, project, plugin_directory):
    write_tree(plugin_directory, {"mcp.yaml": "lookup: {command: x, env: {T: '${T}'}}"})
    write_tree(project, {".mcp.json": "{}", ".cursor/x": ""})
    (project / ".cursor/mcp.json").symlink_to("../.mcp.json")
    before = take_snapshot(project)
    arguments = "install", "claude", "cursor", "--from", plugin_directory, "--yes"
    assert "conflict" in run(*arguments, status=1)
    assert take_snapshot(project) == before
    assert "linked-destination" in run(*arguments, "--force")
    assert json.loads((project / ".mcp.json").read_text())["mcpServers"]["lookup"]["env"]["T"] == "${T}"
    run("status")
    run("uninstall", "claude")
    assert json.loads((project / ".mcp.json").read_text())["mcpServers"]["lookup"]["env"]["T"] == "${env:T}"
    run("uninstall")
    assert take_snapshot(project) == before


@pytest.mark.parametrize("config", ['{\n  "a": 1 /* c */ }\n', '{\r\n\t"a": "b://c", /* d */}', '{\n  "a": 1 // */\n}'])
def test_comment_before_closing_brace_is_preserved(run, project, plugin_directory, config):
    write_tree(project, {".gemini/settings.json": config.encode()})
    before = take_snapshot(project)
    run("install", "gemini", "--from", plugin_directory, "--yes")
    run("uninstall")
    assert take_snapshot(project) == before


def test_backup_has_config_as_it_was_before_the_run(run, tmp_path, project, temporary_home):
    """The first plugin edits the config before the second overrides an entry in it."""
    original = b'{"mcpServers": {"second": {"command": "custom"}}}'
    write_tree(project, {".mcp.json": original})
    for name in ("first", "second"):
        source = write_tree(tmp_path / name, {"plugin.yaml": f"name: {name}\n", "mcp.yaml": "{}", "rules/a.md": name})
        run("install", "claude", "--from", source, "--yes")
        write_tree(source, {"mcp.yaml": f"{name}: {{command: managed}}"})
    run("update", "--yes", "--force")
    (backup,) = (temporary_home / ".portkit/backups").iterdir()
    assert read_tree(backup) == {".mcp.json": original}
