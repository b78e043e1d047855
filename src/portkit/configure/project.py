"""Answers the queries of `when` conditions about a project, over its root and every member of its workspaces."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from portkit.configure import globs, manifests


class Project:
    """Results are paths relative to the root. A manifest is read once, and only if a result depends on it."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._manifests: dict[Path, Mapping[str, Any]] = {}

    def find_path(self, patterns: list[str]) -> str | None:
        """Return the first file or directory that one of the globs in `patterns` matches."""
        for package in self._iterate_packages():
            for path in self._expand_globs(package, patterns):
                return self._get_relative_path(path)
        return None

    def find_dependent_manifest(self, dependency: str) -> str | None:
        """Return the first manifest that declares `dependency`."""
        for package in self._iterate_packages():
            for name in manifests.DEPENDENCY_KEYS:
                if manifests.declares_dependency(name, self._load_manifest(package / name), dependency):
                    return self._get_relative_path(package / name)
        return None

    def _iterate_packages(self) -> Iterator[Path]:
        yield self._root
        yield from self._workspace_members

    @cached_property
    def _workspace_members(self) -> list[Path]:
        """A member may be a workspace itself, so `packages` is the queue of a breadth-first search."""
        packages, visited = [self._root], {self._root}
        for package in packages:
            for name in manifests.WORKSPACE_KEYS:
                included, excluded = manifests.get_member_patterns(name, self._load_manifest(package / name))
                excluded_paths = set(self._expand_globs(package, excluded))
                for member in self._expand_globs(package, included):
                    if member not in excluded_paths and member.is_dir() and member.resolve() not in visited:
                        visited.add(member.resolve())
                        packages.append(member)
        return packages[1:]

    def _load_manifest(self, path: Path) -> Mapping[str, Any]:
        if path not in self._manifests:
            exists = globs.exists_inside_root(self._root, path) and path.is_file()
            self._manifests[path] = manifests.read_manifest(path) if exists else {}
        return self._manifests[path]

    def _expand_globs(self, package: Path, patterns: Iterable[str]) -> Iterator[Path]:
        for pattern in patterns:
            yield from globs.expand_glob(self._root, package, pattern)

    def _get_relative_path(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()
