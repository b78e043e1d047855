"""The rivals' commands. Each builds from its own import of the plugin, which is not timed."""

import re
import shutil
from pathlib import Path

from measuring import TARGETS, Case, Sample, Scenario, Step, clear_directory, edit_one_skill, run_command

RULESYNC = [
    *("rulesync", "generate", "-t", "claudecode,codexcli,cursor,antigravity-cli"),
    *("-f", "mcp,subagents,commands,skills,hooks"),
]
AI_RULEZ = ["ai-rulez", "generate", "--yes", "--no-self-mcp"]


def convert_to_rulesync(directory: Path) -> None:
    plugin = Path(shutil.copytree(directory.parent / "plugin", directory / "plugin", symlinks=True))
    for agent in plugin.glob("agents/*.md"):  # rulesync rejects a `memory` that is a mapping.
        agent.write_text(re.sub(r"(?m)^memory:\n +scope:", "memory:", agent.read_text("utf-8")), "utf-8")
    run_command(["rulesync", "import", "-t", "claudecode-plugin", "-f", "*", "-o", plugin.name, "-s"], directory)
    clear_rulesync_output(directory)


def clear_rulesync_output(directory: Path) -> None:
    clear_directory(directory, except_name=".rulesync")


def convert_to_ai_rulez(directory: Path) -> None:
    convert_to_rulesync(directory)
    for command in directory.glob(".rulesync/commands/*.md"):  # ai-rulez rejects a command with a skill's name.
        if (directory / ".rulesync/skills" / command.stem).exists():
            command.unlink()
    options = ["--from", "rulesync", "--write", "--enable-hooks", "--allow-findings", "AR005"]
    run_command(["ai-rulez", "convert", *options], directory)
    config = directory / ".ai-rulez/config.toml"
    config.write_text(re.sub(r"(?m)^presets.*", f"presets = {TARGETS}", config.read_text("utf-8")), "utf-8")
    clear_ai_rulez_output(directory)


def clear_ai_rulez_output(directory: Path) -> None:
    clear_directory(directory, except_name=".ai-rulez")


def _create_scenario(command: list[str], convert: Step, clear_output: Step) -> Scenario:
    name = command[0]
    return Scenario(
        [
            Case(f"{name}, cold", command, clear_output),
            Case(f"{name}, no change", command),
            Case(f"{name}, one change", command, lambda directory: edit_one_skill(directory / f".{name}")),
        ],
        convert,
    )


def list_rival_scenarios() -> list[Scenario]:
    """Return those of the rivals that are on the PATH."""
    scenarios = [
        Scenario([Case("skillsaw", ["skillsaw", "lint", "../plugin"])]),
        _create_scenario(RULESYNC, convert_to_rulesync, clear_rulesync_output),
        _create_scenario(AI_RULEZ, convert_to_ai_rulez, clear_ai_rulez_output),
    ]
    return [scenario for scenario in scenarios if shutil.which(scenario.cases[0].command[0])]


def find_fastest_rival(case_name: str, results: dict[str, Sample]) -> str | None:
    """Return the name of the fastest case in `results` that does the same work as portkit's `case_name`."""
    state = case_name.partition(", ")[2]
    names = ["skillsaw"] if case_name == "validate" else [f"rulesync, {state}", f"ai-rulez, {state}"]
    return min((name for name in names if name in results), key=lambda name: results[name].wall_ms, default=None)
