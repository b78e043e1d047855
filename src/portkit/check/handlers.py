"""Checks hook handlers for settings that keep them from working."""

import re
from collections.abc import Iterator
from copy import replace

from portkit.check.problem import FixableFinding, QuoteVariables, SetValue
from portkit.findings import DiagnosticRule, Report, Severity
from portkit.model import Hook, Plugin
from portkit.read.hooks import read_hooks
from portkit.shell import ROOT_VARIABLES, quote_variables

MILLISECONDS = DiagnosticRule(
    "timeout-in-milliseconds",
    Severity.WARNING,
    """A hook's `timeout` is in seconds, and this one looks like milliseconds.

With `timeout: 5000`, a script that hangs blocks the session for 83 minutes. The rule takes a value from 1000 up for
milliseconds, unless it is a usual number of minutes, such as 1200, 1800 or 3600.""",
)
UNQUOTED_ROOT = DiagnosticRule(
    "unquoted-root",
    Severity.WARNING,
    """A hook's command uses a directory variable outside double quotes.

Under a path with a space in it, such as some users' home directories, the shell splits `${CLAUDE_PLUGIN_ROOT}/x`
into two words. The script is not found, and a guard allows the call.""",
)
UNSET_VARIABLE = DiagnosticRule(
    "hook-variable-unset",
    Severity.WARNING,
    """A hook's command reads a variable that no client sets.

The call arrives as JSON on standard input, not in `$TOOL_INPUT` or the like, so the command tests empty text. Read it
with `jq -r .tool_input.command`. `${user_config.x}` is an error in a shell command: read `$CLAUDE_PLUGIN_OPTION_X`.""",
)
BASH_SYNTAX = DiagnosticRule(
    "bash-syntax",
    Severity.WARNING,
    """A hook's command uses syntax that only Bash has, but clients run it with /bin/sh.

On Debian and Ubuntu that is dash. There a syntax error exits 2, which blocks every call, and `[[` is an unknown
command, so a guard allows every call. Move the command into a script that starts with `#!/usr/bin/env bash`.""",
)
PATH_AS_PROMPT = DiagnosticRule(
    "script-as-prompt",
    Severity.WARNING,
    """A hook of `type: prompt` holds the path of a script.

The script is not run: the model is sent the path itself. Use `type: command`, with the path as `command`.""",
)

_ROUND_MINUTES = {minutes * 60 for minutes in (20, 30, 40, 45, 60, 90, 120)}
_EVENT_VARIABLE = r"\$\{?((?:CLAUDE_)?(?:TOOL_(?:INPUT|NAME|OUTPUT|RESULT)\w*)|CLAUDE_FILE_PATHS?)\b"
_QUOTED_TEXT = r"""(?s)\\.|(?<!\$)'[^']*+'|"(?:[^"\\]|\\.)*+"|(?<!\S)#[^\n]*+"""
_BASH_OPERATOR = (
    r"(<<<|&>|\|&|[<>]\(|\$'|(?<=\w)=\(|(?<![^\s;&|(])\[\[(?=\s))"
    r"|(?:^|[;&|(\n]|\b(?:then|do|else)\b)\s*+(source|function|declare|shopt|set -\w*o pipefail)(?![\w.=/-])"
)
_BASH_EXPANSION = r"\$\{(?:!\w|\w++(?:[/^,\[]|:\d))"
_SCRIPT_PATH = r"\s*(?:(?:bash|sh|node|python3?) +)?\S{0,200}/\S{1,100}\.(?:sh|[cm]?js|ts|py)\"?\s*"


def add_frontmatter_hooks(plugin: Plugin) -> Plugin:
    """Return `plugin` with the hooks from its agents' and skills' frontmatter, so that the same checks apply."""
    frontmatters = (each.fields for each in plugin.components if isinstance(each.fields.get("hooks"), dict))
    hooks = [hook for fields in frontmatters for hook in read_hooks(fields.get_child("hooks"), Report(), strict=False)]
    return replace(plugin, hooks=(*plugin.hooks, *hooks))


def check_handlers(plugin: Plugin) -> Iterator[FixableFinding]:
    for hook in plugin.hooks:
        yield from _check_timeout(hook)
        if hook.protocol:
            continue
        if "command" in hook.fields and "args" not in hook.fields:
            yield from _check_shell_command(hook, hook.fields["command"])
        if re.fullmatch(_SCRIPT_PATH, hook.fields.get("prompt", "")):
            text = "the model gets this path as its prompt, and the script never runs"
            yield FixableFinding(
                PATH_AS_PROMPT, hook.get_location("prompt"), hook.name, text, "use `type: command` and `command`"
            )


def _check_timeout(hook: Hook) -> Iterator[FixableFinding]:
    timeout = hook.fields.get("timeout", 0)
    if timeout >= 1000 and timeout not in _ROUND_MINUTES:
        seconds = int(-(-timeout // 1000))
        text = "`timeout` is in seconds, but looks like milliseconds"
        fix = None if hook.protocol else SetValue(timeout, seconds)  # A reader converted it.
        yield FixableFinding(MILLISECONDS, hook.get_location("timeout"), hook.name, text, "divide it by 1000", fix)


def _find_bash_syntax(command: str) -> str | None:
    """Operators count outside quotes, and expansions outside single quotes."""
    if "<<" in command.replace("<<<", ""):  # A here-document may contain any text.
        command = command.partition("\n")[0]
    if operator := re.search(_BASH_OPERATOR, re.sub(_QUOTED_TEXT, "_", command)):
        return operator[1] or operator[2]
    expanded_text = re.sub(_QUOTED_TEXT, lambda match: match[0] if match[0].startswith('"') else "_", command)
    expansion = re.search(_BASH_EXPANSION, expanded_text.replace("\\$", "_"))
    return expansion[0] if expansion else None


def _check_shell_command(hook: Hook, command: str) -> Iterator[FixableFinding]:
    location = hook.get_location("command")
    if quote_variables(command) != command:
        text = "the command breaks under a path with a space in it"
        yield FixableFinding(
            UNQUOTED_ROOT,
            location,
            hook.name,
            text,
            "put the variable in double quotes",
            QuoteVariables(ROOT_VARIABLES),
        )
    if hook.fields.get("shell") != "powershell" and (syntax := _find_bash_syntax(command)):
        text = f"`{syntax}` needs Bash, but the command runs in /bin/sh"
        yield FixableFinding(BASH_SYNTAX, location, hook.name, text, "move the command into a Bash script")
    used = dict.fromkeys(re.findall(_EVENT_VARIABLE, command))
    if unset := [f"`${name}`" for name in used if not re.search(rf"\b{name}=|\bread (-r )?{name}\b", command)]:
        hint = "read the JSON on standard input, as with `jq -r .tool_input.command`"
        yield FixableFinding(UNSET_VARIABLE, location, hook.name, f"nothing sets {' or '.join(unset)}", hint)
    for key in re.findall(r"\$\{user_config\.(\w+)\}", command):
        text = f"`${{user_config.{key}}}` is an error in a shell command"
        yield FixableFinding(UNSET_VARIABLE, location, hook.name, text, f"read `$CLAUDE_PLUGIN_OPTION_{key.upper()}`")
