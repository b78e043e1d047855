"""Importing a whole project: a client's, or another tool's."""

import json

import pytest

from adopt.helpers import adopt_project, create_markdown, create_skill, list_loaded_items, run_json
from install.helpers import git
from portkit import api
from portkit.formats.yaml import parse_mapping
from portkit.load_model.declarations import Category
from portkit.model import Kind
from support import read_tree, write_tree


def import_project(project, files):
    """Return the imported plugin, after checking that it is valid."""
    run_json(write_tree(project, files), "import", ".")
    source, report = api.load(project / "canonical")
    assert not report.failed(), report.findings
    return source.plugins[0]


def get_components(plugin, kind):
    return {each.name: (each.fields.data, each.body.strip()) for each in plugin.get_components(kind)}


def read_manifest(project):
    return parse_mapping((project / "portkit.yaml").read_text(), "").data


def test_imports_are_expanded_outside_code_unless_private(project):
    files = {
        "CLAUDE.md": "@docs/a.md\nSee @package.json, not `@docs/b.md`, @team or @.env\n",
        "docs/a.md": "A\n@b.md\n",
        "docs/b.md": "B\n@a.md\n",
        "package.json": "{}\n",
        ".env": "PRIVATE=1\n",
    }
    expected = "A\nB\nSee package.json, not `@docs/b.md`, @team or @.env\n\n`package.json`:\n\n```\n{}\n```"
    assert get_components(import_project(project, files), Kind.RULE) == {"instructions": ({}, expected)}


def test_nested_files_are_found_only_in_the_project_itself(project):
    others = ["node_modules/a", "tests/fixtures/a", "build", ".hidden", "submodule"]
    files = {f"{directory}/AGENTS.md": "Text.\n" for directory in ["app/[id]", *others]}
    plugin = import_project(project, files | {"AGENTS.md": "Root.\n", ".gitignore": "build/\n", "submodule/.git": ""})
    assert [rule.fields.get("directory") for rule in plugin.components] == ["app/[id]", None]
    output = api.build(project / "canonical", targets=["cursor"], out=project / "dist")
    assert not output.report.failed()
    assert any(b"id\\]/**" in data for data in read_tree(project / "dist").values())


@pytest.mark.parametrize("directory", ["../outside", "/etc", ".git/hooks", "a/../..", "a\\b", "C:/a"])
def test_directory_cannot_leave_the_project(tmp_path, directory):
    files = {"plugin.yaml": "name: a\n", "rules/a.md": create_markdown("Text.", directory=directory)}
    source, report = api.load(write_tree(tmp_path, files))
    assert "directory" not in source.plugins[0].components[0].fields
    assert any("`directory`" in finding.message for finding in report.findings)


def test_opencode_json_defines_agents_and_commands(project):
    config = {
        "agent": {"scout": {"description": "Finds.", "prompt": "{file:./docs/p.txt}"}, "build": {"prompt": "Own."}},
        "command": {"run": {"template": "Run $1."}},
    }
    plugin = import_project(project, {"opencode.json": json.dumps(config), "docs/p.txt": "Search.\n"})
    assert {each.name: each.body for each in plugin.components} == {"scout": "Search.\n", "run": "Run $0.\n"}


def test_vscode_files_become_commands_and_servers(project):
    server = {"command": "${workspaceFolder}/db", "env": {"A": "${input:api-key}", "B": "${env:B}"}}
    files = {
        ".vscode/mcp.json": json.dumps({"servers": {"db": server}}),
        ".github/prompts/go.prompt.md": create_markdown("Go.", description="Goes.", tools=["search"]),
    }
    plugin = import_project(project, files)
    assert get_components(plugin, Kind.COMMAND) == {"go": ({"description": "Goes."}, "Go.")}
    assert plugin.servers[0].fields["command"] == "${CLAUDE_PROJECT_DIR}/db"
    assert plugin.servers[0].fields["env"] == {"A": "${API_KEY}", "B": "${B}"}


