import click

from portkit.cli import installing
from portkit.cli.common import TargetListType, create_format_option, flatten_targets
lazy from portkit.adapters import InstallMethod
lazy from portkit.adopt.run import run_adoption
lazy from portkit.cli.install_report import show_outcome
lazy from portkit.cli.prompts import ConsolePrompter, InteractivePrompter
lazy from portkit.cli.reporting import print_findings
lazy from portkit.cli.terminal import pluralize_noun, wrap_text
lazy from portkit.install.root import find_root


@click.command()
@click.option(
    "--target",
    "-t",
    "targets",
    multiple=True,
    type=TargetListType(),
    callback=flatten_targets,
    metavar="NAME[,NAME]",
    help="The clients to read and to sync.  [default: those with files here]",
)
@click.option("--dry-run", is_flag=True, help="Show the plan, with diffs, and write nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not prompt: give consent.")
@click.option("--verbose", "-v", is_flag=True, help="List every file, finding and consent item, ungrouped.")
@create_format_option()
def command(targets: list[str], dry_run: bool, yes: bool, verbose: bool, output_format: str) -> None:
    """
    Equal text is merged, and differing text is kept and reported. The originals are backed up, and replaced by files
    generated from canonical/. Personal files, ignored files, secrets and other settings stay where they are.

    \b
    Examples:
      portkit adopt --dry-run
      portkit adopt --target claude,codex,cursor
    """
    prompter_type = InteractivePrompter if installing.has_terminal() and not yes else ConsolePrompter
    root, prompter = find_root(InstallMethod.PROJECT), prompter_type(assume_yes=yes, verbose=verbose)
    with run_adoption(root, targets, prompter, dry_run=dry_run) as (result, outcome):
        if output_format == "json":
            print_findings(
                result.report.findings,
                output_format,
                components=result.counts,
                source_files=result.written,
                originals=result.originals,
                written=result.is_written,
                backup=result.backup_directory,
            )
        else:
            synced = {*outcome.operation.source_report.findings, *outcome.operation.report.findings}
            print_findings([finding for finding in result.report.findings if finding not in synced], to_stderr=True)
            if outcome.is_approved:
                contents = ", ".join(pluralize_noun(count, kind) for kind, count in result.counts.items())
                verb = "would gain" if dry_run else "gains"
                click.echo(wrap_text(f"canonical/ {verb} {contents or 'nothing'}."))
            show_outcome(outcome, output_format, verbose=verbose)
        if not outcome.is_approved:
            raise SystemExit(1)
