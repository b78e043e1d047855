"""Chooses the instruction file, in a rule's `directory`, that each target loads the rule from."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from copy import replace

from portkit.adapters import Destination, Form, InstallMethod
from portkit.load_model.declarations import Category, get_load_model
from portkit.load_model.evaluation import predict_category
from portkit.load_model.files import FileSet, PlannedFile
from portkit.load_model.instruction_files import list_instruction_names
from portkit.load_model.items import Session
from portkit.model import BaseComponent, Kind, Plugin
from portkit.render.output import Block, InstallContext
from portkit.resources import PROJECT_ADAPTERS, list_builtin_target_names

SHARED_NAME = "AGENTS.md"


def is_nested_rule(component: BaseComponent, contexts: Mapping[str, InstallContext]) -> bool:
    """Clients read each other's instruction files, so a rule for only some targets is scoped by a glob instead."""
    return (
        component.kind is Kind.RULE
        and "directory" in component.fields
        and all(
            component.has_target(target) and context.install_method is InstallMethod.PROJECT
            for target, context in contexts.items()
        )
    )


def is_nested_instruction_path(path: str) -> bool:
    """Whether a plugin may have a block in the file at `path`, which is relative to the project."""
    *directories, name = path.split("/")
    return (
        bool(directories)
        and all(segment and segment[0] != "." and not {"\\", ":", "\0"} & set(segment) for segment in directories)
        and any(name in list_instruction_names(target, is_nested=True) for target in list_builtin_target_names())
    )


def assign_nested_rule_paths(
    plugin: Plugin, contexts: Mapping[str, InstallContext], files: FileSet
) -> dict[str, InstallContext]:
    """Return `contexts` with the destinations of the nested rules. A client without nested files keeps the default."""
    placed = dict(contexts)
    names_by_directory: dict[str, list[str]] = {}
    for rule in plugin.get_components(Kind.RULE):
        if is_nested_rule(rule, contexts):
            names_by_directory.setdefault(rule.fields["directory"], []).append(rule.name)
    targets = list(filter(plugin.has_target, contexts))
    for directory, names in names_by_directory.items():
        for target, destination, imports in _select_destinations(directory, targets, files):
            placement = placed[target].placement
            destinations = {**placement.destinations, **{(Kind.RULE, name): destination for name in names}}
            all_imports = tuple(dict.fromkeys((*placement.imports, *imports)))
            placement = replace(placement, destinations=destinations, imports=all_imports)
            placed[target] = replace(placed[target], placement=placement)
    return placed


def _select_destinations(
    directory: str, targets: Sequence[str], files: FileSet
) -> Iterator[tuple[str, Destination, list[Block]]]:
    """The first reader of a file writes it. A client that ignores the shared file imports it, if it can."""
    shared_path = posixpath.join(directory, SHARED_NAME)
    paths = {target: path for target in targets if (path := _find_loaded_path(target, directory, targets, files))}
    written_paths = set()
    for target, path in paths.items():
        if path != shared_path and shared_path in paths.values() and _supports_imports(target, path):
            yield target, Destination(Form.SHARED, shared_path), [Block(path, f"@./{SHARED_NAME}\n")]
        else:
            yield target, Destination(Form.SHARED if path in written_paths else Form.CONCATENATED, path), []
            written_paths.add(path)


def _find_loaded_path(target: str, directory: str, targets: Sequence[str], files: FileSet) -> str | None:
    """A client's own file can hide the shared file of the root, so it comes first only if there is no such file."""
    native_names = list_instruction_names(target, is_nested=True)
    prefers_shared = len(targets) > 1 or files.has_file(SHARED_NAME)
    for name in (SHARED_NAME, *native_names) if prefers_shared else (*native_names, SHARED_NAME):
        path = posixpath.join(directory, name)
        planned = files if files.has_file(path) else files.add_resources([PlannedFile(path, path)])
        items = predict_category(planned, target, Category.INSTRUCTIONS, Session(directory))
        is_allowed = target not in PROJECT_ADAPTERS or is_nested_instruction_path(path)
        if is_allowed and any(item.path == path and item.is_effective for item in items):
            return path
    return None


def _supports_imports(target: str, path: str) -> bool:
    sources = get_load_model(target).sections[Category.INSTRUCTIONS].sources
    return any(posixpath.basename(path) in source.paths and source.imports != "none" for source in sources)
