import click

from portkit.cli.common import create_format_option
from portkit.cli.installing import create_scope_option
lazy from portkit.adapters import InstallMethod
lazy from portkit.cli.install_json import serialize_record
lazy from portkit.cli.install_report import format_title
lazy from portkit.cli.reporting import print_findings
lazy from portkit.cli.terminal import style_text, wrap_text
lazy from portkit.install.root import find_roots
lazy from portkit.install.status import PluginStatus, get_status


@click.command()
@create_scope_option(None)
@create_format_option()
def command(scope: str | None, output_format: str) -> None:
    """
    Lists what was edited, is missing or is out of date, at both scopes unless --scope is given. Uses no network. Exits
    with 1 if anything differs.

    \b
    Example:
      portkit status --format json
    """
    statuses = [status for root in find_roots(InstallMethod(scope) if scope else None) for status in get_status(root)]
    if output_format == "json":
        plugins = [
            serialize_record(status.record) | {"scope": status.root.install_method, "clean": not status.has_drift}
            for status in statuses
        ]
        print_findings(
            [finding for status in statuses for finding in status.report.findings], output_format, plugins=plugins
        )
    else:
        _show_statuses(statuses)
    if any(status.has_drift for status in statuses):
        raise SystemExit(1)


def _show_statuses(statuses: list[PluginStatus]) -> None:
    if not statuses:
        click.echo("Nothing is installed. Try `portkit install cursor --from builtin`.")
    for status in statuses:
        record = status.record
        targets = ", ".join(record.targets)
        line = f"{format_title(record)} ({status.root.install_method}) for {targets}, from {record.source}"
        click.echo(style_text(wrap_text(line if status.has_drift else f"{line}: as installed"), bold=True))
        print_findings(status.report.findings)
