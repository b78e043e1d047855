"""`version` never updates only some files because the reader skipped an invalid manifest or field."""

import pytest

from release.repositories import MARKETPLACE_FILES, get_error_rules, run_portkit
from support import read_tree, write_tree

MANIFEST_PATH = "canonical/plugins/two/plugin.yaml"


@pytest.mark.parametrize("text", ["version: [1.0.0\n", "version: 1.0.0\nversion-files: {npm: package.json}\n"])
def test_invalid_manifest_prevents_all_changes(tmp_path, text):
    expected = read_tree(write_tree(tmp_path, MARKETPLACE_FILES | {MANIFEST_PATH: f"name: two\n{text}"}))
    assert get_error_rules(tmp_path, "version", "minor", "--all")
    assert read_tree(tmp_path) == expected
    assert run_portkit(tmp_path, "version", "minor", "--plugin", "one").stdout.endswith("1.1.0\n")


@pytest.mark.parametrize(
    "files",
    [
        {MANIFEST_PATH: "name: two\nversion: latest\n"},
        {"canonical/plugins/two/hooks.yaml": "Stop: ["},
    ],
)
def test_invalid_version_or_component_does_not_prevent_update(tmp_path, files):
    run_portkit(write_tree(tmp_path, MARKETPLACE_FILES | files), "version", "2.0.0", "--all")
    assert run_portkit(tmp_path, "version").stdout == "one 2.0.0\ntwo 2.0.0\n"
