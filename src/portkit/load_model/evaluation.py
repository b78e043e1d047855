"""Evaluate a client's load model over a set of files."""

import posixpath
from collections import deque
from collections.abc import Iterator, Sequence
from copy import replace
from functools import cache, partial
from itertools import product
from typing import Any

from msgspec import Struct

from portkit.adapters import load_adapter
from portkit.load_model.declarations import Category, LoadModel, Scope, Search, Source, get_load_model
from portkit.load_model.extraction import (
    Fragment,
    derive_name,
    extract_entries,
    find_values,
    list_imports,
    split_instructions,
)
from portkit.load_model.files import FileSet, Origin, get_value
from portkit.load_model.items import Item, Session, Status
from portkit.load_model.resolution import apply_size_limits, resolve_duplicates

_MAX_IMPORT_DEPTH = 5


class NativePlugin(Struct, frozen=True):
    """A plugin in one of the client's own plugin directories. `status` is whether the session loads it."""

    name: str
    directory: str
    status: Status = Status.LOADED


class _Match(Struct, frozen=True):
    """A file at `path` that matches `pattern` in `directory`."""

    path: str
    directory: str
    pattern: str
    status: Status = Status.LOADED
    cause: str = ""


def predict_items(files: FileSet, client: str, session: Session = Session()) -> list[Item]:  # noqa: B008
    """Return everything that `client` finds in `files`, each with whether it loads in `session`, and if not, why."""
    return [item for category in Category for item in predict_category(files, client, category, session)]


def predict_category(files: FileSet, client: str, category: Category, session: Session) -> Sequence[Item]:
    session = _simplify_session(client, category, session)
    evaluator = _Evaluator(files, get_load_model(client), session)
    return files.get_cached((client, category, session), lambda: evaluator.predict_category(category))


def list_native_plugins(files: FileSet, client: str, session: Session = Session()) -> Sequence[NativePlugin]:  # noqa: B008
    evaluator = _Evaluator(files, get_load_model(client), session)
    return files.get_cached((client, "plugins", session), lambda: list(evaluator.find_plugins()))


def split_user_path(files: FileSet, client: str, template: str) -> tuple[str, str]:
    """Return the absolute directory that `template` starts with, or "" if it is relative, and the remaining path."""
    placeholder, _, remainder = template.partition("/")
    match placeholder:
        case "":
            return "/", remainder
        case "{home}" | "~":
            return files.reader.home, remainder
        case "{client}":
            return files.reader.get_config_directory(client), remainder
        case "{config}":
            directory = files.reader.get_config_directory(client)
            is_default = directory == posixpath.join(files.reader.home, load_adapter(client).config_directory)
            return files.reader.home if is_default else directory, remainder
    return "", template


@cache
def _simplify_session(client: str, category: Category, session: Session) -> Session:
    """Reset the fields that have no effect on `category`, so that equivalent sessions share one result."""
    model = get_load_model(client)
    section = model.sections[category]
    rival_sources = model.sections[section.shadowed_by].sources if section.shadowed_by else ()
    sources = (*section.sources, *rival_sources, *model.settings, *model.plugins)
    requirements = {requirement for source in sources for requirement in source.requires}
    is_interactive = session.is_interactive and not session.is_trusted and "interactive-trust" in requirements
    is_trusted = session.is_trusted or not (is_interactive or "trust" in requirements)
    return Session(session.directory, is_trusted, session.is_approved or "approval" not in requirements, is_interactive)


def _merge_sources(items_by_source: Sequence[Sequence[Item]]) -> list[Item]:
    """If several sources name one file, keep the first that loads it, or else the first."""
    ranks: dict[str, tuple[bool, int]] = {}
    for index, items in enumerate(items_by_source):
        for item in items:
            rank = (not item.is_loaded, index)
            ranks[item.path] = min(rank, ranks.get(item.path, rank))
    return [item for index, items in enumerate(items_by_source) for item in items if ranks[item.path][1] == index]


