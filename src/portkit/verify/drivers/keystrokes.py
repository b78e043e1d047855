"""`keystrokes.py STEPS PROGRAM...` starts a full-screen program, for a client that has no equivalent option.

STEPS is a JSON list of [marker, keys]: the keys are sent once the program has printed the marker and paused. With null
for the keys, the program is hung up. This runs as a script in the sandbox.
"""

import json
import os
import pty
import select
import sys
import termios

_PAUSE_SECONDS = 1


def relay_output(terminal: int, timeout: float | None) -> bytes:
    """Copy the output to stdout until there is none for `timeout` seconds, and return it."""
    output = b""
    while select.select([terminal], [], [], timeout)[0]:
        if not (chunk := os.read(terminal, 65536)):
            sys.exit("the program exited before the last step")
        os.write(sys.stdout.fileno(), chunk)
        output += chunk
    return output


def main(steps: str, *argv: str) -> None:
    process_id, terminal = pty.fork()
    if not process_id:
        os.execvp(argv[0], argv)
    termios.tcsetwinsize(terminal, (50, 160))
    for marker, keys in json.loads(steps):
        output = relay_output(terminal, _PAUSE_SECONDS)
        while marker.encode() not in output:
            output += relay_output(terminal, _PAUSE_SECONDS)
        if keys is None:
            return
        os.write(terminal, keys.encode())
    relay_output(terminal, None)


if __name__ == "__main__":
    main(*sys.argv[1:])
