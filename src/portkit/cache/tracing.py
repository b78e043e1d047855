"""Records every path that this process accesses or modifies.

An audit hook reports opens, listings and modifications. `os.stat` and `os.lstat` raise no audit event, so they are
wrapped. No code has to declare its inputs, with one exception: `DirEntry.stat` is invisible here, so use `os.stat`.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import islice
from stat import S_ISLNK, S_ISREG
lazy import subprocess
lazy from typing import Any

from portkit.cache.dependencies import (
    ABSENT,
    Status,
    create_listing,
    is_directory_status,
    read_listing,
    read_status,
    unpack_status,
    untraced_lstat,
    untraced_stat,
)
from portkit.cache.trace import WHOLE_SECOND_RESOLUTION_NS, Trace

MAX_PATH_COUNT = 500_000

_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_UNTRACEABLE_EVENTS = {
    *("builtins.input", "socket.connect", "socket.getaddrinfo", "time.sleep"),
    *("os.chdir", "os.exec", "os.posix_spawn", "os.spawn", "os.system", "subprocess.Popen"),
}
# Reading and writing bytecode affects only the time. `stop_trace` records the modules' source files instead.
_IMPORT_SYSTEM = "<frozen importlib._bootstrap_external>"

# A second write within the resolution of a file's timestamps would leave its status unchanged.
_CLOCK_TICK_NS = 10_000_000

_trace: Trace | None = None
_working_directory = ""
_ignored_prefixes: tuple[str, ...] = ()
_write_time_ns = 0
_is_reading_input = _is_querying = False
_inherited_counts = (0, 0)


def start_trace(ignored_directory: str) -> None:
    global _trace, _working_directory, _ignored_prefixes
    _trace, _working_directory = Trace(), os.path.join(os.getcwd(), "")
    _ignored_prefixes = "/proc/", ignored_directory
    os.stat, os.lstat = _wrap_stat(untraced_stat), _wrap_stat(untraced_lstat)
    os.register_at_fork(after_in_child=_count_inherited_paths)
    sys.addaudithook(_handle_event)


def stop_trace() -> Trace | None:
    """Return None if the process has an untraceable input, such as a subprocess. A child omits what it inherited."""
    if _trace:
        start_time_ns = _trace.start_time_ns
        for module in list(sys.modules.values()):
            _record_status(getattr(module, "__dict__", {}).get("__file__"), access_time_ns=start_time_ns)
    if (trace := _trace) and any(_inherited_counts):
        trace.statuses = dict(islice(trace.statuses.items(), _inherited_counts[0], None))
        trace.listings = dict(islice(trace.listings.items(), _inherited_counts[1], None))
    discard_trace()
    return trace


def discard_trace() -> None:
    global _trace
    _trace, os.stat, os.lstat = None, untraced_stat, untraced_lstat


def merge_trace(child_trace: Trace | None) -> None:
    """Add the result of `stop_trace` in a forked child."""
    if not (_trace and child_trace and _trace.merge_child(child_trace)):
        discard_trace()


def has_traced_writes() -> bool:
    return bool(_trace and _trace.written)


@contextmanager
def pause_trace() -> Iterator[None]:
    """For code that modifies nothing, and that a run without changes to make does not execute or depend on."""
    global _trace
    trace, _trace = _trace, None
    yield  # After an exception, the trace stays discarded.
    _trace = trace


@contextmanager
def trace_inputs() -> Iterator[None]:
    """For code that reads a source. If the run then modifies a path that it accessed, the next run may differ."""
    global _is_reading_input
    was_reading_input, _is_reading_input = _is_reading_input, True
    try:
        yield
    finally:
        _is_reading_input = was_reading_input


def mark_output_directory(path: os.PathLike[str]) -> None:
    """Declare that reading the source skips `path`, so that creating it does not change an input."""
    if _trace:
        _trace.output_directory = _make_absolute(path)


def call_query[Argument](query: Callable[[Argument], list[str]], argument: Argument) -> list[str]:
    """Call a function whose uses of `run_program` change nothing and take no input. A replay runs those again."""
    global _is_querying
    _is_querying = True
    try:
        return query(argument)
    finally:
        _is_querying = False


def run_program(
    arguments: list[str], *, cwd: os.PathLike[str], env: dict[str, str], timeout: float, **options: Any
) -> subprocess.CompletedProcess[bytes]:
    """Like `subprocess.run`, which discards the trace, but within `call_query` the result becomes a dependency."""
    with pause_trace() if _is_querying else nullcontext():
        process = subprocess.run(arguments, cwd=cwd, env=env, timeout=timeout, capture_output=True, **options)
    if _trace:
        # The other variables are part of the entry's key. They are not stored, since they may be secrets.
        overrides = tuple((name, env.get(name)) for name in env | os.environ if env.get(name) != os.getenv(name))
        query, result = (tuple(arguments), os.fspath(cwd), overrides, timeout), (process.returncode, process.stdout)
        if _trace.queries.setdefault(query, result) != result:
            discard_trace()
    return process


def list_entries(directory: str | os.PathLike[str]) -> list[os.DirEntry[str]]:
    """Like `os.scandir`, for which the trace reads the directory a second time."""
    listings, path = _trace.listings if _trace else {}, _make_absolute(directory)
    if not (_trace and path) or path in listings:
        return list(os.scandir(directory))
    listings[path] = {}  # `_record_listing` then skips it.
    try:
        entries = list(os.scandir(directory))
        listings[path] = create_listing(entries)
    except OSError, ValueError:
        del listings[path]
        entries = list(os.scandir(directory))  # The trace records the error.
    return entries


def stamp_file(descriptor: int) -> None:
    """Give a file that was just written an mtime that no later write has, even within the timestamps' resolution."""
    global _write_time_ns
    if _trace:
        _write_time_ns = _write_time_ns or time.time_ns()
        with suppress(OSError):  # `record_write` then finds another mtime.
            os.utime(descriptor, ns=(_write_time_ns, _write_time_ns))


