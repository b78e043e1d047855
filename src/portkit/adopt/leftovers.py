"""Reports the files that a target loads from a path that no reader covers, such as a legacy directory."""

import os
from collections.abc import Collection

from portkit.adopt.project import SOURCE_DIRECTORY, Project
from portkit.findings import Location
from portkit.load_model.declarations import Category
from portkit.load_model.instruction_files import list_instruction_names

_CATEGORIES = (Category.INSTRUCTIONS, Category.RULES, Category.AGENTS, Category.COMMANDS)


def report_leftovers(project: Project, replaced_paths: Collection[str]) -> None:
    """Call this last: a file that a finding already names is not reported again."""
    reported_paths = (
        project.get_relative_path(each.location.path) for each in project.report.findings if each.location
    )
    instruction_names = (name for target in project.targets for name in list_instruction_names(target))
    handled_paths = {*replaced_paths, *reported_paths, *instruction_names}
    for target in sorted(project.targets):
        for category in _CATEGORIES:
            for item in project.list_items(target, category):
                if item.is_effective and _is_leftover(project, item.path, handled_paths):
                    handled_paths.add(item.path)
                    reason = f"{target} loads it from a path that is not adopted, so other clients may lack it"
                    hint = f"to give it to every target, move it to {SOURCE_DIRECTORY}/"
                    project.report_retained(Location(project.get_disk_path(item.path)), item.path, reason, hint)


def _is_leftover(project: Project, path: str, handled_paths: Collection[str]) -> bool:
    """Outside a client's hidden directory, a file that it loads is the project's documentation."""
    is_candidate = path.startswith(".") and path.endswith((".md", ".mdc")) and ".local." not in os.path.basename(path)
    return (
        is_candidate
        and not any(each in handled_paths for each in (path, project.resolve_path(path), project.find_symlink(path)))
        and not (project.is_generated(path) or project.is_ignored(path))
    )
