"""Starts a server whose settings have variables that its client cannot expand. launch_server.cjs does the same.

Usage: launch_server.py [data=PLUGIN] [cwd=DIRECTORY] [env=NAME=VALUE]... -- PROGRAM [ARGUMENT]...

In each value, `{portkit:NAME}` or `{portkit:NAME:-DEFAULT}` is a variable, and `{portkit:}` is the text `{portkit:`.
"""

from __future__ import annotations

import errno
import os
import re
import signal
import sys

_REFERENCE = r"\{portkit:(\w*)(?::-([^}]*))?\}"


def expand_references(text: str, variables: dict[str, str]) -> str:
    def expand_reference(reference: re.Match[str]) -> str:
        name = reference[1].upper() if sys.platform == "win32" else reference[1]  # as in `os.environ`
        return (variables.get(name) or reference[2] or "") if name else "{portkit:"

    return re.sub(_REFERENCE, expand_reference, text)


def start_program(argv: list[str]) -> None:
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which the program would inherit.
        try:
            os.execvp(argv[0], argv)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
        os.execv("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *argv])  # A script without `#!`, which clients also run.
    import shutil
    import subprocess

    # Windows has no exec, and `CreateProcess` finds a `.cmd` launcher only by its full name.
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    program = shutil.which(argv[0]) or argv[0]
    if not program.lower().endswith((".cmd", ".bat")):
        sys.exit(subprocess.call([program, *argv[1:]]))
    # cmd.exe expands `%` even between quotes, but does not expand the value of a variable again.
    words = {f"PORTKIT_WORD_{index}": quote_batch_word(word) for index, word in enumerate([program, *argv[1:]])}
    sys.exit(subprocess.call(" ".join(f"%{name}%" for name in words), shell=True, env=os.environ | words))


def quote_batch_word(word: str) -> str:
    """A doubled quote is literal for the final program, and keeps the rest of `word` quoted for cmd.exe."""
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'


def main(arguments: list[str]) -> None:
    separator_index = arguments.index("--")
    root = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    variables = {"HOME": os.path.expanduser("~"), **os.environ}
    variables |= {"CLAUDE_PLUGIN_ROOT": root, "CLAUDE_PROJECT_DIR": os.getcwd()}
    for key, _, value in (option.partition("=") for option in arguments[:separator_index]):
        if key == "data":
            variables["CLAUDE_PLUGIN_DATA"] = os.path.join(variables["HOME"], ".portkit", "data", value)
            os.makedirs(variables["CLAUDE_PLUGIN_DATA"], exist_ok=True)
        elif key == "cwd":
            os.chdir(expand_references(value, variables))
            os.environ["PWD"] = os.getcwd()
        else:
            name, _, text = value.partition("=")
            os.environ[name] = expand_references(text, variables)
    argv = [expand_references(word, variables) for word in arguments[separator_index + 1 :]]
    try:
        start_program(argv)
    except OSError as error:
        sys.exit(f"portkit: cannot start {argv[0]}: {error.strerror}")


if __name__ == "__main__":
    main(sys.argv[1:])
