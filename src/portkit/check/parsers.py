"""Parses scripts with their own interpreters, without running them."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from threading import Thread, Timer
from typing import Self

type ParseError = tuple[int, str]
"""A line number and a message."""

PARSE_TIMEOUT_SECONDS = 20
_MAX_SHELL_COUNT = 4

# A script is valid if it parses as an ES module or as CommonJS. Only a CommonJS error has a line number.
_PARSE_JAVASCRIPT = r"""
const vm = require("vm");
const getError = (parse) => { try { parse(); return null; } catch (error) { return error; } };
console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")).map((text) => {
  const inModule = getError(() => new vm.SourceTextModule(text));
  const inScript = inModule && getError(() => vm.compileFunction(text, [], { filename: "at" }));
  if (!(inModule instanceof SyntaxError && inScript)) return null;
  const line = inScript.message === inModule.message && /^at:(\d+)/.exec(inScript.stack);
  return [line ? Number(line[1]) : 1, inModule.message];
})));
"""


class NodeParser:
    """One Node.js process for all scripts. Its startup takes longer than parsing, so it can be started in advance."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._timer = Timer(PARSE_TIMEOUT_SECONDS, self.kill_process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        if self._process:
            with suppress(OSError), self._process:
                self._process.kill()

    def start_process(self) -> None:
        if self._process is None and (executable := _find_executable("node")):
            command = [executable, "--experimental-vm-modules", "-e", _PARSE_JAVASCRIPT]
            pipe, env = subprocess.PIPE, _create_environment()
            with suppress(OSError):
                self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=env)

    def send_scripts(self, scripts: list[str]) -> None:
        self.start_process()
        if self._process and self._process.stdin:
            self._timer.start()
            with suppress(OSError), self._process.stdin as stdin:
                stdin.write(json.dumps(scripts).encode())

    def read_errors(self) -> list[ParseError | None]:
        """Return one item per script, or none without Node.js. Raises `ValueError` if the process printed no result."""
        return json.loads(self._process.stdout.readline()) if self._process and self._process.stdout else []

    def kill_process(self) -> None:
        if self._process:
            self._process.kill()


class ShellParser:
    """Parses `scripts`, each a shell's name and a text, in the background. Each takes a process of its own."""

    def __init__(self, scripts: Iterable[tuple[str, str]]) -> None:
        self._errors: dict[tuple[str, str], ParseError | None] = {}
        unique_scripts = list(dict.fromkeys(scripts))
        batches = filter(None, (unique_scripts[index::_MAX_SHELL_COUNT] for index in range(_MAX_SHELL_COUNT)))
        self._threads = [Thread(target=self._parse_scripts, args=[batch], daemon=True) for batch in batches]
        for thread in self._threads:
            thread.start()

    def read_error(self, shell: str, text: str) -> ParseError | None:
        for thread in self._threads:
            thread.join()
        return self._errors[shell, text] if (shell, text) in self._errors else _find_shell_error(shell, text)

    def _parse_scripts(self, scripts: list[tuple[str, str]]) -> None:
        with suppress(OSError):  # `read_error` tries again, in the thread that can report it.
            for script in scripts:
                self._errors[script] = _find_shell_error(*script)


def _find_shell_error(shell: str, script: str) -> ParseError | None:
    if not (executable := _find_executable(shell)):
        return None
    # A script may switch extglob on itself, which a shell that only parses would not see.
    command = [executable, "-n", *(("-O", "extglob") if shell == "bash" else ())]
    text = script.replace("\r\n", "\n").encode()
    result = subprocess.run(command, input=text, capture_output=True, env=_create_environment(), check=False)
    error = re.search(r"(?<!\d)(\d++): (?!warning)(.+)", result.stderr.decode(errors="replace"))
    return (int(error[1]), error[2]) if result.returncode and error else None


def _find_executable(name: str) -> str | None:
    """Reject a relative result: Windows also searches the working directory, which may be the plugin's."""
    path = shutil.which(name)
    return path if path and os.path.isabs(path) else None


def _create_environment() -> dict[str, str]:
    """Return the environment without the variables that make a shell or Node.js load a file first."""
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("NODE_", "BASH_ENV", "ENV"))
    }
    return environment | {"LC_ALL": "C"}
