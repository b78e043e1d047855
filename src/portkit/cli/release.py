from pathlib import Path

import click

from portkit.cli.common import create_format_option, layout_option, source_argument, target_option
lazy from portkit.build.output_directory import OUTPUT_SHARED
lazy from portkit.cli.reporting import format_counts, print_findings
lazy from portkit.cli.summary import print_warnings
lazy from portkit.cli.terminal import escape_control_characters, pluralize_noun, wrap_text
lazy from portkit.findings import Severity
lazy from portkit.release import checks, run


@click.command()
@source_argument
@click.option(
    "--out", "release_directory", type=click.Path(path_type=Path), help="The output directory.  [default: release]"
)
@click.option("--check", is_flag=True, help="Write nothing; fail on errors, a stale dist/ or a reused version.")
@click.option("--branch", "updates_branches", is_flag=True, help="Also commit the Gemini extension to a local branch.")
@click.option("--plugin", "plugins", multiple=True, metavar="NAME", help="A plugin of a marketplace.  [default: all]")
@click.option("--tag", metavar="TAG", help="Only the plugin that this tag names; fail unless it has that version.")
@target_option
@click.option("--dist", "build_directory", type=click.Path(path_type=Path), help="The build's --out.  [default: dist]")
@layout_option
@create_format_option("github")
def command(
    path: Path,
    release_directory: Path | None,
    check: bool,
    updates_branches: bool,
    plugins: tuple[str, ...],
    tag: str | None,
    targets: list[str],
    build_directory: Path | None,
    layout: str | None,
    output_format: str,
) -> None:
    """
    The same source gives the same archives. Nothing is pushed or uploaded.

    \b
    Examples:
      portkit release --check
      portkit release --out release --branch
    """
    if check and updates_branches:
        raise click.UsageError("--check writes nothing, so it cannot be combined with --branch")
    request = run.ReleaseRequest(path, targets, plugins, tag, layout, build_directory, release_directory)
    release = run.check_release(request) if check else run.create_release(request, updates_branches=updates_branches)
    findings, has_failed = release.report.findings, release.report.failed()
    if output_format == "json":
        print_findings(findings, output_format, archives=release.archives, branches=release.branches)
        raise SystemExit(int(has_failed))
    # These concern the release itself. `portkit build` prints the other notes.
    printed_rules = (checks.UNTAGGED, run.NOTES_INCOMPLETE, run.BRANCH_KEPT, OUTPUT_SHARED)
    print_warnings([finding for finding in findings if finding.rule not in printed_rules], output_format)
    print_findings(
        [finding for finding in findings if finding.rule.severity is Severity.ERROR or finding.rule in printed_rules],
        output_format,
    )
    if has_failed:
        result = "Not ready to release" if check else "Nothing was written"
    elif check:
        result = f"{pluralize_noun(len(release.plugins), 'plugin')} ready to release"
    else:
        directory = release_directory or run.DEFAULT_RELEASE_DIRECTORY
        result = (
            f"{pluralize_noun(len(release.archives), 'archive')}, SHA256SUMS and RELEASE_NOTES.md are in {directory}"
        )
    click.echo(wrap_text(f"{result}. {format_counts(findings)}."))
    if release.branches:
        click.echo(escape_control_characters(f"To publish: git push origin {' '.join(release.branches)}"))
    raise SystemExit(int(has_failed))
