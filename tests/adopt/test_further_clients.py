"""`adopt` on a project of each proven client beyond the core ones."""

import pytest

from adopt.helpers import adopt_project, create_skill, read_instructions, run_json
from portkit.adapters import InstallMethod, load_adapter
from portkit.resources import list_target_names
from support import read_tree, write_tree

TARGETS = [
    adapter.name
    for adapter in map(load_adapter, list_target_names())
    if adapter.verified_by == "client" and not adapter.core
]
VIBE_FILES = {
    ".vibe/config.toml": (
        'theme = "dark"\n\n[[mcp_servers]]\nname = "oven"\ntransport = "stdio"\ncommand = "oven-server"\n'
    ),
    ".vibe/hooks.toml": (
        '[[hooks]]\nname = "a"\ntype = "pre_tool"\nmatch = "bash"\ncommand = "shell-guard"\n\n'
        '[[hooks]]\nname = "b"\ntype = "post_agent"\ncommand = "stop-gate"\n'
    ),
    ".vibe/agents/taster.toml": 'agent_type = "subagent"\ndescription = "Tastes."\nsystem_prompt_id = "taste"\n',
    ".vibe/prompts/taste.md": "Taste the bread.\n",
}


def count_occurrences(directory, text):
    return sum(data.count(text.encode()) for data in read_tree(directory).values())


@pytest.mark.parametrize("target", TARGETS)
def test_client_is_detected_and_its_skill_is_adopted(project, target):
    skills = load_adapter(target).install_methods[InstallMethod.PROJECT].skills
    adopt_project(write_tree(project, create_skill(f"{skills}/forms")))
    assert count_occurrences(project / "canonical", "Fill the form.") == 1
    assert count_occurrences(project / skills, "Fill the form.") == 1
    run_json(project, "sync", "--check")


def test_items_of_toml_lists_and_prompt_file_are_adopted(project):
    assert "not-adopted" not in adopt_project(write_tree(project, VIBE_FILES))
    for text in ("oven-server", "shell-guard", "stop-gate"):
        assert [count_occurrences(project / each, text) for each in ("canonical", ".vibe")] == [1, 1]
    assert (project / "canonical/agents/taster.md").read_text().endswith("Taste the bread.\n")
    run_json(project, "uninstall", "--yes")
    assert (project / ".vibe/config.toml").read_text().strip() == 'theme = "dark"'
    assert count_occurrences(project / ".vibe", "shell-guard") == 0


def test_kilo_rule_file_is_adopted_and_loads_once(project):
    files = {".kilo/rules/style.md": "Knead twice.\n", "CLAUDE.md": "Bake.\n"}
    assert not {"not-adopted", "text-differs"} & {*adopt_project(write_tree(project, files), "--target", "kilo,claude")}
    assert (project / "canonical/rules/style.md").read_text() == "Knead twice.\n"
    for client in ("kilo", "claude"):
        assert read_instructions(project, client).count("Knead twice.") == 1
    run_json(project, "sync", "--check")


@pytest.mark.parametrize("path", [".kilocode/rules/old.md", ".kilocode/agents/old.md"])
def test_file_that_no_reader_covers_is_reported(project, path):
    write_tree(project, {path: "Knead twice.\n", **create_skill(".kilo/skills/forms")})
    findings = run_json(project, "adopt", "--yes", "--target", "kilo")["findings"]
    assert [each["path"] for each in findings if each["rule"] == "not-adopted"] == [path]
    assert (project / path).read_text() == "Knead twice.\n"
