"""Checking and fixing raise no exception for any model that a reader produces."""

import json
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from portkit import api
from portkit.check.fix import fix_source
from portkit.model.schemas import get_known_keys
from support import write_tree

FRAGMENTS = [
    *(
        "Bash",
        "bash",
        "mcp__",
        "db",
        "__",
        "tool == ",
        "${CLAUDE_PLUGIN_ROOT}",
        "g.sh",
        "sh ",
        "sample:",
        "a{99999999999}",
    ),
    *"|()*[]\"'/.,$1\\ \né",
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join)
scalars = texts | st.none() | st.booleans() | st.sampled_from([0, 5000, 1e300, 0.5])
names = st.sampled_from(["variable", "equals", "not", "any", "hooks", "Stop", "command", "name", "x"])
values = texts | st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(names, inner), max_leaves=5)


def generate_fields(kind):
    keys = [*get_known_keys(kind), "globs", "tools", "allowed-tools", "max_turns", "readonly"]
    return st.dictionaries(st.sampled_from(keys), values, max_size=4)


def make_markdown(header, body):
    return "---\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in header.items()) + f"---\n{body}"


@settings(max_examples=30)
@given(
    manifest=generate_fields("plugin"),
    headers=st.tuples(generate_fields("agent"), generate_fields("skill"), generate_fields("rule")),
    handler=generate_fields("hook"),
    server=generate_fields("server"),
    words=st.tuples(texts, texts, texts),
)
def test_check_and_fix_raise_no_exception(manifest, headers, handler, server, words):
    matcher, command, body = words
    groups = [{"matcher": matcher, "hooks": [{"type": "command", "command": command} | handler]}]
    paths = ("agents/a.md", "skills/s/SKILL.md", "rules/r.md")
    files = {path: make_markdown(header, body) for path, header in zip(paths, headers, strict=True)} | {
        ".claude-plugin/plugin.json": json.dumps({"rules": "./rules"} | manifest | {"name": "sample"}),
        ".codex-plugin/plugin.json": json.dumps(manifest),
        "hooks/hooks.json": json.dumps({"hooks": dict.fromkeys(("PreToolUse", "SessionStart", body), groups)}),
        ".mcp.json": json.dumps({"db": {"command": command} | server}),
        "g.sh": body,
    }
    with TemporaryDirectory() as directory:
        source = api.load(write_tree(directory, files), layout="claude", include_slow_checks=True)[0]
        fix_source(source)
        assert len(api.load(directory, layout="claude")[0].plugins[0].all_components) == len(
            source.plugins[0].all_components
        )
