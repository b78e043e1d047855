"""Syntax errors in hooks' commands and scripts, found by parsing them. No code of the plugin is run."""

import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import Struct

from portkit.check.parsers import NodeParser, ParseError, ShellParser
from portkit.check.problem import FixableFinding, get_file_location
from portkit.check.scripts import ScriptReference, find_started_scripts
from portkit.content import File
from portkit.findings import DiagnosticRule, Location, Severity
from portkit.formats.text import decode_text
from portkit.model import Plugin

SCRIPT_SYNTAX = DiagnosticRule(
    "script-syntax",
    Severity.WARNING,
    """A hook's command, or a script that a hook or server starts, has a syntax error.

A guard that crashes allows every call. Shell is parsed by `sh -n` or `bash -n`, JavaScript by Node.js, and Python
by the Python that runs portkit. Nothing is run, and a language whose program is not on the PATH is not checked.""",
)
NOT_CHECKED = DiagnosticRule(
    "script-not-checked",
    Severity.NOTE,
    "The `node` on the PATH failed, or took over 20 seconds, so the syntax of the plugin's JavaScript is unknown.",
)

_LANGUAGES = {"sh": "sh", "dash": "sh", "bash": "bash", "node": "node", "python": "python"}
# A command of this form cannot have a syntax error, which saves starting a shell.
_TRIVIAL_COMMAND = r"""(?:[\w ./=:@-]|\$\{\w+\}|\$\w|"(?:[\w ./-]|\$\{\w+\}|\$\w)*+")*+"""
_MAX_SHEBANG_BYTES = 256


class _SourceCode(Struct, frozen=True):
    """`location` is its start. With `is_inline`, it is a command whose line numbers are not those of its file."""

    language: str
    text: str
    location: Location
    subject: str
    is_inline: bool = False

    def create_problem(self, line: int, message: str) -> FixableFinding:
        location = self.location if self.is_inline else Location(self.location.path, line)
        return FixableFinding(
            SCRIPT_SYNTAX,
            location,
            self.subject,
            f"does not parse: {message}",
            "fix the syntax error; the script fails on every run",
        )


def check_syntax(plugins: Iterable[Plugin], node: NodeParser) -> Iterator[FixableFinding]:
    """Start Node.js and the shells immediately. They parse in the background until the result is consumed."""
    sources = list(dict.fromkeys(source for plugin in plugins for source in _collect_sources(plugin)))
    javascript = [source for source in sources if source.language == "node"]
    if javascript:
        node.send_scripts([source.text for source in javascript])
    else:
        node.kill_process()
    other_sources = [source for source in sources if source.language != "node"]
    shells = ShellParser((source.language, source.text) for source in other_sources if source.language != "python")
    return chain(_parse_sources(other_sources, shells), _read_javascript_errors(javascript, node))


def _parse_sources(sources: Iterable[_SourceCode], shells: ShellParser) -> Iterator[FixableFinding]:
    for source in sources:
        is_python = source.language == "python"
        if error := _find_python_error(source.text) if is_python else shells.read_error(source.language, source.text):
            yield source.create_problem(*error)


def _read_javascript_errors(sources: list[_SourceCode], node: NodeParser) -> Iterator[FixableFinding]:
    try:
        errors = node.read_errors() if sources else []
    except ValueError:
        text = "Node.js printed no result, so no JavaScript was parsed"
        yield FixableFinding(NOT_CHECKED, sources[0].location, "", text, "try `node -v`")
    else:
        yield from (source.create_problem(*error) for source, error in zip(sources, errors, strict=False) if error)


def _collect_sources(plugin: Plugin) -> Iterator[_SourceCode]:
    for hook in plugin.hooks:
        command = hook.fields.get("command", "")
        uses_bash = "args" not in hook.fields and hook.fields.get("shell", "bash") == "bash"
        if uses_bash and not re.fullmatch(_TRIVIAL_COMMAND, command):
            yield _SourceCode("bash", command, hook.get_location("command"), hook.name, is_inline=True)
    scripts = (script for component in (*plugin.hooks, *plugin.servers) for script in find_started_scripts(component))
    for script in {(script.path, script.interpreter): script for script in scripts}.values():
        if (file := plugin.files.get(script.path)) and (language := _detect_language(script, file)):
            text = decode_text(file.data, errors="replace")
            yield _SourceCode(language, text, get_file_location(plugin, script.path), script.path)


def _detect_language(script: ScriptReference, file: File) -> str | None:
    text = decode_text(next(file.read_chunks(), b"")[:_MAX_SHEBANG_BYTES], errors="replace")
    interpreter = re.match(r"#!\s*\S*/(?:env +(?:-S +)?)?([a-z]+)", text)
    runner = script.interpreter or (interpreter[1] if interpreter else "")
    return None if script.path.endswith("ts") else _LANGUAGES.get(runner.rstrip("0123456789."))


def _find_python_error(script: str) -> ParseError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(script, "script", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return getattr(error, "lineno", None) or 1, getattr(error, "msg", str(error))
    return None
