"""Antigravity, implemented from its documentation and unverified. Its payloads contain neither event nor prompt."""

from __future__ import annotations

from ..calls import Call, HookResult, Request, join_paragraphs, omit_empty_fields
from . import NO_AGENT_TYPE, NO_PERMISSION_MODE, NO_TOOL_USE_ID, HookCapabilities, Limitation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Json

CAPABILITIES = HookCapabilities(
    Limitation("context given before a tool does not reach the model", "PreToolUse", keyword="additionalContext"),
    Limitation("`transcript_path` is empty", keyword="transcript_path", fails_open=True),
    NO_AGENT_TYPE,
    NO_PERMISSION_MODE,
    NO_TOOL_USE_ID,
    Limitation(
        "a hook has no neutral response, so a call that it allows prompts the user unless already granted",
        "PreToolUse",
    ),
    Limitation(
        "it runs, but receives no result and cannot send feedback to the model", "PostToolUse", "PostToolUseFailure"
    ),
    Limitation(
        "the names of MCP tools in hooks are undocumented, so it does not run for them",
        keyword="mcp__",
        fails_open=True,
    ),
    Limitation("`subagent_type` and `prompt` are absent", keyword="subagent_type", fails_open=True),
    Limitation("`last_assistant_message` is empty", "Stop", keyword="last_assistant_message"),
    Limitation("`systemMessage` is not shown", keyword="systemMessage"),
    tools={"multi_replace_file_content": ["Edit"]},
    # A hook on every tool would prompt the user for each call, and no later event takes context.
    excluded_features=("transcript", "async_hooks"),
    starts_after_compaction=False,
)

_ARGUMENT_RENAMES = {
    "run_command": {"CommandLine": "command"},
    "view_file": {"AbsolutePath": "file_path"},
    "write_to_file": {"TargetFile": "file_path", "CodeContent": "content"},
    "replace_file_content": {
        "TargetFile": "file_path",
        "TargetContent": "old_string",
        "ReplacementContent": "new_string",
    },
    "grep_search": {"Query": "pattern", "SearchPath": "path"},
    "find_by_name": {"Pattern": "pattern", "SearchDirectory": "path"},
    "list_dir": {"DirectoryPath": "path"},
    "read_url_content": {"Url": "url"},
}


def parse_request(request: Request) -> list[Call]:
    payload, event = request.payload, request.event
    project = next(iter(payload.get("workspacePaths") or ()), None)
    request.set_common_fields(project, session_id=payload.get("conversationId"))
    if event == "SessionStart":
        return request.build_calls(event, source="startup")
    if event == "Stop":
        return request.build_calls(
            event, stop_hook_active=request.session.remove_key("continued"), last_assistant_message=""
        )
    name, arguments, error = payload["toolCall"]["name"], payload["toolCall"].get("args") or {}, payload.get("error")
    event = "PostToolUseFailure" if error else event
    if name == "multi_replace_file_content":
        chunks = [{"TargetFile": arguments["TargetFile"], **chunk} for chunk in arguments["ReplacementChunks"]]
        edits = [
            request.build_tool_call(event, "Edit", chunk, _ARGUMENT_RENAMES["replace_file_content"], error)
            for chunk in chunks
        ]
        return [Call(*edit.payloads) for edit in edits]  # A single chunk cannot be rewritten.
    if name == "run_command":
        request.change_directory(arguments.get("Cwd"))
    return [
        request.build_tool_call(
            event, request.translate_tool_name(name), arguments, _ARGUMENT_RENAMES.get(name, {}), error
        )
    ]


def format_response(request: Request, result: HookResult) -> Json:
    if request.event == "PreToolUse":
        # An empty response denies, and `allow` skips the user's prompt. `ask` prompts only if nothing is granted.
        decision = "deny" if result.block_reasons else "force_ask" if result.ask_reasons else "ask"
        return omit_empty_fields(
            decision=decision,
            reason=join_paragraphs(result.block_reasons or result.ask_reasons),
            overwrite=result.updated_input,
        )
    if request.event == "Stop" and result.block_reasons:
        request.session.set_flag("continued")
        return {"decision": "continue", "reason": result.deny_reason}
    if request.event == "SessionStart" and result.context:
        return {"injectSteps": [{"userMessage": join_paragraphs(result.context)}]}
    return {}
