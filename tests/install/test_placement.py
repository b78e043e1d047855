"""The paths and names that an install chooses beside existing files and other targets."""

import json
import os
import shutil
import subprocess

import pytest

from install.helpers import create_plugin_files, take_snapshot
from support import read_tree, write_tree

SIX_TARGETS = ("claude", "codex", "copilot", "cursor", "gemini", "opencode")
RULE = {"rules/tone.md": "Be brief.\n"}
SERVER = {"mcp.yaml": json.dumps({"db": {"command": "plugin-server"}})}


def create_skill(directory, name, body="Do it.", frontmatter=""):
    return {f"{directory}/{name}/SKILL.md": f"---\nname: {name}\ndescription: A skill\n{frontmatter}---\n{body}\n"}


def find_paths(project, text):
    files = read_tree(project).items()
    return {path for path, data in files if text.encode() in data and not path.startswith(".portkit/")}


@pytest.fixture
def install(run, tmp_path):
    """Install a plugin made of `files`, and return the rule ids of the findings."""

    def install_files(files, *targets, status=0):
        source = write_tree(tmp_path / "demo", {"plugin.yaml": "name: demo\ndescription: A demo\n", **files})
        output = run("install", *targets, "--from", source, "--yes", "--format", "json", status=status)
        return {finding["rule"] for finding in json.loads(output)["findings"]}

    return install_files


@pytest.mark.parametrize(
    ("existing", "targets", "expected"),
    [
        ([], ["codex"], ["AGENTS.md"]),
        ([], SIX_TARGETS, ["AGENTS.md", ".gemini/rules/demo.md"]),
        ([], ["gemini", "copilot"], [".gemini/rules/demo.md", ".github/instructions/tone.instructions.md"]),
        (
            [],
            ["claude", "copilot"],
            [".claude/rules/.claude-only/tone.md", ".github/instructions/tone.instructions.md"],
        ),
        (["CLAUDE.md"], ["claude", "codex"], ["AGENTS.override.md", ".claude/rules/tone.md"]),
        (["AGENTS.override.md"], ["codex", "cursor"], ["AGENTS.override.md", ".cursor/rules/tone.mdc"]),
        (
            ["AGENTS.md", "CLAUDE.md"],
            ["claude", "codex", "copilot"],
            ["AGENTS.md", ".claude/rules/.claude-only/tone.md"],
        ),
    ],
)
def test_rule_paths_depend_on_targets_and_existing_files(install, run, project, existing, targets, expected):
    original = take_snapshot(write_tree(project, {path: f"The user's {path}.\n" for path in existing}))
    assert "loads-twice" not in install(RULE, *targets)
    assert find_paths(project, "Be brief.") == set(expected)
    run("status")
    run("uninstall")
    assert take_snapshot(project) == original


def test_update_moves_rule_after_claude_md_is_created(install, run, project):
    assert "weakened" in install(RULE, "claude", "codex")
    write_tree(project, {"CLAUDE.md": "Custom.\n"})
    assert "installed-outdated" in run("status", status=1)
    run("update", "--yes")
    assert ".claude/rules/tone.md" in find_paths(project, "Be brief.")


def test_clone_without_personal_instructions_has_no_drift(install, run, project):
    write_tree(project, {"CLAUDE.local.md": "Personal.\n"})
    install(RULE, "claude", "codex")
    assert ".claude/rules/tone.md" in find_paths(project, "Be brief.")
    (project / "CLAUDE.local.md").unlink()
    run("status")


def test_rule_for_codex_only_stays_native_and_is_reported(install, project):
    assert "foreign-copy" in install({"rules/tone.md": "---\ntargets: [codex]\n---\nBe brief.\n"}, "codex", "cursor")
    assert find_paths(project, "Be brief.") == {"AGENTS.md"}


@pytest.mark.parametrize(("user_size", "rule_size"), [(0, 17_000), (30_000, 4_000)])
def test_rule_past_the_size_limit_of_codex_is_sent_by_hook(install, project, user_size, rule_size):
    write_tree(project, {"AGENTS.md": "x" * user_size + "\n"})
    install({"rules/tone.md": "Be brief. " + "y" * rule_size}, "codex", "cursor")
    assert find_paths(project, "Be brief.") == {".cursor/rules/tone.mdc"}
    assert "SessionStart" in (project / ".codex/hooks.json").read_text()


def test_skills_are_written_twice_for_six_targets(install, project):
    files = create_skill("skills", "alpha", frontmatter="argument-hint: FILE\n") | {"skills/alpha/a.txt": "Do it."}
    install(files, *SIX_TARGETS)
    directories = {path.rpartition("/")[0] for path in find_paths(project, "Do it.")}
    assert directories == {".claude/skills/alpha", ".agents/skills/alpha"}


