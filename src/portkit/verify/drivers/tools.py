"""Translates the scripted model's actions to a client's tool calls."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from portkit.verify.actions import Call, Delegate, LoadSkill, Read, Shell, Write
from portkit.verify.script import ScriptedToolCall


class ToolTable(Struct, frozen=True, kw_only=True):
    """The name of the tool for each action, the keys of its arguments, and any constant arguments (`_options`).

    A driver translates an action itself if its tool has another shape.
    """

    shell: str
    write: str
    read: str
    skill: str = ""
    agent: str = ""
    path_key: str = "path"
    skill_key: str = "skill"
    agent_key: str = "subagent_type"
    shell_options: Mapping[str, Any] = frozendict()
    agent_options: Mapping[str, Any] = frozendict(description="Verify")

    def translate_call(self, tool_call: ScriptedToolCall) -> Call:
        match action := tool_call.action:
            case Shell():
                return Call(self.shell, {"command": action.command, **self.shell_options})
            case Write():
                return Call(self.write, {self.path_key: action.path, "content": action.content})
            case Read():
                return Call(self.read, {self.path_key: action.path})
            case LoadSkill():
                return Call(self.skill, {self.skill_key: action.name})
            case Delegate():
                return Call(self.agent, {self.agent_key: action.agent, "prompt": tool_call.task, **self.agent_options})
        return action
