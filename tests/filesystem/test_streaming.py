"""The memory that a command allocates does not depend on the size of a plugin's assets."""

import tracemalloc

import pytest

from portkit import git
from support import portkit, write_tree

ASSET_SIZE = 16 << 20


def measure_peak_memory(command, project, asset_size):
    manifest = '{"name": "demo", "version": "1.0.0"}'
    write_tree(project, {".claude-plugin/plugin.json": manifest, "model.bin": bytes(asset_size)})
    git.run_command("init", cwd=project)
    git.run_command("add", "--intent-to-add", ".", cwd=project)
    tracemalloc.start()
    try:
        for _ in range(2):  # The second run reads the output of the first.
            result = portkit(*command.split(), cwd=project)
            assert result.exit_code == 0, result.output
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("command", ["build -t claude", "release -t gemini --branch", "import . --out ../imported"])
def test_command_does_not_load_asset_into_memory(tmp_path, command):
    measure_peak_memory(command, tmp_path / "warm-up" / "demo", 1)  # Imports the modules.
    assert measure_peak_memory(command, tmp_path / "large" / "demo", ASSET_SIZE) < ASSET_SIZE // 2
