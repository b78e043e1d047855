import pytest

from portkit.content import File
from portkit.filesystem.changes import Change
from portkit.filesystem.planner import Action, Policy, plan_changes, select_action

IGNORE_CASE = Policy(str.upper, lambda actual, desired: actual.upper() == desired.upper())


@pytest.mark.parametrize(
    ("desired", "actual", "recorded", "expected"),
    [
        (None, None, ["OLD"], Action.KEEP),
        ("new", None, [], Action.WRITE),
        ("new", "NEW", [], Action.KEEP),
        ("new", "old", ["OLDER", "OLD"], Action.WRITE),
        (None, "old", ["OLD"], Action.REMOVE),
        ("new", "old", [], Action.CONFLICT),
        ("new", "edited", ["OLD"], Action.CONFLICT),
        (None, "edited", ["OLD"], Action.CONFLICT),
    ],
)
def test_action_depends_on_all_three_states(desired, actual, recorded, expected):
    assert select_action(desired, actual, recorded, IGNORE_CASE) is expected


def test_plan_separates_conflicts_and_orders_removals_first():
    old, new, edited = File(b"old"), File(b"new"), File(b"edited")
    actual = {"edited": edited, "obsolete": old, "unrelated": old, "equal": new}
    recorded = {"edited": [old.digest], "obsolete": [old.digest]}
    plan = plan_changes(dict.fromkeys(["added", "edited", "equal"], new), actual.get, recorded)
    assert plan.changes == [Change("obsolete", old, None), Change("added", None, new)]
    assert plan.conflicts == [Change("edited", edited, new)]
