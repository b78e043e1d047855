"""Claude Code runs the author's hooks itself. The bridge only delivers rules, which its plugins cannot contain."""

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
    specific = {"hookEventName": request.event, "additionalContext": context} if context else None
    return omit_empty_fields(hookSpecificOutput=specific, systemMessage=join_paragraphs(result.notices))