class _Evaluator(Struct, frozen=True):
    files: FileSet
    model: LoadModel
    session: Session

    def predict_category(self, category: Category) -> list[Item]:
        section = self.model.sections[category]
        items = _merge_sources([list(self._find_items(category, source)) for source in section.sources])
        if not items:
            return items
        for keys, disabling_value in section.disabled_by:
            for path, value in self._read_settings(keys)[:1]:
                if value == disabling_value:
                    items = [item.exclude(Status.DISABLED, path, ".".join(keys)) for item in items]
        causes = dict.fromkeys(self.model.get_builtin_names(category), "")
        if section.shadowed_by:
            rivals = predict_category(self.files, self.model.client, section.shadowed_by, self.session)
            causes = {item.name: item.path for item in rivals if item.is_loaded} | causes
        items = [item.exclude(Status.SHADOWED, causes[item.name]) if item.name in causes else item for item in items]
        items = resolve_duplicates(items, section, self.files)
        return list(apply_size_limits(items, section)) if section.max_file_bytes or section.max_project_bytes else items

    def find_plugins(self) -> Iterator[NativePlugin]:
        """Of several directories of one plugin, which are its cached versions, the last is taken as current."""
        for source in self.model.plugins:
            for plugin in {plugin.name: plugin for plugin in self._find_plugin_directories(source)}.values():
                keys = [key.replace("{name}", plugin.name) for key in source.enabled_by]
                if not keys or any(value is True for _, value in self._read_settings(keys)[:1]):
                    yield plugin

    def _find_plugin_directories(self, source: Source) -> Iterator[NativePlugin]:
        (template,) = source.paths
        name_index = template.split("/").index("{name}") - template.count("/") - 1
        listed_directories = self._get_listed_patterns(source, "") if source.listed_by else [""]
        for listed_directory, manifest in product(listed_directories, source.manifests):
            pattern = f"{template.replace('{name}', '*').replace('{listed}', listed_directory)}/{manifest}"
            for match in self._find_files(replace(source, paths=(pattern,), listed_by=())):
                directory = match.path.removesuffix(f"/{manifest}")
                yield NativePlugin(directory.split("/")[name_index], directory, match.status)

    def _find_items(self, category: Category, source: Source) -> Iterator[Item]:
        if source.scope is not Scope.PLUGIN:
            for match in self._find_files(source):
                yield from self._read_items(category, source, match)
            return
        name_format = self.model.sections[category].plugin_name
        for plugin in list_native_plugins(self.files, self.model.client, self.session):
            for match in self._find_files(source, plugin.directory):
                for item in self._read_items(category, source, match):
                    yield replace(
                        item,
                        name=name_format.format(plugin=plugin.name, name=item.name),
                        origin=item.origin if item.origin.plugin else Origin(plugin.name),
                        native_plugin=plugin.directory,
                        status=item.status if plugin.status is Status.LOADED else plugin.status,
                    )

    def _read_items(self, category: Category, source: Source, first_match: _Match) -> Iterator[Item]:
        scope = source.scope
        for match in [first_match] if source.imports == "none" else self._follow_imports(first_match, source.imports):
            fragments = self.files.get_cached(
                (self.model.client, category, source.table, match.path),
                partial(self._split_file, category, source, match),
            )
            for name, value, selector in fragments:
                block_plugin = selector if isinstance(selector, str) else ""
                origin = self.files.get_origin(match.path, selector) or Origin(block_plugin)
                if not origin.clients or self.model.client in origin.clients:
                    yield Item(
                        category, name, match.path, scope, value, origin, selector, "", match.status, match.cause
                    )

    def _follow_imports(self, first_match: _Match, imports: str) -> Iterator[_Match]:
        """Yield `first_match` and each file that it imports, directly or not, once."""
        queue, visited = deque([(first_match, 0)]), {first_match.path}
        while queue:
            match, depth = queue.popleft()
            yield match
            if depth == _MAX_IMPORT_DEPTH or match.status is not Status.LOADED:
                continue
            for path in list_imports(match.path, self.files.read_text(match.path) or ""):
                if path not in visited and not path.startswith("../") and self.files.has_file(path):
                    visited.add(path)
                    is_above_start = not path.startswith(("/", posixpath.join(self.session.directory, "")))
                    status = Status.NEEDS_ROOT if imports == "below-start" and is_above_start else Status.LOADED
                    queue.append((replace(match, path=path, status=status), depth + 1))

    def _split_file(self, category: Category, source: Source, match: _Match) -> list[Fragment]:
        if source.table:
            return list(extract_entries(self.files.read_document(match.path), source.table, category))
        text = self.files.read_text(match.path) or ""
        if category is Category.INSTRUCTIONS:
            return list(split_instructions(match.path, text))
        name = derive_name(self.files, match.path, match.pattern, match.directory, self.model.sections[category])
        return [Fragment(name, text)]

    def _find_files(self, source: Source, plugin_directory: str = "") -> Iterator[_Match]:
        listed_patterns = self._get_listed_patterns(source, plugin_directory) if source.listed_by else []
        directories = list(self._list_directories(source))
        preferred_paths = (
            posixpath.join(directory, path) for directory, _ in directories for path in source.unless_exists
        )
        preferred_path = next(filter(self.files.has_file, preferred_paths), "")
        for start_directory, status in directories:
            shadowing_path = preferred_path
            for template in listed_patterns or source.paths:
                directory, pattern = self._expand_template(template, start_directory, plugin_directory)
                paths = self.files.find_files(directory, pattern, skips_hidden=source.skips_hidden)
                for path in paths:
                    if shadowing_path and status is Status.LOADED:
                        yield _Match(path, directory, pattern, Status.SHADOWED, shadowing_path)
                    else:
                        yield _Match(path, directory, pattern, status)
                if paths and not listed_patterns:
                    shadowing_path = shadowing_path or paths[0]

    def _list_directories(self, source: Source) -> Iterator[tuple[str, Status]]:
        status = Status.LOADED
        needs_trust = "trust" in source.requires or (
            "interactive-trust" in source.requires and self.session.is_interactive
        )
        if needs_trust and not self.session.is_trusted:
            status = Status.NEEDS_TRUST
        elif "approval" in source.requires and not self.session.is_approved:
            status = Status.NEEDS_APPROVAL
        if source.search is Search.ROOT or not self.session.directory:
            yield "", status
        elif source.search is Search.START:
            yield from (("", Status.NEEDS_ROOT), (self.session.directory, status))
        else:
            segments = self.session.directory.split("/")
            counts = sorted(range(len(segments) + 1), reverse=source.search is Search.ANCESTORS)
            yield from (("/".join(segments[:count]), status) for count in counts)

    def _expand_template(self, template: str, start_directory: str, plugin_directory: str) -> tuple[str, str]:
        """Return a directory, which may contain any character, and a glob relative to it."""
        if template.startswith("{plugin}/"):
            return plugin_directory, template.removeprefix("{plugin}/")
        directory, pattern = split_user_path(self.files, self.model.client, template)
        return directory or start_directory, pattern

    def _get_listed_patterns(self, source: Source, plugin_directory: str) -> list[str]:
        """A file in the project may list only paths in the project, so that nothing outside it is read."""
        if source.listed_in:
            path = posixpath.join(*self._expand_template(source.listed_in, "", plugin_directory))
            settings, prefix = [(path, get_value(self.files.read_document(path), source.listed_by))], "{plugin}/"
        else:
            settings, prefix = self._read_settings(source.listed_by), ""
        patterns = (
            (path, posixpath.normpath(pattern))
            for path, value in settings
            for pattern in (value if isinstance(value, list) else [value])
            if isinstance(pattern, str)
        )
        return [
            prefix + pattern
            for path, pattern in patterns
            if posixpath.isabs(path) or not pattern.startswith(("/", "~", "{"))
        ]

    def _read_settings(self, keys: Sequence[str]) -> list[tuple[str, Any]]:
        """Return the path and the value for each config file that sets `keys`, in order of precedence."""
        return [
            (match.path, value)
            for source in self.model.settings
            for match in self._find_files(source)
            if match.status is Status.LOADED
            for _, value in find_values(self.files.read_document(match.path), keys)
        ]
