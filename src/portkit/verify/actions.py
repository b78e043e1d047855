"""The client-independent actions of the scripted model. A relative path is relative to the project."""

from typing import Any

from msgspec import Struct


class Shell(Struct, frozen=True):
    """`creates` is the path of a file whose existence is checked after the command."""

    command: str
    creates: str = ""


class Write(Struct, frozen=True):
    path: str
    content: str = "Written by portkit verify.\n"


class Read(Struct, frozen=True):
    """If `path` is in the project and does not exist, it is created first."""

    path: str


class Delegate(Struct, frozen=True):
    """Start the subagent whose name in the client is `agent`, with `task` in its prompt. It performs `actions`."""

    agent: str
    actions: tuple[Action, ...] = ()
    task: str = ""


class LoadSkill(Struct, frozen=True):
    """Load the skill that the client lists as `name`. A client without a tool for that reads the file at `path`."""

    name: str
    path: str = ""


class Call(Struct, frozen=True):
    """A tool call with the client's native tool name and arguments."""

    tool: str
    arguments: Any


Action = Shell | Write | Read | Delegate | LoadSkill | Call
