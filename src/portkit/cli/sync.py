import click

from portkit.cli.common import create_format_option
from portkit.cli.installing import create_scope_option, execution_options, run_command
lazy from portkit.install.operations import prepare_full_sync


@click.command()
@click.option("--locked", "is_locked", is_flag=True, help="Exit with 1, and write nothing, if a lock would change.")
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if any file would change.")
@click.option("--offline", "is_offline", is_flag=True, help="Read git sources only from the cache.")
@create_scope_option()
@execution_options
@create_format_option()
def command(
    is_locked: bool, check: bool, is_offline: bool, scope: str, force: bool, output_format: str, **flags: bool
) -> None:
    """
    Installs, changes and removes plugins until the project matches portkit.yaml. A git source stays at its locked
    commit until `update`, or an edit of its entry, moves it.

    \b
    Examples:
      portkit sync
      portkit sync --check
    """
    run_command(
        lambda root, prompter: prepare_full_sync(
            root, prompter, is_locked=is_locked, is_offline=is_offline, force=force
        ),
        scope,
        output_format,
        (lambda plan: bool(plan.differences or plan.list_state_changes())) if check else None,
        **flags,
    )
