import json
import os
import shutil
import subprocess
import sys

import pytest

from capabilities import CORE_TARGETS
from install.helpers import create_plugin_files, git, take_snapshot
from portkit.resources import list_target_names
from support import read_tree, write_tree


def load_receipt(root):
    return {"plugins": {path.stem: json.loads(path.read_text())["plugin"] for path in root.glob(".portkit/receipts/*")}}


@pytest.mark.parametrize("scope", ["project", "user"])
@pytest.mark.parametrize("target", [*list_target_names(), "all"])
def test_install_is_idempotent_and_uninstall_restores_tree(
    run, tmp_path, plugin_directory, temporary_home, target, scope
):
    before = take_snapshot(tmp_path), take_snapshot(temporary_home)
    run("install", target, "--from", plugin_directory, "--scope", scope, "--yes")
    installed = take_snapshot(tmp_path), take_snapshot(temporary_home)
    assert [new == old for new, old in zip(installed, before, strict=True)] == [scope == "user", scope == "project"]

    assert "is up to date" in run("install", target, "--from", plugin_directory, "--scope", scope)
    assert "as installed" in run("status")
    run("update", "--check", "--scope", scope)
    assert (take_snapshot(tmp_path), take_snapshot(temporary_home)) == installed

    run("uninstall", "--scope", scope)
    assert (take_snapshot(tmp_path), take_snapshot(temporary_home)) == before


def test_report_lists_changed_paths_and_manual_steps(run, plugin_directory):
    output = run("install", "codex", "--from", plugin_directory, "--yes")
    assert "sample 1.0.0 is installed for codex, from ../sample" in output
    assert [line.split() for line in output.splitlines() if line.startswith("  .codex/a")] == [
        [".codex/agents", "1", "created"]
    ]
    assert "codex: Start Codex and approve the hooks" in output


def test_project_install_is_independent_of_location_and_target_order(run, tmp_path, project, plugin_directory):
    run("install", "all", "--from", plugin_directory, "--yes")
    other_project = write_tree(tmp_path / "deep/other", {"src/main.py": "print()\n"})
    for target in reversed(CORE_TARGETS):
        run(
            "install",
            target,
            "--from",
            write_tree(tmp_path / "deep/sample", create_plugin_files()),
            "--yes",
            cwd=other_project,
        )
    assert read_tree(other_project).keys() == read_tree(project).keys()
    assert not any(str(tmp_path).encode() in data for data in read_tree(project).values())
    assert load_receipt(other_project)["plugins"] == load_receipt(project)["plugins"]


def test_install_finds_root_from_subdirectory(run, project, plugin_directory, temporary_home):
    git("init", cwd=project)
    (project / "src/.git").mkdir()
    (project.parent / ".portkit").mkdir()
    run("install", "cursor", "--from", plugin_directory, "--yes", cwd=project / "src")
    assert (project / ".cursor/rules/sample.mdc").exists()

    write_tree(temporary_home, {".git/HEAD": "", ".portkit/backups/x": "", "code/a": ""})
    assert "error[no-project]" in run(
        "install", "cursor", "--from", plugin_directory, "--yes", cwd=temporary_home, status=1
    )
    run("install", "cursor", "--from", plugin_directory, "--yes", cwd=temporary_home / "code")
    assert (temporary_home / "code/.cursor").exists()


def test_environment_variable_sets_config_directory(run, tmp_path, plugin_directory, temporary_home):
    environment = {"CODEX_HOME": str(tmp_path / "codex/home")}
    run("install", "codex", "--from", plugin_directory, "--scope", "user", "--yes", env=environment)
    assert (tmp_path / "codex/home/hooks.json").exists()
    assert "error[client-home]" in run("install", "codex", "--scope", "user", "--yes", status=1)
    run("update", "--scope", "user")
    assert not (temporary_home / ".codex").exists()
    run("uninstall", "--scope", "user")
    assert not (tmp_path / "codex").exists()


def test_dry_run_shows_diffs_and_writes_nothing(run, project, plugin_directory):
    write_tree(project, {"AGENTS.md": "User text.\n", ".codex/config.toml": 'key = "secret"\n'})
    before = take_snapshot(project)
    output = run("install", "codex", "--from", plugin_directory, "--dry-run")
    assert "+Follow sample 1.0.0." in output and "+ mcp_servers.lookup = {" in output and "would be installed" in output
    assert "secret" not in output
    assert take_snapshot(project) == before


