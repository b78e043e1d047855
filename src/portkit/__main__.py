"""Starts and ends the process. The command line itself is `portkit.cli.main`."""

import atexit
import gc
import os
import sys

from portkit import VERSION_LINE
lazy from portkit.cache.runs import replay_run, store_run
lazy from portkit.cli.main import portkit

HELP_PATH = os.path.join(os.path.dirname(__file__), "cli", "help.txt")
"""What click prints for `--help` on a screen of `HELP_COLUMN_COUNT` or more columns. docs/generate.py writes it."""
HELP_COLUMN_COUNT = 80


def main() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The descriptor is closed, as by `>&-`.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    gc.disable()  # A run is short and creates few cycles, and collection would take a tenth of its time.
    sys.set_lazy_imports("all")  # Imports are half of a short run, and it uses a fraction of what libraries import.
    exit_codes: list[int] = []
    atexit.register(_skip_teardown, exit_codes)
    try:
        if text := _get_constant_output(sys.argv[1:]):
            _print_output(text)
        elif replay_run():
            sys.exit(0)
        else:
            _run_command()
    except SystemExit as request:
        exit_codes += [request.code] if isinstance(request.code, int) else []
        raise
    finally:
        _discard_unwritable_output()
        gc.freeze()  # Skips the collection at interpreter exit.


def _run_command() -> None:
    try:
        portkit(prog_name="portkit")
    except SystemExit as request:
        if not request.code:
            store_run()
        raise


def _skip_teardown(exit_codes: list[int]) -> None:
    """The last exit handler. Threads are joined and streams are flushed, and freeing every object takes 3% of a run."""
    if exit_codes:
        os._exit(exit_codes[0])


def _get_constant_output(arguments: list[str]) -> str | None:
    """Return the output of `--version` or `--help` without importing click, which would triple their time."""
    if arguments == ["--version"]:
        return f"{VERSION_LINE}\n"
    if arguments in (["--help"], ["-h"]) and not _is_screen_narrow():
        with open(HELP_PATH, encoding="utf-8") as file:
            return file.read()
    return None


def _is_screen_narrow() -> bool:
    try:
        return int(os.environ.get("COLUMNS") or os.get_terminal_size().columns) < HELP_COLUMN_COUNT
    except OSError, ValueError:  # Standard output is not a terminal, or `COLUMNS` is not a number.
        return False


def _print_output(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except OSError:
        portkit(prog_name="portkit")  # Fails in the same way, and reports it.


def _discard_unwritable_output() -> None:
    """A failed write was already reported. The interpreter would retry it at exit and print the exception."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


if __name__ == "__main__":
    main()
