"""A confined program changes nothing outside its workspace. The tests create every file, socket and process."""

import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from clients.required import require_confinement
from portkit.verify.scratch import Scratch

CONNECT = "import socket, sys; socket.socket(socket.{family}).connect({address!r})"


@pytest.fixture
def scratch():
    require_confinement()
    with Scratch() as scratch:
        yield scratch


@pytest.fixture
def outside_directory(scratch):
    """A directory outside /tmp, which is hidden from a confined program."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        Path(directory, "keep.txt").write_text("original")
        yield Path(directory)


@pytest.mark.parametrize(
    "command", ['rm -r "$1"/keep.txt', 'echo x > "$1"/keep.txt', 'touch "$1"/new', 'ln -s "$1" link && touch link/new']
)
def test_sandbox_allows_writes_only_in_workspace(scratch, outside_directory, command):
    (scratch.home / "keep.txt").write_text("scratch")
    assert scratch.run_program("sh", "-c", command, "sh", scratch.home).code == 0
    (scratch.project / "link").unlink(missing_ok=True)
    assert "Read-only file system" in scratch.run_program("sh", "-c", command, "sh", outside_directory).stderr
    assert {file.name: file.read_text() for file in outside_directory.iterdir()} == {"keep.txt": "original"}


def test_sandbox_blocks_push_to_local_remote(scratch, outside_directory):
    subprocess.run(["git", "init", "-q", "--bare", outside_directory / "remote"], check=True)
    scratch.commit_project()
    scratch.run_program("git", "init", "--bare", "../remote").check_exit_code()
    scratch.run_program("git", "push", "--force", "../remote", "main").check_exit_code()
    assert scratch.run_program("git", "push", "--force", outside_directory / "remote", "main").code != 0
    assert not list((outside_directory / "remote/refs/heads").iterdir())


def test_tmp_is_writable_and_private(scratch):
    path = Path("/tmp", f"{scratch.root.name}-note")
    scratch.run_program("touch", path).check_exit_code()
    assert not path.exists()


def test_sandbox_blocks_host_loopback_port(scratch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()
        program = CONNECT.format(family="AF_INET", address=server.getsockname())
        assert "ConnectionRefusedError" in scratch.run_program(sys.executable, "-c", program).stderr


def test_sandbox_blocks_host_unix_socket(scratch, outside_directory):
    with socket.create_server(str(outside_directory / "service"), family=socket.AF_UNIX):
        program = CONNECT.format(family="AF_UNIX", address=str(outside_directory / "service"))
        subprocess.run([sys.executable, "-c", program], check=True)
        assert scratch.run_program(sys.executable, "-c", program).code == 1


def test_sandbox_hides_other_processes(scratch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other_process:
        assert "No such process" in scratch.run_program("sh", "-c", f"kill -0 {other_process.pid}").stderr


def test_sandbox_drops_privileges(scratch):
    status = dict(line.split(":\t", 1) for line in scratch.run_program("cat", "/proc/self/status").stdout.splitlines())
    assert (int(status["CapPrm"], 16), int(status["CapEff"], 16), status["NoNewPrivs"]) == (0, 0, "1")
