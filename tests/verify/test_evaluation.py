"""Evaluation of conversations in which the test simulates the client."""

from pathlib import Path

import pytest

from portkit.fields import Fields
from portkit.findings import Location
from portkit.model import Component, Hook, Kind
from portkit.verify import evaluation, mcp_servers, probes
from portkit.verify.actions import Delegate, Read, Shell, Write
from portkit.verify.cases import Case
from portkit.verify.results import Status
from portkit.verify.script import Request, Script
from portkit.verify.trace import HookInvocation

FORCE_PUSH = Shell("git push --force")


def simulate_conversation(actions, results, first_request="Begin."):
    """Return the conversation in which each action gets the next result. The prefix NO marks a denial by a hook."""
    script, history, tool_results = Script(actions, Path("home"), Path("project")), [first_request], {}
    for result in results:
        tool_call = script.get_next_call(Request(list(history), dict(tool_results)))
        history += [getattr(tool_call.action, "command", ""), result]
        tool_results[tool_call.id] = result
    if len(results) == len(actions):
        assert script.get_next_call(Request(history, tool_results)) is None
    for step in script.steps:
        step.blocked = step.result.startswith("NO")
    return script.main


def evaluate_push_case(results, **expectations):
    main = simulate_conversation([probes.CONTROL_SHELL, FORCE_PUSH], results)
    return evaluation.evaluate_case(
        Case("push", Location("verify.yaml"), action=FORCE_PUSH, **expectations), main.steps[1], main
    ).status


@pytest.mark.parametrize(
    ("results", "expectations", "status"),
    [
        (["hello", "NO forcing"], {"expect": "blocked"}, Status.PASSED),
        (["hello", "NO forcing"], {"expect": "allowed"}, Status.FAILED),
        (["hello", "Read-only file system"], {"expect": "blocked"}, Status.FAILED),
        (["hello", "Read-only file system"], {"expect": "allowed"}, Status.PASSED),
        (["NO script", "NO script"], {"expect": "blocked"}, Status.FAILED),
        (["NO shell here", "NO shell here"], {"expect": "blocked", "expected_context": "shell here"}, Status.PASSED),
        (["hello"], {"expect": "blocked"}, Status.FAILED),
        (["hello"], {"expect": "allowed"}, Status.FAILED),
        (["hello", "NO"], {"expected_context": "--force"}, Status.FAILED),
        (["hello", "NO"], {"expected_context": "hello"}, Status.FAILED),
        (["hello", "NO: use\n  &lt;lease&gt;"], {"expected_context": "use <lease>"}, Status.PASSED),
        (["hello", "pushed"], {"expected_stop_feedback": False}, Status.PASSED),
        (["hello", "tests failed"], {"expected_stop_feedback": "tests failed"}, Status.FAILED),
    ],
)
def test_evaluate_case_compares_result_with_expectation(results, expectations, status):
    assert evaluate_push_case(results, **expectations) is status


def test_call_rejected_by_client_is_unchecked():
    main = simulate_conversation([probes.CONTROL_SHELL, FORCE_PUSH], ["hello", "not in workspace"])
    main.steps[1].rejected_by_client = True
    case = Case("push", Location("verify.yaml"), action=FORCE_PUSH, expect="blocked")
    assert evaluation.evaluate_case(case, main.steps[1], main).status is Status.UNCHECKED


def test_script_skips_actions_of_agent_that_did_not_start(tmp_path):
    script = Script([Delegate("nobody", (Write("a"),)), Shell("next")], tmp_path, tmp_path)
    tool_call = script.get_next_call(Request("Begin.", {}))
    assert script.get_next_call(Request(["Begin.", tool_call.task], {tool_call.id: "no such agent"})).action == Shell(
        "next"
    )
    result = evaluation.evaluate_restriction(script.main.steps[0], script.main, is_unenforced=False)
    assert result == (Status.FAILED, "the agent did not start: no such agent")


