"""Codex gives web search to every agent, and hides it from hooks."""

import json

import pytest

from support import write_tree


def create_agent_plugin(directory, tools):
    agent = f"---\nname: scout\ndescription: Reads\ntools: {tools}\n---\nRead.\n"
    return write_tree(directory, {"plugin.yaml": "name: demo\n", "agents/scout.md": agent})


@pytest.mark.parametrize(("tools", "status"), [("Read", 1), ("Read, WebSearch", 0)])
def test_third_party_agent_that_keeps_web_search_needs_consent(run, tmp_path, tools, status):
    source = create_agent_plugin(tmp_path / "demo", tools)
    result = json.loads(run("install", "codex", "--from", source, "--format", "json", status=status))
    rules = {finding["rule"] for finding in result["findings"]}
    assert ({"consent", "unlisted-tool"} <= rules) == bool(status)


def test_project_agent_that_keeps_web_search_is_only_reported(run, project):
    create_agent_plugin(project / "canonical", "Read")
    result = json.loads(run("install", "codex", "--format", "json"))
    assert "unlisted-tool" in {finding["rule"] for finding in result["findings"]}
