from collections import Counter
from pathlib import Path
lazy import shlex

import click

from portkit.cli.common import create_format_option, layout_option
lazy from portkit.adopt.dependencies import add_dependencies
lazy from portkit.cli.reporting import format_counts, print_findings
lazy from portkit.cli.terminal import escape_control_characters, pluralize_noun, wrap_text
lazy from portkit.importing import DEFAULT_IMPORT_DIRECTORY, import_source
lazy from portkit.read import get_layouts


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--out",
    "output_directory",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="A new directory.  [default: canonical]",
)
@layout_option
@create_format_option()
def command(path: Path, output_directory: Path | None, layout: str | None, output_format: str) -> None:
    """
    PATH is any client's plugin or marketplace, a directory of skills, or a project with files such as .claude/ or
    AGENTS.md. No file is ever overwritten.

    \b
    Examples:
      portkit import ../my-claude-plugin
      portkit import .cursor --out team-rules
    """
    source, report, written = import_source(path, output_directory, layout=layout)
    directory = output_directory or DEFAULT_IMPORT_DIRECTORY
    is_project = bool(get_layouts()[source.layout_id].project_paths)
    manifests = add_dependencies(source, directory, report) if is_project and not report.failed() else []
    counts = Counter(str(component.kind) for plugin in source.plugins for component in plugin.all_components)
    print_findings(report.findings, output_format, layout=source.layout, parts=counts, written=written + manifests)
    if output_format != "json":
        contents = ", ".join(pluralize_noun(count, kind) for kind, count in counts.items()) or "no components"
        result = (
            "Nothing was written"
            if report.failed()
            else f"{pluralize_noun(len(written), 'file')} written to {directory}"
        )
        click.echo(
            wrap_text(f"{source.name} ({source.layout}): {contents}. {result}; {format_counts(report.findings)}.")
        )
        if not report.failed():
            argument = "" if directory == DEFAULT_IMPORT_DIRECTORY else f" {shlex.quote(str(directory))}"
            click.echo(escape_control_characters(f"Next: portkit validate{argument}"))
            if is_project and not argument and Path(source.root).resolve() == Path.cwd().resolve():
                click.echo("Then: portkit adopt, which replaces the originals with generated files")
    if report.failed():
        raise SystemExit(1)
