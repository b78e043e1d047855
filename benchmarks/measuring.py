"""Times commands as whole processes. Each scenario has its own directory and home, beside a shared `plugin`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

TARGETS = ["claude", "codex", "cursor", "gemini"]

type Step = Callable[[Path], object]


class Case(NamedTuple):
    """`before_run` is called with the directory before each run, and is not timed."""

    name: str
    command: list[str]
    before_run: Step = lambda directory: None


class Scenario(NamedTuple):
    """Cases that run in order in one directory. `setup` is called once, before the first round."""

    cases: list[Case]
    setup: Step = lambda directory: None


class Sample(NamedTuple):
    wall_ms: float
    cpu_ms: float
    peak_mb: float


def get_home(directory: Path) -> Path:
    return directory.with_name(f"{directory.name}-home")


def run_command(command: list[str], directory: Path) -> Sample:
    (home := get_home(directory)).mkdir(exist_ok=True)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "DO_NOT_TRACK": "1"}
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=directory, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode and command[0] != "skillsaw":  # A linter exits 1 if it has findings.
            log.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed: {log.read().decode()[-600:]}")
    peak_mb = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return Sample(wall_seconds * 1000, (usage.ru_utime + usage.ru_stime) * 1000, peak_mb)


def clear_directory(directory: Path, *, except_name: str = "") -> None:
    # On some filesystems, creating files is slow for seconds after many were deleted, so these are only moved.
    trash_directory = Path(tempfile.mkdtemp(dir=directory.parent))
    for path in directory.iterdir():
        if path.name != except_name:
            path.rename(trash_directory / path.name)


def edit_one_skill(source: Path) -> None:
    with min(source.rglob("SKILL.md")).open("a") as skill:
        skill.write("One more line.\n")


@contextmanager
def create_work_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)


def measure_scenarios(scenarios: list[Scenario], work_directory: Path, run_count: int) -> dict[str, Sample]:
    """Return median times and peak memory. Each round runs every scenario, so a change in load affects all alike."""
    samples: defaultdict[str, list[Sample]] = defaultdict(list)
    remaining = {Path(tempfile.mkdtemp(dir=work_directory)): scenario for scenario in scenarios}
    for round_index in range(run_count):
        for directory, (cases, setup) in list(remaining.items()):
            try:
                if round_index == 0:
                    setup(directory)
                for case in cases:
                    case.before_run(directory)
                    samples[case.name].append(run_command(case.command, directory))
            except (RuntimeError, OSError) as error:
                print(f"The scenario of {cases[0].name!r} is incomplete: {error}", file=sys.stderr)
                del remaining[directory]
    return {name: summarize_samples(each) for name, each in samples.items() if len(each) == run_count}


def select_cases(scenarios: list[Scenario], prefixes: list[str]) -> list[Scenario]:
    """Keep the cases whose names have one of `prefixes`, and those that precede them in their scenario."""
    selected = []
    for cases, setup in scenarios:
        if indexes := [index for index, case in enumerate(cases) if case.name.startswith(tuple(prefixes))]:
            selected.append(Scenario(cases[: indexes[-1] + 1], setup))
    return selected


def print_table(header: list[str], rows: list[list[str]]) -> None:
    separator = ["---", *["--:"] * (len(header) - 1)]
    print(*(f"| {' | '.join(row)} |" for row in (header, separator, *rows)), sep="\n", end="\n\n", flush=True)


def summarize_samples(samples: list[Sample]) -> Sample:
    wall_times, cpu_times, peaks = zip(*samples, strict=True)
    return Sample(statistics.median(wall_times), statistics.median(cpu_times), max(peaks))
