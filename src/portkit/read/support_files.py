"""Prepares the files of a plugin that are not components."""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from portkit.content import File
from portkit.fields import Fields
from portkit.findings import DiagnosticRule, FatalError, Report, Severity
from portkit.formats import emit
from portkit.model import Component, Kind
from portkit.model.paths import PACKAGE_JSON, SKILL_POLICY
from portkit.read.directory import SourceDirectory, parse_config
from portkit.read.layouts import select_manifest_paths
from portkit.read.redaction import redact_secrets
from portkit.read.scalars import preserve_source_text, resolve_scalars
from portkit.read.scan import report_excluded_paths

UNPARSABLE_FILE = DiagnosticRule(
    "unparsable-file",
    Severity.WARNING,
    "Some targets merge generated keys into the plugin's package.json or a skill's agents/openai.yaml. This file "
    "cannot be parsed, so those targets write only the generated keys.",
)

# Some client would load each of these from a bundle, untranslated and with its secrets.
_CONFIG_PATHS = frozenset(
    (
        *("hooks.yaml", "hooks.yml", "hooks.json", "hooks/hooks.json"),
        *("mcp.yaml", "mcp.yml", "mcp.json", ".mcp.json", "mcp_config.json"),
        *(".claude-plugin/mcp.json", ".codex-plugin/mcp.json", ".cursor-plugin/mcp.json"),
    )
)
_SETTINGS_PATH = r"(?:^\.lsp|^settings|(?:^|/)(?:\.?mcp(?:[-_]config)?|opencode|claude_desktop_config))\.jsonc?$"


def prepare_support_files(directory: SourceDirectory, files: Mapping[str, File]) -> dict[str, File]:
    """Sort `files`, exclude those that a client would load as components, and redact secrets in settings files."""
    excluded = {*filter(_is_loaded_by_clients, files), *select_manifest_paths(files)}
    reason = "this layout does not load it, but a client would load a copy"
    report_excluded_paths(directory, sorted(excluded), reason, "name it in the manifest")
    return {
        path: _redact_settings(directory, path, file) if _is_settings_file(path) else file
        for path, file in sorted(files.items())
        if path not in excluded
    }


def parse_merged_files(
    directory: SourceDirectory, files: Mapping[str, File], components: Iterable[Component]
) -> dict[str, Fields]:
    """Parse the files that renderers merge generated keys into, so that no renderer can fail on their syntax."""
    policies = [f"skills/{skill.name}/{SKILL_POLICY}" for skill in components if skill.kind is Kind.SKILL]
    parsed_files = {} if PACKAGE_JSON in files else _inherit_module_type(directory)
    for path in filter(files.__contains__, [PACKAGE_JSON, *policies]):
        convert_scalar = None if path == PACKAGE_JSON else preserve_source_text
        try:
            fields = parse_config(files[path].data, directory.get_display_path(path), Report(), convert_scalar)
        except FatalError as error:
            directory.report.add(UNPARSABLE_FILE, error.finding.location, error.finding.text, error.finding.help)
        else:
            parsed_files[path] = resolve_scalars(fields, directory.report, None, is_native=True)
    return parsed_files


def _inherit_module_type(directory: SourceDirectory) -> dict[str, Fields]:
    """Node.js takes `type` from the nearest package.json, which may be above a plugin in its marketplace."""
    real_path, name = os.path.realpath(directory.path), PACKAGE_JSON
    while real_path != directory.boundary and directory.contains_path(real_path):
        real_path, name = os.path.dirname(real_path), f"../{name}"
        if directory.find_first_file([name]):
            with suppress(FatalError, KeyError):
                package = directory.read_config(name)
                return {PACKAGE_JSON: package.replace_data({"type": package["type"]})}
            break
    return {}


def _is_loaded_by_clients(path: str) -> bool:
    is_skill_entry = path.startswith("skills/") and path.endswith("/SKILL.md") and path.count("/") == 2
    return is_skill_entry or path in _CONFIG_PATHS


def _is_settings_file(path: str) -> bool:
    return path.endswith(("json", "jsonc")) and bool(re.search(_SETTINGS_PATH, path))


def _redact_settings(directory: SourceDirectory, path: str, file: File) -> File:
    with suppress(FatalError):  # No client can parse it either.
        settings = parse_config(file.data, directory.get_display_path(path), Report())
        stem = posixpath.basename(path).strip(".").partition(".")[0]
        redacted = redact_secrets(settings, stem, directory.report, parent_keys=(stem,) if stem == "settings" else ())
        if redacted.data != settings.data:
            return File(emit.format_json(redacted.data).encode())
    return file
