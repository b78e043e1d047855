"""Expands the `@file` imports of an instruction file, since most clients have none."""

import os
import posixpath
import re
from collections.abc import Collection, Mapping

from portkit.content import File
from portkit.findings import Location
from portkit.formats.syntax import MAX_DEPTH, create_depth_error
from portkit.read.directory import SourceDirectory, decode_source_text, normalize_manifest_path
from portkit.read.scan import scan_directory

_CODE_OR_IMPORT = re.compile(
    r"^[ \t]*+```(?s:.*?)(?:^[ \t]*+```|\Z)|`[^`\n]*+`"
    r"|^@(?P<line>\S++)[ \t]*+$|(?<!\S)@(?P<inline>[\w.][^\s`]*?)(?=[.,;:)]*+(?!\S))",
    re.MULTILINE,
)


class ImportExpander:
    """Expands one file. With a plugin's `source_files`, only a line that names a Markdown file among them is an import.

    Otherwise `directory` is a project, and any text file in it that may be published can be imported. An import of
    one of `omitted_paths` is removed. `imported_paths` collects the files that were read, `private_paths` the rest.
    """

    def __init__(
        self,
        directory: SourceDirectory,
        source_files: Mapping[str, File] | None = None,
        omitted_paths: Collection[str] = (),
    ) -> None:
        self.imported_paths: list[str] = []
        self.private_paths: list[str] = []
        self._directory = directory
        self._source_files = source_files
        self._omitted_paths = omitted_paths
        self._visited_paths: set[str] = set()

    def expand_text(self, path: str, text: str, depth: int = 0) -> str:
        """An import on a line of its own is replaced. One in a sentence becomes a path, and its file is appended."""
        if depth > MAX_DEPTH:
            raise create_depth_error(Location(self._directory.get_display_path(path)))
        self._visited_paths.add(path)
        appended_texts = []

        def expand_import(match: re.Match[str]) -> str:
            reference = match["line"] or match["inline"]
            is_supported = self._source_files is None or (match["line"] or "").endswith(".md")
            if not (reference and is_supported):
                return match[0]
            imported_path = posixpath.normpath(posixpath.join(posixpath.dirname(path), reference))
            if (imported_text := self._read_import(imported_path, depth)) is None:
                return match[0]
            if match["line"]:
                return imported_text
            appended_texts.append(imported_text)
            return imported_path

        text = _CODE_OR_IMPORT.sub(expand_import, text) if "@" in text else text
        return text + "".join(f"\n{each}\n" for each in appended_texts if each)

    def _read_import(self, path: str, depth: int) -> str | None:
        if path in self._omitted_paths:
            return ""
        if path in self._visited_paths:
            return "" if self._source_files is None else None
        file = self._read_project_file(path) if self._source_files is None else self._source_files.get(path)
        if file is None:
            return None
        self.imported_paths.append(path)
        text = decode_source_text(file.data, self._directory.get_display_path(path))
        if path.endswith((".md", ".mdc", ".txt")):
            return self.expand_text(path, text, depth + 1).rstrip("\n")
        self._visited_paths.add(path)
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        return f"`{path}`:\n\n{fence}\n{text.rstrip('\n')}\n{fence}"

    def _read_project_file(self, path: str) -> File | None:
        file = read_public_file(self._directory, path)
        if not (file or posixpath.isabs(path)) and os.path.isfile(self._directory.get_display_path(path)):
            self.private_paths.append(path)
        return file if file and b"\0" not in file.data else None


def read_public_file(directory: SourceDirectory, path: str) -> File | None:
    """Return None if the file at `path` is missing, outside `directory`, ignored by git, personal or secret."""
    if not (normalize_manifest_path(path) and os.path.isfile(display_path := directory.get_display_path(path))):
        return None
    real_path = os.path.realpath(display_path)
    if not directory.contains_path(real_path) or directory.gitignore.is_ignored(real_path, is_directory=False):
        return None
    return scan_directory(directory, only=[path]).get(path)
