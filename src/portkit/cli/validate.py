from pathlib import Path

import click

from portkit.cli.common import create_format_option, layout_option, source_argument, strict_option
lazy from portkit.build.tree import list_render_errors
lazy from portkit.check.fix import FIXED, fix_until_stable
lazy from portkit.cli.reporting import format_counts, print_findings
lazy from portkit.cli.terminal import pluralize_noun, wrap_text
lazy from portkit.loading import load_source


@click.command()
@source_argument
@strict_option
@click.option("--fix", is_flag=True, help="Apply the unambiguous fixes, and list them.")
@layout_option
@create_format_option("github")
def command(path: Path, strict: bool, fix: bool, layout: str | None, output_format: str) -> None:
    """
    PATH is a canonical source, or any client's plugin or marketplace. It defaults to ./canonical, else to `.`.

    \b
    Examples:
      portkit validate --strict
      portkit validate ../my-claude-plugin --fix
    """
    fixes = fix_until_stable(lambda: load_source(path, layout=layout, targets=())[0]) if fix else []
    source, report = load_source(path, layout=layout, targets=(), include_slow_checks=True)
    if strict and not report.failed():
        report.extend(list_render_errors(source))
    print_findings([*fixes, *report.findings], output_format, layout=source.layout)
    if output_format != "json":
        components = pluralize_noun(sum(len(plugin.all_components) for plugin in source.plugins), "component")
        fixed = f", {sum(finding.rule is FIXED for finding in fixes)} fixed" if fix else ""
        click.echo(
            wrap_text(f"{source.name} ({source.layout}, {components}): {format_counts(report.findings)}{fixed}.")
        )
    if report.failed(strict=strict):
        raise SystemExit(1)
