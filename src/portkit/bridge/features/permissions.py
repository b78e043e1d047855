"""Enforces the `deny` and `ask` rules of permissions.yaml.

The settings have a list of rules for each of the two. `native_ask` has the command prefixes for which the client's own
policy prompts the user.
"""

from __future__ import annotations

import os
import re

from ..calls import HookResult
from ..matching import covers_tool, matches_path_glob, parse_condition
from ..scopes import matches_scope, may_be_in_scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Call, Json, Request
    from .permissions_search import Search
    from .permissions_shell import ExpandedCommand

EDITING_TOOLS = ("Edit", "Write", "NotebookEdit")
READING_TOOLS = ("Read", "Grep", "Glob", "LS")

_PLAIN_SCRIPT = r"""(?:[\w./=@+:, &|;-]|'[^']*'|"[^"$`\\]*")*"""


def check_call(request: Request, call: Call) -> HookResult | None:
    if call.event != "PreToolUse" or call.parent:
        return None
    settings, result = request.get_settings(__name__), HookResult()
    checker = (_ShellChecker if call.payload["tool_name"] == "Bash" else _ToolChecker)(request, call)
    for decision, reasons in (("deny", result.block_reasons), ("ask", result.ask_reasons)):
        for rule in settings[decision]:
            tool, scope = parse_condition(rule) or (rule, None)
            if subject := checker.find_match(tool, scope, decision):
                verb = "denies" if decision == "deny" else "requires approval for"
                reasons.append(f"The rule {rule} of the plugin {request.config['plugin']} {verb} {subject}.")
                return result
    return result


def list_covered_tools(tool: str, scope: str | None, decision: str) -> tuple[str, ...]:
    """Return the tools that a rule applies to. As in Claude Code, a path that may not be read may not be written."""
    if tool == "Read" and scope:
        return (*READING_TOOLS, *(EDITING_TOOLS if decision == "deny" else ()))
    return EDITING_TOOLS if tool == "Edit" else (tool,)


class _ToolChecker:
    def __init__(self, request: Request, call: Call) -> None:
        self._request = request
        self._call = call
        self._directory = call.payload["cwd"]

    def find_match(self, tool: str, scope: str | None, decision: str) -> str | None:
        """Return a description of what the rule matches in the call, or None."""
        entries = list_covered_tools(tool, scope, decision)
        for payload in self._call.payloads:
            covers_call = any(_covers_tool(entry, payload["tool_name"]) for entry in entries)
            if covers_call and (subject := self._match_scope(scope, payload) if scope else "this tool"):
                return subject
        return None

    def _match_scope(self, scope: str, payload: Json) -> str | None:
        tool, arguments = payload["tool_name"], payload["tool_input"]
        if tool not in (*READING_TOOLS, *EDITING_TOOLS):
            scopes = [scope, f"{self._request.config['plugin']}:{scope}"] if tool in ("Agent", "Skill") else [scope]
            is_match = any(may_be_in_scope(each, payload, self._request.project) for each in scopes)
            return "this call" if is_match else None
        value = arguments.get("file_path") or arguments.get("notebook_path") or arguments.get("path") or "."
        names = value if isinstance(value, list) else [value]
        paths = [os.path.normpath(os.path.join(self._directory, os.path.expanduser(name))) for name in names]
        if (subject := self._match_paths(scope, paths)) or tool != "Grep":
            return subject
        from .permissions_search import Search

        # A glob takes precedence over .gitignore in ripgrep.
        search = Search([arguments.get("pattern", "")], paths, includes_ignored=bool(arguments.get("glob")))
        return self._match_search(scope, search)

    def _match_paths(self, scope: str, paths: list[str]) -> str | None:
        variants = (variant for path in paths for variant in dict.fromkeys((path, os.path.realpath(path))))
        for path in variants:
            if self._covers_path(scope, path + os.sep * os.path.isdir(path)):
                return f"access to {path}"
        return None

    def _match_search(self, scope: str, search: Search) -> str | None:
        literal = max(re.split(r"[*?/~]|[\[{\\].*", scope.lower()), key=len)  # It rules out most paths cheaply.
        if search.find_matching_file(lambda path: literal in path.lower() and self._covers_path(scope, path)):
            return "a search that includes such a file: name other directories or files to search"
        return None

    def _covers_path(self, scope: str, path: str) -> bool:
        """Claude Code removes `./` and a final `/**`, so `./secrets/**` covers a `secrets` at any depth."""
        glob = scope.removeprefix("./")
        glob = glob.removesuffix("/**") if glob not in ("/**", "//**", "~/**") else glob
        path = os.path.join(path, "_") if path.endswith(os.sep) and glob.endswith("/") else path
        project = self._request.project
        # The file systems of macOS and Windows ignore case.
        return matches_path_glob(glob, path, project) or matches_path_glob(glob.lower(), path.lower(), project.lower())


