"""The targets that a project defines for itself, in `.portkit/adapters/NAME/`."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from portkit.resources import PROJECT_ADAPTER_DIRECTORY, PROJECT_ADAPTERS, ProjectAdapter
lazy from portkit.adapters import InstallMethod
lazy from portkit.install.root import find_roots
lazy from portkit.project_adapters.reading import read_adapters

_active_projects: list[Path | None] = []


@contextmanager
def use_project_adapters(project: Path | None = None) -> Iterator[None]:
    """Add the targets of `project`, by default that of the working directory, for the duration of the block."""
    if _active_projects and project is None:  # The command line calls the API.
        yield
        return
    project = project or _find_project()
    has_adapters = project and os.path.lexists(project / PROJECT_ADAPTER_DIRECTORY)
    previous_adapters = dict(PROJECT_ADAPTERS)
    _set_adapters(read_adapters(project) if project and has_adapters else {})
    _active_projects.append(project)
    try:
        yield
    finally:
        _active_projects.pop()
        _set_adapters(previous_adapters)


def _find_project() -> Path | None:
    try:
        root = find_roots(None)[0]
    except OSError, RuntimeError:  # The working or the home directory is missing, which not every command needs.
        return None
    return root.directory if root.install_method is InstallMethod.PROJECT else None


def _set_adapters(adapters: Mapping[str, ProjectAdapter]) -> None:
    """Memoized functions assume a constant set of targets, so a change clears them all."""
    if adapters == PROJECT_ADAPTERS:
        return
    PROJECT_ADAPTERS.clear()
    PROJECT_ADAPTERS.update(adapters)
    memoized_type = type(cache(len))
    for module in [module for name, module in list(sys.modules.items()) if name.startswith("portkit.")]:
        for value in list(vars(module).values()):
            if type(value) is memoized_type:
                value.cache_clear()
