"""Tests a tool call against the scope of a permission rule, such as `git add:*` in `Bash(git add:*)`.

An uncertain call fails closed in both directions: `may_be_in_scope`, which starts guards, is true for it, and
`is_in_scope`, which grants permission, is false.
"""

from __future__ import annotations

import os

from .matching import matches_path_glob, matches_wildcards

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .calls import Json
    from .shell_parser import Command, Word

WRAPPER_PROGRAMS = (
    "time",
    "timeout",
    "nice",
    "nohup",
    "stdbuf",
    "xargs",
    "env",
    "command",
    "sudo",
    "exec",
    "coproc",
    "wsl",
)

_MAX_WRAPPED_WORDS = 256
_SCOPED_ARGUMENTS = {"Agent": "subagent_type", "Skill": "skill", "WebSearch": "query"}


def may_be_in_scope(scope: str, payload: Json, project: str) -> bool:
    if payload["tool_name"] in ("Bash", "PowerShell"):
        command = payload["tool_input"].get("command")
        may_run_command = _may_run_command if payload["tool_name"] == "Bash" else _may_run_powershell_command
        return not isinstance(command, str) or may_run_command(scope, command)
    return any(result is not False for result in _test_arguments(scope, payload, project))


def is_in_scope(scope: str, payload: Json, project: str) -> bool:
    """Whether a call of a tool other than Bash is certainly within `scope`."""
    results = list(_test_arguments(scope, payload, project))
    return bool(results) and all(results)


def matches_scope(scope: str, words: list[str]) -> bool:
    """`*` matches any text. `git add:*` and `git add *` both match `git add` with any arguments or none."""
    text = " ".join(words)
    if scope.endswith((":*", " *")):
        scope = scope[:-2]
        if matches_wildcards(" ".join([*scope.split(), "*"]), text):
            return True
    return matches_wildcards(" ".join(scope.split()), text)


def _test_arguments(scope: str, payload: Json, project: str) -> Iterator[bool | None]:
    """Yield whether each reading of the scoped argument is within `scope`, or None where that cannot be determined."""
    tool, arguments = payload["tool_name"], payload["tool_input"]
    if tool in _SCOPED_ARGUMENTS:
        yield matches_scope(scope, [arguments.get(_SCOPED_ARGUMENTS[tool], "")])
    elif tool == "WebFetch":
        host = _parse_host(arguments.get("url", ""))
        yield matches_scope(scope.lower(), [f"domain:{host}"]) if host else None
    elif paths := arguments.get("file_path") or arguments.get("notebook_path") or arguments.get("path"):
        for path in paths if isinstance(paths, list) else [paths]:
            path = os.path.join(payload.get("cwd", project), os.path.expanduser(path))
            yield matches_path_glob(scope, path, project)
            if (real_path := os.path.realpath(path)) != path:
                yield matches_path_glob(scope, real_path, project) or _matches_real_scope(scope, real_path)


def _matches_real_scope(scope: str, real_path: str) -> bool:
    """An absolute scope may itself start with a symlink, as `//tmp/**` does on macOS."""
    if not scope.startswith("//"):
        return False
    directory, _, rest = scope[2:].partition("/")
    return matches_path_glob(f"/{os.path.realpath(os.sep + directory)}/{rest}".rstrip("/"), real_path, os.sep)


def _parse_host(url: str) -> str | None:
    """Return None if URL parsers may disagree on the host, as they do on backslashes and percent-encoding."""
    import re

    authority = re.match(r"(?i)[a-z][a-z0-9+.-]*://(?:[\w.:%-]*@)?([a-z0-9_.-]+)(?::\d*)?(?:[/?#]|\Z)", url, re.ASCII)
    return authority[1].lower().rstrip(".") if authority else None


def _may_run_command(scope: str, text: str) -> bool:
    from .shell_parser import parse_script

    script = parse_script(text)
    commands = script.list_commands()
    if not script.is_certain:
        return True
    # Claude Code does not analyze these constructs, and runs the hook.
    if script.syntax & {"for", "case"} or any(map(_has_expanding_document, commands)):
        return True
    known_variables = () if "HOME=" in text else ("HOME",)
    scope_words = scope.rstrip("*: ").split()
    if len(scope_words) > 1 and any(expansion.variable not in known_variables for expansion in script.expansions):
        return True  # An expansion may produce any argument.
    return any(_may_match_words(scope, command.words, known_variables) for command in commands if command.words)


def _may_run_powershell_command(scope: str, text: str) -> bool:
    """Translating the part of `scope` before its first wildcard makes a cmdlet match its aliases."""
    from .powershell import translate_script

    prefix = translate_script(scope.partition("*")[0].rstrip(": "))
    is_literal_match = matches_scope(scope.lower(), [text.lower()])
    return is_literal_match or (
        bool(prefix) and _may_run_command(prefix + "*" * ("*" in scope), translate_script(text))
    )


def _has_expanding_document(command: Command) -> bool:
    return any(operator in ("<<", "<<-") and word.source == word.text for operator, word in command.redirections)


def _may_match_words(scope: str, words: list[Word], known_variables: tuple[str, ...]) -> bool:
    argv = [word.expand_parts(lambda each: "~" if each.source == "$HOME" else each.source) for word in words]
    is_wrapped = argv[0] in WRAPPER_PROGRAMS
    if is_wrapped and len(argv) > _MAX_WRAPPED_WORDS:
        return True
    # After a wrapper such as `timeout 5`, any later word may be the program.
    if any(matches_scope(scope, argv[start:]) for start in range(len(argv) if is_wrapped else 1)):
        return True
    scope_words = scope.rstrip("*: ").split()
    for start in find_program_indexes(argv):
        for word, expected in zip(words[start:], scope_words):
            if word.has_wildcard or word.has_braces or any(e.variable not in known_variables for e in word.expansions):
                return True
            if word.text != expected:
                break
    return False


def find_program_indexes(argv: list[str]) -> Iterator[int]:
    """Yield each index up to the first word that is not a wrapper or a wrapper's option, number or assignment."""
    for index, word in enumerate(argv):
        yield index
        name, has_value, _ = word.partition("=")
        is_operand = word.startswith("-") or word[:1].isdecimal() or (has_value and name.replace("_", "a").isalnum())
        is_parameter = index > 0 and (argv[index - 1].startswith("-") or is_operand)
        if word not in WRAPPER_PROGRAMS and not is_parameter:
            return
