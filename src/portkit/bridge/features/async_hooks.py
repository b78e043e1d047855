"""Delivers the output of `async` and `asyncRewake` hooks at a later event.

A detached worker runs each hook and queues its output. No client can be woken once it is idle, so Stop waits for the
`asyncRewake` hooks that are still running.

The settings name the hooks that may become async by a first line of output with `"async": true`. A worker runs those
too, and the bridge waits for that line or for their result.
"""

from __future__ import annotations

import os
import sys
import time

from ..calls import HookResult
from ..client_logs import poll_value
from ..json_codec import format_json, parse_json
from ..session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Call, Request
    from ..handlers import HookExecution

REWAKE_TIMEOUT_SECONDS = 60  # from the hook's start; later feedback arrives with the next prompt

_NAME = "async-hooks"
_WORKER_START_SECONDS = 2
_ASYNC_LINE = rb'\s*\{[^{}\n]*"async"\s*:\s*true[^{}\n]*\}'
_DELIVERY_EVENTS = ("PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "Stop")
_WORKER_PROGRAM = "import sys; sys.path.append(sys.argv[1]); __import__(sys.argv[2], fromlist='*').run_worker()"


def execute_hook(request: Request, execution: HookExecution) -> HookResult | None:
    from ..handlers import build_failure_result, get_timeout_seconds, is_async
    from ..processes import start_detached_process

    handler = execution.hook["handler"]
    if not is_async(handler) and execution.hook["name"] not in (request.get_settings(__name__) or ()):
        return None
    if not is_async(handler):
        try:
            request.session.create_path(_NAME)
        except OSError:
            return None  # A worker could not return the result.
    execution_id = os.urandom(8).hex()
    session = [request.config["target"], request.common_fields["session_id"], request.config["plugin"]]
    package_directory = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    argv = [sys.executable, "-I", "-S", "-X", f"pycache_prefix={sys.pycache_prefix}", "-c", _WORKER_PROGRAM]
    task = {
        "id": execution_id,
        "session": session,
        "execution": [execution.hook, execution.payload, execution.variables],
    }
    start_detached_process(
        [*argv, os.path.dirname(package_directory), __name__], format_json(task).encode(), os.environ
    )
    result = HookResult()
    if handler.get("asyncRewake"):
        request.session.enqueue_value([execution_id, time.time() + REWAKE_TIMEOUT_SECONDS], _NAME, "running")
    elif not is_async(handler):
        timeout = get_timeout_seconds(handler) + _WORKER_START_SECONDS
        if (fields := poll_value(lambda: request.session.read_value(_NAME, execution_id), timeout)) is None:
            return build_failure_result(execution.hook, f"timed out after {timeout:g} s")
        request.session.remove_key(_NAME, execution_id)
        vars(result).update(fields)
    return result


def run_worker() -> None:
    import re

    from ..handlers import HookExecution, is_async, run_command

    task = parse_json(sys.stdin.buffer.read().decode())
    execution, session = HookExecution(*task["execution"]), Session(*task["session"])
    is_awaited, is_rewake = not is_async(execution.hook["handler"]), execution.hook["handler"].get("asyncRewake")

    def remove_async_line(stdout: bytearray) -> None:
        nonlocal is_awaited
        if is_awaited and (match := re.match(_ASYNC_LINE, stdout)):
            del stdout[: match.end()]
            is_awaited = False
            session.write_value({}, _NAME, task["id"])

    result = run_command(execution, remove_async_line)
    if is_awaited:
        session.write_value(vars(result), _NAME, task["id"])
        return
    feedback = result.block_reasons if is_rewake else []
    if feedback or result.context or result.notices:
        session.enqueue_value([feedback, result.context, result.notices], _NAME, "output")
    if is_rewake:
        session.set_flag(_NAME, task["id"])


def finish_request(request: Request, calls: list[Call], result: HookResult) -> None:
    """As in Claude Code, the output goes to the main agent."""
    if not calls or "agent_id" in calls[-1].payload:
        return
    event, session = calls[-1].event, request.session
    if event not in _DELIVERY_EVENTS or (event == "UserPromptSubmit" and result.block_reasons):
        return
    if event == "Stop":
        _wait_for_workers(session)
    for feedback, context, notices in session.drain_queue(_NAME, "output"):
        result.notices += notices
        if event != "Stop":
            result.context += feedback + context
        elif feedback:
            result.block_reasons += feedback + context
        elif context:  # Context alone does not continue the turn.
            session.enqueue_value([[], context, []], _NAME, "output")


def _wait_for_workers(session: Session) -> None:
    for execution_id, deadline in session.drain_queue(_NAME, "running"):
        _wait_for_worker(session, execution_id, deadline - time.time())


def _wait_for_worker(session: Session, execution_id: str, timeout_seconds: float) -> None:
    poll_value(lambda: session.remove_key(_NAME, execution_id) or None, timeout_seconds)
