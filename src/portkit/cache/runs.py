"""Replays the output of a command that has nothing to change, for as long as nothing that it accesses has changed."""

import gc
import os
import sys
lazy from collections.abc import Callable
lazy from typing import Any, TextIO

from portkit.cache import dependencies, store
lazy from portkit.cache import tracing

# On Windows, ctime is the creation time, and `os.path` does not call `os.stat`.
_IS_SUPPORTED = os.name == "posix"
_MIN_COLLECTED_PATH_COUNT = 50_000
_SHELL_VARIABLES = ("_", "OLDPWD", "SHLVL")
# These write or start a program in nearly every run, so tracing them would only cost time.
_UNTRACED_COMMANDS = frozenset(["adopt", "import", "init", "new", "release", "uninstall", "verify"])

type _Output = list[tuple[bool, bytes]]

_key: object = None
_output: _Output = []
_repeat_output: _Output | None = None
_is_recording_repeat = False


def replay_run() -> bool:
    """Print the stored output of this command line and return True, or else start to record this run."""
    global _key
    if not _IS_SUPPORTED or os.environ.get("PORTKIT_NO_CACHE") or not _UNTRACED_COMMANDS.isdisjoint(sys.argv[1:2]):
        return False
    try:
        _key = _describe_process()
        entry: Any = store.load_value(_key)
        if entry and dependencies.is_unchanged(entry["dependencies"]):
            for is_error, data in entry["output"]:
                stream = (sys.stderr if is_error else sys.stdout).buffer
                stream.write(data)
                stream.flush()
            return True
        tracing.start_trace(ignored_directory=store.create_entry_directory())
    except OSError:
        pass  # Either the cache is unusable, or the command fails in the same way and reports it.
    return False


def write_output(text: str, stream: TextIO, *, is_error: bool) -> None:
    if not _is_recording_repeat:
        stream.write(text)
    if _key is not None:
        _output.append((is_error, text.encode(stream.encoding, stream.errors or "strict")))


def record_repeat(print_output: Callable[[], None], *, keeps_output: bool = False) -> None:
    """Declare that the same command would now change nothing, succeed, and print what `print_output` does.

    That output is not shown. With `keeps_output`, it follows what this run has printed so far.
    """
    global _output, _repeat_output, _is_recording_repeat
    if tracing.has_traced_writes():
        output, _output, _is_recording_repeat = _output, list(_output) if keeps_output else [], True
        try:
            print_output()
            _repeat_output = _output
        finally:
            _output, _is_recording_repeat = output, False


def store_run() -> None:
    """Call this after a successful run. One that modified a file is stored only if it has called `record_repeat`."""
    trace = tracing.stop_trace() if _key is not None else None
    if trace and len(trace.statuses) + len(trace.written) > _MIN_COLLECTED_PATH_COUNT:
        gc.collect()  # The command's data has cycles, and would stay in memory beside the copies that are made here.
    if trace and (state := trace.compute_dependencies(allows_changes=_repeat_output is not None)):
        last_ctime_ns = trace.last_write_ctime_ns
        del trace  # marshal keeps a table of the values that have a second reference.
        store.store_value(_key, {"dependencies": state, "output": _repeat_output or _output})
        tracing.wait_for_timestamps(last_ctime_ns)


def _describe_process() -> object:
    """Return every input of a command that is not a file."""
    environment = sorted(item for item in os.environ.items() if item[0] not in _SHELL_VARIABLES)
    terminals = [os.isatty(descriptor) and os.get_terminal_size(descriptor) for descriptor in range(3)]
    # Another commit of the same version may have another format of entries, which must not even be loaded.
    entry_format = [dependencies.read_status(path) for path in (__file__, dependencies.__file__)]
    return sys.executable, entry_format, sys.argv, os.getcwd(), os.geteuid(), os.getgroups(), environment, terminals
