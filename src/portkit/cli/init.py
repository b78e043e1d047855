from pathlib import Path
lazy import shlex

import click

from portkit.cli import installing
lazy from portkit.cli.terminal import escape_control_characters
lazy from portkit.init import create_project
lazy from portkit.release.workflow import find_install_source
lazy from portkit.targets import detect_targets


@click.command()
@click.argument("directory", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--name", help="The plugin's name.  [default: the directory's]")
@click.option("--workflow/--no-workflow", default=None, help="Add a GitHub Actions workflow.  [default: ask, else no]")
def command(directory: Path, name: str | None, workflow: bool | None) -> None:
    """
    \b
    Example:
      portkit init my-plugin --workflow
    """
    is_interactive = installing.has_terminal()
    if workflow is None and is_interactive:
        workflow = click.confirm("Add a GitHub Actions workflow that checks pull requests and releases tags?", err=True)
    for path in create_project(directory, name, has_workflow=bool(workflow)):
        click.echo(escape_control_characters(f"created {path}"))
    if not workflow:
        click.echo("`portkit init --workflow` adds a GitHub Actions workflow for checks and releases.")
    elif find_install_source() is None:
        click.echo("Set the repository variable PORTKIT_SOURCE to the git URL that the workflow installs portkit from.")
    prefix = "" if directory == Path() else f"cd {shlex.quote(str(directory))} && "
    click.echo(escape_control_characters(f"Next: {prefix}portkit build"))
    if is_interactive and (targets := detect_targets(directory)):  # Detection loads every adapter.
        click.echo(f"To try it in the clients that were found: portkit install {' '.join(targets)}")
