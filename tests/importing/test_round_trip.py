"""Building an import gives the bytes of the original, whether that is a client's plugin or portkit's own output."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from capabilities import BUNDLE_TARGETS, omit_unsupported_files
from portkit import api
from portkit.formats import emit
from portkit.importing import import_source
from portkit.resources import BUILTIN_PLUGIN
from support import read_tree, write_tree

WORDS = [
    "Do it.",
    "\n\n",
    "\n",
    "$ARGUMENTS",
    "$1",
    "$0",
    "$5.00",
    "${CLAUDE_PLUGIN_ROOT}/run.sh",
    "${HOME}",
    "@types/x",
]
WORDS += [
    "!`git status`",
    "@a.md",
    "{{args}}",
    "!{x}",
    "HEAD@{1}",
    '"""',
    "\\",
    "---",
    "é 日本",
    "$ARGUMENTS[1]",
    "a: b",
]
BODIES = st.lists(st.sampled_from(WORDS), max_size=6).map(lambda words: " ".join(["Start", *words, "end.\n"]))
TEXTS = st.sampled_from(["Plain", "Use when: x", 'Says "no"', "it's #1", "two\nlines", "no", "1.10"])
TOOLS = st.lists(st.sampled_from(["Read", "Grep", "Glob", "Bash", "Edit", "Write", "mcp__db__query"]), unique=True)
SERVERS = [
    {"command": "npx", "args": ["-y", "x"], "env": {"MODE": "a", "TOKEN": "${TOKEN}"}},
    {"command": "${CLAUDE_PLUGIN_ROOT}/run.sh", "args": ["--key", "${KEY:-a b}"], "env": {"A": "${B}"}},
    {"url": "https://x.test/mcp", "headers": {"X-A": "b", "Authorization": "Bearer ${TOKEN}"}},
]


def generate_documents(**optional):
    return st.builds(emit.format_markdown, st.fixed_dictionaries({"description": TEXTS}, optional=optional), BODIES)


HANDLERS = st.sampled_from(
    [{"command": '"${CLAUDE_PLUGIN_ROOT}/run.sh"', "timeout": 5}, {"type": "prompt", "prompt": "Ok?"}]
)
GROUPS = st.fixed_dictionaries(
    {"hooks": st.lists(HANDLERS, min_size=1, max_size=2)}, optional={"matcher": st.just("Bash")}
)
HOOKS = st.dictionaries(st.sampled_from(["PreToolUse", "Stop"]), st.lists(GROUPS, min_size=1, max_size=2))
PLUGINS = st.fixed_dictionaries(
    {
        "plugin.yaml": st.sampled_from(
            ["name: demo", "name: demo\nversion: 1.2.0\ndescription: D\nauthor: A\nlicense: MIT"]
        )
    },
    optional={
        "run.sh": st.just("#!/bin/sh\n"),
        "agents/a.md": generate_documents(tools=TOOLS, disallowedTools=st.just(["Write"]), maxTurns=st.just(3)),
        "skills/s/SKILL.md": generate_documents(**{"disable-model-invocation": st.just(True), "tier": st.just(2)}),
        "commands/git/c.md": generate_documents(**{"argument-hint": st.just("[x]")}),
        "commands/s.md": generate_documents(),
        "rules/always.md": generate_documents(),
        "rules/some.md": generate_documents(
            paths=st.just(["*.py", "src/**"]), activation=st.sampled_from(["requested", "manual"])
        ),
        "hooks.yaml": HOOKS.map(json.dumps),
        "mcp.yaml": st.sampled_from(SERVERS).map(lambda server: json.dumps({"db": server})),
    },
)


def build_tree(source, output_directory, targets=None):
    build = api.build(source, out=output_directory, targets=targets)
    assert build.written, build.report.findings
    return read_tree(output_directory)


def import_tree(source, output_directory):
    result = import_source(source, output_directory)
    assert result.written, result.report.findings
    return output_directory


def assert_round_trip(source, target, directory):
    first = build_tree(source, directory / "first", [target])
    second = build_tree(import_tree(directory / "first" / target, directory / "again"), directory / "second", [target])
    assert {
        name: (first.get(name), second.get(name)) for name in first | second if first.get(name) != second.get(name)
    } == {}


@pytest.mark.parametrize("target", BUNDLE_TARGETS)
def test_builtin_plugin_output_round_trips(target, tmp_path):
    assert_round_trip(BUILTIN_PLUGIN, target, tmp_path)


@pytest.mark.parametrize("target", BUNDLE_TARGETS)
@settings(derandomize=True, max_examples=12, deadline=None)
@given(PLUGINS)
def test_generated_plugin_output_round_trips(target, files):
    with tempfile.TemporaryDirectory() as directory:
        assert_round_trip(
            write_tree(Path(directory, "demo"), omit_unsupported_files(files, target)), target, Path(directory)
        )


def test_imported_claude_plugin_builds_identical_output(tmp_path):
    guard = {
        "matcher": "Bash",
        "once": True,
        "hooks": [{"type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/dist/g.sh"}],
    }
    manifest = {
        "name": "demo",
        "version": "1.0",
        "agents": ["./agents/a.md"],
        "include": ["dist"],
        "hooks": {"PreToolUse": [guard]},
    }
    files = {
        ".claude-plugin/plugin.json": json.dumps(manifest),
        ".gitignore": "dist\n",
        "dist/g.sh": "#!/bin/sh\n",
        "agents/a.md": "<!-- banner -->\n---\ndescription: Use when: x\ntools: Read\nmemory: {scope: user}\n---\nA\n",
        "agents/notes.md": "Not an agent.\n",
        "commands/c.md": "No frontmatter.\r\n",
        "skills/s/SKILL.md": "---\nname: other\n---\nS\n",
        "skills/s/SKILL.md.j2": "{{ an asset }}",
        ".mcp.json": json.dumps({"db": SERVERS[0]}),
    }
    source = write_tree(tmp_path / "demo", files)
    assert build_tree(import_tree(source, tmp_path / "again"), tmp_path / "second") == build_tree(
        source, tmp_path / "first"
    )


@pytest.mark.parametrize("target", ["cursor", "opencode"])
def test_import_keeps_guard_of_bundle_with_authored_readme_and_package_json(target, tmp_path):
    files = {"plugin.yaml": "name: demo\ndescription: Ours", "hooks.yaml": "PreToolUse: [{hooks: [{command: g}]}]"}
    files |= {"PLUGIN.md": "Mine", "package.json": '{"description": "Other", "type": "module"}'}
    first = build_tree(write_tree(tmp_path / "demo", files), tmp_path / "first", [target])
    second = import_tree(tmp_path / "first" / target / "plugins" / "demo", tmp_path / "again")
    assert "command: g" in (second / "hooks.yaml").read_text()
    assert build_tree(second, tmp_path / "second", [target]) == first


@pytest.mark.parametrize("target", BUNDLE_TARGETS)
def test_import_restores_arguments_and_their_escapes(target, tmp_path):
    bodies = {"a": "Run `go $ARGUMENTS`, then `ls`. Go!$ARGUMENTS\n", "b": "It prints \\$ARGUMENTS.\n"}
    files = {f"skills/{name}/SKILL.md": emit.format_markdown({"description": "D"}, bodies[name]) for name in bodies}
    build_tree(write_tree(tmp_path / "demo", files | {"plugin.yaml": "name: demo"}), tmp_path / "first", [target])
    source = import_tree(tmp_path / "first" / target, tmp_path / "again")
    for name, body in bodies.items():
        assert (source / f"skills/{name}/SKILL.md").read_text().endswith(body)
