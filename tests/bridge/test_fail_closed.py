"""Input that the bridge cannot evaluate with certainty starts a guard, and is never granted a scoped permission."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bridge.harness import make_hook
from portkit import api
from portkit.bridge import file_arguments
from portkit.bridge.matching import matches_name
from portkit.bridge.scopes import is_in_scope, may_be_in_scope
from portkit.findings import FatalError
from support import write_tree

BACKTRACKING_MATCHER = r"^([\w:]+-?)+x$"


def make_payload(tool, **arguments):
    return {"tool_name": tool, "tool_input": arguments}


@pytest.mark.parametrize(
    "command",
    [
        *("# let's go\ngit push 'x'", "cat <<'E'\nit's\nE\ngit push", "echo 'unclosed", "A+=1 git push", None),
        *("{git,push}", "git pus?", "$'\\x67it' push", "HOME=push; git $HOME", "exec git push", "gi\\\nt push"),
        *("echo &>log git push", "function f { git push; }; f", "sudo -u root gi? push", "env " * 300 + "ls"),
    ],
)
def test_condition_matches_hidden_or_uncertain_command(command):
    assert may_be_in_scope("git push *", make_payload("Bash", command=command), "/p")


@pytest.mark.parametrize(
    "command", ["ls # git push", "cat <<'E'\ngit push\nE", "git add *.py", "make &>log", "timeout 5 pytest -q *.py"]
)
def test_condition_does_not_match_unrelated_command(command):
    assert not may_be_in_scope("git push *", make_payload("Bash", command=command), "/p")


def test_condition_matches_variable_program_name():
    assert may_be_in_scope("rm *", make_payload("Bash", command="$program -rf x"), "/p")


def test_scope_with_many_wildcards_terminates():
    assert not may_be_in_scope("a*" * 30 + "b", make_payload("Bash", command="a" * 5000), "/p")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://A.test.:8080/x", (True, True)),
        ("https://a.test@b.test/", (False, False)),
        ("https://b.test\\@a.test/", (True, False)),
        ("https://%61.test/", (True, False)),
        ("a.test/x", (True, False)),
    ],
)
def test_ambiguous_url_starts_guard_and_is_not_granted(url, expected):
    arguments = "domain:a.test", make_payload("WebFetch", url=url), "/p"
    assert (may_be_in_scope(*arguments), is_in_scope(*arguments)) == expected


def test_symlink_is_tested_under_both_paths(tmp_path):
    project = write_tree(tmp_path / "project", {"docs/a.md": "", "src/a.py": ""})
    (project / "docs/link").symlink_to("../src")
    payload = make_payload("Edit", file_path=str(project / "docs/link/a.py"))
    assert may_be_in_scope("src/**", payload, str(project))
    assert not is_in_scope("docs/**", payload, str(project))
    (alias := tmp_path / "alias").symlink_to(project)
    assert is_in_scope("docs/**", make_payload("Edit", file_path=str(alias / "docs/a.md")), str(alias))


def test_every_path_of_list_is_tested():
    payload = make_payload("Grep", path=["docs/a", "a"]) | {"cwd": "/p/secrets"}
    assert may_be_in_scope("/secrets/a", payload, "/p")
    assert not is_in_scope("/secrets/a", payload, "/p")


@pytest.mark.parametrize(
    "command",
    [
        *("# it's\ncat 'a.txt'", "wc <a.txt", "cat a.tx?", "cat {a,z}.txt", 'cat "$PWD/a.txt"', "X=1 cat a.txt"),
        *("timeout 5 cat a.txt", "(cd src); cat a.txt", "cd absent; cat a.txt", "if cat a.txt; then :; fi"),
    ],
)
def test_codex_read_guard_receives_indirect_read(build_bridge, command):
    harness = build_bridge("codex", make_hook("PreToolUse", "exit 2", "Read", **{"if": "Read(a.txt)"}))
    assert harness.get_deny_reason(harness.call_shell(command))


def test_gemini_read_guard_receives_files_of_directory_and_braces(build_bridge):
    harness = build_bridge("gemini", make_hook("PreToolUse", "exit 2", "Read", **{"if": "Read(*.py)"}))
    assert harness.call_tool("read_many_files", {"include": ["a.txt"]}) == {}
    for pattern in ("src", "**/*.{md,py}"):
        assert harness.get_deny_reason(harness.call_tool("read_many_files", {"include": ["a.txt", pattern]}))


def test_unbounded_glob_expansion_times_out(tmp_path, monkeypatch):
    for name in "abcdefgh":
        (tmp_path / name).symlink_to(".")
    monkeypatch.setattr(file_arguments, "GLOB_TIMEOUT_SECONDS", 0.05)
    with pytest.raises(TimeoutError):
        file_arguments.list_file_arguments("cat " + "*/" * 20 + "x", str(tmp_path))


def test_backtracking_matcher_blocks_guarded_call(build_bridge):
    harness = build_bridge("codex", make_hook("PreToolUse", "true", r"^mcp__(\w+-?)+x$"))
    assert "took more than" in harness.get_deny_reason(harness.call_tool("mcp__server__" + "a" * 60, {}))


def test_matcher_timeout_applies_outside_main_thread():
    with ThreadPoolExecutor() as executor:
        assert executor.submit(matches_name, BACKTRACKING_MATCHER, "ax").result()
        assert not executor.submit(matches_name, BACKTRACKING_MATCHER, "a").result()
        with pytest.raises(TimeoutError):
            executor.submit(matches_name, BACKTRACKING_MATCHER, "a" * 60).result()


@pytest.mark.parametrize(
    ("files", "rule_id"),
    [
        ({"hooks.yaml": "PreToolUse: [{matcher: '^(\\w+)*!', hooks: [{command: 'true'}]}]"}, "matcher-too-slow"),
        ({"hooks.yaml": "Notification: [{matcher: '(.|.)*!', hooks: [{command: 'true'}]}]"}, "matcher-too-slow"),
        (
            {"hooks.yaml": f"PreToolUse: [{{hooks: [{{command: 'true', if: 'Read({'{a,b}' * 10})'}}]}}]"},
            "glob-too-large",
        ),
        ({"rules/r.md": f"---\npaths: ['{'{a,b}' * 10}']\n---\nText.\n"}, "glob-too-large"),
    ],
)
def test_build_rejects_unbounded_pattern(tmp_path, files, rule_id):
    source = write_tree(tmp_path / "source", {"plugin.yaml": "name: demo\ndescription: A plugin.\n", **files})
    with pytest.raises(FatalError) as raised:
        api.build(source, out=tmp_path / "dist")
    assert raised.value.finding.rule.id == rule_id
