"""Warns of omitted content that a plugin needs: ignored dependencies, and unfetched submodules and LFS objects."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import accumulate
from pathlib import Path
lazy import json

from portkit import git
from portkit.content import File
from portkit.findings import DiagnosticRule, Location, Severity
from portkit.formats.text import decode_text
from portkit.read.directory import SourceDirectory
from portkit.read.file_content import is_script

MISSING_DEPENDENCY = DiagnosticRule(
    "missing-dependency",
    Severity.WARNING,
    "A file of the plugin uses a directory of dependencies or build output, such as node_modules, that is excluded "
    "because git ignores it. The installed plugin would fail at run time. List the directory under `include` in "
    "plugin.yaml, or commit it. If the plugin creates it on first use, list it under `exclude`.",
)
MISSING_SUBMODULE = DiagnosticRule(
    "missing-submodule",
    Severity.WARNING,
    "A git submodule in the plugin is not checked out, so its files are missing from the output. portkit does not "
    "fetch submodules, because a repository can name any URL for one, and `git archive` omits them.",
)
LFS_POINTER = DiagnosticRule(
    "lfs-pointer",
    Severity.WARNING,
    "A file of the plugin is a Git LFS pointer, so its real content is missing from the output. The usual causes are a "
    "clone without git-lfs, and `git archive`.",
)

_DEPENDENCY_DIRECTORIES = frozenset(
    ("node_modules", ".venv", "venv", "vendor", "site-packages", "dist", "build", "out", "target", "lib", "bin")
)
# The text that precedes a path into the plugin, as opposed to a path into the user's project.
_ROOT_VARIABLE = r"""(?:PLUGIN_ROOT|SKILL_DIR|extensionPath)\}?["']?/(?:[\w.-]{1,80}/){0,8}"""
_SCRIPT_LOCATION = (
    r"""(?:__dirname|__file__|import\.meta|dirname |BASH_SOURCE|\$\{?(?:SCRIPT_DIR|HERE|DIR)\b)[^\n]{0,120}?["'/]"""
    r"""|["'](?:\.\.?/){1,8}"""
)
_PACKAGE_IMPORT = r"""\b(?:require|from|import) ?\(? ?["']((?:@[\w.-]{1,214}/)?\w[\w.-]{0,214})["'/]"""
_JAVASCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
_SUBMODULE_PATH = r'(?m)^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]+)'


def report_missing_dependencies(
    directory: SourceDirectory, ignored_paths: Iterable[str], files: Mapping[str, File]
) -> None:
    """Report each directory in `ignored_paths` that one of `files` uses. A directory's path ends with a slash."""
    paths_by_name = defaultdict(list)
    for path in ignored_paths:
        if path.endswith("/") and (name := posixpath.basename(path[:-1])) in _DEPENDENCY_DIRECTORIES:
            paths_by_name[name].append(path)
    dependents = _find_package_imports(directory, set(paths_by_name.get("node_modules", ())), files)
    for name, paths in paths_by_name.items():
        if dependent := _find_path_reference(name, files):
            dependents.setdefault(paths[0], dependent)
    for path, dependent in dependents.items():
        message = f"git ignores this directory, so it is excluded, but {dependent} uses it"
        help = f"add `/{path}` to `include`, or commit the directory"
        directory.report.add(
            MISSING_DEPENDENCY, Location(directory.get_display_path(path)), message, help, subject=path
        )


def report_lfs_pointer(directory: SourceDirectory, path: str) -> None:
    message, help = "this is a Git LFS pointer, not the file's content", "run `git lfs pull` in a clone of the source"
    directory.report.add(LFS_POINTER, Location(directory.get_display_path(path)), message, help, subject=path)


def report_missing_submodules(directory: SourceDirectory, empty_directories: Mapping[str, str]) -> None:
    """Report each of `empty_directories`, which maps relative to real paths, that a .gitmodules file lists."""
    repository = git.find_repository_root(Path(directory.boundary))
    ancestors = {parent for real_path in empty_directories.values() for parent in Path(real_path).parents}
    submodules = {
        path
        for ancestor in ancestors
        if ancestor.is_relative_to(repository or directory.boundary)
        for path in _list_submodules(ancestor)
    }
    for path, real_path in empty_directories.items():
        if real_path in submodules:
            message = "this git submodule is not checked out, so its files are missing"
            help = "run `git submodule update --init --recursive` in a clone, and use that directory as the source"
            directory.report.add(
                MISSING_SUBMODULE, Location(directory.get_display_path(path)), message, help, subject=path
            )


def _list_submodules(directory: Path) -> list[str]:
    gitmodules = directory / ".gitmodules"
    if gitmodules.is_symlink() or not gitmodules.is_file():
        return []
    paths = re.findall(_SUBMODULE_PATH, decode_text(gitmodules.read_bytes(), errors="replace"))
    return [os.path.normpath(directory / path.strip()) for path in paths]


def _find_path_reference(name: str, files: Mapping[str, File]) -> str | None:
    """Return the first of `files` that has a path into the plugin's directory with the base name `name`."""
    for path, file in files.items():
        if isinstance(file.content, bytes) and name.encode() in file.content:
            prefix = f"{_ROOT_VARIABLE}|{_SCRIPT_LOCATION}" if is_script(path, file.content) else _ROOT_VARIABLE
            if re.search(rf"""(?:{prefix}){re.escape(name)}["'/]""".encode(), file.content):
                return path
    return None


def _find_package_imports(
    directory: SourceDirectory, node_modules_paths: set[str], files: Mapping[str, File]
) -> dict[str, str]:
    """Map each of `node_modules_paths` to the first file that imports a package other than a devDependency from it."""
    list_development_packages = cache(lambda parent: _list_development_packages(files.get(f"{parent}package.json")))
    dependents: dict[str, str] = {}
    for path, file in files.items():
        if not (node_modules_paths and path.endswith(_JAVASCRIPT_SUFFIXES) and isinstance(file.content, bytes)):
            continue
        for parent in accumulate((f"{name}/" for name in path.split("/")[:-1]), initial=""):
            node_modules = f"{parent}node_modules/"
            if node_modules in node_modules_paths and node_modules not in dependents:
                imports = set(re.findall(_PACKAGE_IMPORT, decode_text(file.content, errors="replace")))
                packages = imports - list_development_packages(parent)
                if any(os.path.exists(directory.path / node_modules / package) for package in packages):
                    dependents[node_modules] = path
    return dependents


def _list_development_packages(package_json: File | None) -> set[str]:
    try:
        return set(json.loads(package_json.data)["devDependencies"]) if package_json else set()
    except KeyError, TypeError, ValueError, RecursionError:
        return set()
