"""Commits a bundle to a dedicated branch, for a client that installs only from a repository's root.

Only git's plumbing runs, on a temporary index: the user's work tree, index and hooks are not used.
"""

import os
import tempfile
from collections.abc import Mapping
from itertools import repeat
from pathlib import Path

from msgspec import Struct
from semantic_version import Version

from portkit import git
from portkit.content import File
from portkit.filesystem.apply import apply_changes
from portkit.filesystem.changes import Change
from portkit.findings import DiagnosticRule, FatalError, Severity
from portkit.release.archives import get_file_mode
from portkit.release.versions import parse_version

BRANCH_NOT_MANAGED = DiagnosticRule(
    "branch-not-ours",
    Severity.ERROR,
    "`release --branch` replaces everything on the branch, so it commits only on top of a commit that it made, and "
    "never to a branch that is checked out. Its commits have a Portkit-Tree trailer that matches their files.",
)

_TRAILER = "Portkit-Tree: "
# git streams a file above this threshold, and maps a smaller one into memory.
_HASH_OBJECTS = ("-c", "core.bigFileThreshold=8m", "hash-object", "-w", "--no-filters", "--stdin-paths")


class Branch(Struct, frozen=True):
    """`local_commit` is the tip of the local branch. `parent_commit` is that, or the remote tip if that is ahead."""

    repository: Path
    name: str
    local_commit: str | None
    parent_commit: str | None


def resolve_branch(repository: Path, name: str) -> Branch:
    """Find the parent of the next commit. Raises `FatalError` if the branch is checked out or has another's commit."""
    ref = f"refs/heads/{name}"
    listing = git.read_output(
        "for-each-ref",
        "--format=%(refname) %(objectname) %(symref)%(worktreepath)",
        ref,
        f"refs/remotes/origin/{name}",
        cwd=repository,
    )
    tips = {}
    for line in listing.splitlines():
        ref_name, tip, checkout = line.split(" ", 2)
        tips[ref_name] = tip
        if checkout:
            raise FatalError(
                BRANCH_NOT_MANAGED, None, f"branch {name} is in use by {checkout}", "switch to another branch"
            )
        tree, _, message = (
            git.read_output("cat-file", "commit", ref_name, cwd=repository).removeprefix("tree ").partition("\n")
        )
        if _TRAILER + tree not in message.splitlines():
            text = f"{ref_name} has a commit that portkit did not make"
            raise FatalError(BRANCH_NOT_MANAGED, None, text, "rename that branch, or omit --branch")
    local = tips.pop(ref, None)
    remote = next(iter(tips.values()), None)
    is_behind = remote and (
        not local or git.run_query("merge-base", "--is-ancestor", local, remote, cwd=repository) is not None
    )
    return Branch(repository, name, local, remote if is_behind else local)


def read_branch_version(branch: Branch) -> Version | None:
    """Return the version last released to `branch`, which is the last word of that commit's subject."""
    if not branch.parent_commit:
        return None
    message = git.read_output("cat-file", "commit", branch.parent_commit, cwd=branch.repository).partition("\n\n")[2]
    return parse_version(message.partition("\n")[0].rpartition(" ")[2])


def commit_bundle(branch: Branch, files: Mapping[str, File], plugin: str, version: str) -> None:
    """Make `files` the whole content of `branch`. If they already are, no commit is created."""
    repository, subject = branch.repository, f"Release {plugin} {version}"
    tree = _write_tree(repository, files)
    tip = branch.parent_commit
    if not tip or git.read_output("rev-parse", f"{tip}^{{tree}}", cwd=repository) != tree:
        has_identity = git.run_query("var", "GIT_COMMITTER_IDENT", cwd=repository)  # A CI runner has none.
        identity = () if has_identity else ("-c", "user.name=portkit", "-c", "user.email=")
        parent = ("-p", tip) if tip else ()
        tip = git.read_output(
            *identity, "commit-tree", tree, *parent, "-m", subject, "-m", _TRAILER + tree, cwd=repository
        )
    git.run_command(
        "update-ref", "-m", subject, f"refs/heads/{branch.name}", tip, branch.local_commit or "", cwd=repository
    )


def _write_tree(repository: Path, files: Mapping[str, File]) -> str:
    with tempfile.TemporaryDirectory(prefix="portkit-") as directory:
        paths = [os.path.join(directory, str(index)) for index in range(len(files))]
        apply_changes(map(Change, paths, repeat(None), files.values()), is_atomic=False)
        object_ids = (
            git.run_command(*_HASH_OBJECTS, cwd=repository, stdin=os.fsencode("\n".join(paths))).decode().split()
        )
        entries = "".join(
            f"{get_file_mode(file):o} {object_id}\t{path}\0"
            for (path, file), object_id in zip(files.items(), object_ids, strict=True)
        )
        env = {"GIT_INDEX_FILE": os.path.join(directory, "index")}
        git.run_command(
            *git.TEMPORARY_INDEX_OPTIONS,
            "update-index",
            "-z",
            "--index-info",
            cwd=repository,
            stdin=entries.encode(),
            env=env,
        )
        return git.run_command(*git.TEMPORARY_INDEX_OPTIONS, "write-tree", cwd=repository, env=env).decode().strip()