def record_write(path: str) -> None:
    """Record the status of a file that has passed `stamp_file`, once it is at `path` and has its mode."""
    if trace := _trace:
        path = _make_absolute(path)
        trace.written[path] = status = read_status(path)
        trace.modified_paths.discard(path)
        mtime_ns, _, ctime_ns = unpack_status(status)
        trace.last_write_ctime_ns = max(trace.last_write_ctime_ns, ctime_ns)
        if mtime_ns != _write_time_ns or not _write_time_ns:
            discard_trace()


def wait_for_timestamps(last_ctime_ns: int) -> None:
    """Return once an edit of any written file would get another ctime. Printing the report usually takes longer."""
    remaining_ns = last_ctime_ns + _CLOCK_TICK_NS - time.time_ns()
    time.sleep(min(max(remaining_ns, 0), _CLOCK_TICK_NS) / 1e9)


def _count_inherited_paths() -> None:
    global _inherited_counts
    _inherited_counts = (len(_trace.statuses), len(_trace.listings)) if _trace else (0, 0)


def _wrap_stat(original: Callable[..., os.stat_result]) -> Callable[..., os.stat_result]:
    def trace_stat(path: Any, **options: Any) -> os.stat_result:
        status = None
        try:  # Unless `path` is a symlink, one system call serves both the caller and the trace.
            status = None if options or type(path) is int else untraced_lstat(path)
        finally:
            _record_status(path, status)
        return status if status and not S_ISLNK(status.st_mode) else original(path, **options)

    for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if original in functions:  # shutil looks `os.stat` up in these sets.
            functions.add(trace_stat)
    return trace_stat


def _handle_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _trace:
        return
    if event in _UNTRACEABLE_EVENTS:
        discard_trace()
    elif type(path := arguments[0]) is not int:
        # Inspecting the frame raises two more events, so thousands of ordinary paths skip it.
        may_be_import = event == "os.listdir" or (type(path) is str and "__pycache__" in path)
        if not (may_be_import and sys._getframe(1).f_code.co_filename == _IMPORT_SYSTEM):
            _HANDLERS[event](_trace, *arguments)


