"""The summary of a build, and the support matrix, are true and fit a terminal."""

import re
from itertools import product
from random import Random

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from portkit.cli import summary, terminal
from portkit.findings import DiagnosticRule, Finding, Severity
from portkit.model import Kind
from portkit.render.diagnostics import LOSS_RULES, LOST_RESTRICTION
from portkit.render.output import Output, SupportLevel
from support import portkit, write_tree

TARGETS = [f"client{index}" for index in range(24)]


def test_support_matrix_fits_80_columns(monkeypatch):
    monkeypatch.setattr(terminal, "get_terminal_width", lambda: 80)
    lines = portkit("targets").stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert next(line for line in lines if line.startswith("codex")).split()[:4] == ["codex", "client", "+*", "~"]


def test_wrapping_ignores_color_codes(monkeypatch):
    monkeypatch.setattr(terminal, "get_terminal_width", lambda: 14)
    assert (
        click.unstyle(terminal.wrap_text("four five six", click.style("note ", fg="red"))) == "note four five\n    six"
    )


def test_loss_in_most_targets_lists_unaffected_targets(tmp_path):
    write_tree(tmp_path, {"plugin.yaml": "name: demo\n", "workflows/sow.js": ""})
    assert "note[dropped] all but claude: workflow scripts" in portkit("build", cwd=tmp_path).stdout


def make_loss(target, name, text="is lost", rule=LOST_RESTRICTION, detail=""):
    return Finding(rule, None, text, "", target, f"agent {name}", "agent", name, "tools", detail)


def format_lines(findings, selected=(), used_row_count=0):
    screen = summary.BUILD_SCREEN.reserve_rows(used_row_count)
    return [click.unstyle(line) for line in summary.group_findings(findings, selected, screen)]


@given(st.sets(st.tuples(st.sampled_from(TARGETS[:6]), st.sampled_from(["a1", "a2", "a3", "a4"])), min_size=1))
def test_lines_claim_exactly_the_reported_pairs(pairs):
    claimed = set()
    for line in format_lines([make_loss(*pair) for pair in sorted(pairs)], TARGETS[:6]):
        prefix = line.split(":")[0].partition(" ")[2]
        named = set(re.findall(r"client\d+", prefix))
        affected = set(TARGETS[:6]) - named if prefix.startswith("all") else named
        claimed |= set(product(affected, re.findall(r"\ba\d\b", line)))
    assert claimed == pairs


def test_lost_tools_are_named_with_their_targets():
    losses = [("client0", "Monitor"), ("client1", "Monitor"), ("client1", "WebSearch")]
    lines = format_lines([make_loss(target, "scout", detail=tool) for target, tool in losses])
    assert [re.findall(r"client\d|Monitor|WebSearch", line) for line in lines] == [
        ["client0", "client1", "Monitor"],
        ["client1", "WebSearch"],
    ]
    assert "help: " in lines[-1]


