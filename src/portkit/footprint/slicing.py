"""Reduces a skill's script to the statements that can refer to a file outside the skill.

Such a script runs in the project, and most of its paths are the project's. Only a path that starts from the script's
location or from the plugin's root leads to the plugin's other files.
"""

import re
from collections.abc import Iterator

from portkit.keywords import KeywordSet

_ANCHORS = (
    *("../", "..\\", "cd ..", "from ..", "PLUGIN_ROOT", "extensionPath", ".portkit/"),
    *("__file", "__dir", "__FILE__", "__DIR__", "__path__", "__spec__", "import.meta", "sys.path", "sys.argv[0]"),
    *("$0", "${0", "BASH_SOURCE", "PSScriptRoot", "MyInvocation", "%~dp0", "FindBin"),
    *("process.argv[1]", "require.main.", "module.filename", "module.path"),
)
_ANCHOR_SET = KeywordSet(_ANCHORS)
_ASSIGNED_NAME = re.compile(
    r"""\s*+ (?:[a-z]++\ ++(?!=)(?:-\w++\ )?)*+ [$]? (?:\w++\.)*+ (\w++) (?::\ [^=\n]++)? \ ?=(?!=)
    (?!\ \[sys\.executable)  # A command line that restarts the script is not a path.""",
    re.VERBOSE,
)
_LOOP_VARIABLE = re.compile(r"\s*+for \(?(?:const |let )?(\w++)")
_FUNCTION_NAME = re.compile(r"(?s:.*)(?:\b(?:def|function) (\w++)|\n(\w++)\(\) \{)")
_OPEN_CALL = re.compile(r"\b(\w++)\((?=[^)]*+$)")
_MAX_CALL_LENGTH = 120
_MAX_NAMES = 64
_MAX_STATEMENT_LENGTH = 1000


def extract_location_statements(text: str) -> str:
    """Return the statements that have an anchor, or a name whose value derives from one."""
    statements: dict[int, str] = {}
    keywords = list(_ANCHORS) if _ANCHOR_SET.occurs_in(text) else []
    for keyword in keywords:
        end = 0
        while (index := text.find(keyword, end)) >= 0:
            end = index + len(keyword)
            if keyword not in _ANCHORS and re.search(r"\w", text[index - 1 : index] + text[end : end + 1]):
                continue
            start, end = _find_statement(text, index)
            if start not in statements:
                statements[start] = text[start:end]
                statements.update(_find_receiving_functions(text, start, index))
                if (name := _find_defined_name(text, start)) and name not in keywords:
                    keywords.append(name)
        if len(keywords) > len(_ANCHORS) + _MAX_NAMES:
            return text
    return "\n".join(statements[start] for start in sorted(statements))


def _find_statement(text: str, index: int) -> tuple[int, int]:
    """Return the span of the line at `index`, with the adjacent lines of the same call or method chain."""
    start, end = text.rfind("\n", 0, index) + 1, _find_line_end(text, index)
    while start > 1 and index - start < _MAX_STATEMENT_LENGTH and text[start - 2] in "(=\\":
        start = text.rfind("\n", 0, start - 1) + 1
    while end < len(text) and end - start < _MAX_STATEMENT_LENGTH:
        next_end = _find_line_end(text, end + 1)
        is_open = text.count("(", start, end) > text.count(")", start, end) or text[end - 1] == "\\"
        if not (is_open or text[end:next_end].lstrip().startswith((".", "/ "))):
            break
        end = next_end
    return start, end


def _find_line_end(text: str, index: int) -> int:
    end = text.find("\n", index)
    return end if end >= 0 else len(text)


def _find_receiving_functions(text: str, start: int, index: int) -> Iterator[tuple[int, str]]:
    """Yield the offset and the body of each function in `text` whose arguments contain the word at `index`."""
    for name in _OPEN_CALL.findall(text, max(start, index - _MAX_CALL_LENGTH), index):
        for header in (f"def {name}(", f"function {name}(", f"const {name} = ("):
            if (offset := text.find(header)) >= 0:
                body = text[offset : offset + _MAX_STATEMENT_LENGTH]
                yield offset, re.split(r"\n(?=[^\s)])", body, maxsplit=1)[0]


def _find_defined_name(text: str, start: int) -> str | None:
    """Return the variable that the statement at `start` assigns, or the function whose result it is."""
    if assignment := _ASSIGNED_NAME.match(text, start) or _LOOP_VARIABLE.match(text, start):
        return assignment[1]
    if text[start : start + 80].lstrip().startswith(("return ", "echo ", "dirname ")):
        function = _FUNCTION_NAME.match(text, max(start - _MAX_STATEMENT_LENGTH, 0), start)
        return function and (function[1] or function[2])
    return None
