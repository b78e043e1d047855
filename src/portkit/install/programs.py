"""The programs that a plugin's hooks and servers need, which `doctor` checks."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator

from portkit.configure.requirements import check_requirements
from portkit.findings import DiagnosticRule, Report, Severity
from portkit.install.receipt import Record
from portkit.install.root import InstallRoot
from portkit.model import BaseComponent, Kind, Plugin

MISSING_EXECUTABLE = DiagnosticRule(
    "missing-executable",
    Severity.WARNING,
    "A hook or an MCP server starts a file in the plugin's directory, and the plugin does not contain it. It is often "
    "a build product that was never committed. Most clients skip such a server silently.",
)

_PLUGIN_ROOT = "${CLAUDE_PLUGIN_ROOT}/"
_INTERPRETER = re.compile(r"(ba|z)?sh|bun|node|perl|python[\d.]*|ruby")
_SHELL_BUILTIN = "case|cd|echo|eval|exec|exit|export|for|if|printf|set|source|test|trap|true|type|until|while"


def list_required_programs(plugin: Plugin) -> set[str]:
    """Return the programs that commands start by name, and the interpreters that their scripts name after `#!`.

    A file that a command starts in the plugin's directory is included, with that prefix, if the plugin lacks it.
    """
    names = set()
    for component in (*plugin.hooks, *plugin.servers):
        names |= {_PLUGIN_ROOT + path for path in _list_started_files(component) if path not in plugin.files}
        command = re.sub(r"""^(\w+=\S*\s+)+|["']""", "", component.fields.get("command", "").strip())
        first_word = command.partition(" ")[0]
        script = plugin.files.get(first_word.partition("/")[2])
        first_chunk = next(script.read_chunks(), b"") if script else b""
        if shebang := re.match(rb"#!\s*\S*/(?:env\s+(?:-S\s+)?)?([\w.-]+)", first_chunk):
            names.add(shebang[1].decode())
        elif re.fullmatch(rf"(?!(?:{_SHELL_BUILTIN})$)\w[\w.+-]*", first_word):
            names.add(first_word)
    return names


def check_programs(root: InstallRoot, record: Record, report: Report) -> None:
    """The user may have built a missing file after the install, so the disk decides."""
    names = [program for program in record.programs if not program.startswith(_PLUGIN_ROOT)]
    check_requirements(record.name, {"programs": names}, report)
    paths = [program.removeprefix(_PLUGIN_ROOT) for program in record.programs if program.startswith(_PLUGIN_ROOT)]
    for path in paths:
        for directory in sorted(record.get_locations(root).roots):
            if not os.path.exists(root.get_absolute_path(f"{directory}/{path}")):
                message = f"a hook or a server starts {path}, which is not in {root.get_display_path(directory)}"
                hint = "build it as the plugin's documentation says, or ask the plugin's author to include it"
                report.add(MISSING_EXECUTABLE, None, message, hint, subject=record.name)


def _list_started_files(component: BaseComponent) -> Iterator[str]:
    """Yield the program, or the script of an interpreter, if it is a literal path in the plugin's directory."""
    command = component.fields.get("command", "")
    try:
        is_shell_command = component.kind is Kind.HOOK and "args" not in component.fields
        words = shlex.split(command) if is_shell_command else [command, *component.fields.get("args", ())]
    except ValueError:
        return
    for word in words[1:2] if words and _INTERPRETER.fullmatch(words[0]) else words[:1]:
        if match := re.fullmatch(r"\$(?:\{CLAUDE_PLUGIN_ROOT\}|CLAUDE_PLUGIN_ROOT)/([\w./@+ -]+)", str(word)):
            yield posixpath.normpath(match[1])
