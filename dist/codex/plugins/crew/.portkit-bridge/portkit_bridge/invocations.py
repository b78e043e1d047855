"""Recovers the command or skill that the user typed from a prompt, which most clients have already expanded."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .calls import Request

ARGUMENTS_MEANING = "what the user wrote after the name of this skill or command"

_HEADER_START, _HEADER_MIDDLE, _HEADER_END = '<command name="', '">', "</command>\n\n"


class Invocation:
    """`native_name` is the client's name for the component, and `name` that of `Request.get_source_name`.

    `arguments` is the rest of the prompt, as typed. `sigil` is the first character of a prompt that hooks receive as
    typed, which the client may not treat as a command. It is empty if the client has expanded the command.
    """

    def __init__(self, native_name: str, name: str, arguments: str, sigil: str) -> None:
        self.native_name = native_name
        self.name = name
        self.arguments = arguments
        self.sigil = sigil


def format_header(native_name: str, arguments_placeholder: str) -> str:
    """Return the start of a command's body, in a client whose hooks receive only the body."""
    return f"{_HEADER_START}{native_name}{_HEADER_MIDDLE}{arguments_placeholder}{_HEADER_END}"


def split_header(text: str) -> tuple[str, str, str] | None:
    """Return the name, the arguments and the rest of `text`, or None if it does not start with a header."""
    header, has_end, body = text.partition(_HEADER_END) if text.startswith(_HEADER_START) else ("", "", "")
    name, has_middle, arguments = header.removeprefix(_HEADER_START).partition(_HEADER_MIDDLE)
    return (name, arguments, body) if has_end and has_middle else None


def extract_arguments(text: str) -> str:
    """Return the arguments in the header of `text`, in its definition of `$ARGUMENTS`, or appended by the client."""
    if header := split_header("".join(text.partition(_HEADER_START)[1:])):
        return header[1]
    body, has_definition, _ = text.rpartition(f"` stands for {ARGUMENTS_MEANING}")
    return body.rpartition("\n(Above, `")[2].rstrip() if has_definition else text.partition("\nARGUMENTS: ")[2]


def parse_invocation(request: Request, prompt: str) -> Invocation | None:
    """Return None unless `prompt` starts one of the plugin's commands or skills.

    Only the start of `prompt` counts: the rest may be an attached file or a program's output, which anyone can write.
    """
    prompt = prompt.lstrip()
    if header := split_header(prompt):
        sigil, typed_name, arguments = "", header[0], header[1]
    elif prompt.startswith(("/", "$")):
        first_word = prompt.split(maxsplit=1)[0]
        sigil = "" if request.payload.get("typed_prompt") else first_word[0]
        typed_name, arguments = first_word[1:], prompt[len(first_word) :]
    else:
        return None
    names = request.config["skills"]
    native_name = typed_name if typed_name in names else typed_name.removeprefix(request.config["plugin"] + ":")
    return Invocation(native_name, names[native_name], arguments.strip(), sigil) if native_name in names else None
