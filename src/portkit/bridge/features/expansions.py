"""Substitutes the arguments and runs the inline shell of a command or skill that the user typed.

The client has already loaded the body, which asks the model to do both. This adds the expanded passages as context.
A passage or a script is a list of segments: text, or a mapping that stands for a value.
"""

from __future__ import annotations

import os
import re
import time

from ..calls import substitute_variables
from ..protocols import load_protocol_adapter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..calls import Call, HookResult, Json, Request
    from ..shell_parser import Command

TIMEOUT_SECONDS = 120

_MAX_OUTPUT_LENGTH = 30_000


class InlineShellError(Exception):
    """A script failed, which cancels the command as it does in Claude Code."""


class Values:
    """The values of one invocation: its `arguments` as typed, and the `variables` that a body may contain."""

    def __init__(self, arguments: str, variables: dict[str, str]) -> None:
        import shlex

        self.arguments = arguments
        self.variables = variables
        try:
            self.words = shlex.split(arguments)
        except ValueError:  # An apostrophe, as in "don't".
            self.words = arguments.split()

    def get_text(self, segment: Json) -> str | None:
        """Return None for a position that has no argument, or an unknown variable: its `source` stays."""
        if "variable" in segment:
            return self.variables.get(segment["variable"])
        if "index" in segment:
            return self.words[segment["index"]] if segment["index"] < len(self.words) else segment.get("default")
        return self.arguments

    def format_script(self, segments: list[Any]) -> str:
        return "".join(segment if isinstance(segment, str) else self._quote_value(segment) for segment in segments)

    def _quote_value(self, segment: Json) -> str:
        """`segment["quote"]` is the quotation mark that encloses the segment, which is closed around its value."""
        text, quote = self.get_text(segment), segment["quote"]
        if text is None:
            return str(segment["source"])
        words = [text] if quote else self.words if "all" in segment else [text] * bool(text)
        return str(quote + " ".join("'" + word.replace("'", "'\\''") + "'" for word in words) + quote)


def finish_call(request: Request, call: Call, result: HookResult) -> None:
    settings, invocation = request.get_settings(__name__), call.invocation
    if not invocation or result.block_reasons or not (expansion := settings["components"].get(invocation.native_name)):
        return
    if invocation.sigil == "/" and expansion.get("may_be_unloaded"):
        result.context.append(f"The user invoked the skill `{invocation.native_name}`. Load it now, and follow it.")
    elif invocation.sigil not in ("", settings["sigil"]):
        return
    variables = {**request.variables, "CLAUDE_SESSION_ID": call.payload["session_id"]}
    if expansion["directory"]:
        variables["CLAUDE_SKILL_DIR"] = os.path.join(request.plugin_root, expansion["directory"])
    values = Values(invocation.arguments, variables)
    scripts = [values.format_script(segments) for segments in expansion["scripts"]]
    outputs = None
    if scripts and _may_run_scripts(request, call, scripts, expansion["scopes"], variables):
        try:
            outputs = _run_scripts(scripts, call.payload["cwd"], variables)
        except InlineShellError as error:
            result.block_reasons.append(f"The inline shell of /{invocation.name} failed: {error}")
            return
    result.context.append(_format_context(invocation.name, expansion["passages"], values, scripts, outputs))


def is_script_permitted(script: str, scopes: list[str]) -> bool:
    """Whether each command of `script` is certainly within one of `scopes`, which are those of `Bash(...)` rules."""
    from ..scopes import matches_scope
    from ..shell_parser import parse_script

    if "*" in scopes:
        return True
    parsed = parse_script(script)
    if not parsed.is_certain or not parsed.syntax <= {"#", "("} or any(map(_has_side_effects, parsed.list_commands())):
        return False
    argvs = (" ".join(command.argv).split() for command in parsed.list_commands() if command.words)
    return all(any(matches_scope(scope, argv) for scope in scopes) for argv in argvs)


