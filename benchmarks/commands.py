"""portkit's commands, on the plugin beside their directory."""

from collections.abc import Sequence
from pathlib import Path

from measuring import TARGETS, Case, Scenario, clear_directory, edit_one_skill, get_home, run_command
from plugins import generate_plugin

SOURCE = "../plugin"


def reset_caches(directory: Path, executable: str = "portkit") -> None:
    """Leave a home in which portkit has run once, on another plugin, and so has parsed its own adapters."""
    (home := get_home(directory)).mkdir(exist_ok=True)
    clear_directory(home)
    project = directory.with_name(f"{directory.name}-warm-up")
    if not project.exists():
        generate_plugin(project / "other", 4, "other")
        get_home(project).symlink_to(home)
    clear_directory(project, except_name="other")
    run_command([executable, "install", *TARGETS, "--from=./other", "--yes"], project)


def list_portkit_scenarios(executable: str = "portkit", plugin_names: Sequence[str] = ()) -> list[Scenario]:
    target_option = f"--target={','.join(TARGETS)}"
    install = [executable, "install", *TARGETS, f"--from={SOURCE}", "--yes", *(f"--plugin={n}" for n in plugin_names)]

    def reset_project(directory: Path, except_name: str = "") -> None:
        clear_directory(directory, except_name=except_name)
        reset_caches(directory, executable)

    def list_state_cases(command: list[str], kept_name: str = "") -> list[Case]:
        return [
            Case(f"{command[1]}, cold", command, lambda directory: reset_project(directory, kept_name)),
            Case(f"{command[1]}, no change", command),
            Case(f"{command[1]}, one change", command, lambda directory: edit_one_skill(directory / SOURCE)),
        ]

    def create_cold_scenario(name: str, *arguments: str) -> Scenario:
        return Scenario([Case(name, [executable, name, *arguments], reset_project)])

    return [
        create_cold_scenario("--version"),
        create_cold_scenario("--help"),
        create_cold_scenario("init"),
        create_cold_scenario("validate", SOURCE),
        Scenario(list_state_cases([executable, "build", SOURCE, target_option])),
        Scenario(
            [
                *list_state_cases(install),
                Case("status", [executable, "status"]),
                Case("uninstall", [executable, "uninstall", "--yes"]),
            ]
        ),
        Scenario(
            list_state_cases([executable, "sync", "--yes"], "portkit.yaml"),
            lambda directory: run_command(install, directory),
        ),
        create_cold_scenario("import", SOURCE),
        create_cold_scenario("release", SOURCE, "--out=out", target_option),
    ]
