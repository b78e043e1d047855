"""Runs the hooks in an agent's frontmatter only for that agent."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Call, Json, Request


def is_hook_active(request: Request, call: Call, hook: Json) -> bool:
    agent_type: str = request.get_settings(__name__)[hook["owner"]["name"]]
    return call.payload.get("agent_type") == agent_type
