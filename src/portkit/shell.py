"""Quoting in the shell commands of hooks and servers."""

import re
from collections.abc import Iterable
from functools import lru_cache

lazy from portkit.bridge.shell_parser import UNQUOTED, parse_script

ROOT_VARIABLES = ("CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_PROJECT_DIR")


def quote_variables(command: str, names: Iterable[str] = ROOT_VARIABLES) -> str:
    """Double-quote each unquoted `$NAME` and `${NAME}` of `names`, so that a path with spaces stays one word."""
    references = frozenset(reference for name in names for reference in (f"${name}", f"${{{name}}}"))
    return _quote_references(command, references) if any(map(command.__contains__, references)) else command


@lru_cache(maxsize=1024)  # A check, each target and each README quote the same commands.
def _quote_references(command: str, references: frozenset[str]) -> str:
    pieces, copied_until = [], 0
    for expansion in sorted(parse_script(command).expansions, key=lambda expansion: expansion.start):
        if expansion.quoting == UNQUOTED and command[expansion.start : expansion.end] in references:
            pieces += [command[copied_until : expansion.start], f'"{expansion.source}"']
            copied_until = expansion.end
    return "".join(pieces) + command[copied_until:]


def escape_for_double_quotes(text: str) -> str:
    """Escape `text` so that it is literal between double quotes."""
    return re.sub(r'([\\"`$])', r"\\\1", text)
