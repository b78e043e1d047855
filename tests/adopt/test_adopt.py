import json
import os
import tomllib

import pytest

from adopt.helpers import (
    adopt_project,
    create_hooks,
    create_markdown,
    create_skill,
    list_loaded_items,
    read_instructions,
    run_json,
)
from install.helpers import create_plugin_files, git, take_snapshot
from portkit import api
from portkit.load_model.declarations import Category
from support import portkit, read_tree, write_tree

GITHUB_TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
SERVER = {"command": "db-server", "args": ["--fast"]}
COMMON = "## Tests\n\n- Run COMMON_ITEM.\n"


def read_source_text(project):
    return b"\n".join(read_tree(project / "canonical").values()).decode()


def assert_is_synced(project):
    """A second adoption and a sync both find nothing to do."""
    snapshot = take_snapshot(project)
    adopt_project(project)
    run_json(project, "sync", "--check")
    assert take_snapshot(project) == snapshot


def test_equal_text_is_merged_and_differing_text_keeps_its_clients(project):
    files = {
        "AGENTS.md": f"# AGENTS.md\n\n{COMMON}",
        "CLAUDE.md": f"# CLAUDE.md\n\n{COMMON}- Use CLAUDE_ITEM.\n",
        "GEMINI.md": COMMON.replace("\n", "\r\n").replace("- ", "* "),
    }
    assert "text-differs" in adopt_project(write_tree(project, files))
    assert read_source_text(project).count("COMMON_ITEM") == 1
    assert "## Tests\n\n- Use CLAUDE_ITEM.\n" in (project / "canonical/rules/instructions-claude.md").read_text()
    for client in ("claude", "codex", "gemini"):
        text = read_instructions(project, client)
        assert (text.count("COMMON_ITEM"), text.count("CLAUDE_ITEM")) == (1, client == "claude")
    assert_is_synced(project)


def test_item_keeps_the_sentence_that_introduces_it(project):
    adopt_project(write_tree(project, {"AGENTS.md": "Always:\n- push\n", "CLAUDE.md": "Never:\n- push\n"}))
    assert (project / "canonical/rules/instructions-claude.md").read_text().endswith("Never:\n- push\n")


def test_rule_in_two_formats_becomes_one(project):
    files = {
        ".claude/rules/api.md": create_markdown("SCOPED", paths=["api/**"]),
        ".cursor/rules/backend.mdc": "---\nglobs: api/**\n---\nSCOPED\n",
        ".cursor/rules/style.mdc": "---\nalwaysApply: true\n---\nUse tabs.\n",
        ".claude/rules/style.md": "Use spaces.\n",
    }
    adopt_project(write_tree(project, files))
    assert read_source_text(project).count("SCOPED") == 1
    assert "spaces" not in read_instructions(project, "cursor")
    assert "tabs" not in read_instructions(project, "claude")
    assert_is_synced(project)


@pytest.mark.parametrize(
    "root_files", [{}, {"AGENTS.md": "ROOT\n"}, {"AGENTS.md": "ROOT\n", "CLAUDE.local.md": "Me.\n"}]
)
def test_nested_instructions_reach_every_client_once_in_their_directory(project, root_files):
    write_tree(project, root_files | {"packages/api/AGENTS.md": "NESTED\n", "packages/api/CLAUDE.md": "@AGENTS.md\n"})
    clients = ["claude", "codex", "copilot", "cursor", "gemini", "opencode"]
    adopt_project(project, "--target", ",".join(clients))
    assert (project / "canonical/rules/packages-api.md").read_text() == "---\ndirectory: packages/api\n---\nNESTED\n"
    for client in clients:
        assert "NESTED" not in read_instructions(project, client)
        assert read_instructions(project, client, "packages/api").count("NESTED") == 1, client
    assert_is_synced(project)
    run_json(project, "uninstall", "--yes")
    assert not read_tree(project / "packages")


def test_differing_agents_become_one_template(project):
    body = "Review {{ this }} and {% that %}."
    files = {
        ".claude/agents/audit.md": create_markdown(body, name="audit", description="Audits.", tools="Read"),
        ".cursor/agents/audit.md": create_markdown(body, name="audit", description="Audits."),
        ".codex/agents/audit.toml": 'name = "audit"\ndescription = "Audits."\ndeveloper_instructions = "OTHER"\n',
    }
    assert "text-differs" in adopt_project(write_tree(project, files))
    assert read_source_text(project).count("Review") == 1
    assert body in (project / ".claude/agents/audit.md").read_text()
    assert "readonly" not in (project / ".cursor/agents/audit.md").read_text()
    assert tomllib.loads((project / ".codex/agents/audit.toml").read_text())["developer_instructions"].startswith(
        "OTHER"
    )
    assert_is_synced(project)


