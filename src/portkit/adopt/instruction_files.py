"""Reads the instruction files of the root and of each subdirectory, such as AGENTS.md and CLAUDE.md."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from copy import replace
from typing import NamedTuple

from portkit.adapters import InstallMethod, load_adapter
from portkit.adopt.diagnostics import ORIGINAL_COPIED
from portkit.adopt.project import SOURCE_DIRECTORY, Original, Project
from portkit.adopt.takeover import Takeover
from portkit.content import File
from portkit.findings import FatalError, Location, Report
from portkit.install.nested_rules import SHARED_NAME
from portkit.load_model.declarations import Category
from portkit.load_model.extraction import split_instructions
from portkit.load_model.instruction_files import list_instruction_names
from portkit.model import Component
from portkit.read.directory import decode_source_text
from portkit.read.imports import ImportExpander, read_public_file
from portkit.read.instructions import create_instruction_rule
from portkit.read.nested_files import find_nested_files
from portkit.secrets import find_secrets

_PLACEHOLDER_PATH = ".claude/CLAUDE.md"
_PLACEHOLDER = f"The instruction files are generated. Edit `{SOURCE_DIRECTORY}/rules/`, then run `portkit sync`.\n"


class _InstructionFile(NamedTuple):
    """`blocks` are those that portkit generated in the file. `copied_paths` are other files whose text the rule has."""

    original: Original[Component]
    blocks: str
    copied_paths: list[str]


class _ImmovableError(Exception):
    """The arguments are the path of an instruction file, the reason why it must stay, and optionally a hint."""


def adopt_instruction_files(project: Project, takeover: Takeover) -> Iterator[Original[Component]]:
    """Yield each file as a rule. One file can hide or import another, so those of a directory move together."""
    for directory, paths in _find_instruction_files(project).items():
        try:
            files = [_read_instruction_file(project, directory, path) for path in paths]
        except _ImmovableError as error:
            path, *explanation = error.args
            project.report_retained(Location(project.get_disk_path(path)), ", ".join(paths), *explanation)
            continue
        for original, blocks, copied_paths in filter(None, files):
            takeover.replace_file(original.path, File(blocks.encode()) if blocks else None)
            for path in copied_paths:
                message = f"its text is copied into the rule for {original.path}"
                project.report.add(ORIGINAL_COPIED, Location(project.get_disk_path(path)), message, subject=path)
            yield original
        if not directory and _needs_placeholder(project, [each.original.path for each in files if each]):
            takeover.replace_file(_PLACEHOLDER_PATH, File(_PLACEHOLDER.encode()))


def _needs_placeholder(project: Project, adopted_paths: list[str]) -> bool:
    """Without a CLAUDE.md, Claude Code's rules would be in AGENTS.md, which a colleague's CLAUDE.local.md hides."""
    methods = (load_adapter(target).install_methods[InstallMethod.PROJECT] for target in project.targets)
    return (
        "claude" in project.targets
        and any(posixpath.basename(path) == "CLAUDE.md" for path in adopted_paths)
        and any(method.rules == SHARED_NAME for method in methods)
        and not (project.is_ignored(_PLACEHOLDER_PATH) or project.find_symlink(_PLACEHOLDER_PATH))
    )


def _list_names(project: Project, *, is_nested: bool) -> list[str]:
    names = {name for target in project.targets for name in list_instruction_names(target, is_nested=is_nested)}
    return sorted(names, key=lambda name: (name != SHARED_NAME, name.startswith("."), name))


def _find_instruction_files(project: Project) -> dict[str, list[str]]:
    paths = defaultdict(list, {"": _list_names(project, is_nested=False)})
    for path in find_nested_files(project.directory, _list_names(project, is_nested=True)):
        paths[posixpath.dirname(path)].append(path)
    return {
        directory: [
            each for each in candidates if os.path.isfile(project.get_disk_path(each)) and not project.is_ignored(each)
        ]
        for directory, candidates in paths.items()
    }


def _read_instruction_file(project: Project, directory: str, path: str) -> _InstructionFile | None:
    """Return None if the file has only generated blocks, or is the placeholder."""
    source, real_path = replace(project.directory, report=Report()), project.resolve_path(path)
    if not (file := read_public_file(source, path)):
        raise _ImmovableError(path, f"{path} is unreadable, or a symlink to a private file or out of the project")
    sibling_paths = [posixpath.join(directory, name) for name in _list_names(project, is_nested=bool(directory))]
    expander = ImportExpander(source, omitted_paths=[each for each in sibling_paths if not project.is_ignored(each)])
    try:
        fragments = list(split_instructions(path, decode_source_text(file.data, project.get_disk_path(path))))
        text = "".join(fragment.value for fragment in fragments if not fragment.selector)
        if text.strip() == _PLACEHOLDER.strip():
            return None
        body = expander.expand_text(path, text).strip("\n") + "\n"
    except FatalError as error:
        raise _ImmovableError(path, f"{path}: {error.finding.message}") from None
    blocks = "\n".join(f"{fragment.value}\n" for fragment in fragments if fragment.selector)
    if blocks and not text:
        return None
    if expander.private_paths:
        raise _ImmovableError(path, f"{path} imports {expander.private_paths[0]}, which is not for publication")
    if find_secrets(body):
        raise _ImmovableError(path, f"{path} contains a secret")
    for client in sorted(project.clients - project.targets):
        items = project.list_items(client, Category.INSTRUCTIONS, directory)
        if any(item.is_effective and project.resolve_path(item.path) == real_path for item in items):
            raise _ImmovableError(path, f"{client} loads {path} too, and is not a target", f"add {client} to --target")
    linked_paths = [] if real_path in sibling_paths else [real_path]
    rule = create_instruction_rule(project.directory, path, body, directory)
    return _InstructionFile(Original(rule, path), blocks, [*linked_paths, *expander.imported_paths])
