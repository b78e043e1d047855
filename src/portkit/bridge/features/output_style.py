"""Sends the output style that the plugin forces as context at the start of a session. Subagents do not receive it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Call, HookResult, Request


def finish_call(request: Request, call: Call, result: HookResult) -> None:
    if call.event == "SessionStart":
        result.context.append(request.get_settings(__name__))