@pytest.mark.parametrize("indent", [None, 2])
def test_dry_run_omits_unmanaged_config_entries(run, project, plugin_directory, indent):
    servers = {"lookup": {"command": "confidential"}, "user": {"env": {"KEY": "confidential"}}, "last": "confidential"}
    write_tree(project, {".cursor/mcp.json": json.dumps({"mcpServers": servers}, indent=indent)})
    output = run("install", "cursor", "--from", plugin_directory, "--dry-run", "--force")
    assert "+ mcpServers.lookup = {" in output and "confidential" not in output
    run("install", "cursor", "--from", plugin_directory, "--yes", "--force")
    output = run("uninstall", "--dry-run")
    assert "- mcpServers.lookup = {" in output and "confidential" not in output


@pytest.mark.parametrize("user_file", ["CLAUDE.md", ".cursor/rules/user.mdc", "canonical/notes.txt"])
def test_project_without_plugin_is_not_default_source(run, project, user_file):
    write_tree(project, {user_file: "User text.\n"})
    before = take_snapshot(project)
    assert "--from takes" in run("install", "cursor", "--yes", status=2)
    assert take_snapshot(project) == before


def test_install_reports_file_at_portkit_directory_path(run, project, plugin_directory):
    write_tree(project, {".portkit": "User text.\n"})
    assert "error[write-failed]" in run("install", "cursor", "--from", plugin_directory, "--yes", status=1)


def test_manual_steps_wrap_between_words(run, plugin_directory, monkeypatch):
    unwrapped = run("install", "codex", "--from", plugin_directory, "--yes").partition("Left for you to do:")[2]
    run("uninstall")
    monkeypatch.setattr("portkit.cli.terminal.get_terminal_width", lambda: 50)
    wrapped = run("install", "codex", "--from", plugin_directory, "--yes").partition("Left for you to do:")[2]
    assert wrapped.split() == unwrapped.split()
    assert max(map(len, wrapped.splitlines())) <= 50 < max(map(len, unwrapped.splitlines()))


def test_install_skips_canonical_directory_without_plugin(run, plugin_directory):
    write_tree(plugin_directory, {"canonical/notes.txt": "User text.\n"})
    assert "sample 1.0.0 is installed" in run("install", "cursor", cwd=plugin_directory)


def test_install_reports_external_source_once(run, project, plugin_directory):
    assert "local-source" in run("install", "cursor", "--from", plugin_directory, "--yes")
    assert "local-source" not in run("update", "--yes")
    assert "local-source" not in run(
        "install", "cursor", "--from", shutil.move(plugin_directory, project / "sample"), "--yes"
    )


def test_status_distinguishes_changed_invalid_and_missing_sources(run, tmp_path):
    for name in ("same", "newer", "invalid", "missing"):
        run("install", "cursor", "--from", write_tree(tmp_path / name, create_plugin_files(name)), "--yes")
    write_tree(tmp_path, {"newer/rules/newer.md": "More.\n", "invalid/hooks.yaml": "["})
    shutil.rmtree(tmp_path / "missing")
    result = json.loads(run("status", "--format", "json", status=1))
    assert [plugin["name"] for plugin in result["plugins"] if not plugin["clean"]] == ["newer"]
    unchecked = [finding["message"] for finding in result["findings"] if finding["rule"] == "source-unchecked"]
    assert [message.split(":")[0] for message in unchecked] == ["invalid", "missing"]


def test_json_format_prints_only_json_to_stdout(run, plugin_directory):
    rejected = json.loads(run("install", "claude", "--from", plugin_directory, "--format", "json", status=1))
    assert not rejected["written"] and "consent" in [finding["rule"] for finding in rejected["findings"]]
    accepted = json.loads(run("install", "claude", "--from", plugin_directory, "--yes", "--format", "json"))
    assert accepted["written"] and {"path": ".claude/agents/scout.md", "action": "create"} in accepted["changes"]


def test_install_renames_components_that_collide_between_plugins(run, tmp_path, project, plugin_directory):
    other = write_tree(tmp_path / "other", create_plugin_files("other"))
    run("install", "claude", "--from", plugin_directory, "--yes")
    assert "renamed" in run("install", "claude", "--from", other, "--yes")
    run("update", "--check")
    assert sorted(os.listdir(project / ".claude/agents")) == ["other-scout.md", "scout.md"]
    run("uninstall", "--plugin", "sample")
    run("update", "--check")
    assert list(json.loads((project / ".mcp.json").read_text())["mcpServers"]) == ["other-lookup"]


