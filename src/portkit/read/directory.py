"""A directory of the source, and the functions that read and parse a file in it."""

import os
import posixpath
import stat
from collections.abc import Collection, Iterable, Mapping
from copy import replace
from pathlib import Path
from typing import Any
lazy import json
lazy import tomllib

from msgspec import Struct, field

from portkit import git
from portkit.content import File, has_executable_header
from portkit.fields import Fields, Keys
from portkit.filesystem.changes import read_bytes
from portkit.filesystem.spool import MemoryBudget
from portkit.findings import DiagnosticRule, FatalError, Finding, Location, Report, Severity
from portkit.formats import jsonc, yaml
from portkit.formats.syntax import LIMIT, SYNTAX, ScalarConverter
from portkit.formats.text import decode_text
from portkit.read.gitignore import GitIgnore

MAX_FILE_BYTES = 64 << 20
MAX_TEXT_BYTES = 2 << 20
DEFAULT_SOURCE = Path("canonical")

UNREADABLE_FILE = DiagnosticRule(
    "unreadable-file",
    Severity.ERROR,
    "A file cannot be opened, or one that must be text is not UTF-8. Every client reads components and manifests as "
    "UTF-8, with or without a byte order mark.",
)
OUTSIDE_SOURCE = DiagnosticRule(
    "outside-source",
    Severity.ERROR,
    "A symlink or a path in a manifest points outside the source directory. portkit never follows one, since that "
    "could copy any file of this machine into a bundle that is then published.",
)


class SourceDirectory(Struct, frozen=True):
    """`path` is valid in the working directory. Nothing outside the real path `boundary` or in `skipped_paths` is read.

    For a directory that is read in several layouts, `scan_cache` has each scan and `header_cache` each frontmatter.
    `merged_paths` are the display paths of the components that an earlier layout has read, which the next one skips.
    `memory_budget` is shared by all plugins of the source.
    Templates are expanded for `targets`, in addition to the core ones, or for every target if it is None.
    """

    path: Path
    boundary: str
    report: Report
    gitignore: GitIgnore
    skipped_paths: frozenset[str] = frozenset()
    merged_paths: frozenset[str] = frozenset()
    variables: Mapping[str, Any] = field(default_factory=dict)
    targets: Collection[str] | None = None
    scan_cache: dict[Any, tuple[dict[str, File], list[Finding]]] = field(default_factory=dict)
    header_cache: dict[Any, Any] | None = None
    memory_budget: MemoryBudget = field(default_factory=MemoryBudget)

    def __post_init__(self) -> None:
        if self.path == DEFAULT_SOURCE and self.path.is_symlink():
            reject_external_symlink(self.path)

    @property
    def name(self) -> str:
        return os.path.basename(os.path.abspath(self.path))

    def get_subdirectory(self, name: str) -> SourceDirectory:
        return replace(self, path=self.path / name)

    def get_display_path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.path, name))

    def find_first_file(self, names: Iterable[str]) -> str | None:
        return next((name for name in names if os.path.isfile(os.path.join(self.path, name))), None)

    def contains_path(self, real_path: str) -> bool:
        return os.path.join(real_path, "").startswith(os.path.join(self.boundary, ""))

    def read_config(self, name: str, convert_scalar: ScalarConverter | None = None) -> Fields:
        """Parse a manifest or other config file, before the scan. Raises `FatalError`."""
        display_path = self.get_display_path(name)
        if not self.contains_path(os.path.realpath(display_path)):
            raise create_outside_source_error(display_path)
        return parse_config(load_file(display_path).data, display_path, self.report, convert_scalar)


def create_outside_source_error(display_path: str) -> FatalError:
    help = "copy the file in, `exclude` the symlink, or read a directory that contains both"
    return FatalError(OUTSIDE_SOURCE, Location(display_path), "this symlink leads out of the source", help)


