"""Codex's protocol is close to Claude Code's, but it edits by patch, reads by shell and validates responses."""

from __future__ import annotations

from ..calls import (
    Call,
    HookResult,
    Request,
    classify_exit_status,
    join_paragraphs,
    list_runnable_hooks,
    omit_empty_fields,
)
from ..json_codec import parse_json
from ..matching import matches_name
from . import ASK_BLOCKS, REPLACES_OUTPUT_BY_ERROR, HookCapabilities, Limitation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Json

CAPABILITIES = HookCapabilities(
    ASK_BLOCKS,
    Limitation(
        "files are read through the shell, so it sees a Read only where a command such as cat names the file",
        "PreToolUse",
        "PostToolUse",
        tool="Read",
        fails_open=True,
    ),
    REPLACES_OUTPUT_BY_ERROR,
    Limitation("it runs only for a shell command that fails, not for other tools", "PostToolUseFailure"),
    Limitation(
        "it runs after the subagent has ended, and cannot replace its result",
        "PostToolUse",
        tool="Agent",
        keyword="updatedToolOutput",
        fails_open=True,
    ),
    Limitation(
        "a patch cannot be rewritten, so the model is told to repeat it with `updatedInput`",
        "PreToolUse",
        tool="Edit",
        keyword="updatedInput",
    ),
    tools={"Bash": ["Bash", "Read"], "view_image": ["Read"]},
    patterns={"spawn_agent": ".*spawn_agent"},
    timeouts={"SessionEnd": 3},
    subagent_wait_tool=".*wait_agent",
)

_LOG_TIMEOUT_SECONDS = 0.1

_READER_PROGRAMS = (
    "awk",
    "bat",
    "cat",
    "cut",
    "grep",
    "head",
    "less",
    "more",
    "nl",
    "rg",
    "sed",
    "sort",
    "tac",
    "tail",
)

# The programs that take commands from a terminal.
_INTERPRETERS = frozenset(
    """sh bash dash zsh ksh fish SHELL pwsh powershell cmd python python3 ipython node irb psql mysql sqlite3
    ssh su sudo docker podman kubectl tmux screen""".split()  # noqa: SIM905
)
_WORD_SEPARATORS = str.maketrans("/\\.;&|(){}$\"'", " " * 13)


def parse_request(request: Request) -> list[Call]:
    payload, event = request.payload, request.event
    request.set_common_fields(None)  # Codex does not set CLAUDE_PROJECT_DIR, so any value is another client's
    if event == "SubagentStop":
        return [_parse_subagent_stop(request)]
    if "tool_name" not in payload and event != "PreToolUse":
        return request.build_calls(event)
    name, arguments, output = payload["tool_name"], payload["tool_input"] or {}, payload.get("tool_response")
    if name == "apply_patch":
        from ..patch import build_patch_calls

        return build_patch_calls(request, event, arguments["command"], output)
    if name.endswith("spawn_agent") and not name.startswith("mcp__"):
        return [_parse_spawn_call(request, arguments, output)]
    if name == "Bash" and event == "PostToolUse":
        event, output = classify_exit_status(_read_exit_status(payload), output)
    renames = {"path": "file_path"} if name == "view_image" else {}
    call = request.build_tool_call(event, request.translate_tool_name(name), arguments, renames, output)
    matchers = (hook["matcher"] for hook in list_runnable_hooks(request.config) if hook["event"] == event)
    if name != "Bash" or not any(matches_name(matcher, "Read") for matcher in matchers):
        return [call]
    from ..file_arguments import list_file_arguments

    command = arguments["command"]
    if request.shell != "bash":
        from ..powershell import translate_script

        command = translate_script(command)
    paths = list_file_arguments(command, request.common_fields["cwd"], _is_reader)
    return [
        call,
        *(Call(request.build_tool_payload(event, "Read", {"file_path": path}, output), parent=call) for path in paths),
    ]


