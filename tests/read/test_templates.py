import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from portkit.read import limits

MANIFEST = {"plugin.yaml": "name: sample\nvariables:\n  rounds: {default: 2}\nscaffold:\n  docs/a.md: t/a.md.j2\n"}
SCAFFOLD = MANIFEST | {"t/a.md.j2": "{{ plugin.name }} {{ rounds }}\n"}


def test_expansion_merges_equal_results_and_applies_variables(read_files):
    files = SCAFFOLD | {"rules/r.md.j2": "{% include 't/a.md.j2' %}", "rules/plain.md": "{{ kept }}"}
    result = read_files(files, variables={"rounds": 5, "undeclared": 1})
    assert [(rule.body, rule.fields.data) for rule in result.plugin.components] == [
        ("{{ kept }}", {}),
        ("sample 5\n", {}),
    ]
    assert (result.plugin.scaffold["docs/a.md"].data, result.plugin.variables) == (b"sample 5\n", {"rounds": 5})


def test_expansion_sets_targets_for_different_results(read_files):
    result = read_files(SCAFFOLD | {"agents/a.md.j2": "---\ntargets: claude, codex, gemini\n---\n{{ tool('Bash') }}"})
    results = {agent.body: agent.fields["targets"] for agent in result.plugin.components}
    assert results == {"Bash": ["claude"], "exec_command": ["codex"], "run_shell_command": ["gemini"]}


def test_targets_with_equal_results_share_a_component(read_files):
    template = "---\ntargets: claude, codex, gemini\n---\n{{ target == 'gemini' }}"
    components = read_files(SCAFFOLD | {"agents/a.md.j2": template}).plugin.components
    assert sorted(agent.fields["targets"] for agent in components) == [["claude", "codex"], ["gemini"]]


@pytest.mark.parametrize(
    "line",
    [
        "{{ undefined }}",
        "{{ ''.__class__.__mro__ }}",
        "{% include '../outside.md' %}",
        "{% include '.env' %}",
        "{% include 'rules/r.md.j2' %}",
        "{{ tool('Bsah') }}",
        "{% if %}",
        "{{ 'x' * 10**10 }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'x' | center(9999999999) }}",
        "{{ 'x'.ljust(9999999999) }}",
        "{{ ('a' * 12000) | replace('a', 'a' * 12000) | length }}",
        "{{ range(12000) | join('a' * 12000) | length }}",
        "{{ ('%0199999999d' % 1) | length }}",
        "{{ '{:>199999999}'.format(1) | length }}",
        "{% set n = namespace(s='x') %}{% for _ in range(60) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
    ],
)
def test_template_error_is_reported_at_its_line(read_files, line):
    result = read_files(SCAFFOLD | {"rules/r.md.j2": f"First\n{line}\n", "../outside.md": "x", ".env": "x"})
    assert [(f.location.path[-7:], f.location.line) for f in result.findings if f.rule.id == "template"] == [
        ("r.md.j2", 2)
    ]
    assert result.plugin.components == ()


@pytest.mark.parametrize("path", ["../x", "/x", ".git/hooks/pre-commit", "C:x"])
def test_read_rejects_scaffold_path_outside_project(read_files, path):
    result = read_files({"plugin.yaml": f"name: sample\nscaffold: {{'{path}': a}}", "a": ""})
    assert (result.rules, result.plugin.scaffold) == (["invalid-field"], {})


@pytest.mark.parametrize("can_fork", [True, False])
@pytest.mark.parametrize(
    "line",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{{ ('a' * 12000) | replace('a', 'a' * 12000) | length }}",
    ],
)
def test_limit_stops_only_the_offending_template(read_files, monkeypatch, line, can_fork):
    monkeypatch.setattr(limits, "MAX_CPU_SECONDS", 0.3)
    if not can_fork:
        monkeypatch.delattr(os, "fork")
    result = read_files({"plugin.yaml": "name: sample", "rules/a.md.j2": f"{line}\n", "rules/b.md.j2": "B"})
    assert (result.rules, list(result.components)) == (["template"], ["rule b"])


@pytest.mark.filterwarnings("error")
def test_program_with_threads_enforces_limits_without_forking(read_files, monkeypatch):
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("forked"))
    monkeypatch.setattr(limits, "_poll_limits", lambda: pytest.fail("ran in this process"))
    too_large = "{{ ('a' * 12000) | replace('a', 'a' * 12000) | length }}"
    files = {"plugin.yaml": "name: sample", "rules/a.md.j2": too_large, "rules/b.md.j2": "{{ plugin.name }}"}
    with ThreadPoolExecutor() as executor:
        result = executor.submit(read_files, files).result()
    assert (result.rules, result.components["rule b"].body) == (["template"], "sample")


def test_timeout_kills_uninterruptible_call(read_files, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CPU_SECONDS", 0.2)
    nested_lists = "{% for _ in range(99) %}{% set n.a = [n.a, n.a] %}{% set n.b = [n.b, n.b] %}{% endfor %}"
    template = "{% set n = namespace(a=[], b=[]) %}" + nested_lists + "{{ n.a == n.b }}"
    (finding,) = read_files({"plugin.yaml": "name: sample", "rules/a.md.j2": template}).findings
    assert (finding.rule.id, finding.location.path.endswith("a.md.j2")) == ("template", True)


@pytest.mark.parametrize(
    "expression", ["'x' * 10**8", "10**8 * [0]", "'x'.ljust(10**8)", "'x' | center(10**8)", "'x' | indent(width=10**8)"]
)
def test_huge_result_is_rejected_without_memory_limit(read_files, monkeypatch, expression):
    monkeypatch.setattr(limits, "MAX_MEMORY_BYTES", 1 << 40)
    result = read_files({"plugin.yaml": "name: sample", "rules/a.md.j2": f"{{{{ ({expression}) | length }}}}"})
    assert result.rules == ["template"]
