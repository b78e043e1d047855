"""One sync leaves nothing for `sync --check` to report."""

import json

import pytest

from support import portkit, write_tree

COMMAND = "---\ndescription: Deploys.\n---\nDeploy it.\n"


def sync_and_check(project, targets_by_plugin, files, manifest_suffix=""):
    plugins = {name: {"source": f"./{name}", "targets": targets} for name, targets in targets_by_plugin.items()}
    manifests = {f"{name}/plugin.yaml": f"name: {name}\ndescription: A demo.\n{manifest_suffix}" for name in plugins}
    write_tree(project, {"portkit.yaml": json.dumps({"plugins": plugins}), **manifests, **files})
    for arguments in (["sync", "--yes"], ["sync", "--check"]):
        result = portkit(*arguments, cwd=project)
        assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("path", "targets"),
    [
        ("CLAUDE.md", ["cline", "cursor", "junie"]),
        ("CLAUDE.md", ["claude", "codex"]),
        ("AGENTS.md", ["claude", "codex", "opencode"]),
        (".claude/commands/deploy.md", ["cursor"]),
    ],
)
def test_placement_accounts_for_new_scaffold_file(tmp_path, path, targets):
    files = {"demo/rules/style.md": "Be brief.\n", "demo/commands/deploy.md": COMMAND, "demo/seed.md": "Be brief.\n"}
    sync_and_check(tmp_path, {"demo": targets}, files, f"scaffold: {{{path}: seed.md}}\n")
    assert "Be brief." in (tmp_path / path).read_text()


def test_lock_has_names_of_plugins_that_are_placed_later(tmp_path):
    targets_by_plugin = {"first": ["codex", "copilot"], "second": ["agents-md"], "third": ["claude", "gemini"]}
    sync_and_check(tmp_path, targets_by_plugin, {f"{name}/commands/deploy.md": COMMAND for name in targets_by_plugin})
