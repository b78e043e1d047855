"""Options and parameter types that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click
lazy from click.shell_completion import CompletionItem

from portkit.resources import list_target_names
lazy from portkit.findings import find_closest_match
lazy from portkit.targets import list_bundle_targets, list_core_targets

_FORMAT_KEY = "portkit.format"


def format_unknown_name(kind: str, name: str, candidates: Iterable[str]) -> str:
    names = list(candidates)
    closest_name = find_closest_match(name, names, min_similarity=0.5)
    return f"no {kind} is named {name!r}; " + (
        f"did you mean {closest_name!r}?" if closest_name else f"choose {', '.join(names)}"
    )


class TargetListType(click.ParamType[Any]):
    """`a,b` or `all`, as a list of target names. `list_all` defines `all`."""

    name = "targets"

    def __init__(self, list_all: Callable[[], list[str]] = list_target_names) -> None:
        self._list_all = list_all

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[str]:
        known = list_target_names()
        names = [name.strip() for name in value.split(",")] if isinstance(value, str) else list(value)
        for name in names:
            if name not in (*known, "all"):
                self.fail(format_unknown_name("target", name, [*known, "all"]), param, ctx)
        return list(dict.fromkeys(each for name in names for each in (self._list_all() if name == "all" else [name])))

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        completed, comma, prefix = incomplete.rpartition(",")
        return [
            CompletionItem(completed + comma + name)
            for name in (*list_target_names(), "all")
            if name.startswith(prefix)
        ]


# The lambdas defer the import of the adapters until `all` is given.
BUNDLE_TARGETS = TargetListType(lambda: list_bundle_targets())
CORE_TARGETS = TargetListType(lambda: list_core_targets())


def flatten_targets(ctx: click.Context, param: click.Parameter, groups: tuple[list[str], ...]) -> list[str]:
    """The callback of a `TargetListType` parameter that can be repeated."""
    return list(dict.fromkeys(target for group in groups for target in group))


def create_target_option[Function: Callable[..., Any]](
    target_type: TargetListType, default_description: str
) -> Callable[[Function], Function]:
    return click.option(
        *("--target", "-t", "targets"),
        type=target_type,
        multiple=True,
        callback=flatten_targets,
        metavar="all|a,b",
        help=f"The target clients.  [default: {default_description}]",
    )


def create_format_option[Function: Callable[..., Any]](*extra_formats: str) -> Callable[[Function], Function]:
    def store_format(ctx: click.Context, param: click.Parameter, value: str) -> str:
        ctx.meta[_FORMAT_KEY] = value
        return value

    choice = click.Choice(["text", "json", *extra_formats])
    return click.option(
        "--format", "output_format", type=choice, default="text", callback=store_format, help="The output format."
    )


def get_output_format(ctx: click.Context) -> str:
    return str(ctx.meta.get(_FORMAT_KEY, "text"))


def select_source_path(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path:
    return path or (Path("canonical") if Path("canonical").is_dir() else Path())


source_argument = click.argument("path", required=False, type=click.Path(path_type=Path), callback=select_source_path)
target_option = create_target_option(BUNDLE_TARGETS, "all that have a bundle format")
layout_option = click.option("--layout", metavar="NAME", help="The layout to read, if the directory has several.")
strict_option = click.option("--strict", is_flag=True, help="Fail on warnings too.")
