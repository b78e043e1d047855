"""The `portkit` command."""

from contextlib import suppress
from importlib import import_module
from inspect import cleandoc
from typing import Any

import click

from portkit import VERSION_LINE, __version__
from portkit.cli.masking import mask_standard_streams
lazy from portkit.cli.common import format_unknown_name, get_output_format
lazy from portkit.cli.reporting import print_findings
lazy from portkit.filesystem.errors import convert_os_errors, create_system_error
lazy from portkit.findings import FatalError
lazy from portkit.project_adapters import use_project_adapters

# The summaries are here so that `--help` imports no command. The rest of each help text is the command's docstring.
COMMANDS = {
    "init": "Create a plugin in DIR/canonical.",
    "new": "Add an agent, skill, command, rule, hook or server.",
    "import": "Write a client's plugin or project files in the canonical format.",
    "validate": "Find what makes a plugin invalid, or silently not work.",
    "audit": "List what a plugin runs; flag hidden text and remote code.",
    "build": "Compile a plugin into each client's native bundle.",
    "show": "Print a component as a client gets it, or list context costs.",
    "verify": "Test a plugin in the real clients on this machine.",
    "adopt": "Merge every client's files in this project into canonical/.",
    "sync": "Make the project match portkit.yaml.",
    "install": "Install a plugin for some clients, preserving your files.",
    "uninstall": "Remove what portkit installed, and restore your files.",
    "status": "Show what is installed, from where, and what differs.",
    "update": "Bring installed plugins up to date with source and project.",
    "doctor": "Check that this machine will run what is installed.",
    "version": "Print or set a plugin's version.",
    "release": "Create archives, checksums and release notes.",
    "targets": "Show what each client supports.",
    "explain": "Explain a rule and its fix, or list all rules.",
}


def _load_command(name: str) -> click.Command:
    command: click.Command = import_module(f"portkit.cli.{'import_' if name == 'import' else name}").command
    command.name, command.help = name, f"{COMMANDS[name]}\n\n{cleandoc(command.callback.__doc__ or '')}"
    return command


class LazyCommandGroup(click.Group):
    """Loads a command's module only when it is needed, and prints a fatal error as a finding."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load_command(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            ctx.fail(format_unknown_name("command", args[0], COMMANDS))
        name, command, arguments = super().resolve_command(ctx, args)
        try:
            ctx.with_resource(use_project_adapters())  # The arguments may name one of their targets.
        except FatalError:
            if command and not ctx.resilient_parsing:
                command.make_context(name, arguments, ctx, resilient_parsing=True)  # Stores `--format` for the error.
                raise
        return name, command, arguments

    def main(self, *args: Any, **kwargs: Any) -> Any:
        kwargs["windows_expand_args"] = False  # click would expand `${TOKEN}`, and the secret would be stored.
        with mask_standard_streams():
            try:
                return super().main(*args, **kwargs)
            except OSError as error:  # From `--help`, or from printing another error on standard output.
                with suppress(OSError):
                    print_findings(create_system_error(error).findings, to_stderr=True)
                raise SystemExit(1) from None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with convert_os_errors():
                return super().invoke(ctx)
        except FatalError as error:
            print_findings(error.findings, get_output_format(ctx), to_stderr=True)
            ctx.exit(1)
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, "--version", message=VERSION_LINE)
def portkit() -> None:
    """Write a plugin once; compile it for every AI coding client.

    \b
    Example:
      portkit init my-plugin && cd my-plugin
      portkit build --target all
      portkit install cursor
    """
