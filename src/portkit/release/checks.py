"""Finds a plugin that changed under a version that is already tagged."""

from collections.abc import Sequence
from pathlib import Path

from portkit.filesystem.changes import is_identical
from portkit.filesystem.confinement import ConfinedReader, list_files
from portkit.findings import DiagnosticRule, Report, Severity
from portkit.model import Plugin
from portkit.release.changes import list_differences
from portkit.release.history import History, list_tag_prefixes
from portkit.render.output import Output

VERSION_REUSED = DiagnosticRule(
    "version-reused",
    Severity.ERROR,
    "The plugin differs from the tag of its version. Claude Code caches a plugin by its version, so users who have it "
    "would never receive the change. A bundle that another portkit builds differently counts too.",
)
NO_HISTORY = DiagnosticRule(
    "no-release-history",
    Severity.ERROR,
    "`release --check` compares each plugin with its tag, so it cannot pass outside a git repository, in a shallow "
    "clone or without version tags. A tag is `vX.Y.Z`, or `NAME--vX.Y.Z` in a marketplace of several plugins.",
)
UNTAGGED = DiagnosticRule(
    "version-not-tagged", Severity.NOTE, "The version has no tag yet, so there is nothing that it could differ from."
)


def describe_missing_history(history: History | None) -> tuple[str, str] | None:
    """Return the message and the hint if the tags may be incomplete."""
    if history is None:
        return "this is not a git repository, so there are no tags to compare with", "run it in a clone"
    if history.is_shallow:
        help = "run `git fetch --unshallow --tags`, or check out with `fetch-depth: 0`"
        return "this is a shallow clone, so tags may be missing", help
    return None


def require_tags(history: History | None, report: Report) -> None:
    if problem := describe_missing_history(history):
        report.add(NO_HISTORY, None, *problem)
    elif history and not any(map(history.list_tags, history.source.plugins)):
        first = history.source.plugins[0]
        help = f"run `git fetch --tags`, or tag the first release: `git tag {_format_tag(history, first)}`"
        report.add(NO_HISTORY, None, "there are no version tags to compare with", help)


def compare_with_tags(history: History, plugins: Sequence[Plugin], outputs: Sequence[Output], report: Report) -> None:
    """`outputs` are compared with the bundles that were committed at the tag, if any."""
    plugins_by_name = {plugin.name: plugin for plugin in plugins}
    tags = {plugin.name: history.find_current_tag(plugin) for plugin in plugins}
    for name, tag in history.sort_by_commit(tags):
        plugin = plugins_by_name[name]
        changed = [
            f"{change.kind} {change.name}" for change in list_differences(history.read_plugin(tag, name), plugin)
        ] or [
            f"the {output.target} bundle"
            for output in outputs
            if output.plugin == name and _has_different_files(history.find_bundle(tag, name, output.target), output)
        ]
        if changed:
            text = f"differs from the tag {tag} in {_summarize_names(changed)}, but has the same version"
            option = f" --plugin {name}" if len(history.source.plugins) > 1 else ""
            help = f"run `portkit version patch{option}`, then `portkit build`"
            report.add(VERSION_REUSED, plugin.get_location("version"), text, help, subject=name)
    if untagged := [_format_tag(history, plugin) for plugin in plugins if not tags[plugin.name]]:
        report.add(UNTAGGED, None, f"not tagged yet: {_summarize_names(untagged)}")


def _summarize_names(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")


def _format_tag(history: History, plugin: Plugin) -> str:
    return f"{list_tag_prefixes(history.source, plugin)[0]}{plugin.version}"


def _has_different_files(directory: Path | None, output: Output) -> bool:
    """Compare only the committed files in `directory`, since the repository may ignore some of a bundle."""
    if directory is None:
        return False
    reader = ConfinedReader(directory)
    return any(not is_identical(reader.read_file(name), output.files.get(name)) for name in list_files(directory))
