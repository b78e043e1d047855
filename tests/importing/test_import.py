import json
import os
import subprocess

import pytest

from portkit import api, git
from support import portkit, read_tree, write_tree

MANIFEST = '{"name": "demo"}'


@pytest.fixture
def import_files(tmp_path):
    def import_and_build(files, subpath="."):
        result = portkit("import", write_tree(tmp_path / "demo", files) / subpath, cwd=tmp_path)
        assert result.exit_code == 0, result.output
        assert portkit("build", cwd=tmp_path).exit_code == 0
        return {name: data.decode() for name, data in read_tree(tmp_path / "canonical").items()}, result.output

    return import_and_build


def test_import_keeps_comments_key_order_and_bodies(import_files):
    command = "---\n# why\nmodel: opus\ndescription: Use when: x\n---\n  Body  \n"
    agent = "---\ntools: Shell, Read  # few\nis_background: true\n---\nBody\n"
    files, _ = import_files({".cursor-plugin/plugin.json": MANIFEST, "commands/c.md": command, "agents/a.md": agent})
    assert files["commands/c.md"] == command
    assert (
        "# few" in files["agents/a.md"]
        and "Bash" in files["agents/a.md"]
        and "\nbackground: true" in files["agents/a.md"]
    )


def test_import_translates_cursor_plugin(import_files):
    hooks = {"version": 1, "hooks": {"beforeShellExecution": [{"command": "./g.sh", "timeout": 5}]}}
    files, output = import_files(
        {
            ".cursor-plugin/plugin.json": MANIFEST,
            "agents/a.md": "---\nreadonly: true\nmodel: fast\n---\nA\n",
            "rules/manual.mdc": "---\nalwaysApply: false\n---\nM\n",
            "rules/ts.mdc": "---\nglobs: **/*.ts\n---\nT\n",
            "hooks/hooks.json": json.dumps(hooks),
            "g.sh": "#!/bin/sh\n",
            "mcp.json": json.dumps(
                {"mcpServers": {"s": {"command": "${CURSOR_PLUGIN_ROOT}/g.sh", "env": {"A": "${env:B}"}}}}
            ),
        }
    )
    assert "Bash" not in files["agents/a.md"] and "- Read" in files["agents/a.md"]
    assert "overrides:\n  cursor:\n    model: fast\n" in files["agents/a.md"]
    assert (files["rules/manual.md"], files["rules/ts.md"]) == (
        "---\nactivation: manual\n---\nM\n",
        "---\npaths:\n  - '**/*.ts'\n---\nT\n",
    )
    assert '"${CLAUDE_PLUGIN_ROOT}/g.sh"' in files["hooks.yaml"] and "protocol: cursor" in files["hooks.yaml"]
    assert files["mcp.yaml"] == "s:\n  command: ${CLAUDE_PLUGIN_ROOT}/g.sh\n  env:\n    A: ${B}\n"
    assert "for that client alone" in output


def test_import_translates_gemini_extension(import_files):
    token = "ghp_" + "a1B2" * 9
    manifest = {"name": "demo", "mcpServers": {"s": {"httpUrl": "https://x", "headers": {"K": token, "L": "$V"}}}}
    files, output = import_files(
        {
            "gemini-extension.json": json.dumps(manifest),
            "GEMINI.md": "Top\n@./more.md\n",
            "more.md": "More\n",
            "commands/git/c.toml": 'prompt = "See !{git diff} for {{args}}, !{grep {{args}}}"',
            "agents/a.md": "---\ntools: [read_file, mcp_s_get]\nmax_turns: 3\n---\n${extensionPath}${/}x\n",
        }
    )
    assert files["commands/git/c.md"] == "See !`git diff` for $ARGUMENTS, (run `grep $ARGUMENTS` for this)"
    assert files["agents/a.md"] == "---\ntools:\n  - Read\n  - mcp__s__get\nmaxTurns: 3\n---\n${CLAUDE_PLUGIN_ROOT}/x\n"
    assert files["rules/instructions.md"] == "Top\nMore\n"
    assert files["mcp.yaml"] == "s:\n  url: https://x\n  headers:\n    K: ${S_TOKEN}\n    L: ${V}\n"
    assert token not in output