def test_target_that_needs_other_bytes_gets_its_own_skill(install, project):
    files = create_skill("skills", "alpha", "Use $ARGUMENTS.", "disable-model-invocation: true\n")
    install(files, "codex", "copilot", "cursor")
    assert find_paths(project, "Use $ARGUMENTS") == {".github/skills/alpha/SKILL.md", ".agents/skills/alpha/SKILL.md"}
    assert find_paths(project, '"$\u200bARGUMENTS" stands for') == {".agents/skills/alpha/SKILL.md"}


def test_skill_with_arguments_has_one_copy(install, project):
    install(create_skill("skills", "alpha", "Use $ARGUMENTS."), "codex", "copilot", "cursor", "gemini", "opencode")
    assert find_paths(project, "Use $ARGUMENTS") == {".agents/skills/alpha/SKILL.md"}


def test_link_to_unshared_skill_resolves_in_every_copy(install, project):
    files = create_skill("skills", "alpha", "Use $ARGUMENTS.", "disable-model-invocation: true\n")
    install(files | create_skill("skills", "beta", "See ../alpha/SKILL.md"), "codex", "copilot", "gemini")
    paths = [project / path for path in find_paths(project, "See ")]
    assert len(paths) == 3
    assert all((path.parent / path.read_text().split()[-1]).is_file() for path in paths)


def test_portable_skill_escapes_inline_shell(install, project):
    install(create_skill("skills", "alpha", "Prefer `println!` to `print`."), "codex", "gemini")
    assert find_paths(project, "!\u200b`") == {".agents/skills/alpha/SKILL.md"}


def test_linked_skill_directories_get_one_copy(install, project):
    (project / ".agents/skills").mkdir(parents=True)
    (project / ".claude").mkdir()
    (project / ".claude/skills").symlink_to("../.agents/skills")
    files = {"rules/sql.md": "---\nactivation: requested\ndescription: For SQL\n---\nQuote names.\n"}
    install(create_skill("skills", "alpha") | files, "claude", "codex")
    assert sorted(os.listdir(project / ".agents/skills")) == ["alpha", "sql"]
    assert not (project / ".codex/skills").exists()


@pytest.mark.parametrize("directory", [".agents/skills", ".codex/skills", ".claude/skills"])
def test_plugin_skill_is_renamed_beside_user_skill(install, run, project, directory):
    write_tree(project, create_skill(directory, "alpha", "Custom."))
    assert "renamed" in install(create_skill("skills", "alpha"), "codex", "cursor")
    assert find_paths(project, "Do it.") == {".agents/skills/demo-alpha/SKILL.md"}
    run("status")


def test_name_in_directory_of_unrelated_client_is_not_avoided(install, project):
    write_tree(project, create_skill(".gemini/skills", "alpha", "Custom."))
    assert "renamed" not in install(create_skill("skills", "alpha"), "claude")


def test_references_follow_renamed_server(install, project):
    write_tree(project, {"opencode.json": json.dumps({"mcp": {"db": {"type": "local", "command": ["custom"]}}})})
    agent = {"agents/scout.md": "---\nname: scout\ndescription: Searches\ntools: mcp__db__query\n---\nSearch.\n"}
    install(SERVER | agent, "claude", "opencode")
    assert list(json.loads((project / "opencode.json").read_text())["mcp"]) == ["db", "demo-db"]
    assert "mcp__demo-db__query" in (project / ".claude/agents/scout.md").read_text()


def test_rename_for_user_scope_skill_holds_in_every_clone(install, run, project, temporary_home):
    write_tree(temporary_home, create_skill(".claude/skills", "alpha", "Custom."))
    install(create_skill("skills", "alpha"), "claude")
    assert find_paths(project, "Do it.") == {".claude/skills/demo-alpha/SKILL.md"}
    shutil.rmtree(temporary_home / ".claude")
    run("status")


def test_user_scope_skill_does_not_rename_installed_skill(install, run, temporary_home):
    install(create_skill("skills", "alpha"), "claude")
    write_tree(temporary_home, create_skill(".claude/skills", "alpha", "Custom."))
    run("status")


def test_same_plugin_at_user_scope_causes_no_rename(install):
    install(create_skill("skills", "alpha"), "codex", "--scope", "user")
    assert "renamed" not in install(create_skill("skills", "alpha"), "codex")


def test_install_after_lost_receipt_writes_same_files(install, project):
    files = create_skill("skills", "alpha", "Use $ARGUMENTS.") | {"commands/ship.md": "Ship $ARGUMENTS.\n"} | SERVER
    write_tree(project, {"opencode.json": "{}\n"})
    install(files, *SIX_TARGETS)
    expected = set(read_tree(project))
    shutil.rmtree(project / ".portkit/receipts")
    install(files, *SIX_TARGETS)
    assert set(read_tree(project)) == expected


