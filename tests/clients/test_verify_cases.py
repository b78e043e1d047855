"""`portkit verify` with cases that invoke components, on both routes and compared with Claude Code."""

import json

import pytest

from clients.required import CORE_CLIENTS, require_clients
from clients.sample import PLUGIN
from support import portkit, write_tree

pytestmark = pytest.mark.client

STOP_LOOP = """\
import json, os, sys
if os.path.exists("loop.txt") and "FINISHED" not in json.load(sys.stdin).get("last_assistant_message", ""):
    print(json.dumps({"decision": "block", "reason": "Keep going."}))
"""
GUARD = "grep -q burnt && { echo GUARD-REASON >&2; exit 2; }; exit 0"
HOOKS = {
    "SessionStart": [{"hooks": [{"type": "command", "command": "echo The ovens are on since $$"}]}],
    "UserPromptSubmit": [{"hooks": [{"type": "command", "command": GUARD}]}],
    "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": GUARD}]}],
    "Stop": [{"hooks": [{"type": "command", "command": 'python3 "${CLAUDE_PLUGIN_ROOT}/loop.py"'}]}],
}
CLAUDE_PLUGIN = {
    ".claude-plugin/plugin.json": json.dumps({"name": "bakery", "version": "1.0.0"}),
    "hooks/hooks.json": json.dumps({"hooks": HOOKS}),
    "loop.py": STOP_LOOP,
    "agents/taster.md": "---\nname: taster\ndescription: Tastes.\ntools: [Read]\n---\nTASTER-PROMPT\n",
    "agents/baker.md": "---\nname: baker\ndescription: Bakes.\n---\nBAKER-PROMPT\n",
    **{path: PLUGIN[path] for path in ("skills/knead/SKILL.md", "commands/order.md")},
}
CASES = [
    {
        "command": "order --two rye",
        "told": "COMMAND-BODY",
        "before": [{"write": "loop.txt"}],
        "replies": ["Working.", "FINISHED"],
        "continuations": 1,
        "sent-back": "Keep going.",
    },
    {"skill": "knead", "told": "SKILL-BODY", "not-told": "COMMAND-BODY"},
    {"agent": "baker", "task": "Rye.", "shell": "touch burnt", "expect": "blocked", "creates": {"burnt": False}},
    {"agent": "taster", "shell": "touch crumb", "expect": "blocked", "creates": {"crumb": False}},
]


def run_verify(directory, files, cases, *options):
    """Return the exit code and the clients. The cases are outside the plugin."""
    write_tree(directory, {"cases.yaml": json.dumps({"cases": cases})})
    source = write_tree(directory / "bakery", files)
    result = portkit("verify", source, "--cases", directory / "cases.yaml", "--format", "json", *options)
    return result.exit_code, json.loads(result.stdout)["clients"]


def list_statuses(client):
    return [check["status"] for check in client["checks"] if check["topic"] == "case"]


def list_unpassed_checks(clients):
    return [check for client in clients for check in client["checks"] if check["status"] != "passed"]


@pytest.mark.extended
@pytest.mark.parametrize("client", [client for client in CORE_CLIENTS if client != "claude"])
def test_commands_skills_and_agents_behave_as_in_claude_code(tmp_path, client):
    require_clients("claude", client)
    code, clients = run_verify(tmp_path, CLAUDE_PLUGIN, CASES, "--compare", "--target", client)
    assert list_unpassed_checks(clients) == []
    assert (code, list(map(list_statuses, clients))) == (0, [["passed"] * len(CASES)] * 2)


@pytest.mark.extended
@pytest.mark.parametrize("client", CORE_CLIENTS)
def test_bundle_route_checks_components_and_cases(tmp_path, client):
    require_clients(client)
    cases = [{"skill": "knead", "told": "SKILL-BODY"}, {"shell": "touch burnt", "expect": "blocked"}]
    code, clients = run_verify(tmp_path, PLUGIN, cases, "--route", "bundle", "--target", client)
    assert list_unpassed_checks(clients) == []
    assert (code, list_statuses(clients[0])) == (0, ["passed", "passed"])


@pytest.mark.extended
def test_cases_fail_on_unmet_expectations(tmp_path):
    require_clients("claude")
    cases = [
        {"prompt": "Serve the burnt one.", "expect": "blocked"},
        {"prompt": "Serve the golden one.", "expect": "blocked"},
        {"agent": "baker", "shell": "touch golden", "creates": {"golden": "crust"}},
    ]
    code, (client,) = run_verify(tmp_path, CLAUDE_PLUGIN, cases, "--target", "claude")
    assert (code, list_statuses(client)) == (1, ["passed", "failed", "failed"])


@pytest.mark.extended
def test_reference_loads_project_directory(tmp_path):
    require_clients("claude")
    files = {".claude/settings.json": json.dumps({"hooks": {"PreToolUse": HOOKS["PreToolUse"]}})}
    files[".claude/agents/baker.md"] = CLAUDE_PLUGIN["agents/baker.md"]
    cases = [{"agent": "baker", "shell": "touch burnt", "expect": "blocked", "told": "GUARD-REASON"}]
    code, clients = run_verify(tmp_path, files, cases, "--compare", "--target", "claude")
    assert (code, list(map(list_statuses, clients))) == (0, [["passed"], ["passed"]])


def test_comparison_without_cases_prints_default_session(tmp_path):
    require_clients("claude")
    result = portkit("verify", write_tree(tmp_path, CLAUDE_PLUGIN), "--compare", "--target", "claude")
    assert (result.exit_code, result.output.count("same as in Claude Code")) == (0, 1)


@pytest.mark.extended
def test_comparison_separates_reported_from_unreported_differences(tmp_path):
    require_clients("claude", "codex")
    hooks = {
        "SessionStart": HOOKS["SessionStart"],
        # This hook detects its client, which no build can know.
        "PreToolUse": [
            {"matcher": "Write", "hooks": [{"type": "command", "command": "exit ${CLAUDE_CODE_ENTRYPOINT:+2}"}]}
        ],
    }
    agent = "---\nname: baker\ndescription: Bakes.\n---\nBAKER-PROMPT\n"
    files = {**CLAUDE_PLUGIN, "hooks/hooks.json": json.dumps({"hooks": hooks}), "agents/baker.md": agent}
    cases = [{"write": "a.txt"}, {"agent": "baker", "told": "BAKER-PROMPT"}]
    code, (reference, codex) = run_verify(tmp_path, files, cases, "--compare", "--route=bundle", "--target=codex")
    assert (code, reference["reference"], list_statuses(codex)) == (1, True, ["failed", "limited"])
    write, delegation = (check["comparison"] for check in codex["checks"])
    assert (write["differences"], write["reported"]) == (["action"], [])
    assert write["observed"]["context `The ovens are on since`"]
    assert "agent" in delegation["differences"]
    assert delegation["reported"]
