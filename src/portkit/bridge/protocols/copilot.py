"""Copilot CLI uses Claude Code's names for events and tools, but different arguments and responses."""

from __future__ import annotations

import os

from ..calls import Call, HookResult, Request, classify_exit_status, join_paragraphs, omit_empty_fields
from . import CANNOT_HALT, NO_PERMISSION_MODE, NO_TOOL_USE_ID, HookCapabilities, Limitation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Json

CAPABILITIES = HookCapabilities(
    CANNOT_HALT,
    NO_PERMISSION_MODE,
    NO_TOOL_USE_ID,
    Limitation("`last_assistant_message` is empty", "Stop", keyword="last_assistant_message"),
    tools={
        **{name: [name] for name in ("Bash", "Read", "Write", "Grep", "Glob", "Agent", "WebFetch", "WebSearch")},
        "Edit": ["Edit", "Write"],  # Some models write by patch, which is an Edit.
        "skill": ["Skill"],
    },
    all_tools=True,
)

_ARGUMENT_RENAMES = {
    "Read": {"path": "file_path"},
    "Write": {"path": "file_path", "file_text": "content"},
    "Edit": {"path": "file_path", "old_str": "old_string", "new_str": "new_string"},
    "Grep": {"paths": "path"},
    "Glob": {"paths": "path"},
    "Agent": {"agent_type": "subagent_type"},
}


def parse_request(request: Request) -> list[Call]:
    payload, event = request.payload, request.event
    session = payload.get("parent_agent_id") or payload.get("sessionId")
    request.set_common_fields(os.environ.get("CLAUDE_PROJECT_DIR") or payload.get("cwd"), session_id=session)
    if event in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        return _parse_tool_calls(request)
    if event in ("UserPromptSubmit", "Stop") and "agent_id" in payload:
        return []  # In Claude Code, only the main agent has these events.
    if event == "UserPromptSubmit":
        payload["typed_prompt"] = _recover_typed_prompt(payload["prompt"])
    if event == "SessionStart" and payload.get("source") == "new":
        return request.build_calls(event, source="startup")
    return request.build_calls(event, last_assistant_message="") if event == "Stop" else request.build_calls(event)


def _recover_typed_prompt(prompt: str) -> str | None:
    if not prompt.startswith("The user explicitly invoked"):
        return None
    import re

    from ..invocations import extract_arguments

    match = re.match(r'(?s)The user explicitly invoked the "/(\S+)" \w+\.(.*)\n</skill-context>', prompt)
    return f"/{match[1]} {extract_arguments(match[2])}" if match else None


def _split_exit_status(output: str) -> tuple[int, str]:
    """The output of a finished command ends with a line such as `<shellId: 0 completed with exit code 3>`."""
    text, _, trailer = output.rpartition("<")
    _, found, status = trailer.removesuffix(">").rpartition(" exit code ")
    if found and trailer.endswith(">") and status.isdecimal():
        return int(status), text.removesuffix("\n")
    return 0, output


def _parse_tool_calls(request: Request) -> list[Call]:
    payload, event = request.payload, request.event
    name, arguments = payload["tool_name"], payload["tool_input"] or {}
    output = payload.get("error") or payload.get("tool_result", {}).get("text_result_for_llm")
    if name == "Edit" and isinstance(arguments, str):
        from ..patch import build_patch_calls

        return build_patch_calls(request, event, arguments, output)
    if name == "Bash" and event == "PostToolUse":
        event, output = classify_exit_status(*_split_exit_status(output or ""))
    return [
        request.build_tool_call(
            event, request.translate_tool_name(name), arguments, _ARGUMENT_RENAMES.get(name, {}), output
        )
    ]


def format_response(request: Request, result: HookResult) -> Json:
    event, context = request.event, join_paragraphs(result.context + result.subagent_context)
    response = omit_empty_fields(systemMessage=join_paragraphs(result.notices))
    if event == "PreToolUse":
        specific = omit_empty_fields(
            **result.permission_fields, updatedInput=result.updated_input, additionalContext=context
        )
        return {**response, "hookSpecificOutput": {"hookEventName": event, **specific}} if specific else response
    if event in ("PostToolUse", "PostToolUseFailure"):  # A block would replace the tool's result.
        return omit_empty_fields(**response, additionalContext=join_paragraphs([result.feedback, *result.stop_reasons]))
    if not result.block_reasons:
        return omit_empty_fields(**response, additionalContext=context)
    return {**response, "decision": "block", "reason": result.deny_reason}
