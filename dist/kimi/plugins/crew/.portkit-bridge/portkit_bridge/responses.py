"""Builds a response in Claude Code's format, for the protocol adapters of clients that have adopted it."""

from __future__ import annotations

from .calls import HookResult, join_paragraphs, omit_empty_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .calls import Json


def build_response(event: str, result: HookResult, **specific_fields: object) -> Json:
    """`specific_fields` are the client's own additions to `hookSpecificOutput`."""
    response = omit_empty_fields(systemMessage=join_paragraphs(result.notices))
    context, specific = join_paragraphs(result.context + result.subagent_context), {}
    if event == "PreToolUse":
        specific = {**result.permission_fields, "updatedInput": result.updated_input, "additionalContext": context}
    elif event == "PermissionRequest":
        if result.block_reasons or result.is_allowed:
            behavior = "deny" if result.block_reasons else "allow"
            specific = {"decision": omit_empty_fields(behavior=behavior, message=join_paragraphs(result.block_reasons))}
    elif event in ("PostToolUse", "PostToolUseFailure"):  # These clients do not give the model a block's reason.
        specific = {"additionalContext": result.feedback}
    elif result.block_reasons:
        response.update(decision="block", reason=result.deny_reason)
    elif event in ("SessionStart", "SubagentStart", "UserPromptSubmit"):
        specific = {"additionalContext": context}
    if result.stop_reasons:
        response.update({"continue": False, "stopReason": join_paragraphs(result.stop_reasons)})
    specific = omit_empty_fields(**specific, **specific_fields)
    return {**response, "hookSpecificOutput": {"hookEventName": event, **specific}} if specific else response
