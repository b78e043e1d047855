"""Finds the root directory of a source, and the layouts that it has."""

import os
import posixpath
from contextlib import suppress
from pathlib import Path

from portkit.adapters import load_adapter
from portkit.findings import DiagnosticRule, FatalError, Location, Severity, find_closest_match
from portkit.formats import frontmatter
from portkit.read.directory import SourceDirectory, decode_source_text, load_file
from portkit.read.layouts import CANONICAL, SKILLS, Layout, get_layouts
lazy from portkit.read.metadata import find_metadata

NO_SOURCE = DiagnosticRule(
    "no-source",
    Severity.ERROR,
    "The path does not exist, or contains nothing that portkit can read: plugin.yaml, a client's plugin or "
    "marketplace, skills, or a project's files for a client.",
)

_SKILL_GLOBS = ("[!.]*/SKILL.md", "skills/*/SKILL.md", "skills/*/*/SKILL.md")
_NESTED_PLUGIN_GLOBS = ("*/plugin.yaml", "*/.claude-plugin", "*/*/.claude-plugin")


def find_source_root(path: Path) -> tuple[Path, str | None]:
    """Return the root for `path`, which may be a manifest or a client's directory, and the layout that this implies."""
    if not os.path.exists(path):
        closest = find_closest_match(path.name, os.listdir(path.parent)) if os.path.isdir(path.parent) else None
        default_hint = "give a plugin's directory, or create one with `portkit init`"
        hint = f"did you mean `{path.parent / closest}`?" if closest else default_hint
        raise FatalError(NO_SOURCE, Location(str(path)), f"`{path}` does not exist", hint)
    if path.is_dir() and not Path(os.path.abspath(path)).name.startswith("."):
        return path, None
    root = _strip_manifest_path(path)
    root_name = Path(os.path.abspath(root)).name
    for layout in get_layouts().values():
        if layout.project_paths[:1] == (root_name,):
            return Path(os.path.normpath(root / "..")), layout.name
    return root, None


def detect_layouts(directory: SourceDirectory, *, require_frontmatter: bool = False) -> list[Layout]:
    """Return the candidate layouts, in order of precedence. Raises `FatalError` if there is none.

    Unless `require_frontmatter`, any Markdown file in agents/ or commands/ makes Claude Code's layout a candidate.
    """
    if CANONICAL.matches_directory(directory):
        return [CANONICAL]
    layouts = get_layouts()
    claude = layouts["claude"]
    # Every bundle has Claude Code's manifest too, so only the metadata identifies its target.
    if metadata := find_metadata(directory, is_marketplace=False) or find_metadata(directory, is_marketplace=True):
        return [layouts[metadata.target]]
    if matching_layouts := [layout for layout in layouts.values() if layout.matches_directory(directory)]:
        return _prefer_core_layouts(matching_layouts)
    if directory.find_first_file(["SKILL.md"]):
        return [SKILLS]
    markdown_files = [file for glob in ("agents/**/*.md", "commands/**/*.md") for file in directory.path.glob(glob)]
    if directory.find_first_file(["hooks/hooks.json"]) or any(
        _has_frontmatter(directory, file) for file in markdown_files
    ):
        return [claude]
    if any(any(directory.path.glob(glob)) for glob in _SKILL_GLOBS):
        return [claude if directory.find_first_file([".mcp.json"]) else SKILLS]
    projects = [
        layout for layout in layouts.values() if any((directory.path / path).exists() for path in layout.project_paths)
    ]
    projects = _prefer_core_layouts(projects, has_core_layout=bool(markdown_files))
    if projects and projects[0].is_rival:  # The clients' files are that tool's output.
        return projects[:1]
    # Many projects keep source code, with a README, in agents/ or commands/.
    if projects or (markdown_files and not require_frontmatter):
        return [*projects, claude] if markdown_files else projects
    raise create_empty_source_error(directory.path, "plugin")


def _prefer_core_layouts(layouts: list[Layout], *, has_core_layout: bool = False) -> list[Layout]:
    """Another target's layout counts only where nothing else matches, so a new adapter changes no existing source."""
    core = [layout for layout in layouts if not layout.target or load_adapter(layout.target).core]
    return core if core or has_core_layout else layouts


def create_empty_source_error(root: Path, expected: str) -> FatalError:
    nested_plugin = min((file.parent for glob in _NESTED_PLUGIN_GLOBS for file in root.glob(glob)), default=None)
    default_hint = "give a directory with plugin.yaml, a client's manifest or skills"
    hint = f"did you mean `{nested_plugin}`?" if nested_plugin else default_hint
    return FatalError(NO_SOURCE, Location(str(root)), f"this directory contains no {expected}", hint)


def _strip_manifest_path(path: Path) -> Path:
    layouts = get_layouts().values()
    manifests = [
        each for layout in layouts if not layout.required_globs for each in (*layout.manifests, *layout.indexes)
    ]
    manifest_directories = [posixpath.dirname(each) for each in manifests if each.endswith("-plugin/plugin.json")]
    for suffix in sorted([*manifests, *manifest_directories, "SKILL.md"], key=len, reverse=True):
        if path.match(suffix):
            return path.parents[suffix.count("/")]
    if path.is_file() and any(path.name in layout.project_paths for layout in layouts):
        return path.parent
    if not path.is_dir():
        raise FatalError(NO_SOURCE, Location(str(path)), "this is not a directory", "give the plugin's directory")
    return path


def _has_frontmatter(directory: SourceDirectory, file: Path) -> bool:
    if file.is_file() and directory.contains_path(os.path.realpath(file)):
        with suppress(FatalError):
            return frontmatter.split_document(decode_source_text(load_file(str(file)).data, "")).header is not None
    return False
