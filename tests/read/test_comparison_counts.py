"""No reader compares every path in a manifest with every file."""

import json
from unittest.mock import Mock

from portkit.read.layouts import opencode

COUNT = 100


def test_instruction_glob_is_tested_only_against_its_prefix(read_files, monkeypatch):
    monkeypatch.setattr(opencode, "fnmatchcase", spy := Mock(wraps=opencode.fnmatchcase))
    files = {f".opencode/docs/{index}/a.md": f"Rule {index}." for index in range(COUNT)}
    settings = {"instructions": [path.replace("a.md", "*.md") for path in files]}
    assert len(read_files(files | {"opencode.json": json.dumps(settings)}).plugin.components) == COUNT
    assert spy.call_count == COUNT


def test_only_first_missing_paths_get_suggestion(read_files):
    files = {f"agents/reviewer-{index}.md": "Text." for index in range(COUNT)}
    manifest = {"name": "demo", "agents": [path.replace("reviewer", "reveiwer") for path in files]}
    findings = read_files(files | {"plugin.yaml": json.dumps(manifest)}).findings
    has_suggestion = ["did you mean" in finding.help for finding in findings if finding.rule.id == "missing-path"]
    assert has_suggestion == [True] * 20 + [False] * (COUNT - 20)
