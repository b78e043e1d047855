"""The ownership rule of every command that writes: compare the desired, the actual and the recorded state.

This module is pure. Callers read the actual state, and decide how a conflict is reported or overridden.
"""

from collections.abc import Callable, Collection, Mapping
from enum import Enum, auto
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

from portkit.content import File
from portkit.filesystem.changes import Change, is_identical
from portkit.filesystem.spool import MemoryBudget


class Action(Enum):
    KEEP = auto()
    WRITE = auto()
    REMOVE = auto()
    CONFLICT = auto()


class Policy[Value](Struct, frozen=True):
    """`compute_digest` gives the form in which a value is recorded. `is_equal(actual, desired)` means no write."""

    compute_digest: Callable[[Value], str]
    is_equal: Callable[[Value, Value], bool]


class ChangePlan(NamedTuple):
    """`conflicts` are the changes that would destroy content that portkit did not write. They are not in `changes`."""

    changes: list[Change]
    conflicts: list[Change]


EXACT_CONTENT = Policy[File](attrgetter("digest"), is_identical)


def select_action[Value](
    desired: Value | None, actual: Value | None, recorded: Collection[str], policy: Policy[Value]
) -> Action:
    """Decide for one file, config entry or block. None means absent.

    `recorded` has the digest of what portkit wrote there, or several after an interrupted run.
    """
    if actual is None:
        return Action.KEEP if desired is None else Action.WRITE
    if desired is not None and policy.is_equal(actual, desired):
        return Action.KEEP
    if not recorded or policy.compute_digest(actual) not in recorded:
        return Action.CONFLICT
    return Action.REMOVE if desired is None else Action.WRITE


def plan_changes(
    desired: Mapping[str, File],
    read_actual: Callable[[str], File | None],
    recorded: Mapping[str, Collection[str]],
    policy: Policy[File] = EXACT_CONTENT,
) -> ChangePlan:
    """Plan every path in `desired` or `recorded`, removals first.

    `read_actual` is called once for each path, and its result is retained only if that path changes.
    """
    plan, budget = ChangePlan([], []), MemoryBudget()
    for path in (*sorted(recorded.keys() - desired.keys()), *desired):
        before, after = read_actual(path), desired.get(path)
        action = select_action(after, before, recorded.get(path, ()), policy)
        if action is not Action.KEEP:
            before = before and budget.retain_file(before)
            (plan.conflicts if action is Action.CONFLICT else plan.changes).append(Change(path, before, after))
    return plan
