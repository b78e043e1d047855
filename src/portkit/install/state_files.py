"""Reads and writes the JSON files below .portkit/: one lock and one receipt for each plugin."""

import io
import json
import os
from collections.abc import Callable, Mapping
from functools import cache
from json.encoder import encode_basestring
from typing import Any

from portkit.content import File
from portkit.filesystem.changes import Change, read_file
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.formats.text import decode_text
from portkit.install.locations import get_state_path
from portkit.install.merging import find_conflict_marker, read_unmerged_versions
from portkit.install.root import InstallRoot
from portkit.model.validator import Validator
from portkit.resources import SCHEMAS

FORMAT = 2

BAD_RECEIPT = DiagnosticRule(
    "receipt",
    Severity.ERROR,
    "The receipts and locks distinguish portkit's files from yours, so portkit changes nothing while one is "
    "unreadable. It was written by a newer portkit, edited by hand, or left with merge conflict markers.",
)

_SUFFIX = ".json"
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


def get_state_name(directory: str, plugin_name: str) -> str:
    return f"{directory}/{plugin_name}{_SUFFIX}"


def read_state_files(root: InstallRoot, directory: str, kind: str) -> dict[str, list[dict[str, Any]]]:
    """Return the result of `read_versions` for each file in `directory`, by plugin name."""
    names = _list_plugin_names(root, directory)
    return {
        name: versions for name in names if (versions := read_versions(root, get_state_name(directory, name), kind))
    }


def read_versions(root: InstallRoot, name: str, kind: str) -> list[dict[str, Any]]:
    """Return the data of a file, or of both sides if it is unmerged. `kind` is its definition in the schema."""
    if (file := read_file(get_state_path(root, name))) is None:
        return []
    text = decode_text(file.data, errors="replace")
    versions = read_unmerged_versions(root, name, text)
    texts = filter(None, (versions.ours, versions.theirs)) if versions else [text]
    return [_parse_document(text, root.get_display_path(name), kind) for text in texts]


def plan_state_files(root: InstallRoot, directory: str, contents: Mapping[str, bytes]) -> list[Change]:
    """Return the changes that leave `contents`, by plugin name, in `directory`. Line endings are not compared."""
    changes = []
    for name in dict.fromkeys([*contents, *_list_plugin_names(root, directory)]):
        before = read_file(path := get_state_path(root, get_state_name(directory, name)))
        if (before.data.replace(b"\r\n", b"\n") if before else None) != contents.get(name):
            changes.append(Change(path, before, File(contents[name]) if name in contents else None))
    return changes


def serialize_state(data: Mapping[str, Any]) -> bytes:
    members = {key: value for key, value in data.items() if value}
    # A receipt can have megabytes, of which joining strings would hold a copy for each level.
    with io.TextIOWrapper(buffer := io.BytesIO(), "utf-8", "backslashreplace", newline="") as stream:
        _write_json({"format": FORMAT} | members, "", stream.write)
        print(file=stream, flush=True)
        return buffer.getvalue()


def _list_plugin_names(root: InstallRoot, directory: str) -> list[str]:
    names = os.listdir(path) if os.path.isdir(path := get_state_path(root, directory)) else []
    return sorted(name.removesuffix(_SUFFIX) for name in names if name.endswith(_SUFFIX) and not name.startswith("."))


def _parse_document(text: str, path: str, kind: str) -> dict[str, Any]:
    noun, hint = "lock" if kind == "lock" else "receipt", "restore it from version control"
    try:
        data: dict[str, Any] = json.loads(text)
    except (ValueError, RecursionError) as error:
        if line := find_conflict_marker(text):
            hint = "`git checkout --merge` restores the conflict, which `portkit sync` resolves"
        location = Location(path, line or getattr(error, "lineno", 1), getattr(error, "colno", 1))
        cause = "it has a merge conflict marker" if line else getattr(error, "msg", "it is nested too deeply")
        raise FatalError(BAD_RECEIPT, location, f"the {noun} is not valid JSON: {cause}", hint) from None
    supported_format = 1 if kind == "legacy" else FORMAT
    if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > supported_format:
        message = f"this {noun} has format {data['format']}, and this portkit reads only format {supported_format}"
        line = text.count("\n", 0, max(text.find('"format"'), 0)) + 1
        raise FatalError(BAD_RECEIPT, Location(path, line), message, "upgrade portkit")
    for violation in _get_validator(kind).iter_errors(data):
        message = f"not a valid {noun}: {violation.json_path}: {violation.message[:200]}"
        raise FatalError(BAD_RECEIPT, Location(path), message, hint)
    return data


@cache
def _get_validator(kind: str) -> Validator:
    definitions = json.loads((SCHEMAS / "receipt.schema.json").read_bytes())["$defs"]
    return Validator({**definitions[kind], "$defs": definitions})


def _write_json(value: Any, indent: str, write: Callable[[str], object]) -> None:
    """Write one file, entry or decision per line, so that the file diffs and merges well."""
    inner_indent = indent + "  "
    if isinstance(value, dict) and value and "path" not in value and "kind" not in value:
        brackets, members = "{}", ((f"{encode_basestring(key)}: ", item) for key, item in value.items())
    elif isinstance(value, list) and value:
        brackets, members = "[]", (("", item) for item in value)
    else:
        write(_encode_json(value))
        return
    separator = brackets[0]
    for label, item in members:
        if isinstance(item, str):
            write(f"{separator}\n{inner_indent}{label}{encode_basestring(item)}")
        else:
            write(f"{separator}\n{inner_indent}{label}")
            _write_json(item, inner_indent, write)
        separator = ","
    write(f"\n{indent}{brackets[1]}")
