"""Delivers a plugin's rules as context, in a client whose plugins cannot contain rules."""

from __future__ import annotations

from .calls import HookResult, substitute_variables
from .matching import matches_path_glob

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .calls import Json, Request

FILE_ACCESS_TOOLS = ("Read", "Write", "Edit", "NotebookEdit", "Bash")


def deliver_rules(request: Request, chunk_index: int, payload: Json) -> HookResult:
    """Return the always-on rules at a start event, and a scoped rule at the first access to a matching file."""
    result, event = HookResult(), payload["hook_event_name"]
    config, variables = request.config, request.variables
    rules = {str(index): rule for index, rule in enumerate(config["rules"]) if rule["part"] == chunk_index}
    scoped_rules = {index: rule for index, rule in rules.items() if rule["paths"]}
    agent_key = "rules", payload.get("agent_id", "")
    if event in ("SessionStart", "SubagentStart"):
        context = result.context if event == "SessionStart" else result.subagent_context
        context += [substitute_variables(rule["text"], variables) for rule in rules.values() if not rule["paths"]]
    if event == "SessionStart" and payload.get("source") in ("clear", "compact"):
        for index in scoped_rules:
            request.session.remove_key(*agent_key, index)
    if scoped_rules and event == "PostToolUse":
        paths, project = _list_accessed_files(payload), variables["CLAUDE_PROJECT_DIR"]
        for index, rule in scoped_rules.items():
            is_matched = any(matches_path_glob(glob, path, project) for glob in rule["paths"] for path in paths)
            if is_matched and _mark_delivered(request, *agent_key, index):
                result.context.append(substitute_variables(rule["text"], variables))
    return result


def _mark_delivered(request: Request, *key: str) -> bool:
    """Return whether the rule is new to the agent. If the cache is not writable, it always is."""
    try:
        return request.session.set_flag(*key)
    except OSError:
        return True


def _list_accessed_files(payload: Json) -> list[str]:
    tool, arguments = payload["tool_name"], payload["tool_input"]
    if tool == "Bash":
        from .file_arguments import list_file_arguments

        return list_file_arguments(arguments.get("command", ""), payload["cwd"])
    path = arguments.get("file_path") or arguments.get("notebook_path")
    return [path] if path and tool in FILE_ACCESS_TOOLS else []
