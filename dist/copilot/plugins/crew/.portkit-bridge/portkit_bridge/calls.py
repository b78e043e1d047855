"""The types that protocol adapters share: a client's request, its calls in Claude Code's format, and the result."""

from __future__ import annotations

import os

from . import storage
from .tool_results import build_tool_response

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .invocations import Invocation
    from .session import Session

    Json = dict[str, Any]

_MAX_FILE_TEXT_LENGTH = 1_000_000


class Call:
    """One event for hooks to evaluate. Each hook receives the first of `payloads` that it matches.

    A call with a `parent` is skipped for a hook that receives the parent. `restore_arguments` converts a rewritten
    `tool_input` back to the client's arguments; it is or returns None if the rewrite cannot be applied. `invocation` is
    set on UserPromptSubmit if the user typed one of the plugin's commands or skills. `task_id` links an Agent call to
    its SubagentStop, in a client whose Agent tool returns before the subagent ends. `transcript_id` is set on a
    PreToolUse that the transcript has recorded.
    """

    def __init__(
        self,
        *payloads: Json,
        parent: Call | None = None,
        restore_arguments: Callable[[Json], Json | None] | None = None,
    ):
        self.payloads = payloads
        self.payload = payloads[0]
        self.event: str = self.payload["hook_event_name"]
        self.parent = parent
        self.restore_arguments = restore_arguments
        self.invocation: Invocation | None = None
        self.task_id = ""
        self.transcript_id = ""


class HookResult:
    """The merged outputs of the hooks.

    `block_reasons` deny a call or a prompt, give feedback on a result, or continue a turn. `ask_reasons` request the
    user's approval, and `stop_reasons` end the turn. `context` is for the model, `subagent_context` for a starting
    subagent, and `notices` for the user. `updated_input` replaces the call's arguments. `updated_output`
    replaces the text of the result. `shell_variables` are for the shell tool, in a client that can set them.
    """

    def __init__(self, *block_reasons: str) -> None:
        self.block_reasons = list(block_reasons)
        self.ask_reasons: list[str] = []
        self.stop_reasons: list[str] = []
        self.context: list[str] = []
        self.subagent_context: list[str] = []
        self.notices: list[str] = []
        self.updated_input: Json | None = None
        self.updated_output: str | None = None
        self.shell_variables: dict[str, str] = {}
        self.is_allowed = False

    def merge_result(self, other: HookResult) -> None:
        for name in ("block_reasons", "ask_reasons", "stop_reasons", "context", "subagent_context", "notices"):
            getattr(self, name).extend(getattr(other, name))
        self.updated_input = self.updated_input if other.updated_input is None else other.updated_input
        self.updated_output = self.updated_output if other.updated_output is None else other.updated_output
        self.shell_variables.update(other.shell_variables)
        self.is_allowed = self.is_allowed or other.is_allowed

    @property
    def deny_reason(self) -> str:
        """The reason to deny the call in a client that cannot prompt the user, or an empty string."""
        approval_reasons = [
            f"{reason} (This needs the user's approval, which a hook cannot ask for here.)"
            for reason in self.ask_reasons
        ]
        return join_paragraphs(self.block_reasons or approval_reasons)

    @property
    def permission_fields(self) -> Json:
        """Claude Code's fields that deny the call or prompt the user. Without either reason, they are absent."""
        reason = join_paragraphs(self.block_reasons or self.ask_reasons)
        decision = "deny" if self.block_reasons else "ask"
        return {"permissionDecision": decision, "permissionDecisionReason": reason} if reason else {}

    @property
    def output_replacement(self) -> str:
        """The text for a client that can replace a tool's result only by an error."""
        return join_paragraphs(
            ["The tool ran, and a hook replaced its output:", self.updated_output or "", self.feedback]
        )

    @property
    def feedback(self) -> str:
        """The text for the model after a tool has run."""
        return join_paragraphs(self.block_reasons + self.context)

    def get_updated_arguments(self, arguments: Json | None) -> Json | None:
        """Return the new arguments, with `subagent_context` appended to the prompt, or None if they are unchanged."""
        if not self.subagent_context:
            return self.updated_input
        arguments = self.updated_input or arguments or {}
        return {**arguments, "prompt": join_paragraphs([arguments.get("prompt", ""), *self.subagent_context])}


