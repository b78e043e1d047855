"""Ask the load model what clients do with a copy of a component, by adding a placeholder at each candidate path."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from portkit.adapters import Destination, Form, HookFormat, InstallPaths
from portkit.load_model.conditions import Violation, find_hidden_items
from portkit.load_model.declarations import Category, Duplicates, get_load_model
from portkit.load_model.evaluation import predict_category
from portkit.load_model.files import FileSet, Origin, PlannedBlock, PlannedEntry, PlannedFile, Resource
from portkit.load_model.items import Item, Session, Status
from portkit.model import Kind

PROBE_NAME = "portkit-probe"
_ORIGIN = Origin(PROBE_NAME)
_CATEGORIES = {
    Form.AGENT: Category.AGENTS,
    Form.SKILL: Category.SKILLS,
    Form.PORTABLE_SKILL: Category.SKILLS,
    Form.COMMAND: Category.COMMANDS,
    Form.FILE: Category.RULES,
    Form.CONCATENATED: Category.INSTRUCTIONS,
    Form.ENTRY: Category.SERVERS,
}


class Probe(Struct, frozen=True):
    """A placeholder for one copy of a component. `category` is None if the load model cannot see it."""

    resource: Resource
    category: Category | None


class Prediction(Struct, frozen=True):
    """What one client does with some copies. It loads all of `loaded`, and an arbitrary one of `arbitrary`."""

    loaded: frozenset[str]
    arbitrary: frozenset[str]
    excluded: tuple[Item, ...]

    @property
    def copy_count(self) -> int:
        return len(self.loaded) + bool(self.arbitrary)


def create_probe(destination: Destination, method: InstallPaths, text_size: int = 0) -> Probe:
    """`text_size` is the size of concatenated rules, which counts against the client's limits."""
    category = _CATEGORIES.get(destination.form)
    match destination.form:
        case Form.SKILL | Form.PORTABLE_SKILL:
            path = f"{destination.path}/{PROBE_NAME}/SKILL.md"
        case Form.AGENT | Form.COMMAND | Form.FILE:
            file_name = method.components[Kind.RULE if destination.form is Form.FILE else destination.form].file
            path = f"{destination.path}/{file_name.format(name=PROBE_NAME, plugin=PROBE_NAME)}"
        case Form.ENTRY if name_key := method.components[Kind.SERVER].name_key:
            table, item = method.components[Kind.SERVER].table, {name_key: PROBE_NAME, "command": destination.path}
            return Probe(PlannedEntry(destination.path, (table,), item, True, _ORIGIN), category)
        case Form.ENTRY:
            keys = method.components[Kind.SERVER].table, PROBE_NAME
            return Probe(PlannedEntry(destination.path, keys, {"command": destination.path}, origin=_ORIGIN), category)
        case Form.CONCATENATED if destination.is_file:
            return Probe(PlannedBlock(destination.path, destination.path.ljust(text_size, "."), _ORIGIN), category)
        case _:
            path, category = destination.path, None
    return Probe(PlannedFile(path, path, _ORIGIN), category)


def create_hook_probe(method: InstallPaths, hook_format: HookFormat) -> Probe:
    group = {"matcher": PROBE_NAME, "hooks": [{"type": "command", "command": PROBE_NAME}]}
    keys = hook_format.get_event_keys("PreToolUse", PROBE_NAME)
    return Probe(PlannedEntry(method.hooks, keys, group, True, _ORIGIN), Category.HOOKS)


class Predictor:
    """Predicts the loading of any subset of `probes`, which are the candidate copies of one component.

    A copy is identified by its `location`: its path with symlinks resolved.
    """

    def __init__(self, files: FileSet, probes: Iterable[Probe]) -> None:
        self._files = files
        self._probes: Mapping[str, Probe] = {self.get_location(each): each for each in probes if each.category}
        self._file_sets: dict[frozenset[str], FileSet] = {}
        self._readable: dict[str, frozenset[str]] = {}
        self._predictions: dict[tuple[str, frozenset[str], Session], Prediction] = {}

    def get_location(self, probe: Probe) -> str:
        return self._files.reader.resolve_path(probe.resource.path)

    def list_readable(self, client: str) -> frozenset[str]:
        """Return the locations at which `client` finds a copy, whether or not it loads that."""
        if client not in self._readable:
            items = self._predict_items(client, frozenset(self._probes), Session())
            self._readable[client] = frozenset(self._files.reader.resolve_path(item.path) for item in items)
        return self._readable[client]

    def predict_loading(self, client: str, locations: frozenset[str], session: Session) -> Prediction:
        key = client, locations & self.list_readable(client), session
        if key not in self._predictions:
            loaded, arbitrary, excluded = set(), set(), []
            for item in self._predict_items(*key):
                duplicates = get_load_model(client).sections[item.category].duplicates
                if item.is_loaded:
                    loaded.add(self._files.reader.resolve_path(item.path))
                elif item.status is Status.AMBIGUOUS and duplicates is Duplicates.ARBITRARY:
                    arbitrary.add(self._files.reader.resolve_path(item.path))
                else:
                    excluded.append(item)
            self._predictions[key] = Prediction(frozenset(loaded), frozenset(arbitrary), tuple(excluded))
        return self._predictions[key]

    def list_hidden_items(self, probe: Probe, clients: Iterable[str]) -> list[Violation]:
        """Return what `clients` stop loading because of `probe`. A file with a name of its own hides nothing."""
        if isinstance(probe.resource, PlannedFile):
            return []
        return list(find_hidden_items(self._files, self._add_probes(frozenset([self.get_location(probe)])), clients))

    def has_file(self, path: str) -> bool:
        return self._files.has_file(path)

    def _predict_items(self, client: str, locations: frozenset[str], session: Session) -> list[Item]:
        categories = {category for location in locations if (category := self._probes[location].category)}
        files = self._add_probes(locations)
        items = (item for each in sorted(categories) for item in predict_category(files, client, each, session))
        return [item for item in items if item.origin.plugin == PROBE_NAME]

    def _add_probes(self, locations: frozenset[str]) -> FileSet:
        if locations not in self._file_sets:
            resources = (self._probes[location].resource for location in sorted(locations))
            self._file_sets[locations] = self._files.add_resources(resources)
        return self._file_sets[locations]
