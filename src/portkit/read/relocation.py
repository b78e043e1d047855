"""Rewrites path references when skills move to `skills/NAME/`."""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from portkit.content import File
from portkit.findings import DiagnosticRule, Severity
from portkit.formats import emit
from portkit.model import BaseComponent, Component, Kind, Plugin
from portkit.model.paths import RELATIVE_PATH_PATTERN
from portkit.model.values import map_strings
from portkit.read.file_content import is_script

SKILL_MOVED = DiagnosticRule(
    "skill-moved",
    Severity.NOTE,
    "Most clients load only `skills/NAME/SKILL.md`, so a skill in another directory is moved there, with a copy of its "
    "files. Paths in Markdown, hooks and servers are updated. A script that refers to a parent directory is run from "
    "its original path, and a SKILL.md that a script refers to stays at its original path too.",
)

_ROOTED_ENTRY = r"(\$\{?CLAUDE_PLUGIN_ROOT\}?\"?/)((?:[\w.@-]++/)*SKILL\.md)\b"
_REFERENCE = rf"(\$\{{CLAUDE_SKILL_DIR\}}/|@(?=\.\./))([\w./@-]++)|{RELATIVE_PATH_PATTERN}"


class SkillRelocator:
    """`directories` maps each skill's source directory to its new one. `files` has the source paths.

    Only a SKILL.md leaves its source directory. The other files of the skill are copied.
    """

    def __init__(self, directories: Mapping[str, str], files: Mapping[str, File]) -> None:
        self._new_directories = directories
        self._source_directories = {new: source for source, new in directories.items()}
        self._files = files
        self._source_paths = {
            "/".join(path.split("/")[:end]) for path in files for end in range(1, path.count("/") + 2)
        }

    def update_references(self, plugin: Plugin) -> Plugin:
        files = {path: self._update_file(path, file) for path, file in plugin.files.items()}
        return replace(
            plugin,
            components=tuple(self._update_component(self._update_fields(each)) for each in plugin.components),
            hooks=tuple(map(self._update_fields, plugin.hooks)),
            servers=tuple(map(self._update_fields, plugin.servers)),
            files=files | self._get_entries_used_by_scripts(plugin),
        )

    def _get_entries_used_by_scripts(self, plugin: Plugin) -> dict[str, File]:
        """Scripts are never edited, so a SKILL.md that one refers to must also exist at its source path."""
        skills = {
            _move_path(skill.path, self._source_directories): skill for skill in plugin.get_components(Kind.SKILL)
        }
        moved_skills = {path: skill for path, skill in skills.items() if path not in (skill.path, "SKILL.md")}
        scripts = [file for path, file in plugin.files.items() if _is_script(path, file)]
        chunks = [chunk for script in scripts for chunk in script.read_chunks() if b"SKILL.md" in chunk]
        return {
            path: File(emit.format_markdown(skill.fields.data, skill.body).encode())  # The fields have no secrets left.
            for path, skill in moved_skills.items()
            if any(path.encode() in chunk for chunk in chunks)
        }

    def _update_fields[AnyComponent: BaseComponent](self, component: AnyComponent) -> AnyComponent:
        data = map_strings(component.fields.data, self._update_rooted_entries)
        return replace(component, fields=component.fields.replace_data(data))

    def _update_component(self, component: Component) -> Component:
        """A permission to run a script must have the same path as the body uses."""
        data = dict(component.fields)
        if "allowed-tools" in data:
            data["allowed-tools"] = [self._update_text(rule, component.path) for rule in data["allowed-tools"]]
        body = self._update_text(component.body, component.path)
        return replace(component, fields=component.fields.replace_data(data), body=body)

    def _update_file(self, path: str, file: File) -> File:
        if path.endswith(".md"):
            with suppress(UnicodeDecodeError):
                return File(self._update_text(file.data.decode(), path).encode(), file.executable)
        return file

    def _update_rooted_entries(self, text: str) -> str:
        def replace_entry(match: re.Match[str]) -> str:
            return match[1] + self._get_new_path(match[2]) if match[2] in self._source_paths else match[0]

        return re.sub(_ROOTED_ENTRY, replace_entry, text)

    def _update_text(self, text: str, path: str) -> str:
        """`path` is the new path of the file that contains `text`."""
        directory = posixpath.dirname(path)
        source_directory = posixpath.dirname(_move_path(path, self._source_directories))

        def replace_reference(match: re.Match[str]) -> str:
            prefix, reference = (match[1], match[2].rstrip("./@-")) if match[1] else ("", match[0])
            intended = posixpath.normpath(posixpath.join(source_directory, reference))
            actual = posixpath.normpath(posixpath.join(directory, reference))
            if not reference or intended not in self._source_paths:
                return match[0]
            if actual == intended and posixpath.basename(intended) != "SKILL.md":
                return match[0]
            if actual == (new_path := self._get_new_path(intended)):
                return match[0]
            return prefix + posixpath.relpath(f"/{new_path}", f"/{directory}") + match[0][len(prefix + reference) :]

        if directory == source_directory and "SKILL.md" not in text:
            return text
        return self._update_rooted_entries(re.sub(_REFERENCE, replace_reference, text))

    def _get_new_path(self, path: str) -> str:
        new_path, file = _move_path(path, self._new_directories), self._files.get(path)
        if file and "" not in self._new_directories and _is_script(path, file):  # A root skill has no parent.
            parent_count = max(map(_count_parent_traversals, file.read_chunks()))
            return path if parent_count > new_path.count("/") - 2 else new_path
        return new_path


def _is_script(path: str, file: File) -> bool:
    return is_script(path, file.content if isinstance(file.content, bytes) else b"")


def _count_parent_traversals(script: bytes) -> int:
    """Return the largest number of levels by which a path in `script` ascends from the script's directory."""
    relative = (match.count(b"..") for match in re.findall(rb"""(?<!\.)(?:\.\.(?!\.)["', /]+)+""", script))
    from_script_path = (
        max(match.count(b".parent"), match.count(b"dirname")) - 1
        for match in re.findall(rb"(?:\.parent\b)+|(?:(?:os\.)?(?:path\.)?dirname\()+", script)
    )
    return max([0, *relative, *from_script_path, *map(int, re.findall(rb"\.parents\[(\d)\]", script))])


def _move_path(path: str, directories: Mapping[str, str]) -> str:
    """Replace the longest prefix of `path` that is a key of `directories`."""
    directory = path
    while directory and directory not in directories:
        directory = posixpath.dirname(directory)
    if directory not in directories:
        return path
    return posixpath.join(directories[directory], path[len(directory) :].lstrip("/")).rstrip("/")
