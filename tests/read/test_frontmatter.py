import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from portkit.findings import Report
from portkit.model import Kind
from portkit.model.schemas import get_validator
from portkit.read.components import parse_component
from portkit.read.layouts import cursor


def parse_text(text, kind=Kind.AGENT, translate=None):
    report = Report()
    path = "skills/a/SKILL.md" if kind is Kind.SKILL else f"{kind}s/a.md"
    component = parse_component(kind, path, text, "a.md", report, is_canonical=False, translate=translate)
    return component, [finding.rule.id for finding in report.findings]


@pytest.mark.parametrize(
    ("lines", "fields"),
    [
        ("description: Use when: x\nmodel: opus", {"description": "Use when: x", "model": "opus"}),
        ("argument-hint: [--a] <b>", {"argument-hint": "[--a] <b>"}),
        ("argument-hint: [name]\nversion: 1.10", {"argument-hint": "[name]", "version": "1.10"}),
        ("description: *x", {"description": "*x"}),
        (
            "allowed-tools: Read Bash(git add:*), Agent(a, b)",
            {"allowed-tools": ["Read", "Bash(git add:*)", "Agent(a, b)"]},
        ),
        ("allowed-tools:\n\t- Read\n\t- Grep", {"allowed-tools": ["Read", "Grep"]}),
        ("paths: **/*.{ts,tsx}, a/*", {"paths": ["**/*.{ts,tsx}", "a/*"]}),
        ("triggers: [x]\nmetadata: {n: 1}\nmodel:", {"triggers": ["x"], "metadata": {"n": 1}}),
    ],
)
def test_parse_accepts_lenient_frontmatter_without_findings(lines, fields):
    component, rules = parse_text(f"---\n{lines}\n---\nBody\n---\nMore\n", Kind.COMMAND)
    assert (component.fields.data, component.body, rules) == (fields, "Body\n---\nMore\n", [])


@pytest.mark.parametrize(
    ("text", "tools", "rules"),
    [
        ("---\ntools:\n---\n", [], []),
        ("\n---\ntools: Read\n---\n", ["Read"], ["misplaced-frontmatter"]),
        ("<!-- Generated -->\n---\ntools: Read\n---\n", ["Read"], ["misplaced-frontmatter"]),
        ('---\ndescription: "a" and "b"\ntools: Read\n---\n', ["Read"], ["broken-frontmatter"]),
        ("---\ndescription: x\n<example>\nuser: hi\n</example>\ntools: Read\n---\n", ["Read"], ["broken-frontmatter"]),
        ('---\ntools: [Read, ""]\n---\n', ["Read"], []),
        ("---\ntools:\n  - Read\n  -\n---\n", ["Read"], []),
        ("---\nname: a\ntools:Read\n---\n", ["Read"], ["broken-frontmatter"]),
        ("---\nmodel: a\ntools\uff1aRead\n---\n", [], ["broken-frontmatter", "unreadable-tool-limits"]),
        ("---\nmodel: a\ntools = Read\n---\n", [], ["broken-frontmatter", "unreadable-tool-limits"]),
        ("---\ntools: [Read, Grep\n---\n", [], ["unreadable-tool-limits"]),
        ("---\ntools: {read: true}\n---\n", [], ["unreadable-tool-limits"]),
        ("---\ndisallowedTools: Bash(rm, Write\n---\n", [], ["unreadable-tool-limits"]),
        ("---\ntools: Read\nNo end", [], ["broken-frontmatter", "unreadable-tool-limits"]),
        ("---\ndescription: a: b\n  tools: Read\n---\n", [], ["broken-frontmatter", "unreadable-tool-limits"]),
        ('---\ndescription: "a\n---\nb"\ntools: Read\n---\n', [], ["broken-frontmatter", "unreadable-tool-limits"]),
        ("1\n2\n3\n4\n---\ntools: Read\n---\n", [], ["unreadable-tool-limits"]),
    ],
)
def test_agent_gets_only_listed_tools(text, tools, rules):
    component, actual_rules = parse_text(text)
    assert (component.fields["tools"], actual_rules) == (tools, rules)


def test_parse_moves_banner_into_body_and_keeps_line_numbers():
    component, _ = parse_text("<!-- B -->\n---\nname: x\n---\nText\n")
    assert component.body == "<!-- B -->\nText\n"
    assert (component.get_location("name").line, component.get_body_location(component.body.index("Text")).line) == (
        3,
        5,
    )


def test_parse_ignores_frontmatter_example_in_body():
    text = "Write this:\n```\n---\ntools: Read\n---\n```\n"
    component, rules = parse_text(text)
    assert (component.fields.data, component.body, rules) == ({}, text, [])


def test_invalid_fields_are_coerced_or_removed_with_warning():
    hooks = "hooks:\n  - {event: Stop, command: x}"
    component, rules = parse_text(f"---\nmaxTurns: '5'\nmemory: {{scope: project}}\nname: ../../x\n{hooks}\n---\n")
    assert component.fields.data == {
        "maxTurns": 5,
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "x"}]}]},
    }
    assert (component.name, rules) == ("a", ["field-slip"] * 4)


def test_parse_reports_description_truncated_by_comment():
    component, rules = parse_text("---\ndescription: Fixes issue #12 fast\n---\n")
    assert (component.description, rules) == ("Fixes issue", ["cut-description"])


@pytest.mark.parametrize(
    "globs", ["**/*.ts, *.js", '["**/*.ts", "*.js"]', "[**/*.ts, *.js]", "\n  - **/*.ts\n  - '*.js'"]
)
def test_parse_accepts_each_glob_list_form_in_mdc(globs):
    component, _ = parse_text(
        f"---\ndescription:\nglobs: {globs}\nalwaysApply: false\n---\nx", Kind.RULE, cursor.translate_component
    )
    assert component.fields.data == {"paths": ["**/*.ts", "*.js"]}


KEYS = ["tools", "name", "description", "hooks", "targets", "when", "globs", "overrides", "mcpServers", "paths", "x"]
PIECES = [*"\n\t\"'[]{}*&!|>#?%@,:\\\x85\u2028é", "---\n", ": ", "- ", "  ", "Read", "1", "null", "<<", "Stop"]
LINES = st.tuples(st.sampled_from(KEYS), st.lists(st.sampled_from(PIECES), max_size=7).map("".join)).map(": ".join)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(LINES, max_size=4), st.sampled_from([Kind.AGENT, Kind.SKILL, Kind.RULE]), st.booleans())
def test_parse_returns_valid_fields_for_any_header(lines, kind, is_cursor):
    component, _ = parse_text(
        "---\n" + "\n".join(lines) + "\n---\nBody", kind, cursor.translate_component if is_cursor else None
    )
    assert not list(get_validator(kind).iter_errors(json.loads(json.dumps(component.fields.data, allow_nan=False))))
    assert component.body.endswith("Body")


@pytest.mark.parametrize("more", ["", "    description: a path (default: here)\n"], ids=["one line", "two"])
def test_parse_ignores_invalid_arguments_mapping(read_files, more):
    command = f"---\narguments:\n  - name: target (default: here)\n{more}---\nUse $target.\n"
    result = read_files({".claude-plugin/plugin.json": '{"name": "sample"}', "commands/go.md": command})
    assert "arguments" not in result.plugin.components[0].fields
    assert "field-slip" in result.rules
