"""A source that is installed into itself is never changed."""

import json

import pytest

from install.helpers import take_snapshot
from support import read_tree, write_tree

MANIFEST = {"plugin.yaml": "name: demo\nversion: 1.0.0\ndescription: A demo\n"}
SKILL = "---\nname: demo\ndescription: A skill\n---\nRun ${CLAUDE_PLUGIN_ROOT}/skills/demo/run.sh\n"
SERVERS = json.dumps({"mcpServers": {"db": {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"]}}})
AGENT = "---\nname: scout\ndescription: Looks\ntools: Read\n---\nLook.\n"


def prefix_paths(directory, files):
    return {f"{directory}/{name}": content for name, content in files.items()}


@pytest.mark.parametrize("options", [[], ["--force"]])
@pytest.mark.parametrize(
    ("target", "source", "files"),
    [
        ("claude", ".", MANIFEST | {".mcp.json": SERVERS, "server.py": ""}),
        ("copilot", ".", MANIFEST | {".mcp.json": SERVERS, "server.py": ""}),
        ("codex", ".", MANIFEST | {"rules/style.md": "Be brief.\n", "AGENTS.md": "Shipped with the plugin.\n"}),
        ("claude", ".", {".claude/agents/scout.md": AGENT}),
        ("claude", ".claude/skills/demo", {".claude/skills/demo/SKILL.md": SKILL}),
        ("cursor", ".cursor", prefix_paths(".cursor", MANIFEST | {"agents/scout.md": AGENT})),
        (
            "antigravity",
            ".agents/plugins/demo",
            prefix_paths(".agents/plugins/demo", MANIFEST | {"agents/a.md": AGENT}),
        ),
    ],
)
def test_install_rejects_change_to_its_source(run, project, target, source, files, options):
    before = take_snapshot(write_tree(project, files))
    assert "error[source-overwrite]" in run("install", target, "--from", source, "--yes", *options, status=1)
    assert take_snapshot(project) == before


def test_source_at_project_root_installs_beside_its_files(run, project):
    files = MANIFEST | {"agents/scout.md": AGENT, "mcp.yaml": "db: {command: db}\n"}
    before = take_snapshot(write_tree(project, files | {".claude/settings.json": "{}"}))
    run("install", "claude", "cursor", "--from", ".", "--yes")
    write_tree(project, {"mcp.yaml": "db: {command: other}\n"})
    run("update", "--yes")
    assert b"other" in read_tree(project)[".mcp.json"]
    write_tree(project, files)
    run("uninstall")
    assert take_snapshot(project) == before
