"""A virtual set of files: those that exist, read on demand, with planned additions and removals applied.

A path is POSIX and normalized: relative to the project's root for a file in the project, and otherwise absolute.
"""

import json
import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from fnmatch import fnmatchcase
from typing import Any, Protocol
lazy import tomllib

from msgspec import Struct

from portkit.content import File
from portkit.findings import FatalError
from portkit.formats.edit_block import BlockDocument
from portkit.formats.edit_document import compute_fingerprint
from portkit.formats.text import decode_text
lazy from portkit.formats import jsonc

type Document = dict[str, Any]

_UNSEARCHED_DIRECTORIES = frozenset({".git", "node_modules"})


class FileReader(Protocol):
    """The existing files. `list_directory` and `read_text` are called only with results of `resolve_path`."""

    @property
    def home(self) -> str: ...
    def get_config_directory(self, client: str) -> str: ...
    def resolve_path(self, path: str) -> str: ...
    def list_directory(self, path: str, /) -> Iterable[str]: ...
    def read_text(self, path: str, /) -> str | None: ...


class EmptyReader(Struct, frozen=True):
    """An empty project and an empty home directory."""

    home: str = "/home"
    config_directories: Mapping[str, str] = frozendict()

    def get_config_directory(self, client: str) -> str:
        return self.config_directories.get(client, f"{self.home}/.{client}")

    def resolve_path(self, path: str) -> str:
        return path

    def list_directory(self, _path: str, /) -> Iterable[str]:
        return ()

    def read_text(self, _path: str, /) -> str | None:
        return None


class Origin(Struct, frozen=True):
    """The plugin that a resource belongs to, and the ids of the components that it delivers, such as `skills/pdf`.

    `clients`, if not empty, are the only clients in which the resource has an effect, although others may read it.
    """

    plugin: str = ""
    components: frozenset[str] = frozenset()
    clients: frozenset[str] = frozenset()


class PlannedFile(Struct, frozen=True):
    path: str
    content: File | str
    origin: Origin = Origin()


class PlannedBlock(Struct, frozen=True):
    """The block of `origin.plugin` in a Markdown file."""

    path: str
    text: str
    origin: Origin


class PlannedEntry(Struct, frozen=True):
    """The value at `keys` in a config file or, with `append`, one item of the list at `keys`."""

    path: str
    keys: tuple[str, ...]
    value: Any
    append: bool = False
    origin: Origin = Origin()


type Resource = PlannedFile | PlannedBlock | PlannedEntry


def get_entry_selector(keys: Sequence[str], value: Any, *, is_list_item: bool) -> Hashable:
    """Return what identifies an entry in its file."""
    return (tuple(keys), compute_fingerprint(value)) if is_list_item else tuple(keys)


def get_value(data: Any, keys: Iterable[str]) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


