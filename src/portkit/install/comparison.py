"""Compare the effects of a plugin's planned output with the effects of what is on the disk."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import replace
from functools import cache, cached_property
from itertools import chain

from msgspec import Struct, field

from portkit.content import File
from portkit.filesystem.changes import Change
from portkit.findings import FatalError
from portkit.install import entries
from portkit.install.classification import Classifier, PathClass
from portkit.install.desired_state import DesiredState, get_entry_key, get_restriction_id
from portkit.install.effects import (
    MAX_PARSED_BYTES,
    PROMPT_CLASSES,
    Category,
    Effect,
    get_subject,
    inspect_entry,
    inspect_file,
)
from portkit.install.guards import (
    find_guards_lost_by_rename,
    find_weakened_guards,
    group_scoped_guards,
    subtract_effects,
)
from portkit.install.plan import Plan
from portkit.install.receipt import Record
from portkit.keywords import KeywordSet
from portkit.render.output import Entry, Output

_GENERATED_CLASSES = (PathClass.GENERATED, PathClass.BRIDGE_CONFIG, PathClass.TOOL_GUARD)
_RUNNABLE_CLASSES = (PathClass.SUPPORT, *PROMPT_CLASSES)
_RUNNING_CATEGORIES = (Category.CODE, Category.PERMISSION)
_FILENAME = re.compile(r"[\w.+@-]++")


class EffectChanges(Struct):
    """`changed_scripts` are the changed files that code or permissions, which stay installed, may run.

    `new_restrictions` are the lost restrictions of the components that the plan adds to a target, and
    `new_risks` the audit's warnings.
    """

    added: list[Effect] = field(default_factory=list)
    removed_guards: list[Effect] = field(default_factory=list)
    changed_scripts: list[str] = field(default_factory=list)
    new_restrictions: set[str] = field(default_factory=set)
    new_risks: list[str] = field(default_factory=list)

    def add_changes(self, other: EffectChanges) -> None:
        self.added += other.added
        self.removed_guards += other.removed_guards
        self.changed_scripts += other.changed_scripts
        self.new_restrictions |= other.new_restrictions
        self.new_risks += other.new_risks


def compare_effects(
    state: DesiredState, output: Output, previous: Record | None, plan: Plan, changes: dict[str, Change]
) -> EffectChanges:
    """`changes` has the changes of `plan` by path. The baseline is the disk, since a cloned receipt is untrusted."""
    comparison, result = _TargetComparison(state, output, previous, plan, changes), EffectChanges()
    before, after = list(comparison.inspect_before()), list(comparison.inspect_after())
    added = subtract_effects(after, before) if before else after
    result.added += [effect for effect in added if effect.category is not Category.GUARD]
    result.removed_guards += comparison.find_removed_guards(before, after) if before else ()
    if previous:
        result.new_restrictions.update(comparison.find_new_restrictions())
    if state.record.source.is_third_party(plan.root):
        result.changed_scripts += comparison.find_changed_scripts(before)
    return result


def _find_markdown_names(file: File) -> list[bytes]:
    """The search runs backward, since a pattern that starts with a literal is many times faster."""
    data = file.data
    return [name[::-1] for name in re.findall(rb"dm\.[\w.-]+", data[::-1])] if b".md" in data else []


def _create_mention_test(names: Iterable[str]) -> Callable[[File], bool]:
    """Return a test for whether a command in a rendered prompt may contain the base name of one of `names`.

    It looks for the end of each name that no serialization escapes. An empty `$` argument can join two parts of one.
    """
    keywords = KeywordSet(re.split(r"[^A-Za-z0-9_.]", name)[-1] for name in names)
    return lambda file: file.size > MAX_PARSED_BYTES or b"$" in file.data or keywords.occurs_in(file.data)


def _is_agent(subject: str) -> bool:
    return subject.startswith(f"{PathClass.AGENT} ")


class _TargetComparison:
    """The effects of one target's output, before and after the plan."""

    def __init__(
        self, state: DesiredState, output: Output, previous: Record | None, plan: Plan, changes: dict[str, Change]
    ) -> None:
        self.state, self.output, self.plan, self.changes = state, output, plan, changes
        self.previous_resources = previous.resources if previous else []
        self.classifier = Classifier(output.target, state.record.name, state.sites[output.target], plan.root)
        self.files = {plan.root.get_relative_path(path): file for path, file in output.files.items()}
        config_entries = [replace(entry, path=plan.root.get_relative_path(entry.path)) for entry in output.entries]
        paths, added_entries = {entry.path for entry in config_entries}, plan.added_entries.get(state.record.name, ())
        added_keys = {get_entry_key(entry) for entry in added_entries if entry.path in paths}
        self.added_entries, self.kept_entries = list[Entry](), list[Entry]()
        for entry in config_entries:
            (self.added_entries if get_entry_key(entry) in added_keys else self.kept_entries).append(entry)
        removed_names = (name for owned in self.previous_resources for name in owned.files if name not in state.files)
        self.changed_files = {
            name: change
            for name in (*self.files, *removed_names)
            if (change := changes.get(plan.filesystem.resolve_path(name)))
        }
        self.classes = {name: self.classifier.classify_path(name) for name in self.files | self.changed_files}

    def inspect_after(self) -> Iterator[Effect]:
        for name in self.changed_files:
            if name in self.files:
                yield from self._inspect_file(name, self.files[name])
        yield from self._inspect_entries(self.added_entries)
        for block in self.output.blocks:
            if (
                self.classifier.classify_path(name := self.plan.root.get_relative_path(block.path))
                is not PathClass.INSTRUCTIONS
            ):
                yield Effect(Category.UNCLASSIFIED, "file", name, block.text)

    def inspect_before(self) -> Iterator[Effect]:
        for name, change in self.changed_files.items():
            if change.before:
                yield from self._inspect_file(name, change.before)
        if self.previous_resources:
            yield from self._inspect_entries(self._list_removed_entries())

    def find_removed_guards(self, before: list[Effect], after: list[Effect]) -> Iterator[Effect]:
        unscoped_guards = [effect for effect in before if effect.category is Category.GUARD and not effect.is_scoped]
        yield from subtract_effects(unscoped_guards, after)
        new_guards, orphaned_guards, successors = group_scoped_guards(after), {}, set()
        for subject, guards in group_scoped_guards(before).items():
            if successor := self._find_successor(subject):
                successors.add(successor)
                if find_weakened_guards(guards, changed_guards := new_guards.get(successor, [])):
                    yield from self._compare_with_copies(guards, successor, changed_guards)
            else:
                orphaned_guards[subject] = guards
        source_subjects = {f"{kind} {name}" for kind, name in self.output.names}
        added_subjects = sorted(self._list_added_subjects() - successors) if orphaned_guards else []
        for is_agent in (True, False):
            removed = {name: guards for name, guards in orphaned_guards.items() if _is_agent(name) is is_agent}
            added = {name: new_guards.get(name, []) for name in added_subjects if _is_agent(name) is is_agent}
            yield from find_guards_lost_by_rename(removed, added, source_subjects)

    def _find_successor(self, subject: str) -> str | None:
        """Return the component of that name that remains. A skill can become a command, and a command a skill."""
        name = subject.partition(" ")[2]
        candidates = [subject] if _is_agent(subject) else [subject, f"command {name}", f"skill {name}"]
        copies = (self._files_by_subject, self._peer_skills)
        return next((each for files in copies for each in candidates if each in files), None)

    def _compare_with_copies(self, guards: list[Effect], subject: str, changed_guards: list[Effect]) -> list[Effect]:
        """A component can move to a file that is unchanged, or that is written for another target."""
        weakened = []
        for name in self._files_by_subject.get(subject) or self._peer_skills[subject]:
            path_class = self.classes[name] if name in self.files else PathClass.SKILL
            effects = inspect_file(name, self.state.files[name], path_class, self.classifier)
            new_guards = group_scoped_guards([*effects, *changed_guards]).get(subject, [])
            weakened += find_weakened_guards(guards, new_guards)
        return weakened

    def _list_added_subjects(self) -> set[str]:
        """Return the agents, skills and commands that no file defines before the plan."""
        subjects: dict[bool, set[str]] = {True: set(), False: set()}
        for name, change in self.changed_files.items():
            if self.classes[name] in (PathClass.AGENT, PathClass.SKILL, PathClass.COMMAND):
                subjects[change.before is None].add(get_subject(name, self.classes[name]))
        return subjects[True] - subjects[False]

    def find_changed_scripts(self, before: list[Effect]) -> list[str]:
        """Any support file may be imported by a script. Other files and Markdown count only if code names them."""
        candidates = [name for name in self.changed_files if self.classes[name] in _RUNNABLE_CLASSES]
        documents = [name for name in candidates if self.classes[name] is not PathClass.SUPPORT or name.endswith(".md")]
        commands = "\n".join(set(self._iterate_commands(before, _create_mention_test(documents)))) if documents else ""
        has_command = cache(lambda: any(self._iterate_commands(before, lambda _: True)))
        scripts = []
        for name in candidates:
            relative_name = name.removeprefix(f"{self.classifier.plugin_root}/")
            if self.classes[name] is PathClass.SUPPORT:
                is_script = not self._is_documentation(name, commands) and has_command()
            else:
                is_script = f"/{relative_name}" in commands
            scripts += [relative_name] if is_script else []
        return scripts

    def _iterate_commands(self, before: list[Effect], is_relevant_prompt: Callable[[File], bool]) -> Iterator[str]:
        """Yield the detail of each installed effect that may run a file."""
        unchanged_effects = (
            effect
            for name, file in self.files.items()
            if name not in self.changed_files and (self.classes[name] not in PROMPT_CLASSES or is_relevant_prompt(file))
            for effect in self._inspect_file(name, file)
        )
        effects = chain(before, self._inspect_entries(self.kept_entries), unchanged_effects)
        return (effect.detail for effect in effects if self._can_run_files(effect))

    def find_new_restrictions(self) -> Iterator[str]:
        """Yield the id of each lost restriction whose component is not on the disk, so no receipt can accept it."""
        existing = {name for name in self.files if name not in self.changed_files or self.changed_files[name].before}
        bridge_configs = [name for name in self.files if self.classes[name] is PathClass.BRIDGE_CONFIG]
        names = {(str(kind), name): native for (kind, name), native in self.output.names.items()}
        for finding in self.state.lost_restrictions:
            if finding.target == self.output.target:
                native_name = names.get((finding.kind, finding.name), "")
                files = self._files_by_component.get(re.split("[:/]", native_name)[-1]) or bridge_configs
                if not (existing.issuperset(files) if files else existing):
                    yield get_restriction_id(finding)

    def _is_documentation(self, name: str, commands: str) -> bool:
        if not name.endswith(".md") or (name in self.files and self.files[name].executable):
            return False
        file_name = name.rpartition("/")[2]
        return file_name not in commands and file_name.encode() not in self._markdown_references

    @cached_property
    def _markdown_references(self) -> set[bytes]:
        """The names of the Markdown files that a script mentions."""
        scripts = (
            file
            for name, file in self.files.items()
            if self.classes[name] is PathClass.SUPPORT and not name.endswith(".md") and file.size <= MAX_PARSED_BYTES
        )
        return {name for file in scripts for name in file.get_cached(_find_markdown_names)}

    @cached_property
    def _files_by_component(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for subject, names in self._files_by_subject.items():
            files.setdefault(subject.partition(" ")[2], []).extend(names)
        return files

    @cached_property
    def _files_by_subject(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for name in self.files:
            if self.classes[name] in PROMPT_CLASSES:
                files.setdefault(get_subject(name, self.classes[name]), []).append(name)
        return files

    @cached_property
    def _peer_skills(self) -> dict[str, list[str]]:
        """The files of the skills that are written for other targets, which this one may load instead of its own."""
        files: dict[str, list[str]] = {}
        for name in self.state.files:
            if name.endswith("/SKILL.md") and name not in self.files and ".portkit/plugins/" not in name:
                files.setdefault(get_subject(name, PathClass.SKILL), []).append(name)
        return files

    @cached_property
    def _support_filenames(self) -> set[str]:
        return {name.rpartition("/")[2] for name in self.classes if self.classes[name] is PathClass.SUPPORT}

    def _can_run_files(self, effect: Effect) -> bool:
        """A key that portkit does not know may run a file that its value names."""
        if effect.category is Category.UNCLASSIFIED and effect.topic:
            return not self._support_filenames.isdisjoint(_FILENAME.findall(effect.detail))
        return effect.category in _RUNNING_CATEGORIES

    def _inspect_file(self, name: str, file: File) -> list[Effect]:
        path_class = self.classes[name]
        if path_class in _GENERATED_CLASSES and self._is_from_source(name, file):
            path_class = PathClass.UNCLASSIFIED
        return inspect_file(name, file, path_class, self.classifier)

    def _is_from_source(self, name: str, file: File) -> bool:
        """Return whether the plugin supplies a file at a path that is trusted because portkit generates it."""
        source_files = self.state.plugin.files if self.state.plugin else {}
        if (relative_path := name.removeprefix(f"{self.classifier.plugin_root}/")) != name:
            return relative_path in source_files
        return file in source_files.values()

    def _inspect_entries(self, config_entries: Iterable[Entry]) -> Iterator[Effect]:
        for entry in config_entries:
            yield from inspect_entry(entry, self.output.files, self.classifier)

    def _list_removed_entries(self) -> Iterator[Entry]:
        """Yield the recorded entries that are in this target's configs now and that the plugin no longer has."""
        paths = self.state.record.get_locations(self.plan.root, [self.output.target]).paths
        kept = {get_entry_key(entry) for entry in self.state.entries if entry.path in paths}
        removed: dict[str, list[Entry]] = {}
        for entry in (entry for owned in self.previous_resources for entry in owned.entries):
            if entry.path in paths and get_entry_key(entry) not in kept:
                removed.setdefault(entry.path, []).append(entry)
        for name, config_entries in removed.items():
            if (change := self.changes.get(self.plan.filesystem.locate_shared_file(name))) and change.before:
                with suppress(FatalError):
                    document = self.plan.filesystem.read_original_document(change.path)
                    yield from (entry for entry in config_entries if entries.find_entry(document, entry))
