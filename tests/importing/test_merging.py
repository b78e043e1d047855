"""An import keeps what the author has for other clients, and a build gives it to those clients only."""

import json
import subprocess

import pytest

from portkit import api
from portkit.importing import import_source
from portkit.resources import list_target_names
from support import portkit, write_tree

MANIFEST = {"name": "demo", "version": "1.0.0", "description": "A demo."}
HOOKS = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo portable"}]}]}}
CURSOR_HOOKS = {"version": 1, "hooks": {"sessionStart": [{"command": "echo native"}]}}
SKILLS = {f"skills/{name}/SKILL.md": "---\ndescription: A skill.\n---\nText.\n" for name in "ab"}


class Imported:
    def __init__(self, directory, files, layout):
        files = {".claude-plugin/plugin.json": MANIFEST} | SKILLS | files
        texts = {path: data if isinstance(data, str) else json.dumps(data) for path, data in files.items()}
        self.source, self.output = directory / "canonical", directory / "dist"
        _, report, self.written = import_source(write_tree(directory / "demo", texts), self.source, layout=layout)
        self.rules = [finding.rule.id for finding in report.findings]
        build = api.build(self.source, targets=["claude", "codex", "cursor", "gemini"], out=self.output)
        assert build.written
        self.build_rules = [finding.rule.id for finding in build.report.findings]
        self._files = {output.target: output.files for output in build.outputs}

    def read_json(self, target, path):
        return json.loads(self._files[target][path].data)

    def find_targets(self, text):
        """Return the targets whose bundle contains `text`."""
        return {
            target
            for target, files in self._files.items()
            if any(text.encode() in each.data for each in files.values())
        }


@pytest.fixture
def import_files(tmp_path):
    return lambda files, layout=None: Imported(tmp_path, files, layout)


@pytest.mark.parametrize("interface", [{"displayName": "Demo"}, {"displayName": "Demo", "brandColor": "#123456"}])
def test_manifest_differences_become_overrides(import_files, interface):
    imported = import_files(
        {
            ".codex-plugin/plugin.json": MANIFEST | {"version": "0.9.0", "skills": "./skills", "interface": interface},
            ".cursor-plugin/plugin.json": MANIFEST | {"name": "demo-cursor", "description": "For Cursor."},
        }
    )
    codex = imported.read_json("codex", ".codex-plugin/plugin.json")
    assert (codex["interface"], codex["version"]) == (interface, "1.0.0")
    assert imported.read_json("cursor", ".cursor-plugin/plugin.json")["name"] == "demo-cursor"
    assert imported.find_targets("For Cursor.") == {"cursor"}
    assert imported.rules == ["layout-merged"]


def test_explicit_layout_is_imported_alone(import_files):
    imported = import_files({".cursor-plugin/plugin.json": MANIFEST | {"description": "For Cursor."}}, "claude")
    assert imported.find_targets("For Cursor.") == set()


def test_client_gets_only_the_hooks_that_its_manifest_names(import_files):
    imported = import_files(
        {
            "hooks/hooks.json": HOOKS,
            "hooks/cursor.json": CURSOR_HOOKS,
            ".cursor-plugin/plugin.json": MANIFEST | {"hooks": "./hooks/cursor.json"},
            ".codex-plugin/plugin.json": MANIFEST | {"hooks": {}},
            "gemini-extension.json": MANIFEST,
        }
    )
    assert imported.find_targets("echo portable") == {"claude", "gemini"}
    assert imported.find_targets("echo native") == {"cursor"}
    assert imported.rules.count("hooks-replaced") == 2 and "lost-restriction" not in imported.build_rules
    assert not (imported.source / "hooks/cursor.json").exists()


def test_shared_and_equal_hooks_stay_portable(import_files):
    manifests = {".codex-plugin/plugin.json": MANIFEST, ".cursor-plugin/plugin.json": MANIFEST | HOOKS}
    imported = import_files({"hooks/hooks.json": HOOKS} | manifests)
    assert "targets" not in (imported.source / "hooks.yaml").read_text()
    assert imported.find_targets("echo portable") == {"claude", "codex", "cursor", "gemini"}


def test_components_of_one_client_are_limited_to_it(import_files):
    manifest = MANIFEST | {"mcpServers": {"db": {"command": "db-server"}}}
    imported = import_files(
        {
            "agents/a.md": "---\ndescription: An agent.\n---\nText.\n",
            "commands/c.md": "Text.\n",
            "gemini-extension.json": MANIFEST,
            "GEMINI.md": "Only for Gemini.\n",
            ".cursor-plugin/plugin.json": manifest | {"skills": "./cursor-skills"},
            "cursor-skills/c2/SKILL.md": "---\ndescription: Only for Cursor.\n---\nSee notes.md.\n",
            "cursor-skills/c2/notes.md": "Notes.\n",
        },
    )
    plugin = api.load(imported.source)[0].plugins[0]
    targets = {each.name: each.fields["targets"] for each in plugin.all_components if "targets" in each.fields}
    assert targets == {"instructions": ["gemini"], "db": ["cursor"], "c2": ["cursor"]}
    assert "skills/c2/notes.md" in plugin.files


@pytest.mark.parametrize(
    "files",
    [
        {".cursor-plugin/plugin.json": "{"},
        {".cursor-plugin/plugin.json": MANIFEST | {"hooks": "./absent.json"}},
        {".unknown-plugin/plugin.json": MANIFEST},
        {"package.json": {"main": ".opencode/plugins/demo.js"}, ".opencode/plugins/demo.js": ""},
        {"package.json": {"pi": {"extensions": ["./.pi/extensions/demo.ts"]}}, ".pi/extensions/demo.ts": ""},
        {".cursor-plugin/plugin.json": MANIFEST | {"skills": "./other"}, "other/a/SKILL.md": "Another text.\n"},
        {
            ".cursor-plugin/marketplace.json": {
                "name": "demo",
                "plugins": [{"name": "extra", "source": "https://example.com/x"}],
            }
        },
    ],
)
def test_what_cannot_be_merged_is_reported(import_files, files):
    assert "not-merged" in import_files(files).rules


