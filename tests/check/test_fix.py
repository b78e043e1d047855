import json
import os
import re

import pytest

from portkit import api
from portkit.check.fix import fix_source
from support import portkit, read_tree, write_tree

CANONICAL = {"plugin.yaml": "name: sample\nversion: 1.0.0\n", "g.sh": "#!/bin/sh\n"}
NATIVE = {".claude-plugin/plugin.json": '{"name": "sample"}', "g.sh": "#!/bin/sh\n"}

# In each text, <<old>>[[new]] marks what the fix changes.
FILES = {
    "json": (
        NATIVE,
        "hooks/hooks.json",
        r"""{"description": "caf\u00e9 한글 😀", "hooks": {
  "<<preToolUse>>[[PreToolUse]]": [{"hooks": [{"command": "true"}]}],
  "PostToolUse": [ {"matcher" :
     "<<tool == \"Write\" || tool == \"Edit\">>[[Write|Edit]]", "hooks": [
	{"statusMessage": "😀 5000",
     "command": "sh <<${CLAUDE_PLUGIN_ROOT}>>[[\"${CLAUDE_PLUGIN_ROOT}\"]]/g.sh", "timeout":<<5000>>[[5]]},
    {"statusMessage": "😀", "command": "true", "timeout": <<1500>>[[2]]}]}]}}""",
    ),
    "yaml": (
        CANONICAL,
        "hooks.yaml",
        """# Guards, timeout: 5000
PreToolUse:
  - matcher: <<tool == "Bash">>[[Bash]]   # the shell
    hooks:
    - command: <<${CLAUDE_PLUGIN_ROOT}/g.sh>>[['"${CLAUDE_PLUGIN_ROOT}"/g.sh']]
      timeout:   <<30000>>[[30]]  # generous

    - command: sh <<${CLAUDE_PLUGIN_ROOT}>>[["${CLAUDE_PLUGIN_ROOT}"]]/g.sh
    - command: |
        echo 'it''s'
        sh  <<${CLAUDE_PLUGIN_ROOT}>>[["${CLAUDE_PLUGIN_ROOT}"]]/g.sh
    - command: >-  # folded
        sh
        <<${CLAUDE_PLUGIN_ROOT}>>[["${CLAUDE_PLUGIN_ROOT}"]]/g.sh
  - {matcher: '<<write|edit>>[[Write|Edit]]', hooks: [{command: 'true', timeout: <<2000>>[[2]]}]}
""",
    ),
    "frontmatter": (
        CANONICAL,
        "agents/a.md",
        """---
description: Use when: read is needed
<<allowed-tools>>[[tools]]: Read
disallowedTools: [<<bash>>[[Bash]], Edit, <<web_fetch>>[[WebFetch]]]  # not bash
<<max_turns>>[[maxTurns]]: 3
model: <<Sonnet>>[[sonnet]]
---
allowed-tools: bash
""",
    ),
    "comma list": (
        CANONICAL,
        "commands/c.md",
        "---\ndescription: x\nallowed-tools: Bash(read *), <<read>>[[Read]], <<grep>>[[Grep]] \n---\nread\n",
    ),
}


def split_marked_text(marked):
    return tuple(re.sub(r"<<(.*?)>>\[\[(.*?)\]\]", rf"\{side}", marked) for side in (1, 2))


def fix_directory(root):
    return fix_source(api.load(root)[0])


@pytest.mark.parametrize(
    "convert_text", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "bom-crlf"]
)
@pytest.mark.parametrize("name", FILES)
def test_fix_changes_only_reported_values(tmp_path, name, convert_text):
    other_files, path, marked = FILES[name]
    before, after = map(convert_text, split_marked_text(marked))
    root = write_tree(tmp_path, other_files | {path: before})
    findings = fix_directory(root)
    assert read_tree(root) == {name: text.encode() for name, text in (other_files | {path: after}).items()}
    assert [finding.rule.id for finding in findings] == ["fixed"] * marked.count("<<")
    assert fix_directory(root) == []


@pytest.mark.skipif(os.name == "nt", reason="Windows has no executable bit")
def test_fix_makes_shared_script_executable_once(tmp_path):
    handler = {"hooks": [{"command": '"${CLAUDE_PLUGIN_ROOT}/g.sh"'}]}
    root = write_tree(tmp_path, CANONICAL | {"hooks.yaml": json.dumps({"Stop": [handler], "SessionEnd": [handler]})})
    (root / "g.sh").chmod(0o640)
    assert [finding.text for finding in fix_directory(root)] == ["it is now executable (script-not-executable)"]
    assert (root / "g.sh").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    "files",
    [
        {"hooks.yaml": "Stop:\n- hooks: [{command: a, timeout: &t 5000}, {command: b, args: [*t]}]\n"},
        {"hooks.yaml": "Stop: [{hooks: [{command: a}]}]\nstop: [{hooks: [{command: b}]}]\n"},
        {"agents/a.md.j2": "---\ndescription: x\ntools: {{ 'read' }}\n---\nText.\n"},
    ],
    ids=["anchor", "key exists", "template"],
)
def test_fix_skips_edit_that_cannot_be_verified(tmp_path, files):
    root = write_tree(tmp_path, CANONICAL | files)
    before = read_tree(root)
    assert [finding.rule.id for finding in fix_directory(root)] == ["not-fixed"]
    assert read_tree(root) == before


@pytest.mark.skipif(os.name == "nt", reason="Windows has no executable bit")
def test_fix_edits_standalone_project_files_in_place(tmp_path):
    settings = '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "%s/.claude/hooks/g.sh"}]}]}}'
    files = {".claude/settings.json": settings % "$CLAUDE_PROJECT_DIR", ".claude/hooks/g.sh": "", "hooks/g.sh": ""}
    fix_directory(write_tree(tmp_path, files))
    assert (tmp_path / ".claude/settings.json").read_text() == settings % r"\"$CLAUDE_PROJECT_DIR\""
    assert [os.access(tmp_path / path, os.X_OK) for path in (".claude/hooks/g.sh", "hooks/g.sh")] == [True, False]


def test_fix_skips_guesses_permissions_and_ignored_rules(tmp_path):
    files = {
        "agents/a.md": "---\ndescription: x\npermission_mode: bypassPermissions\n---\nText.\n",
        "plugin.yaml": "name: sample\nversion: 1.0.0\nignore-rules: [timeout-in-milliseconds]\n",
        "hooks.yaml": "PreToolUse: [{matcher: Bsah, hooks: [{command: a, timeout: 5000}]}]\n",
    }
    assert fix_directory(write_tree(tmp_path, files)) == []


def test_validate_lists_applied_fixes(tmp_path):
    hooks = "PreToolUse:\n- matcher: tool == 'Bash'\n  hooks: [{command: 'true'}]\n"
    result = portkit("validate", "--fix", "--strict", cwd=write_tree(tmp_path, CANONICAL | {"hooks.yaml": hooks}))
    assert result.exit_code == 0
    assert "hooks.yaml:2:3: note[fixed] PreToolUse: `tool == 'Bash'` is now `Bash` (dead-matcher)" in result.output


def test_validate_fixes_problems_revealed_by_earlier_fix(tmp_path):
    write_tree(tmp_path, NATIVE | {"agents/a.md": "---\ndescription: d\ndisallowed-tools: write\n---\n"})
    assert "0 warnings, 2 fixed" in portkit("validate", tmp_path, "--fix").output
    assert (tmp_path / "agents/a.md").read_text() == "---\ndescription: d\ndisallowedTools: Write\n---\n"
