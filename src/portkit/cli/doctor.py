from itertools import groupby
from operator import attrgetter

import click

from portkit.cli.common import create_format_option
lazy from portkit.adapters import Adapter
lazy from portkit.cli.reporting import format_label, print_findings, sort_by_severity
lazy from portkit.cli.terminal import escape_control_characters, format_table, print_lines, wrap_text
lazy from portkit.findings import Report
lazy from portkit.install.doctor import Client, run_diagnostics
lazy from portkit.install.load_report import ItemRow
lazy from portkit.install.root import find_roots


@click.command()
@click.option("--verbose", "-v", is_flag=True, help="Show what each client loads, and from where.")
@create_format_option()
def command(verbose: bool, output_format: str) -> None:
    """
    Checks the clients' versions, the programs that hooks and servers call, and whether each client will load what is
    installed: shadowed files, disabled hooks, missing trust and duplicates. Exits with 1 on a warning or an error.

    \b
    Example:
      portkit doctor
    """
    clients, load_report, report = run_diagnostics(find_roots(None))
    item_rows = [row for client in clients for row in load_report.list_rows(client.adapter.name)] if verbose else []
    if output_format == "json":
        rows = [
            {"target": client.adapter.name, "version": client.version, "tested": client.is_tested} for client in clients
        ]
        verbose_fields = {"loading": [row._asdict() for row in item_rows]} if verbose else {}
        print_findings(report.findings, output_format, to_stderr=False, clients=rows, **verbose_fields)
    else:
        _show_items(item_rows)
        _show_diagnostics(clients, report)
    if report.failed(strict=True):
        raise SystemExit(1)


def _show_items(rows: list[ItemRow]) -> None:
    for target, target_rows in groupby(rows, attrgetter("target")):
        cells = [(row.category, row.name, row.path, row.plugin or "-", row.explanation) for row in target_rows]
        table = [list(map(escape_control_characters, line)) for line in dict.fromkeys(cells)]
        click.echo(
            "\n".join(
                [*format_table([[target, "name", "path", "plugin", "status"], *table], wraps_last_column=True), ""]
            )
        )


def _describe_testing(adapter: Adapter) -> str:
    return adapter.tested_versions or ("-" if adapter.verified_by else "unverified")


def _show_diagnostics(clients: list[Client], report: Report) -> None:
    rows = [
        [adapter.name, "not found" if version is None else version or "unknown", _describe_testing(adapter)]
        for adapter, version in clients
    ]
    print_lines([*format_table([["client", "version", "tested"], *rows]), ""])
    for finding in sort_by_severity(report.findings):
        prefix = "".join(f"{text}: " for text in (finding.target, finding.location and finding.location.path) if text)
        click.echo(wrap_text(f"{prefix}{finding.message} -> {finding.help}", f"{format_label(finding)} "))
    if not report.failed(strict=True):
        click.echo("No problems found.")
