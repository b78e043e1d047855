"""Compare portkit with its speed and memory goals, and exit with 1 if it misses one that it must reach.

python benchmarks/goals.py PATH [--runs N] [--only speed|growth|help...]

PATH is a Claude Code plugin. The speed goals need rulesync and ai-rulez on the PATH.
"""

import argparse
import sys
from pathlib import Path

from commands import list_portkit_scenarios
from measuring import Sample, create_work_directory, measure_scenarios, print_table, select_cases
from plugins import multiply_plugin
from rivals import find_fastest_rival, list_rival_scenarios

COMMANDS = ["build", "install", "sync"]
OTHER_COMMANDS = ["validate", "status", "uninstall", "import", "release"]
RIVALS = ["rulesync", "ai-rulez"]
# By the factor of the components and the state: the speedup over the fastest rival that must be reached, and the aim.
SPEEDUP_GOALS = {
    1: {"cold": (1.5, 2), "one change": (2.5, 4), "no change": (4, 6)},
    10: {"cold": (3, 4), "one change": (6, 10), "no change": (10, 20)},
}
MAX_GROWTH = 11
MAX_PEAK_MB = 250
MAX_HELP_MS = 50


class Benchmark:
    """Each `check_` method prints a table, and returns whether every required goal in it is reached."""

    def __init__(self, plugin: Path, run_count: int) -> None:
        self._plugin = plugin
        self._run_counts = {1: run_count, 10: (run_count + 1) // 2, 100: 1}

    def check_speed(self) -> bool:
        rows = []
        for factor, goals in SPEEDUP_GOALS.items():
            results = self._measure_cases(factor, *COMMANDS, *RIVALS)
            for state, (minimum, aim) in goals.items():
                for name in (f"{command}, {state}" for command in COMMANDS):
                    if (rival := find_fastest_rival(name, results)) is None:
                        sys.exit(f"No rival was measured: {' and '.join(RIVALS)} must be on the PATH.")
                    speedup = results[rival].wall_ms / results[name].wall_ms
                    times = f"{results[name].wall_ms:.0f}", f"{rival.partition(',')[0]} {results[rival].wall_ms:.0f}"
                    verdict = "aim reached" if speedup >= aim else format_verdict(speedup >= minimum)
                    rows.append([name, f"{factor}x", *times, f"{speedup:.2f}x", f"{minimum}x", f"{aim}x", verdict])
        return report_rows(["Command", "Size", "ms", "Fastest rival, ms", "Speedup", "Must reach", "Aim"], rows)

    def check_growth(self) -> bool:
        small = self._measure_cases(10, *COMMANDS, *OTHER_COMMANDS)
        rows = []
        for name, large in self._measure_cases(100, *COMMANDS, *OTHER_COMMANDS).items():
            growth = large.wall_ms / small[name].wall_ms
            cells = f"{small[name].wall_ms:.0f}", f"{large.wall_ms:.0f}", f"{growth:.1f}x", f"{large.peak_mb:.0f}"
            rows.append([name, *cells, format_verdict(growth <= MAX_GROWTH and large.peak_mb < MAX_PEAK_MB)])
        limits = f"Growth, at most {MAX_GROWTH}x", f"Peak MB at 100x, under {MAX_PEAK_MB}"
        return report_rows(["Command", "ms at 10x", "ms at 100x", *limits], rows)

    def check_help(self) -> bool:
        wall_ms = self._measure_cases(1, "--help")["--help"].wall_ms
        row = ["--help", f"{wall_ms:.0f}", format_verdict(wall_ms <= MAX_HELP_MS)]
        return report_rows(["Command", f"ms, at most {MAX_HELP_MS}"], [row])

    def _measure_cases(self, factor: int, *prefixes: str) -> dict[str, Sample]:
        scenarios = select_cases(list_portkit_scenarios() + list_rival_scenarios(), list(prefixes))
        with create_work_directory() as work_directory:
            multiply_plugin(self._plugin, work_directory / "plugin", factor)
            results = measure_scenarios(scenarios, work_directory, self._run_counts[factor])
        if len(results) < sum(len(scenario.cases) for scenario in scenarios):
            sys.exit("A command failed.")
        return results


def format_verdict(is_reached: bool) -> str:
    return "reached" if is_reached else "MISSED"


def report_rows(header: list[str], rows: list[list[str]]) -> bool:
    print_table([*header, "Result"], rows)
    return all(row[-1] != format_verdict(False) for row in rows)


def main() -> None:
    checks = {"speed": Benchmark.check_speed, "growth": Benchmark.check_growth, "help": Benchmark.check_help}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", type=Path)
    parser.add_argument("--runs", type=int, default=5, help="the number of runs; half as many at 10x, and one at 100x")
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks), help="print only these tables")
    options = parser.parse_args()
    benchmark = Benchmark(options.path, options.runs)
    verdicts = [checks[name](benchmark) for name in options.only]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
