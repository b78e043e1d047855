"""Sets a plugin's version in its manifest and in every file that repeats it."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from semantic_version import Version, validate

from portkit import git
from portkit.content import File
from portkit.fields import Keys
from portkit.filesystem.apply import apply_transaction
from portkit.filesystem.changes import Change, read_file
from portkit.filesystem.confinement import is_inside_project
from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity, find_closest_match
from portkit.model import Plugin, Source
from portkit.read import get_layouts
from portkit.release import version_text
from portkit.release.version_journal import VersionJournal

BUMPS = frozendict(major=Version.next_major, minor=Version.next_minor, patch=Version.next_patch)

NO_VERSION = DiagnosticRule(
    "no-release-version",
    Severity.ERROR,
    "Tags and archives are named after a plugin's version, so a bump or a release needs one in SemVer form, kept in a "
    "manifest. `portkit version 0.1.0` sets the first.",
)
NO_SUCH_PLUGIN = DiagnosticRule(
    "no-such-plugin", Severity.ERROR, "`--plugin` names no plugin whose files are in this source."
)
BAD_VERSION_FILE = DiagnosticRule(
    "version-file",
    Severity.ERROR,
    "A path in `version-files` names a file inside the project, relative to the manifest or else to the project.",
)


def parse_version(text: str) -> Version | None:
    """Clients load `1.2` too, so it counts as 1.2.0."""
    padded = re.sub(r"^[\d.]+", lambda numbers: numbers[0] + ".0" * (2 - numbers[0].count(".")), text)
    return Version(padded) if is_valid_version(padded) else None


def is_valid_version(text: str) -> bool:
    """The library's pattern also accepts a trailing newline, and digits of other scripts."""
    return text.isascii() and text.isprintable() and validate(text)


def select_plugins(source: Source, names: Sequence[str]) -> list[Plugin]:
    """Return the plugins in `names`, or every plugin if it is empty."""
    known = {plugin.name: plugin for plugin in source.plugins}
    for name in names:
        if name not in known:
            closest_name = find_closest_match(name, known, 0)
            raise FatalError(NO_SUCH_PLUGIN, None, f"no plugin is named `{name}`", f"did you mean `{closest_name}`?")
    return [known[name] for name in dict.fromkeys(names or known)]


def require_version(plugin: Plugin) -> Version:
    if (version := parse_version(plugin.version or "")) is None:
        problem = f"has the version `{plugin.version}`, which is not SemVer" if plugin.version else "has no version"
        help = f"run `portkit version 0.1.0 --plugin {plugin.name}`"
        raise FatalError(NO_VERSION, plugin.get_location("version"), f"{plugin.name} {problem}", help)
    return version


def require_readable_manifests(source: Source, names: Sequence[str], report: Report) -> None:
    """Raise the first error in a selected manifest: the reader skipped that plugin, or perhaps its `version-files`."""
    plugins = select_plugins(source, names)
    paths = {source.fields.path, *(plugin.fields.path for plugin in plugins)}
    # The manifest of a skipped plugin is known only by its base name.
    base_names = {os.path.basename(name) for layout in get_layouts().values() for name in layout.manifests}
    # An invalid version is about to be replaced. Only its position remains in the fields.
    version_locations = {each.get_location("version") for each in plugins if ("version",) in each.fields.positions}
    for finding in report.findings:
        if finding.rule.severity is Severity.ERROR and (location := finding.location):
            is_selected = location.path in paths or (not names and os.path.basename(location.path) in base_names)
            if is_selected and location not in version_locations:
                raise FatalError(finding.rule, location, finding.message, finding.help)


def compute_next_versions(source: Source, plugins: Sequence[Plugin], requested: str) -> list[tuple[Plugin, str]]:
    """`requested` is a bump or a version. A prerelease is bumped to its final release."""
    if requested not in BUMPS:
        return [(plugin, requested) for plugin in plugins]
    journal = VersionJournal(source)
    bases = (parse_version(journal.get_original_version(plugin) or "") or require_version(plugin) for plugin in plugins)
    return [(plugin, str(BUMPS[requested](base))) for plugin, base in zip(plugins, bases, strict=True)]


def set_versions(source: Source, versions: Sequence[tuple[Plugin, str]]) -> list[Change]:
    """Change every file or none. The manifests are written last, so the same command resumes a killed run."""
    manifests = {str(_normalize_path(Path(plugin.fields.path))) for plugin, _ in versions}
    changes = _plan_versions(source, versions)
    ordered_changes = sorted(changes, key=lambda change: change.path in manifests)
    apply_transaction(VersionJournal(source).wrap_changes(ordered_changes, versions))
    return changes


