import click

from portkit.cli.common import CORE_TARGETS, create_format_option, flatten_targets, strict_option
from portkit.cli.installing import (
    configuration_options,
    create_scope_option,
    execution_options,
    plugin_option,
    run_command,
)
lazy from portkit.install.operations import prepare_install
lazy from portkit.install.prompter import Prompter
lazy from portkit.install.root import InstallRoot
lazy from portkit.install.selection import InstallOptions
lazy from portkit.install.state import read_state
lazy from portkit.install.sync import Operation
lazy from portkit.targets import detect_targets


@click.command()
@click.argument("targets", nargs=-1, type=CORE_TARGETS, callback=flatten_targets, metavar="[TARGET]...")
@click.option("--from", "source", metavar="SOURCE", help="The location of the plugin.")
@plugin_option
@create_scope_option()
@configuration_options
@click.option(
    "--only", multiple=True, metavar="COMPONENT", help="Only this component, such as skills/pdf, or this kind."
)
@strict_option
@execution_options
@create_format_option()
def command(
    targets: list[str],
    source: str | None,
    plugin_names: tuple[str, ...],
    scope: str,
    assignments: tuple[str, ...],
    included_groups: tuple[str, ...],
    excluded_groups: tuple[str, ...],
    only: tuple[str, ...],
    strict: bool,
    force: bool,
    output_format: str,
    **flags: bool,
) -> None:
    """
    SOURCE is a directory, a .zip or .tar.gz, a git URL or owner/repo (with an optional #ref), or `builtin`. It defaults
    to the source in portkit.yaml, else ./canonical, else the working directory. TARGET defaults to `targets` in
    portkit.yaml. The plugin is added to that file.

    \b
    Examples:
      portkit install cursor --from builtin
      portkit install claude codex --from owner/repo#v1.2.0 --plugin reviewer
    """
    options = InstallOptions(assignments, included_groups, excluded_groups, only)

    def prepare_operation(root: InstallRoot, prompter: Prompter) -> Operation:
        selected_targets = targets or _select_targets(root, prompter)
        operation = prepare_install(root, selected_targets, source, plugin_names, options, prompter, force=force)
        operation.is_strict = strict
        return operation

    run_command(prepare_operation, scope, output_format, **flags)


def _select_targets(root: InstallRoot, prompter: Prompter) -> list[str]:
    if targets := read_state(root).manifest.fields.get("targets"):
        return list(targets)
    detected_targets = detect_targets(root.directory)
    if not prompter.is_interactive:
        found = (
            f"these clients were found: {' '.join(detected_targets)}" if detected_targets else "see `portkit targets`"
        )
        raise click.UsageError(f"Missing argument 'TARGET...'; {found}")
    return list(click.prompt("Which targets", ",".join(detected_targets) or None, type=CORE_TARGETS, err=True))
