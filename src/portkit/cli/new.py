from pathlib import Path

import click

from portkit.cli.common import create_format_option, select_source_path
lazy from portkit import api
lazy from portkit.cli.reporting import print_findings
lazy from portkit.cli.terminal import escape_control_characters


@click.command()
@click.argument("kind", metavar="KIND", type=click.Choice(["agent", "skill", "command", "rule", "hook", "server"]))
@click.argument("name")
@click.option(
    "--source",
    "path",
    type=click.Path(path_type=Path),
    callback=select_source_path,
    help="The plugin.  [default: ./canonical, else .]",
)
@create_format_option()
def command(kind: str, name: str, path: Path, output_format: str) -> None:
    """
    KIND is agent, skill, command, rule, hook or server. The result passes `validate --strict`, and no file is
    overwritten.

    \b
    Examples:
      portkit new skill release-notes
      portkit new command git/commit
    """
    changes = api.new(kind, name, path)
    if output_format == "json":
        print_findings([], output_format, changes=[{"path": path, "action": action} for path, action in changes])
    else:
        click.echo("\n".join(escape_control_characters(f"{action}d {path}") for path, action in changes))