class Request:
    """One invocation of the bridge. `event` and `payload` are native; `common_fields` go into every call's payload."""

    def __init__(self, config: Json, event: str, payload: Json, plugin_root: str = "") -> None:
        self.config = config
        self.plugin_root = plugin_root
        self.event = event
        self.payload = payload
        self.project = ""
        self.shell = "bash"  # That of the client's shell tool. See `HookCapabilities.windows_shell`.
        self.is_reload = False  # Whether a SessionStart only follows a reload of plugins in a running session.
        self.common_fields: Json = {}
        self.notices: list[str] = []
        self._sessions: dict[tuple[str, str], Session] = {}

    @property
    def claude_event(self) -> str:
        return str(next(claude for claude, native in self.config["events"].items() if native == self.event))

    @property
    def session(self) -> Session:
        """The plugin's state for this session."""
        return self.open_session(self.config["plugin"])

    @property
    def variables(self) -> dict[str, str]:
        """The directory variables that Claude Code gives to a plugin's hooks."""
        # The client's data directory is used only if it is this plugin's, and not inherited from an outer client.
        data, root = os.environ.get("CLAUDE_PLUGIN_DATA"), os.environ.get("CLAUDE_PLUGIN_ROOT")
        if not (data and root and (root == self.plugin_root or _is_same_path(root, self.plugin_root))):
            data = storage.get_data_directory(self.config["plugin"])
        return {"CLAUDE_PLUGIN_ROOT": self.plugin_root, "CLAUDE_PLUGIN_DATA": data, "CLAUDE_PROJECT_DIR": self.project}

    def open_session(self, owner: str = "") -> Session:
        """Return the session state of `owner`, or by default the state that all plugins share."""
        key = self.common_fields.get("session_id", ""), owner
        if key not in self._sessions:
            from .session import Session

            self._sessions[key] = Session(self.config["target"], *key)
        return self._sessions[key]

    def get_settings(self, module_name: str) -> Any:
        """Return the settings of the feature in the module `module_name`."""
        return self.config["features"][module_name.rpartition(".")[2]]

    def set_common_fields(self, project: str | None, **fields: Any) -> None:
        """Copy the payload's fields, and add `fields`, which the client names differently from Claude Code."""
        if os.name == "nt" and project and project[:3:2] == "/:":  # The path of a file URI, such as /c:/Users.
            project = project[1:]
        self.project = project or _find_project_directory(os.getcwd(), self.plugin_root)
        defaults = {"session_id": "", "cwd": self.project, "permission_mode": "default"}
        provided = {key: value for key, value in (*self.payload.items(), *fields.items()) if value is not None}
        # A script would misread the client's own transcript.
        self.common_fields = {**defaults, **provided, "transcript_path": ""}
        self.common_fields.pop("agent_transcript_path", None)
        self.common_fields["cwd"] = os.path.normpath(os.path.join(self.project, self.common_fields["cwd"]))
        if "agent_type" in self.common_fields:
            self.common_fields["agent_type"] = self.get_source_name("agents", self.common_fields["agent_type"])

    def change_directory(self, directory: str | None) -> None:
        """Set `cwd` to the working directory that a tool call specifies."""
        self.common_fields["cwd"] = os.path.normpath(os.path.join(self.common_fields["cwd"], directory or ""))

    def truncate_context(self, context: str, byte_limit: int = 0) -> str:
        """Replace `context` above the client's limit by a preview and the path of a file, as Claude Code does."""
        limit = byte_limit or self.config["context_limit"]
        length = len(context.encode(errors="replace")) if byte_limit else get_utf16_length(context)
        if not limit or length <= limit:
            return context
        path = self.session.write_text(context)
        return f"{context[: limit // 4]}\n\n[Truncated. Read all of it in {path}]"

    def get_source_name(self, kind: str, name: str) -> str:
        """Return the source name for the client's `name`. `kind` is `agents` or `skills`."""
        return str(self.config[kind].get(name.removeprefix(self.config["plugin"] + ":"), name))

    def build_payload(self, event: str, **fields: Any) -> Json:
        return {**self.common_fields, "hook_event_name": event, **fields}

    def build_calls(self, event: str, **fields: Any) -> list[Call]:
        return [Call(self.build_payload(event, **fields))]

    def translate_tool_name(self, name: str) -> str:
        """Return Claude Code's name for the client's tool `name`. An unknown tool keeps its name."""
        if name in self.config["tools"]:
            return str(self.config["tools"][name][0])
        start, has_server, separator = self.config["mcp_tool"].replace("{tool}", "").partition("{server}")
        if not has_server or not name.startswith(start):
            return name
        rest = name[len(start) :]
        # The separator may also occur inside a name, so the servers that the plugin knows are tried first.
        for server in sorted(self.config["servers"], key=len, reverse=True):
            if _normalize_name(rest).startswith(_normalize_name(server + separator)):
                return self.format_mcp_tool_name(server, rest[len(server + separator) :])
        server, found, tool = rest.partition(separator)
        return self.format_mcp_tool_name(server, tool) if found else name

    def format_mcp_tool_name(self, server: str, tool: str) -> str:
        """Return Claude Code's name for `tool` of the MCP server that the client calls `server`."""
        name = f"mcp__{self.config['servers'].get(server, [server])[0]}__{tool}"
        normalized = _normalize_name(name)
        return next((known for known in self.config["mcp_tools"] if _normalize_name(known) == normalized), name)

    def build_tool_payload(self, event: str, tool: str, arguments: Json, output: Any = None) -> Json:
        """Build a tool event's payload. `output` is the client's result or error."""
        if not tool.startswith("mcp__") and isinstance(arguments.get("file_path"), str):
            path = os.path.join(self.common_fields["cwd"], os.path.expanduser(arguments["file_path"]))
            arguments = {**arguments, "file_path": os.path.normpath(path)}
        if tool == "Edit":
            arguments = {"old_string": "", "new_string": "", "replace_all": False, **arguments}
        payload = self.build_payload(event, tool_name=tool, tool_input=arguments)
        if event == "PostToolUseFailure":
            payload.update(error=str(output or "The tool failed"), is_interrupt=False)
        elif event == "PostToolUse":
            payload["tool_response"] = build_tool_response(tool, arguments, output)
        return payload

    def build_tool_call(
        self, event: str, tool: str, arguments: Json, renames: dict[str, str], output: Any = None
    ) -> Call:
        """Build a call. `renames` maps the client's argument names to Claude Code's."""
        renamed = {renames.get(key, key): value for key, value in arguments.items()}
        kind, key = {"Agent": ("agents", "subagent_type"), "Skill": ("skills", "skill")}.get(tool, ("", ""))
        native_name = renamed.get(key)
        if kind and native_name:
            renamed[key] = self.get_source_name(kind, native_name)

        def restore_arguments(rewritten: Json) -> Json:
            if kind and key in rewritten:
                names = {source: native for native, source in self.config[kind].items()}
                names[renamed.get(key)] = native_name
                rewritten = {**rewritten, key: names.get(rewritten[key], rewritten[key])}
            native_keys = {claude: native for native, claude in renames.items()}
            # The client may require arguments that Claude Code lacks, which a script has no reason to keep.
            preserved = {} if tool.startswith("mcp__") else arguments
            return {**preserved, **{native_keys.get(name, name): value for name, value in rewritten.items()}}

        payloads = [self.build_tool_payload(event, name, renamed, output) for name in self.list_tool_aliases(tool)]
        return Call(*payloads, restore_arguments=restore_arguments)

    def list_tool_aliases(self, tool: str) -> list[str]:
        """Return Claude Code's names for `tool`: an MCP tool has one when bundled and another when standalone."""
        for names in self.config["servers"].values():
            if tool.startswith(f"mcp__{names[0]}__"):
                return [tool.replace(f"mcp__{names[0]}__", f"mcp__{name}__", 1) for name in names]
        return [tool]

    def build_overwrite_payloads(self, event: str, path: str, content: str, output: Any = None) -> list[Json]:
        """Build Write and Edit payloads for a change such as a deletion, which hooks on either tool must receive."""
        write = self.build_tool_payload(event, "Write", {"file_path": path, "content": content}, output)
        before = read_file_text(write["tool_input"]["file_path"]) if event == "PreToolUse" else ""
        edit = {"file_path": path, "old_string": before, "new_string": content}
        return [write, self.build_tool_payload(event, "Edit", edit, output)]


