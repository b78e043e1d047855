"""portkit.yaml: the plugins that a project or a user asks for. schemas/manifest.schema.json describes it."""

import os
import posixpath
import re
from collections.abc import Mapping
from typing import Any
lazy from urllib.request import url2pathname

from msgspec import Struct

from portkit.fields import Fields, Keys
from portkit.findings import DiagnosticRule, FatalError, Location, Severity, find_closest_match
from portkit.formats.text import decode_text
from portkit.install.root import InstallRoot
from portkit.install.sources import SourceSpec, parse_location
from portkit.resources import PROJECT_ADAPTER_DIRECTORY
lazy from portkit.formats.edit_yaml import edit_mapping, format_block
lazy from portkit.formats.yaml import parse_mapping
lazy from portkit.install.merging import find_conflict_marker
lazy from portkit.install.versions import is_valid_range
lazy from portkit.model.schemas import get_validator
lazy from portkit.read.violations import find_violations

BAD_MANIFEST = DiagnosticRule(
    "invalid-project-manifest",
    Severity.ERROR,
    "portkit.yaml has a key or a value that portkit does not accept, or a merge conflict marker. Nothing was changed.",
)

_HEADER = "# The plugins to install. After an edit, run `portkit sync`.\n"
_TEXT_KEYS = ("source", "ref", "version", "path")
_KEYS = ("targets", "commit", "plugins")
_ENTRY_KEYS = (*_TEXT_KEYS, "only", "targets", "set", "with", "without")


class PluginEntry(Struct, frozen=True):
    """One plugin of the manifest. `targets` includes the inherited ones, and `groups` has `with` and `without`."""

    name: str
    source: SourceSpec
    targets: tuple[str, ...] = ()
    version_range: str = ""
    only: tuple[str, ...] = ()
    variable_values: Mapping[str, Any] = frozendict()
    groups: Mapping[str, bool] = frozendict()


class Manifest(Struct, frozen=True):
    """`text` is None if there is no file. Without `is_committed`, git ignores the generated files."""

    text: str | None
    fields: Fields
    entries: dict[str, PluginEntry]
    is_committed: bool = True

    def get_location(self, name: str, *keys: str | int) -> Location | None:
        """Return the position of a plugin's key, or None if the file does not list the plugin."""
        return self.fields.get_location("plugins", name, *keys) if name in self.entries else None


def parse_manifest(data: bytes | None, root: InstallRoot) -> Manifest:
    path = root.get_display_path(root.manifest_path)
    if data is None:
        return Manifest(None, Fields({}, path), {})
    try:
        text = decode_text(data)
    except UnicodeDecodeError:
        raise FatalError(BAD_MANIFEST, Location(path), "is not UTF-8 text", "save it as UTF-8") from None
    if line := find_conflict_marker(text):
        hint = f"resolve the conflict in this file, then run `{root.format_command('sync')}`"
        raise FatalError(BAD_MANIFEST, Location(path, line), "has a merge conflict marker", hint)
    fields = _parse_fields(text, path)
    _validate_fields(fields)
    entries = {name: _parse_entry(name, fields, root) for name in fields.get("plugins") or {}}
    return Manifest(text, fields, entries, fields.get("commit", True))


def parse_source(text: str, root: InstallRoot, *, has_revision: bool = False) -> SourceSpec:
    """Parse a value of `source`. A path is relative to the root and need not exist."""
    location, _, ref = text.removeprefix("git+").partition("#")
    if text == "builtin":
        return SourceSpec("builtin")
    if "#" in text and os.path.lexists(root.get_absolute_path(text)):
        location, ref = text, ""
    if location.startswith("file://"):
        return SourceSpec("git", url2pathname(location.removeprefix("file://")), ref)
    is_git = has_revision or bool(ref) or text.startswith("git+")
    source = parse_location(location, root.directory, is_git=is_git)._replace(ref=ref)
    return source if source.is_remote else source._replace(location=posixpath.normpath(source.location))


def edit_manifest(manifest: Manifest, entries: Mapping[str, PluginEntry]) -> str | None:
    """Return the text that lists `entries`, or None if none is left in a file that only portkit has written."""
    if entries == manifest.entries:
        return manifest.text
    old = manifest.fields.data
    if (
        not entries
        and "commit" not in old
        and (manifest.text or "").replace("\r\n", "\n") == _HEADER + format_block(old)
    ):
        return None
    new = _encode_manifest(manifest, entries)
    if manifest.text is None:
        return _HEADER + format_block(new)
    try:
        text = edit_mapping(manifest.text, old, new)
        is_exact = _sort_lists(_parse_fields(text, manifest.fields.path).data) == _sort_lists(new)
    except FatalError:
        is_exact = False
    if not is_exact:
        hint = "make the change by hand, then run `portkit sync`"
        raise FatalError(BAD_MANIFEST, Location(manifest.fields.path), "cannot be edited through a YAML alias", hint)
    return text


def _parse_fields(text: str, path: str) -> Fields:
    def is_text(keys: Keys) -> bool:
        return len(keys) == 3 and keys[2] in _TEXT_KEYS

    return parse_mapping(text, path, as_text=is_text)