def test_import_translates_claude_project(import_files):
    guard = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/.claude/hooks/g.sh && ./scripts/own.sh'}
    settings = {"permissions": {"allow": ["Bash"]}, "env": {}, "hooks": {"PreToolUse": [{"hooks": [guard]}]}}
    names = ["agents/a.md", "commands/c.md", "rules/r.md", "skills/s/SKILL.md", "skills/s/x.txt", "hooks/g.sh"]
    project = {f".claude/{name}": name for name in [*names, "settings.local.json", "worktrees/w/a"]}
    project |= {".claude/settings.json": json.dumps(settings), ".gitignore": ".claude/\n", "src/a.py": ""}
    files, output = import_files(project | {"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": "Be brief.\n"}, ".claude")
    assert sorted(files) == sorted([*names, "hooks.yaml", "permissions.yaml", "plugin.yaml", "rules/instructions.md"])
    assert '"${CLAUDE_PLUGIN_ROOT}"/hooks/g.sh && ./scripts/own.sh' in files["hooks.yaml"]
    assert files["rules/instructions.md"] == "Be brief.\n"
    assert files["permissions.yaml"] == "allow:\n  - Bash\n" and "`env`" in output


@pytest.mark.parametrize(
    ("project", "path", "expected"),
    [
        ({".cursorrules": "---\nname: x\n---\n"}, "rules/instructions.md", "---\n---\n---\nname: x\n---\n"),
        ({".codex/config.toml": '[mcp_servers.s]\ncommand = "x"\nenv_vars = ["T"]'}, "mcp.yaml", "    T: ${T}\n"),
        ({".codex/agents/a.toml": 'developer_instructions = "D"\nsandbox_mode = "read-only"'}, "agents/a.md", "- Read"),
        (
            {
                ".agents/skills/s/SKILL.md": "S",
                ".agents/skills/s/agents/openai.yaml": "policy: {allow_implicit_invocation: false}",
            },
            "skills/s/SKILL.md",
            "disable-model-invocation: true",
        ),
        (
            {".gemini/settings.json": '{"hooks": {"BeforeTool": [{"hooks": [{"command": "x"}]}]}}'},
            "hooks.yaml",
            "protocol: gemini",
        ),
        (
            {".opencode/agent/a.md": "---\npermission: {'*': deny, read: allow}\n---\nA"},
            "agents/a.md",
            "tools:\n  - Read\n---",
        ),
        ({".opencode/commands/c.md": "Fix $1"}, "commands/c.md", "Fix $0"),
        (
            {".github/instructions/py.instructions.md": "---\napplyTo: 'a/*,b/*'\n---\nP"},
            "rules/py.md",
            "  - a/*\n  - b/*\n",
        ),
        (
            {".github/agents/a.agent.md": "---\ntools: [search, s/*]\n---\nA"},
            "agents/a.md",
            "  - Grep\n  - Glob\n  - mcp__s__*\n",
        ),
        ({".agents/rules/r.md": "---\ntrigger: model_decision\n---\nR"}, "rules/r.md", "activation: requested"),
    ],
)
def test_import_translates_standalone_project_files(import_files, project, path, expected):
    assert expected in import_files(project)[0][path]


def test_import_of_home_directory_omits_history_and_credentials(import_files, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "demo"))
    files, _ = import_files(
        {".codex/agents/a.toml": "", ".codex/auth.json": "{}", ".codex/sessions/1.jsonl": ""}, ".codex"
    )
    assert sorted(files) == ["agents/a.md", "plugin.yaml"]


