"""Plans each plugin's block in .gitattributes, which makes reviews fold the generated files, or else in .gitignore.

A block is derived from the files that its plugin owns, so the receipt does not record it.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

from portkit import git
from portkit.adapters import InstallMethod
from portkit.findings import FatalError
from portkit.formats.edit_block import HASH_MARKER, BlockDocument
from portkit.install.locations import get_scaffold_directory
from portkit.install.planners.context import PlanningContext, PluginState
from portkit.install.receipt import OwnedResources
from portkit.install.root import RECEIPT_DIRECTORY
from portkit.install.staged_filesystem import StagedFilesystem, find_outermost_ancestor
from portkit.install.state_files import get_state_name

ATTRIBUTES_PATH = ".gitattributes"
IGNORE_PATH = ".gitignore"

_ATTRIBUTE = " linguist-generated"
# What appears in a directory through use, and would otherwise make a block differ between clones.
_INCIDENTAL_NAMES = frozenset(["__pycache__", "node_modules", ".venv", ".DS_Store", "Thumbs.db"])


def plan_git_files(context: PlanningContext, owned: Mapping[str, OwnedResources]) -> Iterator[tuple[str, str]]:
    """Yield the relative path and the edited text of each editable file. `owned` is the state after the run."""
    filesystem = context.filesystem
    if filesystem.root.install_method is not InstallMethod.PROJECT or not context.plugins:
        return
    is_repository = git.find_repository_root(filesystem.root.directory) is not None
    removed_paths = set(filesystem.list_removed_paths())

    def list_attributes(plugin: PluginState, block: str | None) -> list[str]:
        is_marked = context.is_committed and (block is not None or is_repository)
        patterns = _list_patterns(filesystem, plugin, owned[plugin.name].files, removed_paths) if is_marked else []
        user_lines = (line for line in (block or "").splitlines() if not line.endswith(_ATTRIBUTE))
        return [*(_quote_pattern(pattern) + _ATTRIBUTE for pattern in patterns), *user_lines]

    def list_ignored(plugin: PluginState, block: str | None) -> list[str]:
        if context.is_committed or not (resources := owned[plugin.name]).targets:
            return []
        # Only the clone that created a scaffold file has a copy of it, so the copies are not listed one by one.
        scaffold = get_scaffold_directory(plugin.name)
        names = [name for name in resources.files if not name.startswith(f"{scaffold}/")]
        names += (context.receipt.created | filesystem.created).intersection(resources.shared_files)
        names += [get_state_name(RECEIPT_DIRECTORY, plugin.name), scaffold]
        return [re.sub(" $", r"\\ ", each) for each in _list_patterns(filesystem, plugin, names, removed_paths)]

    # Folding is a convenience, so a file that cannot be edited stops the run only if it has to ignore files.
    with suppress(FatalError):
        if not any(_is_in_source(filesystem.resolve_path(ATTRIBUTES_PATH), plugin) for plugin in context.plugins):
            yield from _edit_blocks(context, ATTRIBUTES_PATH, list_attributes)
    with suppress(*[FatalError] * context.is_committed):
        yield from _edit_blocks(context, IGNORE_PATH, list_ignored)


def _edit_blocks(
    context: PlanningContext, name: str, list_lines: Callable[[PluginState, str | None], list[str]]
) -> list[tuple[str, str]]:
    filesystem = context.filesystem
    if os.path.islink(path := filesystem.resolve_path(name)) or os.path.isdir(path):  # Git reads neither.
        return []
    document = BlockDocument(filesystem.read_text(filesystem.locate_shared_file(name)), name, HASH_MARKER)
    blocks = {each.name: "\n".join(list_lines(each, document.get_block(each.name))) or None for each in context.plugins}
    return [
        (name, BlockDocument(document.replace_blocks(blocks), name, HASH_MARKER).reorder_blocks(context.plugin_order))
    ]


def _is_in_source(path: str, plugin: PluginState) -> bool:
    source = plugin.desired.plugin
    return source is not None and os.path.realpath(source.root) == os.path.dirname(path)


def _list_patterns(
    filesystem: StagedFilesystem, plugin: PluginState, names: Iterable[str], removed_paths: set[str]
) -> list[str]:
    """Return a pattern for each directory that has only the plugin's files, and one for each of its other files."""

    def get_git_path(path: str) -> str:
        """Git sees a file at its real path, not through a symlink."""
        return path.removeprefix(filesystem.root.real_prefix).replace(os.sep, "/")

    paths = set(map(filesystem.resolve_path, names))
    candidates = {os.path.dirname(path) for path in paths if path.endswith(f"{os.sep}SKILL.md")}
    candidates.update(map(filesystem.resolve_directory, plugin.locations.roots))
    directories = {get_git_path(each) for each in candidates if _list_files(each) - paths <= removed_paths}
    patterns = set()
    for path in map(get_git_path, paths):
        directory = find_outermost_ancestor(path, directories)
        patterns.add((directory, "/**") if directory else (path, ""))
    return ["/" + re.sub(r"[\\*?\[]", r"\\\g<0>", path) + suffix for path, suffix in sorted(patterns)]


def _list_files(directory: str) -> set[str]:
    paths: set[str] = set()
    for parent, subdirectories, filenames in os.walk(directory):
        subdirectories[:] = set(subdirectories) - _INCIDENTAL_NAMES
        paths.update(os.path.join(parent, name) for name in filenames if name not in _INCIDENTAL_NAMES)
    return paths


def _quote_pattern(pattern: str) -> str:
    """In .gitattributes, a pattern with white space or a quote is written as a C string."""
    if pattern.isprintable() and " " not in pattern and '"' not in pattern:
        return pattern
    return '"' + "".join(map(_escape_character, pattern)) + '"'


def _escape_character(character: str) -> str:
    if character.isprintable() and character not in '\\"':
        return character
    return "".join(f"\\{byte:03o}" for byte in os.fsencode(character))
