from pathlib import Path

import click

from portkit.cli.common import TargetListType, create_format_option, layout_option, select_source_path
lazy from portkit import api
lazy from portkit.cli.reporting import print_findings
lazy from portkit.cli.terminal import escape_control_characters, format_table, print_lines, style_text, wrap_text
lazy from portkit.show import BYTES_PER_TOKEN, ComponentPreview


@click.command()
@click.argument("component", required=False)
@click.option(
    "--from",
    "path",
    metavar="PATH",
    type=click.Path(path_type=Path),
    callback=select_source_path,
    help="The source.  [default: ./canonical, else .]",
)
@click.option(
    "--target",
    "-t",
    "targets",
    type=TargetListType(),
    default="claude",
    metavar="NAME",
    help="The client.  [default: claude]",
)
@layout_option
@create_format_option()
def command(component: str | None, path: Path, targets: list[str], layout: str | None, output_format: str) -> None:
    """
    COMPONENT is an id such as skills/pdf, or a name. Without it, every component is listed with its estimated
    context cost.

    \b
    Examples:
      portkit show
      portkit show agents/reviewer --target codex
    """
    if len(targets) != 1:
        raise click.BadParameter("give one target", param_hint="--target")
    components = api.show(path, component, target=targets[0], layout=layout)
    findings = [finding for preview in components for finding in preview.findings]
    if output_format == "json":
        serialized = [preview._asdict() | {"files": dict(preview.files)} for preview in components]
        for item in serialized:
            del item["findings"]
        print_findings(findings, output_format, target=targets[0], components=serialized)
    elif component is None:
        _print_listing(components, targets[0])
    else:
        _print_files(components[0])
        print_findings(findings, to_stderr=True)
        click.echo(escape_control_characters(_describe_cost(components[0], targets[0])), err=True)


def _print_listing(components: list[ComponentPreview], target: str) -> None:
    has_several_plugins = len({preview.plugin for preview in components}) > 1
    rows = [
        [
            escape_control_characters(f"{preview.plugin}:" * has_several_plugins + preview.id),
            preview.support,
            *(_format_tokens(count).rjust(6) for count in (preview.always_tokens, preview.on_use_tokens)),
        ]
        for preview in components
    ]
    print_lines(format_table([["", target, "always", "on use"], *rows]))
    total = sum(preview.always_tokens or 0 for preview in components)
    has_unknown_cost = any(preview.always_tokens is None for preview in components)
    remark = " Hooks and servers add theirs at run time." * has_unknown_cost
    click.echo(wrap_text(f"About {total:,} tokens are always loaded, at {BYTES_PER_TOKEN} bytes a token.{remark}"))


def _print_files(preview: ComponentPreview) -> None:
    for path, text in preview.files.items():
        click.echo(style_text(escape_control_characters(f"==> {path} <=="), bold=True))
        click.echo("\n".join(map(escape_control_characters, text.removesuffix("\n").split("\n"))))


def _describe_cost(preview: ComponentPreview, target: str) -> str:
    summary = f"{preview.id} is {preview.support} in {target}"
    if preview.always_tokens is None:
        return f"{summary}."
    return f"{summary}: about {preview.always_tokens:,} tokens always, and {preview.on_use_tokens:,} on use."


def _format_tokens(count: int | None) -> str:
    return "?" if count is None else f"{count:,}"
