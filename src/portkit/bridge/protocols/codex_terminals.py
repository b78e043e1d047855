"""Denies an interpreter in a TTY, since no hook sees the commands that `write_stdin` then types into it.

A payload does not say whether a command has a TTY, but the session's log has the model's call. That is JSON, or
JavaScript that may run several commands, so this finds only a literal `tty: true`, and then denies each interpreter.
"""

from __future__ import annotations

from ..client_logs import poll_value, read_last_records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Request

_LOG_TIMEOUT_SECONDS = 0.1
_CALL_TYPES = ("function_call", "custom_tool_call")
_IGNORED_CHARACTERS = dict.fromkeys(map(ord, " \t\r\n\"'"))


def get_deny_reason(request: Request) -> str:
    """Return an empty string unless the model's pending call asks for a TTY."""
    path = request.payload.get("transcript_path")
    sources = poll_value(lambda: _list_pending_calls(path) or None, _LOG_TIMEOUT_SECONDS) if path else None
    if not any("tty:true" in source.translate(_IGNORED_CHARACTERS) for source in sources or ()):
        return ""
    plugin = request.config["plugin"]
    return f"The guards of the plugin {plugin} cannot see what is typed into a TTY. Run this command without `tty`."


def _list_pending_calls(path: str) -> list[str]:
    """Return the arguments or the script of each call in the model's last response that has no output yet."""
    sources, finished_ids = [], set()
    for record in read_last_records(path, '"response_item"'):
        item = record.get("payload", {})
        if item.get("type") in _CALL_TYPES and item.get("call_id") not in finished_ids:
            sources.append(str(item.get("input") or item.get("arguments")))
        elif "output" in item and not sources:
            finished_ids.add(item.get("call_id"))
        elif item.get("type") not in _CALL_TYPES:
            break
    return sources
