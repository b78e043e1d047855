"""Recovers the command or skill that the user typed from a prompt, which most clients have already expanded."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .calls import Request

_MARKER = re.compile(r"(?s)(?:\A|\n)\[command: /(\S+?)(?: (.*))?\]\s*\Z")
_TYPED_COMMAND = re.compile(r"(?s)\s*[/$](\S+)(.*)")


class Invocation:
    """`name` is as in `Request.get_source_name`, and `arguments` is the rest of the prompt, as typed."""

    def __init__(self, name: str, arguments: str) -> None:
        self.name = name
        self.arguments = arguments


def format_marker(name: str, arguments_placeholder: str) -> str:
    """Return the last line for the body of the command `name`, in a client whose hooks receive only the body."""
    return f"[command: /{name} {arguments_placeholder}]"


def parse_invocation(request: Request, prompt: str) -> Invocation | None:
    """Return None unless `prompt` starts one of the plugin's commands or skills."""
    for match in (_TYPED_COMMAND.match(prompt), _MARKER.search(prompt)):
        if match and (name := request.config["skills"].get(match[1].removeprefix(request.config["plugin"] + ":"))):
            return Invocation(name, (match[2] or "").strip())
    return None


def extract_arguments(body: str) -> str:
    return body.partition("\nARGUMENTS: ")[2]
