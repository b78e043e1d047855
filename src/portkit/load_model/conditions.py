"""The three conditions that an install must satisfy in every client.

1. Whatever loaded before the install still loads.
2. Each component loads exactly once.
3. Adding a target takes nothing from another.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from copy import replace
from enum import StrEnum

from msgspec import Struct

from portkit.load_model.declarations import Category, Duplicates, get_load_model
from portkit.load_model.evaluation import predict_category, predict_items
from portkit.load_model.files import FileSet, Resource
from portkit.load_model.items import Item, Session, Status
from portkit.resources import list_target_names
from portkit.targets import list_core_targets

SESSIONS = tuple(
    Session(directory, is_trusted, is_approved=is_trusted)
    for is_trusted in (True, False)
    for directory in ("", "subdirectory")
)
"""The first is the session in which a client loads the most."""


class Problem(StrEnum):
    HIDDEN = "hidden"
    MISSING = "missing"
    DUPLICATED = "duplicated"
    REGRESSED = "regressed"


class Violation(Struct, frozen=True):
    """`subject` is a component id, or the category and the name of an existing item.

    `path` is the file that is not loaded, or loaded in excess, and `cause` the file responsible. Either may be empty.
    `plugin` is the plugin that a hidden item belongs to, if any.
    """

    problem: Problem
    client: str
    subject: str
    path: str
    cause: str
    reason: str
    session: Session = SESSIONS[0]
    plugin: str = ""


def check_conditions(
    before: FileSet, plugin: str, resources: Sequence[Resource], resources_alone: Mapping[str, Sequence[Resource]]
) -> list[Violation]:
    """Check adding `resources` to `before`. `resources_alone` has what each target would get as the only target."""
    after = before.add_resources(resources)
    violations = list(find_hidden_items(before, after, sorted({*list_core_targets(), *resources_alone})))
    for target, plugin_resources in resources_alone.items():
        components = {component for resource in plugin_resources for component in resource.origin.components}
        violations += find_miscounted_components(after, target, plugin, components)
        violations += find_regressions(before.add_resources(plugin_resources), after, target, plugin)
    return violations


def find_hidden_items(before: FileSet, after: FileSet, clients: Iterable[str] | None = None) -> Iterator[Violation]:
    """Check condition 1 in `clients`, by default in all: a file for one client can shadow a file of another."""
    for client in list_target_names() if clients is None else clients:
        violations: dict[Hashable, Violation] = {}
        for category in Category:
            for session in SESSIONS:
                if not (old_items := predict_category(before, client, category, session)):
                    break
                new_items = predict_category(after, client, category, session)
                excluded = {_get_identity(item, after): item for item in new_items}
                effective = {_get_identity(item, after) for item in new_items if item.is_effective}
                for item in (item for item in old_items if item.value != ""):  # An empty file has nothing to lose.
                    if item.is_effective and (identity := _get_identity(item, before)) not in effective:
                        subject, explanation = f"{category}/{item.name}", _explain_absence(excluded.get(identity))
                        violation = Violation(Problem.HIDDEN, client, subject, item.path, *explanation, session)
                        violations.setdefault(identity, replace(violation, plugin=item.origin.plugin))
        yield from violations.values()


def find_miscounted_components(
    files: FileSet, target: str, plugin: str, components: Collection[str]
) -> Iterator[Violation]:
    """Check condition 2. A copy of `plugin` that is installed natively or at the other scope counts too."""
    items_by_component = group_by_component(predict_items(files, target, SESSIONS[0]), plugin, components)
    for component in sorted(components):
        items = items_by_component[component]
        # Several entries in one file, such as a hook for each event, deliver a component once.
        paths = list(dict.fromkeys(item.path for item in items if item.is_loaded))
        if len(paths) > 1:
            yield Violation(Problem.DUPLICATED, target, component, paths[1], paths[0], f"also loads from {paths[0]}")
        elif not _is_delivered(target, items):
            item = next(iter(items), None)
            yield Violation(Problem.MISSING, target, component, item.path if item else "", *_explain_absence(item))


def find_regressions(alone: FileSet, together: FileSet, target: str, plugin: str) -> Iterator[Violation]:
    """Check condition 3. `alone` has the plugin installed for `target` only, and `together` for all its targets."""
    violations: dict[str, Violation] = {}
    for session in SESSIONS:
        expected = {
            component
            for item in predict_items(alone, target, session)
            if item.is_effective and item.origin.plugin == plugin
            for component in item.origin.components
        }
        items_by_component = group_by_component(predict_items(together, target, session), plugin, expected)
        for component in sorted(expected - violations.keys()):
            if not _is_delivered(target, items_by_component[component]):
                item = next(iter(items_by_component[component]), None)
                path, explanation = item.path if item else "", _explain_absence(item)
                violations[component] = Violation(Problem.REGRESSED, target, component, path, *explanation, session)
    yield from violations.values()


def group_by_component(items: Iterable[Item], plugin: str, components: Collection[str]) -> defaultdict[str, list[Item]]:
    """Return the items that deliver each of the `components` of `plugin`."""
    groups: defaultdict[str, list[Item]] = defaultdict(list)
    for item in items:
        if item.origin.plugin == plugin:
            for component in item.origin.components or _infer_components(item, components):
                groups[component].append(item)
    return groups


def select_variants(target: str, items: Sequence[Item]) -> list[Item]:
    """Return those of one plugin's `items` that compete only with each other, in a client that loads either."""
    sections, paths = get_load_model(target).sections, {item.path for item in items}
    return [
        item
        for item in items
        if item.status is Status.AMBIGUOUS
        and item.cause in paths
        and sections[item.category].duplicates is Duplicates.ARBITRARY
    ]


