"""The marketplace files at the root of a repository, which point into the output directory."""

from collections.abc import Sequence
from pathlib import Path

from portkit import git
from portkit.adapters import load_adapter
from portkit.build.tree import render_marketplace
from portkit.content import File
from portkit.filesystem.confinement import DEFAULT_OUTPUT_DIRECTORY
from portkit.filesystem.generated import RootIndex
from portkit.findings import DiagnosticRule, Location, Report, Severity
from portkit.formats import emit
from portkit.model import Source
from portkit.read.gitignore import GitIgnore

NO_ROOT_INDEXES = DiagnosticRule(
    "no-root-indexes",
    Severity.NOTE,
    "`root-indexes` writes each client's marketplace file beside `canonical/`, pointing into the output directory. "
    "That directory must be inside the repository, and an index generated for another output is never replaced.",
)
OUTPUT_IGNORED = DiagnosticRule(
    "output-ignored",
    Severity.WARNING,
    "`root-indexes` writes marketplace files that point into the output directory, but git ignores that directory. In "
    "a clone of the repository, every client would find the marketplace and none of its plugins.",
)


def render_root_index(source: Source, target: str, repository: Path, output_directory: Path) -> RootIndex | None:
    adapter = load_adapter(target)
    if not adapter.marketplace_path:
        return None
    file = None
    if source.get_setting("root-indexes") and any(plugin.has_target(target) for plugin in source.plugins):
        prefix = f"./{(output_directory.resolve() / target).relative_to(repository).as_posix()}"
        file = File(emit.format_json(render_marketplace(source, adapter, prefix)).encode())
    return RootIndex(
        repository,
        adapter.marketplace_path,
        file,
        is_required=output_directory.name == Path(source.get_setting("output", DEFAULT_OUTPUT_DIRECTORY)).name,
    )


def find_repository(source: Source, output_directory: Path, report: Report) -> Path | None:
    """Return the directory for root indexes, which contains both the source and the output, if there is one."""
    root = Path(source.root).resolve()
    for directory in (root, root.parent) if root.name == "canonical" or git.is_repository(root.parent) else (root,):
        if directory in output_directory.resolve().parents:
            return directory
    if source.get_setting("root-indexes"):
        text = "no root indexes: the output is outside the repository"
        report.add(NO_ROOT_INDEXES, Location(str(output_directory)), text)
    return None


def check_ignored_output(repository: Path, output_directory: Path, targets: Sequence[str], report: Report) -> None:
    """Report bundles that git ignores, unless it ignores the root index that lists them too."""
    gitignore = GitIgnore(str(repository))

    def is_ignored(file: Path) -> bool:
        paths = (path for path in (file, *file.parents) if repository in path.parents)
        return any(gitignore.matches_pattern(str(path), is_directory=path != file) for path in paths)

    for target in targets:
        index_path = load_adapter(target).marketplace_path
        bundles = output_directory.resolve() / target / "plugins"
        if index_path and is_ignored(bundles / "plugin") and not is_ignored(repository / index_path):
            text = f"git ignores this directory, but {index_path} points into it"
            hint = "remove the directory from .gitignore and commit it, or set `root-indexes: false`"
            report.add(OUTPUT_IGNORED, Location(str(output_directory / target)), text, hint)