def test_update_swaps_files_and_directories(run, project, plugin_directory):
    write_tree(plugin_directory, {"a": "file", "b/c/d": "file", "scripts/guard.sh": "cat a b/c/d"})
    run("install", "claude", "--from", plugin_directory, "--yes")
    shutil.rmtree(plugin_directory)
    write_tree(plugin_directory, create_plugin_files() | {"a/x": "file", "b": "file", "scripts/guard.sh": "cat a/x b"})
    run("update", "--yes")
    assert {"a/x", "b"} <= read_tree(project / ".portkit/plugins/sample").keys()


def test_uninstall_of_target_equals_install_of_remaining_targets(run, project, plugin_directory):
    run("install", "claude", "codex", "--from", plugin_directory, "--yes")
    run("uninstall", "claude")
    after = read_tree(project)
    run("uninstall")
    run("install", "codex", "--from", plugin_directory, "--yes")
    assert read_tree(project) == after


@pytest.mark.parametrize("is_source_changed", [False, True])
def test_uninstall_of_target_ignores_missing_or_changed_source(run, project, plugin_directory, is_source_changed):
    run("install", "claude", "cursor", "--from", plugin_directory, "--yes")
    before = read_tree(project / ".cursor"), read_tree(project / ".portkit/plugins")
    shutil.rmtree(plugin_directory)
    if is_source_changed:
        write_tree(plugin_directory, create_plugin_files(version="2.0.0"))
    run("uninstall", "claude")
    assert (read_tree(project / ".cursor"), read_tree(project / ".portkit/plugins")) == before
    assert sorted(os.listdir(project)) == [".cursor", ".portkit", "portkit.yaml", "src"]
    run("uninstall", "cursor")
    assert os.listdir(project) == ["src"]


def test_complete_install_needs_no_source(run, project, plugin_directory):
    run("install", "cursor", "--from", plugin_directory, "--yes")
    shutil.rmtree(plugin_directory)
    assert "is up to date" in run("install", "cursor")
    assert "install TARGET --from SOURCE" in run("install", "claude", status=1)
    (project / ".cursor/agents/scout.md").unlink()
    assert "is missing" in run("status", status=1)
    assert "install TARGET --from SOURCE" in run("install", "cursor", status=1)


def test_implicit_update_of_other_targets_needs_consent(run, project):
    write_tree(project / "canonical", create_plugin_files())
    run("install", "claude")
    write_tree(project / "canonical", create_plugin_files(version="2.0.0"))
    assert "they are updated too:\n  claude" in run("install", "cursor", status=1)
    assert "it was version 1.0.0" in run("install", "cursor", "--yes")


def test_install_into_source_directory_is_reversible(run, plugin_directory):
    before = take_snapshot(plugin_directory)
    run("install", "all", cwd=plugin_directory)
    run("update", "--check", cwd=plugin_directory)
    run("uninstall", cwd=plugin_directory)
    assert take_snapshot(plugin_directory) == before


def test_install_without_source_lists_source_forms(run):
    assert "owner/repo" in run("install", "cursor", status=2)


def test_install_reports_git_ignored_files(run, project, plugin_directory):
    git("init", cwd=write_tree(project, {".gitignore": "*.log\nscripts/\n"}))
    output = run("install", "cursor", "--from", plugin_directory, "--yes")
    assert ".gitignore:2:1: warning[git-ignored] `scripts/` ignores .portkit/plugins/sample/scripts/guard.sh" in output


def test_concurrent_installs_all_succeed(tmp_path, project):
    names = ["one", "two", "three"]
    sources = [write_tree(tmp_path / name, create_plugin_files(name)) for name in names]
    command = [sys.executable, "-m", "portkit", "install", "cursor", "--yes", "--from"]
    processes = [subprocess.Popen([*command, source], cwd=project, stdout=subprocess.DEVNULL) for source in sources]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert sorted(load_receipt(project)["plugins"]) == sorted(names)
    assert len(json.loads((project / ".cursor/hooks.json").read_text())["hooks"]["preToolUse"]) == 3
    assert sorted(os.listdir(project / ".portkit")) == ["approved-sources", "locks", "plugins", "receipts"]


def test_update_of_renamed_plugin_suggests_uninstall(run, plugin_directory):
    run("install", "cursor", "--from", plugin_directory, "--yes")
    write_tree(plugin_directory, create_plugin_files("kat"))
    assert "portkit uninstall --plugin" in run("update", "--yes", status=1)
