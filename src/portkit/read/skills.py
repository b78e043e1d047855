"""Finds a plugin's skills, and assigns each its directory `skills/NAME/` in the model."""

import posixpath
from collections import Counter
from collections.abc import Collection, Sequence


def find_skill_entries(
    search_path: str, paths: Collection[str], entry_names: Sequence[str], *, any_depth: bool
) -> list[str]:
    """Return the SKILL.md of `search_path` itself or, if it has none, those of its subdirectories."""
    direct_entries = (search_path, *(posixpath.join(search_path, name) for name in entry_names))
    prefix = posixpath.join(search_path, "")
    depth = prefix.count("/") + 1
    candidates = [path for path in direct_entries if path in paths] or [
        path
        for path in paths
        if path.startswith(prefix) and (any_depth or path.count("/") == depth) and "/." not in f"/{path[len(prefix) :]}"
    ]
    return [
        path
        for path in candidates
        if posixpath.basename(path) in entry_names and not posixpath.basename(posixpath.dirname(path)).startswith(".")
    ]


def assign_skill_directories(
    directories: Sequence[str], plugin_name: str, paths: Collection[str] = ()
) -> dict[str, str]:
    """Map each source directory to `skills/NAME`. A skill nested in `skills/` gets a name that `paths` do not use."""
    name_counts = Counter(map(posixpath.basename, set(directories)))
    nested = [directory for directory in directories if directory.startswith("skills/") and directory.count("/") > 1]
    reserved_names = {path.split("/")[1] for path in paths if path.startswith("skills/")} if nested else set()
    names = {directory: posixpath.basename(directory) or plugin_name for directory in directories}
    for directory in dict.fromkeys(nested):
        if name_counts[names[directory]] > 1 or names[directory] in reserved_names:
            names[directory] = "-".join(directory.split("/")[1:])
        while names[directory] in reserved_names:
            names[directory] += "-2"
        reserved_names.add(names[directory])
    return {directory: f"skills/{name}" for directory, name in names.items()}
