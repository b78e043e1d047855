"""The sets of targets that commands use when the user names none."""

import os
from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import Path, PurePosixPath
lazy import shutil

from portkit.adapters import InstallMethod, InstallPaths, load_adapter
from portkit.resources import PROJECT_ADAPTERS, find_adapter_directory, list_builtin_target_names, list_target_names
lazy from portkit.model import Plugin

_SHARED_DIRECTORIES = (".agents", ".github", ".portkit")


def list_core_targets() -> list[str]:
    """Return what `install all` means. The set is fixed, so that a new adapter never adds files to a project."""
    return [target for target in list_builtin_target_names() if _is_core_target(target)]


@cache
def _is_core_target(target: str) -> bool:
    """The search avoids parsing most adapters, which would slow down each command."""
    return b"core" in (find_adapter_directory(target) / "adapter.yaml").read_bytes() and load_adapter(target).core


def list_bundle_targets() -> list[str]:
    """Return what `build --target all` means."""
    return [target for target in list_target_names() if load_adapter(target).bundle]


def list_expected_targets(plugin: Plugin) -> list[str]:
    """Return the targets that the author supports: those that the manifest names, or else the core targets."""
    return list(plugin.fields.get("targets") or list_core_targets())


def list_project_targets(has_path: Callable[[str], bool]) -> list[str]:
    """Return the targets whose client has a native file or directory in the project."""
    return [target for target in list_target_names() if any(map(has_path, _list_identifying_paths(target)))]


def detect_targets(project: Path) -> list[str]:
    """Return the targets whose client is configured in `project`, or is on the PATH. No client is started."""
    configured = [*list_project_targets(lambda path: os.path.lexists(project / path)), *PROJECT_ADAPTERS]
    return [
        target
        for target in list_target_names()
        if target in configured or ((executable := load_adapter(target).executable) and shutil.which(executable))
    ]


@cache
def _list_identifying_paths(target: str) -> tuple[str, ...]:
    """Return the hidden directories that `target` is installed into. A top-level file may be another client's."""
    adapter = load_adapter(target)
    paths = adapter.install_methods[InstallMethod.PROJECT]
    component_paths = [path.replace("{root}", paths.root) for path in list_component_paths(paths)]
    return tuple(
        directory
        for directory in list_hidden_directories(component_paths, _SHARED_DIRECTORIES)
        # An entry of a shared directory identifies only a core client, and most clients read the skills there.
        if directory.partition("/")[0] not in _SHARED_DIRECTORIES
        or (adapter.core and directory.partition("/")[2] not in ("", "skills"))
    )


def list_component_paths(paths: InstallPaths) -> list[str]:
    return [paths.agents, paths.skills, paths.commands, paths.rules, paths.hooks, paths.servers]


def list_hidden_directories(paths: Iterable[str], shared_directories: Collection[str]) -> list[str]:
    """Return the hidden top-level directory of each path, or for one of `shared_directories` the entry below it."""
    directories = (
        "/".join([top, *rest[:1]]) if top in shared_directories else top
        for top, *rest in (path.split("/") for path in paths)
        if top.startswith(".") and not PurePosixPath(top).suffix
    )
    return list(dict.fromkeys(directories))
