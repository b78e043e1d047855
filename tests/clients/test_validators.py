"""The clients that have a validator accept the built bundles."""

import shutil

import pytest

from clients.required import require_clients
from clients.sample import PLUGIN
from portkit import api
from portkit.adapters import load_adapter
from portkit.verify.scratch import Scratch
from support import REPOSITORY, write_tree

pytestmark = pytest.mark.client


@pytest.mark.parametrize(
    ("validator", "manifest"),
    [
        (["claude", "plugin", "validate", "--strict"], ".claude-plugin/plugin.json"),
        (["gemini", "extensions", "validate"], "gemini-extension.json"),
    ],
    ids=["claude", "gemini"],
)
def test_validator_accepts_bundles_and_rejects_invalid_manifest(validator, manifest):
    client = validator[0]
    require_clients(client)
    with Scratch() as scratch:
        for name, source in (
            ("sample", write_tree(scratch.root / "source", PLUGIN)),
            ("builtin", REPOSITORY / "canonical"),
        ):
            copy = scratch.root / name / "source"
            shutil.copytree(source, copy)
            assert api.build(copy, targets=[client], out=scratch.root / name / "dist").written
            (bundle,) = (scratch.root / name / "dist" / client / "plugins").iterdir()
            scratch.run_program(*validator, bundle).check_exit_code()
            if load_adapter(client).marketplace_path:
                scratch.run_program(*validator, bundle.parent.parent).check_exit_code()

        (bundle / manifest).write_text("{}")
        assert scratch.run_program(*validator, bundle).code == 1
