"""Reads package managers' manifests for dependencies and workspace members."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
lazy import tomllib

from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.formats.text import decode_text
lazy from portkit.formats import jsonc, yaml

UNREADABLE_MANIFEST = DiagnosticRule(
    "project-manifest",
    Severity.ERROR,
    "A `when:` condition needs a file of the project, such as package.json or pyproject.toml, that cannot be read. "
    "A guess could remove components that the project uses, so nothing is changed until the file is fixed.",
)

# Dotted paths into a manifest; `*` stands for every key of a table.
DEPENDENCY_KEYS = {
    "package.json": ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies"),
    "pyproject.toml": (
        "project.dependencies",
        "project.optional-dependencies.*",
        "dependency-groups.*",
        "build-system.requires",
        "tool.hatch.envs.*.dependencies",
        "tool.hatch.envs.*.extra-dependencies",
        "tool.pdm.dev-dependencies.*",
        "tool.poetry.dependencies",
        "tool.poetry.dev-dependencies",
        "tool.poetry.group.*.dependencies",
        "tool.uv.dev-dependencies",
    ),
    "requirements.txt": ("requirements",),
}
WORKSPACE_KEYS = {
    "package.json": (("workspaces", "workspaces.packages"), ()),
    "pnpm-workspace.yaml": (("packages",), ()),
    "pyproject.toml": (("tool.uv.workspace.members",), ("tool.uv.workspace.exclude",)),
    "Cargo.toml": (("workspace.members",), ("workspace.exclude",)),
    "go.work": (("use",), ()),
}


def read_manifest(path: Path) -> Mapping[str, Any]:
    try:
        text = decode_text(path.read_bytes())
        if path.suffix == ".toml":
            return tomllib.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        raise FatalError(UNREADABLE_MANIFEST, Location(str(path)), f"cannot be read: {error}", "fix it first") from None
    if path.name == "requirements.txt":
        return {"requirements": [line for line in map(str.strip, text.splitlines()) if line[:1].isalnum()]}
    if path.name == "go.work":
        return {"use": _parse_go_modules(text)}
    parse = jsonc.parse_object if path.suffix == ".json" else yaml.parse_mapping
    return parse(text, str(path))


def declares_dependency(manifest_name: str, manifest: Mapping[str, Any], dependency: str) -> bool:
    tables = _find_values(manifest, DEPENDENCY_KEYS[manifest_name])
    names = {name for table in tables if isinstance(table, list | dict) for name in table if isinstance(name, str)}
    if manifest_name == "package.json":
        return dependency in names
    return _normalize_package_name(dependency) in set(map(_normalize_package_name, names)) - {""}


def get_member_patterns(manifest_name: str, manifest: Mapping[str, Any]) -> tuple[list[str], list[str]]:
    """Return the globs that include a workspace's members, and those that exclude some."""
    members, excluded = (
        [
            item
            for value in _find_values(manifest, paths)
            if isinstance(value, list)
            for item in value
            if isinstance(item, str)
        ]
        for paths in WORKSPACE_KEYS[manifest_name]
    )
    negated = [pattern[1:] for pattern in members if pattern.startswith("!")]
    return [pattern for pattern in members if not pattern.startswith("!")], excluded + negated


def _find_values(manifest: Mapping[str, Any], paths: tuple[str, ...]) -> Iterator[Any]:
    for path in paths:
        values: list[Any] = [manifest]
        for key in path.split("."):
            tables = (table for table in values if isinstance(table, Mapping))
            values = [value for table in tables for name, value in table.items() if key in (name, "*")]
        yield from values


def _normalize_package_name(requirement: str) -> str:
    """Return `django-ninja` for `Django_Ninja[extra] >= 1`."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def _parse_go_modules(text: str) -> list[str]:
    directives = re.findall(r"^[ \t]*+use\b\s*+(\([^)]*+|.*)", re.sub(r"//.*", "", text), re.MULTILINE)
    return [line.strip(' \t\r"`') for directive in directives for line in directive.strip("() \t").splitlines() if line]