def describe_status(item: Item) -> str:
    """Return a predicate whose subject is the item."""
    return {
        Status.LOADED: "loads",
        Status.MERGED: f"is identical to the copy in {item.cause}",
        Status.SHADOWED: f"is shadowed by {item.cause or 'a built-in name'}",
        Status.AMBIGUOUS: f"has the same name as {item.cause}",
        Status.DISABLED: f"is disabled by `{item.detail}` in {item.cause}",
        Status.TRUNCATED: f"exceeds the limit of {item.detail}",
        Status.NEEDS_TRUST: "loads only in a trusted project",
        Status.NEEDS_APPROVAL: "loads only after approval",
        Status.NEEDS_ROOT: "loads only if the client starts in the project's root",
    }[item.status]


def _is_delivered(target: str, items: Sequence[Item]) -> bool:
    """`items` are the copies of one component."""
    return any(item.is_effective for item in items) or 0 < len(select_variants(target, items)) == len(items)


def _infer_components(item: Item, components: Collection[str]) -> list[str]:
    """Return the components that an item of another copy of the plugin delivers, judging by its category and name."""
    match item.category:
        case Category.INSTRUCTIONS:
            return [component for component in components if component.startswith("rules/")]
        case Category.HOOKS:
            # A plugin that has no rule files in the client sends its rules from a hook.
            prefixes = ("hooks/", "rules/") if item.native_plugin and item.name == "SessionStart" else ("hooks/",)
            return [component for component in components if component.startswith(prefixes)]
    name = item.name.removeprefix(f"{item.origin.plugin}:").replace(":", "/")
    categories = (item.category, Category.COMMANDS) if item.category is Category.SKILLS else (item.category,)
    return [f"{category}/{name}" for category in categories if f"{category}/{name}" in components][:1]


def _get_identity(item: Item, files: FileSet) -> Hashable:
    name = item.name if item.category is not Category.INSTRUCTIONS else ""
    return files.reader.resolve_path(item.path), item.selector, name, item.origin.plugin


def _explain_absence(item: Item | None) -> tuple[str, str]:
    """Return the `cause` and the `reason` of a violation."""
    return (item.cause, describe_status(item)) if item else ("", "is replaced, or is at no path that the client reads")
