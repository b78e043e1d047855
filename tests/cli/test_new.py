import json
import subprocess
import sys

import pytest

from portkit import api
from support import portkit, read_tree, write_tree

KINDS = ["agent", "skill", "command", "rule", "hook", "server"]
MANIFEST = "name: demo\nversion: 1.0.0\ndescription: A demo.\n"


@pytest.fixture
def source(tmp_path):
    return write_tree(tmp_path / "canonical", {"plugin.yaml": MANIFEST})


def list_names(source):
    return sorted(f"{each.kind} {each.name}" for each in api.load(source)[0].plugins[0].all_components)


def test_every_kind_passes_strict_validation(source):
    for kind in KINDS:
        for suffix in ("one", "two"):
            assert portkit("new", kind, f"{kind}-{suffix}", cwd=source.parent).exit_code == 0
    result = portkit("validate", "--strict", cwd=source.parent)
    assert result.exit_code == 0, result.output
    assert [name.split()[0] for name in list_names(source)] == sorted(KINDS * 2)
    assert (source / "plugin.yaml").read_text() == MANIFEST


def test_hook_and_server_scripts_run(source):
    def run_script(path, message):
        return subprocess.run([sys.executable, path], input=json.dumps(message), capture_output=True, text=True)

    (hook, _), _ = api.new("hook", "guard", source)
    (server, _), _ = api.new("server", "tools", source)
    assert run_script(hook, {"tool_input": {"command": "ls"}}).returncode == 0
    assert run_script(hook, {"tool_input": {"command": "replace with a command to deny"}}).returncode == 2
    response = run_script(server, {"id": 1, "method": "tools/call", "params": {"arguments": {"text": "hi"}}})
    assert json.loads(response.stdout)["result"]["content"][0]["text"] == "hi"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "# Guards\nPreToolUse:\n  - matcher: Edit  # why\n    hooks:\n      - command: 'true'\n",
        "hooks:\n  Stop:\n    - hooks:\n        - command: 'true'\n",
        "# None yet\n",
    ],
)
def test_existing_hooks_file_keeps_its_text(source, text, newline):
    original = text.replace("\n", newline).encode()
    write_tree(source, {"hooks.yml": original})
    api.new("hook", "guard", source)
    assert (source / "hooks.yml").read_bytes().startswith(original)
    assert "hook PreToolUse guard.py" in list_names(source)


def test_component_is_added_to_explicit_path_list(source):
    write_tree(source, {"plugin.yaml": MANIFEST + "commands: [commands/a.md]\n", "commands/a.md": "A.\n"})
    api.new("command", "git/commit", source)
    assert list_names(source) == ["command a", "command git:commit"]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *(("skill", name) for name in ("../up", "Upper", "a/b", "a" * 60, "nul", "a\n", "taken")),
        *(("command", "taken"), ("rule", "readme"), ("hook", "guard"), ("server", "db")),
    ],
)
def test_invalid_or_used_name_writes_nothing(source, kind, name):
    write_tree(source, {"skills/taken/SKILL.md": "Text.\n", "scripts/guard.py": "", "mcp.yaml": "[1"})
    before = read_tree(source.parent)
    result = portkit("new", kind, name, cwd=source.parent)
    assert (result.exit_code, "[component-not-created]" in result.output) == (1, True)
    assert read_tree(source.parent) == before


def test_symlinked_directory_is_not_followed(source, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (source / "agents").symlink_to(outside)
    assert portkit("new", "agent", "scout", cwd=tmp_path).exit_code == 1
    assert list(outside.iterdir()) == []


def test_client_layout_is_rejected(tmp_path):
    write_tree(tmp_path, {".claude-plugin/plugin.json": '{"name": "demo"}'})
    assert "portkit import" in portkit("new", "agent", "scout", cwd=tmp_path).output
