"""Follow a script as the shell would, through wrappers, `cd` and variables, and judge each command that it reaches."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from crew import dangers
from crew.arguments import Arguments
from crew.dangers import Place
from crew.hook import Objection
from crew.shell_syntax import MARK, UNKNOWN, Command, parse

_KEYWORDS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do", "export", "local", "readonly", "declare"}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
# Programs that run their operands, and those of their options that take a value.
_WRAPPERS = {
    "builtin": "",
    "busybox": "",
    "command": "",
    "doas": "-u -C",
    "env": "-u --unset -C --chdir -S --split-string",
    "exec": "-a",
    "nice": "-n --adjustment",
    "nohup": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u --user -g --group -h --host -p --prompt -C -D --chdir -R -T -U",
    "time": "-f --format -o --output",
    "timeout": "-k --kill-after -s --signal",
    "xargs": "-a -d -E -I -L -n -P -s",
}


def judge(script: str, folder: str, project: str) -> Objection | None:
    """The gravest objection to a script that starts in `folder`."""
    home = os.path.expanduser("~")
    shell = _Shell(project, {"HOME": home, "PWD": folder, "CLAUDE_PROJECT_DIR": project})
    try:
        objections = list(shell.run(parse(script)))
    except RecursionError:
        return Objection("deny", "this command is nested too deeply to be checked")
    return min(objections, key=lambda objection: objection.decision != "deny", default=None)


class _Shell:
    def __init__(self, project: str, variables: dict[str, str]) -> None:
        self._project = project
        self._variables = variables

    def run(self, commands: list[Command]) -> Iterator[Objection]:
        for command in commands:
            for subshell in command.subshells:
                yield from self._child().run(subshell)
            yield from dangers.of_writing([self._expand(path) for path in command.outputs], self._place)
            yield from self._call([self._expand(word) for word in command.words], command)

    def _call(self, words: list[str], command: Command) -> Iterator[Objection]:
        words = self._after_prefixes(words)
        if not words:
            return
        program, rest = os.path.basename(words[0]).removesuffix(".exe"), words[1:]
        if program in ("cd", "pushd", "popd"):
            default = self._variables["HOME"] if program == "cd" and "-" not in rest else UNKNOWN
            self._enter(next(iter(Arguments(rest).operands), default))
        elif program == "eval":
            yield from self.run(parse(" ".join(rest)))
        elif program in _SHELLS:
            arguments = Arguments(rest, ("-o", "-O", "--rcfile"), in_order=True)
            script = "".join(arguments.operands[:1]) if arguments.has("-c") else self._expand(_input_of(command))
            yield from self._child().run(parse(script))
        elif program in _WRAPPERS:
            yield from self._unwrap(program, rest, command)
        else:
            yield from dangers.of_program(program, rest, self._place)

    def _unwrap(self, wrapper: str, words: list[str], command: Command) -> Iterator[Objection]:
        arguments = Arguments(words, _WRAPPERS[wrapper].split(), in_order=True)
        inner = arguments.operands[1:] if wrapper == "timeout" else arguments.operands
        shell = self if wrapper in ("builtin", "command", "time") else self._child()
        if folder := arguments.value("--chdir", "-C" if wrapper == "env" else "-D"):
            shell._enter(folder)
        if wrapper == "env":
            inner = (arguments.value("-S", "--split-string") or "").split() + inner
        yield from shell._call(inner, command)

    def _after_prefixes(self, words: list[str]) -> list[str]:
        """Drop what comes before the program. Assignments last only where no program follows them."""
        assigned = {}
        words = words[2:] if words[:1] == ["function"] else words
        for index, word in enumerate(words):
            if assignment := re.fullmatch(r"(\w+)=(.*)", word, re.DOTALL):
                assigned[assignment[1]] = assignment[2]
            elif word not in _KEYWORDS:
                return words[index:]
        self._variables.update(assigned)
        return []

    def _expand(self, word: str) -> str:
        expanded = re.sub(rf"{MARK}(\w+){MARK}", lambda name: self._variables.get(name[1], UNKNOWN), word)
        # A variable that is doubled again and again would otherwise fill the memory.
        return expanded if len(expanded) < len(word) + 10_000 else UNKNOWN

    def _enter(self, folder: str) -> None:
        self._variables["PWD"] = self._place.locate(folder)

    def _child(self) -> _Shell:
        return _Shell(self._project, dict(self._variables))

    @property
    def _place(self) -> Place:
        return Place(self._variables["PWD"], self._project)


def _input_of(command: Command) -> str:
    """The text that a command reads, where the script itself spells it out."""
    if command.stdin or command.feeder is None:
        return command.stdin
    if command.feeder.words[:1] in (["echo"], ["printf"]):
        return " ".join(command.feeder.words[1:])
    return command.feeder.stdin
