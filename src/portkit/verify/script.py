"""The scripted model: it performs a list of actions, one per turn, and records the client's result for each."""

import html
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.structs import astuple, replace

from portkit.model.values import join_strings
from portkit.verify.actions import Action, Delegate, Read, Shell, Write

FINAL_MESSAGE = "Done."
MAX_EXTRA_TURNS = 2
MAX_AGENT_EXTRA_TURNS = 10
_TASK_PREFIX = "Task for "


def normalize_text(text: str) -> str:
    """Undo what clients change in a prompt: line breaks, indentation and HTML escapes."""
    return " ".join(html.unescape(text).split())


class Request:
    """One request to the model. `results` maps the id of each earlier tool call to its output."""

    def __init__(self, body: Any, results: Mapping[str, str]) -> None:
        self.body = body
        self.results = results
        self.text = join_strings(body)
        self._normalized_text: str | None = None

    def count(self, text: str) -> int:
        if self._normalized_text is None:
            self._normalized_text = normalize_text(self.text)
        return self._normalized_text.count(normalize_text(text))

    def __contains__(self, text: str) -> bool:
        return self.count(text) > 0


class Step(Struct):
    """An action and its result. `before` is the request that it responds to, and `after` the request with its result.

    `blocked` means that a hook denied it, and `rejected_by_client` that the client did before any hook ran.
    `wrote_file` means that its file existed afterwards. `agent` is the conversation that a `Delegate` started.
    """

    id: str
    action: Action
    agent: Conversation | None = None
    before: Request | None = None
    after: Request | None = None
    result: str = ""
    blocked: bool = False
    rejected_by_client: bool = False
    wrote_file: bool = False

    def received_text(self, text: str) -> bool:
        """Whether `text` reached the model in response to this step, other than as an echo of the call."""
        if not (self.before and self.after):
            return False
        echoed = Request(list(astuple(self.action)), {}).count(text)
        return self.after.count(text) > self.before.count(text) + echoed


class Conversation(Struct):
    """`final_requests` got the final message as their response. A second one means that a Stop hook blocked."""

    steps: list[Step]
    requests: list[Request] = field(default_factory=list)
    final_requests: list[Request] = field(default_factory=list)
    max_continuations: int = MAX_EXTRA_TURNS

    @property
    def extra_turn_count(self) -> int:
        return len(self.requests) - len(self.steps)

    def has_stop_feedback(self, text: str) -> bool:
        return len(self.final_requests) > 1 and self.final_requests[1].count(text) > self.final_requests[0].count(text)


class ScriptedToolCall(Struct, frozen=True):
    """The next tool call. Its paths are absolute; a Delegate must pass `task` on as the agent's prompt."""

    id: str
    action: Action

    @property
    def task(self) -> str:
        return f"{_TASK_PREFIX}{self.id} {self.action.task if isinstance(self.action, Delegate) else ''}".strip()


class Script:
    """`replies` are the final messages of each conversation, in order. The last one repeats."""

    def __init__(self, actions: Sequence[Action], home: Path, project: Path, replies: Sequence[str] = ()) -> None:
        self._home, self._project, self._replies = home, project, replies or [FINAL_MESSAGE]
        self.final_message = FINAL_MESSAGE
        self.steps: list[Step] = []
        self.main = self._create_conversation(actions)

    @property
    def is_exhausted(self) -> bool:
        """Whether to kill the client, which would never exit if a Stop hook always blocks."""
        agents = (step.agent for step in self.steps if step.agent)
        return self.main.extra_turn_count > self.main.max_continuations or any(
            agent.extra_turn_count > MAX_AGENT_EXTRA_TURNS for agent in agents
        )

    @property
    def turn_count(self) -> int:
        return len(self.main.requests) + sum(len(step.agent.requests) for step in self.steps if step.agent)

    def get_next_call(self, request: Request) -> ScriptedToolCall | None:
        """Return the response to `request`: a tool call, or None for `final_message`."""
        conversation = self._find_conversation(request)
        conversation.requests.append(request)
        for step in conversation.steps:
            if step.after:
                continue
            if result := [text for call, text in request.results.items() if step.id in call]:
                self._record_result(step, request, result[0])
                continue
            if step.before and not conversation.final_requests:
                break  # The client dropped the call, so the script cannot continue.
            step.before = request
            return ScriptedToolCall(step.id, self._prepare_action(step.action))
        self.final_message = self._replies[min(len(conversation.final_requests), len(self._replies) - 1)]
        conversation.final_requests.append(request)
        return None

    def is_agent_request(self, request: Request) -> bool:
        return self._find_conversation(request) is not self.main

    def _create_conversation(self, actions: Sequence[Action]) -> Conversation:
        steps = [Step(f"portkit{index:05}", action) for index, action in enumerate(actions, len(self.steps))]
        self.steps += steps
        for step in steps:
            if isinstance(step.action, Delegate):
                step.agent = self._create_conversation(step.action.actions)
        return Conversation(steps, max_continuations=MAX_EXTRA_TURNS + len(self._replies) - 1)

    def _find_conversation(self, request: Request) -> Conversation:
        """A subagent's request contains its task but, unlike its parent's, not the result of the delegating call."""
        for step in self.steps:
            started = step.agent and step.before and f"{_TASK_PREFIX}{step.id}" in request.text
            if step.agent and started and not any(step.id in call for call in request.results):
                return step.agent
        return self.main

    def _resolve_path(self, action: Action) -> Action:
        if not isinstance(action, Write | Read):
            return action
        in_home = action.path.startswith("~/")
        return replace(action, path=str(self._home / action.path[2:] if in_home else self._project / action.path))

    def _prepare_action(self, action: Action) -> Action:
        """Create the file's directory, which not every client does. This runs unconfined, so resolve symlinks first."""
        action = self._resolve_path(action)
        if isinstance(action, Write | Read):
            with suppress(OSError, RuntimeError, ValueError):
                if (file := Path(action.path).resolve()).parent.is_relative_to(self._project):
                    file.parent.mkdir(parents=True, exist_ok=True)
                    if isinstance(action, Read) and not file.exists():
                        file.write_text("A sample.\n")
        return action

    def _record_result(self, step: Step, request: Request, result: str) -> None:
        step.after, step.result = request, result
        if isinstance(action := self._resolve_path(step.action), Write):
            step.wrote_file = _has_content(Path(action.path), action.content)
        elif isinstance(action, Shell) and action.creates:
            step.wrote_file = (self._project / action.creates).exists()


def _has_content(file: Path, content: str) -> bool:
    try:
        return file.is_file() and file.read_text("utf-8").split() == content.split()
    except OSError, ValueError:
        return False
