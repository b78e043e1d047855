"""Accumulate the artifacts that renderers yield into an `Output` and a list of findings."""

from collections.abc import Callable, Iterable
from copy import replace
from functools import partial
from typing import Any

from msgspec.structs import astuple

from portkit.content import File
from portkit.findings import DiagnosticRule, Finding, Location
from portkit.formats import emit
from portkit.model import Activation, BaseComponent, Component, Kind
from portkit.render.artifacts import (
    Artifact,
    Delivered,
    Dropped,
    DroppedField,
    LinkedPath,
    MergedPath,
    Note,
    OutputFile,
    Weakened,
)
from portkit.render.context import RenderContext
from portkit.render.diagnostics import DROPPED_FIELD, LOSS_RULES, LOST_RESTRICTION, OUTPUT_CONFLICT, create_finding
from portkit.render.output import Block, ContentStore, Entry, Output, SupportLevel
from portkit.render.paths import fold_path, list_parent_directories

_SEVERITY = {level: index for index, level in enumerate(SupportLevel)}
_RULE_FEATURES = {Activation.ALWAYS: "always-on rule", Activation.PATHS: "path-scoped rule"}


class Collector:
    def __init__(self, context: RenderContext, store_content: ContentStore = File) -> None:
        self._store_content = store_content
        self._context = context
        self._target = context.adapter.name
        self._manifest_location = context.plugin.get_location()
        self._support_matrix: dict[str, tuple[SupportLevel, str]] = {}
        for feature in context.adapter.support:
            level, reason = context.adapter.get_support(feature, context.install_context.install_method)
            self._support_matrix[feature] = SupportLevel(level), reason
        self.output = Output(context.plugin.name, self._target)
        self.output.names.update(context.names.effective)
        self.output.reserved_names.update(context.names.reserved)
        self.findings = list(context.names.findings)
        self.origins: dict[str, Location] = {}  # by folded output path
        self.linked_paths: set[str] = set()
        self.merged_paths: set[str] = set()

    def add_artifacts(self, artifacts: Iterable[Artifact]) -> None:
        # A table, because a `match` statement tests each class in turn, for tens of thousands of artifacts.
        handlers: dict[type, Callable[..., None]] = {
            OutputFile: self._add_file,
            Delivered: self._add_delivered,
            DroppedField: self._add_dropped_field,
            Note: partial(self._report_finding, LOSS_RULES[SupportLevel.WEAKENED]),
            Weakened: partial(self._record_support, SupportLevel.WEAKENED),
            Dropped: partial(self._record_support, SupportLevel.DROPPED),
            LinkedPath: self.linked_paths.add,
            MergedPath: self.merged_paths.add,
            Entry: lambda *values: self._add_entry(Entry(*values)),
            Block: lambda *values: self.output.blocks.append(Block(*values)),
            Finding: lambda *values: self.findings.append(Finding(*values)),
        }
        for artifact in artifacts:
            handlers[type(artifact)](*astuple(artifact))

    def convert_exclusive_entries(self) -> None:
        """Replace the entries of each file that only this plugin writes to by that whole file."""
        documents: dict[str, dict[str, Any]] = {}
        for entry in self.output.entries:
            if self._context.is_exclusive(entry.path):
                _insert_entry(documents.setdefault(entry.path, {}), entry)
        self.output.entries = [entry for entry in self.output.entries if entry.path not in documents]
        for path, document in documents.items():
            self._add_file(path, emit.format_toml(document) if path.endswith(".toml") else emit.format_json(document))

    def check_directory_conflicts(self) -> None:
        conflicts = list_parent_directories(set(self.origins)) & self.origins.keys()
        for path in sorted(path for path in self.output.files if conflicts and fold_path(path) in conflicts):
            text = f"{path} would be both a file and a directory"
            self._report_conflict(self._manifest_location, text, "rename the file")

    def _add_file(self, path: str, content: File | str, origin: Location | None = None) -> None:
        file = self._store_content(content.encode()) if isinstance(content, str) else content
        origin, folded_path = origin or self._manifest_location, fold_path(path)
        if (first_origin := self.origins.get(folded_path)) is None:
            self.origins[folded_path] = origin
            self.output.files[path] = file
        elif first_origin != origin or self.output.files.get(path) != file:
            text = f"this and {first_origin.path} would both be written to {path}"
            self._report_conflict(origin, text, "rename one of them")

    def _add_entry(self, entry: Entry) -> None:
        if not entry.path.endswith(".toml"):
            self.output.entries.append(entry)
        elif entry.value is not None:
            self.output.entries.append(replace(entry, value=emit.remove_nulls(entry.value)))

    def _add_dropped_field(self, component: BaseComponent, field: str, reason: str) -> None:
        self._report_finding(DROPPED_FIELD, component, f"`{field}` {reason}", field)

    def _add_delivered(self, component: BaseComponent, level: SupportLevel | None) -> None:
        level, reason = (level, "") if level else self._support_matrix[get_support_feature(component)]
        self._record_support(level, component, reason)

    def _record_support(
        self, level: SupportLevel, component: BaseComponent, reason: str, field: str = "", is_restriction: bool = False
    ) -> None:
        """A component has the worst level recorded for it. A loss is also a finding."""
        key = component.kind, component.name
        if _SEVERITY[self.output.fates.setdefault(key, level)] < _SEVERITY[level]:
            self.output.fates[key] = level
        if reason and level in LOSS_RULES:
            self._report_finding(LOST_RESTRICTION if is_restriction else LOSS_RULES[level], component, reason, field)

    def _report_finding(
        self, rule: DiagnosticRule, component: BaseComponent, text: str, field: str, detail: str = ""
    ) -> None:
        self.findings.append(create_finding(rule, component, text, self._target, field, detail))

    def _report_conflict(self, location: Location, text: str, hint: str) -> None:
        name = self._context.plugin.name
        self.findings.append(Finding(OUTPUT_CONFLICT, location, text, hint, self._target, kind=Kind.PLUGIN, name=name))


def get_support_feature(component: BaseComponent) -> str:
    """Return the component's key in an adapter's `support`."""
    if component.kind is Kind.RULE and isinstance(component, Component):
        return _RULE_FEATURES.get(component.activation, "on-demand rule")
    return component.kind


def _insert_entry(document: dict[str, Any], entry: Entry) -> None:
    *parent_keys, key = entry.keys
    for parent_key in parent_keys:
        document = document.setdefault(parent_key, {})
    if entry.append:
        document.setdefault(key, []).append(entry.value)
    elif not (entry.shared and key in document):
        document[key] = entry.value
