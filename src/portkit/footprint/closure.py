"""Follows references from a plugin's components to every file that they need."""

import posixpath
from collections import defaultdict
from functools import cached_property

from msgspec import Struct

from portkit.bridge.globs import GlobList
from portkit.footprint import conventions
from portkit.footprint.index import PluginIndex, get_text
from portkit.footprint.references import UNANCHORED_BASES, Base, Reference, TextReferences, scan_document
from portkit.footprint.tree import get_skill_prefix, list_ancestors
from portkit.model.values import join_strings
lazy from portkit.footprint.scripts import scan_script

_EXECUTED_KEYS = ("hooks", "mcpServers", "lspServers", "monitors", "settings", "overrides", "experimental")
_UNRELATED_FRONTMATTER_KEYS = frozenset(["description", "when_to_use", "paths", *_EXECUTED_KEYS])
_UNRELATED_MANIFEST_KEYS = frozenset(
    ["description", "exclude", "files", "groups", "include", "output", "scaffold", "templates", "version-files"]
)


class Footprint(Struct, frozen=True):
    """`paths` are the support files and components that are needed in the plugin's root.

    `linked_instructions` are those of them that a client would load as instructions, and that only a document links to.
    `uses_root` is whether anything refers to the root, even if only to a generated file in it.
    `unlisted_paths` are those that a reference names exactly, and that the manifest's `files` omits.
    """

    paths: frozenset[str]
    linked_instructions: frozenset[str]
    uses_root: bool
    unlisted_paths: frozenset[str]


def compute_footprint(index: PluginIndex, *, loads_root: bool) -> Footprint:
    """With `loads_root`, the client loads the components from the root. Otherwise they are installed elsewhere."""
    plugin = index.plugin
    if loads_root and index.components and "files" not in plugin.fields and all(map(index.is_skill_path, plugin.files)):
        return Footprint(frozenset(index.tree.files), frozenset(), True, frozenset())  # No file is left to find.
    return _Closure(index, loads_root=loads_root).compute_footprint()


