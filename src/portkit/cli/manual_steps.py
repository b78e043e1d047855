"""What the user must still do in each client after an install."""

from collections import defaultdict

from portkit.cli.screen import Screen, Section
from portkit.cli.terminal import style_text, wrap_text
from portkit.install.sync import Operation

_HEADING = "Left for you to do"
_MIN_ROW_COUNT = 14  # The actions of the core targets are printed even if the report is too long without them.


def list_manual_steps(operation: Operation, *, includes_unchanged: bool = False) -> list[tuple[str, str]]:
    """Return each step with its target. By default, only plugins for which something is written have steps."""
    states = () if operation.is_uninstall else operation.desired_states
    outputs = (
        output
        for state in states
        if includes_unchanged or state.record.name in operation.plan.added_entries
        for output in state.outputs
    )
    return list(dict.fromkeys((output.target, step) for output in outputs for step in output.manual_steps))


def describe_manual_steps(operation: Operation, screen: Screen, *, verbose: bool) -> Section:
    """A step is an action and then, after a semicolon, its reason.

    The brief form has only the actions or, if those do not fit `screen`, only the targets.
    """
    steps = list_manual_steps(operation, includes_unchanged=verbose)
    if not steps or (not verbose and _is_prompt_update(operation)):
        return Section([], [])
    actions = [(target, step.partition("; ")[0].removesuffix(".") + ".") for target, step in steps]
    brief = _format_steps(f"{_HEADING} (--verbose says why)", actions)
    if screen.count_rows(brief) > max(screen.row_count, _MIN_ROW_COUNT):
        targets = ", ".join(dict.fromkeys(target for target, _ in steps))
        text = f"{targets}: `{operation.plan.root.format_command('sync')} --verbose` lists the steps."
        brief = [*_format_steps(_HEADING, []), wrap_text(text, "  ")]
    return Section(_format_steps(_HEADING, steps), brief)


def _format_steps(heading: str, steps: list[tuple[str, str]]) -> list[str]:
    steps_by_target = defaultdict(list)
    for target, step in steps:
        steps_by_target[target].append(step)
    lines = [wrap_text(f"{target}: {' '.join(texts)}", "  ") for target, texts in steps_by_target.items()]
    return ["", style_text(f"{heading}:", bold=True), *lines]


def _is_prompt_update(operation: Operation) -> bool:
    """Return whether only Markdown changes, for targets that were installed before. No manual step is new then."""
    previous_records = operation.previous_receipt.plugins
    return all(change.path.endswith((".md", ".mdc")) for change in operation.plan.changes) and all(
        (previous := previous_records.get(state.record.name)) and previous.owned.targets == state.record.owned.targets
        for state in operation.desired_states
    )
