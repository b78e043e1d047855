"""Changes the version inside a file's text, and no other character."""

import re
import tomllib
from functools import partial
from pathlib import Path
from typing import Any

from portkit.fields import Fields, Keys
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.formats import jsonc, yaml
from portkit.formats.edit_scalar import set_scalar

VERSION_NOT_FOUND = DiagnosticRule(
    "version-not-found",
    Severity.ERROR,
    "`portkit version` cannot tell where a file stores the version, so it changed no file. JSON, YAML and TOML need a "
    "plain `version` key in a standard table; any other file must contain the current version exactly once.",
)

_DATA_SUFFIXES = (".json", ".jsonc", ".yaml", ".yml", ".toml")
_TABLES: tuple[Keys, ...] = ((), ("project",), ("tool", "poetry"), ("package",), ("workspace", "package"))
_LOCKED_PACKAGE = ("packages", "")  # package-lock.json repeats the version there


def parse_document(text: str, path: Path) -> Fields:
    if path.suffix == ".toml":
        try:
            return Fields(tomllib.loads(text.removeprefix("\ufeff")))
        except tomllib.TOMLDecodeError as error:
            raise FatalError(VERSION_NOT_FOUND, Location(str(path)), f"not valid TOML: {error}") from None
    return (jsonc.parse_object if path.suffix.startswith(".json") else yaml.parse_mapping)(text, str(path))


def set_in_listed_file(text: str, path: Path, old: str | None, new: str) -> str:
    """For a file of `version-files`, such as package.json, pyproject.toml or `__init__.py`."""
    if path.suffix not in _DATA_SUFFIXES:
        old_matches = _find_version(text, old) if old else []
        if not old_matches and len(_find_version(text, new)) == 1:
            return text  # An interrupted run has already updated this file.
        if len(old_matches) != 1:
            problem = f"this must contain the current version, {old or 'which is unset'}, exactly once"
            raise FatalError(VERSION_NOT_FOUND, Location(str(path)), problem, "or remove it from `version-files`")
        return text[: old_matches[0].start()] + new + text[old_matches[0].end() :]
    data = parse_document(text, path).data
    tables = [keys for keys in (*_TABLES, _LOCKED_PACKAGE) if _has_version(data, keys)]
    if not tables:
        raise FatalError(VERSION_NOT_FOUND, Location(str(path)), "this has no `version`", "add one")
    for keys in tables:
        text = set_at_keys(text, path, keys, new)
    return text


def set_at_keys(text: str, path: Path, keys: Keys, new: str) -> str:
    """Set `version` in the mapping at `keys`. If there is none, it is added after `name`."""
    edited = set_scalar(text, (*keys, "version"), new, partial(parse_document, path=path), insert_after="name")
    if edited is not None:
        return edited
    problem = "the version cannot be set without changing something else"
    raise FatalError(
        VERSION_NOT_FOUND, Location(str(path)), problem, "write `version` as a plain key with a literal value"
    )


def _find_version(text: str, version: str) -> list[re.Match[str]]:
    return list(re.finditer(rf"(?<![\d.]){re.escape(version)}(?![\d+-]|\.\d)", text))


def _has_version(value: Any, keys: Keys) -> bool:
    if not isinstance(value, dict):
        return False
    return _has_version(value.get(keys[0]), keys[1:]) if keys else isinstance(value.get("version"), str | float)
