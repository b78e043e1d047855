"""The paths in which clients keep a project's configuration, derived from the adapters."""

from portkit.adapters import InstallMethod, load_adapter
from portkit.read.adapter_tables import load_adapter_table
lazy from portkit.targets import list_component_paths, list_core_targets, list_hidden_directories

# Most of this directory belongs to the code host, so only the clients' entries in it count.
_SHARED_DIRECTORY = ".github"


def _list_project_paths() -> list[str]:
    """Only those of the core targets, so that a new adapter removes no file from an existing plugin."""
    project_paths = []
    for target in list_core_targets():
        paths = load_adapter(target).install_methods[InstallMethod.PROJECT]
        other_paths = (paths.settings, *paths.extra_paths, *paths.also_loaded_paths)
        project_paths += list_hidden_directories(
            [paths.root, *list_component_paths(paths), *other_paths], [_SHARED_DIRECTORY]
        )
    return project_paths


PROJECT_PATHS = frozenset(load_adapter_table(_list_project_paths))


def find_project_path(path: str) -> str | None:
    """Return the entry of `PROJECT_PATHS` that is or contains the relative POSIX `path`."""
    segments = path.split("/", 2)
    return next(filter(PROJECT_PATHS.__contains__, (segments[0], "/".join(segments[:2]))), None)
