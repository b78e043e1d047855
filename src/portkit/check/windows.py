"""Reports the hooks and servers that will not run on Windows."""

import posixpath
from collections.abc import Iterator

from portkit.check.problem import FixableFinding
from portkit.check.scripts import find_started_scripts, list_commands
from portkit.findings import DiagnosticRule, Severity
from portkit.model import BaseComponent, Kind, Plugin

NOT_ON_WINDOWS = DiagnosticRule(
    "windows-incompatible",
    Severity.NOTE,
    """A hook or server starts something that Windows cannot run.

Windows selects a program by its extension, and ignores a `#!` line. A hook's command runs in Git Bash, which lacks many
programs of Linux and macOS. A server starts without a shell.""",
)

_POSIX_ONLY_PROGRAMS = frozenset(
    ("afplay", "flock", "notify-send", "osascript", "paplay", "pbcopy", "pbpaste", "say", "xclip", "xdg-open", "zsh")
)
_WINDOWS_SUFFIXES = (".exe", ".cmd", ".bat")


def check_windows_support(plugin: Plugin) -> Iterator[FixableFinding]:
    for component in (*plugin.hooks, *plugin.servers):
        if component.fields.get("shell") != "powershell":
            for text, hint in dict(_list_problems(component)).items():
                yield FixableFinding(NOT_ON_WINDOWS, component.get_location("command"), component.name, text, hint)


def _list_problems(component: BaseComponent) -> Iterator[tuple[str, str]]:
    """Yield the message and the hint of each problem."""
    is_server = component.kind is Kind.SERVER
    for script in find_started_scripts(component):
        if script.interpreter or not script.is_plugin_relative or script.path.endswith(_WINDOWS_SUFFIXES):
            continue
        if is_server:
            yield f"Windows cannot start `{script.path}` directly", "make its interpreter the `command`"
        elif not posixpath.splitext(script.path)[1]:
            text = f"`{script.path}` has no extension, so Windows cannot start it outside Git Bash"
            yield text, "name its interpreter in the command"
    for program, *_ in list_commands(component):
        if program in _POSIX_ONLY_PROGRAMS or (is_server and program in ("sh", "bash")):
            yield f"`{program}` is usually missing on Windows", "use a Python or Node.js script instead"
        elif program == "jq":
            yield "Git Bash does not include `jq`", "list it under `requires`, or parse the payload in Python"
        elif program.startswith(("/usr/local/", "/opt/", "/usr/bin/python")) or (is_server and program.startswith("/")):
            yield f"`{program}` does not exist on Windows", "name the program without its directory"
