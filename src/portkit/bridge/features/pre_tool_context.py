"""Sends the context of PreToolUse hooks with the tool's result, in a client that takes none before a tool."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Call, HookResult, Request


def finish_request(request: Request, calls: list[Call], result: HookResult) -> None:
    if not calls:
        return
    key = "pre-tool-context", calls[0].payload.get("agent_id", "")
    if calls[0].event in ("PostToolUse", "PostToolUseFailure"):
        result.context[:0] = [text for texts in request.session.drain_queue(*key) for text in texts]
    elif calls[0].event == "PreToolUse" and result.context:
        if result.block_reasons:  # A denied call has no result.
            result.block_reasons += result.context
        elif not result.ask_reasons:
            request.session.enqueue_value(result.context, *key)
        result.context = []
