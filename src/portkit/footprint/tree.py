"""An index of a plugin's paths, which resolves references to files and directories."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cache, cached_property

from portkit.footprint.conventions import (
    DEVELOPMENT_PATH,
    INSTRUCTIONS_PATH,
    JAVASCRIPT_SUFFIXES,
    PROJECT_PATH,
    SCRIPT_SUFFIXES,
    TEMPLATE_PATH,
)
from portkit.footprint.references import PATH_CHARACTERS, UNANCHORED_BASES, Base, Reference

_OMITTED_SUFFIXES = (".json", ".node", ".rb")  # `require` adds these.
_FIRST_WORD = re.compile(f"[{PATH_CHARACTERS}]*")


def list_ancestors(path: str) -> list[str]:
    """Return the directories that contain `path`, innermost first."""
    ancestors, end = [], len(path) - 1
    while end > 0 and (end := path.rfind("/", 1, end)) > 0:
        ancestors.append(path[: end + 1])
    return [*ancestors, ""]


def get_skill_prefix(path: str) -> str:
    """Return the directory of the skill that `path` would belong to, or an empty string."""
    return path[: path.find("/", len("skills/")) + 1] if path.startswith("skills/") else ""


def get_keyword(path: str) -> str:
    """Return the part of the last segment of `path` that every reference to it contains."""
    name = path.removesuffix("/").rpartition("/")[2]
    keyword: str = _FIRST_WORD.findall(name.rpartition(".")[0] if name.endswith(JAVASCRIPT_SUFFIXES) else name)[0]
    return keyword


class PathTree:
    """The path of a directory ends with a slash, and that of the root is empty. `names` has each segment."""

    def __init__(
        self, paths: Iterable[str], skill_directories: Container[str], foreign_directories: Container[str]
    ) -> None:
        self.files = set(paths)
        self.children: defaultdict[str, list[str]] = defaultdict(list, {"": []})
        self._skill_directories, self._foreign_directories = skill_directories, foreign_directories
        self._abbreviations: defaultdict[str, list[str]] = defaultdict(list)
        self.names: set[str] = set()
        self.list_runtime_children = cache(self._list_runtime_children)
        for path in self.files:
            self._add_path(path)

    @cached_property
    def _extension_globs(self) -> set[str]:
        """Has `a/*.x` if there is a file with the extension `.x` at any depth of `a/`."""
        extensions = {(path[: path.rfind("/") + 1], path.rpartition(".")[2]) for path in self.files}
        return {
            f"{each}*.{extension}" for directory, extension in extensions for each in list_ancestors(f"{directory}*")
        }

    def _add_path(self, path: str) -> None:
        directory, separator, name = path.removesuffix("/").rpartition("/")
        directory += separator
        if directory not in self.children:
            self._add_path(directory)
        self.children[directory].append(path)
        # An import omits a module's suffix, and a reference ends at the first space or other unusual character.
        self.names.add(name)
        if (abbreviation := get_keyword(name)) not in (name, ""):
            self._abbreviations[directory + abbreviation].append(path)
            self.names.add(abbreviation)

    def _list_runtime_children(self, directory: str) -> list[str]:
        """Return what a computed path in `directory` may lead to, without what serves only the plugin's authors."""
        if get_skill_prefix(directory) in self._skill_directories or TEMPLATE_PATH.match(directory):
            return self.children[directory]
        is_development = DEVELOPMENT_PATH.match(directory)
        return [
            path
            for path in self.children[directory]
            if (is_development or not DEVELOPMENT_PATH.match(path))
            and not INSTRUCTIONS_PATH.fullmatch(path)
            and not self._is_foreign_skill(path)
        ]

    def _is_foreign_skill(self, path: str) -> bool:
        has_entry = f"{path}SKILL.md" in self.files and path not in self._skill_directories
        return path in self._foreign_directories or (has_entry and not TEMPLATE_PATH.match(path))

    def may_resolve(self, reference: Reference) -> bool:
        """Most words of a text have no base and start with no name in the plugin."""
        return reference.path.partition("/")[0] in self.names or reference.base not in UNANCHORED_BASES

    def resolve_reference(self, reference: Reference, ancestors: list[str], *, is_script: bool) -> Iterator[str]:
        """Yield the files and directories that `reference` may mean, in a file that `ancestors` contain."""
        base, path = reference
        if base in UNANCHORED_BASES:
            yield from self._search_ancestors(path, ancestors, is_script=is_script)
            if base is Base.COMPUTED and is_script and self.may_resolve(reference):
                directories = (f"{_join_path(directory, path)}/" for directory in ancestors)
                yield from (each for each in directories if each in self.children and not DEVELOPMENT_PATH.match(each))
        elif base is Base.LINK:
            matches = self._find_matches(_join_path(ancestors[0], path))
            yield from (match for match in matches if match or is_script)
            if not matches:
                yield from self._search_ancestors(path.lstrip("./"), ancestors, is_script=is_script)
        else:
            path = _join_path("" if base is Base.ROOT else ancestors[0], path)
            # A name that does not exist may be the constant part of a computed one.
            yield from self._find_matches(path) or filter(None, [self._find_existing_ancestor(path)])

    def find_directory(self, base_directory: str, relative_path: str) -> list[str]:
        """Return the directory at `relative_path`, or an empty list if there is none."""
        directory = f"{_join_path(base_directory, relative_path)}/".lstrip("/")
        return [directory] if directory in self.children and not relative_path.startswith("/") else []

    def list_traversed_directories(self, reference: Reference, script_directory: str) -> Iterator[str]:
        """Yield each directory that `reference` leaves with `..`. It has to exist, or the path does not resolve."""
        base, path = reference
        if ".." in path and base in (Base.ROOT, Base.SCRIPT_DIRECTORY):
            for step in re.finditer(r"(?<![^/])\.\.(?![^/])", path):
                directory = _join_path("" if base is Base.ROOT else script_directory, path[: step.start()]) + "/"
                if directory in self.children:
                    yield directory

    def _search_ancestors(self, path: str, ancestors: list[str], *, is_script: bool = False) -> Iterator[str]:
        """Resolve a path without a base, which is more often one in the user's project than one in the plugin."""
        first_segment, separator, _ = path.partition("/")
        if first_segment not in self.names:
            return
        for directory in ancestors:
            candidate = _join_path(directory, path)
            if separator:
                matches = self._find_matches(candidate)
            else:
                matches = [candidate] if candidate in self.files and (is_script or "." in path) else []
            for match in matches:
                is_development = DEVELOPMENT_PATH.match(match) and not (is_script and match.endswith(SCRIPT_SUFFIXES))
                is_ambiguous = is_development or (not separator and INSTRUCTIONS_PATH.fullmatch(match))
                if match and not is_ambiguous and not (PROJECT_PATH.match(match) and not (is_script and "*" in path)):
                    yield match
            if matches and not is_script:
                return

    def _find_matches(self, path: str) -> list[str]:
        if "*" in path:
            directory = path[: path.rfind("/", 0, path.index("*")) + 1]
            extension = posixpath.splitext(path)[1]
            if extension[1:].isalnum() and f"{directory}*{extension}" not in self._extension_globs:
                return []
            return [directory] if directory in self.children else []
        if path in self.files:
            return [path, *self._abbreviations.get(path, ())]
        directory = path and f"{path}/"
        # TypeScript imports `x.ts` as `x.js`.
        abbreviation = path.rpartition(".")[0] if path.endswith(JAVASCRIPT_SUFFIXES) else path
        return [
            *self._abbreviations.get(abbreviation, ()),
            *(path + suffix for suffix in _OMITTED_SUFFIXES if path + suffix in self.files),
            *([directory] if directory in self.children else ()),
        ]

    def _find_existing_ancestor(self, path: str) -> str:
        return next(directory for directory in list_ancestors(path) if directory in self.children)


def _join_path(directory: str, path: str) -> str:
    """A path that leaves the plugin is clamped to its root."""
    return posixpath.normpath(f"/{directory}{path}").lstrip("/")
