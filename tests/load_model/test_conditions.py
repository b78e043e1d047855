from copy import replace

import pytest

from load_model.helpers import create_files, make_origin, make_skill
from portkit.load_model.conditions import check_conditions
from portkit.load_model.files import PlannedBlock, PlannedEntry, PlannedFile

RULE_BLOCK = PlannedBlock("AGENTS.md", "Be brief.", make_origin("rules/tone"))
RULE_FILE = PlannedFile(".claude/rules/tone.md", "Be brief.", make_origin("rules/tone"))
SKILL = PlannedFile(".codex/skills/pdf/SKILL.md", make_skill("pdf"), make_origin("skills/pdf"))
SERVER = PlannedEntry(".mcp.json", ("mcpServers", "db"), {"command": "db"}, origin=make_origin("servers/db"))
HOOK_GROUP = {"hooks": [{"type": "command", "command": "guard"}]}
HOOK = PlannedEntry(".claude/settings.json", ("hooks", "PreToolUse"), HOOK_GROUP, True, make_origin("hooks/0"))


def list_violations(existing, resources_alone, resources=None):
    resources = resources or [resource for own in resources_alone.values() for resource in own]
    violations = check_conditions(create_files(existing), "team", resources, resources_alone)
    return {(violation.problem, violation.client, violation.path, violation.cause) for violation in violations}


def test_install_beside_unrelated_files_has_no_violation():
    existing = {"AGENTS.md": "Mine.", ".agents/skills/other/SKILL.md": make_skill("other")}
    assert list_violations(existing, {"codex": [RULE_BLOCK, SKILL]}) == set()


def test_file_for_target_hides_file_in_other_client():
    assert list_violations({"CLAUDE.md": "Mine."}, {"codex": [RULE_BLOCK]}) == {
        ("hidden", "opencode", "CLAUDE.md", "AGENTS.md")
    }


def test_file_that_loads_by_another_route_is_not_hidden():
    listing = PlannedEntry("opencode.json", ("instructions",), "CLAUDE.md", append=True)
    assert list_violations({"CLAUDE.md": "Mine."}, {"codex": [RULE_BLOCK, listing]}) == set()


@pytest.mark.parametrize(("path", "cause"), [(".github/mcp.json", ".mcp.json"), (".mcp.json", "")])
def test_server_is_hidden_by_new_file_or_by_replacement(path, cause):
    existing = {path: {"mcpServers": {"db": {"command": "mine"}}}}
    assert ("hidden", "copilot", path, cause) in list_violations(existing, {"copilot": [SERVER]})


def test_equal_skill_names_hide_both_skills():
    path = "/home/.agents/skills/mine/SKILL.md"
    assert list_violations({path: make_skill("pdf")}, {"codex": [SKILL]}) == {
        ("hidden", "codex", path, SKILL.path),
        ("missing", "codex", SKILL.path, path),
    }


def test_component_at_unread_path_is_missing():
    assert list_violations({}, {"gemini": [SKILL]}) == {("missing", "gemini", "", "")}


def test_hook_for_other_target_is_duplicate_unless_restricted_to_it():
    plugin_hook = replace(HOOK, path=".github/hooks/team.json")
    assert list_violations({}, {"claude": [HOOK], "copilot": [plugin_hook]}) == {
        ("duplicated", "copilot", HOOK.path, plugin_hook.path)
    }
    restricted_hook = replace(HOOK, origin=make_origin("hooks/0", clients=frozenset({"claude"})))
    assert list_violations({}, {"claude": [restricted_hook], "copilot": [plugin_hook]}) == set()


def test_native_copy_of_plugin_is_duplicate():
    directory = "/home/.codex/plugins/cache/market/team/1.0.0"
    existing = {
        "/home/.codex/config.toml": '[plugins."team@market"]\nenabled = true\n',
        f"{directory}/.codex-plugin/plugin.json": {},
        f"{directory}/skills/pdf/SKILL.md": make_skill("pdf"),
        f"{directory}/hooks/hooks.json": {"hooks": {"SessionStart": [HOOK_GROUP]}},
    }
    assert list_violations(existing, {"codex": [RULE_BLOCK, SKILL]}) == {
        ("duplicated", "codex", f"{directory}/hooks/hooks.json", "AGENTS.md"),
        ("duplicated", "codex", f"{directory}/skills/pdf/SKILL.md", SKILL.path),
    }


def test_rule_that_moves_from_file_to_hook_is_regression():
    rule_hook = replace(HOOK, keys=("hooks", "SessionStart"), origin=RULE_FILE.origin)
    assert list_violations({}, {"claude": [RULE_FILE]}, [rule_hook]) == {("regressed", "claude", HOOK.path, "")}


def test_variants_of_one_skill_load_once_in_client_that_selects_either():
    variants = [
        PlannedFile(f"{directory}/skills/pdf/SKILL.md", make_skill("pdf", directory), SKILL.origin)
        for directory in (".agents", ".claude")
    ]
    assert list_violations({}, {"opencode": variants[:1], "claude": variants[1:]}) == set()
    existing = {".opencode/skills/pdf/SKILL.md": make_skill("pdf")}
    assert "missing" in {problem for problem, *_ in list_violations(existing, {"opencode": variants})}
