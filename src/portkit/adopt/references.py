"""Finds who else uses the original paths that no target generates again."""

import re
from collections.abc import Collection, Iterator, Mapping

from portkit.adopt.diagnostics import CLIENT_NOT_TARGETED, ORIGINAL_COPIED, REFERENCE_MOVED
from portkit.adopt.project import Project
from portkit.content import File
from portkit.findings import Location
from portkit.install.sync import Operation
from portkit.load_model.declarations import Category
from portkit.model import BaseComponent, Component
from portkit.render.paths import list_parent_directories
from portkit.targets import list_core_targets

_HIDDEN_PATH = r"(?<![\w~.])(?<!~/)\.\w[\w.-]*(?:/[\w.-]*\w)+"


def list_moved_paths(operation: Operation, replacements: Mapping[str, File | None]) -> set[str]:
    generated = {
        path
        for state in operation.desired_states
        for path in (*state.files, *state.blocks, *(entry.path for entry in state.entries))
    }
    removed = {path for path, file in replacements.items() if file is None}
    return set() if operation.failed else removed - generated - list_parent_directories(generated)


def select_referenced_skill_files(project: Project, operation: Operation, moved_paths: Collection[str]) -> set[str]:
    """Return the support files that must stay, because a text or a command names their skill's old directory."""
    references = {f"{path}/" for _, path in _find_references(operation) if not path.endswith("/SKILL.md")}
    directories = [
        path.removesuffix("SKILL.md")
        for path in sorted(moved_paths)
        if path.endswith("/SKILL.md") and any(each.startswith(path.removesuffix("SKILL.md")) for each in references)
    ]
    paths = set()
    for directory in directories:
        if files := {path for path in moved_paths if path.startswith(directory)} - {f"{directory}SKILL.md"}:
            message = "the support files stay too, since a text or a command names this directory"
            project.report.add(ORIGINAL_COPIED, Location(project.get_disk_path(directory)), message, subject=directory)
            paths |= files
    return paths


def report_moved_paths(project: Project, operation: Operation, moved_paths: Collection[str]) -> None:
    prefixes = tuple(f"{path}/" for path in moved_paths)
    for item, path in _find_references(operation):
        if f"{path}/".startswith(prefixes):
            message, hint = f"names {path}, which no longer exists", "name its path in canonical/"
            project.report.add(REFERENCE_MOVED, item.get_location(), message, hint, subject=f"{item.kind} {item.name}")
    clients = [
        client
        for client in list_core_targets()
        if client not in project.targets
        and any(item.path in moved_paths for category in Category for item in project.list_items(client, category))
    ]
    if clients:
        message = f"{', '.join(clients)} could load some of the original files too"
        hint = "if somebody uses one, add it to `targets` in portkit.yaml"
        project.report.add(CLIENT_NOT_TARGETED, None, message, hint)


def _find_references(operation: Operation) -> Iterator[tuple[BaseComponent, str]]:
    for item in (item for state in operation.desired_states if state.plugin for item in state.plugin.all_components):
        text = item.body if isinstance(item, Component) else str(item.fields.data)
        yield from ((item, path) for path in dict.fromkeys(re.findall(_HIDDEN_PATH, text)))
