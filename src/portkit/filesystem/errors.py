"""Turns an `OSError` that no stage handled into a finding."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from portkit.findings import DiagnosticRule, FatalError, Location, Severity

SYSTEM_ERROR = DiagnosticRule(
    "system-error",
    Severity.ERROR,
    "A system call failed: for example, a file is unreadable, the temporary directory or standard output is full, or "
    "the working directory was deleted. Remove the cause and run the same command again.",
)


@contextmanager
def convert_os_errors() -> Iterator[None]:
    """Raise `FatalError` in place of `OSError`. A closed pipe is no error to report, so it passes through."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if os.name == "nt" and error.errno == errno.EINVAL and error.filename is None:  # A closed pipe, on Windows.
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
        raise create_system_error(error) from error


def create_system_error(error: OSError) -> FatalError:
    try:
        os.getcwd()
    except FileNotFoundError:
        return FatalError(SYSTEM_ERROR, None, "the working directory was deleted", "change to an existing directory")
    location = Location(os.fsdecode(error.filename)) if isinstance(error.filename, str | bytes | os.PathLike) else None
    return FatalError(
        SYSTEM_ERROR, location, error.strerror or str(error), "remove the cause and run the command again"
    )
