from pathlib import Path
lazy import json

import click

from portkit.cli.common import create_format_option, strict_option
lazy from portkit.cli.reporting import format_counts, print_findings
lazy from portkit.cli.sarif import build_sarif_log
lazy from portkit.cli.terminal import escape_control_characters, pluralize_noun, style_text, wrap_text
lazy from portkit.install.audit.run import PluginAudit, audit_installed, audit_source
lazy from portkit.install.root import find_roots

_HEADINGS = frozendict(
    code="runs with your permissions",
    permission="permits the model",
    setting="changes these settings",
    unclassified="has keys or files whose effect is unknown",
)


@click.command()
@click.argument("source", required=False)
@strict_option
@create_format_option("github", "sarif")
def command(source: str | None, strict: bool, output_format: str) -> None:
    """
    SOURCE is anything that `install --from` takes. Without it, the installed plugins are audited, or ./canonical if
    there are none. None of a plugin's code is run.

    \b
    Examples:
      portkit audit owner/repo
      portkit audit --strict --format sarif
    """
    roots = find_roots(None)
    if source:
        audit = audit_source(source, roots[0], lambda text: click.echo(escape_control_characters(text), err=True))
    elif not (audit := audit_installed(roots)).plugins and Path("canonical").is_dir():
        audit = audit_source("canonical", roots[0])
    findings = audit.report.findings
    if output_format == "sarif":
        click.echo(json.dumps(build_sarif_log(findings), indent=2))
    elif output_format == "json":
        print_findings(findings, output_format, plugins=[_serialize_plugin(plugin) for plugin in audit.plugins])
    else:
        for plugin in audit.plugins:
            _print_effects(plugin)
        print_findings(findings, output_format)
        click.echo(f"Audited {pluralize_noun(len(audit.plugins), 'plugin')}: {format_counts(findings)}.")
    if audit.report.failed(strict=strict):
        raise SystemExit(1)


def _serialize_plugin(plugin: PluginAudit) -> dict[str, object]:
    effects = [{"category": each.category, "subject": each.subject, "detail": each.detail} for each in plugin.effects]
    return {"name": plugin.name, "scope": plugin.scope or None, "effects": effects}


def _print_effects(plugin: PluginAudit) -> None:
    title = style_text(escape_control_characters(plugin.name), bold=True) + f" ({plugin.scope})" * bool(plugin.scope)
    click.echo(title if plugin.effects else f"{title}: only prompts and support files")
    for category, heading in _HEADINGS.items():
        subjects_by_detail: dict[str, list[str]] = {}
        for effect in plugin.effects:
            if effect.category == category:
                subjects_by_detail.setdefault(effect.detail, []).append(effect.subject)
        if subjects_by_detail:
            click.echo(f"  {heading}:")
        for detail, subjects in subjects_by_detail.items():
            click.echo(wrap_text(f"{', '.join(subjects)}: {detail}", "    "))
