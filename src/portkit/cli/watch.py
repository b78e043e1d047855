"""`build --watch`."""

import gc
from collections.abc import Callable
from pathlib import Path

import click
import watchfiles

from portkit.cli.reporting import print_findings
from portkit.cli.terminal import escape_control_characters
from portkit.findings import FatalError
from portkit.resources import list_target_names


def repeat_on_change(run_build: Callable[[], object], source: Path, output_directory: Path, output_format: str) -> None:
    gc.enable()
    generated_directories = [(output_directory / target).resolve() for target in list_target_names()]

    def is_source_change(_: watchfiles.Change, path: str) -> bool:
        return ".git" not in Path(path).parts and not any(map(Path(path).is_relative_to, generated_directories))

    if not source.exists():
        run_build()  # Raises the error for a missing source.
    # The first timeout starts the first build, so that no edit is missed before the watcher starts.
    batches = watchfiles.watch(source.resolve(), watch_filter=is_source_change, rust_timeout=100, yield_on_timeout=True)
    for index, changes in enumerate(batches):
        if changes or not index:
            try:
                run_build()
            except FatalError as error:
                print_findings(error.findings, output_format, to_stderr=True)
            click.echo(escape_control_characters(f"Watching {source}; Ctrl-C stops."), err=True)
