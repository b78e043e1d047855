"""Paths of the data that ships with portkit: inside the wheel, or at the root of a checkout."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

_PACKAGE = Path(__file__).parent
_DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent.parent

ADAPTERS = _DATA / "adapters"
SCHEMAS = _DATA / "schemas"
BUILTIN_PLUGIN = _DATA / "canonical"

ADAPTER_SEARCH_PATH = [ADAPTERS]
"""Directories that contain one `<target>/adapter.yaml` per target. Tests append to it."""

PROJECT_ADAPTER_DIRECTORY = ".portkit/adapters"


class ProjectAdapter(NamedTuple):
    """The validated content of a project's adapter.yaml and loading.yaml, and the `paths` that an install writes."""

    data: dict[str, Any]
    load_model: dict[str, Any] | None
    paths: list[str]
    digest: str


PROJECT_ADAPTERS: dict[str, ProjectAdapter] = {}
"""The targets that the current project defines. `portkit.project_adapters` sets them."""


def list_target_names() -> list[str]:
    return sorted([*list_builtin_target_names(), *PROJECT_ADAPTERS])


def list_builtin_target_names() -> list[str]:
    return sorted(name for directory in ADAPTER_SEARCH_PATH for name in _list_adapter_names(directory))


@cache
def _list_adapter_names(directory: Path) -> list[str]:
    return [child.name for child in directory.iterdir() if (child / "adapter.yaml").is_file()]


def find_adapter_directory(target: str) -> Path:
    """Return the directory with a built-in target's `adapter.yaml`, `schemas/` and JavaScript."""
    candidates = (directory / target for directory in ADAPTER_SEARCH_PATH)
    return next(filter(Path.is_dir, candidates), ADAPTERS / target)
