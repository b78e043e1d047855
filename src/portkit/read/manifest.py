"""Validates the manifest of a plugin or marketplace, after it has been translated to Claude Code's keys."""

from collections.abc import Mapping
from typing import Any

lazy from packaging.specifiers import InvalidSpecifier, SpecifierSet

from portkit import __version__
from portkit.configure.variables import get_default_values
from portkit.fields import Fields
from portkit.findings import DiagnosticRule, Report, Severity
from portkit.model.values import omit_keys
from portkit.read.normalize import create_slug, normalize_list
from portkit.read.validation import INVALID_FIELD, RECOVERABLE_FIELD, Normalizers, validate_fields

INCOMPATIBLE_PORTKIT = DiagnosticRule(
    "requires-portkit",
    Severity.ERROR,
    "The source requires other versions of portkit than this one, so this one might build it incorrectly.",
)

_NAME_CONSTRAINT = "must be letters, digits, `.`, `_` and `-`"
_NORMALIZERS: Normalizers = {
    **dict.fromkeys(("keywords", "tags"), normalize_list),
    **dict.fromkeys(("author", "owner"), lambda value: {"name": value} if isinstance(value, str) else value),
    "repository": lambda value: value.get("url", value) if isinstance(value, dict) else value,
}


def read_manifest(raw_manifest: Fields, kind: str, fallback_name: str, report: Report, *, strict: bool) -> Fields:
    """The result always has a `name` that is safe in a path."""
    raw_name = raw_manifest.get("name")
    name = create_slug(raw_name if isinstance(raw_name, str) else "") or create_slug(fallback_name) or kind
    if raw_name != name and (raw_name is not None or strict):
        problem = "is missing" if raw_name is None else _NAME_CONSTRAINT
        rule, message = (
            (INVALID_FIELD, problem) if strict else (RECOVERABLE_FIELD, f"{problem}; it is read as `{name}`")
        )
        report.add(rule, raw_manifest.get_location("name"), message, f"write `{name}`", subject="`name`")
    fields = raw_manifest.replace_data({"name": name} | omit_keys(raw_manifest, "name"))
    manifest = validate_fields(fields, kind, report, strict=strict, normalizers=_NORMALIZERS, strict_keys=("exclude",))
    assert manifest is not None, "`name` is the only required key"
    for target, overrides in manifest.get("overrides", {}).items():
        if "name" in overrides and overrides["name"] != create_slug(str(overrides["name"])):
            location = manifest.get_location("overrides", target, "name")
            report.add(INVALID_FIELD, location, _NAME_CONSTRAINT, "rename it", subject="`name`")
    if "requires-portkit" in manifest:
        _check_portkit_version(manifest, report)
    return manifest


def resolve_variables(manifest: Fields, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the declared defaults, overridden by those `values` that the manifest declares."""
    declared = manifest.get("variables", {})
    return get_default_values(manifest) | {name: value for name, value in values.items() if name in declared}


def _check_portkit_version(manifest: Fields, report: Report) -> None:
    specifier, location = manifest["requires-portkit"], manifest.get_location("requires-portkit")
    try:
        if not SpecifierSet(specifier).contains(__version__, prereleases=True):
            message = f"this needs portkit {specifier}, not {__version__}"
            report.add(INCOMPATIBLE_PORTKIT, location, message, "install a matching version")
    except InvalidSpecifier:
        hint = "write one like `>=0.1,<2`"
        report.add(INVALID_FIELD, location, "must be a range of versions", hint, subject="`requires-portkit`")
