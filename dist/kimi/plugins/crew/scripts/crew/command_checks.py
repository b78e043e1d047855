"""Checks one simple command for destructive effects, given its expanded words and its working directory."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from crew.arguments import Arguments
from crew.hook import Violation
from crew.secret_files import is_secret

UNKNOWN = "\ue001"  # A placeholder for text that is known only at run time.

_DISK_PATTERN = r"/dev/(r?disk|[hsv]d[a-z]|xvd|nvme|mmcblk|mapper/)"
_FIND_FILTER_PATTERN = r"-i?(name|path|wholename|regex)|-(empty|size|newer.*|[acm](time|min))"


class Directories(NamedTuple):
    working_directory: str
    project: str

    def resolve_path(self, path: str) -> str:
        """Return an absolute path, or one that starts with `UNKNOWN`."""
        full_path = path if path.startswith(UNKNOWN) else os.path.join(self.working_directory, path)
        return full_path if full_path.startswith(UNKNOWN) else os.path.normpath(full_path)


def check_program(program: str, words: list[str], directories: Directories) -> Iterator[Violation]:
    arguments = Arguments(words)
    if program == "git":
        yield from _check_git(words, directories)
    elif program == "find":
        yield from _check_find(words, directories)
    elif program in ("mkfs", "wipefs") or program.startswith("mkfs."):
        yield from check_writes(arguments.operands, directories)
    elif program == "dd":
        yield from check_writes([word[3:] for word in words if word.startswith("of=")], directories)
    elif program in ("cp", "install", "ln", "mv"):
        yield from check_writes(_list_destinations(words, directories), directories)
    elif program in ("sed", "perl") and arguments.has_option("-i", "--in-place"):
        yield from check_writes(
            [path for path in arguments.operands if os.path.exists(directories.resolve_path(path))], directories
        )
    elif program in ("rm", "shred", "tee", "touch", "truncate", "unlink"):
        if program == "rm" and arguments.has_option("-r", "-R", "--recursive"):
            yield from _check_recursive_change("delete", arguments.operands, directories)
            if _has_modified_files(arguments.operands, directories):
                yield Violation("ask", "this deletes a directory's uncommitted work, which needs the user's consent")
        yield from check_writes(arguments.operands, directories)
    elif program in ("chmod", "chown", "chgrp") and arguments.has_option("-R", "--recursive"):
        yield from _check_recursive_change(
            "change the permissions of", arguments.operands[1:], directories, protect_root=False
        )


def check_writes(paths: list[str], directories: Directories) -> Iterator[Violation]:
    for path in map(directories.resolve_path, paths):
        if re.match(_DISK_PATTERN, path):
            yield Violation("deny", f"this would overwrite the disk {path}")
        elif is_secret(path) and not os.path.isdir(path):
            yield Violation("deny", f"{os.path.basename(path).replace(UNKNOWN, '*')} is a file for secrets")


def _list_destinations(words: list[str], directories: Directories) -> list[str]:
    arguments = Arguments(words, ("-t", "--target-directory", "-m"))
    sources = arguments.operands
    directory = arguments.get_value("-t", "--target-directory")
    if directory is None:
        if not sources or not os.path.isdir(directories.resolve_path(sources[-1])):
            return sources[-1:]
        *sources, directory = sources
    return [os.path.join(directory, os.path.basename(source)) for source in sources]


def _check_recursive_change(
    verb: str, paths: list[str], directories: Directories, *, protect_root: bool = True
) -> Iterator[Violation]:
    """Allow a recursive change only in the project or a temporary directory. `protect_root` excludes its root."""
    project, home = os.path.realpath(directories.project), os.path.realpath(os.path.expanduser("~"))
    for path in filter(None, paths):
        target = _resolve_recursive_target(path, directories)
        if path == f"{UNKNOWN}/*":
            yield Violation("ask", f"with an empty variable this would {verb} /*: write the directory's full path")
        elif target.startswith(UNKNOWN):
            continue
        elif _contains_path(target, home):
            yield Violation("deny", f"this would {verb} the home directory")
        elif protect_root and _contains_path(target, project):
            yield Violation("deny", f"this would {verb} the whole project")
        elif protect_root and target == os.path.join(project, ".git"):
            yield Violation("deny", f"this would {verb} the project's history")
        elif not _contains_path(project, target) and not _is_temporary(target, home):
            yield Violation("deny", f"this would {verb} {target.replace(UNKNOWN, '*')}, outside the project")


def _resolve_recursive_target(path: str, directories: Directories) -> str:
    """Return the affected directory, which is `x` for `x/*`. A symlink is followed only if `path` traverses it."""
    resolved = directories.resolve_path(path)
    if resolved.startswith(UNKNOWN):
        return resolved
    parent, name = os.path.split(resolved)
    if re.fullmatch(r"\.?\*+", name):
        return _resolve_recursive_target(os.path.join(parent, ""), directories)
    if path.endswith(("/", ".")):
        return os.path.realpath(resolved)
    return os.path.join(os.path.realpath(parent), name)


def _contains_path(directory: str, path: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(directory, ""))


def _is_temporary(path: str, home: str) -> bool:
    """Whether `path` is in a temporary directory, excluding a home directory that is itself in one."""
    candidates = ("/tmp", "/var/tmp", os.environ.get("TMPDIR"), os.environ.get("TEMP"))
    return any(
        _contains_path(directory, os.path.dirname(path))
        and not (_contains_path(directory, home) and _contains_path(home, path))
        for directory in (os.path.realpath(name) for name in candidates if name)
    )


def _check_find(words: list[str], directories: Directories) -> Iterator[Violation]:
    programs = [os.path.basename(program) for flag, program in zip(words, words[1:]) if flag in ("-exec", "-execdir")]
    if "-delete" in words or "rm" in programs:
        words = [word for word in words if word not in ("-H", "-L", "-P")]
        first_test = next(index for index, word in enumerate(words) if word.startswith(("-", "(", "!")))
        starts = words[:first_test] or ["."]
        if any(re.fullmatch(_FIND_FILTER_PATTERN, word) for word in words):
            starts = [os.path.join(start, UNKNOWN) for start in starts]
        yield from _check_recursive_change("delete", starts, directories)


def _check_git(words: list[str], directories: Directories) -> Iterator[Violation]:
    value_options = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
    global_arguments = Arguments(words, value_options, stop_at_operand=True)
    action, *rest = global_arguments.operands or [""]
    directories = directories._replace(
        working_directory=directories.resolve_path(global_arguments.get_value("-C") or ".")
    )
    arguments = Arguments(rest, ("-o", "--push-option", "-e", "--exclude", "-s", "--source", "-b", "-B", "-c"))
    if arguments.has_option("-n", "--dry-run", "-h", "--help"):
        return
    if action == "push":
        prefixes = {refspec[:1] for refspec in arguments.operands if refspec != ":"}
        if arguments.has_option("-f", "--force", "--mirror") or "+" in prefixes:
            yield Violation("deny", "a forced push overwrites commits on the remote")
        elif arguments.has_option("--force-with-lease"):
            yield Violation("ask", "this push rewrites history on the remote, which needs the user's consent")
        elif arguments.has_option("-d", "--delete", "--prune") or ":" in prefixes:
            yield Violation("ask", "this push deletes from the remote, which needs the user's consent")
    elif _discards_work(action, arguments, rest, directories):
        yield Violation("ask", f"this `git {action}` discards uncommitted work, which needs the user's consent")


def _discards_work(action: str, arguments: Arguments, words: list[str], directories: Directories) -> bool:
    forced, subcommand = arguments.has_option("-f", "--force", "--discard-changes"), "".join(arguments.operands[:1])
    if action in ("checkout", "restore"):
        index_only = arguments.has_option("-S", "--staged") and not arguments.has_option("-W", "--worktree")
        paths = words[words.index("--") + 1 :] if "--" in words else arguments.operands
        has_revision = action == "checkout" and "--" not in words
        selects_many = (
            _selects_many_files(path, directories)
            and not (has_revision and index == 0 and _query_git(directories, "rev-parse", "--verify", "-q", path))
            for index, path in enumerate(paths)
        )
        return forced or (not index_only and any(selects_many))
    if action == "rm":
        return forced and not arguments.has_option("--cached") and _has_modified_files(arguments.operands, directories)
    return {
        "reset": arguments.has_option("--hard"),
        "read-tree": arguments.has_option("--reset") and arguments.has_option("-u"),
        "checkout-index": forced and arguments.has_option("-a", "--all"),
        "clean": forced,
        "switch": forced,
        "worktree": forced and subcommand == "remove",
        "submodule": forced and subcommand in ("deinit", "update"),
        "stash": subcommand == "clear",
    }.get(action, False)


def _selects_many_files(pathspec: str, directories: Directories) -> bool:
    is_pattern = pathspec.startswith(":") or "*" in pathspec
    is_directory = os.path.basename(pathspec) in ("", ".", "..") or os.path.isdir(directories.resolve_path(pathspec))
    return is_pattern or is_directory


def _has_modified_files(paths: list[str], directories: Directories) -> bool:
    """Whether a directory or a pattern among `paths` covers a tracked file with uncommitted changes."""
    pathspecs = [path for path in paths if path and _selects_many_files(path, directories)]
    status = ("status", "--porcelain", "--untracked-files=no", "--")
    lines = (line for path in pathspecs for line in _query_git(directories, *status, path).splitlines())
    return any(b"D" not in line[:2] for line in lines)


def _query_git(directories: Directories, *arguments: str) -> bytes:
    """Return no output if git fails, as it does outside a repository."""
    from pathlib import Path

    from crew import git  # Importing `subprocess` would slow down every other command's check.

    try:
        return git.run_command(Path(directories.working_directory), *arguments)
    except git.GitError:
        return b""
