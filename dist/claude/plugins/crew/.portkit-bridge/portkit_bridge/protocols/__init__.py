"""One protocol adapter for each client: it converts payloads to Claude Code's format, and results to responses.

One may also define `restricts_shell(request) -> bool`, for a limit on shell commands that is in no config file. The
bridge then runs no inline shell.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Protocol

    from ..calls import Call, HookResult, Json, Request

    class ProtocolAdapter(Protocol):
        CAPABILITIES: HookCapabilities

        def parse_request(self, request: Request) -> list[Call]: ...

        def format_response(self, request: Request, result: HookResult) -> Json: ...


# For a client that reports a denial like any error of the tool. bridge_client.js has the same text.
DENIAL_PREFIX = "Blocked by a hook: "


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
REPLACES_OUTPUT_BY_ERROR = Limitation(
    "the model receives `updatedToolOutput` as a tool error", "PostToolUse", keyword="updatedToolOutput"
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
    """A client's hook capabilities, which the build needs in addition to the adapter. A keyword replaces a default."""

    # Claude Code's names for tools that hooks and agents name differently. With `all_tools`, the adapter's are ignored.
    tools: Mapping[str, list[str]] = {}
    all_tools = False
    # A regular expression for each tool whose name varies.
    patterns: Mapping[str, str] = {}
    # The event that replaces a tool event for MCP tools.
    mcp_events: Mapping[str, str] = {}
    # For each of Claude Code's events that is visible only as a tool call, the native tool.
    event_tools: Mapping[str, str] = {}
    # Each event's maximum timeout, in seconds.
    timeouts: Mapping[str, int] = {}
    # The environment variables and payload fields by which a script detects the client.
    identifying_names: Sequence[str] = ()
    # The features that would not work, or that have side effects.
    excluded_features: Sequence[str] = ()
    # Whether the client appends a here-document to the registered command.
    appends_here_document = False
    # A shell command that a guard's response is piped to, which sets the exit status.
    guard_filter = ""
    # What the shell tool runs on Windows: `powershell`, `cmd`, `bash`, or `unknown` if the user's settings decide.
    windows_shell = "powershell"
    # Whether SessionStart context is deferred to the next prompt.
    defers_start_context = False
    # Whether SessionStart also follows a compaction, with the source `compact`.
    starts_after_compaction = True
    # The event on which the protocol adapter restores the angle brackets in a prompt's context.
    unescape_event = ""
    takes_pre_tool_context = True
    # If Stop has no message, the event that `read_last_message` depends on.
    last_message_event = ""
    # If the Agent tool returns at once, a pattern for the tool that waits for the subagent.
    subagent_wait_tool = ""

    def __init__(self, *limitations: Limitation, **capabilities: object) -> None:
        self.limitations = limitations
        for name, value in capabilities.items():
            getattr(self, name)  # Rejects a misspelled name.
            setattr(self, name, value)


def load_protocol_adapter(target: str) -> ProtocolAdapter:
    __import__(f"{__name__}.{target}")
    return sys.modules[f"{__name__}.{target}"]
