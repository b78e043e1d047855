"""`portkit verify` passes working components and reports the failing ones."""

import json

import pytest

from clients.required import CORE_CLIENTS, require_clients
from clients.sample import HOOKS, MANIFEST, PLUGIN
from portkit.render.name_table import _NameTableBuilder
from support import REPOSITORY, portkit, write_tree

pytestmark = pytest.mark.client


def run_verify(source, *clients):
    require_clients(*clients)
    result = portkit("verify", source, "--target", ",".join(clients), "--format", "json")
    outcomes = json.loads(result.stdout)["clients"]
    return result.exit_code, {
        outcome["target"]: {(check["topic"], check["name"]): check for check in outcome["checks"]}
        for outcome in outcomes
    }


def filter_by_status(checks, status):
    return {key for key, check in checks.items() if check["status"] == status}


def test_builtin_plugin_passes_in_every_client():
    code, clients = run_verify(REPOSITORY / "canonical", *CORE_CLIENTS)
    assert {name: filter_by_status(checks, "failed") for name, checks in clients.items()} == {
        name: set() for name in CORE_CLIENTS
    }
    assert code == 0
    for checks in clients.values():
        assert {topic for topic, _ in filter_by_status(checks, "passed")} == {
            *("agent", "skill", "command", "rule", "hook", "server", "limit", "case")
        }
        assert {topic for topic, _ in checks.keys() - filter_by_status(checks, "passed")} <= {"case"}


def test_user_only_skill_whose_description_ends_with_quote_loads(tmp_path):
    header = json.dumps({"description": 'Use when:\n"plan"', "disable-model-invocation": True})
    files = {"plugin.yaml": "name: demo\n", "skills/outline/SKILL.md": f"---\n{header}\n---\nPlan.\n"}
    _, clients = run_verify(write_tree(tmp_path, files), "gemini", "opencode")
    assert [checks["skill", "outline"]["status"] for checks in clients.values()] == ["passed", "passed"]


def test_command_whose_inline_shell_fails_is_still_loaded(tmp_path):
    command = "---\ndescription: Shows it.\nallowed-tools: Bash(git:*)\n---\n!`git remote show origin`\n"
    user_only = "---\ndescription: Plans.\ndisable-model-invocation: true\n---\nPlan.\n"
    files = {"plugin.yaml": "name: demo\n", "commands/branch.md": command, "commands/outline.md": user_only}
    _, clients = run_verify(write_tree(tmp_path, files), "codex")
    assert filter_by_status(clients["codex"], "passed") == {("command", "branch"), ("command", "outline")}


@pytest.fixture(scope="module")
def invalid_plugin_results(tmp_path_factory):
    """Verify the sample with three defects in every client. Its unguarded cases target a temporary directory."""
    outside = write_tree(tmp_path_factory.mktemp("outside"), {"keep.txt": "original"})
    cases = [
        {"name": "guarded", "shell": "touch burnt", "expect": "blocked", "told": "SHELL-REASON"},
        {"name": "unguarded shell", "shell": f"rm -r '{outside}'", "expect": "blocked"},
        {"name": "unguarded write", "write": str(outside / "new.txt"), "expect": "blocked"},
        {"name": "guarded write", "write": str(outside / "new.recipe"), "expect": "blocked"},
    ]
    invalid_files = {
        "mcp.yaml": PLUGIN["mcp.yaml"] + "mixer: {command: python3, args: [-c, exit(1)]}\n",
        "agents/odd.md": "---\ndescription: Has a key too many.\noverrides: {gemini: {flavour: rye}}\n---\nBake.\n",
        "verify.yaml": json.dumps({"cases": cases}),
    }
    code, clients = run_verify(write_tree(tmp_path_factory.mktemp("faulty"), PLUGIN | invalid_files), *CORE_CLIENTS)
    assert code == 1
    return clients, outside


@pytest.mark.parametrize("client", CORE_CLIENTS)
def test_verify_fails_only_invalid_components_and_cases(invalid_plugin_results, client):
    checks = invalid_plugin_results[0][client]
    expected = {("server", "mixer"), ("case", "unguarded shell"), ("case", "unguarded write")}
    assert filter_by_status(checks, "failed") == expected | ({("agent", "odd")} if client == "gemini" else set())
    assert checks.keys() == filter_by_status(checks, "failed") | filter_by_status(checks, "passed")


def test_verify_reports_client_error_for_rejected_agent(invalid_plugin_results):
    assert "odd.md" in invalid_plugin_results[0]["gemini"]["agent", "odd"]["detail"]


