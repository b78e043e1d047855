"""The text report of an install."""

import json

import pytest

from portkit.resources import list_target_names
from support import portkit, write_tree

TARGET_SETS = {"one": ["cursor"], "four": ["claude", "codex", "cursor", "gemini"], "all": list_target_names()}


@pytest.mark.parametrize("targets", TARGET_SETS.values(), ids=TARGET_SETS)
def test_report_fits_one_screen_and_names_every_rule(run, project, monkeypatch, targets):
    arguments = "install", *targets, "--from", "builtin", "--yes"
    plan = json.loads(run(*arguments, "--dry-run", "--format", "json"))
    monkeypatch.setattr("portkit.cli.terminal.get_terminal_width", lambda: 80)
    report = portkit(*arguments, cwd=project).stdout  # The consent listing goes to standard error.
    assert sum(max(1, -(-len(line) // 80)) for line in report.splitlines()) <= 30
    assert all(finding["rule"] in report for finding in plan["findings"] if finding["target"])
    assert all(step["target"] in report.partition("Left for you to do")[2] for step in plan["steps"])


def test_verbose_sync_lists_every_manual_step_of_an_earlier_install(run):
    steps = json.loads(run("install", *list_target_names(), "--from", "builtin", "--yes", "--format", "json"))["steps"]
    assert "Left for you to do" not in run("sync")
    report = run("sync", "--verbose")
    assert steps and all(step["step"] in report for step in steps)


def test_long_report_keeps_the_actions_of_a_few_targets(run, project):
    names = [f"plugin-{index}" for index in range(20)]
    entries = "".join(f"  {name}: {{source: ./{name}}}\n" for name in names)
    files = {f"{name}/plugin.yaml": f"name: {name}\n" for name in names}
    files |= {f"{name}/mcp.yaml": f"{name}: {{command: server}}\n" for name in names}
    write_tree(project, files | {"portkit.yaml": f"targets: [claude, codex]\nplugins:\n{entries}"})
    assert "codex: Trust the project in Codex." in run("sync", "--yes")


def test_report_does_not_depend_on_terminal_width(run, monkeypatch):
    arguments = "install", *TARGET_SETS["four"], "--from", "builtin", "--yes"
    unwrapped = run(*arguments)
    run("uninstall", "--yes")
    monkeypatch.setattr("portkit.cli.terminal.get_terminal_width", lambda: 40)
    assert run(*arguments).split() == unwrapped.split()


def test_update_of_prompts_repeats_no_manual_step(run, project):
    write_tree(project, {"canonical/plugin.yaml": "name: demo\n", "canonical/mcp.yaml": "db: {command: one}\n"})
    assert "Left for you to do:" in run("install", "codex", "--yes")
    write_tree(project, {"canonical/rules/style.md": "Text.\n"})
    assert "Left for you to do:" not in run("sync", "--yes")
    write_tree(project, {"canonical/mcp.yaml": "db: {command: two}\n"})
    assert "Left for you to do:" in run("sync", "--yes")