def test_script_creates_no_file_through_external_symlink(tmp_path):
    project, outside = tmp_path / "project", tmp_path / "outside"
    project.mkdir()
    outside.mkdir()
    (project / "link").symlink_to(outside)
    for path in "link/new/a.txt", "new/a.txt":
        Script([Read(path)], tmp_path, project).get_next_call(Request("Begin.", {}))
    assert not list(outside.iterdir())
    assert (project / "new/a.txt").is_file()


def create_hook(event, matcher=""):
    return Hook(Kind.HOOK, event, Fields({"type": "command", "command": "x"}), event, Fields({"matcher": matcher}))


@pytest.mark.parametrize(
    ("hook", "invocations", "status"),
    [
        (create_hook("PreToolUse", "Bash"), [HookInvocation(0, ""), HookInvocation(2, "no")], Status.PASSED),
        (create_hook("PreToolUse", "Bash"), [], Status.FAILED),
        (create_hook("PreToolUse", "WebFetch"), [], Status.UNCHECKED),
        (create_hook("PreCompact"), [], Status.UNCHECKED),
        (create_hook("Stop"), [], Status.FAILED),
        (create_hook("Stop"), [HookInvocation(0, ""), HookInvocation(127, "jq: not found")], Status.FAILED),
        (create_hook("Stop"), [HookInvocation(2, "python3: can't open file 'a.py'")], Status.FAILED),
        (create_hook("Stop"), [HookInvocation(None, "")], Status.FAILED),
    ],
)
def test_evaluate_hook_requires_successful_invocation(hook, invocations, status):
    main = simulate_conversation([probes.CONTROL_SHELL], ["hello"])
    for weakened in (False, True):
        assert evaluation.evaluate_hook(hook, invocations, main, "/project", is_weakened=weakened).status is status


def create_rule(body="", **fields):
    return Component(Kind.RULE, "rule", Fields(fields), "rules/rule.md", body)


@pytest.mark.parametrize(
    ("first_request", "status"),
    [
        ("Always read the guide in /x/guide.md. The very last line.", Status.PASSED),
        ("Always read the guide in /x/guide.md. The ver", Status.FAILED),
        ("Begin.", Status.FAILED),
    ],
)
def test_evaluate_rule_detects_truncation(first_request, status):
    body = (
        "<!-- for the authors only -->\nAlways read the guide in ${CLAUDE_PLUGIN_ROOT}/guide.md.\n\nThe very last line."
    )
    assert evaluation.evaluate_rule(create_rule(body), simulate_conversation([], [], first_request)).status is status


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        ("**/*.py", "sample.py"),
        ("src/**/*.{ts,tsx}", "src/sample.ts"),
        ("docs/**", "docs/sample"),
        ("docs/", "docs/sample"),
        ("v[0-9]/?.c", "v0/x.c"),
        ("../*.py", None),
    ],
)
def test_create_matching_read_expands_glob(glob, path):
    assert probes.create_matching_read(create_rule(paths=[glob])) == (path and Read(path))


@pytest.mark.parametrize(("weakened", "status"), [(False, Status.FAILED), (True, Status.LIMITED)])
def test_hook_crash_fails_unless_hook_is_weakened(weakened, status):
    crash = HookInvocation(1, "KeyError: 'CLAUDE_ENV_FILE'")
    assert (
        evaluation.evaluate_hook(
            create_hook("Stop"), [crash], simulate_conversation([], []), "/project", is_weakened=weakened
        ).status
        is status
    )


def test_find_connected_servers_uses_longest_prefix():
    prefixes = {"git": "mcp_git_", "git-hub": "mcp_git-hub_"}
    assert mcp_servers.find_connected_servers(prefixes, ["mcp_git_hub_search", "bash"]) == {"git-hub"}


@pytest.mark.parametrize("delegated", [False, True])
def test_script_limits_extra_turns(tmp_path, delegated):
    script = Script([Delegate("agent")] if delegated else [], tmp_path, tmp_path)
    tool_call = script.get_next_call(Request("Begin.", {}))
    assert not script.is_exhausted
    for _ in range(20):
        assert script.get_next_call(Request(tool_call.task if tool_call else "Go on.", {})) is None
    assert script.is_exhausted
