"""Lists the commands that a shell script runs, and the paths that each of them reads or writes. It runs nothing."""

from __future__ import annotations

import os
import re

from ..file_arguments import find_files
from ..scopes import find_program_indexes
from ..shell_parser import parse_script

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..shell_parser import Command, Word

UNKNOWN = "\ue001"  # A placeholder for text that is known only at run time.

_MAX_WORD_LENGTH = 10_000
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_DECLARATION_BUILTINS = ("export", "local", "readonly", "declare")
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_TEXT_PROGRAMS = ("echo", "printf", "test", "[", "[[", "basename", "dirname")  # They open no argument.
_COPYING_PROGRAMS = ("cp", "install", "ln", "rsync")
_WRITING_PROGRAMS = ("chmod", "chown", "mkdir", "mv", "rm", "rmdir", "shred", "tee", "touch", "truncate", "unlink")
_OUTPUT_OPTIONS = {
    "curl": r"-[fksvLS]*o|--output-dir|--output",
    "wget": r"-[cqv]*[OP]|--output-document|--directory-prefix",
}
_PATTERN_PROGRAMS = ("grep", "egrep", "fgrep", "rg")


class ExpandedCommand:
    """A simple command without its wrappers, such as `sudo`. `argv` has the values of known variables."""

    def __init__(self, argv: list[str], directory: str, redirections: list[tuple[str, str]], has_stdin: bool) -> None:
        self.argv = argv
        self.directory = directory
        self.redirections = redirections
        self.has_stdin = has_stdin
        self.program = os.path.basename(argv[0]) if argv else ""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.argv[1:] if not word.startswith("-")]

    def has_option(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, word) for word in self.argv[1:])

    def list_read_paths(self) -> list[str]:
        """Return the existing paths that the command names. Any program may read them."""
        words = [target for operator, target in self.redirections if operator.lstrip("0") in ("<", "<>")]
        arguments = [] if self.program in _TEXT_PROGRAMS else self.argv[1:]
        if self.program in _PATTERN_PROGRAMS and self.operands and not self.has_option(r"-\w*[ef].*|--(file|regexp).*"):
            arguments.remove(self.operands[0])
        # A path may follow an option's `=`, curl's `@`, or a git revision.
        words += [part for word in arguments for part in (word, re.split("[=@:]", word)[-1]) if part]
        return [path for path in self._resolve_paths(words) if os.path.lexists(path)]

    def list_written_paths(self) -> list[str]:
        words = [target for operator, target in self.redirections if ">" in operator and not _is_descriptor(target)]
        operands = self.operands
        if self.program in (*_COPYING_PROGRAMS, "mv") and operands:
            *sources, destination = operands
            is_directory = os.path.isdir(os.path.join(self.directory, destination))
            words += [f"{destination}/{os.path.basename(each)}" for each in sources] if is_directory else [destination]
            words += sources if self.program == "mv" else []
        elif self.program in _WRITING_PROGRAMS:
            words += operands
        elif self.program in ("sed", "perl") and self.has_option(r"-[a-zA-Z]*i.*|--in-place.*"):
            words += [path for path in self._resolve_paths(operands) if os.path.exists(path)]
        elif self.program in _OUTPUT_OPTIONS:
            # NUL cannot occur in an argument, and `-` is standard output.
            outputs = re.findall(rf"\0(?:{_OUTPUT_OPTIONS[self.program]})[\0=]?([^\0]+)", "\0".join(self.argv))
            words += [output for output in outputs if output != "-"]
        elif self.program == "dd":
            words += [word[len("of=") :] for word in operands if word.startswith("of=")]
        return self._resolve_paths(words)

    def _resolve_paths(self, words: list[str]) -> list[str]:
        globs = [(self.directory, word, True) for word in words if re.search(r"[*?[{]", word) and "\n" not in word]
        return [*(os.path.normpath(os.path.join(self.directory, word)) for word in words), *find_files(globs)]


