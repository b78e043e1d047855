"""Merges rules and instruction files, so that each client gets each paragraph once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import replace

from portkit.adopt.diagnostics import TEXT_DIFFERS
from portkit.adopt.fields import merge_overrides
from portkit.adopt.paragraphs import Paragraph, join_paragraphs, split_paragraphs
from portkit.adopt.project import SOURCE_DIRECTORY, Original, Project
from portkit.install.nested_rules import SHARED_NAME
from portkit.model import Activation, Component
from portkit.model.values import omit_keys
from portkit.read.instructions import assign_free_name

type _Audience = frozenset[str]
type _Key = tuple[str, ...]


class RuleMerger:
    """`existing_rules` are in canonical/ already, so their text is not added again."""

    def __init__(self, project: Project, existing_rules: Sequence[Component]) -> None:
        self._project = project
        self._existing_rules = existing_rules
        self._used_names = {rule.name for rule in existing_rules}
        self._audiences: dict[tuple[str, _Key], _Audience] = {}

    def merge_rules(self, originals: Sequence[Original[Component]]) -> list[Component]:
        rules = list(self._merge_unscoped([each for each in originals if _is_unscoped(each.component)]))
        return [*rules, *self._merge_scoped([each for each in originals if not _is_unscoped(each.component)])]

    def _merge_unscoped(self, originals: Sequence[Original[Component]]) -> Iterator[Component]:
        """A paragraph stays in the first file that has it, and goes to the readers of all of them."""
        for original, audience in zip(originals, self._select_audiences(originals), strict=True):
            for key in _list_keys(original.component):
                self._audiences[key] = self._audiences.get(key, frozenset()) | audience
        existing_keys = {key for rule in filter(_is_unscoped, self._existing_rules) for key in _list_keys(rule)}
        self._audiences |= dict.fromkeys(existing_keys, self._project.targets)
        # A nested file often repeats the root's text, which a client has in every directory.
        written_keys = existing_keys | {key for key in self._audiences if key[0] and self._is_in_root(key)}
        for original in originals:
            rule, directory = original.component, original.component.fields.get("directory", "")
            paragraphs = rule.get_cached(_split_body)
            indexes: defaultdict[_Audience, list[int]] = defaultdict(list)
            for index, paragraph in enumerate(paragraphs):
                if paragraph.key and (directory, paragraph.key) not in written_keys:
                    indexes[self._audiences[directory, paragraph.key]].append(index)
            is_intact = len(indexes) == 1 and written_keys.isdisjoint(_list_keys(rule))
            for audience in sorted(indexes, key=len, reverse=True):
                body = rule.body if is_intact else join_paragraphs(paragraphs, indexes[audience])
                yield self._create_rule(original, replace(rule, body=body), audience)
            written_keys.update(_list_keys(rule))

    def _merge_scoped(self, originals: Sequence[Original[Component]]) -> Iterator[Component]:
        """Rules with equal text become one, if they are activated in the same way."""
        existing_texts = {_get_words(rule) for rule in self._existing_rules}
        new_originals = [
            each
            for each in originals
            if _get_words(each.component) not in existing_texts and not self._is_always_sent(each.component)
        ]
        groups: defaultdict[tuple[str, Activation], list[tuple[Original[Component], _Audience]]] = defaultdict(list)
        for original, audience in zip(new_originals, self._select_audiences(new_originals), strict=True):
            groups[_get_words(original.component), original.component.activation].append((original, audience))
        for group in groups.values():
            first, rules = group[0][0], [original.component for original, _ in group]
            data = dict(first.component.fields)
            for rule in rules[1:]:
                data = merge_overrides(data | omit_keys(rule.fields, *data), rule)
            if paths := list(dict.fromkeys(path for rule in rules for path in rule.fields.get("paths", ()))):
                data["paths"] = paths
            merged = replace(first.component, fields=first.component.fields.replace_data(data))
            yield self._create_rule(first, merged, frozenset().union(*(audience for _, audience in group)))

    def _is_in_root(self, key: tuple[str, _Key]) -> bool:
        return self._audiences.get(("", key[1])) == self._project.targets

    def _is_always_sent(self, rule: Component) -> bool:
        """Whether every target gets all the text of `rule` anyway. A manual rule is kept, since people call it."""
        audiences = {self._audiences.get(key) for key in _list_keys(rule)}
        return rule.activation is not Activation.MANUAL and audiences == {self._project.targets}

    def _select_audiences(self, originals: Sequence[Original[Component]]) -> Iterator[_Audience]:
        """Yield the targets of each. Versions of one rule may contradict each other, so each keeps its readers.

        A target that had no version gets the first. Most clients read the shared file, so it cannot be restricted.
        """
        targets = self._project.targets
        versions: defaultdict[str, list[Original[Component]]] = defaultdict(list)
        version_names: dict[str, str] = {}
        for original in (each for each in originals if each.component.body.strip()):
            name = _find_first_version(original, originals).component.name
            versions[name].append(original)
            version_names[original.path] = name
        for original in originals:
            versions_of_rule = versions[version_names.get(original.path, "")] or [original]
            if original.path == SHARED_NAME or "directory" in original.component.fields:
                yield targets
            else:
                others = targets.difference(*map(self._project.get_readers, versions_of_rule))
                readers = targets & self._project.get_readers(original)
                yield (readers | others if original is versions_of_rule[0] else readers) or targets

    def _create_rule(self, original: Original[Component], rule: Component, audience: _Audience) -> Component:
        is_restricted = audience != self._project.targets
        is_version = is_restricted or rule.name in self._used_names
        if is_restricted:
            rule = replace(rule, fields=rule.fields.merge_data({"targets": sorted(audience)}))
        owners = (target for target in sorted(self._project.targets) if target in original.path.lower())
        if is_version and (owner := original.target or next(owners, "")):
            rule = replace(rule, name=f"{rule.name}-{owner}")
        rule = assign_free_name(rule, self._used_names)
        if is_version:
            readers = ", ".join(sorted(audience)) if is_restricted else "every target"
            message = f"differs from another client's copy; {SOURCE_DIRECTORY}/{rule.path} has its text, for {readers}"
            hint = "merge the versions into one rule without `targets`"
            self._project.report.add(TEXT_DIFFERS, rule.get_location(), message, hint, subject=original.path)
        return rule


def _find_first_version(original: Original[Component], originals: Sequence[Original[Component]]) -> Original[Component]:
    """Return the first of `originals` that has most paragraphs of `original`, under whatever name."""
    keys = original.component.get_cached(_list_keys)
    overlaps = (each for each in originals if len(keys & each.component.get_cached(_list_keys)) * 2 > len(keys))
    return next(overlaps, original)


def _is_unscoped(rule: Component) -> bool:
    """Whether a client sends `rule` whenever it works in the project, or in the rule's directory."""
    return rule.activation is Activation.ALWAYS or "directory" in rule.fields


def _list_keys(rule: Component) -> set[tuple[str, _Key]]:
    paragraphs = rule.get_cached(_split_body)
    return {(rule.fields.get("directory", ""), paragraph.key) for paragraph in paragraphs if paragraph.key}


def _split_body(rule: Component) -> list[Paragraph]:
    return split_paragraphs(rule.body)


def _get_words(rule: Component) -> str:
    return " ".join(rule.body.split())
