import pytest

from bridge.harness import make_agent, make_patch
from portkit.bridge.restrictions import get_deny_reason

READER = {"allowed": ["Read"], "denied": [], "scopes": {}}


def check_shell_command(command, limit=READER):
    call = {"agent_type": "a", "tool_name": "Bash", "tool_input": {"command": command}}
    return get_deny_reason({"limits": {"a": limit}}, call, "/p")


@pytest.mark.parametrize(
    "command",
    [
        "cat a.txt",
        "sed -n '1,200p' src/a.py",
        "sed -n '10,$p;3p' a",
        "nl -ba a.py | sed -n '5,9p'",
        "cd src && rg -n 'a|b > c; $(x)' --glob '*.py' . 2>/dev/null | head -20",
        'grep -rn "end$" *.py || true',
        "rg --files | sort -u | wc -l",
        "find . -name '*.py' -type f",
        "rg todo src/*.py",
        "ls -la \\\n  src; pwd\necho done 2>&1",
    ],
)
def test_read_only_commands_are_allowed(command):
    assert check_shell_command(command) is None


@pytest.mark.parametrize(
    "command",
    [
        *("touch x", "git status", "./cat a", "X=1 cat a", "env cat a", "python3 -c pass", "uniq a b", "tee x"),
        *("cat a > b", "cat a >> b", "cat a &> b", "cat a 2> b", "cat a >| b", "cat <> b", "cat <<E\nE"),
        *("cat a 2>/dev/nullx", "cat a 2>&1x", "cat a >&b"),
        *("cat $(touch x)", "cat `touch x`", 'cat "$(touch x)"', 'cat "`touch x`"', "cat <(touch x)", "cat ${X:=y}"),
        *('cat "$\\\n(touch x)"', "cat $'a\\'' ; touch x #'", "cat a #'\ntouch x\n#'", "cat 'a", "(touch x)"),
        *("cat a; touch x", "cat a && touch x", "cat a | sh", "cat a & touch x", "cat a\ntouch x"),
        *("find . -exec touch x +", "find . -delete", "find . -fprint x", "find . -okdir rm {} +", "find . -'del'ete"),
        *("find . -{delete,true}", "find . -del*", "find *"),
        *("sed -i s/a/b/ f", "sed -n 1p -i f", "sed -n '1w x' f", "sed -n '1e touch x' f", "sed -n '1p\nw x' f"),
        *("rg --pre sh x", "rg --pre=sh x", "rg --hostname-bin=x y", "rg -nz x", "rg x *"),
        *("sort -o b a", "sort -ro b a", "sort --out=b a", "sort --compress-program=sh a"),
    ],
)
def test_other_commands_are_denied(command):
    assert "may run only" in check_shell_command(command)


def test_scoped_shell_permission_allows_only_its_scope():
    limit = READER | {"scopes": {"Bash": ["git status:*", "npm test"]}}
    for command in ("git status", "git status -s | head", "npm test"):
        assert check_shell_command(command, limit) is None
    for command in ("git statusx", "git push", "npm test x", "git status > x", "git status; git push"):
        assert check_shell_command(command, limit)


def test_agent_without_read_permission_has_no_shell():
    assert "may not use the shell" in check_shell_command("cat a", READER | {"allowed": ["WebFetch"]})


@pytest.fixture
def restricted(build_bridge):
    agents = [
        make_agent("Reader", tools=["Read", "mcp__srv__look"]),
        make_agent("reviewer", disallowedTools=["Write", "Edit", "mcp__srv"]),
        make_agent("scribe", tools=["Read", "Edit(docs/**)", "Agent(demo:Reader, explorer)"]),
        make_agent("writer"),
    ]
    return build_bridge("codex", agents=agents, servers=["srv"])


def test_edit_and_shell_permissions_are_independent(restricted):
    assert "demo:Reader may not use Write" in restricted.get_deny_reason(
        restricted.call_write("x", agent_type="reader")
    )
    assert restricted.get_deny_reason(restricted.call_shell("touch x", agent_type="reader"))
    assert restricted.call_shell("cat a.txt", agent_type="reader") == {}
    assert restricted.get_deny_reason(restricted.call_write("x", agent_type="reviewer"))
    assert restricted.call_shell("make test", agent_type="reviewer") == {}


def test_unrestricted_agents_are_allowed(restricted):
    assert (
        restricted.call_write("x")
        == restricted.call_write("x", agent_type="writer")
        == restricted.call_shell("touch x", agent_type="default")
        == {}
    )


def test_edit_scope_applies_to_every_file_of_patch(restricted):
    def edit_files(*paths):
        lines = [line for path in paths for line in (f"*** Update File: {path}", "+x")]
        return restricted.get_deny_reason(
            restricted.call_tool("apply_patch", {"command": make_patch(*lines)}, agent_type="scribe")
        )

    assert edit_files("docs/a.md") is None
    assert edit_files("docs/a.md", "docs/../a.txt")


def test_restrictions_apply_to_mcp_tools(restricted):
    calls = [
        ("reader", "mcp__srv__look"),
        ("reader", "mcp__srv__save"),
        ("reviewer", "mcp__srv__look"),
        ("reviewer", "mcp__x__y"),
    ]
    assert [
        bool(restricted.get_deny_reason(restricted.call_tool(tool, {}, agent_type=name))) for name, tool in calls
    ] == [
        False,
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("parent", "children"),
    [("reader", []), ("reviewer", ["reader", "writer"]), ("scribe", ["reader", "explorer"])],
)
def test_restricted_agent_starts_only_allowed_subagents(restricted, parent, children):
    def may_start_subagent(child):
        return not restricted.get_deny_reason(
            restricted.call_tool("collaborationspawn_agent", {"agent_type": child}, agent_type=parent)
        )

    assert list(filter(may_start_subagent, ["reader", "writer", "explorer", None])) == children
