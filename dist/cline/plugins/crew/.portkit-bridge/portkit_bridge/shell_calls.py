"""Presents the calls of a shell tool that runs PowerShell or cmd.exe as the Bash calls that guards are written for."""

from __future__ import annotations

from .calls import Call
from .powershell import translate_script
from .powershell_commands import UNKNOWN_WORD

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .calls import Json


def translate_calls(calls: list[Call], shell: str) -> Iterator[Call]:
    """If `shell` is `unknown`, guards check both readings of a command."""
    for call in calls:
        command = call.payload["tool_input"].get("command") if call.payload.get("tool_name") == "Bash" else None
        if isinstance(command, str) and shell != "unknown":
            _translate_call(call, command, shell)
        elif isinstance(command, str) and call.event == "PreToolUse":
            translation = translate_script(command)
            is_here_document = "<<" in command and translation.startswith(UNKNOWN_WORD.source)
            if translation != command and not is_here_document:
                yield _build_second_reading(call, translation)
        yield call


def _replace_command(payload: Json, command: str) -> Json:
    return {**payload, "tool_input": {**payload["tool_input"], "command": command}}


def _build_second_reading(call: Call, translation: str) -> Call:
    """A hook can deny this call, but only its rewrite of `call` applies."""
    restore = call.restore_arguments
    original_input = call.payload["tool_input"]
    return Call(
        _replace_command(call.payload, translation),
        restore_arguments=restore and (lambda _: restore(original_input)),
    )


def _translate_call(call: Call, command: str, shell: str) -> None:
    """Change `call` in place, since it may be the parent of others."""
    translation, restore, original = translate_script(command, shell), call.restore_arguments, call.payload

    def restore_arguments(rewritten: Json) -> Json | None:
        """The translation must never run, because it lacks the conditions of the script."""
        text = str(rewritten.get("command", ""))
        if translation != command and not (translation and text.endswith(translation)):
            return None
        text = text if translation == command else text.removesuffix(translation) + command
        return restore and restore({**rewritten, "command": text})

    call.payload = _replace_command(original, translation)
    call.payloads = (call.payload, *[{**original, "tool_name": "PowerShell"}] * (shell == "powershell"))
    call.restore_arguments = restore and restore_arguments