def _has_side_effects(command: Command) -> bool:
    """Whether `command` can do more than its words show: by a variable, a redirection or a computed program."""
    if command.assignments or any(word.expansions or ".." in word.text.split("/") for word in command.words[:1]):
        return True
    return not all(
        target.text == "/dev/null" or (operator.endswith(">&") and target.text in ("1", "2"))
        for operator, target in command.redirections
    )


def _may_run_scripts(
    request: Request, call: Call, scripts: list[str], scopes: list[str], variables: dict[str, str]
) -> bool:
    scopes = [substitute_variables(scope, variables) for scope in scopes]
    if call.payload["permission_mode"] == "plan" or not all(is_script_permitted(each, scopes) for each in scripts):
        return False
    if call.payload.get("agent_type"):
        return False  # The user chose an agent, which may lack the shell.
    restricts_shell = getattr(load_protocol_adapter(request.config["target"]), "restricts_shell", None)
    return not (restricts_shell and restricts_shell(request)) and not _has_user_restriction(
        request, call.payload["cwd"]
    )


def _has_user_restriction(request: Request, directory: str) -> bool:
    """Whether a rule in the client's files denies some shell command or asks for approval of it.

    Only the client can evaluate its rules, so the scripts are then left to the model's shell tool.
    """
    from glob import escape, glob

    settings = request.get_settings(__name__)
    directories = [directory]
    while (parent := os.path.dirname(directories[-1])) != directories[-1]:
        directories.append(parent)
    config_directory = os.path.expanduser(f"~/{settings['config_directory']}")
    if relocated := os.environ.get(settings["config_variable"]):
        config_directory = os.path.join(relocated, settings["config_suffix"])
    patterns = {
        os.path.join(escape(base), pattern.replace("{client}", escape(config_directory)))
        for pattern in settings["rule_files"]
        for base in directories
    }
    return any(_has_match(path, settings["rule_pattern"]) for pattern in patterns for path in glob(pattern))


def _has_match(path: str, pattern: str) -> bool:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return re.search(pattern, file.read()) is not None
    except OSError:
        return True  # The file may have any rule.


def _run_scripts(scripts: list[str], directory: str, variables: dict[str, str]) -> list[str]:
    from shutil import which

    from ..processes import run_process

    os.chdir(directory)
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), os.path.join(variables["CLAUDE_PLUGIN_ROOT"], "bin")])
    environment = {**os.environ, "PATH": path, "CLAUDE_CODE_SESSION_ID": variables["CLAUDE_SESSION_ID"]}
    outputs, deadline = [], time.monotonic() + TIMEOUT_SECONDS
    for script in scripts:
        argv = [which("bash") or "sh", "-c", script]
        try:
            status, *streams = run_process(argv, b"", environment, deadline - time.monotonic())
        except TimeoutError:
            raise InlineShellError(f"`{script}` timed out after {TIMEOUT_SECONDS} s") from None
        output = "\n".join(filter(None, (stream.decode(errors="replace").rstrip() for stream in streams)))
        if len(output) > _MAX_OUTPUT_LENGTH:
            output = f"{output[:_MAX_OUTPUT_LENGTH]}\n[Truncated to {_MAX_OUTPUT_LENGTH} characters.]"
        if status:
            raise InlineShellError(f"`{script}` exited with status {status}: {output or 'no message'}")
        outputs.append(output)
    return outputs


def _format_context(
    name: str, passages: list[list[Any]], values: Values, scripts: list[str], outputs: list[str] | None
) -> str:
    def format_segment(segment: Any) -> str:
        if isinstance(segment, str):
            return segment
        if "script" in segment:
            return outputs[segment["script"]] if outputs else f"(run `{scripts[segment['script']]}` for this)"
        text = values.get_text(segment)
        return segment["source"] if text is None else text

    def has_value(segment: Any) -> bool:
        return not isinstance(segment, str) and ("script" in segment or values.get_text(segment) is not None)

    passages = [passage for passage in passages if any(map(has_value, passage))]
    if not passages:
        return ""
    heading = f"Here are passages of /{name} with their values filled in. They replace those in its text."
    heading += " Do not run a command again if they give its output. No other command has run." if outputs else ""
    return "\n\n".join([heading, *("".join(map(format_segment, passage)) for passage in passages)])