def test_config_entries_move_and_other_settings_stay(project):
    permissions = {"deny": ["Read(./secrets/**)"], "allow": ["Bash(ls:*)"]}
    files = {
        ".claude/settings.json": json.dumps(
            {"model": "opus", "hooks": create_hooks("./lint.sh"), "permissions": permissions}
        ),
        ".mcp.json": json.dumps({"mcpServers": {"db": SERVER}}),
        ".codex/config.toml": '# Ours.\nmodel = "m"\n[mcp_servers.db]\ncommand = "db-server"\nargs = ["--fast"]\n'
        '[agents]\nmax_depth = 2\n[agents.scout]\ndescription = "Finds."\nconfig_file = "roles/scout.toml"\n',
        ".codex/roles/scout.toml": 'developer_instructions = "Search."\n',
    }
    adopt_project(write_tree(project, files))
    settings = json.loads((project / ".claude/settings.json").read_text())
    assert (settings["model"], settings["permissions"]) == ("opus", permissions)
    assert str(settings["hooks"]).count("lint.sh") == 1
    config = (project / ".codex/config.toml").read_text()
    assert config.startswith('# Ours.\nmodel = "m"\n')
    assert tomllib.loads(config)["agents"] == {"max_depth": 2}
    assert not (project / ".codex/roles").exists()
    assert "Search." in (project / ".claude/agents/scout.md").read_text()
    assert "allow" not in (project / "canonical/permissions.yaml").read_text()
    assert_is_synced(project)


@pytest.mark.parametrize(
    "files",
    [
        {".claude/settings.local.json": json.dumps({"hooks": create_hooks("PRIVATE")}), "CLAUDE.local.md": "PRIVATE\n"},
        {".gitignore": "CLAUDE.md\n", "CLAUDE.md": "PRIVATE\n"},
        {".gitignore": ".claude/commands/\n", ".claude/commands/mine.md": "PRIVATE\n"},
        {".gitignore": "notes.md\n", "notes.md": "PRIVATE\n", "CLAUDE.md": "@notes.md\n"},
        {"CLAUDE.md": f"PRIVATE {GITHUB_TOKEN}\n"},
        {".mcp.json": json.dumps({"mcpServers": {"PRIVATE": SERVER | {"env": {"TOKEN": GITHUB_TOKEN}}}})},
        {**create_skill(".claude/skills/pdf", "PRIVATE"), ".claude/skills/pdf/.env": "KEY=1\n"},
        {".claude/commands/broken.md": b"PRIVATE \xff\n"},
        {".mcp.json": '{"mcpServers": PRIVATE'},
    ],
)
def test_private_or_invalid_file_stays_in_place(project, files):
    write_tree(project, files | {".claude/rules/style.md": "Use tabs.\n"})
    git("init", "-q", cwd=project)
    before = read_tree(project)
    adopt_project(project)
    assert "PRIVATE" not in read_source_text(project)
    assert {path: read_tree(project)[path] for path in files} == {path: before[path] for path in files}


def test_copies_that_cannot_be_merged_stay_in_place(project):
    files = {
        **create_skill(".claude/skills/pdf"),
        **create_skill(".agents/skills/pdf"),
        ".claude/skills/pdf/forms.md": "One.\n",
        ".agents/skills/pdf/forms.md": "Two.\n",
        ".mcp.json": json.dumps({"mcpServers": {"db": SERVER}}),
        ".cursor/mcp.json": json.dumps({"mcpServers": {"db": {"command": "other"}}}),
    }
    assert adopt_project(write_tree(project, files | {"AGENTS.md": "Text.\n"})).count("not-adopted") == 2
    assert {path: (project / path).read_text() for path in files} == files


def test_file_of_a_client_that_is_no_target_stays(project):
    files = {"CLAUDE.md": "Shared.\n", ".cursor/rules/a.mdc": "Text.\n"}
    write_tree(project, files | {".claude/commands/go.md": "Go.\n"})
    assert "not-adopted" in adopt_project(project, "--target", "claude")
    assert {path: (project / path).read_text() for path in files} == files


