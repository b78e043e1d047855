"""Pi's syntax in a server's values and in a prompt template, in both directions."""

import json

from portkit import api
from portkit.importing import import_source
from portkit.model import Kind
from support import write_tree

SERVERS = {
    "local": {"command": "run", "env": {"BANG": "!touch x", "PRICE": "$USD 5$"}},
    "remote": {"type": "http", "url": "https://example.com", "headers": {"A": "!touch x", "B": "$a ${TOKEN}"}},
}


def import_plugin(path, output_directory):
    result = import_source(path, output_directory)
    assert result.written, result.report.findings
    return api.load(output_directory)[0].plugins[0]


def test_literal_values_are_escaped_and_recovered(tmp_path):
    files = {
        "plugin.yaml": "name: kit\nversion: 1.0.0\ndescription: D\n",
        ".mcp.json": json.dumps({"mcpServers": SERVERS}),
    }
    assert api.build(write_tree(tmp_path / "source", files), out=tmp_path / "dist", targets=["pi"]).written
    bundle = tmp_path / "dist/pi/plugins/kit"
    native = json.loads((bundle / "pi-mcp.json").read_text())["mcpServers"]
    assert native["local"]["env"] == {"BANG": "$!touch x", "PRICE": "$$USD 5$$"}
    assert native["remote"]["headers"] == {"A": "$!touch x", "B": "$$a ${TOKEN}"}
    local, remote = import_plugin(bundle, tmp_path / "imported").servers
    assert (local.fields["env"], remote.fields["headers"]) == (SERVERS["local"]["env"], SERVERS["remote"]["headers"])


def test_import_translates_native_project(tmp_path):
    servers = {"bare": {"command": "run", "env": {"A": "$TOKEN"}}, "computed": {"command": "run", "env": {"A": "!id"}}}
    files = {
        ".pi/prompts/fix.md": "---\ndescription: Fixes.\n---\nFix $1 after $2, given $@.\n",
        ".pi/mcp.json": json.dumps({"mcpServers": servers}),
        ".pi/extensions/guard.ts": "export default () => {}\n",
    }
    plugin = import_plugin(write_tree(tmp_path / "project", files), tmp_path / "imported")
    assert [command.body for command in plugin.get_components(Kind.COMMAND)] == ["Fix $0 after $1, given $ARGUMENTS.\n"]
    bare, computed = plugin.servers
    assert bare.fields["env"] == {"A": "${TOKEN}"}
    assert ("env" in computed.fields, computed.get_overrides("pi")) == (False, {"env": {"A": "!id"}})
    assert not plugin.files