class _ShellChecker(_ToolChecker):
    def __init__(self, request: Request, call: Call) -> None:
        from .permissions_shell import ScriptTracer

        super().__init__(request, call)
        self._script = call.payload["tool_input"]["command"]
        tracer = ScriptTracer(self._directory)
        self._commands = list(tracer.trace_script(self._script))
        self._error = tracer.error

    def find_match(self, tool: str, scope: str | None, decision: str) -> str | None:
        if scope is None or tool not in ("Bash", "Read", "Edit"):
            return "this tool" if tool == "Bash" else None
        if self._error:
            return f"a command that cannot be checked, because {self._error}"
        if tool == "Bash" and decision == "ask" and self._is_prompted_natively(scope):
            return None
        for command in self._commands:
            if tool == "Bash":
                subject = _match_command(scope, command)
            else:
                subject = self._match_file_access(scope, command, tool, decision)
            if subject:
                return subject
        return None

    def _match_file_access(self, scope: str, command: ExpandedCommand, tool: str, decision: str) -> str | None:
        from .permissions_search import parse_search

        paths = command.list_written_paths() if tool == "Edit" or decision == "deny" else []
        if tool == "Edit":
            return self._match_paths(scope, paths)
        if subject := self._match_paths(scope, paths + command.list_read_paths()):
            return subject
        search = parse_search(command)
        return self._match_search(scope, search) if search else None

    def _is_prompted_natively(self, scope: str) -> bool:
        """A client's policy sees the commands only of a script that has nothing but words and separators."""
        from ..restrictions import is_literal_script
        from ..shell_parser import parse_script

        if scope not in self._request.get_settings(__name__)["native_ask"]:
            return False
        script, prefix = parse_script(self._script), scope.rstrip("*: ").split()
        if not re.fullmatch(_PLAIN_SCRIPT, self._script) or any(each.assignments for each in script.commands):
            return False
        sources = ([word.source for word in command.words] for command in script.commands)
        return is_literal_script(script) and any(words[: len(prefix)] == prefix for words in sources)


def _match_command(scope: str, command: ExpandedCommand) -> str | None:
    from .permissions_shell import UNKNOWN

    argv = [command.program, *command.argv[1:]]
    if matches_scope(scope, argv) or matches_scope(scope, command.argv):
        return "this command"
    for word, expected in zip(argv, scope.rstrip("*: ").split()):
        if UNKNOWN in word and expected.startswith(word.partition(UNKNOWN)[0]):
            return "a command that may match it at run time: write the program and its subcommand literally"
        if word != expected:
            break
    return None


def _covers_tool(entry: str, tool: str) -> bool:
    """Clients replace punctuation in an MCP tool's name, and may separate the server by one character."""
    if covers_tool(entry, tool):
        return True
    if not (entry.startswith("mcp__") and tool.startswith("mcp__")):
        return False
    prefix, name = (re.sub(r"[\W_]+", "_", f"{each}_") for each in (entry, tool))
    server, _, rest = entry[len("mcp__") :].partition("__")
    return name.startswith(prefix) if rest in ("", "*") and not server.isalnum() else name == prefix
