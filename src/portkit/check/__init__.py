"""The checks that a schema cannot express: a source that loads without an error, but does not work as intended."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from portkit.findings import Report
from portkit.model import Source
lazy from portkit.check.fast import check_marketplace, check_plugin
lazy from portkit.check.layout import EMPTY_PLUGIN
lazy from portkit.check.parsers import NodeParser
lazy from portkit.check.problem import FixableFinding
lazy from portkit.check.secrets import check_secrets
lazy from portkit.check.slow import run_slow_checks


def check_source(source: Source, report: Report, *, include_slow_checks: bool, node: NodeParser | None = None) -> None:
    """Add the findings about `source` to `report`. Only the slow checks start a process or read a file.

    `node` is the value of `start_node_parser`.
    """
    for finding in check_secrets(source):
        report.extend([finding])
        report.mark_confidential(finding.location.path if finding.location else "")
    problems: Iterator[FixableFinding] = chain(check_marketplace(source), *map(check_plugin, source.plugins))
    if report.failed():  # Its components may be the files that could not be read.
        problems = (problem for problem in problems if problem.rule is not EMPTY_PLUGIN)
    if include_slow_checks:
        run_slow_checks(source, report, problems, node)
    else:
        report.extend(problem.finding for problem in problems)


@contextmanager
def start_node_parser(*, include_slow_checks: bool) -> Iterator[NodeParser | None]:
    """With `include_slow_checks`, start Node.js, so that its startup overlaps with reading the source."""
    if not include_slow_checks:
        yield None
        return
    with NodeParser() as node:
        node.start_process()
        yield node