def reject_external_symlink(path: Path, project_directory: Path | None = None) -> None:
    """Raise `FatalError` if `path` resolves to a location outside the project, by default the current repository."""
    project_directory = project_directory or git.find_repository_root(Path.cwd()) or Path.cwd()
    real_path = os.path.realpath(path)
    if not Path(real_path).is_relative_to(project_directory.resolve()):
        help = f"to read that location, pass its real path as the source: {real_path}"
        raise FatalError(OUTSIDE_SOURCE, Location(str(path)), "a symlink in this path points outside the project", help)


def normalize_manifest_path(manifest_path: str) -> str | None:
    """Normalize a path from a manifest. Return "" for the source directory itself, and None for a path outside it."""
    path = posixpath.normpath(manifest_path.replace("\\", "/"))
    if path.partition("/")[0] in ("", "..") or path[1:2] == ":" or "\0" in path:
        return None
    return "" if path == "." else path


def load_file(path: str, status: os.stat_result | None = None) -> File:
    """Read a file into memory. Pass `status` to save a system call. Raises `FatalError`."""
    try:
        status = status or os.stat(path)
        check_file_size(path, status)
        data = read_bytes(path, status.st_size)
    except OSError as error:
        raise create_read_error(path, error) from None
    return File(data, is_executable(status, data))


def check_file_size(path: str, status: os.stat_result) -> None:
    if status.st_size > MAX_FILE_BYTES:
        raise FatalError(LIMIT, Location(path), f"the file is larger than {MAX_FILE_BYTES >> 20} MiB", "`exclude` it")


def is_executable(status: os.stat_result, header: bytes) -> bool:
    """Windows has no executable bit, so there it is inferred from `header`, the start of the file's content."""
    return has_executable_header(header) if os.name == "nt" else bool(status.st_mode & stat.S_IXUSR)


def create_read_error(path: str, error: OSError) -> FatalError:
    return FatalError(UNREADABLE_FILE, Location(path), f"cannot be read: {error.strerror}", "check its permissions")


def decode_source_text(data: bytes, path: str) -> str:
    """Decode the content of the file at `path` to text with LF line endings. Raises `FatalError`."""
    if len(data) > MAX_TEXT_BYTES:
        raise FatalError(LIMIT, Location(path), f"the text is larger than {MAX_TEXT_BYTES >> 20} MiB", "split it")
    if b"\0" in data:
        raise FatalError(
            UNREADABLE_FILE, Location(path), "the file is binary or UTF-16", "save it as UTF-8, or `exclude` it"
        )
    try:
        text = decode_text(data)
    except UnicodeDecodeError as error:
        location = Location(path, error.object.count(b"\n", 0, error.start) + 1)
        raise FatalError(UNREADABLE_FILE, location, "the text is not UTF-8", "save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def parse_config(data: bytes, path: str, report: Report, convert_scalar: ScalarConverter | None = None) -> Fields:
    """Parse YAML, TOML or JSON with comments, according to the suffix of `path`."""
    text = decode_source_text(data, path)
    if path.endswith((".yaml", ".yml")):
        return yaml.parse_mapping(text, path, as_text=_is_text_field, convert_scalar=convert_scalar)
    if path.endswith(".toml"):
        return _parse_toml(text, path)
    return jsonc.parse_object(text, path, report=report, convert_scalar=convert_scalar)


def _is_text_field(keys: Keys) -> bool:
    """As numbers, `version: 1.10` and `args: [--python, 3.10]` would lose a digit."""
    if len(keys) == 1 or keys[0] in ("plugins", "metadata"):
        return keys[-1] == "version"
    return keys[-2] in ("args", "env", "headers") and keys[0] != "settings" and len(keys) > 2


def _parse_toml(text: str, path: str) -> Fields:
    try:  # The round trip through JSON converts dates to strings.
        return Fields(jsonc.parse_object(json.dumps(tomllib.loads(text), default=str), path).data, path)
    except tomllib.TOMLDecodeError as error:
        location, reason = Location(path, error.lineno, error.colno), error.msg
    except (ValueError, RecursionError) as error:
        location, reason = Location(path), str(error)
    raise FatalError(SYNTAX, location, f"not valid TOML: {reason}", "check the quotes")
