from typing import Any

import click

from portkit.cli.common import create_format_option
lazy from portkit.adapters import Adapter, InstallMethod, load_adapter
lazy from portkit.cli.reporting import print_findings
lazy from portkit.cli.summary import SUPPORT_SYMBOLS
lazy from portkit.cli.terminal import format_table, print_lines, wrap_text
lazy from portkit.resources import list_target_names
lazy from portkit.targets import list_bundle_targets, list_core_targets

_COLUMN_HEADINGS = frozendict(
    {
        "tool limit": "tools",
        "always-on rule": "rule",
        "path-scoped rule": "path",
        "on-demand rule": "demand",
        "command": "cmd",
        "server": "mcp",
    }
)


@click.command()
@create_format_option()
def command(output_format: str) -> None:
    """
    \b
    Example:
      portkit targets --format json
    """
    adapters = [load_adapter(target) for target in list_target_names()]
    if output_format == "json":
        print_findings([], output_format, targets=[_serialize_adapter(adapter) for adapter in adapters])
        return
    notes = [
        "* In a project install; another method differs. `--format json` has each one.",
        "tools: an agent's tool list. rule, path, demand: always-on, path-scoped and on-demand rules.",
        f"`install all`: {', '.join(list_core_targets())}.",
        f"`build --target all`: {', '.join(list_bundle_targets())}.",
    ]
    print_lines([*_format_matrix(adapters), "", *map(wrap_text, notes)])


def _serialize_adapter(adapter: Adapter) -> dict[str, Any]:
    def serialize_support(feature: str, method: InstallMethod) -> dict[str, str]:
        level, reason = adapter.get_support(feature, method)
        return {"fate": level, "why": reason}

    return {
        "name": adapter.name,
        "title": adapter.title,
        "experimental": not adapter.verified_by,
        "verified_by": adapter.verified_by or None,
        "tested": adapter.tested_versions,
        "support": {
            feature: {method: serialize_support(feature, method) for method in adapter.install_methods}
            for feature in adapter.support
        },
    }


def _format_matrix(adapters: list[Adapter]) -> list[str]:
    """Use symbols in place of words if the terminal is too narrow."""
    features = list(adapters[0].support)

    def format_rows(symbols: dict[str, str]) -> list[str]:
        def format_cell(cell: str) -> str:
            return symbols.get(level := cell.rstrip("*"), level) + cell.removeprefix(level)

        heading = ["", "verified", *(_COLUMN_HEADINGS.get(feature, feature) for feature in features)]
        rows = [
            [each.name, each.verified_by or "no", *map(format_cell, map(each.summarize_support, features))]
            for each in adapters
        ]
        return format_table([heading, *rows])

    lines = format_rows({})
    if len(lines) == 1 + len(adapters):  # The columns fit side by side.
        return lines
    symbols = {str(level): symbol or "+" for level, symbol in SUPPORT_SYMBOLS.items()}
    return [*format_rows(symbols), f"({'  '.join(f'{symbol} {level}' for level, symbol in symbols.items())})"]
