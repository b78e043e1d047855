"""Resolves the plugins that the selected ones list under `dependencies`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import replace
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.install.loader import LoadedPlugin, SourceLoader
from portkit.install.lockfile import collect_dependencies
from portkit.install.manifest import PluginEntry
from portkit.install.state import State
from portkit.model import Plugin
lazy from portkit.install.repositories import UNSATISFIED_RANGE
lazy from portkit.install.versions import is_in_range, is_valid_range

DEPENDENCY_CYCLE = DiagnosticRule("dependency-cycle", Severity.ERROR, "Plugins list each other under `dependencies`.")
MISSING_DEPENDENCY = DiagnosticRule(
    "unmet-dependency",
    Severity.ERROR,
    "A plugin depends on another that is neither in its own marketplace nor in portkit.yaml. Install that one first, "
    "or pass `--without NAME` if you provide it in another way.",
)

type Selection = dict[str, tuple[PluginEntry, LoadedPlugin]]


class Dependency(NamedTuple):
    name: str
    version_range: str
    marketplace: str
    location: Location


def list_dependencies(plugin: Plugin) -> Iterator[Dependency]:
    for index, item in enumerate(plugin.fields.get("dependencies", ())):
        data = {"name": item} if isinstance(item, str) else item
        name, _, marketplace = data["name"].partition("@")
        location = plugin.get_location("dependencies", index)
        yield Dependency(name, data.get("version", ""), data.get("marketplace", marketplace), location)


def add_dependencies(
    selected: Selection, entries: Mapping[str, PluginEntry], state: State, loader: SourceLoader
) -> Selection:
    """Return `selected`, then what it depends on. Each version is in the range of every dependent.

    A plugin in `entries` has the version that its entry selects. Another is resolved again if a range excludes it.
    """
    ranges: defaultdict[str, set[str]] = defaultdict(set)
    while True:
        found = _load_closure(selected, entries, ranges, loader)
        requirements = list(_list_requirements(found, entries, state))
        unmet = [
            (dependent, each)
            for dependent, each in requirements
            if each.version_range and not is_in_range(found[each.name][1].plugin.version or "", each.version_range)
        ]
        if not unmet:
            _reject_cycles(requirements)
            return found
        for dependent, (name, version_range, _, location) in unmet:
            if name in entries or version_range in ranges[name]:
                version = found[name][1].plugin.version or "not set"
                message = f"{dependent} needs {name} {version_range}, but its version is {version}"
                hint = f"give {name} an entry in portkit.yaml with that `version`, or pass `--without {name}`"
                raise FatalError(UNSATISFIED_RANGE, location, message, hint)
        for _, each in requirements:
            if each.version_range:
                ranges[each.name].add(each.version_range)


def _load_closure(
    selected: Selection, entries: Mapping[str, PluginEntry], ranges: Mapping[str, set[str]], loader: SourceLoader
) -> Selection:
    found = dict(selected)
    queue = [(entry, entry) for entry, _ in selected.values()]  # with the entry of the manifest that leads to each
    for entry, origin in queue:
        dependent = found[entry.name][1]
        needed = [each for each in list_dependencies(dependent.plugin) if entry.groups.get(each.name, True)]
        for name, version_range, marketplace, location in needed:
            if version_range and not is_valid_range(version_range):
                raise FatalError(UNSATISFIED_RANGE, location, f"`{version_range}` is not a SemVer range")
            if name in found:
                continue
            if name in entries:
                found[name] = entries[name], loader.load_plugins([entries[name]])[0]
            elif loaded := loader.load_dependency(name, origin, marketplace, sorted(ranges.get(name, ()))):
                found[name] = PluginEntry(name, origin.source), loaded
            else:
                hint = f"install {name} first, or install {entry.name} with `--without {name}`"
                raise FatalError(
                    MISSING_DEPENDENCY, location, f"{entry.name} needs {name}, which is not in its source", hint
                )
            queue.append((found[name][0], entries.get(name, origin)))
        lock = dependent.lock._replace(dependencies={each.name: each.version_range for each in needed})
        found[entry.name] = entry, replace(dependent, lock=lock)
    return found


def _list_requirements(
    found: Selection, entries: Mapping[str, PluginEntry], state: State
) -> Iterator[tuple[str, Dependency]]:
    """Yield each dependent of a plugin in `found`. One that is not in `found` itself is known from its lock."""
    for name, (_, loaded) in found.items():
        yield from ((name, each) for each in list_dependencies(loaded.plugin) if each.name in loaded.lock.dependencies)
    for name in collect_dependencies([name for name in entries if name not in found], state.locks):
        if name not in found and (lock := state.locks.get(name)):
            location = state.manifest.get_location(name) or Location(state.manifest.fields.path)
            for needed_name, version_range in lock.dependencies.items():
                if needed_name in found:
                    yield name, Dependency(needed_name, version_range, "", location)


def _reject_cycles(requirements: list[tuple[str, Dependency]]) -> None:
    graph: defaultdict[str, dict[str, Location]] = defaultdict(dict)
    for dependent, each in requirements:
        graph[dependent][each.name] = each.location
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"the dependencies form a cycle: {' -> '.join(cycle)}"
        raise FatalError(DEPENDENCY_CYCLE, graph[cycle[0]][cycle[1]], message, "remove one of them") from None
