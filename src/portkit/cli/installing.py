"""The options and the control flow that install, update and uninstall share."""

import sys
from collections.abc import Callable

import click

from portkit.cache.runs import record_repeat
lazy from portkit.adapters import InstallMethod
lazy from portkit.cli.install_report import show_outcome
lazy from portkit.cli.prompts import ConsolePrompter, InteractivePrompter
lazy from portkit.install.plan import Plan
lazy from portkit.install.prompter import MissingArgumentError, Prompter
lazy from portkit.install.repeat import predict_repeat
lazy from portkit.install.root import InstallRoot, find_root
lazy from portkit.install.runner import run_operation
lazy from portkit.install.sync import Operation

type Command = Callable[..., None]
type Decorator = Callable[[Command], Command]


def _combine_options(*options: Decorator) -> Decorator:
    def decorate_command(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate_command


def create_scope_option(default: str | None = "project") -> Decorator:
    scopes, help_text = click.Choice(["project", "user"]), "This project, or every project of this user."
    return click.option("--scope", type=scopes, default=default, show_default=True, help=help_text)


plugin_option = click.option("--plugin", "plugin_names", multiple=True, metavar="NAME", help="Only this plugin.")
configuration_options = _combine_options(
    click.option(
        "--set", "assignments", multiple=True, metavar="NAME=VALUE", help="Set one of the plugin's variables."
    ),
    click.option("--with", "included_groups", multiple=True, metavar="GROUP", help="Include a group of components."),
    click.option("--without", "excluded_groups", multiple=True, metavar="GROUP", help="Exclude a group of components."),
)
execution_options = _combine_options(
    click.option("--dry-run", is_flag=True, help="Show the plan, with diffs, and write nothing."),
    click.option("--force", is_flag=True, help="Overwrite edited and unmanaged files, after a backup."),
    click.option("--yes", "-y", is_flag=True, help="Do not prompt: give consent, and use the default values."),
    click.option("--verbose", "-v", is_flag=True, help="List every finding and consent item, ungrouped."),
)


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def run_command(
    prepare_operation: Callable[[InstallRoot, Prompter], Operation],
    scope: str,
    output_format: str,
    has_drift: Callable[[Plan], bool] | None = None,
    /,
    *,
    dry_run: bool,
    yes: bool,
    verbose: bool,
    always_confirm: bool = False,
) -> None:
    """Run an operation and print its outcome. `has_drift` makes it a dry run that exits with 1 if that holds."""
    check = has_drift is not None
    root, dry_run = find_root(InstallMethod(scope)), dry_run or check
    prompter_type = InteractivePrompter if has_terminal() and not (yes or check) else ConsolePrompter
    prompter = prompter_type(assume_yes=yes, verbose=verbose)
    try:
        with run_operation(
            root, lambda: prepare_operation(root, prompter), prompter, dry_run=dry_run, always_confirm=always_confirm
        ) as outcome:
            show_outcome(outcome, output_format, verbose=verbose)
            if not outcome.is_approved or (has_drift and has_drift(outcome.operation.plan)):
                raise SystemExit(1)
            if repeat := predict_repeat(outcome):
                record_repeat(lambda: show_outcome(repeat, output_format, verbose=verbose))
    except MissingArgumentError as error:
        raise click.UsageError(str(error)) from None
