"""Installed files that git would exclude from a commit."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from portkit import git
from portkit.cache.tracing import pause_trace
from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity
from portkit.install.plan import Plan

GIT_IGNORED = DiagnosticRule(
    "git-ignored",
    Severity.WARNING,
    "Git ignores some of the installed files, so a clone would get an incomplete plugin; a hook whose script is "
    "missing can block every tool call. Patterns such as `lib/` and `dist/` often match a plugin's directories.",
)
UNIGNORED_CONFIG = DiagnosticRule(
    "unignored-config",
    Severity.WARNING,
    "With `commit: false`, portkit also edits files that have your own content, and those cannot be git-ignored. If "
    "you commit one, a clone has its hooks without their scripts until `portkit sync` has run there.",
)


def report_tracked_configs(plan: Plan, report: Report) -> None:
    shared_files = {name for record in plan.receipt.plugins.values() for name in record.owned.shared_files}
    for change in plan.changes:
        if (name := plan.relative_paths[change.path]) in shared_files and name not in plan.receipt.created:
            location, hint = (
                Location(plan.root.get_display_path(name)),
                "move your content into a plugin with `portkit adopt`",
            )
            report.add(UNIGNORED_CONFIG, location, "has your own content too, so it is not git-ignored", hint)


def report_ignored_files(plan: Plan, report: Report) -> None:
    root = plan.root
    if not plan.changes or not git.find_repository_root(root.directory):
        return
    paths = [change.path for change in (*plan.list_state_changes(), *plan.changes) if change.after]
    names = [root.get_relative_path(path.replace(os.sep, "/")) for path in paths]
    # Git compares each path with the whole index, which takes seconds in a large repository, so that comes second.
    if not (matches := _match_ignore_patterns(root.directory, names, "--no-index")):
        return
    names_by_pattern: dict[tuple[str, ...], list[str]] = {}
    for name, pattern_line in _match_ignore_patterns(root.directory, matches).items():
        names_by_pattern.setdefault(pattern_line, []).append(name)
    for (file, line, pattern), ignored_names in names_by_pattern.items():
        suffix = f" and {len(ignored_names) - 1} more" if len(ignored_names) > 1 else ""
        hint = "if the install is to be committed, narrow the pattern, or use `git add --force`"
        message = f"`{pattern}` ignores {ignored_names[0]}{suffix}"
        report.add(GIT_IGNORED, Location(root.get_display_path(file), int(line)), message, hint)


def _match_ignore_patterns(directory: Path, names: Iterable[str], *options: str) -> dict[str, tuple[str, ...]]:
    """Return the file, the line number and the pattern that make git ignore each of `names`, if any do."""
    output, stdin = b"", os.fsencode("\0".join(names))
    with pause_trace(), suppress(FatalError):  # git also exits with 1 if no path is ignored
        output = git.run_command("check-ignore", "--stdin", "-z", "--verbose", *options, cwd=directory, stdin=stdin)
    fields = iter(os.fsdecode(output).split("\0"))
    rows = zip(fields, fields, fields, fields, strict=False)
    return {name: (file, line, pattern) for file, line, pattern, name in rows if not pattern.startswith("!")}