def test_import_includes_tracked_files_that_gitignore_matches(import_files, tmp_path):
    source = write_tree(
        tmp_path / "demo", {".claude-plugin/plugin.json": MANIFEST, ".gitignore": "lib\n", "lib/a.js": ""}
    )
    git.run_command("init", cwd=source)
    git.run_command("add", "-f", "lib", cwd=source)
    import_files({})
    assert (tmp_path / "dist/claude/plugins/demo/lib/a.js").exists()


@pytest.mark.parametrize("ignore_path", [".config/git/ignore", "ignored"])
def test_import_includes_files_that_global_ignore_file_matches(import_files, tmp_path, temporary_home, ignore_path):
    config = {".gitconfig": "[core]\nexcludesFile = ~/ignored\n"} if ignore_path == "ignored" else {}
    write_tree(temporary_home, config | {ignore_path: "vendor/\n*.log\n/canonical/top.txt\n"})
    paths = ["lib/vendor/a.js", "samples/a b.log", "top.txt"]
    write_tree(tmp_path / "demo", {".claude-plugin/plugin.json": MANIFEST} | dict.fromkeys(paths, ""))
    git.run_command("init", cwd=tmp_path)
    git.run_command("add", "-f", "demo", cwd=tmp_path)
    import_files({})
    assert read_tree(tmp_path / "dist/claude/plugins/demo").keys() >= set(paths)


@pytest.mark.parametrize("user_path", ["canonical/commands/c.md", "canonical/other.md", "canonical"])
def test_import_rejects_nonempty_output_directory(tmp_path, user_path):
    write_tree(tmp_path, {"demo/commands/c.md": "imported", user_path: "existing"})
    before = read_tree(tmp_path)
    result = portkit("import", "demo", cwd=tmp_path)
    assert (result.exit_code, read_tree(tmp_path)) == (1, before)
    assert "import-in-the-way" in result.output


def test_second_import_writes_only_missing_files(tmp_path):
    write_tree(tmp_path, {"demo/commands/c.md": "x"})
    portkit("import", "demo", cwd=tmp_path)
    (tmp_path / "canonical/plugin.yaml").unlink()
    assert json.loads(portkit("import", "demo", "--format", "json", cwd=tmp_path).output)["written"] == [
        "canonical/plugin.yaml"
    ]


def test_import_writes_nothing_after_source_error(tmp_path):
    write_tree(tmp_path, {"demo/agents/a.md": "---\ntools: [Read\n---\n"})
    assert portkit("import", "demo", cwd=tmp_path).exit_code == 1
    assert not (tmp_path / "canonical").exists()


def make_guard_settings(command):
    return json.dumps({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}})


@pytest.mark.parametrize(
    "command",
    ["sh .claude/g.sh", "sh './.claude/g.sh'", 'sh ".claude/g.sh"', 'sh "$CLAUDE_PROJECT_DIR"/.claude/g.sh'],
)
def test_moved_script_runs_from_path_with_space(tmp_path, command):
    project = write_tree(
        tmp_path / "demo", {".claude/settings.json": make_guard_settings(command), ".claude/g.sh": "exit 2\n"}
    )
    assert portkit("import", project, "--out", "a b", cwd=tmp_path).exit_code == 0
    assert api.validate(project).findings == []
    (hook,) = api.load(tmp_path / "a b")[0].plugins[0].hooks
    env = os.environ | {"CLAUDE_PLUGIN_ROOT": str(tmp_path / "a b")}
    process = subprocess.run(["sh", "-c", hook.fields["command"]], env=env, capture_output=True, check=False)
    assert (process.returncode, process.stderr) == (2, b"")


def test_validate_reports_missing_script_of_project_hook(tmp_path):
    project = write_tree(
        tmp_path, {".claude/settings.json": make_guard_settings('"$CLAUDE_PROJECT_DIR"/.claude/gone.sh')}
    )
    assert [finding.rule.id for finding in api.validate(project).findings] == ["script-missing"]


