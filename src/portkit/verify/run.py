"""`portkit verify`: runs every plugin of a source in every client, concurrently."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from functools import partial
from pathlib import Path
from threading import Event
from typing import NamedTuple

from portkit.adapters import InstallMethod, load_adapter
from portkit.findings import DiagnosticRule, Report, Severity
from portkit.loading import load_source
from portkit.model import Plugin, Source
from portkit.resources import list_target_names
from portkit.verify.cases import Setup, Suite, read_suite
from portkit.verify.client_run import ClientRun
from portkit.verify.comparison import create_default_case
from portkit.verify.drivers import DRIVERS
from portkit.verify.installation import REFERENCE_CLIENT
from portkit.verify.results import Outcome, Status
from portkit.verify.sandbox import get_unconfined_reason
from portkit.verify.scratch import DEFAULT_TIMEOUT_SECONDS, Scratch

VERIFY_FAILED = DiagnosticRule(
    "verify-failed",
    Severity.ERROR,
    "In the real client, a component that the build reported as native or emulated is missing or has no effect, or "
    "a case in verify.yaml had an unexpected result. docs/verify.md describes each check.",
)
NOT_RUN = DiagnosticRule(
    "client-not-run",
    Severity.ERROR,
    "A client named in `--target` could not be run, or no client could, so the plugin is unverified there.",
)
UNCONFINED = DiagnosticRule(
    "unconfined",
    Severity.WARNING,
    "`portkit verify` confines clients with Linux namespaces. Without them the plugin's hooks and servers can reach "
    "the network and your files, as in normal use, and cases that run a command or write outside the project are "
    "skipped.",
)


class Verification(NamedTuple):
    """`report` has an error for each failed check, and for each cause that prevented a client from running."""

    outcomes: list[Outcome]
    report: Report


def verify_source(
    path: Path,
    targets: Sequence[str] = (),
    *,
    plugins: Sequence[str] = (),
    layout: str | None = None,
    method: InstallMethod = InstallMethod.PROJECT,
    suite_path: Path | None = None,
    compare: bool = False,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    progress: Callable[[str, str, str], None] = lambda plugin, target, activity: None,
) -> Verification:
    """If `targets` is empty, run every installed client. `progress` is called from other threads.

    `suite_path` replaces each plugin's verify.yaml. With `compare`, the cases run in Claude Code first, on the author's
    own files, and the checks are their differences in the other clients.
    """
    report, cancelled = Report(), Event()

    def load_plugins(names: Sequence[str], setup: Setup) -> Source:
        source, load_report = load_source(
            path, layout=layout, variables=setup.variables, plugins=names, skipped_paths=[path / "dist"]
        )
        report.extend(finding for finding in load_report.findings if finding.rule.severity is Severity.ERROR)
        return source

    def create_workspace(setup: Setup) -> Scratch:
        return Scratch(setup.env, timeout=timeout, cancelled=cancelled)

    def create_run(plugin: Plugin, suite: Suite, get_plugin: Callable[[Setup], Plugin], target: str) -> ClientRun:
        show_progress = partial(progress, plugin.name, target)
        return ClientRun(target, method, source, suite, get_plugin, create_workspace, show_progress)

    run_factories: list[Callable[[str], ClientRun]] = []
    source = load_plugins(plugins, Setup())
    for plugin in source.plugins:
        suite = read_suite(plugin, Path(source.root), report, suite_path, is_comparison=compare)
        if report.failed():
            continue
        if compare and not suite.cases:
            suite = replace(suite, cases=(replace(create_default_case(plugin.get_location()), setup=suite.setup),))
        get_plugin = _load_variants(plugin, suite, partial(load_plugins, [plugin.name]))
        run_factories.append(partial(create_run, plugin, suite, get_plugin))
    if report.failed():
        return Verification([], report)

    target_names = targets or [name for name in list_target_names() if name in DRIVERS or load_adapter(name).core]
    with ThreadPoolExecutor(len(DRIVERS)) as pool:
        try:
            if compare:
                outcomes = [outcome for each in run_factories for outcome in _compare_clients(each, target_names, pool)]
            else:
                outcomes = list(
                    pool.map(ClientRun.run, [each(name) for each in run_factories for name in target_names])
                )
        finally:
            cancelled.set()
    _report_outcomes(outcomes, report, targets_requested=bool(targets))
    return Verification(outcomes, report)


def _compare_clients(
    create_run: Callable[[str], ClientRun], targets: Sequence[str], pool: ThreadPoolExecutor
) -> list[Outcome]:
    reference, runs = create_run(REFERENCE_CLIENT).run_reference()
    if reference.skip_reason:
        return [reference]
    return [reference, *pool.map(lambda target: create_run(target).compare_cases(runs), targets)]


def _load_variants(plugin: Plugin, suite: Suite, load_plugins: Callable[[Setup], Source]) -> Callable[[Setup], Plugin]:
    """Read the plugin once for each set of variables, so that any error is reported before a client starts."""

    def get_cache_key(setup: Setup) -> str:
        return json.dumps(setup.variables, sort_keys=True)

    setups = {get_cache_key(setup): setup for setup in (suite.setup, *(case.setup for case in suite.cases))}
    variants = {name: load_plugins(setup).plugins[0] if setup.variables else plugin for name, setup in setups.items()}
    return lambda setup: variants[get_cache_key(setup)]


def _report_outcomes(outcomes: Sequence[Outcome], report: Report, *, targets_requested: bool) -> None:
    has_multiple_plugins = len({outcome.plugin for outcome in outcomes}) > 1
    for outcome in outcomes:
        for check in (check for check in outcome.checks if check.status is Status.FAILED):
            subject = f"{check.topic} {check.name}" + (f" of {outcome.plugin}" if has_multiple_plugins else "")
            report.add(VERIFY_FAILED, check.location, check.detail, target=outcome.target, subject=subject)
    executed_targets = {outcome.target for outcome in outcomes if not outcome.skip_reason}
    for outcome in (outcome for outcome in outcomes if targets_requested and outcome.target not in executed_targets):
        report.add(NOT_RUN, None, f"not run: {outcome.skip_reason}", target=outcome.target)
    if not executed_targets and not report.failed():
        report.add(NOT_RUN, None, "no client was run", f"install one of {', '.join(DRIVERS)}")
    if executed_targets and (reason := get_unconfined_reason()):
        report.add(UNCONFINED, None, f"the clients ran unconfined, since {reason}")
