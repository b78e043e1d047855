import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from portkit.bridge.matching import applies_to_payload, compile_matcher, matches_name, matches_path_glob


@pytest.mark.parametrize(
    ("matcher", "matched"),
    [
        ("", "Bash Write TodoWrite Agent"),
        ("*", "Bash Write TodoWrite Agent"),
        ("Write", "Write"),
        ("Bash, Write", "Bash Write"),
        ("Task|Bash", "Bash Agent"),
        ("Write.*", "Write TodoWrite"),
        ("^(?<name>Bash)$", "Bash"),
        ("bash", ""),
        ("Bash(echo *)", ""),
        ("Bash(", ""),
        ("a{99999999999}", ""),
        ('tool == "Bash"', ""),
        ('tool == "Write" || tool == "Edit"', "Bash Write TodoWrite Agent"),
    ],
)
def test_matcher_selects_tools(matcher, matched):
    assert [tool for tool in ("Bash", "Write", "TodoWrite", "Agent") if matches_name(matcher, tool)] == matched.split()


@settings(derandomize=True, max_examples=1000, deadline=None)
@given(
    st.lists(st.sampled_from(["a", "b", ":", ".*", "^", "$", "|", "(", ")", ".", "*", "(a|b)"]), min_size=1).map(
        "".join
    ),
    st.text("ab:*\n", max_size=5),
)
def test_regular_expression_matcher_agrees_with_re(matcher, name):
    if matcher != "*" and not re.fullmatch("[ab|]+", matcher):
        pattern = compile_matcher(matcher)
        assert matches_name(matcher, name) is bool(pattern and pattern.search(name))


def evaluate_condition(condition, tool, event="PreToolUse", **arguments):
    make_hook = {"event": event, "matcher": "", "handler": {"if": condition}}
    return applies_to_payload(make_hook, {"hook_event_name": event, "tool_name": tool, "tool_input": arguments}, "/p")


@pytest.mark.parametrize(
    ("condition", "command", "expected"),
    [
        ("Bash(git *)", "git", True),
        ("Bash(git *)", "gitk", False),
        ("Bash(git push:*)", "npm test && A=1 git  'push' -f > log", True),
        ("Bash(git push*)", "if true; then git push; fi", True),
        ("Bash(git push *)", "echo git push", False),
        ("Bash(git push)", "git push -f", False),
        ("Bash(rm *)", 'echo "$(rm x)"', True),
        ("Bash(rm *)", "echo $(date)", False),
        ("Bash(git push *)", "git $verb", True),
        ("Bash(git push *)", "ls $HOME", False),
        ("Bash(git *)", "timeout 5 git status", True),
        ("Bash(rm *)", "ls | xargs rm -f", True),
        ("Bash(rm *)", "for f in a; do echo $f; done", True),
        ("Bash(rm *)", "cat <<END\nx\nEND", True),
        ("Bash", "ls", True),
        ("tool_input.command.includes('ls')", "ls", False),
    ],
)
def test_condition_matches_shell_command(condition, command, expected):
    assert evaluate_condition(condition, "Bash", command=command) is expected


def test_condition_matches_other_tools():
    assert evaluate_condition("Edit(*.ts)", "Edit", file_path="/p/a/b.ts")
    assert not evaluate_condition("Edit(*.ts)", "Write", file_path="/p/a/b.ts")
    assert evaluate_condition("WebFetch(domain:a.test)", "WebFetch", url="https://a.test/x")
    assert not evaluate_condition("WebFetch(domain:a.test)", "WebFetch", url="https://b.test/a.test")
    assert evaluate_condition("mcp__srv", "mcp__srv__t") and not evaluate_condition("mcp__srv", "mcp__srv2__t")
    assert not evaluate_condition("Bash", "Bash", event="Stop")


@pytest.mark.parametrize(
    ("glob", "inside", "outside"),
    [
        ("*.py", "/p/a/b.py", "/q/b.py"),
        ("src/**/*.py", "/p/src/b.py", "/p/x/src/b.py"),
        ("./src/*.py", "/p/src/b.py", "/p/src/a/b.py"),
        ("/a.md", "/p/a.md", "/p/x/a.md"),
        ("docs/", "/p/x/docs/a/b", "/p/docs2/a"),
        ("**/*.{ts,t{s,z}x}", "/p/a.tzx", "/p/a.tx"),
        ("v[0-9]?.md", "/p/v1a.md", "/p/vx1.md"),
        ("app/\\[id\\]/*", "/p/app/[id]/a", "/p/app/i/a"),
        ("//etc/**", "/etc/a/b", "/p/etc/a"),
    ],
)
def test_glob_matches_path(glob, inside, outside):
    assert matches_path_glob(glob, inside, "/p")
    assert not matches_path_glob(glob, outside, "/p")