def _plan_versions(source: Source, versions: Sequence[tuple[Plugin, str]]) -> list[Change]:
    project = _find_project_directory(Path(source.root))
    texts = _EditedFiles(project)
    for plugin, new in versions:
        for path, keys in list(_find_manifests(source, plugin, texts)):
            texts[path] = version_text.set_at_keys(texts[path], path, keys, new)
        for path in _find_version_files(source, plugin, project):
            if path not in texts:
                texts[path] = version_text.set_in_listed_file(texts[path], path, plugin.version, new)
            elif new not in texts[path]:
                problem = f"{plugin.name} and another plugin need different versions in this file"
                raise FatalError(BAD_VERSION_FILE, Location(str(path)), problem, "list it for one plugin")
    return texts.list_changes()


class _EditedFiles(dict[Path, str]):
    """Files being edited, read on first use. Bytes that are not UTF-8 pass through."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._before: dict[Path, File] = {}

    def __missing__(self, path: Path) -> str:
        if not is_inside_project(path, self._project) or not (file := read_file(path)):
            raise FatalError(BAD_VERSION_FILE, Location(str(path)), "this is not a file inside the project")
        self._before[path] = file
        return self.setdefault(path, file.data.decode(errors="surrogateescape"))

    def list_changes(self) -> list[Change]:
        edited = (
            Change(str(path), file, File(self[path].encode(errors="surrogateescape"), file.executable))
            for path, file in self._before.items()
        )
        return [change for change in edited if change.before != change.after]


def _find_manifests(source: Source, plugin: Plugin, texts: _EditedFiles) -> Iterator[tuple[Path, Keys]]:
    """Yield the manifest that was read, and each other client's manifest or index entry with the plugin's version."""
    manifest_path = _normalize_path(Path(plugin.fields.path))
    if not manifest_path.is_file():
        problem = f"{plugin.name} has no manifest to store a version in"
        raise FatalError(NO_VERSION, Location(plugin.root), problem, "`portkit import` gives it one")
    is_canonical = manifest_path.suffix != ".json"  # Then a client's manifest beside it is generated.
    layouts = [
        layout for layout in get_layouts().values() if layout.is_canonical == is_canonical and not layout.required_globs
    ]
    others = [Path(plugin.root, name) for layout in layouts for name in layout.manifests]
    others += [Path(source.root, name) for layout in layouts for name in layout.indexes]
    for path in dict.fromkeys([manifest_path, *(_normalize_path(path) for path in others if path.is_file())]):
        data = version_text.parse_document(texts[path], path)
        if isinstance(entries := data.get("plugins"), list):
            for index, entry in enumerate(entries):
                is_plugin_entry = isinstance(entry, dict) and entry.get("name") == plugin.name
                if is_plugin_entry and (path == manifest_path or "version" in entry):
                    yield path, ("plugins", index)
        elif path == manifest_path or ("version" in data and data.get("name") == plugin.name):
            yield path, ()


def _find_version_files(source: Source, plugin: Plugin, project: Path) -> Iterator[Path]:
    """A marketplace's list applies to its only plugin, whose version is then the marketplace's."""
    lists = [(plugin.root, plugin.fields), *([(source.root, source.fields)] if len(source.plugins) == 1 else [])]
    for root, fields in lists:
        for index, name in enumerate(fields.get("version-files", ())):
            candidates = (Path(directory, name) for directory in (root, Path(source.root).resolve().parent, project))
            inside = (path for path in candidates if os.path.isfile(path) and is_inside_project(path, project))
            if not (path := next(inside, None)):
                problem = f"`{name}` is not a file inside the project"
                raise FatalError(
                    BAD_VERSION_FILE, fields.get_location("version-files", index), problem, "correct or remove it"
                )
            yield _normalize_path(path)


def _find_project_directory(source: Path) -> Path:
    """Return the repository root, or without one the parent of `canonical/`."""
    root = source.resolve()
    return git.find_repository_root(root) or (root.parent if root.name == "canonical" else root)


def _normalize_path(path: Path) -> Path:
    """Return the real path, relative to the working directory if it is inside it."""
    real, working_directory = path.resolve(), Path.cwd().resolve()
    return real.relative_to(working_directory) if real.is_relative_to(working_directory) else real