@pytest.mark.parametrize(
    ("target", "path", "text"),
    [
        ("copilot", ".github/mcp.json", '{"mcpServers": {"custom": {"command": "custom"}}}\n'),
        ("copilot", ".github/mcp.json", '{"mcpServers": {}}\n'),
        ("opencode", "opencode.json", "{}\n"),
        ("opencode", "opencode.jsonc", '{\n  // A comment.\n  "theme": "dark"\n}\n'),
    ],
)
def test_server_is_added_to_existing_config(install, run, project, target, path, text):
    original = take_snapshot(write_tree(project, {path: text}))
    install(SERVER, target)
    assert find_paths(project, "plugin-server") == {path}
    run("status")
    run("uninstall")
    assert take_snapshot(project) == original


def test_update_moves_server_to_config_that_user_created(install, run, project):
    install(SERVER, "opencode")
    write_tree(project, {"opencode.json": "{}\n"})
    run("update", "--yes")
    assert find_paths(project, "plugin-server") == {"opencode.json"}
    assert not (project / ".opencode").exists()


def test_install_stops_if_every_path_hides_a_file(install, run, project):
    original = take_snapshot(
        write_tree(project, {".github/mcp.json": '{"mcpServers": {"custom": {"command": "custom"}}}'})
    )
    assert "hides-file" in install(SERVER, "claude", status=1)
    assert take_snapshot(project) == original


def test_file_that_is_hidden_already_does_not_stop_update(install, project):
    install(SERVER, "claude")
    write_tree(project, {".github/mcp.json": '{"mcpServers": {"custom": {"command": "custom"}}}'})
    assert "hid-file" in install(SERVER, "claude")


def test_server_in_shared_config_has_keys_of_both_targets(install, project):
    server = {"type": "http", "url": "https://example.com/mcp", "oauth": {"clientId": "demo"}}
    server["overrides"] = {"copilot": {"tools": ["query"]}}
    install({"mcp.yaml": json.dumps({"db": server})}, "claude", "copilot")
    assert set(json.loads((project / ".mcp.json").read_text())["mcpServers"]["db"]) == {
        "type",
        "url",
        "oauth",
        "oauthClientId",
        "tools",
    }


