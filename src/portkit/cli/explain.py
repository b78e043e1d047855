lazy import json
lazy import textwrap

import click

from portkit.cli.common import create_format_option, format_unknown_name
lazy from portkit.check.registry import list_rules, summarize_rule
lazy from portkit.cli.reporting import SEVERITY_COLORS
lazy from portkit.cli.terminal import format_table, get_terminal_width, print_lines, style_text


def _complete_rule_id(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    return [rule.id for rule in list_rules() if rule.id.startswith(incomplete)]


@click.command()
@click.argument("rule_id", metavar="[RULE]", required=False, shell_complete=_complete_rule_id)
@create_format_option()
def command(rule_id: str | None, output_format: str) -> None:
    """
    \b
    Example:
      portkit explain dead-matcher
    """
    rules = {rule.id: rule for rule in list_rules()}
    if rule_id is not None and rule_id not in rules:
        raise click.UsageError(format_unknown_name("rule", rule_id, rules))
    if output_format == "json":
        selected = rules.values() if rule_id is None else [rules[rule_id]]
        entries = [{"rule": rule.id, "severity": rule.severity, "explanation": rule.explanation} for rule in selected]
        click.echo(json.dumps({"rules": entries}, indent=2))
    elif rule_id is None:
        rows = [(rule.id, rule.severity, summarize_rule(rule)) for rule in rules.values()]
        print_lines(format_table([("Rule", "Severity", "Finds"), *rows], wraps_last_column=True))
    else:
        _, severity, explanation = rules[rule_id]
        click.echo(style_text(f"{severity}[{rule_id}]", SEVERITY_COLORS[severity], bold=True))
        for paragraph in explanation.split("\n\n"):
            click.echo("\n" + textwrap.fill(paragraph, min(get_terminal_width(), 100), break_on_hyphens=False))
