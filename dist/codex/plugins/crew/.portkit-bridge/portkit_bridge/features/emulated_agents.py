"""Runs a bundle's agents as generic subagents, in a client whose plugins cannot register any.

The session context lists the agents. The model selects one by the name of the subagent's task, because that is the only
argument that the client both offers and records in the subagent's session log. This feature runs first, so that tool
restrictions and hooks see the agent's name.
"""

from __future__ import annotations

import os
import re

from ..calls import HookResult
from ..client_logs import poll_value, read_first_record
from ..json_codec import parse_json
from ..restrictions import is_tool_granted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Call, Json, Request

_GENERIC_AGENT = "default"
_LOG_TIMEOUT_SECONDS = 2
_MAX_DESCRIPTION_LENGTH = 1000
_INSTRUCTIONS = (
    "The plugin {plugin} has the agents below. To delegate to one, call `spawn_agent` without `agent_type`, and with a "
    "`task_name` that is the agent's id, two underscores and a unique label, such as `{example}__1`. The subagent then "
    "receives that agent's instructions and tool restrictions, so `message` needs only the task."
)
# A top-level string as the build writes it. Its escapes are those of JSON, and `\e`.
_TOML_STRING = r'(?s)(\w+) = (?:"""((?:[^"\\]|\\.|"(?!""(?!")))*)"""|"((?:[^"\\]|\\.)*)")\r?\n'


def prepare_calls(request: Request, calls: list[Call]) -> list[Call]:
    agents = request.get_settings(__name__)
    caller = _find_calling_task(request, agents)
    if caller:
        request.common_fields["agent_type"] = agents[caller]["name"]
    for payload in (payload for call in calls for payload in call.payloads):
        if caller:
            payload["agent_type"] = agents[caller]["name"]
        if payload.get("tool_name") == "Agent":
            arguments = payload["tool_input"]
            if task := _match_task(arguments.get("task_name", ""), agents):
                arguments["subagent_type"] = agents[task]["name"]
    return calls


def check_call(request: Request, call: Call) -> HookResult | None:
    """Without a session log, the subagent could not be identified, and would run without its restrictions."""
    has_log = bool(request.payload.get("transcript_path"))
    if not has_log and _is_spawn(call) and _find_requested_task(request, call.payload["tool_input"]):
        return HookResult(f"The agents of the plugin {request.config['plugin']} need a session that keeps a log.")
    return None


def finish_call(request: Request, call: Call, result: HookResult) -> None:
    if call.event == "SessionStart":
        result.context.append(_format_listing(request))
    elif call.event == "SubagentStart":
        result.subagent_context[:0] = _build_subagent_context(request, call.payload["agent_type"])
    elif _is_spawn(call):
        arguments = result.updated_input or call.payload["tool_input"]
        if task := _find_requested_task(request, arguments):
            result.updated_input = _build_spawn_arguments(request, task, {**call.payload["tool_input"], **arguments})


def _is_spawn(call: Call) -> bool:
    return call.event == "PreToolUse" and call.payload["tool_name"] == "Agent"


def _match_task(task_name: str, agents: Json) -> str | None:
    """Return the longest id that `task_name` starts with."""
    return max((task for task in agents if f"{task_name}_".startswith(f"{task}_")), key=len, default=None)


def _find_task(agent_name: str, agents: Json) -> str | None:
    return next((task for task, agent in agents.items() if agent["name"] == agent_name), None)


def _find_requested_task(request: Request, arguments: Json) -> str | None:
    """Any other `agent_type` than `PLUGIN:NAME` may be an agent that the client has registered, and is left alone."""
    agents, native_arguments = request.get_settings(__name__), request.payload["tool_input"]
    native_type = native_arguments.get("agent_type") or _GENERIC_AGENT
    is_selected = native_type == _GENERIC_AGENT or native_type.startswith(request.config["plugin"] + ":")
    if is_selected or _match_task(native_arguments.get("task_name", ""), agents):
        return _find_task(arguments.get("subagent_type", ""), agents)
    return None


def _find_calling_task(request: Request, agents: Json) -> str | None:
    payload = request.payload
    path = payload.get("agent_transcript_path") or payload.get("transcript_path")
    if payload.get("agent_type") != _GENERIC_AGENT or not path:
        return None
    record = poll_value(lambda: read_first_record(path, "session_meta") or None, _LOG_TIMEOUT_SECONDS)
    if record is None:
        raise OSError(f"the subagent's session log {path} has no metadata")
    return _match_task((record["payload"].get("agent_path") or "").rpartition("/")[2], agents)


def _build_spawn_arguments(request: Request, task: str, arguments: Json) -> Json:
    """As in Claude Code, the agent starts without the caller's history."""
    agents, task_name = request.get_settings(__name__), arguments.get("task_name", "")
    fields = _read_agent(request, task)
    defaults = {"model": fields.get("model"), "reasoning_effort": fields.get("model_reasoning_effort")}
    return {
        **{key: value for key, value in defaults.items() if value},
        **arguments,
        "subagent_type": _GENERIC_AGENT,
        "task_name": task_name if _match_task(task_name, agents) == task else f"{task}__{task_name}",
        "fork_turns": "none",
    }


def _build_subagent_context(request: Request, agent_name: str) -> list[str]:
    texts = []
    if task := _find_task(agent_name, request.get_settings(__name__)):
        texts.append(f"You are the agent {agent_name}. Its plugin is installed in {request.plugin_root}.")
        texts.append(_read_agent(request, task)["developer_instructions"])
    restrictions = request.config["limits"].get(agent_name)
    if restrictions is None or is_tool_granted(restrictions, "Agent"):
        texts.append(_format_listing(request))
    elif "Agent" in restrictions["scopes"]:
        texts.append(_format_listing(request, restrictions["scopes"]["Agent"]))
    return texts


def _format_listing(request: Request, allowed_names: list[str] | None = None) -> str:
    lines = {}
    for task, agent in request.get_settings(__name__).items():
        if allowed_names is None or agent["name"] in allowed_names:
            description = " ".join(_read_agent(request, task)["description"].split())
            lines[task] = f"- {task} ({agent['name']}): {description[:_MAX_DESCRIPTION_LENGTH]}"
    if not lines:
        return ""
    heading = _INSTRUCTIONS.format(plugin=request.config["plugin"], example=next(iter(lines)))
    return "\n".join([heading, *lines.values()])


def _read_agent(request: Request, task: str) -> dict[str, str]:
    """Return the strings of the agent's TOML file. Python 3.9 has no TOML parser."""
    with open(os.path.join(request.plugin_root, request.get_settings(__name__)[task]["path"]), "rb") as file:
        matches = re.findall(_TOML_STRING, file.read().decode())
    return {key: re.sub(r"\\(?:u.{4}|.)", _decode_escape, block or line) for key, block, line in reversed(matches)}


def _decode_escape(match: re.Match[str]) -> str:
    return "\x1b" if match[0] == "\\e" else str(parse_json(f'"{match[0]}"'))