@pytest.mark.parametrize(
    ("variables", "exit_code"),
    [
        ([], 2),
        (["CLAUDECODE"], 2),
        (["CLAUDECODE", "CURSOR_PROJECT_DIR"], 2),
        (["COPILOT_PROJECT_DIR"], 2),
        (["CURSOR_PROJECT_DIR"], 0),
    ],
)
def test_claude_guard_is_skipped_only_in_other_targets(install, project, variables, exit_code):
    install({"hooks.yaml": create_plugin_files()["hooks.yaml"], "scripts/guard.sh": "exit 2\n"}, "claude", "cursor")
    (group,) = json.loads((project / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    environment = {"PATH": os.environ["PATH"], "CLAUDE_PROJECT_DIR": str(project), **dict.fromkeys(variables, "1")}
    assert subprocess.run(["sh", "-c", group["hooks"][0]["command"]], env=environment).returncode == exit_code


@pytest.mark.parametrize(
    ("removed", "expected"),
    [
        (["codex"], {"AGENTS.md", ".agents/skills/alpha/SKILL.md", ".claude/skills/alpha/SKILL.md"}),
        (["codex", "cursor"], {"AGENTS.md", ".claude/skills/alpha/SKILL.md"}),
    ],
)
def test_uninstall_without_source_keeps_what_other_targets_use(install, run, project, tmp_path, removed, expected):
    original = take_snapshot(project)
    install(create_skill("skills", "alpha", "Be brief.") | RULE, "claude", "codex", "cursor")
    shutil.rmtree(tmp_path / "demo")
    run("uninstall", *removed)
    assert find_paths(project, "Be brief.") == expected
    run("status")
    run("uninstall")
    assert take_snapshot(project) == original


def test_install_beside_codex_bundle_adds_only_agents(install, run, project, temporary_home):
    bundle = {
        ".codex/config.toml": '[plugins."demo@market"]\nenabled = true\n',
        ".codex/plugins/cache/market/demo/1.0.0/.codex-plugin/plugin.json": '{"name": "demo"}',
    }
    write_tree(temporary_home, bundle)
    files = {path: text for path, text in create_plugin_files("demo").items() if path != "plugin.yaml"}
    assert "beside-bundle" in install(files, "codex")
    assert sorted(os.listdir(project / ".codex")) == ["agents"]
    assert not (project / "AGENTS.md").exists()
    shutil.rmtree(temporary_home / ".codex")
    run("status")
    assert "beside-bundle" not in install(files, "codex")
    assert (project / "AGENTS.md").exists()
    write_tree(temporary_home, bundle)
    assert "beside-bundle" not in install(files, "codex")


def test_user_only_skill_with_builtin_name_is_renamed(install, project):
    install(create_skill("skills", "review", frontmatter="disable-model-invocation: true\n"), "copilot")
    assert os.listdir(project / ".github/skills") == ["demo-review"]


def test_builtin_names_of_opencode_are_avoided_or_reported(install, project):
    assert {"renamed", "weakened"} <= install(
        {"commands/init.md": "Set up.\n"} | create_skill("skills", "review"), "opencode"
    )
    assert "\nname: demo-init\n" in (project / ".opencode/commands/init.md").read_text()


USER_ONLY_SKILL = create_skill("skills", "deploy", frontmatter="disable-model-invocation: true\n")


def test_user_only_skill_avoids_the_name_of_a_gemini_command(install, run, project):
    write_tree(project, {".gemini/commands/deploy.toml": 'prompt = "Mine."\n'})
    assert "renamed" in install(USER_ONLY_SKILL, "gemini")
    assert sorted(os.listdir(project / ".gemini/commands")) == ["demo-deploy.toml", "deploy.toml"]
    assert "Mine." in (project / ".gemini/commands/deploy.toml").read_text()
    run("status")


@pytest.mark.parametrize(
    ("permission", "is_lost"), [("ask", True), ({"skill*": "ask"}, True), ({"*": "ask", "skill": "ask"}, False)]
)
def test_user_only_skill_keeps_a_permission_shorthand_of_opencode(install, run, project, permission, is_lost):
    write_tree(project, {".opencode/opencode.json": json.dumps({"permission": permission})})
    assert ("lost-restriction" in install(USER_ONLY_SKILL, "opencode")) == is_lost
    expected = permission if is_lost else permission | {"skill*": {"deploy": "deny"}}
    assert json.loads((project / ".opencode/opencode.json").read_text())["permission"] == expected
    run("status")


def test_third_variant_of_a_skill_uses_the_shared_support_files(install, run, project):
    support_files = {f"skills/plan/references/{index}.md": f"Reference {index}.\n" for index in range(9)}
    skill = create_skill("skills", "plan", "Plan $ARGUMENTS with [this](./references/0.md#top).")
    install(skill | support_files, *SIX_TARGETS)
    directory = project / ".cursor/skills/plan"
    assert list(read_tree(directory)) == ["SKILL.md"]
    assert "](../../../.agents/skills/plan/references/0.md#top)" in (directory / "SKILL.md").read_text()
    assert (directory / "../../../.agents/skills/plan/references/0.md").is_file()
    assert find_paths(project, "Reference 0.") == {
        f"{root}/skills/plan/references/0.md" for root in (".agents", ".claude")
    }

    run("uninstall", "codex", "copilot", "gemini", "opencode", "--yes")
    assert (directory / "references/0.md").is_file()
    assert ".agents" not in (directory / "SKILL.md").read_text()
    run("status")


@pytest.mark.parametrize("path", ["web/CLAUDE.md", "packages/api/CLAUDE.local.md"])
def test_claude_gets_its_own_rules_if_a_nested_file_suppresses_agents_md(install, run, project, path):
    write_tree(project, {path: "The user's text.\n"})
    assert "loads-twice" in install(RULE, "claude", "codex")
    assert find_paths(project, "Be brief.") == {"AGENTS.md", ".claude/rules/tone.md"}
    (project / path).unlink()  # as in a clone, if the file is not committed
    run("status")


def test_support_files_are_shared_if_a_description_is_truncated_for_some_targets(install, project):
    skill = f"---\nname: plan\ndescription: {'word ' * 220}\n---\nRead [this](notes.md).\n"
    install({"skills/plan/SKILL.md": skill, "skills/plan/notes.md": "The notes.\n"}, *SIX_TARGETS)
    assert find_paths(project, "The notes.") == {".claude/skills/plan/notes.md", ".codex/skills/plan/notes.md"}
    assert "](../../../.codex/skills/plan/notes.md)" in (project / ".gemini/skills/plan/SKILL.md").read_text()


def test_symlinked_skill_directories_share_a_skill_whose_variants_differ(install, run, project):
    (project / ".agents/skills").mkdir(parents=True)
    (project / ".claude").mkdir()
    (project / ".claude/skills").symlink_to("../.agents/skills")
    before = take_snapshot(project)
    rules = install(create_skill("skills", "greet", "Greet $ARGUMENTS."), "claude", "codex")
    assert {"foreign-copy", "linked-destination"} <= rules
    assert "Greet $ARGUMENTS." in (project / ".agents/skills/greet/SKILL.md").read_text()
    assert not (project / ".codex/skills").exists()
    run("uninstall", "--yes")
    assert take_snapshot(project) == before
