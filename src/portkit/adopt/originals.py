"""Reads every target's components, and excludes those that must not move."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from copy import replace
from functools import partial
from pathlib import Path, PurePosixPath

from msgspec import Struct, field

from portkit.adopt.project import Original, Project, list_client_layouts
from portkit.adopt.takeover import Takeover, is_disposable
from portkit.check import check_source
from portkit.fields import Fields
from portkit.filesystem.confinement import list_files
from portkit.findings import Finding, Report, Severity
from portkit.load_model.declarations import Category, get_load_model
from portkit.model import BaseComponent, Component, Hook, Kind, Plugin, Source
from portkit.read.directory import SourceDirectory
from portkit.read.layouts.project import read_project_in_place, read_skills_directory
from portkit.read.redaction import LITERAL_SECRET
from portkit.render.names import create_slug


class Originals(Struct):
    """In the order of the layouts' precedence. `permissions` are the targets' lists of rules."""

    components: list[Original[Component]] = field(default_factory=list)
    servers: list[Original[BaseComponent]] = field(default_factory=list)
    hooks: list[Original[Hook]] = field(default_factory=list)
    permissions: list[Fields] = field(default_factory=list)


def read_originals(project: Project, takeover: Takeover) -> Originals:
    originals = Originals()
    layouts = [layout for layout in list_client_layouts() if layout.target in project.targets]
    contents = takeover.read_authored_configs()
    for layout in layouts:
        target = layout.target or ""
        reader = _Reader(project, partial(read_project_in_place, layout=layout, contents=contents))
        listed_paths = _list_configured_instructions(project, target)
        components = reader.select_movable(reader.plugin.components, target)
        originals.components += (_name_rule_after_file(each) for each in components if each.path not in listed_paths)
        originals.servers += reader.select_movable(reader.plugin.servers, target)
        originals.hooks += reader.select_movable(reader.plugin.hooks, target)
        if (rules := reader.plugin.permissions) and not project.is_ignored(project.get_relative_path(rules.path)):
            originals.permissions.append(rules)
    target_paths = tuple(f"{path}/" for layout in layouts for path in layout.project_paths)
    for path, target in _list_skill_directories(project, [layout.target or "" for layout in layouts]).items():
        reader = _Reader(project, partial(read_skills_directory, path=path))
        skills = reader.select_movable(reader.plugin.components, target)
        originals.components += filter(
            None, (_add_skill_files(project, reader.plugin, each, target_paths) for each in skills)
        )
    return originals


def _list_configured_instructions(project: Project, target: str) -> set[str]:
    """Return the files that only a setting makes `target` load. They are often documentation, and stay with it."""
    sources = get_load_model(target).sections[Category.INSTRUCTIONS].sources
    patterns = [pattern for source in sources for pattern in source.paths if "*" in pattern]
    paths = {item.path for item in project.list_items(target, Category.INSTRUCTIONS)}
    paths -= {item.path for item in project.list_items(target, Category.RULES)}
    return {path for path in paths if not any(map(PurePosixPath(path).full_match, patterns))}


def _name_rule_after_file(original: Original[Component]) -> Original[Component]:
    """A reader gives every instruction file one name, which would make a rule file a version of AGENTS.md."""
    rule, path = original.component, PurePosixPath(original.path)
    if rule.kind is not Kind.RULE or path.parent.name != "rules" or not re.fullmatch(r"instructions(-\d+)?", rule.name):
        return original
    return replace(original, component=replace(rule, name=create_slug(path.stem)))


def _list_skill_directories(project: Project, targets: list[str]) -> dict[str, str]:
    """Map each directory of skills to the first target that loads it."""
    directories: dict[str, str] = {}
    for target in targets:
        for item in project.list_items(target, Category.SKILLS):
            if item.path.count("/") == 3:  # A skill at another depth would change its name or its readers.
                directories.setdefault(item.path.rsplit("/", 2)[0], target)
    return directories


def _add_skill_files(
    project: Project, plugin: Plugin, skill: Original[Component], target_paths: tuple[str, ...]
) -> Original[Component] | None:
    """Return None unless the skill can move as a whole."""
    directory, prefix = posixpath.dirname(skill.path), posixpath.dirname(skill.component.path) + "/"
    files = {path: file for path, file in plugin.files.items() if path.startswith(prefix) and not is_disposable(path)}
    read_names = {"SKILL.md", *(path.removeprefix(prefix) for path in files)}
    unread_names = (
        name
        for name in list_files(Path(os.path.realpath(project.get_disk_path(directory))))
        if not (name in read_names or is_disposable(name) or project.is_generated(f"{directory}/{name}"))
        and not any(each.startswith(f"{name}/") for each in read_names)
    )
    other_clients = () if skill.path.startswith(target_paths) else project.get_readers(skill) - project.targets
    if other_clients:
        reason = f"{', '.join(sorted(other_clients))} loads it too, and is not a target"
    elif name := next(unread_names, None):
        reason = f"its {name} is ignored by git, personal, secret or unreadable"
    else:
        return replace(skill, files=files)
    project.report_retained(skill.component.get_location(), f"skill {skill.component.name}", reason)
    return None


class _Reader:
    """Reads one plugin. A file with an error is not fatal: it stays in place, where its client treats it as before."""

    def __init__(self, project: Project, read_plugin: Callable[[SourceDirectory], Plugin]) -> None:
        self._project = project
        report, check_report = Report(), Report()
        self.plugin = read_plugin(replace(project.directory, report=report))
        source = Source(self.plugin.name, self.plugin.root, "project", Fields({}), (self.plugin,), layout_id="project")
        check_source(source, check_report, include_slow_checks=False)
        self._secrets = [finding for finding in report.findings if finding.rule is LITERAL_SECRET]
        self._invalid_paths: set[str] = set()
        for finding in (*report.findings, *check_report.findings):
            if (
                finding.rule.severity is Severity.ERROR
                and finding.location
                and finding.location.path != self.plugin.root
            ):
                self._retain_file(finding)
        project.report.extend(
            finding
            for finding in report.findings
            if finding.rule.severity is Severity.WARNING and finding.rule is not LITERAL_SECRET
        )

    def select_movable[Item: BaseComponent](self, items: Iterable[Item], target: str) -> Iterator[Original[Item]]:
        project = self._project
        for item in items:
            path = project.get_relative_path(item.fields.path)
            real_path = project.resolve_path(path)
            if project.is_ignored(path) or self._is_invalid(item):
                continue
            if self._has_secret(item):
                reason, hint = "it contains a literal secret", "refer to an environment variable, and adopt again"
            elif real_path != path and not real_path.startswith("."):
                reason, hint = f"it is a symlink to {real_path}, of which a copy would drift", ""
            else:
                yield Original(item, path, target)
                continue
            project.report_retained(item.get_location(), f"{item.kind} {item.name}", reason, hint)

    def _retain_file(self, finding: Finding) -> None:
        assert finding.location
        self._invalid_paths.add(os.path.normpath(finding.location.path))
        path = self._project.get_relative_path(finding.location.path)
        self._project.report_retained(finding.location, path, finding.message, finding.help)

    def _is_invalid(self, item: BaseComponent) -> bool:
        if item.kind is not Kind.SKILL:
            return item.fields.path in self._invalid_paths
        # A check locates a support file by its path in the plugin.
        directories = (os.path.dirname(item.fields.path), os.path.join(self.plugin.root, "skills", item.name))
        prefixes = tuple(os.path.normpath(directory) + os.sep for directory in directories)
        return any(path.startswith(prefixes) for path in self._invalid_paths)

    def _has_secret(self, item: BaseComponent) -> bool:
        """A server's or a hook's file has others too, which the finding's subject tells apart."""
        owner = item.event if isinstance(item, Hook) else item.name
        return any(
            finding.location
            and finding.location.path == item.fields.path
            and (isinstance(item, Component) or finding.subject == owner)
            for finding in self._secrets
        )
