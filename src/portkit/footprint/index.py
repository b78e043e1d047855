"""A plugin's paths and the references in its files. Each file is scanned at most once, when it is first reached."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from copy import replace
from functools import cached_property, lru_cache

from portkit.content import File
from portkit.footprint import conventions
from portkit.footprint.references import (
    UNANCHORED_BASES,
    Base,
    Reference,
    TextReferences,
    list_configured_directories,
    scan_document,
)
from portkit.footprint.tree import PathTree, get_keyword, get_skill_prefix, list_ancestors
from portkit.formats.text import decode_text
from portkit.keywords import KeywordSet
from portkit.model import Kind, Plugin
from portkit.model.paths import BUNDLE_README, PACKAGE_JSON
from portkit.model.values import join_strings
lazy from portkit.footprint.scripts import scan_script
lazy from portkit.footprint.slicing import extract_location_statements

_ANCHOR_KEYWORDS = ("PLUGIN_ROOT", "dirname", "__file__", "ScriptRoot")
_PACKAGE_ENTRY_KEYS = ("main", "exports", "imports", "bin", "workspaces", "dependencies")


class PluginIndex:
    """`components` are by their paths."""

    def __init__(self, plugin: Plugin) -> None:
        self.plugin = plugin
        self.components = {component.path: component for component in plugin.components}
        self.skill_directories = {f"skills/{skill.name}/" for skill in plugin.get_components(Kind.SKILL)}
        self.tree = PathTree([*plugin.files, *self.components], self.skill_directories, plugin.foreign_directories)
        self._scans: dict[str, TextReferences] = {}

    @cached_property
    def _root_keywords(self) -> KeywordSet:
        """A component or a skill's file that refers to another file in the root contains one of these."""
        directories = {"", "skills/", *(each for path in self.components for each in list_ancestors(path))}
        component_paths = {
            *self.components,
            *self.skill_directories,
            *(each for each in directories if each.count("/") == 1),
        }
        children = (
            path
            for directory in directories - self.skill_directories
            for path in self.tree.children.get(directory, ())
            if path not in component_paths and not conventions.DEVELOPMENT_PATH.match(path)
        )
        return KeywordSet(["./", "PLUGIN_ROOT", "SKILL_DIR", "extensionPath", ".portkit/", *map(get_keyword, children)])

    @cached_property
    def _development_keywords(self) -> tuple[KeywordSet, KeywordSet]:
        """A file that refers to one that is not kept with the whole root has a keyword of each set.

        Only a path from the root or from the file's own directory counts for such a file.
        """
        keywords: set[str] = set()
        directories = [""]
        for directory in directories:
            kept = self.tree.list_runtime_children(directory)
            keywords.update(map(get_keyword, set(self.tree.children[directory]).difference(kept)))
            directories += (path for path in kept if path.endswith("/"))
        return KeywordSet([*_ANCHOR_KEYWORDS, *(f"/{each}" for each in keywords)]), KeywordSet(keywords)

    @cached_property
    def readme_paths(self) -> frozenset[str]:
        """The README, and a PLUGIN.md that replaces the generated one."""
        names = (path for path in self.tree.children[""] if path in self.tree.files)
        return frozenset(name for name in names if name.lower().startswith("readme") or name == BUNDLE_README)

    def mentions_root_file(self, path: str) -> bool:
        return self._root_keywords.occurs_in(self._get_content(path))

    def scan_root_references(self, path: str) -> TextReferences:
        """Like `scan_file` for a component's Markdown, but may omit the references to components and skills' files."""
        words = self._root_keywords.select_words(self._get_content(path))
        return scan_document(words) if words else TextReferences(())

    def mentions_development_file(self, path: str) -> bool:
        content = self._get_content(path)
        return all(keywords.occurs_in(content) for keywords in self._development_keywords)

    def _get_content(self, path: str) -> str | bytes:
        return self.components[path].body if path in self.components else _get_text_bytes(self.plugin.files[path])

    def scan_file(self, path: str) -> TextReferences:
        if path not in self._scans:
            self._scans[path] = (
                scan_document(self.components[path].body) if path in self.components else self._scan_support_file(path)
            )
        return self._scans[path]

    def _scan_support_file(self, path: str) -> TextReferences:
        filename = path.rpartition("/")[2]
        text = "" if re.search(r"[.-]lock(?:\.json|\.yaml)?$", filename) else get_text(self.plugin.files[path])
        if filename == PACKAGE_JSON:
            with suppress(ValueError, TypeError, RecursionError):
                package = dict(json.loads(text))
                text = join_strings([package.get(key) for key in _PACKAGE_ENTRY_KEYS])
                if path != PACKAGE_JSON:  # To run the root's scripts, a command names the root, which keeps all of it.
                    text += "\n" + join_strings(package.get("scripts"))
        if self.is_skill_path(path) and self.is_script(path):
            return _scan_skill_script(text)
        is_script = self.is_script(path) or filename in (PACKAGE_JSON, *conventions.TYPESCRIPT_CONFIGS)
        scan = scan_script(text) if is_script else scan_document(text)
        if conventions.CONFIG_PATH.fullmatch(filename):
            directory = path.removesuffix(filename)
            names = (name for name in list_configured_directories(text) if self.tree.find_directory(directory, name))
            references = (Reference(Base.SCRIPT_DIRECTORY, name) for name in names)
            return replace(scan, references=[*scan.references, *references])
        return scan

    def get_recipes(self, words: Collection[str]) -> str:
        """Return the root's Makefile and package scripts that a command with `words` may run."""
        files, recipes = self.plugin.files, []
        if "make" in words and "Makefile" in files:
            recipes.append(get_text(files["Makefile"]))
        if PACKAGE_JSON in files and any(runner in words for runner in ("npm", "pnpm", "yarn", "bun")):
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                scripts = dict(json.loads(get_text(files[PACKAGE_JSON]))["scripts"])
                recipes += (script for name, script in scripts.items() if re.split(r"\W", name)[0] in words)
        return join_strings(recipes)

    def list_existing(self, directory: str, names: tuple[str, ...]) -> list[str]:
        paths = (directory + name + suffix for name in names for suffix in ("", "/"))
        return [path for path in paths if path in self.tree.files or path in self.tree.children]

    def list_licenses(self, directory: str) -> Iterator[str]:
        for path in self.tree.children[directory]:
            if conventions.LICENSE_NAME.fullmatch(path[len(directory) :].removesuffix("/")):
                yield from self.tree.files.intersection([path, *self.tree.children.get(path, ())])

    def is_script(self, path: str) -> bool:
        return path in self.plugin.files and conventions.is_script(path, self.plugin.files[path])

    def is_skill_path(self, path: str) -> bool:
        return get_skill_prefix(path) in self.skill_directories

    def is_component_path(self, path: str) -> bool:
        return path in self.components or self.is_skill_path(path)

    def is_instructions(self, path: str) -> bool:
        """Whether `path` has instructions for the plugin's contributors, as opposed to a skill's file or a template."""
        return (
            path.endswith(".md")
            and bool(conventions.INSTRUCTIONS_PATH.fullmatch(path))
            and not (self.is_component_path(path) or conventions.TEMPLATE_PATH.match(path))
        )


@lru_cache(maxsize=64)  # Skills are self-contained, so several often have a copy of one script.
def _scan_skill_script(text: str) -> TextReferences:
    if not (statements := extract_location_statements(text)):
        return TextReferences(())
    scan = scan_script(statements)
    # Another script may source this one, and use its variables.
    references = (*scan.references, *scan.aliases.values())
    return TextReferences([reference for reference in references if reference.base not in UNANCHORED_BASES])


def get_text(file: File) -> str:
    """Return an empty string for a binary file, and for one that stays on disk."""
    return decode_text(_get_text_bytes(file), errors="replace")


def _get_text_bytes(file: File) -> bytes:
    return file.content if isinstance(file.content, bytes) and b"\0" not in file.content[:1024] else b""
