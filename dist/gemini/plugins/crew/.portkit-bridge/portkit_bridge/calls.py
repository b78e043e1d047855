"""What dialects share: the client's request, its calls in Claude Code's form, and the verdict."""

from __future__ import annotations

import os

from . import storage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Json = dict[str, Any]

_LARGEST_QUOTED_FILE = 1_000_000


class Call:
    """One thing that hooks are asked about. Each hook is shown the first of `forms` that it matches.

    A call that is `part_of` another is not shown to a hook that sees the other. `restore` turns a rewritten
    `tool_input` back into the client's arguments, where that can be done.
    """

    def __init__(self, *forms: Json, part_of: Call | None = None, restore: Callable[[Json], Json] | None = None):
        self.forms = forms
        self.payload = forms[0]
        self.event: str = self.payload["hook_event_name"]
        self.part_of = part_of
        self.restore = restore


class Verdict:
    """The sum of the hooks' answers.

    `blocks` are the reasons to refuse a call or a prompt, to object to a result, or to keep a turn going; `asks` those
    to ask the user; `halts` those to end the turn. `context` is for the model, `briefing` for a subagent that is
    starting, and `notices` for the user. `arguments` replace the call's own.
    """

    def __init__(self, *blocks: str) -> None:
        self.blocks = list(blocks)
        self.asks: list[str] = []
        self.halts: list[str] = []
        self.context: list[str] = []
        self.briefing: list[str] = []
        self.notices: list[str] = []
        self.arguments: Json | None = None
        self.allowed = False

    def add(self, other: Verdict) -> None:
        for name in ("blocks", "asks", "halts", "context", "briefing", "notices"):
            getattr(self, name).extend(getattr(other, name))
        self.arguments = self.arguments if other.arguments is None else other.arguments
        self.allowed = self.allowed or other.allowed

    @property
    def refusal(self) -> str:
        """Why to refuse, in a client that cannot ask the user; empty if there is no reason."""
        unasked = [
            f"{reason} (This needs the user's approval, which a hook cannot ask for here.)" for reason in self.asks
        ]
        return joined(self.blocks or unasked)

    @property
    def feedback(self) -> str:
        """All that the model should be told after a tool has run."""
        return joined(self.blocks + self.context)

    def briefed(self, arguments: Json | None) -> Json | None:
        """The call's new arguments, with the briefing after the subagent's prompt; None if they are unchanged."""
        if not self.briefing:
            return self.arguments
        arguments = self.arguments or arguments or {}
        return {**arguments, "prompt": joined([arguments.get("prompt", ""), *self.briefing])}


