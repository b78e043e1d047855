import click

from portkit.cli.common import TargetListType, create_format_option, flatten_targets
from portkit.cli.installing import create_scope_option, execution_options, plugin_option, run_command
lazy from portkit.install.operations import prepare_uninstall


@click.command()
@click.argument("targets", nargs=-1, type=TargetListType(), callback=flatten_targets, metavar="[TARGET]...")
@plugin_option
@create_scope_option()
@execution_options
@create_format_option()
def command(
    targets: list[str], plugin_names: tuple[str, ...], scope: str, force: bool, output_format: str, **flags: bool
) -> None:
    """
    With no TARGET and no --plugin, uninstalls every plugin. Needs neither the source nor the network.

    \b
    Examples:
      portkit uninstall cursor
      portkit uninstall --plugin crew --scope user
    """
    run_command(
        lambda root, _: prepare_uninstall(root, targets, plugin_names, force=force),
        scope,
        output_format,
        always_confirm=not (targets or plugin_names),
        **flags,
    )
