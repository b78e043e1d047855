"""Runs work in forked children. They inherit their input, so only their results are pickled.

`ProcessPoolExecutor` does not fit: it cannot keep a plan in a worker until every plan is approved, so each output file
would cross a pipe twice. That, and importing it, made a build slower than it is in one process.
"""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import IO, Any
lazy import pickle
lazy import threading
lazy import traceback

from msgspec import Struct

from portkit.cache import tracing
from portkit.findings import DiagnosticRule, FatalError, Severity

WORKER_LOST = DiagnosticRule(
    "worker-lost",
    Severity.ERROR,
    "A large run uses several processes, and one of them exited early, for example because the system was out of "
    "memory. Run the same command again to resume.",
)

_THREAD_DIRECTORY = "/proc/self/task"
# Each fork costs the parent 15 ms or more in copy-on-write faults.
_MAX_MAP_PROCESSES = 2

type Prepared[Result] = tuple[Result, Callable[[], None]]
"""The result of a task's first phase, and the function that commits the task."""


class Channel(Struct, frozen=True):
    """One end of the connection between a parent and a child process."""

    reader: IO[bytes]
    writer: IO[bytes]

    def send_value(self, value: Any) -> None:
        pickle.dump(value, self.writer)
        self.writer.flush()

    def receive_values(self) -> Iterator[Any]:
        """Yield values until the other process closes its end or is killed."""
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                yield pickle.load(self.reader)


def can_fork_safely() -> bool:
    """Whether this process has one thread. Otherwise a child could inherit a lock that is never released."""
    # Linux also lists the threads that an extension module started.
    return (len(os.listdir(_THREAD_DIRECTORY)) if os.path.isdir(_THREAD_DIRECTORY) else threading.active_count()) == 1


def count_usable_cores() -> int:
    """Windows cannot fork, macOS cannot fork safely, and spawning an interpreter takes longer than it saves."""
    return (os.process_cpu_count() or 1) if sys.platform == "linux" and can_fork_safely() else 1


@contextmanager
def fork_child(serve: Callable[[Channel], None]) -> Iterator[Channel]:
    """Run `serve` in a child process. At the end of the block, close the channel and wait for the child to exit."""
    with ExitStack() as stack:
        child_reader, parent_writer = _open_pipe(stack)
        parent_reader, child_writer = _open_pipe(stack)
        trace_reader, trace_writer = _open_pipe(stack)
        if (process_id := os.fork()) == 0:
            try:
                _close_streams(parent_reader, parent_writer, trace_reader)
                serve(Channel(child_reader, child_writer))
                _close_streams(child_reader, child_writer)
                Channel(child_reader, trace_writer).send_value(tracing.stop_trace())
            finally:
                os._exit(0)
        try:
            _close_streams(child_reader, child_writer, trace_writer)
            yield Channel(parent_reader, parent_writer)
        finally:
            _close_streams(parent_reader, parent_writer)
            tracing.merge_trace(next(Channel(trace_reader, parent_writer).receive_values(), None))
            with suppress(ChildProcessError):  # If SIGCHLD is ignored, the child is reaped already.
                os.waitpid(process_id, 0)


@contextmanager
def prepare_tasks[Item, Result](
    prepare: Callable[[Item], Prepared[Result]], items: Sequence[Item], process_count: int
) -> Iterator[Prepared[list[Result]]]:
    """Call `prepare` for each item in up to `process_count` processes, this one included.

    Yields the results in order, and a function that commits each task in the process that prepared it.
    """
    with ExitStack() as stack:
        channels: list[Channel] = []
        indexed_items = list(enumerate(items))
        with suppress(OSError):  # If no further process can be forked, this one does the remaining work.
            for batch_count in range(min(process_count, len(items)), 1, -1):
                channels.append(
                    stack.enter_context(fork_child(partial(_serve_batch, prepare, indexed_items[::batch_count])))
                )
                del indexed_items[::batch_count]
        results, commits = _prepare_batch(prepare, indexed_items)
        for channel in channels:
            results |= _receive_result(channel)

        def commit_tasks() -> None:
            for channel in channels:
                with suppress(BrokenPipeError):  # Receiving its result reports the lost child.
                    channel.send_value("commit")
            for commit in commits:
                commit()
            for channel in channels:
                _receive_result(channel)

        yield [results[index] for index in range(len(items))], commit_tasks


def map_concurrently[Item, Result](
    compute: Callable[[Item], Result], items: Sequence[Item], *, may_fork: bool
) -> list[Result]:
    """Return the result of `compute` for each of `items`. It may run in a child, so it must have no side effects."""
    process_count = min(count_usable_cores(), _MAX_MAP_PROCESSES) if may_fork else 1
    with prepare_tasks(lambda item: (compute(item), lambda: None), items, process_count) as (results, _):
        return results


def _prepare_batch[Item, Result](
    prepare: Callable[[Item], Prepared[Result]], indexed_items: list[tuple[int, Item]]
) -> tuple[dict[int, Result], list[Callable[[], None]]]:
    tasks = {index: prepare(item) for index, item in indexed_items}
    return {index: result for index, (result, _) in tasks.items()}, [commit for _, commit in tasks.values()]


def _serve_batch[Item](
    prepare: Callable[[Item], Prepared[Any]], indexed_items: list[tuple[int, Item]], channel: Channel
) -> None:
    try:
        results, commits = _prepare_batch(prepare, indexed_items)
        channel.send_value(results)
        if next(channel.receive_values(), None) == "commit":
            for commit in commits:
                commit()
            channel.send_value(None)
    except Exception as error:
        error.add_note(traceback.format_exc())  # A traceback is not pickled.
        channel.send_value(error)


def _receive_result(channel: Channel) -> Any:
    lost_error = FatalError(WORKER_LOST, None, "a worker process exited early", "run the command again")
    if isinstance(result := next(channel.receive_values(), lost_error), Exception):
        raise result
    return result


def _open_pipe(stack: ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    read_descriptor, write_descriptor = os.pipe()
    streams = open(read_descriptor, "rb"), open(write_descriptor, "wb")  # noqa: SIM115
    stack.callback(_close_streams, *streams)
    return streams


def _close_streams(*streams: IO[bytes]) -> None:
    for stream in streams:
        with suppress(BrokenPipeError):  # Closing flushes, and the other process may have exited.
            stream.close()