class Request:
    """One start of the bridge. `event` and `payload` are the client's; `shared` is what its calls have in common."""

    def __init__(self, config: Json, event: str, payload: Json) -> None:
        self.config = config
        self.event = event
        self.payload = payload
        self.project = ""
        self.shared: Json = {}

    @property
    def claude_event(self) -> str:
        return str(next(claude for claude, own in self.config["events"].items() if own == self.event))

    def begin(self, project: str | None, **fields: Any) -> None:
        """Take the fields that clients spell as Claude Code does, with `fields` for the others."""
        self.project = project or _nearest_project(os.getcwd())
        defaults = {"session_id": "", "transcript_path": "", "cwd": self.project, "permission_mode": "default"}
        given = {key: value for key, value in (*self.payload.items(), *fields.items()) if value is not None}
        self.shared = {**defaults, **given}
        self.shared["cwd"] = os.path.normpath(os.path.join(self.project, self.shared["cwd"]))
        if "agent_type" in self.shared:
            self.shared["agent_type"] = self.source_name("agents", self.shared["agent_type"])

    def enter(self, folder: str | None) -> None:
        """Move to the folder that a command names as its own."""
        self.shared["cwd"] = os.path.normpath(os.path.join(self.shared["cwd"], folder or ""))

    def fitted(self, context: str) -> str:
        """Context past the client's limit goes to a file and arrives as a preview, as in Claude Code."""
        limit = self.config["context_limit"]
        if not limit or text_length(context) <= limit:
            return context
        path = storage.keep_text(context)
        return f"{context[: limit // 4]}\n\n[The text goes on. Read all of it in {path}]"

    def source_name(self, kind: str, name: str) -> str:
        """What the author's scripts call one of the client's `agents` or `skills`."""
        return str(self.config[kind].get(name.removeprefix(self.config["plugin"] + ":"), name))

    def form(self, event: str, **fields: Any) -> Json:
        return {**self.shared, "hook_event_name": event, **fields}

    def call(self, event: str, **fields: Any) -> list[Call]:
        return [Call(self.form(event, **fields))]

    def tool_name(self, name: str) -> str:
        """Claude Code's name for one of the client's tools. An unknown tool keeps its name."""
        if name in self.config["tools"]:
            return str(self.config["tools"][name][0])
        start, has_server, separator = self.config["mcp_tool"].replace("{tool}", "").partition("{server}")
        if not has_server or not name.startswith(start):
            return name
        rest = name[len(start) :]
        # The separator may also occur inside a name, so the servers that the plugin knows are tried first.
        for server in sorted(self.config["servers"], key=len, reverse=True):
            if _plain(rest).startswith(_plain(server + separator)):
                return self.server_tool(server, rest[len(server + separator) :])
        server, found, tool = rest.partition(separator)
        return self.server_tool(server, tool) if found else name

    def server_tool(self, server: str, tool: str) -> str:
        """Claude Code's name for a tool of the MCP server that the client calls `server`."""
        name = f"mcp__{self.config['servers'].get(server, [server])[0]}__{tool}"
        return next((known for known in self.config["mcp_tools"] if _plain(known) == _plain(name)), name)

    def tool_form(self, event: str, tool: str, arguments: Json, output: Any = None) -> Json:
        """A tool event's payload. `output` is what the client has of the result, or of the error."""
        if not tool.startswith("mcp__") and isinstance(arguments.get("file_path"), str):
            path = os.path.join(self.shared["cwd"], os.path.expanduser(arguments["file_path"]))
            arguments = {**arguments, "file_path": os.path.normpath(path)}
        if tool == "Edit":
            arguments = {"old_string": "", "new_string": "", "replace_all": False, **arguments}
        form = self.form(event, tool_name=tool, tool_input=arguments)
        if event == "PostToolUseFailure":
            form.update(error=str(output or "The tool failed"), is_interrupt=False)
        elif event == "PostToolUse":
            form["tool_response"] = _response(tool, arguments, output)
        return form

    def tool_call(self, event: str, tool: str, arguments: Json, renames: dict[str, str], output: Any = None) -> Call:
        """A call whose arguments differ from Claude Code's only by `renames`, from the client's key to Claude's."""
        renamed = {renames.get(key, key): value for key, value in arguments.items()}
        kind, key = {"Agent": ("agents", "subagent_type"), "Skill": ("skills", "skill")}.get(tool, ("", ""))
        named = renamed.get(key)
        if kind and named:
            renamed[key] = self.source_name(kind, named)

        def restore(rewritten: Json) -> Json:
            if kind and key in rewritten:
                names = {source: own for own, source in self.config[kind].items()}
                names[renamed.get(key)] = named
                rewritten = {**rewritten, key: names.get(rewritten[key], rewritten[key])}
            own_keys = {claude: own for own, claude in renames.items()}
            # The client may require arguments that Claude Code lacks, which a script has no reason to keep.
            kept = {} if tool.startswith("mcp__") else arguments
            return {**kept, **{own_keys.get(name, name): value for name, value in rewritten.items()}}

        return Call(*(self.tool_form(event, name, renamed, output) for name in self.spellings(tool)), restore=restore)

    def spellings(self, tool: str) -> list[str]:
        """Claude Code names a plugin's MCP tool in one way inside a plugin, and in another when installed loose."""
        for names in self.config["servers"].values():
            if tool.startswith(f"mcp__{names[0]}__"):
                return [tool.replace(f"mcp__{names[0]}__", f"mcp__{name}__", 1) for name in names]
        return [tool]

    def subagent_calls(self, call: Call, output: Any) -> list[Call]:
        """The start or end of a subagent, for a client that shows it only as a call of its Agent tool."""
        if call.payload["tool_name"] != "Agent":
            return []
        agent = call.payload["tool_input"].get("subagent_type", "")
        if call.event == "PreToolUse":
            return self.call("SubagentStart", agent_type=agent)
        return self.call("SubagentStop", agent_type=agent, stop_hook_active=False, last_assistant_message=output or "")

    def replacement(self, event: str, path: str, content: str, output: Any = None) -> list[Json]:
        """The forms of a change that may be a Write or an Edit, such as a deletion: hooks on either must see it."""
        write = self.tool_form(event, "Write", {"file_path": path, "content": content}, output)
        before = file_text(write["tool_input"]["file_path"]) if event == "PreToolUse" else ""
        edit = {"file_path": path, "old_string": before, "new_string": content}
        return [write, self.tool_form(event, "Edit", edit, output)]


def joined(texts: list[str]) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, texts)))


def outcome(status: int | None, output: Any) -> tuple[str, Any]:
    """The event and the result that Claude Code gives after a tool, which for a command depend on its exit status."""
    return ("PostToolUseFailure", f"Exit code {status}\n{output}".strip()) if status else ("PostToolUse", output)


def filled(text: str, variables: dict[str, str]) -> str:
    for name, value in variables.items():
        text = text.replace("${" + name + "}", value)
    return text


def text_length(text: str) -> int:
    """As JavaScript counts, in which clients state their limits."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def compact(**fields: Any) -> Json:
    """The fields that have something to say."""
    return {key: value for key, value in fields.items() if value not in (None, "", {}, [])}


def file_text(path: str) -> str:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    with open(path, encoding="utf-8", errors="replace", newline="") as file:
        return file.read(_LARGEST_QUOTED_FILE)


def _plain(name: str) -> str:
    """Clients differ in which punctuation they keep in a tool's name."""
    return "".join(char if char.isalnum() else "_" for char in name)


def _response(tool: str, arguments: Json, output: Any) -> Any:
    if tool == "Bash":
        return {"stdout": output or "", "stderr": "", "interrupted": False}
    if tool == "Write":
        return {"filePath": arguments.get("file_path"), "content": arguments.get("content"), "success": True}
    if tool == "Edit":
        change = {"oldString": arguments["old_string"], "newString": arguments["new_string"]}
        return {"filePath": arguments.get("file_path"), **change, "success": True}
    return {} if output is None else output


def _nearest_project(start: str) -> str:
    folder, home = start, os.path.realpath(os.path.expanduser("~"))
    while folder not in (home, os.path.dirname(folder)):
        if any(os.path.exists(os.path.join(folder, marker)) for marker in (".portkit", ".git")):
            return folder
        folder = os.path.dirname(folder)
    return start
