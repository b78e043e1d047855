"""Variables, groups, conditions, scaffold files, requirements and settings, in an install."""

import json
import os

import pytest

from support import read_tree, write_tree

MANIFEST = """\
name: configurable
version: 1.0.0
description: Configurable
variables:
  tone: {default: plain, choices: [plain, warm], question: "Which tone?"}
groups:
  extra: {description: More}
scaffold:
  docs/plan.md: templates/plan.md.j2
requires: {programs: [no-such-program], env: [NO_SUCH_VARIABLE]}
"""


@pytest.fixture
def source(project):
    files = {
        "plugin.yaml": MANIFEST,
        "rules/tone.md.j2": "Be {{ tone }}.\n",
        "rules/extra.md": "---\ngroup: extra\n---\nDo more.\n",
        "rules/go.md": "---\nwhen: {file: go.mod}\n---\nUse gofmt.\n",
        "templates/plan.md.j2": "A {{ tone }} plan.\n",
    }
    return write_tree(project / "canonical", files)


def list_rules(project):
    return sorted(os.listdir(project / ".claude/rules"))


def test_update_keeps_options_and_reevaluates_conditions(run, project, source):
    output = run("install", "claude", "--set", "tone=warm", "--with", "extra")
    assert "no-such-program" in output and "NO_SUCH_VARIABLE" in output
    assert list_rules(project) == ["extra.md", "tone.md"]

    write_tree(project, {"go.mod": ""})
    assert "go.md" in run("status", status=1)
    assert "rule go is now included: go.mod exists" in run("update")
    assert list_rules(project) == ["extra.md", "go.md", "tone.md"]
    assert "Be warm." in (project / ".claude/rules/tone.md").read_text()

    run("update", "--without", "extra")
    assert list_rules(project) == ["go.md", "tone.md"]


def test_install_prompts_for_variable_once(run, project, source, terminal):
    assert 'not "loud"' in run("install", "claude", input="loud\nwarm\n")
    assert (project / "docs/plan.md").read_text() == "A warm plan.\n"
    assert "Which tone?" not in run("install", "cursor")


@pytest.mark.parametrize("edit", [None, "User text.\n"])
def test_scaffold_file_is_written_once_and_removed_only_if_unedited(run, project, source, edit):
    run("install", "claude", "cursor")
    if edit:
        (project / "docs/plan.md").write_text(edit)
    run("update", "--set", "tone=warm")
    run("uninstall", "cursor")
    run("status")
    assert (project / "docs/plan.md").read_text() == (edit or "A plain plan.\n")
    run("uninstall")
    assert sorted(os.listdir(project)) == ["canonical", *["docs"] * bool(edit), "src"]


def test_scaffold_file_is_not_recreated_and_keeps_existing_file(run, project, source):
    run("install", "claude")
    (project / "docs/plan.md").unlink()
    run("update")
    assert not (project / "docs/plan.md").exists()
    run("uninstall")
    write_tree(project, {"docs/plan.md": "A plain plan.\n"})
    run("install", "claude")
    run("uninstall")
    assert (project / "docs/plan.md").exists()


def test_scaffold_file_can_contain_managed_block(run, project, source):
    before = read_tree(write_tree(project, {"canonical/plugin.yaml": MANIFEST.replace("docs/plan.md", "AGENTS.md")}))
    run("install", "codex")
    assert (project / "AGENTS.md").read_text().startswith("A plain plan.\n\n<!-- portkit:begin configurable -->")
    run("uninstall")
    assert read_tree(project) == before


def test_settings_of_project_plugin_need_consent(run, project, source):
    settings = "settings:\n  claude:\n    env: {FLAG: '1'}\n    permissions: {allow: ['Bash(ls)', 'Bash(make)']}\n"
    user_settings = '{"permissions": {"allow": ["Bash(ls)"]}}'
    write_tree(project, {"canonical/plugin.yaml": MANIFEST + settings, ".claude/settings.json": user_settings})
    output = run("install", "claude", status=1)
    assert output.index('permissions.allow += "Bash(make)"') < output.index('env.FLAG = "1"')
    run("install", "claude", "--yes")
    merged = json.loads((project / ".claude/settings.json").read_text())
    assert merged == {"permissions": {"allow": ["Bash(ls)", "Bash(make)"]}, "env": {"FLAG": "1"}}
    run("update", "--set", "tone=warm")
    run("uninstall")
    assert (project / ".claude/settings.json").read_text() == user_settings


def test_shared_setting_stays_until_last_plugin_is_uninstalled(run, tmp_path, project):
    for name, value in (("one", 1), ("two", 1), ("three", 2)):
        manifest = f"name: {name}\nversion: 1.0.0\nsettings: {{claude: {{env: {{FLAG: '{value}'}}}}}}\n"
        source = write_tree(tmp_path / name, {"plugin.yaml": manifest, f"rules/{name}.md": "x"})
        run("install", "claude", "--from", source, "--yes", "--force", status=value - 1)
    run("uninstall", "--plugin", "one")
    assert "FLAG" in (project / ".claude/settings.json").read_text()
    run("uninstall", "--plugin", "two")
    assert os.listdir(project) == ["src"]
