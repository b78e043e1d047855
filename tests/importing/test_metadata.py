"""`import` recovers a source from the metadata file or, for output of portkit 0.1.0, from the README."""

import json
from pathlib import Path

import pytest

from capabilities import BUNDLE_TARGETS, omit_unsupported_files
from portkit import api
from portkit.findings import FatalError
from portkit.importing import import_source
from portkit.model import Kind
from portkit.model.paths import METADATA_FILE
from support import read_tree, write_tree

# Each file has the output of 0.1.0 for source.json, as {path: text}, without the bridge's code.
FIXTURES = Path(__file__).parent / "bundles-0.1.0"
SOURCE = json.loads((FIXTURES / "source.json").read_bytes())
LEGACY_TARGETS = sorted({path.stem for path in FIXTURES.glob("*.json")} - {"source"})


def import_plugin(path, output_directory):
    result = import_source(path, output_directory)
    assert result.written, result.report.findings
    (plugin,) = api.load(output_directory)[0].plugins
    return plugin


def summarize_plugin(plugin):
    return {
        "manifest": {key: plugin.fields[key] for key in ("name", "version", "description", "requires")},
        "bodies": {component.path: component.body for component in plugin.components},
        "activations": {rule.name: rule.activation for rule in plugin.get_components(Kind.RULE)},
        "can edit": [agent.permissions.can_edit for agent in plugin.get_components(Kind.AGENT)],
        "hooks": [(hook.event, hook.matcher, hook.fields["command"]) for hook in plugin.hooks],
        "servers": {server.name: server.fields["command"] for server in plugin.servers},
        "files": list(plugin.files),
    }


def build_bundle(tmp_path, target, files):
    assert api.build(write_tree(tmp_path / "source", files), out=tmp_path / "dist", targets=[target]).written
    return tmp_path / "dist" / target / "plugins/sample"


@pytest.mark.parametrize("subdirectory", [".", "plugins/sample"])
@pytest.mark.parametrize("target", LEGACY_TARGETS)
def test_import_recovers_source_from_0_1_0_output(tmp_path, target, subdirectory):
    marketplace = write_tree(tmp_path / "old", json.loads((FIXTURES / f"{target}.json").read_bytes()))
    (expected,) = api.load(write_tree(tmp_path / "source", SOURCE))[0].plugins
    imported = import_plugin(marketplace / subdirectory, tmp_path / "imported")
    assert summarize_plugin(imported) == summarize_plugin(expected)


@pytest.mark.parametrize("target", BUNDLE_TARGETS)
def test_import_does_not_depend_on_readme_text(tmp_path, target):
    manifest = "name: sample\nversion: 1.2.0\ndescription: D\nrequires: {programs: [R], env: [https_proxy]}\n"
    files = omit_unsupported_files(SOURCE, target)
    bundle = build_bundle(tmp_path, target, files | {"plugin.yaml": manifest})
    write_tree(bundle, {"PLUGIN.md": "Reworded.\n", "../../README.md": "Reworded.\n"})
    (expected,) = api.load(tmp_path / "source")[0].plugins
    assert summarize_plugin(import_plugin(bundle / "../..", tmp_path / "imported")) == summarize_plugin(expected)


def test_import_keeps_authored_readme_and_component_kinds(tmp_path):
    import_plugin(build_bundle(tmp_path, "codex", SOURCE | {"PLUGIN.md": "Authored.\n"}), tmp_path / "imported")
    files = read_tree(tmp_path / "imported")
    assert files["PLUGIN.md"] == b"Authored.\n"
    assert {"commands/fix.md", "rules/database.md"} <= files.keys()


@pytest.mark.parametrize("change", [{"format": 2}, {"target": "../x"}, {"components": {"rule": "style"}}])
def test_import_rejects_invalid_metadata(tmp_path, change):
    path = build_bundle(tmp_path, "claude", SOURCE) / METADATA_FILE
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    with pytest.raises(FatalError) as raised:
        import_source(path.parent, tmp_path / "imported")
    assert (raised.value.finding.rule.id, raised.value.finding.location.path) == ("invalid-metadata", str(path))


def test_build_does_not_copy_stale_metadata_from_source(tmp_path):
    bundle = build_bundle(tmp_path, "cursor", SOURCE | {METADATA_FILE: "{}"})
    assert json.loads((bundle / METADATA_FILE).read_bytes())["target"] == "cursor"
