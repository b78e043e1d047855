"""Targets beyond the core ones: beside each other, and without effect on a project that does not use them."""

import json
import os
import subprocess

import pytest

from install.helpers import take_snapshot
from portkit import api
from portkit.adapters import load_adapter
from portkit.install.placement import destinations
from portkit.release.run import ReleaseRequest, check_release
from portkit.resources import list_target_names
from portkit.targets import list_core_targets
from render.helpers import FIXTURES, make_component
from support import portkit, read_tree, write_tree

MANIFEST = "name: demo\nversion: 1.0.0\ndescription: A demo.\n"
FILES = {
    "plugin.yaml": MANIFEST,
    "skills/s/SKILL.md": make_component("Skill text.\n"),
    "commands/c.md": make_component("Command text.\n"),
    "rules/r.md": "Rule text.\n",
}
CLIENT_FILES = {
    ".zed/settings.json": '{\n  // Theme\n  "context_servers": {"own": {"command": "own"}},\n}\n',
    ".kiro/steering/a.md": "Kiro text.\n",
    ".kiro/steering/b.md": "More text.\n",
    ".kiro/skills/k/SKILL.md": make_component(name="k"),
}


@pytest.fixture
def install_files(run, tmp_path):
    return lambda files, *targets: run("install", *targets, "--from", write_tree(tmp_path / "demo", files), "--yes")


def find_paths(project, text):
    tree = read_tree(project)
    return {path for path, data in tree.items() if text.encode() in data and not path.startswith(".portkit/")}


def test_core_targets_agree_with_adapters():
    assert list_core_targets() == [target for target in list_target_names() if load_adapter(target).core]


@pytest.mark.parametrize("scope", ["project", "user"])
def test_every_target_installs_beside_the_others_and_uninstalls(run, project, temporary_home, scope):
    write_tree(project, CLIENT_FILES | {"AGENTS.md": "Own text.\n"})
    before = take_snapshot(project), take_snapshot(temporary_home)
    arguments = ("install", *list_target_names(), "--from", FIXTURES / "sample-plugin", "--scope", scope)
    run(*arguments, "--yes")
    assert "is up to date" in run(*arguments)
    run("uninstall", "--scope", scope)
    assert (take_snapshot(project), take_snapshot(temporary_home)) == before


@pytest.mark.parametrize(("target", "is_marked"), [("zed", True), ("codex", False)])
def test_install_marks_unverified_target(install_files, target, is_marked):
    assert ("unverified-target" in install_files(FILES, target)) is is_marked


def test_shared_paths_are_written_once(install_files, project):
    install_files(FILES, "agents-md", "amp", "codex", "goose", "zed")
    assert find_paths(project, "Skill text") == {".agents/skills/s/SKILL.md"}
    assert find_paths(project, "Command text") == {".agents/skills/c/SKILL.md"}
    assert (project / "AGENTS.md").read_text().count("Rule text") == 1


def test_shared_copy_keeps_restriction_that_its_writer_ignores(install_files, project):
    install_files(FILES | {"skills/s/SKILL.md": make_component(**{"disable-model-invocation": True})}, "amp", "zed")
    assert find_paths(project, "disable-model-invocation: true") == {".agents/skills/s/SKILL.md"}


def test_rules_for_different_targets_share_one_block(install_files, project):
    install_files(FILES | {"rules/z.md": "---\ntargets: [zed]\n---\nZed text.\n"}, "codex", "zed")
    text = (project / "AGENTS.md").read_text()
    assert (text.count("Rule text"), text.count("Zed text")) == (1, 1)


def test_local_search_agrees_with_enumeration(install_files, run, project, monkeypatch):
    targets = ("amp", "claude", "codex", "cursor", "goose", "zed")
    install_files(FILES, *targets)
    expected = read_tree(project).keys()
    run("uninstall")
    monkeypatch.setattr(destinations, "_MAX_ENUMERATED_COMBINATIONS", 0)
    install_files(FILES, *targets)
    assert read_tree(project).keys() == expected


@pytest.mark.parametrize("name", [".rules", ".cursorrules", "CLAUDE.md", ".github/copilot-instructions.md"])
def test_zed_rules_go_into_the_file_that_it_reads(install_files, run, project, name):
    before = take_snapshot(write_tree(project, {name: "Own text.\n"}))
    install_files(FILES, "zed")
    assert find_paths(project, "Rule text") == {name}
    run("uninstall")
    assert take_snapshot(project) == before


def test_directory_of_unverified_client_does_not_change_install(install_files, run, project):
    write_tree(project, {"CLAUDE.md": "Own text.\n"})
    install_files(FILES, "codex")
    expected = read_tree(project)
    run("uninstall")
    write_tree(project, CLIENT_FILES)
    install_files(FILES, "codex")
    assert {path: data for path, data in read_tree(project).items() if path not in CLIENT_FILES} == expected


@pytest.mark.parametrize(("files", "layout"), [({"CLAUDE.md": "Own text.\n"}, "claude-project"), ({}, "kiro-project")])
def test_further_layout_is_read_only_if_no_core_layout_matches(tmp_path, files, layout):
    assert api.load(write_tree(tmp_path / "source", CLIENT_FILES | files))[0].layout_id == layout


