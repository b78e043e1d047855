"""Arbitrary text is unchanged after each emitter and the parser that reads its output."""

import json
import random
import re
import subprocess
import tomllib

import pytest
import tomlkit
import yaml as yaml_1_1
from hypothesis import given, settings
from hypothesis import strategies as st

from portkit.adapters import InstallMethod, load_adapter
from portkit.clients.gemini import escape_imports
from portkit.formats import emit, yaml
from portkit.render.prompts import ZERO_WIDTH_SPACE, escape_text
from portkit.shell import escape_for_double_quotes, quote_variables

SPECIAL_STRINGS = [
    *"\"'\\`$!@{}#:-*&|>%[], \t\r\n\x00\x1b\x7f\x85\u2028\ufeff\U0001f333",
    '"""',
    "'''",
    "---",
    "no",
    "1e3",
]
SPECIAL_STRINGS += ["${HOME}", "{{args}}", "$ARGUMENTS", "$1", "null", "2026-01-02", "\r\n"]
texts = st.lists(st.sampled_from(SPECIAL_STRINGS) | st.text(max_size=4), max_size=12).map("".join)
values = st.recursive(
    texts | st.booleans() | st.integers() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


@given(st.dictionaries(texts, values, min_size=1, max_size=3), texts)
def test_frontmatter_round_trips(header, body):
    _, frontmatter, rest = emit.format_markdown(header, body).split("---", 2)  # as Claude Code splits it
    assert rest == "\n" + body
    assert dict(yaml.parse_mapping(frontmatter, "x.md")) == header
    assert yaml_1_1.safe_load(frontmatter) == header


@settings(max_examples=300)
@given(texts, texts)
def test_toml_round_trips(description, prompt):
    data = {"description": description, "prompt": prompt}
    assert tomllib.loads(emit.format_toml(data)) == data


@given(values)
def test_json_round_trips(value):
    assert json.loads(emit.format_json(value)) == value


@settings(max_examples=30)
@given(texts.filter(lambda text: "\0" not in text))
def test_shell_quoting_round_trips(text):
    script = f'printf %s "{escape_for_double_quotes(text)}"'
    assert subprocess.run(["sh", "-c", script], capture_output=True, check=True).stdout == text.encode()


@pytest.mark.parametrize(
    ("target", "kind", "trigger"),
    [
        ("gemini", "agent", r"\$\{\w+\}"),
        ("gemini", "command", r"[!@]\{|\{\{args\}\}|[!@]\Z"),
        ("opencode", "command", r"\$\d|\$ARGUMENTS|!`"),
    ],
)
@given(text=texts)
def test_escaping_removes_triggers_and_keeps_text(target, kind, trigger, text):
    placeholders = load_adapter(target).install_methods[InstallMethod.PROJECT].components[kind].prompt
    escaped = escape_text(text, placeholders)
    assert not re.search(trigger, escaped, re.ASCII)
    assert escaped.replace(ZERO_WIDTH_SPACE, "") == text.replace(ZERO_WIDTH_SPACE, "")
    assert escape_text(escaped, placeholders) == escaped


def test_gemini_instructions_escape_accidental_imports():
    text = "@Override and @types/node, but a@b.com, (@x), `npm i @a/b` and\n```\n@app.route\n```\n"
    assert escape_imports(text) == text.replace("@Override", r"\@Override").replace("@types", r"\@types")


@pytest.mark.parametrize(
    ("command", "quoted"),
    [
        ("node ${CLAUDE_PLUGIN_ROOT}/a.js", 'node "${CLAUDE_PLUGIN_ROOT}"/a.js'),
        ("$CLAUDE_PROJECT_DIR/a $HOME", '"$CLAUDE_PROJECT_DIR"/a $HOME'),
        (
            'sh "${CLAUDE_PLUGIN_ROOT}/it\'s" $CLAUDE_PLUGIN_DATA',
            'sh "${CLAUDE_PLUGIN_ROOT}/it\'s" "$CLAUDE_PLUGIN_DATA"',
        ),
        ('echo "$(cat ${CLAUDE_PLUGIN_ROOT}/a)"', 'echo "$(cat "${CLAUDE_PLUGIN_ROOT}"/a)"'),
        ("sh -c 'cat $CLAUDE_PLUGIN_ROOT/a'", None),
        (r"echo \$CLAUDE_PLUGIN_ROOT $CLAUDE_PLUGIN_ROOTS", None),
        ("cat <<E\n${CLAUDE_PLUGIN_ROOT}\nE", None),
    ],
)
def test_only_unquoted_roots_are_quoted(command, quoted):
    assert quote_variables(command) == (quoted or command)


@pytest.mark.parametrize("text", ['Use when:\n"plan"', 'a\n""', 'a\x1b\n"'])
def test_toml_string_that_ends_with_quote_is_valid_in_toml_0_5(text):
    assert emit.format_toml({"description": text}) == f"description = {json.dumps(text)}\n"


def test_toml_strings_equal_those_of_tomlkit():
    generator = random.Random(1)
    for _ in range(3000):
        alphabet = generator.choice(['a"""\\\n\t é😀\x85', 'a"\\\n\r\t\0\x1b\x7f'])
        key, text = generator.choice(["a_b", "a-b", "a.b", "é", ""]), "".join(generator.choices(alphabet, k=8))
        is_multiline = "\n" in text[1:] and "\r" not in text and text[0] != "\n" and text[-1] != '"'
        expected = tomlkit.dumps({key: tomlkit.string(text, multiline=is_multiline)})
        assert emit.format_toml({key: text}) == expected
