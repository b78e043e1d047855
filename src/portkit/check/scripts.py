"""Finds and checks the plugin's scripts that its hooks and servers start."""

import posixpath
import re
from collections.abc import Iterator
from itertools import dropwhile

from msgspec import Struct

from portkit.check.problem import (
    FixableFinding,
    MakeExecutable,
    get_client_directory,
    get_file_location,
    list_bundle_paths,
    suggest_name,
)
from portkit.findings import DiagnosticRule, Severity
from portkit.model import BaseComponent, Kind, Plugin
lazy from portkit.bridge.shell_parser import parse_script

MISSING = DiagnosticRule(
    "script-missing",
    Severity.WARNING,
    """A hook or server starts a file that the plugin does not ship.

A guard whose script is missing allows every call, or with `python3` blocks them all. The file may be misspelt,
differ in case, or be excluded by `.gitignore` or `exclude`, in which case `include` adds it.""",
)
NOT_EXECUTABLE = DiagnosticRule(
    "script-not-executable",
    Severity.WARNING,
    """A hook or server starts a script directly, but the system cannot run it.

It needs the executable bit, which git records (`git update-index --chmod=+x FILE` on Windows), and a shell script or a
`#!` line needs LF line ends. A guard that cannot start allows every call. A build converts the line ends in its
copies, but not for a client that loads the source itself.""",
)
RELATIVE = DiagnosticRule(
    "script-path-relative",
    Severity.WARNING,
    """A hook or server names one of the plugin's files by a relative path.

Hooks and servers start in the user's project, not in the plugin, so the path works only while the author tries the
plugin in its source directory. Start it with `${CLAUDE_PLUGIN_ROOT}/`.""",
)

_PLUGIN_ROOT_PREFIX = re.compile(r"\$(?:\{CLAUDE_PLUGIN_ROOT\}|CLAUDE_PLUGIN_ROOT)/")
_PROJECT_PREFIX = re.compile(r"^\$\{?\w+_PROJECT_DIR\}?/(?=\.\w+/)")
_RUNNER = re.compile(r"(?:ba|z|da)?sh|node|bun|deno|tsx|python[\d.]*|ruby|perl|cat|source|\.")
_COMMAND_PREFIX = re.compile(r"\w+=.*|exec|env", re.DOTALL)


class ScriptReference(Struct, frozen=True):
    """`path` is relative to the plugin root. `interpreter` is empty if it is executed directly."""

    component: BaseComponent
    path: str
    interpreter: str
    is_plugin_relative: bool


def find_started_scripts(component: BaseComponent) -> Iterator[ScriptReference]:
    for command in list_commands(component):
        words = list(dropwhile(_COMMAND_PREFIX.fullmatch, command))
        runner = posixpath.basename(words[0]) if words else ""
        if _RUNNER.fullmatch(runner):
            word = next((word for word in words[1:] if word != "run" and not word.startswith("-")), "")
        else:
            runner, word = "", words[0] if words and "/" in words[0] else ""
        root = _PLUGIN_ROOT_PREFIX.match(word)
        path = word[root.end() :] if root else _PROJECT_PREFIX.sub("", word)
        if path and not re.search(r"[$*?`{~]|^/", path):
            yield ScriptReference(component, posixpath.normpath(path), runner, bool(root))


def list_commands(component: BaseComponent) -> list[list[str]]:
    """Return the argv of each simple command."""
    fields = component.fields
    if "command" not in fields:
        return []
    if component.kind is Kind.SERVER or "args" in fields:
        return [[fields["command"], *fields.get("args", ())]]
    return [command.argv for command in parse_script(fields["command"]).list_commands() if command.words]


def check_scripts(plugin: Plugin) -> Iterator[FixableFinding]:
    for component in (*plugin.hooks, *plugin.servers):
        for script in find_started_scripts(component):
            yield from (_check_plugin_script if script.is_plugin_relative else _check_relative_script)(plugin, script)


def _check_relative_script(plugin: Plugin, script: ScriptReference) -> Iterator[FixableFinding]:
    component, path = script.component, script.path
    if "cwd" in component.fields or re.search(r"\bcd\s", component.fields["command"]):
        return
    location = component.get_location("command")
    if path in plugin.files and not component.fields.get("protocol"):
        text = f"`{path}` is looked for in the user's project, not in the plugin"
        yield FixableFinding(RELATIVE, location, component.name, text, f'write "${{CLAUDE_PLUGIN_ROOT}}/{path}"')
    elif path.startswith(f"{get_client_directory(plugin)}/"):  # The reader rewrites the path of an existing file.
        hint = "add the file, or fix the path"
        yield FixableFinding(MISSING, location, component.name, f"the plugin has no file `{path}`", hint)


def _check_plugin_script(plugin: Plugin, script: ScriptReference) -> Iterator[FixableFinding]:
    name, location, path = script.component.name, script.component.get_location("command"), script.path
    file = plugin.files.get(path)
    if file is None:
        if path not in list_bundle_paths(plugin) and not (
            script.interpreter == "node" and f"{path}.js" in plugin.files
        ):
            hint = suggest_name(path, plugin.files, "add the file, or name it under `include` if git ignores it")
            yield FixableFinding(MISSING, location, name, f"the plugin has no file `{path}`", hint)
        return
    if not script.interpreter and not file.executable:
        fix = MakeExecutable(get_file_location(plugin, path).path)
        yield FixableFinding(NOT_EXECUTABLE, location, name, f"`{path}` is not executable", "run `chmod +x` on it", fix)
    first_line = next(file.read_chunks(), b"").partition(b"\n")[0]
    is_run_by_shell = script.interpreter.endswith("sh") or (not script.interpreter and first_line.startswith(b"#!"))
    if is_run_by_shell and first_line.endswith(b"\r"):
        hint = "save it with LF, and add `*.sh text eol=lf` to .gitattributes"
        yield FixableFinding(
            NOT_EXECUTABLE, get_file_location(plugin, path), name, f"`{path}` has CRLF line ends", hint
        )
