"""From `portkit init` to an update in the real clients."""

import pytest

from clients.required import require_clients
from portkit.verify.scratch import Scratch
from release.repositories import commit_build, get_error_rules, run_git, run_portkit

URL = "https://git.example.invalid/demo.git"
CLIENTS = ("claude", "codex", "gemini")


@pytest.mark.client
def test_tagged_release_installs_and_updates_in_each_client():
    require_clients(*CLIENTS)
    with Scratch() as scratch:
        repo = scratch.root / "demo"
        run_portkit(scratch.root, "init", "demo", "--workflow")
        run_git(repo, "init", "--initial-branch=main")
        rule = repo / "canonical/rules/style.md"
        rule.write_text("Measure in furlongs.\n")
        commit_build(repo, "v0.1.0")
        run_portkit(repo, "release", "--check")
        run_portkit(repo, "release", "--branch")

        def run_commands(*commands):
            for command in commands:
                scratch.run_program(*command.split()).check_exit_code()

        scratch.run_program("git", "config", "--global", f"url.{repo.as_uri()}.insteadOf", URL).check_exit_code()
        run_commands(f"claude plugin marketplace add {URL}", "claude plugin install demo@demo")
        run_commands(f"codex plugin marketplace add {URL}", "codex plugin add demo@demo")
        run_commands(f"gemini extensions install {URL} --ref gemini-extension/demo --consent --skip-settings")
        assert [name for name in CLIENTS if not scratch.ask(name).has_sent_text("furlongs")] == []

        rule.write_text("Measure in fathoms.\n")
        commit_build(repo)
        assert get_error_rules(repo, "release", "--check") == {"version-reused"}

        run_portkit(repo, "version", "patch")
        commit_build(repo, "v0.1.1")
        run_portkit(repo, "release", "--check")
        run_portkit(repo, "release", "--branch")
        run_commands("claude plugin marketplace update demo", "claude plugin update demo@demo")
        run_commands("codex plugin marketplace upgrade demo", "codex plugin add demo@demo")
        scratch.run_program(
            "sh", "-c", "echo y | gemini extensions update demo"
        ).check_exit_code()  # it asks, and has no --consent
        for name in CLIENTS:
            session = scratch.ask(name)
            assert session.has_sent_text("fathoms") and not session.has_sent_text("furlongs"), name