def test_rulesync_project(project):
    sources = [{"source": "acme/kit@v1:skills", "skills": ["pdf"]}, {"source": "file:///etc", "transport": "git"}]
    files = {
        "rulesync.jsonc": json.dumps({"targets": ["claudecode", "codexcli", "unknown"], "sources": sources}),
        "CLAUDE.md": "Generated.\n",
        ".rulesync/rules/root.md": create_markdown("Root.", root=True, targets=["*"], globs=["**/*"]),
        ".rulesync/rules/ts.md": create_markdown("Types.", targets=["claudecode"], globs=["*.ts"]),
        ".rulesync/rules/api.md": create_markdown("API.", agentsmd={"subprojectPath": "packages/api"}),
        ".rulesync/rules/other.md": create_markdown("Other.", targets=["unknown"]),
        ".rulesync/subagents/a.md": create_markdown("A.", name="a", description="D.", claudecode={"tools": ["Read"]}),
        ".rulesync/hooks.json": json.dumps({"version": 1, "hooks": {"beforeSubmitPrompt": [{"command": "./a.sh"}]}}),
        ".rulesync/permissions.jsonc": json.dumps({"permission": {"bash": {"rm *": "deny"}, "webfetch": {"*": "ask"}}}),
        ".rulesync/mcp.jsonc": json.dumps({"mcpServers": {"db": {"command": "db", "targets": ["cursor"]}}}),
    }
    plugin = import_project(project, files)
    assert get_components(plugin, Kind.RULE) == {
        "api": ({"directory": "packages/api"}, "API."),
        "root": ({}, "Root."),
        "ts": ({"targets": ["claude"], "paths": ["*.ts"]}, "Types."),
    }
    assert plugin.get_components(Kind.AGENT)[0].fields["tools"] == ["Read"]
    assert (plugin.hooks[0].event, plugin.servers[0].fields["targets"]) == ("UserPromptSubmit", ["cursor"])
    assert plugin.permissions.data == {"deny": ["Bash(rm *)"], "ask": ["WebFetch"]}
    remote = {"source": "https://github.com/acme/kit.git", "ref": "v1", "path": "skills/pdf"}
    plugins = {"my-project": {"source": "./canonical"}, "pdf": remote}
    assert read_manifest(project) == {"targets": ["claude", "codex"], "plugins": plugins}


def test_ruler_project(project):
    files = {
        ".ruler/ruler.toml": 'nested = true\n[mcp_servers.db]\ncommand = "db"\n',
        ".ruler/AGENTS.md": "Root.\n",
        ".ruler/more/style.md": "Style.\n",
        "api/.ruler/AGENTS.md": "API.\n",
    }
    plugin = import_project(project, files)
    expected = {"api": ({"directory": "api"}, "API."), "instructions": ({}, "Root."), "more-style": ({}, "Style.")}
    assert (get_components(plugin, Kind.RULE), plugin.servers[0].name) == (expected, "db")


def test_apm_project(project):
    servers = ["io.example/registered", {"name": "docs", "transport": "http", "url": "https://example.com/mcp"}]
    files = {
        "apm.yml": json.dumps({"name": "app", "dependencies": {"apm": ["acme/all/plugins/kit"], "mcp": servers}}),
        "apm.lock.yaml": "dependencies:\n- {repo_url: acme/all, virtual_path: plugins/kit, resolved_commit: abc1234}\n",
        ".apm/instructions/ts.instructions.md": create_markdown("Types.", applyTo="**/*.ts"),
        ".apm/prompts/go.prompt.md": "Go.\n",
        **create_skill(".apm/skills/pdf"),
    }
    plugin = import_project(project, files)
    assert [each.name for each in (plugin, *plugin.all_components)] == ["app", "pdf", "go", "ts", "docs"]
    remote = {"source": "https://github.com/acme/all.git", "ref": "abc1234", "path": "plugins/kit"}
    assert read_manifest(project)["plugins"]["kit"] == remote


