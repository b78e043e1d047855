"""Claude Code runs the author's hooks itself. The bridge adds only what its plugins cannot contain."""

from __future__ import annotations

import os

from ..calls import Call, HookResult, Request, join_paragraphs, omit_empty_fields
from . import HookCapabilities

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Json

CAPABILITIES = HookCapabilities()


def parse_request(request: Request) -> list[Call]:
    request.set_common_fields(os.environ.get("CLAUDE_PROJECT_DIR"))
    return request.build_calls(request.event)


def format_response(request: Request, result: HookResult) -> Json:
    context = join_paragraphs(result.context + result.subagent_context)
    fields = omit_empty_fields(additionalContext=context)
    if request.event == "PreToolUse":
        fields.update(result.permission_fields)
    specific = {"hookEventName": request.event, **fields} if fields else None
    return omit_empty_fields(hookSpecificOutput=specific, systemMessage=join_paragraphs(result.notices))
