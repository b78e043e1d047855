"""A client that has an adapter.yaml and no Python is built, installed and uninstalled by the command line."""

import json
import subprocess
import sys
import tomllib

import pytest
import yaml

from render.helpers import FIXTURES, make_component
from support import read_tree, write_tree

# The command line lists its targets when it is imported, so each run is a new process.
LAUNCHER = f"""
import pathlib, runpy
from portkit import resources
resources.ADAPTER_SEARCH_PATH.append(pathlib.Path({str(FIXTURES / "adapters")!r}))
runpy.run_module("portkit", run_name="__main__")
"""
SERVERS = {
    "db": {"command": "serve", "args": ["--user", "${DB_USER}"]},
    "docs": {"url": "https://example.com/mcp"},
    "feed": {"type": "sse", "url": "https://example.com/sse"},
}
SOURCE = {
    "plugin.yaml": "name: demo\nversion: 1.0.0\ndescription: A demo.\n",
    "agents/a.md": make_component(name="Reviewer", tools="Read, Grep, mcp__db__query", maxTurns=3),
    "skills/pdf/SKILL.md": make_component(),
    "commands/git/commit.md": make_component("Commit $ARGUMENTS.\n", **{"argument-hint": "message"}),
    "rules/python.md": make_component(paths=["*.py"]),
    "mcp.yaml": json.dumps(SERVERS),
    "hooks.yaml": "PreToolUse: [{hooks: [{type: command, command: 'true'}]}]\n",
}


@pytest.fixture
def project(tmp_path):
    write_tree(tmp_path / "source", SOURCE)
    return write_tree(tmp_path / "project", {".git/HEAD": "", ".acme/config.json": '{"theme": "dark"}\n'})


def run_portkit(project, *arguments):
    process = subprocess.run([sys.executable, "-c", LAUNCHER, *arguments], cwd=project, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout + process.stderr


def assert_components_are_translated(directory, servers_file):
    def read_frontmatter(path):
        return yaml.safe_load((directory / path).read_text().split("---\n")[1])

    assert read_frontmatter("personas/reviewer.persona.md") == {
        "id": "reviewer",
        "summary": "Works.",
        "turn_limit": 3,
        "allowed": ["open", "search", "db.query"],
        "kind": "worker",
    }
    assert read_frontmatter("skills/pdf/SKILL.md") == {"name": "pdf", "description": "Works."}
    assert read_frontmatter("guidelines/python.md") == {"load": "on-match", "summary": "Works.", "match": ["**/*.py"]}
    command = tomllib.loads((directory / "prompts/git/commit.toml").read_text())
    assert command == {"summary": "Works.", "usage": "message", "text": "Commit %INPUT%.\n"}
    assert json.loads((directory / servers_file).read_text())["toolServers"] == {
        "db": {"kind": "process", "program": "serve", "argv": ["--user", "{{env.DB_USER}}"]},
        "docs": {"kind": "web", "endpoint": "https://example.com/mcp"},
    }


def test_build_writes_bundle_and_reports_guard(project):
    report = run_portkit(project, "build", "../source", "--target", "acme", "--format", "json")
    bundle = project / "dist/acme/plugins/demo"
    assert_components_are_translated(bundle, "servers.json")
    assert json.loads((bundle / "acme-plugin.json").read_text())["version"] == "1.0.0"
    assert "lost-restriction" in report


def test_uninstall_reverts_install(project):
    original_files = read_tree(project)
    run_portkit(project, "install", "acme", "--from", "../source", "--yes")
    assert_components_are_translated(project / ".acme", "config.json")
    run_portkit(project, "uninstall", "acme")
    assert read_tree(project) == original_files