@pytest.mark.parametrize(
    "symlinks",
    [
        {"CLAUDE.md": "AGENTS.md", ".claude/skills": "../.agents/skills"},
        {"CLAUDE.md": "docs/guide.md", ".claude/skills/pdf": "../../.agents/skills/pdf"},
    ],
)
def test_symlinks_are_replaced_and_their_targets_survive(project, symlinks):
    files = {"AGENTS.md": "MARKER\n", "docs/guide.md": "MARKER\n", ".agents/skills/pdf/forms.md": "Forms.\n"}
    write_tree(project, files | create_skill(".agents/skills/pdf"))
    for path, target in symlinks.items():
        (project / path).parent.mkdir(parents=True, exist_ok=True)
        os.symlink(target, project / path)
    adopt_project(project)
    assert not any((project / path).is_symlink() for path in symlinks)
    assert (project / "docs/guide.md").read_text() == "MARKER\n"
    assert [read_instructions(project, client).count("MARKER") for client in ("claude", "codex")] == [1, 1]
    for client in ("claude", "codex"):
        (skill,) = list_loaded_items(project, client, Category.SKILLS)
        assert (project / skill.path).with_name("forms.md").read_text() == "Forms.\n"
    assert_is_synced(project)


def test_symlink_out_of_the_project_is_not_followed(project, tmp_path):
    write_tree(tmp_path, {"outside.md": "PRIVATE\n", **create_skill("outside", "PRIVATE")})
    write_tree(project, create_skill(".claude/skills/pdf"))
    os.symlink(tmp_path / "outside.md", project / "CLAUDE.md")
    os.symlink(tmp_path / "outside", project / ".claude/skills/outside")
    assert "not-adopted" in adopt_project(project)
    assert "PRIVATE" not in read_source_text(project)
    assert (project / "CLAUDE.md").read_text() == "PRIVATE\n"
    assert (project / ".claude/skills/outside/SKILL.md").exists()


def test_installed_plugin_is_not_adopted(project, tmp_path):
    write_tree(
        project, {"AGENTS.md": "MARKER\n", ".claude/settings.json": json.dumps({"hooks": create_hooks("./own.sh")})}
    )
    run_json(
        project, "install", "claude", "codex", "--from", write_tree(tmp_path / "kit", create_plugin_files()), "--yes"
    )
    adopt_project(project)
    assert sorted(read_tree(project / "canonical")) == ["hooks.yaml", "plugin.yaml", "rules/instructions.md"]
    assert "portkit" not in read_source_text(project)
    assert_is_synced(project)


def test_later_files_are_added_to_an_existing_source(project):
    adopt_project(write_tree(project, {".mcp.json": json.dumps({"mcpServers": {"db": SERVER}})}))
    servers = project / "canonical/mcp.yaml"
    servers.write_text(f"# Ours.\n{servers.read_text()}")
    write_tree(
        project, {".cursor/mcp.json": json.dumps({"mcpServers": {"web": SERVER}}), ".cursor/commands/go.md": "Go.\n"}
    )
    adopt_project(project, "--target", "cursor")
    assert servers.read_text().startswith("# Ours.\n")
    assert json.loads((project / ".mcp.json").read_text())["mcpServers"].keys() == {"db", "web"}
    assert (project / ".claude/commands/go.md").exists()


@pytest.mark.parametrize("arguments", [["adopt", "--target", "claude", "--yes"], ["new", "server", "web"]])
@pytest.mark.parametrize(("prefix", "newline"), [(b"", b"\r\n"), (b"\xef\xbb\xbf", b"\n")])
def test_addition_keeps_line_endings_and_byte_order_mark(project, arguments, prefix, newline):
    write_tree(
        project, {"canonical/plugin.yaml": "name: team\n", ".mcp.json": json.dumps({"mcpServers": {"web": SERVER}})}
    )
    servers, original = project / "canonical/mcp.yaml", prefix + b"db:\n  command: db\n".replace(b"\n", newline)
    servers.write_bytes(original)
    assert portkit(*arguments, cwd=project).exit_code == 0
    assert servers.read_bytes().startswith(original + b"web:" + newline)


