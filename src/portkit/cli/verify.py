import sys
from pathlib import Path
lazy import signal

import click

from portkit.cli.common import (
    TargetListType,
    create_format_option,
    create_target_option,
    layout_option,
    source_argument,
)
from portkit.resources import list_target_names
lazy from portkit.adapters import InstallMethod
lazy from portkit.cli.verify_report import show_outcomes, show_progress
lazy from portkit.verify.run import verify_source


@click.command()
@source_argument
@create_target_option(TargetListType(), "all that are on PATH")
@click.option("--plugin", "plugins", multiple=True, metavar="NAME", help="Only this plugin of a marketplace.")
@click.option(
    "--route",
    type=click.Choice(["project", "bundle"]),
    default="project",
    show_default=True,
    help="Install into the project, or build a bundle and install it with the client's installer.",
)
@click.option(
    "--compare", is_flag=True, help="Run the cases on the unedited plugin in Claude Code, and report the differences."
)
@click.option(
    "--cases",
    "suite_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Read the cases from this file, not from the plugin's verify.yaml.",
)
@click.option(
    "--timeout",
    type=click.IntRange(min=1),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="Maximum time between two requests of a client to the model.",
)
@layout_option
@create_format_option()
def command(
    path: Path,
    targets: list[str],
    plugins: tuple[str, ...],
    route: str,
    compare: bool,
    suite_path: Path | None,
    timeout: int,
    layout: str | None,
    output_format: str,
) -> None:
    """
    Installs it into a temporary project, starts each client against a scripted model, and reports what loaded, which
    hooks fired, whether restricted agents could write, and the results of the cases in verify.yaml. It needs no account
    or API key, and does not read or change your configuration.

    This runs the plugin's hooks and MCP servers. On Linux they cannot access the network or change your files.

    \b
    Example:
      portkit verify --target claude,codex
      portkit verify path/to/plugin --compare --route bundle
    """
    # Handle SIGTERM like Ctrl-C, so that temporary directories are removed.
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGTERM, previous_handler))
    requested_targets = [] if targets == list_target_names() else targets
    outcomes, report = verify_source(
        path,
        requested_targets,
        plugins=plugins,
        layout=layout,
        method=InstallMethod(route),
        suite_path=suite_path,
        compare=compare,
        timeout=timeout,
        progress=show_progress,
    )
    show_outcomes(outcomes, report, output_format)
    sys.exit(int(report.failed()))