def test_secret_in_another_manifest_is_not_written(import_files):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    server = {"command": "db", "env": {"TOKEN": token}}
    imported = import_files({"gemini-extension.json": MANIFEST | {"mcpServers": {"db": server}}})
    assert imported.find_targets(token) == set() and "literal-secret" in imported.rules


def test_each_plugin_and_index_of_a_marketplace_is_merged(tmp_path):
    entries = [{"name": name, "source": f"./plugins/{name}"} for name in "ab"]
    policy = {"authentication": "ON_USE"}
    files = {
        ".claude-plugin/marketplace.json": {"name": "shop", "plugins": entries},
        ".agents/plugins/marketplace.json": {"name": "shop", "plugins": [entries[0] | {"policy": policy}, entries[1]]},
        **{f"plugins/{name}/.claude-plugin/plugin.json": {"name": name} for name in "ab"},
        "plugins/b/.codex-plugin/plugin.json": {"name": "b", "interface": {"brandColor": "#123456"}},
    }
    write_tree(tmp_path / "shop", {path: json.dumps(data) for path, data in files.items()})
    import_source(tmp_path / "shop", tmp_path / "canonical")
    api.build(tmp_path / "canonical", targets=["codex"], out=tmp_path / "dist")
    first, second = json.loads((tmp_path / "dist/codex/.agents/plugins/marketplace.json").read_text())["plugins"]
    assert (first["policy"], first["source"]["path"], "policy" in second) == (policy, "./plugins/a", False)
    assert "#123456" in (tmp_path / "dist/codex/plugins/b/.codex-plugin/plugin.json").read_text()


def test_hook_that_one_client_replaces_is_written_with_a_negation(import_files):
    imported = import_files({"hooks/hooks.json": HOOKS, ".codex-plugin/plugin.json": MANIFEST | {"hooks": {}}})
    text = (imported.source / "hooks.yaml").read_text()
    assert "!codex" in text and "gemini" not in text
    assert imported.find_targets("echo portable") == {"claude", "cursor", "gemini"}


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        ('["!codex"]', set(list_target_names()) - {"codex"}),
        ('"!codex, !cursor"', set(list_target_names()) - {"codex", "cursor"}),
        ('[claude, codex, "!codex"]', {"claude"}),
    ],
)
def test_negated_targets_are_excluded(tmp_path, targets, expected):
    files = {"plugin.yaml": "name: demo", "rules/a.md": f"---\ntargets: {targets}\n---\nText.\n"}
    source, _ = api.load(write_tree(tmp_path, files))
    assert set(filter(source.plugins[0].components[0].has_target, list_target_names())) == expected


def test_misspelled_negation_is_an_error(tmp_path):
    files = {"plugin.yaml": "name: demo", "rules/a.md": '---\ntargets: ["!codx"]\n---\nText.\n'}
    _, report = api.load(write_tree(tmp_path, files))
    assert "unknown-target" in [finding.rule.id for finding in report.findings]


def test_installed_native_hook_gets_the_root_variable_of_its_client(import_files, tmp_path):
    imported = import_files(
        {
            "hooks/cursor.json": {"version": 1, "hooks": {"sessionStart": [{"command": "sh ./hooks/start.sh"}]}},
            "hooks/start.sh": 'cat "$CURSOR_PLUGIN_ROOT/hooks/context.txt"',
            "hooks/context.txt": "CONTEXT",
            ".cursor-plugin/plugin.json": MANIFEST | {"hooks": "./hooks/cursor.json"},
        }
    )
    project = write_tree(tmp_path / "my project", {"README.md": ""})
    assert portkit("install", "cursor", "--from", imported.source, "--yes", cwd=project).exit_code == 0
    (handler,) = json.loads((project / ".cursor/hooks.json").read_text())["hooks"]["sessionStart"]
    assert subprocess.check_output(["sh", "-c", handler["command"]], cwd=project) == b"CONTEXT"


def test_skill_that_the_build_hides_from_the_model_is_valid(import_files):
    skill = "---\ndescription: A skill.\ndisable-model-invocation: true\n---\nText.\n"
    bundle = import_files({"skills/c/SKILL.md": skill}).output / "gemini/plugins/demo"
    assert "\nname:" not in (bundle / "skills/c/SKILL.md").read_text()
    assert "client-schema" not in portkit("validate", bundle, cwd=bundle).output


def test_marketplace_entry_keeps_its_own_description(import_files):
    entry = {"name": "demo", "source": "./", "description": "For the listing."}
    imported = import_files({".claude-plugin/marketplace.json": {"name": "shop", "plugins": [entry]}})
    index = json.loads((imported.output / "claude/.claude-plugin/marketplace.json").read_text())
    assert index["plugins"][0]["description"] == "For the listing."
    assert imported.read_json("claude", ".claude-plugin/plugin.json")["description"] == "A demo."


@pytest.mark.parametrize("name", [None, ""])
def test_manifest_without_a_name_does_not_rename_the_plugin(import_files, name):
    manifests = {".claude-plugin/plugin.json": {"name": "kit"}, ".codex-plugin/plugin.json": {"name": name}}
    assert import_files(manifests).read_json("codex", ".codex-plugin/plugin.json")["name"] == "kit"


def test_invalid_field_of_another_manifest_is_reported(import_files):
    assert "field-slip" in import_files({".codex-plugin/plugin.json": MANIFEST | {"name": "My Demo!"}}).rules
