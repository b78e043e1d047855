"""Captures a program's output in files or, for a full-screen client, from a pseudoterminal."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
lazy import termios

from portkit.verify.sandbox import Streams

ANSI_ESCAPE = re.compile(r"\x1b(?:\[[0-9;?<>=]* ?[a-zA-Z]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
MAX_OUTPUT_BYTES = 16 * 2**20


class FileCapture:
    """Uses files because a hook's orphaned child process would keep a pipe open."""

    def __init__(self) -> None:
        self._files = tempfile.TemporaryFile("a+b"), tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.streams: Streams = (subprocess.DEVNULL, self._files[0].fileno(), self._files[1].fileno())

    def read(self) -> tuple[str, str]:
        for file in self._files:
            file.seek(0)
        stdout, stderr = (
            ANSI_ESCAPE.sub("", file.read(MAX_OUTPUT_BYTES).decode(errors="replace")) for file in self._files
        )
        return stdout, stderr

    def close(self) -> None:
        for file in self._files:
            file.close()


class TerminalCapture:
    def __init__(self) -> None:
        if sys.platform == "win32":
            raise OSError("this needs a terminal, which portkit cannot provide on Windows")
        self._controller, self._device = os.openpty()
        termios.tcsetwinsize(self._device, (500, 200))
        os.set_blocking(self._controller, False)
        self._output = b""
        self.streams: Streams = (self._device, self._device, self._device)

    def read(self) -> tuple[str, str]:
        with suppress(BlockingIOError):
            while len(self._output) < MAX_OUTPUT_BYTES:
                self._output += os.read(self._controller, 65536)
        return ANSI_ESCAPE.sub("", self._output.decode(errors="replace")), ""

    def close(self) -> None:
        os.close(self._controller)
        os.close(self._device)
