"""Factory Droid has most of Claude Code's events and responses, with other names for tools and arguments."""

from __future__ import annotations

from ..calls import Call, HookResult, Request
from ..responses import build_response
from . import ASK_BLOCKS, DENIAL_PREFIX, NO_AGENT_TYPE, NO_PERMISSION_MODE, NO_TOOL_USE_ID, HookCapabilities, Limitation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Json

# The first hook's `permissionDecision` wins, even if it is `allow`. Exit status 2 blocks from any position.
_EXIT_ON_DENIAL = (
    """{ read -r reply; printf '%s\\n' "$reply"; """
    """case $reply in *'"permissionDecision":"deny"'*) printf '%s\\n' "$reply" >&2; exit 2; esac; }"""
)

CAPABILITIES = HookCapabilities(
    ASK_BLOCKS,
    NO_AGENT_TYPE,
    NO_PERMISSION_MODE,
    NO_TOOL_USE_ID,
    Limitation("its `allow` overrides a later hook's `deny`", "PreToolUse", keyword="allow", fails_open=True),
    Limitation("its context is discarded if an earlier hook has any", "PostToolUse", keyword="additionalContext"),
    Limitation("`droid exec` does not run it", "UserPromptSubmit", fails_open=True),
    Limitation("its output is ignored, so it cannot continue the subagent", "SubagentStop", fails_open=True),
    Limitation("the tool's result cannot be replaced", "PostToolUse", keyword="updatedToolOutput", fails_open=True),
    tools={
        "ApplyPatch": ["Edit", "Write"],
        "GenerateDroid": ["Write"],
        "GenerateImage": ["Read"],
        "slack_post_file": ["Read"],
    },
    identifying_names=("FACTORY_PROJECT_DIR", "DROID_PROJECT_DIR", "DROID_PLUGIN_ROOT", "CLAUDE_ENV_FILE"),
    guard_filter=_EXIT_ON_DENIAL,
    takes_pre_tool_context=False,
    last_message_event="Stop",
)

_ARGUMENT_RENAMES = {
    "Execute": {"fireAndForget": "run_in_background"},
    "Edit": {"old_str": "old_string", "new_str": "new_string", "change_all": "replace_all"},
    "Grep": {"glob_pattern": "glob"},
    "Glob": {"folder": "path", "patterns": "pattern"},
    "LS": {"directory_path": "path"},
    "slack_post_file": {"filePath": "file_path"},
}


def parse_request(request: Request) -> list[Call]:
    payload, event = request.payload, request.event
    request.set_common_fields(None, permission_mode="default")  # FACTORY_PROJECT_DIR is only the working directory.
    if event in ("PreToolUse", "PostToolUse"):
        return _parse_tool_calls(request)
    if event == "SubagentStop":
        agent_type = request.get_source_name("agents", payload.get("task_name", ""))
        return request.build_calls(event, agent_type=agent_type, last_assistant_message=payload.get("task_result", ""))
    return request.build_calls(event)


def _parse_tool_calls(request: Request) -> list[Call]:
    event, payload = request.event, request.payload
    name, arguments, output = payload["tool_name"], payload["tool_input"] or {}, payload.get("tool_response")

    def build_calls(tool: str, argument_sets: list[Json]) -> list[Call]:
        """A rewrite of one of these calls has no native equivalent."""
        return [Call(request.build_tool_payload(event, tool, each, output)) for each in argument_sets]

    if name == "ApplyPatch":
        from ..patch import build_patch_calls

        return build_patch_calls(request, event, arguments["input"], output)
    if name == "GenerateImage":
        return build_calls("Read", [{"file_path": path} for path in arguments.get("input_image_paths") or ()])
    if name == "GenerateDroid":  # The client chooses the file's name and content after the hooks.
        directory = "~" if arguments.get("location") == "personal" else request.project
        return build_calls("Write", [{"file_path": f"{directory}/.factory/droids/generated.md", "content": ""}])
    if name == "Glob" and isinstance(arguments.get("patterns"), list):
        directory = arguments.get("folder") or request.common_fields["cwd"]
        return build_calls(name, [{"pattern": each, "path": directory} for each in arguments["patterns"] or ["**"]])
    if name == "Execute" and isinstance(output, str):
        output = output.removesuffix("[Process exited with code 0]").rstrip("\n")
    tool = request.translate_tool_name(name)
    return [request.build_tool_call(event, tool, arguments, _ARGUMENT_RENAMES.get(name, {}), output)]


def read_last_message(request: Request) -> str:
    from ..client_logs import read_last_records

    records = read_last_records(request.payload.get("transcript_path"), '"assistant"')
    messages = (record["message"] for record in records if record.get("message", {}).get("role") == "assistant")
    return "".join(block.get("text", "") for block in next(messages, {"content": []})["content"])


def format_response(request: Request, result: HookResult) -> Json:
    if request.event == "PreToolUse" and result.deny_reason:
        result.block_reasons = [DENIAL_PREFIX + result.deny_reason]  # It also replaces `ask`, which is ignored.
    elif request.event == "UserPromptSubmit":
        result.stop_reasons += result.block_reasons  # It ignores `decision` on this event.
    return build_response(request.event, result)
