"""Finds a protected file that a recursive search would print. Unlike Claude Code, a hook cannot omit it."""

from __future__ import annotations

import os
import re

from ..calls import read_file_text
from ..timeouts import call_with_timeout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from .permissions_shell import ExpandedCommand

SEARCH_TIMEOUT_SECONDS = 10

_RECURSIVE_OPTION = r"-[a-zA-Z]*[rR][a-zA-Z]*|--(dereference-)?recursive"
_VALUE_OPTION = r"-[ABCgmtT]|--(glob|type|type-not|include|exclude|exclude-dir|context|max-count|color)"


class Search:
    """A search for any of `patterns` below `directories`. With `includes_ignored`, .gitignore does not apply."""

    def __init__(self, patterns: list[str], directories: list[str], *, includes_ignored: bool) -> None:
        self.patterns = patterns
        self.directories = directories
        self.includes_ignored = includes_ignored

    def find_matching_file(self, is_protected: Callable[[str], bool]) -> str | None:
        def find_file() -> str | None:
            paths = (path for directory in self.directories for path in self._list_files(directory))
            return next((path for path in paths if is_protected(path) and self._matches_file(path)), None)

        return call_with_timeout(find_file, SEARCH_TIMEOUT_SECONDS, "checking which files the search would show")

    def _matches_file(self, path: str) -> bool:
        text = read_file_text(path)
        return bool(text) and any(_may_match_text(pattern, text) for pattern in self.patterns)

    def _list_files(self, directory: str) -> Iterator[str]:
        if not self.includes_ignored and (names := _list_unignored_files(directory)):
            yield from (os.path.join(directory, name) for name in names)
            return
        for parent, directories, names in os.walk(directory):
            directories[:] = [name for name in directories if name != ".git"]
            yield from (os.path.join(parent, name) for name in names)


def parse_search(command: ExpandedCommand) -> Search | None:
    """Return the search that `rg`, `git grep` or `grep -r` performs, or None for any other command."""
    is_git = command.program == "git" and command.argv[1:2] == ["grep"]
    is_grep = command.program in ("grep", "egrep", "fgrep") and command.has_option(_RECURSIVE_OPTION)
    if not (is_git or is_grep or command.program == "rg") or command.has_option("--files"):
        return None
    pairs = list(zip(command.argv, command.argv[1:]))[is_git:]
    patterns = [word for previous, word in pairs if previous in ("-e", "--regexp")]
    operands = [
        word
        for previous, word in pairs
        if not word.startswith("-") and not re.fullmatch(f"{_VALUE_OPTION}|-e|--regexp", previous)
    ]
    if not patterns:
        patterns, operands = operands[:1], operands[1:]
    if not operands and command.has_stdin and command.program == "rg":
        return None
    if command.has_option(r"-[a-zA-Z]*[vf].*|-e.+|--(invert-match|file|regexp=|passthru).*"):
        patterns = [""]
    paths = (os.path.normpath(os.path.join(command.directory, operand)) for operand in operands or ["."])
    includes_ignored = is_grep or command.has_option(r"-[a-zA-Z]*[ug].*|--(no-ignore|unrestricted|i?glob|no-index).*")
    return Search(patterns, list(filter(os.path.isdir, paths)), includes_ignored=includes_ignored)


def _may_match_text(pattern: str, text: str) -> bool:
    """The dialect is unknown, so `pattern` is read as fixed text, as a basic and as an extended regular expression."""
    if pattern.lower() in text.lower() or "[:" in pattern or not pattern.isprintable():
        return True
    try:
        variants = {pattern, re.sub(r"\\([|(){}+?])", r"\1", pattern) if "\\|" in pattern else pattern}
        return any(re.search(variant, text, re.IGNORECASE | re.MULTILINE) for variant in variants)
    except re.error:
        return bool(re.search(r"\\[pP]|\(\?", pattern))  # Valid elsewhere; an unbalanced `(` is only fixed text.


def _list_unignored_files(directory: str) -> list[str]:
    """Return no names outside a git repository."""
    from ..processes import run_process

    argv = ["git", "-C", directory, "-c", "core.fsmonitor=", "ls-files", "-z", "-co", "--exclude-standard"]
    try:
        _, output, _ = run_process(argv, b"", dict(os.environ), SEARCH_TIMEOUT_SECONDS)
    except FileNotFoundError:
        return []
    return [os.fsdecode(name) for name in output.split(b"\0") if name]
