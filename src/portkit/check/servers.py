"""Variable references in an MCP server's settings that the client does not expand."""

import re
from collections.abc import Iterator

from portkit.check.problem import FixableFinding
from portkit.fields import Keys
from portkit.findings import DiagnosticRule, Severity
from portkit.model import Plugin

NOT_EXPANDED = DiagnosticRule(
    "server-variable-literal",
    Severity.WARNING,
    """An MCP server's settings use `$NAME` without braces, or have a whole command line as `command`.

The client starts the server without a shell. Only `${NAME}` and `${NAME:-default}` are expanded, so the server
gets the text `$TOKEN` for its token; and `command` is the program alone, with its arguments in `args`.""",
)

_UNBRACED_VARIABLE = r"\$([A-Z][A-Z0-9_]+)\b"
_COMMAND_LINE = r"(npx|uvx|uv|node|bunx?|deno|python3?|docker|bash|sh) +\S"


def check_servers(plugin: Plugin) -> Iterator[FixableFinding]:
    for server in plugin.servers:
        fields = server.fields
        if re.match(_COMMAND_LINE, fields.get("command", "")):
            text = "`command` is read as the name of one program"
            yield FixableFinding(
                NOT_EXPANDED, server.get_location("command"), server.name, text, "move its arguments to `args`"
            )
        values: dict[Keys, str] = {(key,): fields[key] for key in ("command", "url") if key in fields}
        values |= {(key, name): value for key in ("env", "headers") for name, value in fields.get(key, {}).items()}
        if "-c" not in fields.get("args", ()):  # A shell expands the variables in its script.
            values |= {("args", index): value for index, value in enumerate(fields.get("args", ()))}
        for keys, value in values.items():
            if match := re.search(_UNBRACED_VARIABLE, value):
                text = f"`{match[0]}` is not expanded"
                yield FixableFinding(
                    NOT_EXPANDED, server.get_location(*keys), server.name, text, f"write `${{{match[1]}}}`"
                )