def list_runnable_hooks(config: Json) -> list[Json]:
    """The config also has the hooks that this client cannot run, so that an import finds them."""
    return [hook for hook in config["hooks"] if "run" in hook]


def join_paragraphs(texts: list[str]) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, texts)))


def classify_exit_status(status: int | None, output: Any) -> tuple[str, Any]:
    """Return the event and the output that Claude Code reports for a tool with the exit status `status`."""
    return ("PostToolUseFailure", f"Exit code {status}\n{output}".strip()) if status else ("PostToolUse", output)


def substitute_variables(text: str, variables: dict[str, str]) -> str:
    for name, value in variables.items():
        text = text.replace("${" + name + "}", value)
    return text


def decode_text(data: bytes) -> str:
    return data.decode("utf-8", "replace").removeprefix("\ufeff")  # The codec utf-8-sig would be one more import.


def get_utf16_length(text: str) -> int:
    """Return the length in UTF-16 code units, in which clients state their limits."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def compute_checksum(text: str) -> str:
    """A remainder by a 64-bit prime, since `zlib` and `hashlib` are slow to import."""
    return str(int.from_bytes(text.encode(errors="replace"), "big") % (2**64 - 59))


def omit_empty_fields(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value not in (None, "", {}, [])}


def read_file_text(path: str) -> str:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    with open(path, encoding="utf-8", errors="replace", newline="") as file:
        return file.read(_MAX_FILE_TEXT_LENGTH)


def _is_same_path(first: str, second: str) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


def _normalize_name(name: str) -> str:
    """Clients differ in which punctuation they keep in a tool's name."""
    return "".join(char if char.isalnum() else "_" for char in name)


def _find_project_directory(start: str, plugin_root: str) -> str:
    """Return the project that the plugin is installed in, even from a nested repository, or else the nearest one."""
    directory, home = start, os.path.realpath(os.path.expanduser("~"))
    install_root = os.path.realpath(plugin_root).rpartition(os.path.join(os.sep + ".portkit", "plugins", ""))[0]
    if install_root not in ("", home) and os.path.join(start, "").startswith(os.path.join(install_root, "")):
        return install_root
    while directory not in (home, os.path.dirname(directory)):
        if any(os.path.exists(os.path.join(directory, marker)) for marker in (".portkit", ".git")):
            return directory
        directory = os.path.dirname(directory)
    return start
