"""A client that is defined by an adapter.yaml alone can be imported, from a bundle and from a project."""

import json
import subprocess
import sys

import pytest

from portkit import api
from support import REPOSITORY, read_tree, write_tree

# A subprocess keeps the extra adapter out of this process's caches.
LAUNCHER = """
import pathlib, sys
from portkit import resources
resources.ADAPTER_SEARCH_PATH.append(pathlib.Path(sys.argv.pop(1)))
from portkit.cli.main import portkit
portkit()
"""
SERVERS = {
    "db": {"type": "stdio", "command": "db-server", "args": ["--fast"], "env": {"DB_URL": "${DB_URL}"}},
    "web": {"type": "http", "url": "https://example.test/mcp", "headers": {"Authorization": "Bearer ${TOKEN}"}},
}
SOURCE = {
    "plugin.yaml": "name: sample\nversion: 1.2.0\ndescription: A sample.\n",
    "agents/reviewer.md": "---\ndescription: Reviews.\nmaxTurns: 3\ntools: Read, Grep, mcp__db__query\n---\nReview.\n",
    "skills/pdf/SKILL.md": "---\ndescription: Reads PDF files.\n---\nRead.\n",
    "skills/pdf/notes.txt": "Notes.\n",
    "commands/git/fix.md": "---\ndescription: Fixes.\nargument-hint: '[id]'\n---\nFix $ARGUMENTS, not %INPUT%.\n",
    "rules/style.md": "---\ndescription: Style.\n---\nBe brief.\n",
    "rules/python.md": "---\ndescription: Python.\npaths: ['**/*.py']\n---\nAdd types.\n",
    "mcp.yaml": json.dumps(SERVERS),
}


@pytest.fixture
def run_portkit(tmp_path):
    def run_command(*args):
        command = [sys.executable, "-c", LAUNCHER, REPOSITORY / "tests/fixtures/adapters", *args]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr

    return run_command


def load_components(path):
    (plugin,) = api.load(path)[0].plugins
    return {
        (each.kind, each.name): ({**each.fields, "name": None}, getattr(each, "body", None))
        for each in plugin.all_components
    }


def test_import_recovers_source_from_bundle(run_portkit, tmp_path):
    on_demand_rules = {
        "rules/sql.md": "---\ndescription: SQL.\nactivation: requested\n---\nSee ${CLAUDE_PLUGIN_ROOT}/skills.\n",
        "rules/release.md": "---\ndescription: Release.\nactivation: manual\n---\nTag it.\n",
    }
    write_tree(tmp_path / "source", SOURCE | on_demand_rules)
    run_portkit("build", "source", "--target", "acme", "--out", "first")
    run_portkit("import", "first/acme", "--out", "imported")
    assert load_components(tmp_path / "imported") == load_components(tmp_path / "source")
    run_portkit("build", "imported", "--target", "acme", "--out", "second")
    assert read_tree(tmp_path / "second") == read_tree(tmp_path / "first")


def test_import_reads_handwritten_project(run_portkit, tmp_path):
    servers = {
        "db": {
            "kind": "process",
            "program": "db-server",
            "argv": ["--fast"],
            "environment": {"DB_URL": "{{env.DB_URL}}"},
        },
        "web": {
            "kind": "web",
            "endpoint": "https://example.test/mcp",
            "headers": {"Authorization": "Bearer {{env.TOKEN}}"},
        },
    }
    agent = "---\nkind: worker\nsummary: Reviews.\nturn_limit: 3\nallowed: [open, search, db.query]\n---\nReview.\n"
    files = {
        "personas/reviewer.persona.md": agent,
        "skills/pdf/SKILL.md": SOURCE["skills/pdf/SKILL.md"],
        "skills/pdf/notes.txt": "Notes.\n",
        "prompts/git/fix.toml": 'summary = "Fixes."\nusage = "[id]"\ntext = "Fix %INPUT%, not %\u200bINPUT%.\\n"',
        "guidelines/style.md": "---\nload: always\nsummary: Style.\n---\nBe brief.\n",
        "guidelines/python.md": "---\nload: on-match\nsummary: Python.\nmatch: '**/*.py'\n---\nAdd types.\n",
        "config.json": json.dumps({"toolServers": servers}),
    }
    write_tree(tmp_path / "project/.acme", files)
    run_portkit("import", "project", "--out", "imported")
    assert load_components(tmp_path / "imported") == load_components(write_tree(tmp_path / "source", SOURCE))
    assert (tmp_path / "imported/skills/pdf/notes.txt").read_text() == "Notes.\n"
