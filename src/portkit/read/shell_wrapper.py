"""Recovers a server's launch settings from the launcher or `sh -c` wrapper that a build adds."""

import re
from typing import Any

from portkit.model.server_launcher import unwrap_launcher
from portkit.model.values import as_mapping, omit_keys

_QUOTED_WORD = r'"((?:[^"\\]|\\.)*+)"'
_WORDS = rf"(?:{_QUOTED_WORD} ?)++"
_SHELL_WRAPPER = (
    rf"(?:mkdir -p {_QUOTED_WORD}; )?(?:export (?P<exports>(?:\w++={_QUOTED_WORD} ?)++); )?"
    rf'(?:exec (?P<call>{_WORDS})|set -- (?P<moved_call>{_WORDS}); cd (?P<cwd>{_QUOTED_WORD}) && exec "\$@")'
)
_EXPANSION = r"\\(?P<escaped>.)|(?P<data>\$\{HOME\}/\.portkit/data/[\w.-]++)|(?P<root>\$\(pwd -P\))|\$\(pwd\)"


def unwrap_shell_command(server: dict[str, Any]) -> dict[str, Any]:
    """Return `server` unchanged unless it has such a wrapper."""
    args = server.get("args")
    if server.get("command") != "sh" or not isinstance(args, list) or args[:1] != ["-c"] or args[2:3] != ["sh"]:
        return unwrap_launcher(server)
    script = re.fullmatch(_SHELL_WRAPPER, str(args[1]), re.DOTALL)
    if not script or re.search(r"(?<!\\)(\$\((?!pwd( -P)?\))|`)", script[0]):  # Only a shell can run another command.
        return server

    def evaluate_word(word: str) -> Any:
        if (parameter := re.fullmatch(r"\$\{?(\d{1,3})\}?", word)) and int(parameter[1]) + 2 < len(args):
            return args[int(parameter[1]) + 2]
        return re.sub(_EXPANSION, _restore_reference, word)

    words = re.findall(_QUOTED_WORD, script["call"] or script["moved_call"], re.DOTALL)
    command, *arguments = map(evaluate_word, words)
    exports = re.findall(rf"(\w++)={_QUOTED_WORD}", script["exports"] or "", re.DOTALL)
    env = as_mapping(server.get("env")) | {name: evaluate_word(word) for name, word in exports}
    optional_fields = {"args": arguments, "env": env, "cwd": script["cwd"] and evaluate_word(script["cwd"][1:-1])}
    return omit_keys(server, "args") | {"command": command} | {key: v for key, v in optional_fields.items() if v}


def _restore_reference(expansion: re.Match[str]) -> str:
    name = "CLAUDE_PLUGIN_DATA" if expansion["data"] else "CLAUDE_PLUGIN_ROOT" if expansion["root"] else None
    return expansion["escaped"] or f"${{{name or 'CLAUDE_PROJECT_DIR'}}}"
