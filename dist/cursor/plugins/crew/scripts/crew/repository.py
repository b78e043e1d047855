"""The two views of a repository that a reviewer needs. Neither shows what is in a secret file."""

from __future__ import annotations

from pathlib import Path

from crew import git
from crew.secret_files import is_secret

_DIFF = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--relative")


def changes(directory: str, base: str = "HEAD", path: str = ".") -> str:
    folder = Path(directory)
    new = git.paths(folder, "ls-files", "--others", "--exclude-standard", "--", path)
    if base == "HEAD" and not git.read(folder, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--"):
        start = git.read(folder, "hash-object", "-t", "tree", "--stdin")  # The empty tree: nothing is committed yet.
    else:
        start = git.read(folder, "merge-base", "--", base, "HEAD")
    comparison = (*_DIFF, start.decode().strip(), "--", path)
    secret = [name for name in git.paths(folder, "diff", "--name-only", *comparison) if is_secret(str(folder / name))]
    diff = git.read(folder, "diff", "--stat", "--patch", *comparison, *(f":(exclude,literal){name}" for name in secret))
    sections = [
        _listing("New files, not in the diff: read them whole", new),
        _listing("Changed secret files, not shown", secret),
        diff.decode("utf-8", "replace"),
    ]
    return "\n\n".join(filter(None, sections)) or "Nothing has changed."


def history(directory: str, path: str = ".") -> str:
    layout = ("--max-count=20", "--no-show-signature", "--date=short", "--format=%h %ad %s%n%w(0,4,4)%b")
    return git.read(Path(directory), "log", *layout, "--", path).decode("utf-8", "replace") or "No commit touches it."


def _listing(title: str, names: list[str]) -> str:
    return "\n  ".join([f"{title}:", *names]) if names else ""
