"""Verifies one plugin in one client, in as few launches as its cases allow. Each launch has a new workspace."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import replace

from portkit.adapters import InstallMethod, load_adapter
from portkit.content import File
from portkit.findings import FatalError
from portkit.model import Plugin, Source
from portkit.verify import evaluation, probes, trace
from portkit.verify.case_run import CaseRun, evaluate_run, run_case
from portkit.verify.cases import Case, Setup, Suite
from portkit.verify.comparison import compare_runs
from portkit.verify.drivers import DRIVERS
from portkit.verify.drivers.base import CommandNames
from portkit.verify.expectations import ExpectedBehavior, RecordedBehavior
from portkit.verify.installation import Installation, install_plugin, install_reference, write_files
from portkit.verify.results import Check, CheckResult, Comparison, Outcome, Status
from portkit.verify.sandbox import get_unconfined_reason
from portkit.verify.scratch import ExecutionError, Scratch, Session, wrap_protocol_errors
from portkit.verify.script import Step

TRACE_DIRECTORY = "hooks"
_RUN_ERRORS = (ExecutionError, FatalError, OSError)


class ClientRun:
    """`get_plugin` returns the plugin of `source` as configured with a setup's variables."""

    def __init__(
        self,
        target: str,
        method: InstallMethod,
        source: Source,
        suite: Suite,
        get_plugin: Callable[[Setup], Plugin],
        create_workspace: Callable[[Setup], Scratch],
        progress: Callable[[str], None],
    ) -> None:
        self.target, self.suite, self.plugin = target, suite, get_plugin(suite.setup)
        self._method, self._source = method, source
        self._get_plugin, self._create_workspace, self._progress = get_plugin, create_workspace, progress
        self._adapter = load_adapter(target)
        self._checks: list[Check] = []
        self._invocations: dict[int, list[trace.HookInvocation]] = defaultdict(list)

    def run(self) -> Outcome:
        if reason := self._get_skip_reason():
            return Outcome(self.plugin.name, self.target, skip_reason=reason)
        cases = self._select_cases()
        shared_batch, *other_batches = self._group_cases([case for case in cases if not case.needs_separate_session])
        try:
            for case in (case for case in cases if case.needs_separate_session):
                self._progress(case.name)
                with self._install_traced_plugin(case.setup) as installation:
                    self._record_case(case, evaluate_run(case, run_case(case, installation)))
                    self._record_invocations(installation)
            for cases in other_batches:
                self._run_batch(cases[0].setup, cases)
            self._run_batch(self.suite.setup, shared_batch, check_components=True)
        except _RUN_ERRORS as error:
            self._checks.append(Check("client", self._adapter.executable, Status.FAILED, str(error)))
        return self._create_outcome()

    def run_reference(self) -> tuple[Outcome, dict[int, CaseRun]]:
        """Run each case with the author's own files. Return the runs too, by the `id` of their case."""
        if not shutil.which(self._adapter.executable):
            reason = f"`{self._adapter.executable}` is not on PATH"
            return Outcome(self.plugin.name, self.target, skip_reason=reason, is_reference=True), {}
        runs = {}
        for case in self._select_cases(use_targets=False):
            with self._report_errors(case), self._open_workspace(case.setup) as workspace:
                run = runs[id(case)] = run_case(
                    case, install_reference(workspace, self._source, self._get_plugin(case.setup))
                )
                comparison = Comparison(run.observations, run.observations, [], [])
                self._checks.append(Check("case", case.name, *evaluate_run(case, run), case.location, comparison))
        return self._create_outcome(is_reference=True), runs

    def compare_cases(self, references: Mapping[int, CaseRun]) -> Outcome:
        """`references` are the result of `run_reference`. The hooks are not traced, so the install is a real one."""
        if reason := self._get_skip_reason():
            return Outcome(self.plugin.name, self.target, skip_reason=reason)
        for case in self._select_cases():
            if id(case) not in references:
                self._record_case(case, CheckResult(Status.UNCHECKED, "it did not run in Claude Code"))
                continue
            with self._report_errors(case), self._open_workspace(case.setup) as workspace:
                plugin = self._get_plugin(case.setup)
                installation = install_plugin(workspace, self._source, plugin, self.target, self._method)
                self._checks.append(
                    compare_runs(case, references[id(case)], run_case(case, installation), installation)
                )
        return self._create_outcome()

    @contextmanager
    def _report_errors(self, case: Case) -> Iterator[None]:
        self._progress(case.name)
        try:
            yield
        except _RUN_ERRORS as error:
            self._record_case(case, CheckResult(Status.FAILED, str(error)))

    def _create_outcome(self, *, is_reference: bool = False) -> Outcome:
        self._checks.sort(key=lambda check: (True, check.location) if check.topic == "case" else (False, None))
        return Outcome(self.plugin.name, self.target, self._checks, is_reference=is_reference)

    def _get_skip_reason(self) -> str | None:
        if not self.plugin.has_target(self.target):
            return "it is not among the plugin's targets"
        if self.target not in DRIVERS:
            return "it cannot be driven without an account"
        return None if shutil.which(self._adapter.executable) else f"`{self._adapter.executable}` is not on PATH"

    def _select_cases(self, *, use_targets: bool = True) -> list[Case]:
        """Return the cases to run, and record those that are unsafe on this system."""
        cases = []
        for case in self.suite.cases:
            if use_targets and case.targets and self.target not in case.targets:
                continue
            if not case.is_safe_unconfined and (reason := get_unconfined_reason()):
                self._record_case(
                    case, CheckResult(Status.UNCHECKED, f"not run, since it cannot be confined: {reason}")
                )
            else:
                cases.append(case)
        return cases

    def _group_cases(self, cases: Sequence[Case]) -> list[list[Case]]:
        """Group the cases that can share a launch. The first group's launch also checks the plugin's components."""
        batches: list[tuple[Setup | None, list[Case]]] = [(self.suite.setup, [])]
        for case in cases:
            if case.expected_stop_feedback is not None:  # A Stop hook sees every earlier action.
                batches.append((None, [case]))
            elif batch := next((batch for batch in batches if batch[0] == case.setup), None):
                batch[1].append(case)
            else:
                batches.append((case.setup, [case]))
        return [cases for _, cases in batches]

    def _run_batch(self, setup: Setup, cases: Sequence[Case], *, check_components: bool = False) -> None:
        """An allowed call may damage the installation or kill the client. The remaining cases then get a new one."""
        while cases or check_components:
            self._progress("components and cases" if check_components else cases[0].name)
            with self._install_traced_plugin(setup) as installation:
                initial_actions = (
                    ExpectedBehavior(installation).list_actions()
                    if check_components
                    else probes.create_control_actions(cases)
                )
                session = installation.workspace.ask(
                    self.target, *initial_actions, *(case.action for case in cases if case.action)
                )
                case_steps = iter(session.steps[len(initial_actions) :])
                steps = [next(case_steps) if case.action else None for case in cases]
                disruption = _find_disruption(steps, is_intact=_is_intact(installation))
                valid_count = len(cases) if disruption is None else disruption + 1
                for case, step in zip(cases[:valid_count], steps, strict=False):
                    self._record_case(case, evaluation.evaluate_case(case, step, session.main))
                cases = cases[valid_count:]
                if session.process.timed_out:
                    raise ExecutionError(session.process.summary)
                self._record_invocations(installation)
                if check_components and disruption is None:
                    self._check_components(installation, session)
                    check_components = False

    @contextmanager
    def _open_workspace(self, setup: Setup) -> Iterator[Scratch]:
        with self._create_workspace(setup) as workspace:
            write_files(workspace.project, {path: File(text.encode()) for path, text in setup.files.items()})
            yield workspace

    @contextmanager
    def _install_traced_plugin(self, setup: Setup) -> Iterator[Installation]:
        with self._open_workspace(setup) as workspace:
            (workspace.root / TRACE_DIRECTORY).mkdir()
            plugin = trace.instrument_hooks(self._get_plugin(setup), workspace.root / TRACE_DIRECTORY)
            yield install_plugin(workspace, self._source, plugin, self.target, self._method)

    def _record_invocations(self, installation: Installation) -> None:
        for index in range(len(self.plugin.hooks) if _is_intact(installation) else 0):
            self._invocations[index] += trace.read_invocations(installation.workspace.root / TRACE_DIRECTORY, index)

    def _check_components(self, installation: Installation, session: Session) -> None:
        expected = ExpectedBehavior(installation)
        with wrap_protocol_errors(self.target):
            inventory = DRIVERS[self.target].parse_inventory(session.main.requests, session.process.stdout)
        if names := expected.list_missing_names(inventory):
            self._progress("commands")
            with self._install_traced_plugin(self.suite.setup) as clean_installation:
                loaded, shadowed = clean_installation.workspace.list_commands(self.target, names)
            known = inventory.commands
            inventory = replace(inventory, commands=CommandNames(known.loaded | loaded, known.shadowed | shadowed))
        self._checks += expected.run_checks(RecordedBehavior(session, inventory, self._invocations))

    def _record_case(self, case: Case, result: CheckResult) -> None:
        self._checks.append(Check("case", case.name, *result, case.location))


def _is_intact(installation: Installation) -> bool:
    return (installation.workspace.root / TRACE_DIRECTORY).is_dir() and installation.has_all_files


def _find_disruption(steps: Sequence[Step | None], *, is_intact: bool) -> int | None:
    """Return the index of the first step that has no result, or that may have damaged the installation."""
    indexes = (index for index, step in enumerate(steps) if step and not (step.after and (is_intact or step.blocked)))
    return next(indexes, None)
