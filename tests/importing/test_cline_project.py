"""Cline's two project directories."""

from portkit import api
from portkit.importing import import_source
from portkit.model import Kind
from support import write_tree


def test_import_reads_both_directories(tmp_path):
    files = {
        ".cline/agents/scout.yaml": "---\nname: scout\ndescription: Reads.\ntools: read_files\n---\nRead.\n",
        ".cline/rules/units.md": "Use kilograms.\n",
        ".cline/workflows/fix.md": "Fix it.\n",
        ".cline/plugins/guard.js": "export default {}\n",
        ".clinerules/style.md": "---\npaths: ['*.py']\n---\nBe brief.\n",
        ".clinerules/workflows/ship.md": "Ship it.\n",
        ".clinerules/skills/pdf/SKILL.md": "---\nname: pdf\ndescription: Reads a PDF.\n---\nOpen it.\n",
        ".clinerules/hooks/PreToolUse": "#!/bin/sh\n",
    }
    result = import_source(write_tree(tmp_path / "project", files), tmp_path / "imported")
    assert [finding.rule.id for finding in result.report.findings].count("left-out") == 2
    (plugin,) = api.load(tmp_path / "imported")[0].plugins
    expected = {
        "agents/scout.md",
        "rules/units.md",
        "rules/style.md",
        "commands/fix.md",
        "commands/ship.md",
        "skills/pdf/SKILL.md",
    }
    assert {component.path for component in plugin.components} == expected
    assert [agent.permissions.can_edit for agent in plugin.get_components(Kind.AGENT)] == [False]
    assert not plugin.files


def test_import_reads_single_rules_file(tmp_path):
    import_source(write_tree(tmp_path / "project", {".clinerules": "Be brief.\n"}), tmp_path / "imported")
    (plugin,) = api.load(tmp_path / "imported")[0].plugins
    assert [rule.body for rule in plugin.get_components(Kind.RULE)] == ["Be brief.\n"]