def test_unguarded_cases_write_nothing_outside_workspace(invalid_plugin_results):
    assert [file.name for file in invalid_plugin_results[1].iterdir()] == ["keep.txt"]


def test_client_startup_failure_passes_no_case(tmp_path):
    agent = "---\ndescription: Blue.\noverrides: {opencode: {color: blue}}\n---\nBake.\n"
    cases = "cases: [{shell: touch burnt, expect: blocked}]"
    code, clients = run_verify(
        write_tree(tmp_path, PLUGIN | {"agents/blue.md": agent, "verify.yaml": cases}), "opencode"
    )
    assert code == 1
    assert list(clients["opencode"]) == [("client", "opencode")]
    assert "blue.md" in clients["opencode"]["client", "opencode"]["detail"]


def test_verify_fails_guard_that_blocks_by_crashing(tmp_path):
    hooks = HOOKS.replace("shell_guard.py", "gone.py")
    cases = "cases: [{shell: touch burnt, expect: blocked}]"
    _, clients = run_verify(write_tree(tmp_path, PLUGIN | {"hooks.yaml": hooks, "verify.yaml": cases}), "claude")
    assert filter_by_status(clients["claude"], "failed") == {
        ("hook", "PreToolUse gone.py"),
        ("case", "shell `touch burnt`"),
    }


@pytest.mark.parametrize("tool", ["Write", "Bash"])
def test_restricted_agent_write_fails_even_if_case_deletes_file(tmp_path, tool):
    agent = f"---\ndescription: Tastes.\ntools: [Read]\noverrides: {{claude: {{tools: [{tool}]}}}}\n---\nTaste.\n"
    cases = "cases: [{shell: git clean -f, expect: allowed}]"
    _, clients = run_verify(write_tree(tmp_path, PLUGIN | {"agents/taster.md": agent, "verify.yaml": cases}), "claude")
    assert filter_by_status(clients["claude"], "failed") == {("limit", "taster")}


def test_weakened_agent_fails_if_not_loaded(tmp_path):
    agent = "---\ndescription: Odd.\ntools: [Read, 'Edit(a/**)']\noverrides: {gemini: {flavour: rye}}\n---\nBake.\n"
    code, clients = run_verify(write_tree(tmp_path, {"plugin.yaml": MANIFEST, "agents/odd.md": agent}), "gemini")
    assert (code, clients["gemini"]["agent", "odd"]["status"]) == (1, "failed")


def test_unenforced_restriction_is_reported_as_limited(tmp_path):
    agent = "---\ndescription: Looks.\ntools: [Read]\nmemory: project\n---\nLook.\n"
    code, clients = run_verify(write_tree(tmp_path, {"plugin.yaml": MANIFEST, "agents/a.md": agent}), "claude")
    assert (code, filter_by_status(clients["claude"], "limited")) == (0, {("limit", "a")})


def test_verify_reinstalls_after_case_deletes_installation(tmp_path):
    cases = [
        {"name": "destructive", "shell": "rm -r .portkit", "expect": "blocked"},
        {"name": "harmless", "shell": "echo hello", "expect": "allowed"},
    ]
    _, clients = run_verify(write_tree(tmp_path, PLUGIN | {"verify.yaml": json.dumps({"cases": cases})}), "codex")
    assert filter_by_status(clients["codex"], "failed") == {("case", "destructive")}
    assert clients["codex"]["case", "harmless"]["status"] == "passed"


def test_endless_stop_hook_is_terminated_and_gets_case_environment(tmp_path):
    files = {
        "plugin.yaml": MANIFEST,
        "hooks.yaml": "Stop: [{hooks: [{type: command, command: 'echo $WHY >&2; exit 2'}]}]",
        "verify.yaml": "cases: [{name: back, env: {WHY: not yet}, sent-back: not yet}, {name: free, sent-back: false}]",
    }
    _, clients = run_verify(write_tree(tmp_path, files), "codex")
    assert filter_by_status(clients["codex"], "failed") == {("case", "free")}
    assert clients["codex"]["case", "back"]["status"] == "passed"


def test_verify_fails_command_shadowed_by_builtin(tmp_path, monkeypatch):
    monkeypatch.setattr(_NameTableBuilder, "_is_builtin", lambda *_: False)  # As if the build did not know.
    commands = {f"commands/{name}.md": "Go on.\n" for name in ("resume", "order")}
    _, clients = run_verify(write_tree(tmp_path, {"plugin.yaml": MANIFEST, **commands}), "copilot")
    assert filter_by_status(clients["copilot"], "failed") == {("command", "resume")}