def _parse_spawn_call(request: Request, arguments: Json, output: object) -> Call:
    arguments = {**arguments, "agent_type": arguments.get("agent_type") or "default"}
    renames = {"agent_type": "subagent_type", "message": "prompt"}
    call = request.build_tool_call(request.event, "Agent", arguments, renames, output)
    if isinstance(output, str) and output.startswith("{"):
        task = parse_json(output)
        call.task_id = task.get("task_name") or task.get("agent_id") or ""
    return call


def _parse_subagent_stop(request: Request) -> Call:
    from ..client_logs import read_first_record

    [call] = request.build_calls("SubagentStop")
    metadata = read_first_record(request.payload.get("agent_transcript_path"), "session_meta").get("payload", {})
    call.task_id = metadata.get("agent_path") or request.payload.get("agent_id", "")
    return call


def _read_exit_status(payload: Json) -> int | None:
    """The payload is the same for a command that failed, but the session's log has its exit code."""
    path, tool_use_id = payload.get("transcript_path"), payload.get("tool_use_id")
    if not path or not tool_use_id:
        return None
    from ..client_logs import poll_value, read_last_records

    def find_item() -> Json | None:
        items = (record.get("payload", {}).get("item", {}) for record in read_last_records(path, tool_use_id))
        return next((item for item in items if item.get("id") == tool_use_id and "exit_code" in item), None)

    return (poll_value(find_item, _LOG_TIMEOUT_SECONDS) or {}).get("exit_code")


def restricts_shell(request: Request) -> bool:
    """Whether this turn's sandbox is read-only."""
    from ..client_logs import read_last_records

    records = read_last_records(request.payload.get("transcript_path"), '"turn_context"')
    context: Json = next((record["payload"] for record in records if record.get("type") == "turn_context"), {})
    return bool(context.get("sandbox_policy", {}).get("type") == "read-only")


def _is_reader(argv: list[str]) -> bool:
    from ..scopes import WRAPPER_PROGRAMS

    programs = [word.rpartition("/")[2] for word in argv]
    return any(
        program in _READER_PROGRAMS for program in (programs if programs[0] in WRAPPER_PROGRAMS else programs[:1])
    )


def _check_terminal(request: Request) -> str:
    """Return the reason to deny a shell call, in a bundle, which cannot disable `write_stdin` by a setting."""
    if "write_stdin" not in request.config.get("unhooked_tools", ()) or request.payload.get("tool_name") != "Bash":
        return ""
    if _INTERPRETERS.isdisjoint(request.payload["tool_input"]["command"].translate(_WORD_SEPARATORS).split()):
        return ""
    from .codex_terminals import get_deny_reason

    return get_deny_reason(request)


def format_response(request: Request, result: HookResult) -> Json:
    event, deny_reason = request.event, result.deny_reason
    response, specific = omit_empty_fields(systemMessage=join_paragraphs(result.notices)), {}
    if event == "PreToolUse":
        specific = omit_empty_fields(additionalContext=join_paragraphs(result.context))
        if deny_reason := deny_reason or _check_terminal(request):
            specific.update(permissionDecision="deny", permissionDecisionReason=deny_reason)
        elif result.updated_input is not None:
            specific.update(permissionDecision="allow", updatedInput=result.updated_input)
    elif event == "PermissionRequest":
        decision = {"behavior": "deny", "message": deny_reason} if deny_reason else {"behavior": "allow"}
        specific = {"decision": decision} if deny_reason or result.is_allowed else {}
    elif event == "PostToolUse" and result.updated_output is not None:
        response.update(decision="block", reason=result.output_replacement)
    elif event == "PostToolUse":
        specific = omit_empty_fields(additionalContext=result.feedback)  # A block would replace the tool's result.
    elif deny_reason:
        response.update(decision="block", reason=deny_reason)
    elif event in ("SessionStart", "SubagentStart", "UserPromptSubmit"):
        specific = omit_empty_fields(additionalContext=join_paragraphs(result.context + result.subagent_context))
    if result.stop_reasons:
        response.update({"continue": False, "stopReason": join_paragraphs(result.stop_reasons)})
    return {**response, "hookSpecificOutput": {"hookEventName": event, **specific}} if specific else response
