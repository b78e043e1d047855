"""With a symlink at any path that an install uses, no command opens or changes anything outside the project."""

import builtins
import os
import shutil

import pytest

from install.helpers import create_plugin_files, take_snapshot
from support import portkit, write_tree

FILES = create_plugin_files() | {
    "scripts/util.py": "",
    "notes.md": "Notes.\n",
    "plugin.yaml": "name: sample\nscaffold: {docs/notes.md: notes.md}\n",
}
PATHS = [
    ".claude",
    ".claude/agents",
    ".claude/agents/scout.md",
    ".claude/agents/scout.md.portkit-tmp",
    ".claude/settings.json",
    ".claude/settings.json.portkit-tmp",
    ".claude/settings.local.json",
    ".claude/skills/tidy",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".cursor",
    ".gemini/settings.json",
    ".mcp.json",
    ".portkit",
    ".portkit/lock",
    ".portkit/plugins",
    ".portkit/plugins/sample/scripts",
    ".portkit/plugins/sample/scripts/__pycache__",
    ".portkit/plugins/sample/scripts/__pycache__/util.cpython-315.pyc",
    ".portkit/locks",
    ".portkit/locks/sample.json",
    ".portkit/receipt.json",
    ".portkit/receipts",
    ".portkit/receipts/sample.json",
    ".portkit/receipts/sample.json.portkit-tmp",
    "portkit.yaml",
    "portkit.yaml.portkit-tmp",
    ".portkit/scaffold",
    "AGENTS.md",
    "docs",
    "docs/notes.md",
]


@pytest.fixture
def opened_paths(monkeypatch):
    """The real path of each file that is opened."""
    paths = []

    def record_calls(function):
        def open_file(path, *args, **options):
            descriptor = function(path, *args, **options)
            if not isinstance(path, int):
                paths.append(os.path.realpath(path))
            return descriptor

        return open_file

    for module in (os, builtins):
        monkeypatch.setattr(module, "open", record_calls(module.open))
    return paths


@pytest.mark.parametrize("name", PATHS)
def test_symlink_gives_no_access_outside_project(run, tmp_path, project, opened_paths, name):
    source = write_tree(tmp_path / "source", FILES)
    run("install", "claude", "codex", "--from", source, "--yes")
    assert (project / "docs/notes.md").exists()
    # An interrupted run makes the next one look for temporary files.
    receipt = project / ".portkit/receipts/sample.json"
    receipt.write_text(receipt.read_text().replace('"owned": {', '"unsettled": [{}], "owned": {'))

    link, outside = project / name, tmp_path / "outside"
    outside.mkdir()
    link.parent.mkdir(parents=True, exist_ok=True)
    if link.exists():
        shutil.move(link, outside / link.name)
    else:
        is_directory = link.name in (".cursor", "__pycache__")
        write_tree(
            outside / link.name, {"hooks.json": "{}", "util.cpython-315.pyc": ""} if is_directory else {"": "{}"}
        )
    link.symlink_to(outside / link.name)
    before = take_snapshot(outside)
    write_tree(source, create_plugin_files(version="2.0.0") | {"plugin.yaml": FILES["plugin.yaml"]})
    opened_paths.clear()
    for command in (["status"], ["update", "--yes", "--force"], ["uninstall", "--force"]):
        portkit(*command, cwd=project)
    assert [path for path in opened_paths if path.startswith(str(outside.resolve()))] == []
    assert take_snapshot(outside) == before