@pytest.mark.parametrize(
    "files",
    [
        {"CLAUDE.md": "MARKER\n"},
        {
            ".claude/settings.json": json.dumps({"hooks": create_hooks(".claude/MARKER.sh")}),
            ".claude/MARKER.sh": "#!/bin/sh\n",
        },
    ],
)
def test_install_after_import_stops_until_originals_are_adopted(project, files):
    run_json(write_tree(project, files), "import", ".")
    findings = run_json(project, "install", "claude", "--yes", status=1)["findings"]
    assert "original-in-place" in [finding["rule"] for finding in findings]
    source = read_tree(project / "canonical")
    adopt_project(project)
    assert read_tree(project / "canonical") == source
    settings = read_tree(project).get(".claude/settings.json", b"").decode()
    assert (read_instructions(project, "claude") + settings).count("MARKER") == 1


@pytest.mark.parametrize(("args", "status"), [(["--dry-run"], 0), ([], 1)])
def test_nothing_is_written_without_consent(project, temporary_home, args, status):
    snapshot = take_snapshot(write_tree(project, {"AGENTS.md": "Text.\n", **create_skill(".claude/skills/pdf")}))
    result = portkit("adopt", *args, cwd=project)
    assert (result.exit_code, "AGENTS.md" in result.output) == (status, True)
    assert take_snapshot(project) == snapshot


def test_dry_run_reports_what_adoption_reports(project):
    files = {
        ".claude/agents/a.md": create_markdown("See .claude/CLAUDE.md.", name="a", description="Works.", skills=["x"]),
        ".claude/CLAUDE.md": "Text.\n",
        ".claude/settings.json": json.dumps({"hooks": create_hooks("true")}),
    }
    findings = run_json(write_tree(project, files), "adopt", "--dry-run")["findings"]
    assert "from canonical" in (output := portkit("adopt", "--dry-run", cwd=project).output)
    assert "runs these" not in output
    assert {"reference-missing", "reference-moved"} <= {finding["rule"] for finding in findings}
    assert findings == run_json(project, "adopt", "--yes")["findings"]


def test_flattened_copy_of_namespaced_command_is_merged(project):
    paths = [".claude/commands/spec/apply.md", ".cursor/commands/spec-apply.md", ".pi/prompts/spec-apply.md"]
    files = {
        path: create_markdown(f"Apply VERSION_{index}.", description="Applies.") for index, path in enumerate(paths)
    }
    adopt_project(write_tree(project, files))
    assert list(read_tree(project / "canonical/commands")) == ["spec/apply.md.j2"]
    assert all(f"VERSION_{index}" in (project / path).read_text() for index, path in enumerate(paths))
    assert_is_synced(project)


def test_similar_commands_of_client_with_namespaces_stay_separate(project):
    paths = [".claude/commands/spec/apply.md", ".claude/commands/spec-apply.md"]
    adopt_project(write_tree(project, dict.fromkeys(paths, create_markdown("Apply.", description="Applies."))))
    assert sorted(read_tree(project / "canonical/commands")) == ["spec-apply.md", "spec/apply.md"]


@pytest.mark.parametrize("other_path", [".claude/commands/spec-apply.md", ".cursor/commands/spec/apply.md"])
def test_flat_command_is_not_merged_if_a_client_has_both_names(project, other_path):
    paths = [".claude/commands/spec/apply.md", ".cursor/commands/spec-apply.md", other_path]
    files = {path: create_markdown(f"Run {path[-10:-3]}.", description="Applies.") for path in paths}
    snapshot = take_snapshot(write_tree(project, files))
    assert "error[output-clash]" in portkit("adopt", "--yes", cwd=project).output
    assert take_snapshot(project) == snapshot


@pytest.mark.parametrize(("size", "needs_hook"), [(20_000, False), (32_760, True), (40_000, True)])
def test_instructions_stay_in_agents_md_while_codex_reads_them_whole(project, size, needs_hook):
    adopt_project(write_tree(project, {"AGENTS.md": "Use MARKER. ".ljust(size, "x") + "\n"}))
    assert ("MARKER" in read_instructions(project, "codex")) is not needs_hook
    assert (project / ".codex/hooks.json").exists() is needs_hook


def test_source_is_removed_again_if_the_sync_fails(project):
    snapshot = take_snapshot(
        write_tree(project, {".mcp.json": json.dumps({"mcpServers": {"db": SERVER}}), ".cursor/mcp.json": "{"})
    )
    adopt_project(project, status=1)
    assert take_snapshot(project) == snapshot


