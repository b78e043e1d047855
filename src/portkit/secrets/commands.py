"""Replaces the secrets in a hook's command by variable references that the shell expands."""

import re
from collections.abc import Callable, Sequence

from portkit.secrets.scan import Secret, find_secrets, replace_secrets
lazy from portkit.bridge import shell_parser

# Finding the quoting of one secret is linear in the command's length.
_MAX_SECRETS = 100
# The client substitutes these in `args`, and also exports them to a shell.
_EXPORTED_PLACEHOLDER = r"(\$\{CLAUDE_(?:PLUGIN_ROOT|PLUGIN_DATA|PROJECT_DIR)\})"


def redact_command(command: str, name_variable: Callable[[Secret], str]) -> str:
    """Return `command` with a reference for each secret, or unchanged if a reference would not expand to the secret."""
    secrets = find_secrets(command)
    if not 0 < len(secrets) <= _MAX_SECRETS or (script := shell_parser.parse_script(command)).error:
        return command
    templates = {
        shell_parser.UNQUOTED: '"${%s}"',
        shell_parser.SINGLE_QUOTED: "'\"${%s}\"'",
        shell_parser.ANSI_C_QUOTED: "'\"${%s}\"$'",
        shell_parser.DOUBLE_QUOTED: "${%s}",
        shell_parser.HERE_DOCUMENT: "${%s}",
        shell_parser.COMMENT: "${%s}",
    }
    quotings = {secret: script.get_quoting(secret.start) for secret in secrets}
    for secret, quoting in quotings.items():
        # After `\` or `$`, the reference's first character would have another meaning.
        follows_operator = command.endswith(("\\", "$", "${"), 0, secret.start)
        if quoting not in templates or follows_operator or re.search(r"""["'`]""", secret.value):
            return command
    return replace_secrets(command, lambda secret: templates[quotings[secret]] % name_variable(secret))


def convert_to_shell_form(argv: Sequence[str]) -> str | None:
    """Return a shell command that runs `argv`, or None if it has a placeholder that only the exec form supports."""
    if any("${" in re.sub(_EXPORTED_PLACEHOLDER, "", word) for word in argv):
        return None
    return " ".join(map(_quote_word, argv))


def _quote_word(word: str) -> str:
    pieces = re.split(_EXPORTED_PLACEHOLDER, word)
    pieces[::2] = [re.sub(r'[\\"`$]', r"\\\g<0>", literal) for literal in pieces[::2]]
    return '"' + "".join(pieces) + '"'
