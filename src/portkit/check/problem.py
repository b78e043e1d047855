"""The result of a check: a finding and, if exactly one edit is correct, that fix."""

import os
from collections.abc import Iterable

from msgspec import Struct

from portkit.findings import DiagnosticRule, Finding, Location, find_closest_match
from portkit.model import Plugin


class SetValue(Struct, frozen=True):
    """Replace the scalar at the problem's location."""

    old: str | float
    new: str | int


class ReplaceWord(Struct, frozen=True):
    """Replace one name in the list, or list-like string, at the problem's location."""

    old: str
    new: str


class RenameKey(Struct, frozen=True):
    old: str
    new: str


class QuoteVariables(Struct, frozen=True):
    """Quote the variables `names` in the command's source text, which may differ from the command in the model."""

    names: tuple[str, ...]


class MakeExecutable(Struct, frozen=True):
    path: str


type TextFix = SetValue | ReplaceWord | RenameKey | QuoteVariables
type Fix = TextFix | MakeExecutable


class FixableFinding(Struct, frozen=True):
    rule: DiagnosticRule
    location: Location
    subject: str
    text: str
    hint: str
    fix: Fix | None = None
    target: str | None = None

    @property
    def finding(self) -> Finding:
        hint = f"{self.hint} (`portkit validate --fix` does it)" if self.fix else self.hint
        return Finding(self.rule, self.location, self.text, hint, self.target, self.subject)


def get_file_location(plugin: Plugin, path: str, text: str = "", offset: int = 0) -> Location:
    """Return the location of the plugin's file `path`, or of `offset` in its content `text`."""
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return Location(os.path.normpath(os.path.join(plugin.root, get_client_directory(plugin), path)), line, column)


def get_client_directory(plugin: Plugin) -> str:
    """Return the directory, such as `.claude`, that the paths of a project's standalone files are relative to."""
    if plugin.fields.path != plugin.root or not plugin.all_components:
        return ""
    component = (*plugin.hooks, *plugin.all_components)[0]
    directory, separator, _ = os.path.relpath(component.fields.path, plugin.root).partition(os.sep)
    return directory if separator and directory.startswith(".") else ""


def is_canonical_plugin(plugin: Plugin) -> bool:
    return plugin.fields.path.endswith((".yaml", ".yml"))


def is_native_plugin(plugin: Plugin) -> bool:
    """Return whether Claude Code can load the source directly, without a build that converts its names."""
    return ".claude-plugin" in plugin.fields.path


def list_bundle_paths(plugin: Plugin) -> set[str]:
    """Return the paths of the files, components and directories in the plugin's bundle."""
    paths = {"."}
    manifest = ".claude-plugin/plugin.json"  # Every bundle has it.
    for path in (manifest, *plugin.files, *(component.path for component in plugin.components)):
        while path and path not in paths:
            paths.add(path)
            path = path.rpartition("/")[0]
    return paths


def find_normalized_match(name: str, candidates: Iterable[str]) -> str | None:
    """Return the candidate that differs from `name` only in case, `-` and `_`. Such a match is safe to apply."""
    normalized = _normalize_name(name)
    return next((candidate for candidate in candidates if _normalize_name(candidate) == normalized), None)


def suggest_name(name: str, candidates: Iterable[str], default_hint: str) -> str:
    closest = find_closest_match(name, candidates)
    return f"did you mean `{closest}`?" if closest else default_hint


def _normalize_name(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")