def test_template_is_expanded_only_for_targets_in_use(install_files, run, project, tmp_path):
    words = json.dumps({target: f"For {target}." for target in (*list_core_targets(), "kiro")})
    install_files({"plugin.yaml": MANIFEST, "rules/r.md.j2": f"{{{{ {words}[target] }}}}\n"}, "claude")
    assert portkit("validate", "--strict", tmp_path / "demo").exit_code == 0
    run("install", "kiro", "--yes")
    assert find_paths(project, "For kiro.") == {".kiro/steering/r.md"}
    assert "as installed" in run("status")
    assert portkit("install", "zed", "--yes", cwd=project).exit_code == 1


@pytest.mark.parametrize(("manifest", "rules"), [("", []), ("targets: [zed]", ["over-budget"])])
def test_budget_applies_only_to_expected_targets(tmp_path, manifest, rules):
    skills = {
        f"skills/s{index}/SKILL.md": make_component(name=f"s{index}", description="Sows seeds. " * 80)
        for index in range(60)
    }
    report = api.validate(write_tree(tmp_path / "demo", skills | {"plugin.yaml": MANIFEST + manifest}))
    assert [finding.rule.id for finding in report.findings if finding.target == "zed"] == rules


def test_agent_without_tools_is_not_granted_all(install_files, project):
    install_files({"plugin.yaml": MANIFEST, "agents/a.md": make_component(tools="WebFetch")}, "junie", "auggie")
    assert find_paths(project, "Works.") == {".augment/agents/a.md"}


def test_crush_expands_only_variable_references(install_files, project):
    literals = ["$(echo x)", "`echo x`", "a\\b", "$HOME"]
    server = {"command": "${CLAUDE_PLUGIN_ROOT}/run.sh", "args": [*literals, "${WORD}", "${UNSET:-d}"]}
    script = '#!/bin/sh\nprintf "%s\\n" "$@"\n'
    install_files({"plugin.yaml": MANIFEST, "mcp.yaml": json.dumps({"s": server}), "run.sh": script}, "crush")
    entry = json.loads((project / "crush.json").read_text())["mcp"]["s"]

    def run_command(*command):
        return subprocess.check_output(command, cwd=project, env={"PATH": os.defpath, "WORD": "w"}, text=True)

    command = [run_command("sh", "-c", f"cat <<END\n{word}\nEND")[:-1] for word in (entry["command"], *entry["args"])]
    assert run_command(*command).splitlines() == [*literals, "w", "d"]


CORE_WORDS = json.dumps({target: f"For {target}." for target in list_core_targets()})
FURTHER_TARGET_ERRORS = {
    "template": {"rules/r.md.j2": f"{{{{ {CORE_WORDS}[target] }}}}\n"},
    "output-clash": {f"agents/{name}.md": make_component(name=name) for name in ("a-b", "a_b")},
}


@pytest.mark.parametrize("rule", FURTHER_TARGET_ERRORS)
def test_error_in_unnamed_further_target_fails_no_command(tmp_path, rule):
    source = write_tree(tmp_path / "demo", {"plugin.yaml": MANIFEST} | FURTHER_TARGET_ERRORS[rule])
    output_directory = tmp_path / "out"

    def list_rules(**options):
        return {finding.rule.id for finding in api.build(source, out=output_directory, **options).report.findings}

    assert rule in list_rules(targets=["qwen"])
    assert portkit("validate", "--strict", source).exit_code == 0
    assert "targets-skipped" in list_rules()
    assert {path.name for path in output_directory.iterdir()} == set(list_core_targets())
    assert not api.build(source, out=output_directory, check=True).report.failed()
    release = check_release(ReleaseRequest(source, build_directory=output_directory))
    assert release.plugins and not {rule, "stale-output"} & {each.rule.id for each in release.report.findings}
    (output_directory / "qwen").mkdir()  # A bundle that was built before must not become stale in silence.
    assert rule in list_rules()


@pytest.mark.parametrize("target", ["auggie", "droid", "junie", "kiro", "windsurf"])
@pytest.mark.parametrize(
    ("fields", "is_lost"), [({"tools": "Read"}, True), ({"disallowedTools": "Bash"}, True), ({}, False)]
)
def test_untested_tool_limit_is_lost_restriction(install_files, target, fields, is_lost):
    output = install_files({"plugin.yaml": MANIFEST, "agents/a.md": make_component(**fields)}, target)
    assert ("lost-restriction" in output) is is_lost


@pytest.mark.parametrize(("target", "step"), [("cline", "CLINE_PLUGIN_IMPORT_TIMEOUT_MS"), ("pi", "Start Pi")])
def test_deny_rule_lists_manual_step_of_hooks(install_files, target, step):
    assert step in install_files({"plugin.yaml": MANIFEST, "permissions.yaml": 'deny: ["Bash(rm:*)"]\n'}, target)


def test_report_of_many_targets_groups_paths_and_losses(install_files):
    hooks = "PreToolUse: [{matcher: Edit, hooks: [{command: exit 2}]}]"
    output = install_files(FILES | {"hooks.yaml": hooks, "agents/a.md": make_component()}, *list_target_names())
    assert "(amp, auggie, crush" in output
    assert f"is installed for {len(list_target_names())} targets" in output
    assert " .claude, " in output and ".claude/agents" not in output