def _validate_fields(fields: Fields) -> None:
    plugins = fields.get("plugins")
    mappings: list[tuple[Keys, Any, tuple[str, ...]]] = [((), fields.data, _KEYS)]
    if isinstance(plugins, dict):
        mappings += [(("plugins", name), entry, _ENTRY_KEYS) for name, entry in plugins.items()]
    for keys, mapping, known_keys in mappings:
        for key in mapping if isinstance(mapping, dict) else ():
            if key not in known_keys:
                closest = find_closest_match(key, known_keys, 0.6)
                hint = f"did you mean `{closest}`?" if closest else f"the keys are: {', '.join(known_keys)}"
                raise FatalError(BAD_MANIFEST, fields.get_location(*keys, key), f"unknown key `{key}`", hint)
    for violation in find_violations(fields.data, get_validator("manifest")):
        keys, message, hint, *_ = violation
        if violation.is_unknown_target:
            hint = f"restore {PROJECT_ADAPTER_DIRECTORY}/NAME/adapter.yaml if the project had one; otherwise, {hint}"
        subject = ".".join(key for key in keys if isinstance(key, str))
        raise FatalError(BAD_MANIFEST, fields.get_location(*keys), f"`{subject}`: {message}", hint)


def _parse_entry(name: str, manifest: Fields, root: InstallRoot) -> PluginEntry:
    fields = manifest.get_child("plugins", name)

    def create_error(key: str, message: str, hint: str) -> FatalError:
        return FatalError(BAD_MANIFEST, fields.get_location(key), message, hint)

    version_range = fields.get("version", "")
    source = parse_source(fields["source"], root, has_revision=any(key in fields for key in _TEXT_KEYS[1:]))
    if sum(map(bool, (source.ref, version_range, fields.get("ref")))) > 1:
        raise create_error(
            "version" if version_range else "ref",
            f"{name} has two revisions",
            "keep one of `version`, `ref` and `#ref`",
        )
    if source.kind != "git" and (key := next((key for key in _TEXT_KEYS[1:] if key in fields), None)):
        raise create_error(key, f"`{key}` needs a git source", "remove it")
    if version_range and not is_valid_range(version_range):
        raise create_error(
            "version", f"`{version_range}` is not a SemVer range", "write one such as ^1.2.0, or use `ref`"
        )
    if not (targets := fields.get("targets", manifest.get("targets"))):
        raise create_error("targets", f"{name} has no targets", "add `targets: [claude]`, here or at the top level")
    for group in set(fields.get("with", ())) & set(fields.get("without", ())):
        raise create_error("without", f"`{group}` is in both `with` and `without`", "remove one")
    return PluginEntry(
        name,
        source._replace(ref=fields.get("ref", source.ref), subdirectory=fields.get("path", "")),
        tuple(sorted(set(targets))),
        version_range,
        tuple(fields.get("only", ())),
        fields.get("set", {}),
        dict.fromkeys(fields.get("with", ()), True) | dict.fromkeys(fields.get("without", ()), False),
    )


def _encode_manifest(manifest: Manifest, entries: Mapping[str, PluginEntry]) -> dict[str, Any]:
    """Return the data of `manifest`, in which only the keys that differ from `entries` are changed."""
    data, plugins = dict(manifest.fields.data), dict(manifest.fields.get("plugins") or {})
    target_sets = {entry.targets for entry in entries.values()}
    has_inheriting_entry = any("targets" not in plugins[name] for name in entries if name in plugins)
    if entries and ("targets" not in data or (len(target_sets) == 1 and has_inheriting_entry)):
        data["targets"] = _merge_list(data.get("targets", []), list(next(iter(entries.values())).targets))
    inherited = tuple(sorted(set(data.get("targets", ()))))
    data["plugins"] = {}
    for name, entry in entries.items():
        written = plugins.get(name, {})
        old = _encode_entry(manifest.entries[name]) if name in plugins else {}
        new = _encode_entry(entry)
        changed_keys = {key for key in new if old.get(key) != new[key]}
        if not changed_keys.isdisjoint(_TEXT_KEYS):  # `source` can contain the ref
            changed_keys.update(_TEXT_KEYS)
        changed_keys.discard("targets")
        if "targets" in written or entry.targets != inherited:
            changed_keys.add("targets")
        merged = written | {key: _merge_list(written.get(key), new[key]) for key in new if key in changed_keys}
        data["plugins"][name] = {key: value for key, value in merged.items() if value or key not in changed_keys}
    return data


def _encode_entry(entry: PluginEntry) -> dict[str, Any]:
    return {
        "source": _format_source(entry),
        "ref": entry.source.ref,
        "version": entry.version_range,
        "path": entry.source.subdirectory,
        "only": list(entry.only),
        "targets": list(entry.targets),
        "set": dict(sorted(entry.variable_values.items())),
        "with": sorted(name for name, is_included in entry.groups.items() if is_included),
        "without": sorted(name for name, is_included in entry.groups.items() if not is_included),
    }


def _format_source(entry: PluginEntry) -> str:
    source = entry.source.remove_credentials()
    if source.kind == "builtin" or source.is_remote:
        return source.location or source.kind
    path = source.location if re.match(r"(\.\.?|~)(/|$)|/|\w:/", source.location) else f"./{source.location}"
    return f"git+{path}" if source.kind == "git" else path


def _merge_list(old: Any, new: Any) -> Any:
    """Return `new`. If it is a list, the items that `old` has too keep the order that the author gave them."""
    if not isinstance(old, list) or old == sorted(old):
        return new
    return [item for item in old if item in new] + [item for item in new if item not in old]


def _sort_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sort_lists(item) for key, item in value.items()}
    return sorted(value) if isinstance(value, list) else value
