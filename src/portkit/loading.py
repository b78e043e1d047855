"""Reads a source and checks it: the first stage of every command that takes one."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from portkit.cache.tracing import trace_inputs
from portkit.check import check_source, start_node_parser
from portkit.findings import Finding, Report, Severity
from portkit.model import Source
from portkit.read import read_source


@trace_inputs()
def load_source(
    path: str | os.PathLike[str],
    *,
    layout: str | None = None,
    variables: Mapping[str, Any] | None = None,
    skipped_paths: Iterable[Path] = (),
    plugins: Sequence[str] = (),
    targets: Collection[str] | None = None,
    include_slow_checks: bool = False,
) -> tuple[Source, Report]:
    """Read and check a plugin or marketplace. Raises `FatalError` only if there is nothing to read."""
    report = Report()
    with start_node_parser(include_slow_checks=include_slow_checks) as node:
        source = read_source(
            Path(path),
            report,
            layout=layout,
            variables=variables,
            skipped_paths=skipped_paths,
            plugins=plugins,
            targets=targets,
        )
        report.ignore_filter = _create_ignore_filter(source)
        check_source(source, report, include_slow_checks=include_slow_checks, node=node)
    return source, report


def _create_ignore_filter(source: Source) -> Callable[[Finding], bool] | None:
    """`ignore-rules` applies to findings in the plugin or marketplace that lists it. Errors are never ignored."""
    scopes = [(source.root, source.fields), *((plugin.root, plugin.fields) for plugin in source.plugins)]
    ignored_rules = [
        (os.path.join(os.path.abspath(root), ""), fields["ignore-rules"])
        for root, fields in scopes
        if fields.get("ignore-rules")
    ]

    def is_ignored(finding: Finding) -> bool:
        return finding.rule.severity is not Severity.ERROR and any(
            finding.rule.id in rules
            and (not finding.location or (os.path.abspath(finding.location.path) + os.sep).startswith(root))
            for root, rules in ignored_rules
        )

    return is_ignored if ignored_rules else None
