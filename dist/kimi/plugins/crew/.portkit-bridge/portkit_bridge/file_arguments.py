"""Finds the existing files that a shell script or a list of globs refers to."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from .shell_parser import Command, Word

GLOB_TIMEOUT_SECONDS = 5


def list_file_arguments(script: str, directory: str, includes_command: Callable[[list[str]], bool] = bool) -> list[str]:
    """Return the files that `script` redirects from, or passes to a command whose argv `includes_command` accepts."""
    from .shell_parser import parse_script

    def walk_commands(commands: list[Command], directory: str) -> Iterator[tuple[str, str, bool]]:
        for command in commands:
            for subshell in command.subshells:
                yield from walk_commands(subshell, directory)
            words = [target for operator, target in command.redirections if operator.lstrip("0") in ("<", "<>")]
            if command.argv[:1] in (["cd"], ["pushd"]):
                destination = os.path.join(directory, _expand_word(command.words[-1], directory))
                directory = os.path.normpath(destination) if os.path.isdir(destination) else directory
            elif command.words and includes_command(command.argv):
                words += command.words[1:]
            for word in words:
                yield directory, _expand_word(word, directory), word.has_wildcard or word.has_braces

    return find_files(list(walk_commands(parse_script(script).commands, directory)))


def find_files(patterns: list[tuple[str, str, bool]], *, recursive: bool = False) -> list[str]:
    """Each of `patterns` is a base directory, a path, and whether the path may be a glob. `**` needs `recursive`."""
    paths, globs = [], []
    for directory, pattern, may_be_glob in patterns:
        if os.path.isfile(path := os.path.join(directory, pattern)):
            paths.append(path)
        elif may_be_glob:
            globs.append((pattern, directory))
    if globs:
        from .timeouts import call_with_timeout

        paths += call_with_timeout(lambda: _expand_globs(globs, recursive), GLOB_TIMEOUT_SECONDS, "expanding a glob")
    return list(dict.fromkeys(map(os.path.normpath, paths)))


def _expand_globs(globs: list[tuple[str, str]], recursive: bool) -> list[str]:
    import glob

    from .globs import expand_braces

    return [
        path
        for pattern, directory in globs
        for alternative in expand_braces(pattern)
        for path in sorted(glob.glob(os.path.join(glob.escape(directory), alternative), recursive=recursive))
        if os.path.isfile(path)
    ]


def _expand_word(word: Word, directory: str) -> str:
    values: dict[str | None, str] = {"HOME": os.path.expanduser("~"), "PWD": directory}
    return word.expand_parts(lambda expansion: values.get(expansion.variable, expansion.source))
