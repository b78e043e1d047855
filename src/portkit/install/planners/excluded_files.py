"""Reports the files of a plugin that no target needs."""

from collections import Counter

from portkit.findings import DiagnosticRule, Report, Severity
from portkit.install.planners.context import PluginState
from portkit.model import Kind
from portkit.render.paths import ORIGINAL_SUFFIX
lazy from portkit.render.root_files import UNCOPIED_PATHS

UNREFERENCED_FILES = DiagnosticRule(
    "unreferenced-files",
    Severity.NOTE,
    "An install has only the files that the selected components, hooks and servers refer to, directly or through "
    "other files. If one of the others is needed at run time, list it under `include` in plugin.yaml.",
)

_MAX_LISTED_NAMES = 4


def list_excluded_files(state: PluginState) -> list[str]:
    """Return the support files that are not installed, by their path in the source."""
    if (plugin := state.desired.plugin) is None or state.retained.files:
        return []
    skills = {skill.name for skill in plugin.get_components(Kind.SKILL)}
    prefixes = [f"{root}/" for root in state.locations.roots]
    installed = {
        name.removeprefix(prefix) for name in state.desired.files for prefix in prefixes if name.startswith(prefix)
    }
    return [
        path
        for path in plugin.files
        if installed.isdisjoint((path, path + ORIGINAL_SUFFIX))
        and not (path.startswith("skills/") and path.split("/")[1] in skills)
        and not path.startswith("output-styles/")  # These are installed elsewhere, or reported as dropped.
        and path not in UNCOPIED_PATHS
    ]


def report_excluded_files(plugin: str, paths: list[str], report: Report) -> None:
    counts = Counter("".join(path.partition("/")[:2]) for path in paths)
    names = ", ".join(name for name, _ in counts.most_common(_MAX_LISTED_NAMES))
    suffix = ", ..." if len(counts) > _MAX_LISTED_NAMES else ""
    text = f"not installed, since no component refers to them: {len(paths)} of its files ({names}{suffix})"
    hint = "--verbose lists them; `include` in plugin.yaml adds one"
    report.add(UNREFERENCED_FILES, None, text, hint, subject=plugin)
