import pytest

from portkit import api
from support import write_tree


@pytest.fixture
def validate(tmp_path):
    """Write a plugin, in the canonical layout unless it has a client's manifest, and return its findings."""

    def validate_files(files, *, include_slow_checks=True):
        has_native_manifest = any(name.endswith(("plugin.json", "-extension.json")) for name in files)
        manifest = {} if has_native_manifest else {"plugin.yaml": "name: sample\nversion: 1.0.0\n"}
        root = write_tree(tmp_path / "sample", manifest | {"rules/base.md": "Text.\n"} | files)
        return api.load(root, include_slow_checks=include_slow_checks)[1].findings

    return validate_files
