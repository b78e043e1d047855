"""The agent-plugins target, against the specification's own schemas and the rules that its text adds."""

import json
import os
import re
import subprocess

import jsonschema
import pytest

from portkit import api
from portkit.model import Kind
from portkit.render.output import SupportLevel
from portkit.resources import BUILTIN_PLUGIN
from render.helpers import FIXTURES, make_component, read_text
from support import portkit, write_tree

TARGET = "agent-plugins"
ROOT = "${CLAUDE_PLUGIN_ROOT}"
SCRIPT = '#!/bin/sh\necho "$PWD" "$@" "$KEY"\n'


def validate_document(name, text):
    document = json.loads(text)
    jsonschema.validate(document, json.loads((FIXTURES / f"agent-plugins-1.0.0/{name}.schema.json").read_text()))
    return document


@pytest.mark.parametrize("source", [BUILTIN_PLUGIN, FIXTURES / "sample-plugin"])
def test_bundle_matches_schemas(source, tmp_path):
    assert api.build(source, targets=[TARGET], out=tmp_path).written
    (bundle,) = (tmp_path / TARGET / "plugins").iterdir()
    validate_document("plugin", (bundle / "plugin.json").read_text())
    if source != BUILTIN_PLUGIN:
        assert len(validate_document("mcp", (bundle / "mcp.json").read_text())["mcpServers"]) == 2


@pytest.mark.parametrize("name", ["kit", "kit_2.x", "a" * 64])
def test_manifest_matches_schema_for_any_name(render_files, name):
    manifest = f"name: {name}\nversion: 1.0.0\ncategory: tools\nauthor: {{name: A, url: 'https://example.com'}}\n"
    output, _ = render_files(TARGET, {"plugin.yaml": manifest})
    assert validate_document("plugin", output.files["plugin.json"].data)["author"]["name"] == "A"


@pytest.mark.parametrize(
    ("server", "expected"),
    [
        ({"command": f"{ROOT}/run.sh", "args": [f"{ROOT}/a"]}, "{root} {root}/a"),
        ({"command": "sh", "args": [f"{ROOT}/run.sh"], "env": {"KEY": "${TOKEN}"}}, "{root} value"),
        ({"command": "/bin/sh", "args": [f"{ROOT}/run.sh", "${UNSET:-x}"]}, "{root} x"),
        ({"command": "/bin/sh", "args": [f"{ROOT}/run.sh"]}, "{root}"),
        ({"command": f"{ROOT}/run.sh", "cwd": "/"}, "/"),
        ({"command": f"{ROOT}/run.sh", "args": ["${TOKEN}"], "env": {"PLUGIN_ROOT": ROOT}}, "{root} value"),
    ],
)
def test_local_server_starts_as_specified(render_files, tmp_path, server, expected):
    output, _ = render_files(TARGET, {"mcp.yaml": json.dumps({"s": server}), "run.sh": SCRIPT})
    entry = validate_document("mcp", read_text(output, "mcp.json"))["mcpServers"]["s"]
    assert re.fullmatch(r"[^/$]+|\./[^$]+", entry["command"])
    root = str(tmp_path / "demo")
    expanded = json.loads(json.dumps(entry).replace("${PLUGIN_ROOT}", root))
    environment = {"PATH": os.defpath, "TOKEN": "value", "PLUGIN_ROOT": root, **expanded.get("env", {})}
    command = [entry["command"], *expanded.get("args", ())]
    stdout = subprocess.check_output(command, cwd=expanded.get("cwd", root), env=environment, text=True)
    assert stdout.split() == expected.format(root=root).split()


@pytest.mark.parametrize(
    ("url", "is_valid"),
    [
        ("https://example.com/mcp", True),
        ("http://localhost:3000", True),
        ("http://[::1]/mcp", True),
        ("http://example.com/mcp", False),
        ("https://example.com/mcp#a", False),
        ("https://${HOST}/mcp", False),
    ],
)
def test_server_with_invalid_url_is_dropped(render_files, url, is_valid):
    output, _ = render_files(TARGET, {"mcp.yaml": json.dumps({"s": {"type": "http", "url": url}})})
    assert (output.fates[Kind.SERVER, "s"] is not SupportLevel.DROPPED) is is_valid


def test_authored_package_is_read_with_its_extension_directory(tmp_path):
    manifest = {"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json", "name": "demo"}
    files = {"plugin.json": json.dumps(manifest), "com.github.copilot/agents/a.agent.md": make_component()}
    source, report = api.load(write_tree(tmp_path, files))
    assert (source.layout_id, len(source.plugins[0].get_components(Kind.AGENT))) == ("copilot", 1)
    assert "layout-selected" not in [finding.rule.id for finding in report.findings]


@pytest.mark.parametrize(
    ("arguments", "manifest", "exit_code"),
    [([], "", 0), (["--target", TARGET], "", 1), ([], f"targets: [claude, {TARGET}]", 1)],
)
def test_lost_guard_fails_strict_build_only_if_target_is_named(tmp_path, arguments, manifest, exit_code):
    files = {
        "plugin.yaml": f"name: demo\nversion: 1.0.0\ndescription: A demo.\n{manifest}",
        "hooks.yaml": "PreToolUse: [{matcher: Edit, hooks: [{command: exit 2}]}]",
    }
    result = portkit("build", "--strict", "--format", "json", *arguments, cwd=write_tree(tmp_path, files))
    assert result.exit_code == exit_code
    assert "lost-restriction" in [each["rule"] for each in json.loads(result.stdout)["findings"]]
