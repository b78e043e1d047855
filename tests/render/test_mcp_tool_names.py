"""The names of a plugin's own MCP tools are translated by lookup, not by a pass over all servers for each name."""

import json
from unittest.mock import Mock

from portkit import api
from portkit.render import names
from support import write_tree


def build_agent(directory, server_names, tools):
    files = {
        "plugin.yaml": "name: demo",
        "mcp.yaml": json.dumps({name: {"command": "serve"} for name in server_names}),
        "agents/a.md": f"---\ndescription: A\ntools: {', '.join(tools)}\n---\nText.\n",
    }
    assert api.build(write_tree(directory / "source", files), out=directory / "dist").written
    return (directory / "dist/claude/plugins/demo/agents/a.md").read_text()


def test_only_own_servers_get_plugin_prefix(tmp_path):
    agent = build_agent(tmp_path, ["db", "a__b"], ["mcp__db", "mcp__db2__x", "mcp__a__b__y", "mcp__plugin_demo_db__z"])
    expected = ["mcp__plugin_demo_db", "mcp__db2__x", "mcp__plugin_demo_a__b__y", "mcp__plugin_demo_db__z"]
    assert f"tools: {json.dumps(expected)}" in agent


def test_name_conversion_count_is_linear(tmp_path, monkeypatch):
    monkeypatch.setattr(names, "format_claude_server_name", spy := Mock(wraps=names.format_claude_server_name))
    server_names = [f"s{index}" for index in range(100)]
    build_agent(tmp_path, server_names, [f"mcp__{name}__tool" for name in server_names])
    assert 0 < spy.call_count < 50 * len(server_names)
