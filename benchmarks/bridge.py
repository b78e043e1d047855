"""The time that the hook bridge adds to a hooked call: `python benchmarks/bridge.py [--python PATH] [--runs N]`.

Each client's registered command is timed against the hook's command alone, both through a shell as a client runs them.
Two rows are for a hook with a regular expression as its matcher, and for one with a scoped `if`.
The last rows are for a hook that reads the transcript, at the start of a session and after 1,000 calls.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from portkit import api

BUDGET_MS = 25
SESSION_CALL_COUNT = 1000
GUARD = 'sh "${CLAUDE_PLUGIN_ROOT}/guard.sh"'
GUARD_SCRIPT = "if grep -q forbidden; then echo denied >&2; exit 2; fi\n"
HOOK_GROUP = {"matcher": "Bash|Write", "hooks": [{"command": GUARD}]}
PLUGINS = {
    "plain": (HOOK_GROUP, GUARD_SCRIPT),
    "matcher": (HOOK_GROUP | {"matcher": "^(Bash|mcp__.*)$"}, GUARD_SCRIPT),
    "condition": (HOOK_GROUP | {"hooks": [{"command": GUARD, "if": "Bash(touch *)"}]}, GUARD_SCRIPT),
    "transcript": (HOOK_GROUP, f"{GUARD_SCRIPT}# transcript_path\n"),
}
PATCH = "*** Begin Patch\n*** Add File: forbidden\n+x\n*** End Patch\n"
SHELL_ARGUMENTS = {"command": "touch forbidden"}
CALLS = [
    ("codex", "PreToolUse", "Bash", SHELL_ARGUMENTS),
    ("codex", "PreToolUse", "apply_patch", {"command": PATCH}),
    ("cursor", "preToolUse", "Shell", SHELL_ARGUMENTS),
    ("gemini", "BeforeTool", "run_shell_command", SHELL_ARGUMENTS),
    ("copilot", "PreToolUse", "Bash", SHELL_ARGUMENTS),
]

type Sample = tuple[float, float, float, float]  # The elapsed and the CPU time, direct and then bridged.


class HookedCall(NamedTuple):
    registered_command: str
    payload: str
    directory: Path
    environment: dict[str, str]


def build_plugins(directory: Path) -> None:
    for name, (hook_group, script) in PLUGINS.items():
        (directory / name).mkdir()
        manifest = f"name: {name}\nversion: 1.0.0\ndescription: One guard.\n"
        hooks = json.dumps({"PreToolUse": [hook_group]})
        for path, text in {"plugin.yaml": manifest, "hooks.yaml": hooks, "guard.sh": script}.items():
            (directory / name / path).write_text(text)
        api.build(directory / name, targets=sorted({target for target, *_ in CALLS}), out=directory / f"{name}-dist")


def create_call(directory: Path, plugin: str, target: str, event: str, tool: str, arguments: object) -> HookedCall:
    root = directory / f"{plugin}-dist" / target / "plugins" / plugin
    [entry] = json.loads((root / "hooks/hooks.json").read_text())["hooks"][event]
    environment = {"HOME": str(directory), "PATH": f"{directory / 'bin'}{os.pathsep}{os.defpath}"}
    environment |= dict.fromkeys(
        ("CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT", "extensionPath"), str(root)
    )
    payload = {"session_id": "s", "cwd": str(directory), "tool_name": tool, "tool_input": arguments}
    return HookedCall(entry.get("hooks", [entry])[0]["command"], json.dumps(payload), directory, environment)


def measure_milliseconds(command: str, call: HookedCall) -> tuple[float, float]:
    """Return the elapsed time, and the CPU time of the command and its children."""
    start = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, shell=True, text=True, cwd=call.directory, env=call.environment, **pipes) as process:
        process.stdin.write(call.payload)
        process.stdin.close()
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    elapsed = time.perf_counter() - start
    if "denied" not in output:
        sys.exit(f"the guard did not run: {output}")
    return elapsed * 1000, (usage.ru_utime + usage.ru_stime) * 1000


def create_rows(directory: Path) -> dict[str, HookedCall]:
    rows = {f"{call[0]} {call[2]}": create_call(directory, "plain", *call) for call in CALLS}
    rows["regular expression matcher"] = create_call(directory, "matcher", *CALLS[0])
    rows["scoped if"] = create_call(directory, "condition", *CALLS[0])
    rows["transcript, first calls"] = new_session = create_call(directory, "transcript", *CALLS[0])
    long_session = new_session._replace(payload=json.dumps(json.loads(new_session.payload) | {"session_id": "long"}))
    for _ in range(SESSION_CALL_COUNT):
        measure_milliseconds(long_session.registered_command, long_session)
    return rows | {f"transcript, after {SESSION_CALL_COUNT} calls": long_session}


def measure_rows(rows: dict[str, HookedCall], round_count: int) -> dict[str, list[Sample]]:
    """Each round runs every row once, so that a slow period of the machine affects all rows alike."""
    samples: dict[str, list[Sample]] = {label: [] for label in rows}
    for _ in range(round_count):
        for label, call in rows.items():
            direct, bridged = (measure_milliseconds(command, call) for command in (GUARD, call.registered_command))
            samples[label].append((*direct, *bridged))
    return samples


def report_overhead(label: str, samples: list[Sample]) -> float:
    """Print one row, and return the CPU time that the bridge adds, which other load on the machine affects less."""
    direct, direct_cpu, bridged, bridged_cpu = map(statistics.median, zip(*samples, strict=True))
    print(f"{label:34}{direct:8.1f}{bridged:9.1f}{bridged - direct:7.1f}{bridged_cpu - direct_cpu:11.1f}")
    return bridged_cpu - direct_cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", type=Path, default=Path(sys.executable), help="the Python that runs the bridge")
    parser.add_argument("--runs", type=int, default=40)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        (directory / "bin").mkdir()
        (directory / "bin/python3").symlink_to(options.python.resolve())
        build_plugins(directory)
        samples = measure_rows(create_rows(directory), options.runs)
    print(f"{'median ms':34}{'direct':>8}{'bridged':>9}{'added':>7}{'added CPU':>11}")
    overheads = [report_overhead(label, row_samples) for label, row_samples in samples.items()]
    if max(overheads) > BUDGET_MS:
        sys.exit(f"over the budget of {BUDGET_MS} ms")


if __name__ == "__main__":
    main()
