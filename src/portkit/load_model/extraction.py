"""Split one file into the items that a client finds in it."""

import posixpath
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from portkit.formats.edit_document import compute_fingerprint
from portkit.load_model.declarations import Category, Section
from portkit.load_model.files import FileSet, get_entry_selector

_BLOCK = re.compile(r"^<!-- portkit:begin (.+) -->[ \t]*\r?$(?s:.*?)^<!-- portkit:end \1 -->", re.MULTILINE)
_HEADER = re.compile(r"---[ \t]*\r?\n(.*?)^---", re.MULTILINE | re.DOTALL)
_DECLARED_NAME = re.compile(r"""^name[ \t]*:[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^#\r\n]*))""", re.MULTILINE)
_CODE_OR_IMPORT = re.compile(r"^```(?s:.*?)^```|`[^`\n]*`|(?<!\S)@([\w.][^\s`]*)", re.MULTILINE)


class Fragment(NamedTuple):
    """`selector` identifies the fragment in its file, as `FileSet.get_origin` expects."""

    name: str
    value: Any
    selector: Hashable = None


def split_instructions(path: str, text: str) -> Iterator[Fragment]:
    """Yield the user's text, if there is any, and then each plugin's block."""
    if (user_text := _BLOCK.sub("", text)) == text or user_text.strip():
        yield Fragment(posixpath.basename(path), user_text)
    for block in _BLOCK.finditer(text):
        yield Fragment(posixpath.basename(path), block[0], block[1])


def list_imports(path: str, text: str) -> list[str]:
    """Return the paths that `text` imports with `@path`, outside code."""
    references = filter(None, _CODE_OR_IMPORT.findall(text)) if "@" in text else ()
    return [posixpath.normpath(posixpath.join(posixpath.dirname(path), reference)) for reference in references]


def extract_entries(document: Any, table: Sequence[str], category: Category) -> Iterator[Fragment]:
    """Yield each server, or each hook handler, in the mappings or lists that match `table`."""
    for keys, items in find_values(document, table):
        for item in (item for item in items if isinstance(item, dict)) if isinstance(items, list) else ():
            selector = get_entry_selector(keys, item, is_list_item=True)
            if category is Category.SERVERS:
                yield Fragment(str(item.get("name")), item, selector)
            else:
                yield Fragment(str(item.get("event") or item.get("type")), compute_fingerprint(item), selector)
    for keys, value in find_values(document, (*filter(None, table), "*")):
        if category is Category.SERVERS and isinstance(value, dict):
            yield Fragment(keys[-1], value, get_entry_selector(keys, value, is_list_item=False))
        elif category is Category.HOOKS and isinstance(value, list):
            for group in (group for group in value if isinstance(group, dict)):
                selector = get_entry_selector(keys, group, is_list_item=True)
                for handler in group["hooks"] if isinstance(group.get("hooks"), list) else [group]:
                    command = handler.get("command", handler) if isinstance(handler, dict) else handler
                    yield Fragment(keys[-1], compute_fingerprint([group.get("matcher"), command]), selector)


def find_values(
    data: Any, patterns: Sequence[str], keys: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield the key path and the value of each member at `patterns`. A pattern that ends in `*` is a prefix."""
    if not patterns:
        yield keys, data
    elif isinstance(data, dict):
        for key, value in data.items():
            if key == patterns[0] or (patterns[0].endswith("*") and key.startswith(patterns[0][:-1])):
                yield from find_values(value, patterns[1:], (*keys, key))


def derive_name(files: FileSet, path: str, pattern: str, directory: str, section: Section) -> str:
    """Return the name of the component in the file at `path`, which matches `pattern` in `directory`."""
    if section.declared_name and (name := _read_declared_name(files, path)):
        return name
    if section.name == "directory":
        return posixpath.basename(posixpath.dirname(path))
    prefix, _, _ = pattern.partition("*")
    relative_path = path.removeprefix(posixpath.join(directory, prefix[: prefix.rfind("/") + 1]))
    stem = relative_path.removesuffix(pattern.rpartition("*")[2] if "*" in pattern else "")
    return stem.replace("/", section.separator) if section.name == "path" else posixpath.basename(stem)


def _read_declared_name(files: FileSet, path: str) -> str:
    """A full YAML parse of every installed skill's frontmatter would dominate the time of an install."""
    if path.endswith(".toml"):
        return str(files.read_document(path).get("name", ""))
    header = _HEADER.match(files.read_text(path) or "")
    name = header and _DECLARED_NAME.search(header[1])
    return (name[1] or name[2] or name[3] or "").strip() if name else ""
