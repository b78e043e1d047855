"""What Kilo needs beyond OpenCode's output."""

import json

import pytest

from render.helpers import make_component
from support import portkit, write_tree

SERVERS = {
    "local": {"command": "serve", "env": {"TOKEN": "${TOKEN}"}},
    "remote": {"type": "http", "url": "https://example.test/mcp", "headers": {"Authorization": "Bearer ${TOKEN}"}},
}


@pytest.fixture
def install(tmp_path):
    def install_files(files, *options):
        project = write_tree(tmp_path / "project", {"README.md": ""})
        source = write_tree(tmp_path / "demo", {"plugin.yaml": "name: demo\ndescription: A demo\n", **files})
        result = portkit("install", "kilo", "--from", source, "--yes", "--format", "json", *options, cwd=project)
        assert result.exit_code == 0, result.output
        return project, {finding["rule"] for finding in json.loads(result.stdout)["findings"]}

    return install_files


def test_project_settings_have_no_reference_that_would_invalidate_them(install):
    project, rules = install({"mcp.yaml": json.dumps(SERVERS)})
    text = (project / ".kilo/kilo.json").read_text()
    assert "{env:" not in text
    assert {name: server["command"][0] for name, server in json.loads(text)["mcp"].items()} == {"local": "python3"}
    assert "dropped" in rules


def test_user_scope_expands_variables_and_creates_no_global_config(install, temporary_home):
    """A global config with any setting would make Kilo's first start allow every shell command."""
    install({"mcp.yaml": json.dumps(SERVERS)}, "--scope", "user")
    servers = json.loads((temporary_home / ".kilo/kilo.json").read_text())["mcp"]
    assert servers["remote"]["headers"] == {"Authorization": "Bearer {env:TOKEN}"}
    assert not (temporary_home / ".config/kilo").exists()


def test_reference_in_a_body_stays_text(install):
    paths = ("agents/a.md", "commands/c.md", "skills/s/SKILL.md", "rules/r.md")
    project, _ = install(dict.fromkeys(paths, make_component("Write {env:HOME}, {file:.env} or ${env:PATH}.\n")))
    for path in (*paths[:3], "rules/demo.md"):
        assert "{\u200benv:HOME}, {\u200bfile:.env} or ${env:PATH}" in (project / ".kilo" / path).read_text()
