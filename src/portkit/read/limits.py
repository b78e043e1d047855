"""Runs untrusted template code under CPU and memory limits that the operating system enforces."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn
lazy import resource
lazy import subprocess
lazy import tracemalloc

from portkit.resources import PROJECT_ADAPTERS, ProjectAdapter
from portkit.workers import Channel, can_fork_safely, fork_child

MAX_CPU_SECONDS = 2.0
MAX_MEMORY_BYTES = 64 << 20
_MEMORY_STATUS = Path("/proc/self/statm")
_CHILD_PROGRAM = """
import sys
sys.path[:] = sys.argv[1:]
from portkit.workers import Channel
channel = Channel(sys.stdin.buffer, sys.stdout.buffer)
serve = next(channel.receive_values())
serve(channel)
"""

type Limiter = Callable[[], AbstractContextManager[None]]
"""Raises `TimeoutError` or `MemoryError` inside its `with` block when that block exceeds a limit."""

type Generate[Result] = Callable[[Limiter], Iterable[Result]]


def run_isolated[Result](generate: Generate[Result]) -> list[Result]:
    """Collect the results of `generate` in a child process. The list ends early if that process had to be killed.

    `generate` must be picklable. On Windows, or if no child can be started, this process runs it and polls the limits.
    """
    if hasattr(os, "fork"):
        child = fork_child(partial(_send_results, generate)) if can_fork_safely() else _spawn_child(generate)
        with suppress(OSError), child as channel:
            return list(channel.receive_values())
    return list(generate(_poll_limits))


@contextmanager
def _spawn_child(generate: Generate[Any]) -> Iterator[Channel]:
    """A new interpreter inherits no lock of another thread, but must import portkit again."""
    command = [sys.executable, "-P", "-c", _CHILD_PROGRAM, *sys.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        channel = Channel(process.stdout, process.stdin)
        channel.send_value(partial(_serve_spawned_child, PROJECT_ADAPTERS, generate))
        yield channel


def _serve_spawned_child(adapters: dict[str, ProjectAdapter], generate: Generate[Any], channel: Channel) -> None:
    PROJECT_ADAPTERS.update(adapters)
    _send_results(generate, channel)


def _send_results(generate: Generate[Any], channel: Channel) -> None:
    for result in generate(_enforce_limits):
        channel.send_value(result)


@contextmanager
def _enforce_limits() -> Iterator[None]:
    # The first timer raises, which identifies the template line. The second kills a call into C that never returns.
    signal.signal(signal.SIGPROF, _raise_timeout)
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
    signal.setitimer(signal.ITIMER_VIRTUAL, 2 * MAX_CPU_SECONDS)
    try:
        with _limit_address_space() if _MEMORY_STATUS.exists() else _poll_limits():
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _raise_timeout(signal_number: int, frame: FrameType | None) -> NoReturn:
    raise TimeoutError


@contextmanager
def _limit_address_space() -> Iterator[None]:
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_AS)
    limit = int(_MEMORY_STATUS.read_bytes().split()[0]) * resource.getpagesize() + MAX_MEMORY_BYTES
    if soft_limit == resource.RLIM_INFINITY or limit < soft_limit:
        resource.setrlimit(resource.RLIMIT_AS, (limit, hard_limit))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft_limit, hard_limit))


@contextmanager
def _poll_limits() -> Iterator[None]:
    """Check the limits at each line of a template. A call that exceeds one is detected after it returns."""

    def check_limits(frame: FrameType, event: str, argument: Any) -> Any:
        if "__jinja_template__" not in frame.f_globals:
            return None
        if time.thread_time() > deadline:
            raise TimeoutError
        if tracemalloc.get_traced_memory()[1] > memory_limit:
            raise MemoryError
        return check_limits

    previous_tracer, was_tracing = sys.gettrace(), tracemalloc.is_tracing()
    tracemalloc.start()
    tracemalloc.reset_peak()
    deadline = time.thread_time() + MAX_CPU_SECONDS
    memory_limit = tracemalloc.get_traced_memory()[0] + MAX_MEMORY_BYTES
    sys.settrace(check_limits)
    try:
        yield
    finally:
        sys.settrace(previous_tracer)
        if not was_tracing:
            tracemalloc.stop()
