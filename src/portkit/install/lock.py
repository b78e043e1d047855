"""The lock that allows one run at a time in each install root."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
lazy import fcntl

lazy from filelock import lock_descriptor, unlock_descriptor

from portkit.filesystem.apply import WRITE_FAILED
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.install.locations import get_state_path
from portkit.install.root import STATE_DIRECTORY, InstallRoot

LOCK_TIMEOUT_SECONDS = 300
_SILENT_WAIT_SECONDS = 1
_POLL_INTERVAL_SECONDS = 0.05

BUSY = DiagnosticRule(
    "busy",
    Severity.ERROR,
    f"Another portkit process has held the lock for {LOCK_TIMEOUT_SECONDS} seconds; it may be waiting at a prompt. "
    "The system releases the lock when a process exits, so there is never a file to delete.",
)


@contextmanager
def lock_root(root: InstallRoot, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    name = f"{STATE_DIRECTORY}/lock"
    path = get_state_path(root, name)
    try:
        while not (release_lock := _acquire_lock(path, on_wait)):
            pass
    except TimeoutError:
        message = f"timed out after {LOCK_TIMEOUT_SECONDS} seconds waiting for the lock"
        raise FatalError(
            BUSY, Location(root.get_display_path(name)), message, "wait for the other portkit process to exit"
        ) from None
    except FileExistsError:
        location = Location(root.get_display_path(STATE_DIRECTORY))
        raise FatalError(WRITE_FAILED, location, "is not a directory", "move it") from None
    except OSError as error:
        message = f"cannot be written: {error.strerror}"
        raise FatalError(
            WRITE_FAILED, Location(root.get_display_path(name)), message, "make the directory writable"
        ) from None
    try:
        yield
    finally:
        # On Unix only the holder may unlink the file. Windows allows it only when nobody has it open.
        if os.name == "nt":
            release_lock()
        with suppress(OSError):
            os.unlink(path)
        release_lock()
        with suppress(OSError):
            os.rmdir(os.path.dirname(path))


def _acquire_lock(path: str, on_wait: Callable[[], object]) -> Callable[[], None] | None:
    """Return the function that releases the lock, or None if the previous holder removed the file meanwhile."""
    try:
        with ExitStack() as stack:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666)
            stack.callback(os.close, descriptor)
            try_lock = partial(_try_lock, descriptor, stack)
            if not _poll_until(try_lock, _SILENT_WAIT_SECONDS):
                on_wait()
                if not _poll_until(try_lock, LOCK_TIMEOUT_SECONDS):
                    raise TimeoutError
            return stack.pop_all().close if os.path.samestat(os.fstat(descriptor), os.stat(path)) else None
    except FileNotFoundError:
        if os.path.islink(path):
            raise
        return None


def _try_lock(descriptor: int, stack: ExitStack) -> bool:
    """Importing filelock takes 25 ms, so only Windows uses it. Closing `stack` unlocks `descriptor`."""
    if sys.platform == "win32":
        if is_locked := lock_descriptor(descriptor, blocking=False):
            stack.callback(unlock_descriptor, descriptor)
        return is_locked
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError, PermissionError:  # Some network filesystems report a held lock as EACCES.
        return False
    return True


def _poll_until(condition: Callable[[], bool], timeout_seconds: float) -> bool:
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_INTERVAL_SECONDS)
    return True