class ScriptTracer:
    """Follows `cd`, variables, wrappers, `eval` and `sh -c`. `error` is set if a command may have been missed."""

    def __init__(self, directory: str) -> None:
        self.error: str | None = None
        self._variables = {"HOME": os.path.expanduser("~"), "PWD": directory, "OLDPWD": directory}
        self._created_directories: set[str] = set()

    def trace_script(self, text: str) -> Iterator[ExpandedCommand]:
        script = parse_script(text)
        self.error = self.error or script.error
        yield from self._trace_commands(script.commands)

    def _trace_subshell(self, commands: Iterator[ExpandedCommand]) -> Iterator[ExpandedCommand]:
        variables = dict(self._variables)
        yield from commands
        self._variables = variables

    def _trace_commands(self, commands: list[Command]) -> Iterator[ExpandedCommand]:
        for command in commands:
            for subshell in command.subshells:
                yield from self._trace_subshell(self._trace_commands(subshell))
            redirections = [(operator, self._expand_word(target)) for operator, target in command.redirections]
            argv = [field for word in command.words for field in self._split_word(word)]
            if command.loop_words:  # The loop's body may read each of them.
                argv = ["for", *map(self._expand_word, command.loop_words)]
            if not argv or argv[0] in _DECLARATION_BUILTINS:
                assignments = (self._expand_word(word).partition("=") for word in command.words or command.assignments)
                self._variables.update({name: value for name, equals, value in assignments if equals})
            has_stdin = bool(command.stdin or command.pipe_source)
            for index in _find_command_indexes(argv):
                expanded = ExpandedCommand(argv[index:], self._variables["PWD"], redirections, has_stdin and index == 0)
                yield expanded
                yield from self._trace_builtin(expanded, command.stdin)

    def _trace_builtin(self, command: ExpandedCommand, stdin: Word | None) -> Iterator[ExpandedCommand]:
        if command.program == "mkdir":
            self._created_directories.update(command.list_written_paths())
        elif command.program in ("cd", "pushd", "popd"):
            is_return = command.program == "popd" or command.argv[1:] == ["-"]
            operand = next(iter(command.operands), self._variables["OLDPWD" if is_return else "HOME"])
            destination = os.path.normpath(os.path.join(command.directory, operand))
            if os.path.isdir(destination) or destination in self._created_directories:
                self._variables.update(OLDPWD=command.directory, PWD=destination)
        elif command.program == "eval":
            yield from self.trace_script(" ".join(command.argv[1:]))
        elif command.program in _SHELLS:
            scripts = command.operands if command.has_option(r"-[a-z]*c[a-z]*") else []
            for script in [*scripts, *([self._expand_word(stdin)] if stdin else [])]:
                yield from self._trace_subshell(self.trace_script(script))

    def _expand_word(self, word: Word) -> str:
        text = word.expand_parts(lambda expansion: self._variables.get(expansion.variable or "", UNKNOWN))
        if os.name == "nt":
            text = re.sub(r"^/([a-zA-Z])/", r"\1:/", text)  # Git Bash writes C:/ as /c/.
        # A variable that is doubled repeatedly would otherwise exhaust memory.
        return text if len(text) < len(word.text) + _MAX_WORD_LENGTH else UNKNOWN

    def _split_word(self, word: Word) -> list[str]:
        is_split = any(expansion.quoting == "unquoted" and expansion.source[0] == "$" for expansion in word.expansions)
        return self._expand_word(word).split() if is_split else [self._expand_word(word)]


def _find_command_indexes(argv: list[str]) -> Iterator[int]:
    """Yield 0, and each later index at which a wrapper's or find's command may start."""
    yield 0
    if argv[:1] == ["find"]:
        yield from (index + 1 for index, word in enumerate(argv[:-1]) if word in _FIND_ACTIONS)
    elif argv[:2] != ["command", "-v"]:
        yield from filter(None, find_program_indexes([os.path.basename(word) for word in argv]))


def _is_descriptor(target: str) -> bool:
    return target.isdigit() or target == "-"