def test_import_omits_private_project_files(import_files):
    private = ("settings.json.bak", "settings.json~", "agent-memory-local/a/MEMORY.md", "plans/p.md", "tmp/chat.json")
    files, _ = import_files({".claude/agents/a.md": "A\n"} | {f".claude/{name}": "{}" for name in private})
    assert sorted(files) == ["agents/a.md", "plugin.yaml"]


def test_import_ignores_source_code_in_agents_directory(import_files):
    files, _ = import_files({".claude/agents/a.md": "A\n", "agents/README.md": "Our code.\n", "agents/bot.py": ""})
    assert sorted(files) == ["agents/a.md", "plugin.yaml"]


@pytest.mark.parametrize("name", [".lsp.json", ".vscode/mcp.json"])
def test_import_redacts_token_in_copied_settings(import_files, name):
    settings = {"py": {"command": "pyls", "extensionToLanguage": {}, "env": {"API_KEY": "s3cr3tV4lue9"}}}
    files, output = import_files({".claude-plugin/plugin.json": MANIFEST, name: json.dumps(settings)})
    assert json.loads(files[name])["py"]["env"] == {"API_KEY": "${API_KEY}"}
    assert "literal-secret" in output


@pytest.mark.parametrize(
    "files",
    [
        {".codex/config.toml": '[mcp_servers.db]\ncommand = "db"\nenabled = false\n'},
        {".codex/config.toml": '[mcp_servers.db]\ncommand = "db"\ndisabled_tools = ["drop"]\n'},
        {".gemini/settings.json": '{"mcpServers": {"db": {"command": "db", "includeTools": ["query"]}}}'},
        {"opencode.json": '{"mcp": {"db": {"type": "local", "command": ["db"], "enabled": false}}}'},
    ],
)
def test_restricted_server_is_built_for_its_client_only(import_files, tmp_path, files):
    _, output = import_files(files)
    assert "server-for-one-client" in output
    assert list(tmp_path.glob("dist/claude/plugins/*/.mcp.json")) == []


def test_server_archive_is_built_for_claude_code_only(import_files, tmp_path):
    _, output = import_files(
        {".claude-plugin/plugin.json": '{"name": "demo", "mcpServers": "./db.mcpb"}', "db.mcpb": "PK\0"}
    )
    built = json.loads((tmp_path / "dist/claude/plugins/demo/.claude-plugin/plugin.json").read_text())
    assert built["mcpServers"] == ["./db.mcpb"]
    assert "server-for-one-client" in output


def test_import_escapes_positional_argument_in_gemini_command(import_files):
    files, _ = import_files(
        {"gemini-extension.json": MANIFEST, "commands/c.toml": 'prompt = "print $1 of {{args}}, $2.50"'}
    )
    assert files["commands/c.md"] == "print \\$1 of $ARGUMENTS, $2.50"


@pytest.mark.parametrize(("milliseconds", "seconds"), [(30000, "30"), (1500, "1.5")])
def test_gemini_hook_timeout_round_trips_through_seconds(import_files, tmp_path, milliseconds, seconds):
    hooks = {"hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": "true", "timeout": milliseconds}]}]}}
    files, _ = import_files({"gemini-extension.json": MANIFEST, "hooks/hooks.json": json.dumps(hooks)})
    assert f"timeout: {seconds}\n" in files["hooks.yaml"]
    assert json.loads((tmp_path / "dist/gemini/plugins/demo/hooks/hooks.json").read_text()) == hooks


def test_readme_is_a_rule_only_where_a_client_loads_it(tmp_path):
    def list_rules(path):
        return [rule.name for rule in api.load(path)[0].plugins[0].components]

    files = {"rules/README.md": "About.\n", "rules/py/readme.md": "About.\n", "rules/tone.md": "Text.\n"}
    assert list_rules(write_tree(tmp_path / "plugin", files | {".claude-plugin/plugin.json": MANIFEST})) == ["tone"]
    write_tree(tmp_path / "project/.claude", files)
    assert portkit("import", "project", cwd=tmp_path).exit_code == 0
    assert list_rules(tmp_path / "canonical") == ["README", "py:readme", "tone"]