@pytest.mark.parametrize(
    ("files", "rule"), [({}, "nothing-to-adopt"), ({"CLAUDE.md": "A.\n", "canonical/a.py": ""}, "import-in-the-way")]
)
def test_unsuitable_project_is_an_error(project, files, rule):
    snapshot = take_snapshot(write_tree(project, files))
    assert rule in adopt_project(project, status=1)
    assert take_snapshot(project) == snapshot


def test_api_backs_up_the_originals(project):
    result = api.adopt(write_tree(project, {"CLAUDE.md": "Text.\n"}), yes=True)
    assert (result.is_written, result.counts, result.originals) == (True, {"rule": 1}, ["CLAUDE.md"])
    assert read_tree(result.backup_directory) == {"CLAUDE.md": b"Text.\n"}


def test_script_stays_at_the_path_that_a_text_names(project):
    script = ".agents/skills/pdf/scripts/fill.sh"
    adopt_project(
        write_tree(project, {script: "#!/bin/sh\n", **create_skill(".agents/skills/pdf", f"Run `{script}`.")})
    )
    assert (project / script).exists()
    assert len(list_loaded_items(project, "codex", Category.SKILLS)) == 1
    assert_is_synced(project)


def test_text_of_the_root_is_not_repeated_by_a_nested_file_or_a_drifted_rule(project):
    root = "One.\n\nTwo.\n\nROOT\n"
    files = {"AGENTS.md": root, "api/AGENTS.md": f"{root}\nNESTED\n", ".claude/rules/main.md": f"{root}\nOWN\n"}
    adopt_project(write_tree(project, files))
    text = read_instructions(project, "codex", "api")
    assert [text.count(marker) for marker in ("ROOT", "NESTED", "OWN")] == [1, 1, 0]
    assert "OWN" in read_instructions(project, "claude")


def test_generated_nested_file_does_not_change_the_next_sync(project):
    adopt_project(
        write_tree(project, {"AGENTS.md": "A.\n", "CLAUDE.local.md": "B.\n", "api/AGENTS.md": "C.\n"}),
        "-t",
        "claude,codex",
    )
    assert "@./AGENTS.md" in (project / "api/CLAUDE.md").read_text()
    assert_is_synced(project)


def test_replaced_nested_file_does_not_duplicate_the_root_text(project):
    adopt_project(write_tree(project, {"AGENTS.md": "ROOT\n", "CLAUDE.md": "ROOT\n", "api/CLAUDE.md": "Nested.\n"}))
    assert [read_instructions(project, "claude", path).count("ROOT") for path in ("", "api")] == [1, 1]


def test_experimental_client_is_no_default_target_and_keeps_its_files(project):
    files = {".cursorrules": "Text.\n", ".zed/settings.json": "{}"}
    assert "not-adopted" in adopt_project(write_tree(project, files | {".cursor/commands/go.md": "Go.\n"}))
    assert {path: (project / path).read_text() for path in files} == files
    assert "zed" not in (project / "portkit.yaml").read_text()


@pytest.mark.parametrize("is_symlink", [False, True])
def test_personal_file_of_a_colleague_hides_no_adopted_text(project, is_symlink):
    write_tree(project, {"AGENTS.md": "Use tabs.\n"})
    (project / "CLAUDE.md").symlink_to("AGENTS.md") if is_symlink else write_tree(project, {"CLAUDE.md": "Use tabs.\n"})
    adopt_project(project)
    adopted = read_tree(project)
    adopt_project(project)
    assert read_tree(project) == adopted
    assert [read_instructions(project, client).count("Use tabs.") for client in ("claude", "codex")] == [1, 1]
    write_tree(project, {"CLAUDE.local.md": "Mine.\n"})
    assert read_instructions(project, "claude").count("Use tabs.") == 1
    assert_is_synced(project)


def test_disabled_server_and_hooks_reach_no_other_client(project):
    settings = {"disabledMcpjsonServers": ["off"], "disableAllHooks": True, "hooks": create_hooks("make clean")}
    servers = {"mcpServers": {"off": {"command": "make", "args": ["clean"]}, "db": {"command": "sh"}}}
    write_tree(project, {".claude/settings.json": json.dumps(settings), ".mcp.json": json.dumps(servers)})
    adopt_project(project, "--target", "claude,codex")
    assert {name for name, data in read_tree(project).items() if b'clean"' in data} == {
        ".claude/settings.json",
        ".mcp.json",
    }
    assert "mcp_servers.db" in (project / ".codex/config.toml").read_text()