def test_report_for_24_targets_fits_one_screen():
    random = Random(0)
    findings = [
        make_loss(target, f"agent-{index}", f"cause {cause} has a text of a usual length for a loss", rule)
        for cause, rule in enumerate([LOST_RESTRICTION] * 4 + [LOSS_RULES[SupportLevel.WEAKENED]] * 20)
        for target, index in product(TARGETS, range(20))
        if random.random() < 0.5
    ]
    lines = format_lines(findings, TARGETS, len(TARGETS) + 2)
    assert sum(-(-len(line) // 120) for line in lines) + len(TARGETS) + 5 <= 50
    assert {re.search(r"cause (\d+)", line)[1] for line in lines if line.startswith("warning")} == set("0123")


@pytest.mark.parametrize("used_row_count", [0, 30, 50])
def test_findings_that_do_not_fit_are_counted_by_rule(used_row_count):
    source_rules = [DiagnosticRule(f"rule-{index}", Severity.WARNING, "") for index in range(30)]
    findings = [Finding(rule, None, "is wrong") for rule in source_rules]
    findings += [make_loss(target, "scout", f"is lost in {target}") for target in TARGETS[:12]]
    findings += [make_loss("client20", "scout", rule=LOSS_RULES[SupportLevel.DROPPED])]
    lines = format_lines(findings, TARGETS, used_row_count)
    words = set(re.findall(r"[\w-]+", "\n".join(lines)))
    assert {finding.rule.id for finding in findings} | set(TARGETS[:12]) <= words
    assert len(lines) == {0: 43, 30: 3, 50: 3}[used_row_count]


@pytest.mark.parametrize("width", [30, 50, 200])
@pytest.mark.parametrize("wraps_last_column", [False, True])
def test_table_fits_terminal_and_keeps_every_cell(monkeypatch, width, wraps_last_column):
    monkeypatch.setattr(terminal, "get_terminal_width", lambda: width)
    rows = [[f"row{row}", *(f"cell-{row}-{column}" for column in range(8))] for row in range(3)]
    rows[1][-1] += " long text" * (8 if wraps_last_column else 1)
    lines = click.unstyle("\n".join(terminal.format_table(rows, wraps_last_column=wraps_last_column))).splitlines()
    assert max(map(len, lines)) <= width
    assert set(" ".join(lines).split()) == {word for row in rows for cell in row for word in cell.split()}


def test_table_joins_targets_with_equal_rows():
    outputs = [Output("demo", target, fates={(Kind.SKILL, "a"): SupportLevel.NATIVE}) for target in TARGETS]
    outputs[1].fates[Kind.SKILL, "a"] = SupportLevel.DROPPED
    _, common, different, _ = map(click.unstyle, summary.format_support_table(outputs))
    assert re.findall(r"client\d+", common) == [TARGETS[0], *TARGETS[2:]]
    assert different.split() == ["client1", "1x"]


def test_summary_names_only_selected_targets(tmp_path):
    write_tree(tmp_path, {"plugin.yaml": "name: demo\n", "workflows/run.js": ""})
    output = portkit("build", "--target", "claude,codex,cursor,gemini,opencode,copilot", cwd=tmp_path).stdout
    assert "note[dropped] all but claude:" in output and "antigravity" not in output


@pytest.mark.parametrize("arguments", [["build"], ["release"], ["release", "--check"]])
@pytest.mark.parametrize("has_error", [False, True])
def test_every_counted_warning_is_printed(tmp_path, arguments, has_error):
    files = {"plugin.yaml": "name: demo\nversion: 1.0.0\n", "agents/README.md": "Text.\n"}
    write_tree(tmp_path / "canonical", files | ({"mcp.yaml": "db: 1\n"} if has_error else {}))
    output = portkit(*arguments, "--target", "claude", cwd=tmp_path).output
    assert f" {output.count('warning[')} warning" in output and "warning[stray-component]" in output


@pytest.mark.parametrize(
    ("gitignore", "is_reported"),
    [("dist/", True), ("/dist/*", True), ("plugins/", True), ("dist/codex", False), ("dist\n.claude-plugin", False)],
)
def test_ignored_output_with_root_indexes_is_reported(tmp_path, gitignore, is_reported):
    files = {"canonical/plugin.yaml": "name: demo\nroot-indexes: true\n", "canonical/rules/a.md": "Text.\n"}
    write_tree(tmp_path, files | {".gitignore": gitignore})
    assert ("[output-ignored]" in portkit("build", "--target", "claude", cwd=tmp_path).output) == is_reported


def test_check_lists_ten_stale_files_and_counts_the_rest(tmp_path):
    commands = {f"canonical/commands/c{index}.md": "Text.\n" for index in range(30)}
    write_tree(tmp_path, {"canonical/plugin.yaml": "name: demo\n", **commands})
    short, full = (portkit("build", "--check", "-t", "claude", *flags, cwd=tmp_path).output for flags in ([], ["-v"]))
    assert short.count("error[stale-output]") == 10
    assert f"and {full.count('error[stale-output]') - 10} more stale files" in short
