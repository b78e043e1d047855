import json
import os
import sys
import time

import pytest
import stop_gate
from crew.session_state import SessionState
from crew.snapshot import compute_fingerprints, take_snapshot

from support import write_tree

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the test commands are written for sh")

# Counts its runs outside the project, and fails while app.txt contains `broken`.
CHECK = "echo >> ../runs; echo the output; ! grep -q broken app.txt"


@pytest.fixture
def session(crew):
    crew.set_variables(test_command=CHECK)
    write_tree(crew.project, {"app.txt": "broken before", "../runs": ""})
    crew.run_hook("session_start.py", source="startup")
    return crew


def count_runs(crew):
    return len((crew.project.parent / "runs").read_text())


def test_unchanged_project_skips_tests(session):
    write_tree(session.project, {".crew/handoff.md": "", "node_modules/a.js": ""})
    assert session.run_hook("stop_gate.py") == {}
    assert count_runs(session) == 0


def test_failure_blocks_until_fixed(session):
    write_tree(session.project, {"app.txt": "broken"})
    response = session.run_hook("stop_gate.py")
    assert response["decision"] == "block"
    assert "\n\nthe output\n\n" in response["reason"]
    write_tree(session.project, {"app.txt": "fine"})
    assert [session.run_hook("stop_gate.py"), session.run_hook("stop_gate.py")] == [{}, {}]
    assert count_runs(session) == 2


def test_repair_count_is_bounded_and_resets_on_change(session):
    write_tree(session.project, {"new.txt": ""})
    responses = [session.run_hook("stop_gate.py") for _ in range(4)]
    assert [response.get("decision") for response in responses] == ["block", "block", None, None]
    assert "still fails" in responses[2]["systemMessage"]
    assert count_runs(session) == 3
    write_tree(session.project, {"newer.txt": ""})
    assert "attempt 1 of 2" in session.run_hook("stop_gate.py")["reason"]


def test_compaction_keeps_baseline(session):
    write_tree(session.project, {"new.txt": ""})
    session.run_hook("session_start.py", source="compact")
    assert session.run_hook("stop_gate.py")["decision"] == "block"


def test_resume_and_new_session_reset_baseline(session):
    write_tree(session.project, {"new.txt": ""})
    session.run_hook("session_start.py", session_id="../other")
    assert session.run_hook("stop_gate.py", session_id="../other") == {}
    session.run_hook("session_start.py", source="resume")
    assert session.run_hook("stop_gate.py") == {}


def test_missing_baseline_runs_tests(session):
    assert session.run_hook("stop_gate.py", session_id="unseen")["decision"] == "block"


@pytest.fixture
def run_gate(project, monkeypatch):
    def evaluate_commands(*commands):
        monkeypatch.setattr("crew.stack.get_configured_test_command", lambda: "")
        monkeypatch.setattr("crew.stack.detect_test_commands", lambda *_: list(commands))
        return stop_gate.evaluate_gate(project, SessionState(project, "s"), max_repair_count=1)

    return evaluate_commands


@pytest.mark.parametrize(
    ("command", "notice"), [("no-such-runner", "not installed"), ("exit 5 # pytest", "found no tests")]
)
def test_inconclusive_run_notifies_user(run_gate, command, notice):
    response = run_gate(command)
    assert list(response) == ["systemMessage"]
    assert notice in response["systemMessage"]


def test_missing_runner_does_not_skip_other_commands(run_gate):
    assert run_gate("no-such-runner", "exit 1")["decision"] == "block"


def test_files_written_by_tests_do_not_trigger_rerun(run_gate, project):
    assert run_gate("echo >> report.txt") == run_gate("echo >> report.txt") == {}
    assert (project / "report.txt").read_text() == "\n"


def test_long_output_is_truncated_to_tail(run_gate):
    reason = run_gate("seq 100000; printf '\\377'; exit 1")["reason"]
    assert "\n100000\n" in reason
    assert len(reason) < stop_gate.MAX_OUTPUT_BYTES + 500


def test_timeout_kills_child_processes(run_gate, project, monkeypatch):
    monkeypatch.setattr(stop_gate, "TIMEOUT_SECONDS", 0.05)
    assert "timed out" in run_gate("(sleep 0.4; touch survived) & wait")["systemMessage"]
    time.sleep(0.6)
    assert not (project / "survived").exists()


def compute_fingerprint(project):
    return compute_fingerprints(take_snapshot(project), ())[""]


def test_fingerprint_ignores_git_operations_and_ignored_files(project, git):
    write_tree(project, {".gitignore": "out/\n", "a.py": "1", "b.py": "", "inner/c.py": ""})
    git("init", cwd=project / "inner")
    fingerprints = [compute_fingerprint(project)]
    write_tree(project, {"out/a.o": ""})
    git("add", "a.py", "b.py")
    git("commit", "-m", "Start")
    assert compute_fingerprint(project) == fingerprints[0]
    for change in ({"a.py": "22"}, {"new.py": ""}, {"inner/c.py": "1"}):
        fingerprints.append(compute_fingerprint(write_tree(project, change)))
    (project / "b.py").unlink()
    assert len({*fingerprints, compute_fingerprint(project)}) == 5


@pytest.mark.parametrize("is_repository", [True, False])
def test_fingerprint_depends_only_on_content(is_repository, project, request):
    write_tree(project, {"a.py": "1"})
    if is_repository:
        request.getfixturevalue("git")("add", "a.py")
    fingerprint = compute_fingerprint(project)
    assert compute_fingerprint(write_tree(project, {"a.py": "2"})) != fingerprint
    os.utime(write_tree(project, {"a.py": "1"}) / "a.py", (1, 1))
    assert compute_fingerprint(project) == fingerprint


def test_only_changed_members_are_tested(crew, git):
    log = crew.project.parent / "runs"
    for member in ("packages/api", "packages/api-client", "packages/api/plugin", "tests/fixtures/app"):
        makefile = f"test:\n\t@echo {member} >> '{log}'; test ! -e broken\n"
        write_tree(crew.project / member, {"package.json": json.dumps({"name": member}), "Makefile": makefile})
    crew.run_hook("session_start.py", source="startup")

    def list_tested_members(*changed_paths):
        log.write_text("")
        write_tree(crew.project, dict.fromkeys(changed_paths, ""))
        response = crew.run_hook("stop_gate.py")
        return log.read_text().split(), response.get("reason", "").partition(":")[0]

    assert list_tested_members("README.md", "tests/fixtures/app/a.js") == ([], "")
    assert list_tested_members("packages/api/src/a.js") == (["packages/api"], "")
    assert list_tested_members("packages/api/plugin/a.js") == (["packages/api/plugin"], "")
    assert list_tested_members("packages/api-client/broken") == (
        ["packages/api-client"],
        "crew, in packages/api-client",
    )
    (crew.project / "packages/api-client/broken").unlink()
    assert list_tested_members() == (["packages/api-client"], "")
    assert list_tested_members() == ([], "")
