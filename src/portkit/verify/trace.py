"""Traces hooks: each command is wrapped so that it writes its exit code and stderr to a directory."""

import shlex
from copy import replace
from pathlib import Path

from msgspec import Struct

from portkit.model import Hook, Plugin


class HookInvocation(Struct, frozen=True):
    """`status` is None if the hook was killed, or was still running when the client exited."""

    status: int | None
    stderr: str


def is_traceable(hook: Hook) -> bool:
    return hook.fields.get("type") == "command" and not hook.protocol and hook.fields.get("shell") != "powershell"


def instrument_hooks(plugin: Plugin, directory: Path) -> Plugin:
    hooks = (
        _wrap_hook(hook, directory / str(index)) if is_traceable(hook) else hook
        for index, hook in enumerate(plugin.hooks)
    )
    return replace(plugin, hooks=tuple(hooks))


def _wrap_hook(hook: Hook, stem: Path) -> Hook:
    handler, log = dict(hook.fields), f"{shlex.quote(stem.as_posix())}.$$"
    command = '"$@"' if "args" in handler else handler["command"]
    script = f"( {command}\n) 2>{log}.errors; set -- $?; echo $1 >{log}.status; cat {log}.errors >&2; exit $1"
    if "args" in handler:
        handler |= {"command": "sh", "args": ["-c", script, "sh", handler["command"], *handler["args"]]}
    else:
        handler["command"] = script
    return replace(hook, fields=hook.fields.replace_data(handler))


def read_invocations(directory: Path, index: int) -> list[HookInvocation]:
    """Return the invocations of the hook at `index` in `Plugin.hooks`."""
    invocations = []
    for stderr in sorted(directory.glob(f"{index}.*.errors")):
        status_file = stderr.with_suffix(".status")
        status = status_file.read_text().strip() if status_file.is_file() else ""
        invocations.append(
            HookInvocation(int(status) if status.isdecimal() else None, stderr.read_text("utf-8", "replace"))
        )
    return invocations
