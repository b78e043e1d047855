"""Decide which of the items that a client finds are excluded by a duplicate name or by a size limit."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from portkit.load_model.declarations import Category, Duplicates, Scope, Section
from portkit.load_model.files import FileSet
from portkit.load_model.items import Item, Status


def resolve_duplicates(items: Sequence[Item], section: Section, files: FileSet) -> list[Item]:
    """`items` are in order of precedence."""
    result = list(items)
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index, item in enumerate(items):
        if item.is_loaded:
            groups[_get_duplicate_key(item, section.duplicates, files)].append(index)
    for indexes in groups.values():
        if len(indexes) > 1:
            indexes.sort(reverse=section.duplicates is Duplicates.LAST)
            resolved = _resolve_group([items[index] for index in indexes], section.duplicates, files)
            for index, item in zip(indexes, resolved, strict=True):
                result[index] = item
    return result


def apply_size_limits(items: Sequence[Item], section: Section) -> Iterator[Item]:
    file_sizes: defaultdict[str, int] = defaultdict(int)
    project_size = 0
    for item in items:
        size = len(item.value.encode(errors="replace")) if item.is_loaded else 0
        file_sizes[item.path] += size
        project_size += size if item.scope is Scope.PROJECT else 0
        if 0 < section.max_file_bytes < file_sizes[item.path]:
            yield item.exclude(Status.TRUNCATED, item.path, f"{section.max_file_bytes:,} bytes per file")
        elif item.scope is Scope.PROJECT and 0 < section.max_project_bytes < project_size:
            yield item.exclude(Status.TRUNCATED, item.path, f"{section.max_project_bytes:,} bytes per project")
        else:
            yield item


def _get_duplicate_key(item: Item, duplicates: Duplicates, files: FileSet) -> Hashable:
    match duplicates:
        case Duplicates.ALL if item.category is Category.HOOKS:
            return object()
        case Duplicates.ALL:
            return files.reader.resolve_path(item.path), item.selector, item.name
        case Duplicates.IDENTICAL_ONCE if item.category is Category.HOOKS:
            # A variable in a plugin's command expands to that plugin's directory.
            return item.name, item.value, item.native_plugin if "${" in item.value else ""
        case Duplicates.IDENTICAL_ONCE_PER_PLUGIN:
            return item.name, item.value, item.native_plugin
        case Duplicates.IDENTICAL_ONCE:
            return (files.read_text(item.path) or "").strip(), item.selector
        case Duplicates.FIRST_PER_SCOPE | Duplicates.FIRST_FILE_PER_SCOPE:
            return item.name, item.scope, item.native_plugin
        case _:
            return item.name


def _resolve_group(group: Sequence[Item], duplicates: Duplicates, files: FileSet) -> Iterator[Item]:
    first, *others = group
    if duplicates is Duplicates.NONE:
        real_path = files.reader.resolve_path(first.path)
        rival = next((item for item in others if files.reader.resolve_path(item.path) != real_path), None)
    else:
        rival = next(
            (item for item in others if duplicates is Duplicates.ARBITRARY and item.value != first.value), None
        )
    if rival:
        yield first.exclude(Status.AMBIGUOUS, rival.path)
        yield from (item.exclude(Status.AMBIGUOUS, first.path) for item in others)
        return
    yield first
    for item in others:
        if duplicates is Duplicates.FIRST_FILE_PER_SCOPE and item.path == first.path:
            yield item
            continue
        is_copy = duplicates is Duplicates.IDENTICAL_ONCE or item.value == first.value
        yield item.exclude(Status.MERGED if is_copy else Status.SHADOWED, first.path)
