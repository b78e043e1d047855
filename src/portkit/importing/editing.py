"""Edits a YAML file of an existing source."""

from codecs import BOM_UTF8
from collections.abc import Callable
from typing import Any

from portkit.content import File
from portkit.importing.writing import edit_yaml
from portkit.read.directory import decode_source_text


def edit_yaml_file(file: File, path: str, edit: Callable[[dict[str, Any]], None]) -> File | None:
    """Return `file` after `edit`, with its line endings, byte order mark and mode, or None as `edit_yaml` does."""
    text = decode_source_text(file.data, path)
    if (new_text := edit_yaml(text, edit)) is None:
        return None
    if new_text == text:
        return file
    newline = "\r\n" if b"\r\n" in file.data else "\n"
    byte_order_mark = BOM_UTF8 * file.data.startswith(BOM_UTF8)
    return File(byte_order_mark + new_text.replace("\n", newline).encode(), file.executable)
