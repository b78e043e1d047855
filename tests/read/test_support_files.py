import json

import pytest

from portkit import api
from support import write_tree

PLUGIN = {
    "plugin.yaml": "name: sample\nversion: 1.0.0\ndescription: D\n",
    "skills/s/SKILL.md": "---\ndescription: D\ndisable-model-invocation: true\n---\nS\n",
}


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("package.json", '{"name": {{name}} }'),
        ("package.json", "[]"),
        ("package.json", b"\xff\xfe{\x00}\x00"),
        ("skills/s/agents/openai.yaml", "policy: [\n"),
        ("skills/s/agents/openai.yaml", "- a list\n"),
    ],
)
def test_unparsable_merged_file_warns_and_still_builds(tmp_path, path, content):
    source = write_tree(tmp_path / "source", PLUGIN | {path: content})
    assert "unparsable-file" in [finding.rule.id for finding in api.validate(source).findings]
    assert api.build(source, out=tmp_path / "dist", targets=["codex", "opencode"]).written


def test_plugin_inherits_module_type_from_marketplace(read_files):
    files = {"marketplace.yaml": "name: m", "plugins/a/plugin.yaml": "name: a"}
    plugin = read_files(files | {"package.json": json.dumps({"name": "m", "type": "module"})}).plugin
    assert (plugin.parsed_files["package.json"].data, dict(plugin.files)) == ({"type": "module"}, {})


def test_plugin_ignores_package_json_outside_source(read_files):
    assert read_files(PLUGIN | {"../package.json": '{"type": "module"}'}).plugin.parsed_files == {}


def test_long_import_chain_is_a_limit_error(read_files):
    chain = {f"{index}.md": f"@{index + 1}.md\n" for index in range(100)}
    assert "limit" in read_files({"gemini-extension.json": '{"name": "s"}', "GEMINI.md": "@0.md\n", **chain}).rules
