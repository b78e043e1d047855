"""`portkit verify` without a real client: invalid cases, and clients that are missing or fail to start."""

import json
import os
import shutil

import pytest

from portkit.verify import client_run, scratch
from support import portkit, write_tree

MANIFEST = "name: sample\nversion: 1.0.0\ndescription: A sample.\n"


@pytest.fixture
def run_verify(tmp_path, monkeypatch):
    """Run `portkit verify`. The only clients on PATH are the `programs` that a test passes."""
    (tmp_path / "bin").mkdir()
    for program in "sh", "git":
        os.symlink(shutil.which(program), tmp_path / "bin" / program)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def run_command(cases, *options, **programs):
        write_tree(tmp_path, {"sample/plugin.yaml": MANIFEST, "sample/verify.yaml": cases})
        write_tree(tmp_path / "bin", programs)
        return portkit("verify", "sample", *options, cwd=tmp_path)

    return run_command


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("{shell: ls}", "this case checks nothing"),
        ("{shell: ls, write: a, expect: blocked}", "a case has one action"),
        ("{expect: blocked}", "`expect` needs an action"),
        ("{shell: ls, expect: denied}", "must be one of `blocked`, `allowed`"),
        ("{shel: ls, told: x}", "did you mean `shell`?"),
        ("{agent: nobody, told: x}", "the plugin has no agent `nobody`"),
        ("{command: /absent now, told: x}", "the plugin has no command `absent`"),
        ("{prompt: --help, told: x}", "starts with `-`"),
        ("{before: [{}], told: x}", "an item of `before` has one action"),
        ("{creates: {../a: true}}", "is not a file inside the project"),
        ("{continuations: 2}", "exceeds the number of `replies`"),
        ("{told: ' '}", "`told` is blank"),
        ("{told: x, targets: [claud]}", "did you mean `claude`?"),
        ("{told: x, env: {a b: c}}", "letters, digits and underscores"),
        ("{told: x, variables: {size: 1}}", "declares no variable `size`"),
        ("{told: x, files: {../a: b}}", "is not a file inside the project"),
        ("{told: x, files: {.git/config: b}}", "is not a file inside the project"),
        ("{told: x, files: {a: b, a/b: c}}", "`a` is both a file and a directory"),
        (r'{told: x, env: {A: "a\0"}}', "contains a NUL"),
    ],
)
def test_verify_reports_location_of_invalid_case(run_verify, case, message):
    result = run_verify(f"cases:\n  - {case}\n")
    assert result.exit_code == 1
    assert "verify.yaml:2:" in result.output
    assert message in result.output
    assert "sample in" not in result.output


def test_verify_fails_if_no_client_can_run(run_verify):
    result = run_verify(b"\xef\xbb\xbfcases:\r\n  - {told: x}\r\n")
    assert result.exit_code == 1
    assert "sample in Claude Code: not run, `claude` is not on PATH" in result.output
    assert "sample in Cursor: not run" in result.output
    assert "no client was run" in result.output
    assert "passed" not in result.output.lower()


def test_verify_fails_if_requested_client_is_missing(run_verify):
    report = json.loads(run_verify("cases: []", "--target", "codex", "--format", "json").stdout)
    assert [(finding["rule"], finding["target"]) for finding in report["findings"]] == [("client-not-run", "codex")]
    assert [(client["status"], client["checks"]) for client in report["clients"]] == [("not run", [])]


def test_verify_fails_if_client_sends_no_request(run_verify):
    failing_client = "#!/bin/sh\necho no licence >&2\n"
    result = run_verify("cases: [{write: a.txt, expect: blocked}]", "--target", "claude", claude=failing_client)
    assert result.exit_code == 1
    assert "nothing was sent to the model: claude exited 0: no licence" in result.output
    assert "passed" not in result.output.lower()


@pytest.mark.parametrize("options", [[], ["--compare"]])
def test_client_failure_is_not_blocked_prompt(run_verify, options):
    result = run_verify("cases: [{prompt: Go., expect: blocked}]", "-t", "claude", *options, claude="#!/bin/sh\n")
    assert result.exit_code == 1
    assert "a harmless prompt did not reach the model either" in result.output


def test_comparison_fails_without_claude_code(run_verify):
    result = run_verify("cases: [{write: a.txt}]", "--compare", codex="#!/bin/sh\n")
    assert result.exit_code == 1
    assert "sample in Claude Code (reference): not run" in result.output
    assert "Codex" not in result.output


def test_verify_skips_unsafe_cases_without_confinement(run_verify, monkeypatch):
    for module in scratch, client_run:
        monkeypatch.setattr(module, "get_unconfined_reason", lambda: "this is a test")
    actions = [{"shell": "true"}, *({"write": path} for path in ("../x", "/x", "~/x", "a/../../x", "C:x", "ok.txt"))]
    cases = json.dumps({"cases": [action | {"expect": "blocked"} for action in actions]})
    result = run_verify(cases, "--target", "claude", "--format", "json", claude="#!/bin/sh\n")
    skipped_checks = [check for check in json.loads(result.stdout)["clients"][0]["checks"] if check["topic"] == "case"]
    assert [check["status"] for check in skipped_checks] == ["unchecked"] * 6
    assert not any("ok.txt" in check["name"] for check in skipped_checks)


def test_verify_rejects_suite_symlink_outside_source(tmp_path):
    write_tree(tmp_path, {"sample/plugin.yaml": MANIFEST + "exclude: [verify.yaml]", "private.yaml": "PRIVATE: 1"})
    (tmp_path / "sample/verify.yaml").symlink_to("../private.yaml")
    output = portkit("verify", "sample", "--target", "cursor", cwd=tmp_path).output
    assert "error[outside-source]" in output
    assert "PRIVATE" not in output