class _Closure:
    """Each file and directory is visited once, and a skill's files once more if they are also needed in the root.

    `opened` are the needed paths that a script or a root variable names, which therefore cannot be renamed. `anchored`
    are those that a path with a known base names. With `files` in the manifest, references select no directory.
    """

    def __init__(self, index: PluginIndex, *, loads_root: bool) -> None:
        self.index, self.loads_root = index, loads_root
        self.plugin, self.tree, self.components = index.plugin, index.tree, index.components
        self.needed: set[str] = set()
        self.pending: list[str] = []
        self.opened: set[str] = set()
        self.anchored: set[str] = set()
        self.has_allow_list = "files" in self.plugin.fields
        self.traversed_directories: set[str] = set()
        self.uses_root = False
        self.aliases: defaultdict[str, list[str]] = defaultdict(list)
        self.free_variables: set[str] = set()

    def compute_footprint(self) -> Footprint:
        # Commands come first, since most scans can be skipped once the whole root is needed.
        self.follow_commands()
        self.visit_pending_paths()
        self.follow_components()
        self.visit_pending_paths()
        self.add_traversed_directories()
        paths = self.needed & self.tree.files
        if self.has_allow_list:
            paths = {path for path in paths if path in self.listed_paths or self.is_loaded(path)}
        elif self.loads_root:
            paths.update(filter(conventions.CONFIG_PATH.fullmatch, self.tree.list_runtime_children("")))
        instructions = {path for path in paths - self.opened if self.index.is_instructions(path)}
        uses_root = self.uses_root or bool(paths)
        for directory in {"", *(directory for path in paths for directory in list_ancestors(path))}:
            paths.update(self.index.list_licenses(directory))
        unlisted_paths = (self.anchored & self.needed & self.tree.files) - paths
        return Footprint(frozenset(paths), frozenset(instructions), uses_root, frozenset(unlisted_paths))

    @cached_property
    def listed_paths(self) -> set[str]:
        """The paths that `files` or `include` matches."""
        glob_lists = [GlobList(patterns) for key in ("files", "include") if (patterns := self.plugin.fields.get(key))]
        return {
            path for globs in glob_lists for path in self.tree.files if globs.match_path(path, include_parents=True)
        }

    def is_loaded(self, path: str) -> bool:
        return self.index.is_component_path(path) or bool(conventions.CLIENT_LOADED_PATH.match(path))

    def follow_commands(self) -> None:
        plugin = self.plugin
        commands = [each.fields.data for each in (*plugin.hooks, *plugin.servers)]
        fields = (each.fields.data for each in (plugin, *plugin.components))
        commands += [data[key] for data in fields for key in _EXECUTED_KEYS if key in data]
        if text := join_strings(commands):
            scan = scan_script(text)
            self.follow_references("", scan, is_script=True)
            if "" in self.needed and (recipes := self.index.get_recipes(scan.names)):
                self.follow_references("", scan_script(recipes), is_script=True)
        for server in plugin.servers:
            for settings in (server.fields, *server.fields.get("overrides", {}).values()):
                if isinstance(cwd := settings.get("cwd"), str):  # Some clients resolve it from the plugin's root.
                    self.add_paths(*self.tree.find_directory("", cwd))

    def follow_components(self) -> None:
        plugin = self.plugin
        self.opened.update(self.listed_paths)
        self.add_paths(*self.listed_paths)
        manifest = {key: value for key, value in plugin.fields.items() if key not in _UNRELATED_MANIFEST_KEYS}
        scaffold = [get_text(file) for file in plugin.scaffold.values()]
        self.follow_references("", scan_document(join_strings([manifest, scaffold])), is_script=False)
        self.follow_frontmatter()
        if self.loads_root:
            loaded_paths = filter(conventions.CLIENT_LOADED_PATH.fullmatch, self.tree.list_runtime_children(""))
            self.add_paths(*self.components, *loaded_paths)
            return
        if "bin/" in self.tree.children:
            self.add_paths("bin/")
        for path in (*self.components, *filter(self.index.is_skill_path, plugin.files)):
            if "node_modules/" not in path and self.can_add_paths(path):
                self.follow_installed_file(path)

    def follow_frontmatter(self) -> None:
        """Any key may name a file, including one that portkit does not know."""
        for component in self.plugin.components:
            values = [value for key, value in component.fields.data.items() if key not in _UNRELATED_FRONTMATTER_KEYS]
            if "/" in repr(values) and "/" in (text := join_strings(values)):  # The first test is only faster.
                self.follow_references(component.path, scan_document(text), is_script=False)

    def visit_pending_paths(self) -> None:
        """A visit adds less once the whole root is needed, so the order must not be that of a set."""
        while self.pending:
            paths, self.pending = sorted(self.pending), []
            for path in paths:
                self.visit_path(path)

    def add_traversed_directories(self) -> None:
        """An install has no empty directory, so one that has no needed file is kept whole."""
        while self.traversed_directories:
            populated = {each for path in self.needed & self.tree.files for each in list_ancestors(path)}
            self.add_paths(*self.traversed_directories - populated)
            self.traversed_directories.clear()
            self.visit_pending_paths()

    def can_add_paths(self, path: str) -> bool:
        """Whether the file at `path` is worth a scan. A search for a few keywords is many times faster."""
        if self.index.is_skill_path(path) and self.index.is_script(path):
            return True  # Its slice is faster still.
        if "" in self.needed:
            return self.index.mentions_development_file(path)
        is_installed = (self.loads_root and not self.index.is_script(path)) or path not in self.needed
        if is_installed and self.index.is_component_path(path):
            return self.index.mentions_root_file(path)
        return True

    def add_paths(self, *paths: str) -> None:
        for path in paths:
            if path not in self.needed and (not self.has_allow_list or path in self.tree.files or self.is_loaded(path)):
                self.needed.add(path)
                self.pending.append(path)

    def visit_path(self, path: str) -> None:
        if self.index.is_skill_path(path):
            self.add_paths(get_skill_prefix(path))
        if path not in self.tree.files:
            self.add_paths(*self.tree.list_runtime_children(path))
        elif "node_modules/" not in path and not self.index.is_instructions(path):
            if (is_script := self.index.is_script(path)) and "" not in self.needed:
                self.add_runtime_files(path)
            elif manifest := conventions.MODULE_MANIFESTS.get(posixpath.splitext(path)[1]):
                self.add_paths(*(each for each in list_ancestors(path) if each + manifest in self.tree.files))
            # A document that is kept only with the whole root, such as the README, does not add what it links to.
            is_component = self.index.is_component_path(path)
            is_incidental = path.endswith(conventions.DOCUMENT_SUFFIXES) and not is_component
            if self.loads_root and is_component and path.endswith(".md") and not (is_script or "" in self.needed):
                self.follow_references(path, self.index.scan_root_references(path), is_script=False)
            elif not (is_incidental and "" in self.needed) and self.can_add_paths(path):
                self.follow_references(path, self.index.scan_file(path), is_script=is_script)

    def follow_installed_file(self, path: str) -> None:
        """Follow a file that is installed outside the root. It finds the skills' files where they are installed."""
        ancestors, is_script = list_ancestors(path), self.index.is_script(path)
        for reference in filter(self.tree.may_resolve, self.index.scan_file(path).references):
            # `${CLAUDE_SKILL_DIR}` in a body is translated to the skill's directory in the root.
            if reference.base is Base.ROOT or (reference.base is Base.SCRIPT_DIRECTORY and path in self.components):
                self.add_targets(reference, ancestors, is_script=is_script)
            elif not is_script:
                for target in self.tree.resolve_reference(reference, ancestors, is_script=False):
                    is_component = target in self.components and reference.base in UNANCHORED_BASES
                    if not (is_component or target == "skills/" or self.index.is_skill_path(target)):
                        self.add_paths(target)

    def follow_references(self, path: str, scan: TextReferences, *, is_script: bool) -> None:
        ancestors = list_ancestors(path)
        filenames = [Reference(Base.UNKNOWN, name) for name in scan.names & self.tree.names]
        for reference in (*filter(self.tree.may_resolve, scan.references), *filenames):
            self.add_targets(reference, ancestors, is_script=is_script)
        for name, reference in scan.aliases.items():
            self.aliases[name] += self.tree.resolve_reference(reference, ancestors, is_script=True)
        self.free_variables |= scan.free_variables
        for name in (*scan.aliases, *scan.free_variables):
            if name in self.free_variables:
                self.add_paths(*self.aliases.pop(name, ()))

    def add_targets(self, reference: Reference, ancestors: list[str], *, is_script: bool) -> None:
        self.uses_root |= reference.base is Base.ROOT
        self.traversed_directories.update(self.tree.list_traversed_directories(reference, ancestors[0]))
        for target in self.tree.resolve_reference(reference, ancestors, is_script=is_script):
            if reference.base not in UNANCHORED_BASES:
                self.anchored.add(target)
            if is_script or reference.base is Base.ROOT:
                self.opened.add(target)
            elif reference.base in UNANCHORED_BASES and not self.loads_root and self.index.is_component_path(target):
                continue  # A document that mentions a component means the installed one.
            self.add_paths(target)

    def add_runtime_files(self, path: str) -> None:
        file = self.plugin.files[path]
        if not (text := get_text(file)) and file.size:
            self.add_paths("")  # A program that cannot be scanned may open anything.
        stem = posixpath.splitext(path)[0]
        self.add_paths(*self.tree.files.intersection(stem + suffix for suffix in conventions.WINDOWS_SUFFIXES))
        filenames = conventions.list_runtime_filenames(path, text)
        for directory in list_ancestors(path):
            self.add_paths(*self.index.list_existing(directory, filenames))
