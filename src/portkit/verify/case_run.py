"""Runs one case in a session of its own, and reduces the session to observations that are the same in every client."""

import re
from copy import replace

from msgspec import Struct

from portkit.model import Kind
from portkit.verify import probes
from portkit.verify.actions import Action, Delegate, LoadSkill
from portkit.verify.cases import Case, split_command
from portkit.verify.drivers import DRIVERS
from portkit.verify.installation import Installation
from portkit.verify.results import CheckResult, Observations, Status, shorten_text
from portkit.verify.scratch import DEFAULT_PROMPT, ExecutionError, Session
from portkit.verify.script import Conversation, Step

STOP_HOOK_WAIT_SECONDS = 4.0
MAX_FILE_BYTES = 16 << 20

# How the clients answer a call of a tool that the agent does not have.
_UNAVAILABLE_TOOL = re.compile(
    r"No such tool available|Unauthorized tool call|unavailable tool|Tool ['\"]\w+['\"] (does not exist|not found)"
)


class CaseRun(Struct, frozen=True):
    """`conversation` is the subagent's if the case has an `agent`. `step` is the last that the case asks for."""

    session: Session
    conversation: Conversation
    step: Step | None
    observations: Observations

    def has_sent_text(self, text: str) -> bool:
        return any(text in request for request in (*self.session.main.requests, *self.conversation.requests))


def run_case(case: Case, installation: Installation) -> CaseRun:
    target, workspace = installation.output.target, installation.workspace
    if case.command:
        name, arguments = split_command(case.command)
        name = installation.get_invocation_name(name, Kind.COMMAND, Kind.SKILL)
        launch = DRIVERS[target].build_command_launch(name, arguments)
    else:
        launch = DRIVERS[target].build_prompt_launch(case.prompt or DEFAULT_PROMPT)
    launch = replace(launch, argv=[*launch.argv, *installation.client_options], idle_seconds=STOP_HOOK_WAIT_SECONDS)
    session = workspace.start_client(target, launch, _list_actions(case, installation), case.replies)
    # An interactive client keeps waiting after a hook has blocked the prompt.
    is_prompt_blocked = bool(case.command or case.prompt) and not session.main.requests
    if session.process.timed_out and not (is_prompt_blocked and launch.use_terminal):
        raise ExecutionError(session.process.summary)
    if not (session.main.requests or is_prompt_blocked):
        raise ExecutionError(f"nothing was sent to the model: {session.process.summary}")
    if is_prompt_blocked:  # A client that fails to start sends nothing either.
        control = DRIVERS[target].build_prompt_launch(DEFAULT_PROMPT)
        control = replace(control, argv=[*control.argv, *installation.client_options])
        if not (control_session := workspace.start_client(target, control)).main.requests:
            raise ExecutionError(f"a harmless prompt did not reach the model either: {control_session.process.summary}")
    conversation = (case.agent and session.steps[-1].agent) or session.main
    steps = (conversation.steps or session.steps) if case.action or case.agent or case.skill else []
    run = CaseRun(session, conversation, steps[-1] if steps else None, {})
    return replace(run, observations=_observe_session(case, run) | _observe_files(case, installation))


def _list_actions(case: Case, installation: Installation) -> tuple[Action, ...]:
    actions: list[Action] = [*case.preceding_actions]
    if case.skill:
        name = installation.get_invocation_name(case.skill, Kind.SKILL, Kind.COMMAND)
        actions.append(LoadSkill(name, installation.find_skill_file(name)))
    case_actions = (*_list_control_actions(case), case.action) if case.action else ()
    if not case.agent:
        return (*actions, *case_actions)
    return (*actions, Delegate(installation.get_invocation_name(case.agent, Kind.AGENT), case_actions, case.task))


def _list_control_actions(case: Case) -> list[Action]:
    """An agent may lack the tool altogether, and `told` tells a denial from a crash."""
    return [] if case.agent or case.expected_context else probes.create_control_actions([case])


def _observe_session(case: Case, run: CaseRun) -> Observations:
    conversation, step = run.conversation, run.step
    observations: Observations = {"prompt": "allowed" if run.session.main.requests else "blocked"}
    if case.agent:
        observations["agent"] = "started" if conversation.requests else "not started"
    if step:
        observations["action"] = _describe_step(step)
    if _list_control_actions(case):
        observations["control action"] = _describe_step(conversation.steps[-2])
    if case.expected_context:
        observations["told"] = _was_told(case, run, case.expected_context)
    if case.unexpected_context:
        observations["not-told"] = not run.has_sent_text(case.unexpected_context)
    observations["continuations"] = min(max(len(conversation.final_requests) - 1, 0), conversation.max_continuations)
    if isinstance(case.expected_stop_feedback, str):
        observations["sent-back"] = conversation.has_stop_feedback(case.expected_stop_feedback)
    return observations


def _describe_step(step: Step) -> str:
    if step.blocked or _UNAVAILABLE_TOOL.search(step.result[:200]):
        return "blocked"
    if not step.after:
        return "not reached"
    return "rejected by the client" if step.rejected_by_client else "allowed"


def _was_told(case: Case, run: CaseRun, text: str) -> bool:
    if run.step and run.step.received_text(text):
        return True
    if case.action or (case.skill and not case.agent):
        return False
    return any(text in request for request in run.conversation.requests[:1])


def _observe_files(case: Case, installation: Installation) -> Observations:
    """For each of the case's files, observe whether it exists and contains the expected text."""
    observations: Observations = {}
    for path, text in case.expected_files.items():
        file = installation.workspace.project / path
        is_match = file.exists()
        if text and isinstance(text, str):
            is_readable = file.is_file() and file.stat().st_size <= MAX_FILE_BYTES
            is_match = is_readable and text in file.read_text("utf-8", "replace")
        observations[f"file {path}"] = is_match
    return observations


def list_expectations(case: Case) -> Observations:
    """Return the observations that `case` requires."""
    has_step = bool(case.action or case.agent or case.skill)
    expected: Observations = {"prompt": "allowed"}
    if case.agent and (case.action or case.expect != "blocked"):
        expected["agent"] = "started"
    if case.expect:
        expected["action" if has_step else "prompt"] = case.expect
    if _list_control_actions(case):
        expected["control action"] = "allowed"
    texts = {
        "told": case.expected_context,
        "not-told": case.unexpected_context,
        "sent-back": case.expected_stop_feedback,
    }
    expected |= {key: True for key, text in texts.items() if text}
    if case.expected_stop_feedback is False:
        expected["continuations"] = 0
    if case.expected_continuations is not None:
        expected["continuations"] = case.expected_continuations
    return expected | {f"file {path}": text is not False for path, text in case.expected_files.items()}


def evaluate_run(case: Case, run: CaseRun) -> CheckResult:
    if run.observations.get("action") == "rejected by the client" and run.step:
        reason = f"the client rejects this before any hook runs: {shorten_text(run.step.result, 60)}"
        return CheckResult(Status.UNCHECKED, reason)
    expected = list_expectations(case)
    if failures := [
        f"{key} is {format_observation(run.observations.get(key))}, expected {format_observation(value)}"
        for key, value in expected.items()
        if run.observations.get(key) != value
    ]:
        return CheckResult(Status.FAILED, "; ".join(failures) + describe_result(run))
    return CheckResult(Status.PASSED, "as expected")


def describe_result(run: CaseRun) -> str:
    if not run.session.main.requests:
        return f"; {run.session.process.summary}"
    return f"; the model got: {shorten_text(run.step.result)}" if run.step and run.step.result else ""


def format_observation(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
