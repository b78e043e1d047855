"""Reads one file of a plugin: into memory if a later stage inspects it, and otherwise as a reference."""

import os
import re
from codecs import BOM_UTF8

from portkit.content import MAX_INLINE_BYTES, File, create_reference
from portkit.read.directory import MAX_TEXT_BYTES, check_file_size, create_read_error, is_executable, load_file

_SHELL_SUFFIXES = (".sh", ".bash", ".zsh", ".ksh")
_SCRIPT_SUFFIXES = (*_SHELL_SUFFIXES, ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".rb", ".ps1")
_DOCUMENT_SUFFIXES = (".md", ".mdc", ".j2", ".toml", ".yaml", ".yml", ".jsonc", ".gitignore", ".gitattributes")
# Most large JSON files are data, so only manifests and configs count.
_JSON_CONFIG_NAME = (
    r"(?:package|plugin|marketplace|extension|hooks|mcp|lsp|settings|config|opencode)[\w.-]{0,20}\.json$"
)
_SHEBANGS = (b"#!", BOM_UTF8 + b"#!")
_HEADER_BYTES = 4096


def read_plugin_file(path: str, status: os.stat_result | None = None) -> File:
    """Raises `FatalError` if the file at `path` is unreadable or exceeds the size limit."""
    try:
        status = status or os.stat(path)
        if status.st_size > MAX_INLINE_BYTES and (reference := _create_reference_file(path, status)):
            return reference
    except OSError as error:
        raise create_read_error(path, error) from None
    file = load_file(path, status)
    if _needs_normalization(path, file.data) and b"\0" not in file.data:
        data = file.data.removeprefix(BOM_UTF8).replace(b"\r\n" if b"\n" in file.data else b"\r", b"\n")
        return File(data, is_executable(status, data))
    return file


def _create_reference_file(path: str, status: os.stat_result) -> File | None:
    """Return None if the content is needed in memory."""
    is_within_text_limit = status.st_size <= MAX_TEXT_BYTES
    if is_within_text_limit and _has_source_text_name(path):
        return None
    check_file_size(path, status)
    with open(path, "rb", buffering=0) as stream:
        header = stream.read(_HEADER_BYTES)
    if (is_within_text_limit and is_script(path, header)) or _needs_normalization(path, header):
        return None
    return File(create_reference(path), is_executable(status, header))


def is_script(path: str, header: bytes) -> bool:
    """`header` is the start of the file's content."""
    return header.startswith(_SHEBANGS) or path.endswith(_SCRIPT_SUFFIXES)


def _has_source_text_name(path: str) -> bool:
    return path.endswith(_SCRIPT_SUFFIXES + _DOCUMENT_SUFFIXES) or bool(re.search(_JSON_CONFIG_NAME, path))


def _needs_normalization(path: str, header: bytes) -> bool:
    """Whether this is a script with a byte order mark, CRLF or CR, which neither a shell nor a `#!` line accepts."""
    if not (header.startswith(_SHEBANGS) or path.endswith(_SHELL_SUFFIXES)):
        return False
    first_line = header[:_HEADER_BYTES].partition(b"\n")[0]
    return first_line.startswith(BOM_UTF8) or b"\r" in first_line
