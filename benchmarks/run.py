"""Time every portkit command as a whole process, interleaved with a baseline and with the rivals that are on the PATH.

python benchmarks/run.py [PATH] [--baseline PORTKIT] [--components N] [--times N] [--runs N] [--only NAME...]
"""

import argparse
import os
import sys
from pathlib import Path

from commands import list_portkit_scenarios
from measuring import Sample, Scenario, create_work_directory, measure_scenarios, print_table, select_cases
from plugins import generate_plugin, multiply_plugin
from rivals import find_fastest_rival, list_rival_scenarios

BASELINE_SUFFIX = " (baseline)"
HEADER = ["Command", "ms", "CPU ms", "Peak MB", "Speedup over the baseline", "In CPU time", "Over the fastest rival"]


def format_row(name: str, results: dict[str, Sample]) -> list[str]:
    """A speedup is the other program's time divided by portkit's, so above 1.00x portkit is faster."""
    result, baseline, rival = results[name], results.get(name + BASELINE_SUFFIX), find_fastest_rival(name, results)
    return [
        name,
        *(f"{value:.0f}" for value in result),
        f"{baseline.wall_ms / result.wall_ms:.2f}x" if baseline else "",
        f"{baseline.cpu_ms / result.cpu_ms:.2f}x" if baseline else "",
        f"{results[rival].wall_ms / result.wall_ms:.2f}x" if rival else "",
    ]


def list_case_names(scenarios: list[Scenario]) -> list[str]:
    return [case.name for scenario in scenarios for case in scenario.cases]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", nargs="?", type=Path, help="a plugin or marketplace; default: a generated plugin")
    parser.add_argument("--baseline", type=os.path.abspath, help="the path of another portkit executable to compare")
    parser.add_argument("--components", type=int, default=145, help="the component count of the generated plugin")
    parser.add_argument("--times", type=int, default=1, help="multiply the plugin's components by this factor")
    parser.add_argument("--runs", type=int, default=7, help="the number of timed runs of each case")
    parser.add_argument("--only", nargs="+", default=[""], help="run the cases whose names have one of these prefixes")
    parser.add_argument("--plugin", action="append", default=[], help="a plugin to install from a marketplace")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    scenarios = select_cases(list_portkit_scenarios("portkit", options.plugin), options.only)
    rival_scenarios = select_cases(list_rival_scenarios(), options.only)
    required_names = list_case_names(scenarios)
    if options.baseline:
        baselines = [
            Scenario([case._replace(name=case.name + BASELINE_SUFFIX) for case in cases], setup)
            for cases, setup in select_cases(list_portkit_scenarios(options.baseline, options.plugin), options.only)
        ]
        scenarios = [scenario for pair in zip(scenarios, baselines, strict=True) for scenario in pair]
    with create_work_directory() as work_directory:
        plugin = options.path or generate_plugin(work_directory / "generated", options.components)
        multiply_plugin(plugin, work_directory / "plugin", options.times)
        results = measure_scenarios(scenarios + rival_scenarios, work_directory, options.runs)
        names = required_names + list_case_names(rival_scenarios)
        print_table(HEADER, [format_row(name, results) for name in names if name in results])
    sys.exit(not results.keys() >= set(required_names))


if __name__ == "__main__":
    main()
