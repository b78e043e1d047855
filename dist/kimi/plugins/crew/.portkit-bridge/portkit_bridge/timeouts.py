"""CPU time limits for work whose cost an author's pattern or a model's command controls.

A client lets a tool call through when its hook hangs, so such work must end with an error first.
"""

from __future__ import annotations

import re
import signal
import sys
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    Result = TypeVar("Result")

_PROCESS_START_SECONDS = 2
_SEARCH_PROGRAM = "import json, re, sys; print(bool(re.search(*json.load(sys.stdin))))"


class _Interrupt(BaseException):
    """Unlike `TimeoutError`, it passes through `except OSError` in the interrupted function."""


def call_with_timeout(function: Callable[[], Result], timeout_seconds: float, description: str) -> Result:
    """Raise `TimeoutError` after `timeout_seconds` of CPU time. Without an interval timer, there is no limit."""
    if sys.platform == "win32" or not _has_interval_timer():
        return function()
    previous_handler = signal.signal(signal.SIGPROF, _raise_interrupt)
    try:
        try:
            signal.setitimer(signal.ITIMER_PROF, timeout_seconds)
            return function()
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except _Interrupt:
        raise _build_error(description, timeout_seconds) from None
    finally:
        signal.signal(signal.SIGPROF, previous_handler)


def search_with_timeout(pattern: re.Pattern[str], text: str, timeout_seconds: float) -> bool:
    """Whether `pattern` occurs in `text`. Without an interval timer, the search runs in a child process."""
    description = f"testing the matcher `{pattern.pattern[:80]}` against `{text[:80]}`"
    if _has_interval_timer():
        return call_with_timeout(lambda: bool(pattern.search(text)), timeout_seconds, description)
    import json
    import subprocess

    try:
        output = subprocess.check_output(
            [sys.executable, "-I", "-S", "-W", "ignore", "-c", _SEARCH_PROGRAM],
            input=json.dumps([pattern.pattern, text]).encode(),
            timeout=timeout_seconds + _PROCESS_START_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise _build_error(description, timeout_seconds) from None
    return output.strip() == b"True"


def _has_interval_timer() -> bool:
    return hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()


def _raise_interrupt(*_: object) -> None:
    raise _Interrupt


def _build_error(description: str, timeout_seconds: float) -> TimeoutError:
    return TimeoutError(f"{description} took more than {timeout_seconds:g} seconds")
