from functools import partial
from pathlib import Path
lazy from copy import replace

import click

from portkit.cache.runs import record_repeat
from portkit.cache.tracing import mark_output_directory
from portkit.cli.common import create_format_option, layout_option, source_argument, strict_option, target_option
lazy from portkit import api
lazy from portkit.build import STALE_OUTPUT, Build
lazy from portkit.build.output_directory import select_output_directory
lazy from portkit.cli.reporting import format_counts, print_findings
lazy from portkit.cli.summary import (
    BUILD_SCREEN,
    count_table_rows,
    format_support_table,
    group_findings,
    print_warnings,
    serialize_support_levels,
)
lazy from portkit.cli.terminal import escape_control_characters, pluralize_noun, print_lines, wrap_text
lazy from portkit.cli.watch import repeat_on_change
lazy from portkit.findings import Finding, Severity

_MAX_STALE_FILES = 10
# A repeat of the build reports every finding but these.
_ONE_TIME_RULE_IDS = frozenset(["output-backed-up", "hard-link-replaced"])


@click.command()
@source_argument
@target_option
@click.option(
    "--out",
    "output_directory",
    type=click.Path(path_type=Path),
    help="The output directory.  [default: `output`, or dist]",
)
@click.option("--check", is_flag=True, help="Write nothing; fail if the output is out of date.")
@strict_option
@click.option("--watch", is_flag=True, help="Build again whenever the source changes.")
@click.option("--verbose", "-v", is_flag=True, help="List every finding and every excluded file.")
@layout_option
@create_format_option("github")
def command(
    path: Path,
    targets: list[str],
    output_directory: Path | None,
    check: bool,
    strict: bool,
    watch: bool,
    verbose: bool,
    layout: str | None,
    output_format: str,
) -> None:
    """
    PATH is a canonical source, or any client's plugin or marketplace. It defaults to ./canonical, else the working
    directory.

    \b
    Examples:
      portkit build --target all
      portkit build ../my-claude-plugin --target codex,cursor --out bundles
    """
    directory = select_output_directory(path, output_directory)

    def run_build() -> bool:
        build = api.build(
            path,
            targets=targets,
            out=directory,
            check=check,
            strict=strict,
            layout=layout,
            parallel=True,
            include_files=False,
        )
        has_failed = build.report.failed(strict=strict)
        print_result = partial(_print_result, directory, output_format, is_verbose=verbose, has_failed=has_failed)
        if output_format != "json":
            _print_report(build, output_format, is_verbose=verbose)
        if build.written and _ONE_TIME_RULE_IDS.isdisjoint(each.rule.id for each in build.report.findings):
            mark_output_directory(directory)
            record_repeat(lambda: print_result(replace(build, changes=[])), keeps_output=True)
        print_result(build)
        return not has_failed

    if watch:
        repeat_on_change(run_build, path, directory, output_format)
    elif not run_build():
        raise SystemExit(1)


def _print_report(build: Build, output_format: str, *, is_verbose: bool) -> None:
    findings = build.report.findings
    errors = [finding for finding in findings if finding.rule.severity is Severity.ERROR]
    targets = list(dict.fromkeys(output.target for output in build.outputs))
    if output_format == "github":  # GitHub shows ten annotations of each level, so notes would displace the rest.
        print_findings(
            [finding for finding in findings if is_verbose or finding.rule.severity is not Severity.NOTE], "github"
        )
    elif is_verbose:
        print_findings(findings)
        for plugin, paths in build.unbundled_paths.items():
            lines = [f"Not in the bundles of {plugin}:", *(f"  {path}" for path in paths)]
            click.echo("\n".join(map(escape_control_characters, lines)) + "\n")
    elif errors:
        print_warnings(findings, output_format, targets)
        _print_errors(errors)
    elif findings:
        screen = BUILD_SCREEN.reserve_rows(count_table_rows(build.outputs))
        print_lines([*group_findings(findings, targets, screen), ""])
    if not errors:
        print_lines(format_support_table(build.outputs))


def _print_errors(errors: list[Finding]) -> None:
    """One command fixes all stale files, of which there can be hundreds, so most are only counted."""
    omitted = set([error for error in errors if error.rule == STALE_OUTPUT][_MAX_STALE_FILES:])
    print_findings([error for error in errors if error not in omitted])
    if omitted:
        click.echo(f"and {pluralize_noun(len(omitted), 'more stale file')}")


def _print_result(directory: Path, output_format: str, build: Build, *, is_verbose: bool, has_failed: bool) -> None:
    """Print the last line or, as JSON, everything."""
    findings, changes = build.report.findings, build.changes
    if output_format == "json":
        print_findings(
            findings,
            output_format,
            fates=serialize_support_levels(build.outputs),
            steps=[{"target": output.target, "step": step} for output in build.outputs for step in output.manual_steps],
            changes=[{"path": path, "action": action} for path, action in changes],
            written=build.written,
            unbundled=build.unbundled_paths,
        )
        return
    source = build.source
    plugin_count = len(source.plugins)
    subject = (
        source.plugins[0].name if plugin_count == 1 else f"{pluralize_noun(plugin_count, 'plugin')} of {source.name}"
    )
    if has_failed:
        result = "nothing was written"
    elif changes:
        result = f"{pluralize_noun(len(changes), 'file')} changed in {directory}"
    else:
        result = f"{directory} is up to date"
    hint = "; --verbose lists each" if findings and not is_verbose and output_format == "text" else ""
    click.echo(wrap_text(f"{subject} ({source.layout}): {result}. {format_counts(findings)}{hint}."))