def _record_open(trace: Trace, path: Any, mode: str | None, flags: int) -> None:
    if not flags & _WRITE_FLAGS:
        _record_status(path)
    elif path := _make_absolute(path):
        trace.modified_paths.add(path)


def _record_mkdir(trace: Trace, path: Any, *_: Any) -> None:
    if path := _make_absolute(path):
        is_nested = path.rpartition("/")[0] in trace.created_directories
        is_new = is_nested or trace.statuses.get(_record_status(path)) == ABSENT
        (trace.created_directories if is_new else trace.modified_paths).add(path)


def _record_modification(trace: Trace, path: Any, *_: Any) -> None:
    if path := _record_status(path):
        trace.modified_paths.add(path)


def _record_link(trace: Trace, source: Any, destination: Any, *_: Any) -> None:
    _record_modification(trace, destination)


def _record_rename(trace: Trace, source: Any, destination: Any, *_: Any) -> None:
    if (source := _make_absolute(source)) in trace.modified_paths and source not in trace.statuses:
        trace.modified_paths.remove(source)  # A temporary file.
    else:
        _record_modification(trace, source)
    if destination := _make_absolute(destination):
        trace.modified_paths.add(destination)


def _record_listing(trace: Trace, path: Any) -> None:
    if not (path := _record_status(path or os.curdir)):
        return
    if _is_reading_input:
        trace.input_directories.add(path)
    if path not in trace.listings and is_directory_status(trace.statuses[path]):
        trace.listings[path] = {}  # Reading the listing raises the same event again.
        trace.listings[path] = read_listing(path)


def _record_status(path: Any, known_status: os.stat_result | None = None, access_time_ns: int = 0) -> str:
    """Return the absolute path, or an empty string if it is not traced."""
    if not (trace := _trace):
        return ""
    statuses = trace.statuses
    if path not in statuses:
        if not (path := _make_absolute(path)):
            return ""
        if path not in statuses:
            is_own = path in trace.modified_paths or path in trace.written or path in trace.created_directories
            is_absent = is_own or statuses.get(path.rpartition("/")[0]) == ABSENT
            statuses[path] = status = ABSENT if is_absent else read_status(path, known_status)
            if len(statuses) > MAX_PATH_COUNT or _is_volatile(status, access_time_ns or time.time_ns()):
                discard_trace()
    if _is_reading_input:
        trace.input_paths.add(path)
    return path  # type: ignore[no-any-return]


def _make_absolute(path: Any) -> str:
    """Return an empty string for a descriptor or an ignored path."""
    if path is None or type(path) is int:
        return ""
    name = path if type(path) is str else os.fsdecode(path)
    name = name if name.startswith("/") else _working_directory + name
    if name.startswith(_ignored_prefixes):
        return ""
    # The parent of a symlink is that of its target. A path that is normal already shares the caller's string.
    return name if "/.." in name or (normalized := os.path.normpath(name)) == name else normalized


def _is_volatile(status: Status, access_time_ns: int) -> bool:
    """Whether the content can change while `status` does not. No program can set ctime, unlike mtime."""
    _, mode, ctime_ns = unpack_status(status)
    if not ctime_ns:
        return False
    resolution_ns = 2 * _CLOCK_TICK_NS if ctime_ns % 1_000_000_000 else WHOLE_SECOND_RESOLUTION_NS
    return not S_ISREG(mode) or ctime_ns > access_time_ns - resolution_ns


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": _record_open,
    "os.mkdir": _record_mkdir,
    "os.rename": _record_rename,
    **dict.fromkeys(["os.listdir", "os.scandir"], _record_listing),
    **dict.fromkeys(["os.link", "os.symlink"], _record_link),
    **dict.fromkeys(["os.chmod", "os.chown", "os.remove", "os.rmdir", "os.truncate", "os.utime"], _record_modification),
}
_EVENTS = frozenset([*_HANDLERS, *_UNTRACEABLE_EVENTS])
