"""Gives the text of a `prompt` or `agent` hook to the session's own model, since a hook cannot call another."""

from __future__ import annotations

from ..calls import HookResult
from ..json_codec import format_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Request
    from ..handlers import HookExecution

STOP_EVENTS = ("Stop", "SubagentStop")
SUPPORTED_EVENTS = (*STOP_EVENTS, "UserPromptSubmit", "PostToolUse", "PostToolUseFailure")

_INSTRUCTION = (
    "A hook asks you to make the check below. If it fails, act on the cause. If it passes, go on as you would have. "
    "Do not answer in the format that it may ask for."
)


def execute_hook(request: Request, execution: HookExecution) -> HookResult | None:
    if execution.hook["handler"].get("type") not in ("prompt", "agent"):
        return None
    result = HookResult()
    check = execution.hook["run"][1].replace("$ARGUMENTS", format_json(execution.payload, ensure_ascii=False))
    text = f"{_INSTRUCTION}\n\n{check}"
    if execution.hook["event"] not in STOP_EVENTS:
        result.context.append(text)
    elif not execution.payload.get("stop_hook_active"):  # Without a verdict, only one repetition is certain to end.
        result.block_reasons.append(text)
    return result
