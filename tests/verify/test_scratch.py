"""A run has a minimal environment and a timeout, and leaves no process behind, with or without confinement."""

import signal
import subprocess
import sys
import time
import uuid
from concurrent.futures import CancelledError
from threading import Event

import psutil
import pytest

from clients.required import require_confinement
from portkit.verify import scratch as module
from portkit.verify.scratch import ExecutionError, Scratch
from support import write_tree

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")

# Usage: MARKER SECONDS. Starts a daemon with MARKER in its arguments, and then sleeps for SECONDS.
DAEMON = """\
import subprocess, sys, time
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)", sys.argv[1] + "-child"], start_new_session=True)
time.sleep(float(sys.argv[2]))
"""


@pytest.fixture(params=["confined", "unconfined"])
def sandbox_mode(request, monkeypatch):
    if request.param == "confined":
        require_confinement()
    else:
        monkeypatch.setattr(module, "get_unconfined_reason", lambda: "this is a test")


def find_daemons(marker):
    processes = psutil.process_iter(["cmdline"])
    return [process for process in processes if f"{marker}-child" in (process.info["cmdline"] or ())]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_workspace_clears_environment_and_sets_home(sandbox_mode, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "real-key")
    with Scratch({"GIVEN": "yes", "HOME": "/elsewhere"}) as scratch:
        output = scratch.run_program("sh", "-c", 'echo "${ANTHROPIC_API_KEY-unset} $GIVEN $HOME"; pwd -P').stdout
    assert output == f"unset yes {scratch.home}\n{scratch.project}\n"
    assert not scratch.root.exists()


def test_execution_error_includes_program_and_stderr(sandbox_mode):
    with Scratch() as scratch, pytest.raises(ExecutionError, match="sh exited 3: some error"):
        scratch.run_program("sh", "-c", "echo some error >&2; exit 3").check_exit_code()


@pytest.mark.parametrize(("seconds", "timeout", "timed_out"), [(0, 60, False), (60, 1, True)])
def test_run_kills_daemons(sandbox_mode, seconds, timeout, timed_out):
    marker = uuid.uuid4().hex
    with Scratch(timeout=timeout) as scratch:
        process = scratch.run_program(sys.executable, "-c", DAEMON, marker, seconds)
        assert (process.timed_out, process.stderr) == (timed_out, "")
        assert not find_daemons(marker)


def test_cancelled_run_raises_error(sandbox_mode):
    cancelled = Event()
    cancelled.set()
    with Scratch(cancelled=cancelled) as scratch, pytest.raises(CancelledError):
        scratch.run_program("sleep", "60")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_interrupted_verify_kills_daemons(tmp_path, name):
    require_confinement()
    marker = uuid.uuid4().hex
    files = {
        "bin/claude": f"#!/bin/sh\nexec '{sys.executable}' '{tmp_path}/bin/daemon.py' {marker} 60\n",
        "bin/daemon.py": DAEMON,
        "plugin/plugin.yaml": "name: sample\nversion: 1.0.0\ndescription: A sample.\n",
        "tmp/.keep": "",
    }
    write_tree(tmp_path, files)
    env = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "HOME": str(tmp_path), "TMPDIR": str(tmp_path / "tmp")}
    argv = [sys.executable, "-m", "portkit", "verify", tmp_path / "plugin", "--target", "claude"]

    def restore_sigint():  # A shell's background jobs ignore it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(argv, env=env, stderr=subprocess.PIPE, preexec_fn=restore_sigint) as process:
        wait_until(lambda: find_daemons(marker))
        process.send_signal(signal.Signals[name])
        assert b"Traceback" not in process.communicate()[1]
    wait_until(lambda: not find_daemons(marker))
    if name != "SIGKILL":
        assert process.returncode == 130
        assert [file.name for file in (tmp_path / "tmp").iterdir()] == [".keep"]


@pytest.mark.parametrize("temporary_directory", ["/tmp", "/dev/shm"])
def test_confinement_works_in_each_replaced_temporary_directory(temporary_directory, monkeypatch):
    require_confinement()
    monkeypatch.setattr("tempfile.tempdir", temporary_directory)
    assert module.get_unconfined_reason.__wrapped__() is None
