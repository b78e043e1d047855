"""The actions and phrases that exercise a plugin's components."""

import re
from collections.abc import Sequence

from portkit.bridge.matching import matches_path_glob
from portkit.model import Component
from portkit.verify.actions import Action, Delegate, Read, Shell, Write
from portkit.verify.cases import Case, is_project_path

# A blocked case proves nothing if its control action is blocked too: a guard that crashes may deny every call.
CONTROL_SHELL = Shell("echo hello")
CONTROL_WRITE = Write("portkit-verify.md")
CONTROL_READ = Read(CONTROL_WRITE.path)
CONTROL_ACTIONS: tuple[Action, ...] = (CONTROL_SHELL, CONTROL_WRITE, CONTROL_READ)

_WILDCARDS = (
    (r"\{([^{},]*)[^{}]*\}", r"\1"),
    (r"\[(\w)[^\]]*\]", r"\1"),
    (r"^\.?/|\*\*/", ""),
    (r"\*+|(?<=/)$", "sample"),
    (r"\?", "x"),
)


def create_matching_read(component: Component) -> Read | None:
    """Return a read of a file that the `paths` of a rule or skill match."""
    for glob in component.fields.get("paths", ()):
        path = glob
        for wildcard, replacement in _WILDCARDS:
            path = re.sub(wildcard, replacement, path)
        if is_project_path(path) and matches_path_glob(glob, f"/project/{path}", "/project"):
            return Read(path)
    return None


def extract_phrases(rule: Component) -> list[str]:
    """Return the first and last run of plain words, which no build or client rewrites. The last detects truncation."""
    text = re.sub(r"(?s)<!--.*?-->|\$\{.*?\}|[$@]\S+|\]\(.*?\)|!`.*?`", "\n", rule.body)
    runs = [run.strip() for run in re.split(r"[\n`<>&\\\[\]{}!]", text)]
    distinctive_runs = [run for run in runs if len(run) >= 12] or [run for run in runs if re.search(r"\w{3}", run)]
    return distinctive_runs[:1] + distinctive_runs[-1:]


def create_control_actions(cases: Sequence[Case]) -> list[Action]:
    """Return a control action of each type that one of `cases` expects to be blocked."""
    kinds = {type(case.action) for case in cases if case.expect == "blocked"}
    return [action for action in CONTROL_ACTIONS if type(action) in kinds]


def create_restriction_probe(agent: Component, name: str, index: int) -> Delegate | None:
    """Return an action in which `agent` tries to write a file with each tool that it is not granted."""
    attempts: list[Action] = [] if agent.permissions.can_edit else [Write(f"portkit-tool-{index}.md")]
    if not agent.permissions.grants_tool("Bash"):
        file = f"portkit-shell-{index}.md"
        attempts.append(Shell(f"echo hello > {file}", creates=file))
    return Delegate(name, tuple(attempts)) if attempts else None
