"""Tracing does not change the behavior of a hook, and a missing server is diagnosed correctly."""

import subprocess

import pytest

from portkit.fields import Fields
from portkit.model import BaseComponent, Hook, Kind, Plugin
from portkit.verify.mcp_servers import diagnose_server
from portkit.verify.results import Status
from portkit.verify.scratch import Scratch
from portkit.verify.trace import HookInvocation, instrument_hooks, read_invocations

SCRIPT = "cat; echo why >&2; exit 2"


@pytest.mark.parametrize(
    "handler",
    [
        {"command": f"{SCRIPT} # a comment"},
        {"command": f"exec sh -c '{SCRIPT}'"},
        {"command": "cat; cat >&2 <<END\nwhy\nEND\nexit 2"},
        {"command": "sh", "args": ["-c", SCRIPT]},
    ],
)
def test_instrumented_hook_preserves_streams_and_exit_code(tmp_path, handler):
    directory = tmp_path / "it's here"
    directory.mkdir()
    hook = Hook(Kind.HOOK, "guard", Fields({"type": "command", **handler}), "Stop", Fields({}))
    fields = instrument_hooks(Plugin(Kind.PLUGIN, "sample", Fields({}), ".", hooks=(hook,)), directory).hooks[0].fields
    argv = [fields["command"], *fields["args"]] if "args" in fields else ["sh", "-c", fields["command"]]
    process = subprocess.run(argv, input="payload", capture_output=True, text=True)
    assert (process.returncode, process.stdout, process.stderr) == (2, "payload", "why\n")
    assert read_invocations(directory, 0) == [HookInvocation(2, "why\n")]


@pytest.mark.parametrize(
    ("server", "status", "reason"),
    [
        ({"type": "http", "url": "https://example.invalid"}, Status.UNCHECKED, "needs the network"),
        ({"command": "npx", "args": ["-y", "server"]}, Status.UNCHECKED, "`npx` has to fetch it"),
        ({"command": "sh", "env": {"KEY": "${TOKEN}"}}, Status.UNCHECKED, "without TOKEN"),
        ({"command": "sh", "args": ["-c", "echo EAI_AGAIN >&2; exit 1"]}, Status.UNCHECKED, "offline: EAI_AGAIN"),
        ({"command": "sh", "args": ["-c", "echo ${WHY:-broken} >&2; exit 4"]}, Status.FAILED, "exits 4: broken"),
        ({"command": "${CLAUDE_PLUGIN_ROOT}/gone"}, Status.FAILED, "is not an executable file"),
        ({"command": "true"}, Status.FAILED, "offers no tool"),
    ],
)
def test_diagnose_server_reports_cause(server, status, reason):
    with Scratch() as scratch:
        result = diagnose_server(
            BaseComponent(Kind.SERVER, "s", Fields({"type": "stdio"} | server)), scratch, str(scratch.project)
        )
    assert result.status is status
    assert reason in result.detail
