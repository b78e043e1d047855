from pathlib import Path

import click

from portkit.cli.common import create_format_option, layout_option, select_source_path
lazy from portkit.cli.reporting import print_findings
lazy from portkit.cli.terminal import escape_control_characters
lazy from portkit.filesystem.confinement import DEFAULT_OUTPUT_DIRECTORY
lazy from portkit.findings import Report
lazy from portkit.read import read_source
lazy from portkit.release.versions import (
    BUMPS,
    compute_next_versions,
    is_valid_version,
    require_readable_manifests,
    select_plugins,
    set_versions,
)


@click.command()
@click.argument("requested", required=False, metavar="[major|minor|patch|X.Y.Z]")
@click.option("--plugin", "names", multiple=True, metavar="NAME", help="A plugin of a marketplace. Can be repeated.")
@click.option("--all", "all_plugins", is_flag=True, help="Every plugin of a marketplace.")
@click.option(
    "--source",
    "path",
    type=click.Path(path_type=Path),
    callback=select_source_path,
    help="The plugin or marketplace.  [default: ./canonical, else the working directory]",
)
@layout_option
@create_format_option()
def command(
    requested: str | None, names: tuple[str, ...], all_plugins: bool, path: Path, layout: str | None, output_format: str
) -> None:
    """
    The version is set in the manifest and in each file of `version-files`. No other byte of them changes.

    \b
    Examples:
      portkit version minor
      portkit version 2.0.0-rc.1 --plugin reviewer
    """
    if requested is not None and requested not in BUMPS and not is_valid_version(requested):
        raise click.UsageError(f"{requested!r} is not major, minor, patch or a SemVer version such as 1.2.0")
    source = read_source(path, report := Report(), layout=layout, skipped_paths=[DEFAULT_OUTPUT_DIRECTORY])
    if requested:
        require_readable_manifests(source, names, report)
    plugins, has_several_plugins = select_plugins(source, names), len(source.plugins) > 1
    if requested and has_several_plugins and not (names or all_plugins):
        raise click.UsageError(f"{source.name} has several plugins: name one with --plugin, or give --all")
    new_versions = compute_next_versions(source, plugins, requested) if requested else []
    changes = set_versions(source, new_versions) if new_versions else []
    versions = {plugin.name: plugin.version for plugin in plugins} | {
        plugin.name: version for plugin, version in new_versions
    }
    if output_format == "json":
        print_findings(
            [],
            output_format,
            versions=versions,
            changes=[{"path": change.path, "action": change.action} for change in changes],
        )
        return
    for name, version in versions.items():
        click.echo(escape_control_characters(f"{name} " * has_several_plugins + (version or "no version")))
    if changes:
        changed = f"{len(changes)} files" if changes[5:] else ", ".join(change.path for change in changes)
        click.echo(escape_control_characters(f"Changed {changed}. Next: portkit build"), err=True)
