"""Time portkit on inputs of other shapes than one plugin for four targets.

python benchmarks/inputs.py PATH [--marketplace PATH] [--only NAME...]
"""

import argparse
import shutil
import sys
from pathlib import Path

from commands import SOURCE, reset_caches
from measuring import (
    TARGETS,
    Case,
    Scenario,
    clear_directory,
    create_work_directory,
    measure_scenarios,
    print_table,
    select_cases,
)
from plugins import generate_marketplace, generate_monorepo, multiply_plugin, write_files

from portkit.resources import list_target_names

PLUGIN_COUNT = 30
COMPONENTS_PER_PLUGIN = 20
MONOREPO_FILE_COUNT = 100_000

TARGET_OPTION = f"--target={','.join(TARGETS)}"


def reset_project(directory: Path) -> None:
    clear_directory(directory)
    reset_caches(directory)


def list_cases(prefix: str, *commands: str) -> list[Case]:
    """The first case starts with empty caches. A command that equals the previous one is its repeat."""
    cases = [
        Case(f"{prefix}: {command.split()[0]}{', no change' * (command == previous)}", ["portkit", *command.split()])
        for previous, command in zip(("", *commands), commands, strict=False)
    ]
    return [cases[0]._replace(before_run=reset_caches), *cases[1:]]


def create_marketplace_scenario(marketplace: Path) -> Scenario:
    build, release = f"build {marketplace} {TARGET_OPTION}", f"release {marketplace} --out=out {TARGET_OPTION}"
    return Scenario(list_cases("marketplace", f"validate {marketplace}", f"audit {marketplace}", build, build, release))


def create_manifest_scenario(marketplace: Path, plugin_names: list[str]) -> Scenario:
    entries = "".join(f"  {name}: {{source: ../{marketplace.name}/plugins/{name}}}\n" for name in plugin_names)
    manifest = f"targets: [{', '.join(TARGETS)}]\nplugins:\n{entries}"
    uninstall = f"uninstall --yes --plugin={plugin_names[0]}"
    cases = list_cases("manifest", "sync --yes", "sync --yes", "status", "update --yes", uninstall)
    return Scenario(cases, lambda directory: write_files(directory, {"portkit.yaml": manifest}))


def create_targets_scenario() -> Scenario:
    build, install = f"build {SOURCE} --target=all", f"install {' '.join(list_target_names())} --from={SOURCE} --yes"
    return Scenario(list_cases("all targets", build, build, install, install, "status", "uninstall --yes"))


def create_monorepo_scenario() -> Scenario:
    def set_up(directory: Path) -> None:
        shutil.copytree(directory / SOURCE, directory / "tools/plugin", symlinks=True)
        write_files(directory, {"CLAUDE.md": "Run the tests.\n", "packages/package-7/AGENTS.md": "Use tabs.\n"})
        generate_monorepo(directory, MONOREPO_FILE_COUNT)

    build, install = f"build tools/plugin {TARGET_OPTION}", f"install {' '.join(TARGETS)} --from=./tools/plugin --yes"
    commands = "adopt --yes", build, build, install, install, "sync --yes", "sync --yes", "status", "uninstall --yes"
    return Scenario(list_cases("monorepo", *commands), set_up)


def create_api_scenario() -> Scenario:
    calls = {
        "validate": f"api.validate({SOURCE!r})",
        "build": f"api.build({SOURCE!r}, targets={TARGETS})",
        "ten builds": f"for index in range(10): api.build({SOURCE!r}, targets={TARGETS}, out=str(index))",
    }
    return Scenario(
        [
            Case(f"API: {name}", [sys.executable, "-c", f"from portkit import api\n{call}"], reset_project)
            for name, call in calls.items()
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", type=Path, help="a plugin")
    parser.add_argument("--marketplace", type=Path, help="default: the generated one that the manifest uses")
    parser.add_argument("--only", nargs="+", default=[""], help="run the cases whose names have one of these prefixes")
    options = parser.parse_args()
    with create_work_directory() as work_directory:
        multiply_plugin(options.path, work_directory / "plugin", 1)
        plugin_names = generate_marketplace(
            generated := work_directory / "generated", PLUGIN_COUNT, COMPONENTS_PER_PLUGIN
        )
        marketplace = multiply_plugin(options.marketplace or generated, work_directory / "marketplace", 1)
        scenarios = [
            create_marketplace_scenario(Path("..", marketplace.name)),
            create_manifest_scenario(generated, plugin_names),
            create_targets_scenario(),
            create_monorepo_scenario(),
            create_api_scenario(),
        ]
        scenarios = select_cases(scenarios, options.only)
        results = measure_scenarios(scenarios, work_directory, run_count=1)
        rows = [[name, *(f"{value:.0f}" for value in sample)] for name, sample in results.items()]
        print_table(["Input and command", "ms", "CPU ms", "Peak MB"], rows)
    sys.exit(len(results) < sum(len(scenario.cases) for scenario in scenarios))


if __name__ == "__main__":
    main()
