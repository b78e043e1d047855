"""Factory Droid takes each event from one file, so an entry in hooks.json can hide the user's hooks."""

import json

import pytest

from support import portkit, read_tree, write_tree

GROUPS = [{"hooks": [{"type": "command", "command": "true"}]}]
PLUGIN = {"plugin.yaml": "name: demo\nversion: 1.0.0\n", "hooks.yaml": json.dumps({"SessionEnd": GROUPS})}


@pytest.mark.parametrize(
    ("path", "config", "is_hidden"),
    [
        ("settings.json", {"hooks": {"SessionEnd": GROUPS}}, True),
        ("hooks/hooks.json", {"Stop": GROUPS}, True),
        ("settings.json", {"hooks": {"Stop": GROUPS}}, False),
        ("hooks.json", {"SessionEnd": GROUPS}, False),
    ],
)
def test_install_hides_no_existing_hook(tmp_path, path, config, is_hidden):
    source = write_tree(tmp_path / "source", PLUGIN)
    project = write_tree(tmp_path / "project", {".git/HEAD": "", f".factory/{path}": json.dumps(config)})
    original = read_tree(project)
    result = portkit("install", "droid", "--from", source, "--yes", cwd=project)
    assert (result.exit_code != 0, "hides-file" in result.output) == (is_hidden, is_hidden), result.output
    if not is_hidden:
        assert "launch.sh" in str(json.loads((project / ".factory/hooks.json").read_text())["SessionEnd"])
        assert portkit("uninstall", "droid", "--yes", cwd=project).exit_code == 0
    assert read_tree(project) == original
