"""Compare public plugins in each client with Claude Code: `python benchmarks/compatibility/run.py CHECKOUTS`.

Prints a Markdown table. Exits 1 if a case fails in Claude Code, if the build does not report a difference, or if fewer
than 95% of the comparisons are the same.
"""

import argparse
import json
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

DIRECTORY = Path(__file__).resolve().parent
PLUGINS = tomllib.loads((DIRECTORY / "plugins.toml").read_text("utf-8"))
MIN_SAME_RATIO = 0.95
LABELS = {"passed": "same", "limited": "differs, reported", "failed": "DIFFERS"}


def ensure_checkout(checkouts: Path, repository: str, commit: str) -> Path:
    """Return `checkouts`/OWNER/NAME. An existing directory is used as it is."""
    checkout = checkouts / repository
    if not checkout.exists():
        url = f"https://github.com/{repository}"
        subprocess.run(["git", "clone", "--quiet", "--filter=blob:none", "--no-checkout", url, checkout], check=True)
        subprocess.run(["git", "-C", checkout, "checkout", "--quiet", commit], check=True)
    return checkout


def compare_plugin(name: str, checkouts: Path, targets: str) -> list[dict]:
    """Return the `clients` of `portkit verify --compare`, and keep the whole report in `checkouts`/NAME.json."""
    plugin = PLUGINS[name]
    source = ensure_checkout(checkouts, plugin["repository"], plugin["commit"]) / plugin.get("path", "")
    options = ["--compare", f"--cases={DIRECTORY}/cases/{name}.yaml", f"--target={targets}", "--format=json"]
    options.append("--timeout=180")  # The end of a turn may wait 60 seconds for an `asyncRewake` hook.
    command = [sys.executable, "-m", "portkit", "verify", source, *options]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    (checkouts / f"{name}.json").write_bytes(output)
    return json.loads(output)["clients"]


def classify_case(reference: dict, client: dict) -> str:
    check = next((check for check in client["checks"] if check["name"] == reference["name"]), {})
    if reference["status"] != "passed":
        return "INVALID CASE"
    return LABELS[check["status"]] if check.get("comparison") else "NOT RUN"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=Path, help="a directory of OWNER/NAME checkouts; missing ones are cloned")
    parser.add_argument("--plugin", action="append", choices=PLUGINS, help="default: all")
    parser.add_argument("--target", default="codex,gemini,opencode,copilot")
    arguments = parser.parse_args()
    targets, counts = arguments.target.split(","), Counter()
    print("| Plugin | Behavior |", " | ".join(targets), "|\n" + "|---" * (len(targets) + 2) + "|")
    for name in arguments.plugin or PLUGINS:
        outcomes = compare_plugin(name, arguments.checkouts, arguments.target)
        if not (outcomes and outcomes[0]["checks"]):
            sys.exit(f"{name} did not run in Claude Code: see {arguments.checkouts / name}.json")
        reference, *clients = outcomes
        for case in reference["checks"]:
            labels = [classify_case(case, client) for client in clients]
            counts.update(labels)
            print(f"| {name} | {case['name']} |", " | ".join(labels), "|", flush=True)
    same_count, reported_count = counts[LABELS["passed"]], counts[LABELS["limited"]]
    print(f"\n{same_count} of {counts.total()} are the same.")
    return int(same_count + reported_count < counts.total() or same_count < MIN_SAME_RATIO * counts.total())


if __name__ == "__main__":
    sys.exit(main())