class FileSet:
    """Immutable: each edit returns a new set, which shares the reader and the parsed config files."""

    def __init__(self, reader: FileReader = EmptyReader()) -> None:  # noqa: B008
        self.reader = reader
        self._contents: dict[str, File | str | None] = {}
        self._documents: dict[str, Document] = {}
        self._children: dict[str, frozenset[str]] = {}
        self._origins: dict[tuple[str, Hashable], Origin] = {}
        self._parsed_documents: dict[tuple[str, str], Document] = {}
        self._results: dict[Hashable, Any] = {}

    def add_resources(self, resources: Iterable[Resource]) -> FileSet:
        if not (resources := list(resources)):
            return self
        result = self.assign_origins(resources)
        edited_documents: dict[str, Document] = {}
        blocks: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for resource in resources:
            path = self.reader.resolve_path(resource.path)
            result._register_path(path)
            match resource:
                case PlannedFile():
                    result._contents[path] = resource.content
                    result._documents.pop(path, None)
                case PlannedBlock():
                    blocks[path][resource.origin.plugin].append(resource.text)
                case PlannedEntry():
                    if path not in edited_documents:
                        edited_documents[path] = deepcopy(result.read_document(path))
                    _insert_entry(edited_documents[path], resource)
        result._documents |= edited_documents
        for path, texts in blocks.items():
            result._replace_blocks(path, {plugin: "\n".join(parts) for plugin, parts in texts.items()})
        return result

    def remove_resources(self, resources: Iterable[Resource]) -> FileSet:
        """A shared file that becomes empty is removed too. The content of a file or a block is not compared."""
        result = self._copy_state()
        for resource in resources:
            path = self.reader.resolve_path(resource.path)
            match resource:
                case PlannedFile():
                    result._contents[path] = None
                    result._documents.pop(path, None)
                case PlannedBlock() if text := result.read_text(path):
                    result._replace_blocks(path, {resource.origin.plugin: None})
                    if text.strip() and not (result.read_text(path) or "").strip():
                        result._contents[path] = None
                case PlannedEntry() if document := result.read_document(path):
                    result._documents[path] = _remove_entry(document, resource.keys, resource)
                    if not result._documents[path]:
                        del result._documents[path]
                        result._contents[path] = None
        return result

    def assign_origins(self, resources: Iterable[Resource]) -> FileSet:
        """Record whose the resources are, without changing any content."""
        result = self._copy_state()
        origins: dict[tuple[str, Hashable], Origin] = {}
        for resource in resources:
            selector: Hashable = None
            if isinstance(resource, PlannedBlock):
                selector = resource.origin.plugin
            elif isinstance(resource, PlannedEntry):
                selector = get_entry_selector(resource.keys, resource.value, is_list_item=resource.append)
            key, origin = (self.reader.resolve_path(resource.path), selector), resource.origin
            if earlier := origins.get(key):
                clients = earlier.clients and origin.clients and earlier.clients | origin.clients
                origin = Origin(origin.plugin, earlier.components | origin.components, clients)
            origins[key] = origin
        result._origins |= origins
        return result

    def get_origin(self, path: str, selector: Hashable = None) -> Origin | None:
        """`selector` is a block's plugin or a result of `get_entry_selector`. It defaults to the whole file."""
        path = self.reader.resolve_path(path)
        return self._origins.get((path, selector)) or self._origins.get((path, None))

    def has_file(self, path: str) -> bool:
        path = self.reader.resolve_path(path)
        if path in self._documents:
            return True
        return (self._contents[path] if path in self._contents else self.reader.read_text(path)) is not None

    def read_text(self, path: str) -> str | None:
        """The text of a config file does not include its planned entries; `read_document` does."""
        path = self.reader.resolve_path(path)
        content = self._contents[path] if path in self._contents else self.reader.read_text(path)
        return decode_text(content.data, errors="replace") if isinstance(content, File) else content

    def read_document(self, path: str) -> Document:
        """Return the data of a JSON or TOML file, which is empty if the file is missing or invalid."""
        path = self.reader.resolve_path(path)
        if path in self._documents:
            return self._documents[path]
        key = (path, self.read_text(path) or "")
        if key not in self._parsed_documents:
            self._parsed_documents[key] = _parse_document(*key)
        return self._parsed_documents[key]

    def find_files(self, directory: str, pattern: str, *, skips_hidden: bool = False) -> Sequence[str]:
        """Return the sorted paths of the files below `directory` that match the glob `pattern`.

        With `skips_hidden`, no name from the first wildcard onward may start with a dot.
        """
        matches = filter(self.has_file, self._match_segments(directory, pattern.split("/"), set()))
        paths = self.get_cached(("files", directory, pattern), lambda: sorted(matches))
        if not skips_hidden:
            return paths
        prefix_length = len(posixpath.join(directory, pattern.partition("*")[0]))
        return [path for path in paths if "/." not in f"/{path[prefix_length:]}"]

    def get_cached[Result](self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Memoize a function of this set."""
        if key not in self._results:
            self._results[key] = compute()
        result: Result = self._results[key]
        return result

    def _match_segments(self, path: str, segments: Sequence[str], visited: set[str]) -> Iterator[str]:
        if not segments:
            yield path
            return
        segment, rest = segments[0], segments[1:]
        real_path = self.reader.resolve_path(path)
        names = {*self.reader.list_directory(real_path), *self._children.get(real_path, ())}
        if segment != "**":
            is_pattern = "*" in segment or "?" in segment
            for name in (name for name in names if fnmatchcase(name, segment)) if is_pattern else names & {segment}:
                yield from self._match_segments(posixpath.join(path, name), rest, visited)
        elif names and real_path not in visited:  # Symlinks can form a cycle.
            visited.add(real_path)
            yield from self._match_segments(path, rest, visited)
            for name in sorted(names - _UNSEARCHED_DIRECTORIES):
                yield from self._match_segments(posixpath.join(path, name), segments, visited)

    def _copy_state(self) -> FileSet:
        result = FileSet(self.reader)
        result._contents, result._documents = dict(self._contents), dict(self._documents)
        result._children, result._origins = dict(self._children), dict(self._origins)
        result._parsed_documents = self._parsed_documents
        return result

    def _register_path(self, path: str) -> None:
        directory, name = posixpath.split(path)
        while name and name not in (names := self._children.get(directory, frozenset())):
            self._children[directory] = names | {name}
            directory, name = posixpath.split(directory)

    def _replace_blocks(self, path: str, texts: Mapping[str, str | None]) -> None:
        with suppress(FatalError):  # The planner reports unpaired markers.
            self._contents[path] = BlockDocument(self.read_text(path) or "", path).replace_blocks(texts)


def _parse_document(path: str, text: str) -> Document:
    with suppress(ValueError, RecursionError):
        data = tomllib.loads(text) if path.endswith(".toml") else json.loads(text or "{}")
        return data if isinstance(data, dict) else {}
    with suppress(FatalError):  # This parser accepts comments, but is many times slower.
        return jsonc.parse_object(text, path).data
    return {}


def _insert_entry(document: Document, entry: PlannedEntry) -> None:
    for key in entry.keys[:-1]:
        if not isinstance(document := document.setdefault(key, {}), dict):
            return  # The planner reports a value of the wrong type.
    if not entry.append:
        document[entry.keys[-1]] = deepcopy(entry.value)
    elif isinstance(items := document.setdefault(entry.keys[-1], []), list) and entry.value not in items:
        items.append(entry.value)


def _remove_entry(data: Any, keys: Sequence[str], entry: PlannedEntry) -> Any:
    """Return a copy of `data` without the entry at `keys`, and without the containers that become empty."""
    if not keys:
        return [item for item in data if item != entry.value] if entry.append and isinstance(data, list) else None
    if not isinstance(data, dict) or keys[0] not in data:
        return data
    if remainder := _remove_entry(data[keys[0]], keys[1:], entry):
        return data | {keys[0]: remainder}
    return {key: value for key, value in data.items() if key != keys[0]}
