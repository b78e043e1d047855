"""Finds the instruction files in a project's subdirectories."""

import os
from collections.abc import Collection, Iterator
from itertools import islice

from portkit.read.directory import SourceDirectory
from portkit.read.scan import MAX_ENTRIES, OUTPUT_LIST_NAME

# An instruction file in one of these is data, or another project's.
_SKIPPED_NAMES = frozenset(
    ("node_modules", "vendor", "third_party", "fixtures", "__fixtures__", "testdata", "template", "templates")
)
# A directory with one of these entries is another repository, a plugin, a skill or a build's output.
_BOUNDARY_NAMES = frozenset((".git", ".claude-plugin", "plugin.yaml", "SKILL.md", OUTPUT_LIST_NAME))


def find_nested_files(directory: SourceDirectory, names: Collection[str]) -> Iterator[str]:
    """Yield the path of each entry with one of `names`, outside hidden and ignored directories."""
    root = os.path.realpath(directory.path)
    for parent, subdirectories, file_names in islice(os.walk(root), MAX_ENTRIES):
        if parent != root:
            if not _BOUNDARY_NAMES.isdisjoint((*subdirectories, *file_names)):
                subdirectories.clear()
                continue
            prefix = os.path.relpath(parent, root).replace(os.sep, "/")
            yield from (f"{prefix}/{name}" for name in names if name in file_names or name in subdirectories)
        subdirectories[:] = sorted(name for name in subdirectories if _is_searched(directory, parent, name))


def _is_searched(directory: SourceDirectory, parent: str, name: str) -> bool:
    path = os.path.join(parent, name)
    is_portable = name.isprintable() and not {"\\", ":"} & set(name)
    if not is_portable or name.startswith(".") or name in _SKIPPED_NAMES or path in directory.skipped_paths:
        return False
    return not directory.gitignore.is_ignored(path, is_directory=True)
