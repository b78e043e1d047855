"""Selects the output directory, and reports the source files that it hides."""

import os
from collections.abc import Sequence
from pathlib import Path

from portkit.filesystem.confinement import DEFAULT_OUTPUT_DIRECTORY, select_directory
from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity
from portkit.model import Plugin, Source
from portkit.read import read_output_setting
from portkit.render.servers import PLUGIN_ROOT_VARIABLE
from portkit.resources import list_target_names

_ARCHIVE_SUFFIXES = (".whl", ".gz", ".tgz", ".zip")
_COMPONENT_DIRECTORIES = ("agents", "skills", "commands", "rules")

BAD_BUILD_REQUEST = DiagnosticRule(
    "bad-build-request", Severity.ERROR, "The build names a target that does not exist, or would overwrite its source."
)
OUTPUT_HIDES_SOURCE = DiagnosticRule(
    "output-hides-source",
    Severity.ERROR,
    "The output directory is never read as source. This one contains components of the plugin, or a file that they "
    "use, such as a compiled `dist/server.js`, so the bundles would not work. Choose another output directory.",
)
OUTPUT_SHARED = DiagnosticRule(
    "output-shared",
    Severity.WARNING,
    "The output directory is inside the plugin and contains other files too. It is never read as source, so those "
    "files are in no bundle. If the plugin's scripts need them, choose another output directory.",
)


def select_output_directory(source_path: Path, requested: str | os.PathLike[str] | None) -> Path:
    """Return `requested`, or else the source's `output` or `dist`, which must be inside the working directory."""
    setting = read_output_setting(source_path) if requested is None else None
    return select_directory(requested, Path(setting or DEFAULT_OUTPUT_DIRECTORY))


def list_output_paths(source_path: Path, output_directory: Path) -> list[Path]:
    """Return the paths that must not be read as source."""
    root, directories = source_path.resolve(), [(output_directory / target).resolve() for target in list_target_names()]
    if any(map(root.is_relative_to, directories)):
        text = f"the source is inside the output in {output_directory}"
        raise FatalError(BAD_BUILD_REQUEST, Location(str(source_path)), text, "choose another output directory")
    return directories if root.is_relative_to(output_directory.resolve()) else [output_directory]


def check_hidden_files(
    source: Source,
    output_directory: Path,
    report: Report,
    *,
    option: str = "--out",
    generated_names: Sequence[str] = (),
) -> None:
    """Report what a plugin loses because `output_directory`, which `option` selects, is inside it."""
    real_directory, location = output_directory.resolve(), Location(str(output_directory))
    for plugin in source.plugins:
        root = Path(plugin.root).resolve()
        if root not in real_directory.parents:
            continue
        relative_directory = real_directory.relative_to(root)
        hidden_paths = sorted(
            f"{relative_directory.as_posix()}/{path.name}"
            for path in output_directory.glob("[!.]*")
            if path.suffix not in _ARCHIVE_SUFFIXES and path.name not in (*list_target_names(), *generated_names)
        )
        required_paths = _filter_referenced_paths(plugin, hidden_paths) if hidden_paths else []
        if required_paths or relative_directory.parts[0] in _COMPONENT_DIRECTORIES:
            path = required_paths[0] if required_paths else relative_directory.parts[0]
            text = f"the plugin's {path} would be excluded from every bundle"
            report.add(OUTPUT_HIDES_SOURCE, location, text, f"choose another {option}")
        elif hidden_paths:
            subject = hidden_paths[0] + f" and {len(hidden_paths) - 1} more" * (len(hidden_paths) > 1)
            text = f"{subject}: excluded, as part of the output directory"
            report.add(OUTPUT_SHARED, location, text, f"if the plugin needs this, choose another {option}")


def _filter_referenced_paths(plugin: Plugin, paths: list[str]) -> list[str]:
    texts = [
        *(str(component.fields.data) for component in plugin.all_components),
        *(component.body for component in plugin.components),
    ]
    return [path for path in paths if any(f"{PLUGIN_ROOT_VARIABLE}/{path}" in text for text in texts)]
