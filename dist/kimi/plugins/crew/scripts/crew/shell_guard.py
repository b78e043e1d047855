"""Traces a script through wrappers, `cd` and variables without running it, and checks each command."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from crew import command_checks
from crew.arguments import Arguments
from crew.command_checks import UNKNOWN, Directories
from crew.hook import Violation
from crew.shell_parser import NESTING_ERROR, Command, Word, parse_script

_MAX_EXPANSION_LENGTH = 10_000
_DECLARATION_BUILTINS = {"export", "local", "readonly", "declare"}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
# Programs that run their operands, and those of their options that take a value.
_WRAPPERS = {
    "builtin": "",
    "busybox": "",
    "command": "",
    "coproc": "",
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


def check_script(script: str, directory: str, project: str) -> Violation | None:
    """Return the most severe violation in `script`, which starts in `directory`."""
    home = os.path.expanduser("~")
    shell = _ShellTracer(project, {"HOME": home, "PWD": directory, "CLAUDE_PROJECT_DIR": project})
    try:
        violations = list(shell.check_text(script))
    except RecursionError:
        return Violation("deny", "this command is nested too deeply to be checked")
    return min(violations, key=lambda violation: violation.decision != "deny", default=None)


class _ShellTracer:
    def __init__(self, project: str, variables: dict[str, str]) -> None:
        self._project = project
        self._variables = variables

    def check_text(self, text: str) -> Iterator[Violation]:
        script = parse_script(text)
        if script.error == NESTING_ERROR:
            raise RecursionError
        yield from self.check_commands(script.commands)
        if script.error:
            yield Violation("ask", f"this command cannot be checked, because {script.error}")

    def check_commands(self, commands: list[Command]) -> Iterator[Violation]:
        for command in commands:
            for subshell in command.subshells:
                yield from self._create_subshell().check_commands(subshell)
            outputs = [self._expand_word(target) for operator, target in command.redirections if ">" in operator]
            yield from command_checks.check_writes(outputs, self._directories)
            yield from self._check_argv(
                [self._expand_word(word) for word in command.words or command.assignments], command
            )

    def _check_argv(self, words: list[str], command: Command) -> Iterator[Violation]:
        words = self._consume_assignments(words)
        if not words:
            return
        program, rest = os.path.basename(words[0]).removesuffix(".exe"), words[1:]
        if program in ("cd", "pushd", "popd"):
            default = self._variables["HOME"] if program == "cd" and "-" not in rest else UNKNOWN
            self._change_directory(next(iter(Arguments(rest).operands), default))
        elif program == "eval":
            yield from self.check_text(" ".join(rest))
        elif program in _SHELLS:
            arguments = Arguments(rest, ("-o", "-O", "--rcfile"), stop_at_operand=True)
            script = "".join(arguments.operands[:1]) if arguments.has_option("-c") else self._get_input(command)
            yield from self._create_subshell().check_text(script)
        elif program in _WRAPPERS:
            yield from self._check_wrapper(program, rest, command)
        else:
            yield from command_checks.check_program(program, rest, self._directories)

    def _check_wrapper(self, wrapper: str, words: list[str], command: Command) -> Iterator[Violation]:
        arguments = Arguments(words, _WRAPPERS[wrapper].split(), stop_at_operand=True)
        inner = arguments.operands[1:] if wrapper == "timeout" else arguments.operands
        shell = self if wrapper in ("builtin", "command", "time") else self._create_subshell()
        if directory := arguments.get_value("--chdir", "-C" if wrapper == "env" else "-D"):
            shell._change_directory(directory)
        if wrapper == "env":
            inner = (arguments.get_value("-S", "--split-string") or "").split() + inner
        yield from shell._check_argv(inner, command)

    def _consume_assignments(self, words: list[str]) -> list[str]:
        """Return `words` from the program on. Assignments persist only if no program follows them."""
        assigned = {}
        for index, word in enumerate(words):
            if assignment := re.fullmatch(r"(\w+)=(.*)", word, re.DOTALL):
                assigned[assignment[1]] = assignment[2]
            elif word not in _DECLARATION_BUILTINS:
                return words[index:]
        self._variables.update(assigned)
        return []

    def _expand_word(self, word: Word) -> str:
        expanded = word.expand_parts(lambda expansion: self._variables.get(expansion.variable or "", UNKNOWN))
        # A variable that is doubled repeatedly would otherwise exhaust memory.
        return expanded if len(expanded) < len(word.text) + _MAX_EXPANSION_LENGTH else UNKNOWN

    def _get_input(self, command: Command) -> str:
        """Return the standard input of `command`, if it is literal text in the script."""
        source = command if command.stdin or command.pipe_source is None else command.pipe_source
        if source is not command and source.argv[:1] in (["echo"], ["printf"]):
            return " ".join(map(self._expand_word, source.words[1:]))
        return self._expand_word(source.stdin) if source.stdin else ""

    def _change_directory(self, directory: str) -> None:
        self._variables["PWD"] = self._directories.resolve_path(directory)

    def _create_subshell(self) -> _ShellTracer:
        return _ShellTracer(self._project, dict(self._variables))

    @property
    def _directories(self) -> Directories:
        return Directories(self._variables["PWD"], self._project)
