"""What the user must agree to before a plan is executed. It is derived from the planned output, not from the source."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from portkit.filesystem.changes import Change
from portkit.install.classification import is_project_config
from portkit.install.comparison import EffectChanges, compare_effects
from portkit.install.desired_state import DesiredState, get_restriction_id
from portkit.install.effects import Category, Effect
from portkit.install.prompter import ConsentItem
from portkit.install.receipt import Record
from portkit.install.sources import SourceSpec
from portkit.install.sync import Operation
from portkit.install.trust import requires_approval
from portkit.render.output import Output
from portkit.workers import map_concurrently
lazy from portkit.install.audit.consent import list_new_risks

MAX_SUMMARY_NAMES = 3
_MIN_FORKED_FILE_COUNT = 4000


def list_consent_items(operation: Operation) -> list[ConsentItem]:
    changes = {change.path: change for change in (*operation.plan.early_removals, *operation.plan.changes)}
    states = [state for state in operation.desired_states if state.record.owned.targets]
    effects = _compare_plugins(operation, states if changes else [], changes)
    items = (
        item for state in states for item in _list_plugin_items(operation, state, effects[state.record.name], changes)
    )
    return [item for item in items if item.lines]


def _compare_plugins(
    operation: Operation, states: list[DesiredState], changes: dict[str, Change]
) -> defaultdict[str, EffectChanges]:
    """Return the changes by plugin name. Each target of a plugin is one task, and its audit is another."""
    plan, tasks = operation.plan, list[tuple[DesiredState, Output | None]]()
    for state in states:
        tasks += [(state, None)] if state.record.source.is_third_party(plan.root) else []
        tasks += ((state, output) for output in state.outputs)

    def run_task(task: tuple[DesiredState, Output | None]) -> EffectChanges:
        state, output = task
        if output is None:
            return EffectChanges(new_risks=list_new_risks(state, plan, changes))
        return compare_effects(state, output, operation.previous_receipt.plugins.get(state.record.name), plan, changes)

    totals = defaultdict[str, EffectChanges](EffectChanges)
    may_fork = sum(len(state.files) for state in states) >= _MIN_FORKED_FILE_COUNT
    for (state, _), result in zip(tasks, map_concurrently(run_task, tasks, may_fork=may_fork), strict=True):
        totals[state.record.name].add_changes(result)
    return totals


def _list_plugin_items(
    operation: Operation, state: DesiredState, effects: EffectChanges, changes: dict[str, Change]
) -> Iterator[ConsentItem]:
    record, name = state.record, state.record.name
    previous = operation.previous_receipt.plugins.get(name)
    accepted = set(previous.lost_restrictions if previous else ()) - effects.new_restrictions
    if is_unapproved_redirect(operation, record):
        yield ConsentItem(f"{name} is copied from a repository that you did not name", [str(record.source)])
    if previous and _remove_revision(previous.source) != _remove_revision(record.source):
        accepted.clear()
        line = f"{previous.source}, for {', '.join(previous.targets)}"
        yield ConsentItem(f"{name}, from {record.source}, replaces the plugin of that name from", [line])
    if changes or operation.has_changed_source(record):
        lost = [finding for finding in state.lost_restrictions if get_restriction_id(finding) not in accepted]
        targets_by_loss: dict[tuple[str, str], dict[str, None]] = {}
        for finding in lost:
            targets_by_loss.setdefault((finding.subject, finding.text), {})[str(finding.target)] = None
        rows = [(subject, f"{text} ({', '.join(each)})", "") for (subject, text), each in targets_by_loss.items()]
        yield _create_item(f"{name} has restrictions that cannot be enforced", rows)

    # The code of a plugin that is built in or in the project is the user's own. Permissions are listed regardless.
    is_third_party = record.source.is_third_party(operation.plan.root)
    headings = {
        Category.PERMISSION: f"{name} changes what the model is permitted to do",
        Category.SETTING: f"{name} changes these settings",
    }
    if is_third_party:
        headings[Category.CODE] = f"{name}, from {record.source}, runs these with your permissions"
        headings[Category.UNCLASSIFIED] = f"{name} has keys or files whose effect portkit does not know"
    yield _create_item(f"{name} removes or changes these guards and settings", _build_rows(effects.removed_guards))
    for category, heading in headings.items():
        yield _create_item(heading, _build_rows(effect for effect in effects.added if effect.category is category))
    yield ConsentItem(f"{name} has hidden text or remote code", effects.new_risks)
    if previous and not operation.has_changed_source(record):
        names = [each for each in previous.assigned_names if each in record.external_names]
        yield ConsentItem(f"{name} gets its prefix on these names, since another plugin takes them", names)
    scripts = list(dict.fromkeys(effects.changed_scripts))
    yield ConsentItem(f"{name} changes files that its installed commands may run", scripts, _fold_paths(scripts))
    scaffold = _list_scaffold_files(operation, state, changes)
    paths = [path for path in scaffold if is_third_party or is_project_config(path)]
    yield ConsentItem(f"{name} adds these files to the project", paths)
    heading = f"{name} has changed in {record.source}; these targets share its files, so they are updated too"
    yield ConsentItem(heading, operation.implicitly_updated_targets.get(name, []))


def is_unapproved_redirect(operation: Operation, record: Record) -> bool:
    """Return whether the plan copies from a repository that only a marketplace names. It could be a private one."""
    named_locations = {origin.remove_credentials().location for origin in operation.approved_sources}
    return (
        record.source.location not in named_locations
        and operation.has_changed_source(record)
        and bool(operation.plan.differences)
        and requires_approval(record.source, operation.plan.root)
    )


def _remove_revision(origin: SourceSpec) -> SourceSpec:
    return origin._replace(ref="", commit="")


def _list_scaffold_files(operation: Operation, state: DesiredState, changes: dict[str, Change]) -> Iterator[str]:
    """Yield the scaffold files that the plan creates."""
    plan = operation.plan
    for name in state.scaffold:
        change = changes.get(plan.filesystem.resolve_path(name))
        if change and not change.before and name in plan.receipt.plugins[state.record.name].owned.scaffold:
            yield name


def _build_rows(effects: Iterable[Effect]) -> list[tuple[str, str, str]]:
    return [(effect.subject, effect.detail, effect.topic) for effect in effects]


def _create_item(heading: str, rows: list[tuple[str, str, str]]) -> ConsentItem:
    """Each row is a subject, a detail and a topic. The summary omits only subjects, and details that have a topic."""

    def format_lines(rows: Iterable[tuple[str, str]], join_subjects: Callable[[list[str]], str]) -> list[str]:
        subjects_by_detail: dict[str, dict[str, None]] = {}
        for subject, detail in rows:
            subjects_by_detail.setdefault(detail, {})[subject] = None
        return [f"{join_subjects(list(subjects))}: {detail}" for detail, subjects in subjects_by_detail.items()]

    details_by_topic: dict[str, set[str]] = {}
    for _, detail, topic in rows:
        details_by_topic.setdefault(topic, set()).add(detail)
    summary_rows = (
        (subject, f"{topic}: ..." if topic and len(details_by_topic[topic]) > 1 else detail)
        for subject, detail, topic in rows
    )
    lines = format_lines(((subject, detail) for subject, detail, _ in rows), ", ".join)
    return ConsentItem(heading, lines, format_lines(summary_rows, _fold_names))


def _fold_names(names: list[str]) -> str:
    if len(names) <= MAX_SUMMARY_NAMES:
        return ", ".join(names)
    return f"{', '.join(names[: MAX_SUMMARY_NAMES - 1])} and {len(names) - MAX_SUMMARY_NAMES + 1} more"


def _fold_paths(paths: list[str]) -> list[str]:
    """Return one line for each top-level directory."""
    by_directory: dict[str, list[str]] = {}
    for path in paths:
        by_directory.setdefault(path.partition("/")[0], []).append(path)
    return [_fold_names(names) for names in by_directory.values()]
