"""A marketplace, its plugins' manifests and its READMEs use the same names, in the client's format."""

import json

import pytest

from support import portkit, write_tree


@pytest.fixture
def dist(tmp_path):
    index = {"name": "my_market.org", "owner": {"name": "Ann"}, "renames": {"old": "demo_tools.js"}}
    index["plugins"] = [{"name": "demo_tools.js", "source": "./plugin"}]
    files = {".claude-plugin/marketplace.json": json.dumps(index), "plugin/commands/sow.md": "Sow.\n"}
    write_tree(tmp_path, files)
    assert portkit("build", cwd=tmp_path).exit_code == 0
    return tmp_path / "dist"


@pytest.mark.parametrize(
    ("target", "index", "manifest", "installed"),
    [
        ("claude", ".claude-plugin", ".claude-plugin", "demo_tools.js@my_market.org"),
        ("codex", ".agents/plugins", ".codex-plugin", "demo_tools-js@my_market-org"),
        ("copilot", ".github/plugin", "", "demo-tools.js@my-market.org"),
    ],
)
def test_index_manifest_and_readme_use_client_names(dist, target, index, manifest, installed):
    bundle = dist / target / "plugins/demo_tools.js"
    listed = json.loads((dist / target / index / "marketplace.json").read_text())
    assert f"{listed['plugins'][0]['name']}@{listed['name']}" == installed
    assert json.loads((bundle / manifest / "plugin.json").read_text())["name"] == listed["plugins"][0]["name"]
    assert installed in (bundle / "PLUGIN.md").read_text()
    assert installed in (dist / target / "README.md").read_text()


def test_claude_index_preserves_renames(dist):
    listed = json.loads((dist / "claude/.claude-plugin/marketplace.json").read_text())
    assert listed["renames"] == {"old": "demo_tools.js"}


@pytest.mark.parametrize(("target", "paths"), [("cursor", ["plugins/b/agents/scout.md"]), ("copilot", [])])
def test_duplicate_agent_name_across_plugins_is_reported(tmp_path, target, paths):
    files = {f"plugins/{name}/agents/scout.md": "---\ndescription: Looks.\n---\nLook.\n" for name in "ab"}
    write_tree(tmp_path, files | {"marketplace.yaml": "name: demo\nplugins: [a, b]\n"})
    result = portkit("build", "--target", target, "--format", "json", cwd=tmp_path)
    assert result.exit_code == 0, result.stdout
    findings = json.loads(result.stdout)["findings"]
    assert [finding["path"] for finding in findings if finding["rule"] == "weakened"] == paths


@pytest.mark.parametrize(
    ("target", "index", "manifest"),
    [
        ("claude", ".claude-plugin", ".claude-plugin"),
        ("codex", ".agents/plugins", ".codex-plugin"),
        ("copilot", ".github/plugin", ""),
        ("cursor", ".cursor-plugin", ".cursor-plugin"),
    ],
)
def test_index_uses_overridden_name(tmp_path, target, index, manifest):
    write_tree(tmp_path, {"plugin.yaml": f"name: demo\nversion: 1.0.0\noverrides: {{{target}: {{name: renamed}}}}\n"})
    assert portkit("build", "--target", target, cwd=tmp_path).exit_code == 0
    (entry,) = json.loads((tmp_path / "dist" / target / index / "marketplace.json").read_text())["plugins"]
    bundle = tmp_path / "dist" / target / "plugins/demo"
    assert entry["name"] == json.loads((bundle / manifest / "plugin.json").read_text())["name"] == "renamed"
    assert "demo@" not in (bundle / "PLUGIN.md").read_text()