def test_ai_rulez_project(project):
    files = {
        ".ai-rulez/config.toml": '[[mcp_servers]]\nname = "db"\ncommand = "db"\n[[hooks]]\nevent = "Stop"\n'
        '[[hooks.hooks]]\ncommand = "make"\n'
        '[[installed_skills]]\nname = "pdf"\nsource = "acme/kit"\nversion = "^1.2"\n',
        ".ai-rulez/rules/a.md": create_markdown("A.", priority="high", targets=["CLAUDE.md", ".cursor/rules/*"]),
        ".ai-rulez/domains/web/context/a.md": create_markdown("B.", globs=["web/**"]),
    }
    plugin = import_project(project, files)
    expected = {"a": ({"targets": ["claude", "cursor"]}, "A."), "a-2": ({"paths": ["web/**"]}, "B.")}
    assert get_components(plugin, Kind.RULE) == expected
    assert (plugin.hooks[0].fields["command"], plugin.servers[0].name) == ("make", "db")
    assert read_manifest(project)["plugins"]["pdf"]["version"] == "^1.2"


@pytest.mark.parametrize("entry", [{}, {"skillPath": "skills/pdf/SKILL.md"}])
def test_locked_skill_is_installed_from_its_source_once(project, tmp_path, entry):
    upstream = write_tree(
        tmp_path / "acme/skills.git", create_skill("skills/pdf", "Remote.") | create_skill("skills/b")
    )
    for args in (["init"], ["add", "-A"], ["commit", "-m", "Add"]):
        git(*args, cwd=upstream)
    git("config", "--global", f"url.{tmp_path.as_uri()}/.insteadOf", "https://github.com/", cwd=upstream)
    lock = {"skills": {"pdf": {"source": "acme/skills", "sourceType": "github", **entry}}}
    files = {"skills-lock.json": json.dumps(lock), "AGENTS.md": "Root.\n", **create_skill(".agents/skills/pdf")}
    assert not import_project(project, files).get_components(Kind.SKILL)
    adopt_project(project)
    assert ["Remote." in skill.value for skill in list_loaded_items(project, "codex", Category.SKILLS)] == [True]
    run_json(project, "sync", "--check")


@pytest.mark.parametrize(
    "files",
    [
        {
            ".rulesync/mcp.json": json.dumps(
                {
                    "mcpServers": {
                        "db": {"command": "db", "enabledTools": ["query"]},
                        "off": {"command": "off", "disabled": True},
                        "other": {"command": "other", "targets": ["unknown"]},
                    }
                }
            )
        },
        {"apm.yml": "name: app\ndependencies: {mcp: [{name: db, command: db, tools: [query]}]}\n", ".apm/README": ""},
        {
            ".ai-rulez/config.yaml": "mcp_servers: [{name: db, command: db, tools: [query]}]\n"
            "hooks: [{event: Stop, targets: [unknown], hooks: [{command: make}]}]\n",
            ".ai-rulez/rules/a.md": create_markdown("A.", targets=["unknown"]),
        },
    ],
    ids=["rulesync", "apm", "ai-rulez"],
)
def test_import_enables_nothing_that_was_disabled_or_filtered(project, files):
    (server,) = import_project(project, files).all_components
    assert (server.name, server.fields["allowedTools"]) == ("db", ["query"])


def test_ignored_output_of_another_tool_is_named_as_the_obstacle(project):
    git("init", cwd=project)
    import_project(project, {".ruler/AGENTS.md": "Root.\n", ".gitignore": "CLAUDE.md\n", "CLAUDE.md": "Root.\n"})
    (finding,) = run_json(project, "adopt", "--yes", "--target", "claude", status=1)["findings"]
    assert finding["rule"] == "original-in-place"
    assert "delete it" in finding["help"]
    (project / "CLAUDE.md").unlink()
    run_json(project, "adopt", "--yes", "--target", "claude")
