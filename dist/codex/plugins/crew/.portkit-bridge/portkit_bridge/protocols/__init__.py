"""One protocol adapter for each client: it converts payloads to Claude Code's format, and results to responses."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    from ..calls import Call, HookResult, Json, Request

    class ProtocolAdapter(Protocol):
        CAPABILITIES: HookCapabilities

        def parse_request(self, request: Request) -> list[Call]: ...

        def format_response(self, request: Request, result: HookResult) -> Json: ...


class Limitation:
    """A limitation for hooks on `events` (all, if empty) whose source contains `keyword` and that match `tool`.

    With `fails_open`, an affected guard fails open: it allows calls that it would deny in Claude Code.
    """

    def __init__(self, reason: str, *events: str, keyword: str = "", tool: str = "", fails_open: bool = False) -> None:
        self.reason = reason
        self.events = events
        self.keyword = keyword
        self.tool = tool
        self.fails_open = fails_open


ASK_BLOCKS = Limitation("a hook cannot prompt the user, so `ask` blocks the call", "PreToolUse", keyword="ask")
CONTEXT_BEFORE_TOOL = Limitation(
    "context given before a tool does not reach the model", "PreToolUse", keyword="additionalContext"
)
CANNOT_HALT = Limitation("`continue: false` does not end the turn", "PostToolUse", "SessionStart", keyword="stopReason")
NO_PERMISSION_MODE = Limitation("`permission_mode` is always `default`", keyword="permission_mode")
NO_TOOL_USE_ID = Limitation("`tool_use_id` is absent", keyword="tool_use_id")
NO_AGENT_TYPE = Limitation(
    "a tool call does not say which agent made it, so `agent_type` is absent",
    *("PreToolUse", "PostToolUse", "PostToolUseFailure"),
    keyword="agent_type",
    fails_open=True,
)


class HookCapabilities:
    """A client's hook capabilities, which the build needs in addition to the adapter.

    `tools` has Claude Code's names for tools that hooks and agents name differently; with `all_tools`, the adapter's
    names are ignored. `patterns` match a tool whose name varies. `mcp_events` replace a tool event for MCP tools.
    `timeouts` has each event's maximum, in seconds. With `defers_start_context`, SessionStart context is deferred to
    the next prompt.
    """

    def __init__(
        self,
        *limitations: Limitation,
        tools: dict[str, list[str]] | None = None,
        patterns: dict[str, str] | None = None,
        mcp_events: dict[str, str] | None = None,
        timeouts: dict[str, int] | None = None,
        all_tools: bool = False,
        defers_start_context: bool = False,
    ) -> None:
        self.limitations = limitations
        self.tools = tools or {}
        self.patterns = patterns or {}
        self.mcp_events = mcp_events or {}
        self.timeouts = timeouts or {}
        self.all_tools = all_tools
        self.defers_start_context = defers_start_context


def load_protocol_adapter(target: str) -> ProtocolAdapter:
    __import__(f"{__name__}.{target}")
    return sys.modules[f"{__name__}.{target}"]
