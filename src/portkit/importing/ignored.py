"""Finds the imported files that git would ignore. The copies are not tracked yet, so a build would exclude them."""

import os
import re
from functools import cache

from portkit.content import File
from portkit.read.gitignore import GitIgnore


def list_ignored_patterns(output_directory: str, prefix: str, files: dict[str, File]) -> list[str]:
    """Return an `include` pattern for each ignored path of `files`, which go to `prefix` in `output_directory`."""
    plugin_directory = os.path.normpath(os.path.join(output_directory, prefix))
    pending = {
        os.path.join(plugin_directory, os.path.normpath(name)): file.data
        for name, file in files.items()
        if os.path.basename(name) == ".gitignore"
    }
    gitignore = GitIgnore(output_directory, pending)
    if not os.path.exists(plugin_directory):
        if not pending and not gitignore.has_patterns(plugin_directory):
            return []
        directories = {os.path.normpath(os.path.join(plugin_directory, os.path.dirname(name))) for name in files}
        for directory in directories - set(map(os.path.dirname, pending)):
            gitignore.inherit_rules(directory)

    @cache
    def is_ignored(name: str, *, is_directory: bool) -> bool:
        path = os.path.join(plugin_directory, os.path.normpath(name))
        return gitignore.matches_pattern(path, is_directory=is_directory)

    patterns = []
    for name in files:
        paths = (name[: boundary.start()] for boundary in re.finditer(r"/|\Z", name))
        if ignored_path := next((path for path in paths if is_ignored(path, is_directory=path != name)), None):
            patterns.append("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", ignored_path))
    return list(dict.fromkeys(patterns))
