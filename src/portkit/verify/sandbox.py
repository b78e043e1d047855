"""Runs one program, in Linux namespaces if they are available, and kills all of its descendants afterwards."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Protocol

lazy import psutil

NAMESPACES_SCRIPT = Path(__file__).with_name("namespaces.py")

type Streams = tuple[int, int, int]


class Sandbox(Protocol):
    """`listener` is a socket on the loopback interface that the program uses."""

    listener: socket.socket

    def start_process(
        self, argv: Sequence[str], environment: Mapping[str, str], directory: Path
    ) -> subprocess.Popen[bytes]: ...

    def close(self) -> None: ...


class NamespaceSandbox:
    def __init__(self, root: Path, streams: Streams, visible_paths: Sequence[str] = ()) -> None:
        self._control, child_socket = socket.socketpair()
        with child_socket:
            argv = [
                sys.executable,
                "-I",
                "-S",
                str(NAMESPACES_SCRIPT),
                str(child_socket.fileno()),
                str(root),
                *visible_paths,
            ]
            stdin, stdout, stderr = streams
            self._process = subprocess.Popen(
                argv,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[child_socket.fileno()],
                start_new_session=True,
            )
        if not (descriptors := socket.recv_fds(self._control, 1, 1)[1]):
            self._control.close()
            self._process.wait()
            raise OSError("the namespaces could not be set up")
        self.listener = socket.socket(fileno=descriptors[0])

    def start_process(
        self, argv: Sequence[str], environment: Mapping[str, str], directory: Path
    ) -> subprocess.Popen[bytes]:
        self._control.sendall(json.dumps([argv, environment, str(directory)]).encode() + b"\n")
        return self._process

    def close(self) -> None:
        self._control.close()
        self._process.wait()
        self.listener.close()


class ProcessSandbox:
    def __init__(self, root: Path, streams: Streams) -> None:
        self._root, self._streams = root, streams
        self._process: subprocess.Popen[bytes] | None = None
        self.listener = socket.create_server(("127.0.0.1", 0))

    def start_process(
        self, argv: Sequence[str], environment: Mapping[str, str], directory: Path
    ) -> subprocess.Popen[bytes]:
        stdin, stdout, stderr = self._streams
        self._process = subprocess.Popen(
            argv, env=environment, cwd=directory, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
        )
        return self._process

    def close(self) -> None:
        self.listener.close()
        if self._process:
            while survivors := [process for process in psutil.process_iter() if self._is_descendant(process)]:
                for process in survivors:
                    with suppress(psutil.Error):
                        process.kill()
            self._process.kill()
            self._process.wait()

    def _is_descendant(self, process: psutil.Process) -> bool:
        """An orphan has another parent, but usually keeps its session id or its temporary HOME."""
        with suppress(psutil.Error, OSError):
            if process.status() == psutil.STATUS_ZOMBIE:
                return False
            if Path(process.environ().get("HOME", "")).is_relative_to(self._root):
                return True
            return sys.platform != "win32" and self._process is not None and os.getsid(process.pid) == self._process.pid
        return False


@cache
def get_unconfined_reason() -> str | None:
    """Return why programs cannot be confined on this system, or None if they can."""
    if sys.platform != "linux":
        return "this system has no Linux namespaces"
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryFile() as stderr_file:
        try:
            with closing(
                NamespaceSandbox(Path(root).resolve(), (subprocess.DEVNULL, subprocess.DEVNULL, stderr_file.fileno()))
            ):
                return None
        except OSError as error:
            stderr_file.seek(0)
            return (
                f"this system allows no user namespace ({stderr_file.read().decode(errors='replace').strip() or error})"
            )
