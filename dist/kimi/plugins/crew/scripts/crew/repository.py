"""The diff and the log of a repository, for a reviewer. Neither shows the content of a secret file."""

from __future__ import annotations

from pathlib import Path

from crew import git
from crew.secret_files import is_secret

_DIFF_OPTIONS = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--relative")


def format_changes(directory: str, base: str = "HEAD", path: str = ".") -> str:
    root = Path(directory)
    new_files = git.list_paths(root, "ls-files", "--others", "--exclude-standard", "--", path)
    if base == "HEAD" and not git.run_command(root, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--"):
        start = git.run_command(
            root, "hash-object", "-t", "tree", "--stdin"
        )  # The empty tree: nothing is committed yet.
    else:
        start = git.run_command(root, "merge-base", "--", base, "HEAD")
    comparison = (*_DIFF_OPTIONS, start.decode().strip(), "--", path)
    secret_files = [
        name for name in git.list_paths(root, "diff", "--name-only", *comparison) if is_secret(str(root / name))
    ]
    diff = git.run_command(
        root, "diff", "--stat", "--patch", *comparison, *(f":(exclude,literal){name}" for name in secret_files)
    )
    sections = [
        _format_list("New files, not in the diff: read them in full", new_files),
        _format_list("Changed secret files, not shown", secret_files),
        diff.decode("utf-8", "replace"),
    ]
    return "\n\n".join(filter(None, sections)) or "Nothing has changed."


def format_history(directory: str, path: str = ".") -> str:
    layout = ("--max-count=20", "--no-show-signature", "--date=short", "--format=%h %ad %s%n%w(0,4,4)%b")
    return (
        git.run_command(Path(directory), "log", *layout, "--", path).decode("utf-8", "replace")
        or "No commit touches it."
    )


def _format_list(title: str, names: list[str]) -> str:
    return "\n  ".join([f"{title}:", *names]) if names else ""
