"""The command line of the launchers in bridge/servers/, which expand a server's variables without a shell."""

import posixpath
import re
from typing import Any

from msgspec import Struct

from portkit.model.paths import BRIDGE_DIRECTORY
from portkit.model.values import as_list, as_mapping, omit_keys

REFERENCE_PREFIX = "{portkit:"

_NODE_PROGRAMS = ("node", "npx", "npm", "tsx", "yarn")


class Launcher(Struct, frozen=True):
    """`search_options` run the file at `PATH`, relative to the working directory or to the nearest parent that has it.

    They have no `$`, backslash or double quote, which some clients rewrite.
    """

    file_name: str
    program_pattern: str
    options: tuple[str, ...]
    search_options: tuple[str, ...]

    @property
    def path(self) -> str:
        """The launcher's path in the plugin's root."""
        return f"{BRIDGE_DIRECTORY}/{self.file_name}"

    def build_options(self, root: str, *, is_searched: bool) -> list[str]:
        path = posixpath.join(root, self.path)
        if is_searched:
            return [*self.options, *(option.replace("PATH", path) for option in self.search_options)]
        return [*self.options, path]


_NODE_SEARCH = "for(d=process.cwd();!fs.existsSync(f=d+'/PATH')&&d!=(d=path.dirname(d)););require(f)"
_PYTHON_SEARCH = (
    "import pathlib,runpy;runpy.run_path(next(str(f) for d in pathlib.Path('_').absolute().parents "
    "for f in d.glob('PATH')),run_name='__main__')"
)
# `launch` takes the place of the script in `process.argv`.
NODE_LAUNCHER = Launcher("launch_server.cjs", "node", (), ("-e", _NODE_SEARCH, "launch"))
PYTHON_LAUNCHER = Launcher("launch_server.py", r"python(3(\.\d+)?)?", ("-I", "-S"), ("-c", _PYTHON_SEARCH))


def select_launcher(command: str) -> tuple[str, Launcher]:
    """Return an interpreter and its launcher. If `command` needs Node.js or Python, the launcher needs nothing else."""
    if command in _NODE_PROGRAMS or command.endswith((".js", ".mjs", ".cjs")):
        return "node", NODE_LAUNCHER
    return command if re.fullmatch(PYTHON_LAUNCHER.program_pattern, command) else "python3", PYTHON_LAUNCHER


def unwrap_launcher(server: dict[str, Any]) -> dict[str, Any]:
    """Return `server` as it would be without a launcher, with references in Claude Code's syntax."""
    if BRIDGE_DIRECTORY not in str(server) or not (arguments := _find_launcher_arguments(server)):
        return server
    separator_index = arguments.index("--")
    options = [_restore_references(option).partition("=") for option in arguments[:separator_index]]
    command, *words = map(_restore_references, arguments[separator_index + 1 :])
    environment = dict(value.partition("=")[::2] for key, _, value in options if key == "env")
    cwd = next((value for key, _, value in options if key == "cwd"), None)
    fields = {"args": words, "env": as_mapping(server.get("env")) | environment, "cwd": cwd}
    return omit_keys(server, "args") | {"command": command} | {key: value for key, value in fields.items() if value}


def _find_launcher_arguments(server: dict[str, Any]) -> list[str] | None:
    program, *words = map(str, [*as_list(server.get("command")), *as_list(server.get("args", []))] or [""])
    for launcher in (NODE_LAUNCHER, PYTHON_LAUNCHER):
        for is_searched, root_pattern in ((True, r"[\w./-]+"), (False, r"[^\0-][^\0]*")):
            options = launcher.build_options("ROOT", is_searched=is_searched)
            pattern = re.escape("\0".join(options)).replace("ROOT", root_pattern)
            is_match = re.fullmatch(pattern, "\0".join(words[: len(options)]))
            if is_match and re.fullmatch(launcher.program_pattern, program) and "--" in words[len(options) : -1]:
                return words[len(options) :]
    return None


def _restore_references(text: str) -> str:
    return re.sub(r"\{portkit:([^}]*)\}", lambda match: f"${{{match[1]}}}" if match[1] else REFERENCE_PREFIX, text)
