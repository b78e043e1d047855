"""Reads and validates a project's adapters. No other module opens their directory, and this one opens two files."""

import json
import os
import re
from collections.abc import Iterable
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from portkit.fields import Fields
from portkit.findings import DiagnosticRule, FatalError, Finding, Location, Severity
from portkit.formats import yaml
from portkit.formats.text import decode_text
from portkit.model.validator import Validator
from portkit.model.values import as_mapping, omit_keys
from portkit.project_adapters.restrictions import check_adapter, check_load_model, list_install_paths
from portkit.read.layouts import get_layouts
from portkit.read.violations import SchemaViolation, find_violations
from portkit.resources import (
    PROJECT_ADAPTER_DIRECTORY,
    PROJECT_ADAPTERS,
    SCHEMAS,
    ProjectAdapter,
    list_builtin_target_names,
)

BAD_ADAPTER = DiagnosticRule(
    "bad-adapter",
    Severity.ERROR,
    "A file in `.portkit/adapters/` does not match its schema, or does something that only a built-in adapter may do. "
    "It may come from someone else's commit, so it is limited to data, and to paths inside the project. Nothing was "
    "changed.",
)

MAX_ADAPTER_COUNT = 16
MAX_FILE_BYTES = 32 << 10
MAX_VALUE_COUNT = 2000

_NAME = re.compile(r"[a-z][a-z0-9-]{0,39}")
# portkit imports the module of a target's name from these packages.
_CLIENT_PACKAGES = ("portkit.clients", "portkit.read.layouts")


def read_adapters(project: Path) -> dict[str, ProjectAdapter]:
    directory = project.resolve() / PROJECT_ADAPTER_DIRECTORY
    _require_no_symlink(directory)
    children = sorted(directory.iterdir()) if directory.is_dir() else []
    children = [child for child in children if child.is_dir() and not child.name.startswith(".")]
    if len(children) > MAX_ADAPTER_COUNT:
        raise _create_error(directory, f"has more than {MAX_ADAPTER_COUNT} adapters", "remove some")
    # Git leaves an empty directory behind when it deletes a file beside an ignored one.
    return {child.name: _read_adapter(child) for child in children if any(child.glob("[!.]*"))}


def _read_adapter(directory: Path) -> ProjectAdapter:
    _require_no_symlink(directory)
    _require_unused_name(directory)
    path, loading_path = directory / "adapter.yaml", directory / "loading.yaml"
    fields = _read_fields(path)
    _raise_violations(fields, _find_schema_violations(_add_user_method(fields.data), "adapter"))
    _raise_violations(fields, check_adapter(fields.data, directory.name))
    load_model = None
    if os.path.lexists(loading_path):
        loading = _read_fields(loading_path)
        _raise_violations(loading, _find_schema_violations(load_model := loading.data, "loading"))
        _raise_violations(loading, check_load_model(load_model))
    digest = sha256(json.dumps([fields.data, load_model]).encode()).hexdigest()
    return ProjectAdapter(_apply_limits(fields.data), load_model, list_install_paths(fields.data), digest)


def _require_no_symlink(path: Path) -> None:
    if Path(os.path.realpath(path)) != path:
        raise _create_error(path, "is a symlink, or is below one", "replace the symlink with a copy")


def _require_unused_name(directory: Path) -> None:
    name, hint = directory.name, "rename the directory, and change `name`"
    if not _NAME.fullmatch(name):
        raise _create_error(directory, "a target's name has at most 40 lowercase letters, digits and hyphens", hint)
    if name in list_builtin_target_names():
        raise _create_error(directory, f"`{name}` is a built-in target, which a project cannot replace", hint)
    is_layout = name in get_layouts() and name not in PROJECT_ADAPTERS
    has_module = any(find_spec(f"{package}.{name.replace('-', '_')}") for package in _CLIENT_PACKAGES)
    if name == "all" or name.endswith("-project") or is_layout or has_module:
        raise _create_error(directory, f"the name `{name}` is reserved", hint)


def _read_fields(path: Path) -> Fields:
    _require_no_symlink(path)
    if not path.is_file():
        raise _create_error(path, "is missing, or is not a regular file", "create it, or remove its directory")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise _create_error(path, f"is larger than {MAX_FILE_BYTES >> 10} KiB", "shorten it")
    try:
        text = decode_text(path.read_bytes())
    except UnicodeDecodeError:
        raise _create_error(path, "is not UTF-8 text", "save it as UTF-8") from None
    size = yaml.ExpandedSize()
    fields = yaml.parse_mapping(text, _get_display_path(path), size=size)
    if size.value_count > MAX_VALUE_COUNT or size.copied_character_count > MAX_FILE_BYTES:
        message = f"has more than {MAX_VALUE_COUNT} values, or its aliases copy more than {MAX_FILE_BYTES >> 10} KiB"
        raise _create_error(path, message, "shorten it")
    return fields


def _add_user_method(data: dict[str, Any]) -> dict[str, Any]:
    """The schema requires the user scope, which only a built-in adapter has."""
    methods = data.get("install_methods")
    return data | {"install_methods": methods | {"user": {"root": ""}}} if isinstance(methods, dict) else data


def _apply_limits(data: dict[str, Any]) -> dict[str, Any]:
    """Return the adapter as portkit uses it: it has no program to start, and claims no support at user scope."""
    support = {
        feature: (as_mapping(cell) or dict.fromkeys(("bundle", "project"), cell))
        | {"user": "dropped: a project's adapter has no user scope"}
        for feature, cell in data["support"].items()
    }
    return omit_keys(data, "executable") | {"support": support}


def _find_schema_violations(data: dict[str, Any], schema_name: str) -> list[SchemaViolation]:
    return find_violations(data, Validator(json.loads((SCHEMAS / f"{schema_name}.schema.json").read_bytes())))


def _raise_violations(fields: Fields, violations: Iterable[SchemaViolation]) -> None:
    findings = []
    for keys, message, hint, *_ in violations:
        subject = f"`{'.'.join(map(str, keys))}`: " if keys else ""
        findings.append(Finding(BAD_ADAPTER, fields.get_location(*keys), subject + message, hint))
    if findings:
        error = FatalError(BAD_ADAPTER, findings[0].location, findings[0].text, findings[0].help)
        error.additional_findings = findings[1:]
        raise error


def _create_error(path: Path, message: str, hint: str) -> FatalError:
    return FatalError(BAD_ADAPTER, Location(_get_display_path(path)), message, hint)


def _get_display_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd(), walk_up=True) if path.anchor == Path.cwd().anchor else path)
