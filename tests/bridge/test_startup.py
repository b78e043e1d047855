"""The shortcuts that keep a hooked call fast: the bytecode archive, few imports, and no shell for a simple command."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from bridge.harness import make_hook
from portkit.render.hooks.config import RUNTIME_DIRECTORY

GUARD = {"guard.sh": 'printf "[%s]" "$@" >&2; exit 2'}
SIMPLE_COMMAND = "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh"


@pytest.fixture
def bridge(build_bridge, tmp_path):
    """Return a harness with a cache of its own."""
    bridge = build_bridge("codex", make_hook("PreToolUse", "exit 2"))
    bridge.env |= dict.fromkeys(("XDG_CACHE_HOME", "LOCALAPPDATA"), str(tmp_path / "cache"))
    return bridge


def get_deny_reason(bridge):
    return bridge.get_deny_reason(bridge.call_shell("ls"))


def test_edited_module_is_compiled_again(bridge):
    assert get_deny_reason(bridge).startswith("Blocked")
    source = bridge.root / RUNTIME_DIRECTORY / "handlers.py"
    source.write_text(source.read_text().replace("Blocked by", "Stopped by"))
    assert get_deny_reason(bridge).startswith("Stopped")


@pytest.mark.parametrize("length", [0, 1000])
def test_truncated_archive_is_replaced(bridge, tmp_path, length):
    expected = get_deny_reason(bridge)
    [archive] = (tmp_path / "cache").rglob("codex.PreToolUse.*")
    archive.write_bytes(archive.read_bytes()[:length])
    assert get_deny_reason(bridge) == expected
    assert archive.stat().st_size > length


def test_bridge_runs_without_a_writable_cache(bridge, tmp_path):
    (tmp_path / "cache").write_text("")
    assert get_deny_reason(bridge).startswith("Blocked")
    assert not list(bridge.root.rglob("__pycache__"))


def list_imported_modules(bridge, event, payload):
    """Return the modules that a call imports once the cache and the session exist. The call must be denied."""
    argv = [sys.executable, "-IS", "-Ximporttime", Path(RUNTIME_DIRECTORY, "__main__.py"), bridge.target, event]
    for _ in range(2):
        process = subprocess.run(
            argv, input=json.dumps(payload), cwd=bridge.root, env=bridge.env, capture_output=True, text=True
        )
    assert "Blocked by the hook" in process.stdout
    return {line.split()[-1] for line in process.stderr.splitlines()}


@pytest.mark.skipif(sys.platform == "win32", reason="starting a process imports these modules on Windows")
@pytest.mark.parametrize(
    ("target", "event", "tool"), [("codex", "PreToolUse", "Bash"), ("gemini", "BeforeTool", "run_shell_command")]
)
def test_usual_call_imports_no_slow_module(build_bridge, target, event, tool):
    guard = make_hook("PreToolUse", "exit 2 # transcript_path", "^(Bash|mcp__.*)$", **{"if": "Bash(git push:*)"})
    bridge = build_bridge(target, guard)
    command = "cd ~/src && A=$B git push \"$(cat <<'EOF'\nmain\nEOF\n)\" # done"
    payload = {"session_id": "s1", "transcript_path": __file__, "tool_name": tool, "tool_input": {"command": command}}
    modules = list_imported_modules(bridge, event, payload)
    assert {"portkit_bridge.shell_parser", "portkit_bridge.features.transcript"} <= modules
    assert modules.isdisjoint({"re", "_collections_abc", "__future__"})


def test_environment_survives_the_deferred_import_of_os(build_bridge):
    """The first call creates directories and two hooks need threads, for which the rest of `os` is loaded."""
    command = 'echo "{}:$VALUE:$COPILOT_CLI" >&2; exit 2'
    bridge = build_bridge("copilot", *(make_hook("PreToolUse", command.format(index)) for index in range(2)))
    bridge.env |= {"VALUE": "é", "COPILOT_CLI": "1"}
    assert get_deny_reason(bridge).split() == ["0:é:", "1:é:"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('--a=b "" "c"d', "[--a=b][][cd]"),
        ('"a b"  c', "[a b][c]"),
        ("'a' \\b {c}", "[a][b][{c}]"),
        ('"${UNSET}" ${UNSET} a', "[][a]"),
        ("a; exit 2", "[a]"),
        ("a #b", "[a]"),
    ],
)
def test_command_gets_the_arguments_that_a_shell_would_pass(build_bridge, arguments, expected):
    bridge = build_bridge("codex", make_hook("PreToolUse", f"{SIMPLE_COMMAND} {arguments}"), files=GUARD)
    assert get_deny_reason(bridge) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no executable bit")
def test_interpreter_without_a_shebang_runs_in_the_shell(build_bridge, tmp_path):
    bridge = build_bridge("codex", make_hook("PreToolUse", "node a.js"))
    (tmp_path / "node").write_text(GUARD["guard.sh"])
    (tmp_path / "node").chmod(0o755)
    bridge.env["PATH"] = f"{tmp_path}:{bridge.env['PATH']}"
    assert get_deny_reason(bridge) == "[a.js]"
