"""What an install omits is reported, and is not loaded by any client."""

import json

from support import read_tree, write_tree


def test_excluded_files_are_reported_in_one_note(run, plugin_directory):
    write_tree(plugin_directory, {"tests/a.sh": "", "tests/b.sh": "", "README.md": "", "LICENSE": ""})
    write_tree(plugin_directory, {"verify.yaml": "cases: []\n"})
    output = run("install", "claude", "codex", "antigravity", "--from", plugin_directory, "--yes", "--format", "json")
    (note,) = [finding for finding in json.loads(output)["findings"] if finding["rule"] == "unreferenced-files"]
    assert "3 of its files" in note["message"]
    assert "unreferenced-files" not in run("update", "--yes")


def test_only_verbose_lists_excluded_files(run, plugin_directory):
    write_tree(plugin_directory, {"tests/a.sh": ""})
    arguments = ("install", "claude", "--from", plugin_directory, "--dry-run")
    assert "tests/a.sh" not in run(*arguments)
    assert "tests/a.sh" in run(*arguments, "--verbose")


def test_script_that_walks_shared_root_gets_no_skill_of_another_plugin(run, tmp_path, project):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": 'find "${CLAUDE_PLUGIN_ROOT}"'}]}]}
    entries = [
        {"name": name, "source": "./", "strict": False, "skills": [f"./skills/{name}"], "hooks": hooks}
        for name in ("first", "second")
    ]
    files = {f"skills/{name}/SKILL.md": "---\ndescription: Works\n---\nWork.\n" for name in ("first", "second")}
    index = {"name": "market", "owner": {"name": "owner"}, "plugins": entries}
    files |= {".claude-plugin/marketplace.json": json.dumps(index), "skills/second/a.txt": "", "data/a.txt": ""}
    run("install", "claude", "--from", write_tree(tmp_path / "market", files), "--plugin", "first", "--yes")
    assert ".portkit/plugins/first/data/a.txt" in read_tree(project)
    assert [path for path in read_tree(project) if "second" in path] == []
