import click

from portkit.cli.common import create_format_option
from portkit.cli.installing import (
    configuration_options,
    create_scope_option,
    execution_options,
    plugin_option,
    run_command,
)
lazy from portkit.install.operations import prepare_update
lazy from portkit.install.selection import InstallOptions


@click.command()
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if an update would change a file.")
@plugin_option
@create_scope_option()
@configuration_options
@execution_options
@create_format_option()
def command(
    check: bool,
    plugin_names: tuple[str, ...],
    scope: str,
    assignments: tuple[str, ...],
    included_groups: tuple[str, ...],
    excluded_groups: tuple[str, ...],
    force: bool,
    output_format: str,
    **flags: bool,
) -> None:
    """
    Variable values and selected groups are kept; `when` conditions are evaluated again.

    \b
    Examples:
      portkit update --check
      portkit update --plugin crew --set repair_rounds=3
    """
    options = InstallOptions(assignments, included_groups, excluded_groups)
    run_command(
        lambda root, prompter: prepare_update(root, plugin_names, options, prompter, force=force),
        scope,
        output_format,
        (lambda plan: bool(plan.differences)) if check else None,
        **flags,
    )
