"""Find the names that existing skills, commands, agents and servers have, which the plugin must not take."""

import os
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import replace
from functools import cache

from msgspec import Struct

from portkit.adapters import InstallMethod, InstallPaths
from portkit.content import File
from portkit.findings import FatalError
from portkit.formats.text import decode_text
from portkit.install.placement.baseline import Baseline
from portkit.install.placement.probes import Predictor, Probe
from portkit.install.receipt import read_receipt
from portkit.load_model.declarations import Category, Scope
from portkit.load_model.evaluation import predict_category
from portkit.load_model.files import FileSet, get_entry_selector
from portkit.load_model.items import Item, Session
from portkit.model import Kind, Plugin
from portkit.render.names import create_slug
from portkit.render.output import Output
from portkit.render.paths import fold_path

type Name = tuple[Kind, str]

# Skills and commands are both started by `/name`, and one may be delivered as the other.
_INVOCABLE_KINDS = (Kind.SKILL, Kind.COMMAND)
_KINDS = {
    Category.AGENTS: (Kind.AGENT,),
    Category.SKILLS: _INVOCABLE_KINDS,
    Category.COMMANDS: _INVOCABLE_KINDS,
    Category.SERVERS: (Kind.SERVER,),
}


class UsedNames(Struct, frozen=True):
    """`local` names are defined at the install root. `external` ones are in the home directory or a native plugin.

    `pinned` are the names of components that have a copy at a path that is not written, such as their source. They
    keep their default destinations, so that no portable copy competes with that one.
    """

    local: frozenset[Name] = frozenset()
    external: frozenset[Name] = frozenset()
    pinned: frozenset[str] = frozenset()


def parse_names(entries: Collection[str]) -> frozenset[Name]:
    """Parse the `kind name` strings of a receipt."""
    return frozenset(map(_parse_name, entries))


@cache
def _parse_name(entry: str) -> Name:
    """Each plugin of a run parses the names of all the others."""
    kind, _, name = entry.partition(" ")
    return Kind(kind), name


def format_names(names: Collection[Name]) -> list[str]:
    return sorted(f"{kind} {name}" for kind, name in names)


def select_avoided_names(names: Collection[Name], assigned_names: Collection[Name], plugin_name: str) -> list[Name]:
    """Return those of `names` for which a component got the plugin's prefix."""
    prefix = f"{create_slug(plugin_name)}-"
    avoided = {name.removeprefix(prefix) for _, name in assigned_names if name.startswith(prefix)}
    return [(kind, name) for kind, name in names if name in avoided]


def get_item_names(item: Item) -> set[Name]:
    return {(kind, fold_path(item.name)) for kind in _KINDS[item.category]}


def list_rival_items(
    plugin_name: str, clients: Sequence[str], probes: Sequence[Probe], files: FileSet, config_files: FileSet
) -> Iterator[Item]:
    """Yield the named items of each of `clients` that reads the path of one of `probes`."""
    for category, kinds in _KINDS.items():
        predictor = Predictor(
            config_files, (each for each in probes if each.category and _KINDS.get(each.category) == kinds)
        )
        for client in clients:
            items = predict_category(files, client, category, Session())
            if items and predictor.list_readable(client):
                yield from (item for item in items if item.origin.plugin != plugin_name)


class NameClassifier:
    """Separates the items that are copies of the plugin's components from those that only share a name with one.

    `outputs` are the plugin's, as rendered without regard to those items. `methods` has each target's default paths.
    """

    def __init__(
        self, plugin: Plugin, outputs: Sequence[Output], methods: Collection[InstallPaths], baseline: Baseline
    ) -> None:
        self._plugin, self._baseline = plugin, baseline
        self._source_paths = {os.path.abspath(component.fields.path) for component in plugin.all_components}
        self._skills = {fold_path(each.name): each for each in plugin.get_components(Kind.SKILL)}
        self._default_prefixes = tuple(
            f"{path}/" for each in methods for path in (each.agents, each.skills, each.commands, each.servers) if path
        )
        self._planned: dict[tuple[str, Hashable], tuple[str, object]] = {}
        for output in outputs:
            for path, file in output.files.items():
                self._planned[baseline.resolve_path(path), None] = path, file
            for entry in output.entries:
                selector = get_entry_selector(entry.keys, entry.value, is_list_item=entry.append)
                self._planned[baseline.resolve_path(entry.path), selector] = entry.path, entry.value

    def classify_items(self, items: Iterable[Item]) -> UsedNames:
        is_project = self._baseline.root.install_method is InstallMethod.PROJECT
        local: set[Name] = set()
        external: set[Name] = set()
        pinned = set()
        for item in items:
            if item.scope is not (Scope.PROJECT if is_project else Scope.USER):
                external |= get_item_names(item)
            elif self._is_planned(item):
                continue
            elif self._is_copy(item):
                pinned.add(fold_path(item.name))
            else:
                local |= get_item_names(item)
        if external and is_project:
            external -= self._read_user_scope_names()
        return UsedNames(frozenset(local), frozenset(external), frozenset(pinned))

    def _is_planned(self, item: Item) -> bool:
        """An item at a default output path may be left from a lost receipt: a conflict, which `--force` resolves.

        The command that starts a user-only skill is no default output, so an existing command keeps that path.
        """
        path, value = self._planned.get((self._baseline.resolve_path(item.path), item.selector), ("", None))
        is_command_of_skill = item.category is Category.COMMANDS and fold_path(item.name) in self._skills
        if not path or (f"{path}/".startswith(self._default_prefixes) and not is_command_of_skill):
            return bool(path)
        return bool(item.value == (decode_text(value.data, errors="replace") if isinstance(value, File) else value))

    def _is_copy(self, item: Item) -> bool:
        if self._baseline.root.get_absolute_path(self._baseline.resolve_path(item.path)) in self._source_paths:
            return True
        body = skill.body.strip() if (skill := self._skills.get(fold_path(item.name))) else ""
        return bool(body and item.category is Category.SKILLS and item.value.rstrip().endswith(f"\n{body}"))

    def _read_user_scope_names(self) -> set[Name]:
        """The same plugin at user scope is a duplicate, which `doctor` reports, and no reason for another name."""
        root = self._baseline.root
        with suppress(FatalError):
            receipt = read_receipt(replace(root, install_method=InstallMethod.USER, directory=root.home))
            if record := receipt.plugins.get(self._plugin.name):
                return {(kind, name) for _, name in parse_names(record.assigned_names) for kind in Kind}
        return set()
