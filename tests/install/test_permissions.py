"""Consent for permissions.yaml: restricting needs none, while allowing and lifting a restriction do."""

import json

import pytest

from install.helpers import take_snapshot
from support import write_tree

MANIFEST = "name: demo\nversion: 1.0.0\ndescription: A demo.\n"
RESTRICTIONS = {"deny": ["Bash(git push:*)", "Read(.env)"], "ask": ["Bash(npm publish:*)"]}


@pytest.fixture
def write_rules(tmp_path):
    return lambda rules: write_tree(tmp_path / "demo", {"plugin.yaml": MANIFEST, "permissions.yaml": json.dumps(rules)})


@pytest.mark.parametrize("scope", ["project", "user"])
@pytest.mark.parametrize("target", ["claude", "codex", "gemini", "copilot", "opencode", "cursor"])
def test_only_lifting_restriction_needs_consent(target, scope, write_rules, run):
    run("install", target, "--from", write_rules(RESTRICTIONS), "--scope", scope)
    write_rules(RESTRICTIONS | {"deny": [*RESTRICTIONS["deny"], "Bash(curl:*)"]})
    run("update", "--scope", scope)
    write_rules(RESTRICTIONS | {"deny": ["Bash(git push:*)", "Bash(curl:*)"]})
    assert "Read(.env)" in run("update", "--scope", scope, status=1)


def test_allow_needs_consent_and_uninstall_keeps_users_rules(write_rules, run, project):
    write_tree(project, {".claude/settings.json": '{"permissions": {"deny": ["Read(.env)"]}}\n'})
    before, source = take_snapshot(project), write_rules(RESTRICTIONS | {"allow": ["Bash(npm test:*)"]})
    assert "Bash(npm test:*)" in run("install", "claude", "codex", "--from", source, status=1)
    run("install", "claude", "codex", "--from", source, "--yes")
    settings = json.loads((project / ".claude/settings.json").read_text())["permissions"]
    assert (settings["deny"], settings["allow"]) == (["Read(.env)", "Bash(git push:*)"], ["Bash(npm test:*)"])
    run("uninstall", "claude", "codex", "--yes")
    assert take_snapshot(project) == before


def test_policy_with_more_than_generated_rules_needs_consent(write_rules, run):
    policy = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "rm"\ndecision = "allow"\npriority = 900\n'
    source = write_tree(write_rules({}), {"policies/portkit-permissions.toml": policy})
    assert "allow" in run("install", "gemini", "--from", source, "--scope", "user", status=1)


def test_import_reads_settings_of_project(run, project):
    write_tree(project, {".claude/settings.json": json.dumps({"permissions": RESTRICTIONS | {"defaultMode": "plan"}})})
    assert "defaultMode" in run("import", ".")
    assert "Bash(git push:*)" in (project / "canonical/permissions.yaml").read_text()
