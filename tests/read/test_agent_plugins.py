"""Agent Plugins 1.0 packages and Copilot CLI plugins."""

import json

import pytest

ROOT = "${CLAUDE_PLUGIN_ROOT}"
SKILL = "---\ndescription: A skill.\n---\nText.\n"


def make_package(directory="", **fields):
    manifest = {"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json", "name": "demo"}
    return {f"{directory}plugin.json": json.dumps(manifest | fields)}


def make_marketplace(index_path=".github/plugin/marketplace.json", **composition):
    index = {"name": "shop", "plugins": [{"name": "demo", "source": "./plugins/demo"}]}
    extensions = {"com.github.awesome-copilot": composition}
    return {index_path: json.dumps(index)} | make_package("plugins/demo/", extensions=extensions)


@pytest.mark.parametrize(
    ("server", "expected"),
    [
        ({"command": "./bin/run"}, {"command": f"{ROOT}/bin/run", "cwd": ROOT}),
        ({"command": "node", "args": ["main.js"]}, {"command": "node", "args": [f"{ROOT}/main.js"]}),
        ({"command": "main.js"}, {"command": "main.js"}),
        ({"command": "sh", "args": ["run"], "cwd": "./bin"}, {"args": [f"{ROOT}/bin/run"], "cwd": f"{ROOT}/bin"}),
        ({"command": "db", "args": ["${PLUGIN_DATA}/db"]}, {"args": ["${CLAUDE_PLUGIN_DATA}/db"]}),
    ],
)
def test_server_paths_are_relative_to_the_plugin(read_files, server, expected):
    files = {"mcp.json": json.dumps({"mcpServers": {"s": server}}), "bin/run": "", "main.js": ""}
    fields = read_files(make_package() | files).components["server s"].fields
    assert {key: fields[key] for key in expected} == expected
    assert fields["env"] == {"PLUGIN_ROOT": ROOT, "PLUGIN_DATA": "${CLAUDE_PLUGIN_DATA}"}


def test_client_directory_is_read(read_files):
    hooks = {"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "${PLUGIN_ROOT}/guard.sh"}]}}
    files = {
        "agents/a.agent.md": "Namespaced.\n",
        "commands/c.md": "Text.\n",
        "rules/r.instructions.md": "---\napplyTo: '*.py'\n---\nText.\n",
        "hooks/hooks.json": json.dumps(hooks),
        "lsp.json": json.dumps({"lspServers": {"go": {"command": "gopls", "fileExtensions": {".go": "go"}}}}),
    }
    files = {f"com.github.copilot/{path}": text for path, text in files.items()} | {"agents/a.agent.md": "Root.\n"}
    result = read_files(make_package() | files)
    assert list(result.components) == ["agent a", "command c", "rule r", "hook preToolUse guard.sh"]
    assert result.components["agent a"].body == "Namespaced.\n"
    assert result.plugin.hooks[0].fields["command"] == f"{ROOT}/guard.sh"
    assert json.loads(result.plugin.files[".lsp.json"].data)["go"]["extensionToLanguage"] == {".go": "go"}


def test_extension_data_is_kept_or_reported(read_files):
    result = read_files(make_package(extensions={"com.github.copilot": {"logo": "a.png"}, "org.example": {"a": 1}}))
    assert result.plugin.get_overrides("copilot") == {"logo": "a.png"} and "left-out" in result.rules


@pytest.mark.parametrize("index_path", [".github/plugin/marketplace.json", ".claude-plugin/marketplace.json"])
def test_package_is_composed_from_marketplace_files(read_files, index_path):
    files = {"agents/a.agent.md": "Text.\n", "agents/unlisted.agent.md": "Text.\n", "skills/s/SKILL.md": SKILL}
    files |= {"skills/s/notes.md": "", "skills/unlisted/SKILL.md": SKILL, "extensions/demo/extension.mjs": ""}
    result = read_files(make_marketplace(index_path, agents=["./agents/a.md"], skills=["./skills/s/"]) | files)
    assert list(result.components) == ["agent a", "skill s"]
    assert list(result.plugin.files) == ["extensions/demo/extension.mjs", "skills/s/notes.md"]


@pytest.mark.parametrize("path", ["./agents/absent.md", "../outside.md", "/etc/hostname"])
def test_unresolved_composed_path_is_reported(read_files, root, path):
    (root.parent / "outside.md").write_text("Text.\n")
    result = read_files(make_marketplace(agents=[path]))
    assert (result.rules, result.components) == (["dead-path"], {})


@pytest.mark.parametrize(
    ("tools", "expected", "is_kept_for_copilot"),
    [
        ("[read, edit]", ["Read", "Edit", "Write"], False),
        ("[Search, SHELL, github/*]", ["Grep", "Glob", "Bash", "mcp__github__*"], False),
        ("[edit/editFiles, runCommands, web/fetch]", ["Edit", "Write", "Bash", "WebFetch"], True),
        ("[read/problems, vscode/memory, unknown]", [], True),
    ],
)
def test_agent_tool_aliases_are_expanded(read_files, tools, expected, is_kept_for_copilot):
    files = {"plugin.json": '{"name": "demo"}', "agents/a.agent.md": f"---\ntools: {tools}\n---\nText.\n"}
    agent = read_files(files).components["agent a"]
    assert (agent.fields["tools"], "tools" in agent.get_overrides("copilot")) == (expected, is_kept_for_copilot)


def test_agent_with_a_title_is_named_after_its_file(read_files):
    files = {"plugin.json": '{"name": "demo"}', "agents/ci.agent.md": "---\nname: CI/CD Expert\n---\nText.\n"}
    assert read_files(files).components["agent ci"].get_overrides("copilot") == {"displayName": "CI/CD Expert"}
