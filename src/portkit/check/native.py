"""Checks the files that a client reads itself, against `adapters/<target>/schemas/`.

A schema's `x-portkit` says which files it is for. `files` are that client's wherever they are found. `bundleFiles` have
names that clients share, and count only in a bundle of that client: one that was read in its layout, or that holds a
file whose schema `marksBundle`. `manifestKey` is the key with which a manifest names such files itself, `strictSyntax`
rules out comments in JSON and lenient YAML, and `effect` is what the client does with a file that is invalid,
unless the failing subschema has an `x-effect` of its own.
"""

import json
import os
import re
from collections.abc import Iterator
from copy import replace
from functools import cache
from glob import escape, glob
from typing import NamedTuple

from msgspec import Struct

from portkit.check.documents import parse_document
from portkit.check.problem import FixableFinding
from portkit.fields import Fields
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.formats.frontmatter import Header
from portkit.model.prompts import HIDDEN_NAME_KEY
from portkit.model.schemas import create_validator
from portkit.model.validator import Schema, Validator
from portkit.model.values import as_list, as_mapping, omit_keys
from portkit.read.directory import load_file
from portkit.read.violations import describe_error
from portkit.resources import find_adapter_directory

CLIENT_SCHEMA = DiagnosticRule(
    "client-schema",
    Severity.WARNING,
    """A file that a client reads itself does not match that client's schema.

Most clients then silently drop the file or the component. This affects users who install the source directly: the
output of `portkit build` matches each client's schema. The schemas are in adapters/TARGET/schemas/.""",
)

_JSON_HINT = "remove comments and trailing commas, and check the syntax"
_YAML_HINT = "quote the value"


class SyntaxViolation(NamedTuple):
    location: Location
    text: str
    hint: str


class Document(Struct, frozen=True):
    """`kind` is the name of its schema, such as `hooks`."""

    target: str
    kind: str
    fields: Fields
    syntax_error: SyntaxViolation | None


@cache
def load_schemas(target: str) -> dict[str, Schema]:
    paths = sorted((find_adapter_directory(target) / "schemas").glob("*.schema.json"))
    return {path.name.removesuffix(".schema.json"): json.loads(path.read_bytes()) for path in paths}


@cache
def _get_validator(target: str, kind: str) -> Validator:
    return create_validator(load_schemas(target)[kind])


class NativeDirectory:
    """A directory in which clients may read files. It is listed once, since few of their paths exist."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._real_prefix = os.path.join(os.path.realpath(path), "")
        self._names = {name.lower() for name in os.listdir(path)}

    def find_files(self, pattern: str) -> Iterator[str]:
        """Yield the files that match the glob `pattern`, except those that a symlink puts outside the directory."""
        top = pattern.partition("/")[0]
        if top.lower() not in self._names and re.fullmatch(r"\.?\w[\w.-]*", top, re.ASCII):
            return
        for name in sorted(glob(pattern, root_dir=self.path, recursive=True)):
            path = os.path.normpath(os.path.join(self.path, name))
            if os.path.isfile(path) and os.path.realpath(path).startswith(self._real_prefix):
                yield path


def read_documents(root: NativeDirectory, target: str, *, is_bundle: bool = False) -> list[Document]:
    """Return the files that the client `target` would read in the directory `root`."""
    options_by_kind = {kind: schema["x-portkit"] for kind, schema in load_schemas(target).items()}
    documents = [
        document
        for kind in options_by_kind
        for document in _read_files(root, target, kind, options_by_kind[kind].get("files", ()))
    ]
    documents = [_merge_registration(root, each, options_by_kind[each.kind].get("registeredIn")) for each in documents]
    if not is_bundle and not any(options_by_kind[document.kind].get("marksBundle") for document in documents):
        return documents
    manifest = next((document.fields for document in documents if document.kind == "plugin"), Fields({}))
    for kind, options in options_by_kind.items():
        manifest_paths = manifest.get(options.get("manifestKey", ""))
        paths = [escape(path) for path in as_list(manifest_paths) if isinstance(path, str)]
        documents += _read_files(
            root, target, kind, options.get("bundleFiles", ()) if manifest_paths is None else paths
        )
    return documents


def _merge_registration(root: NativeDirectory, document: Document, registry: dict[str, str] | None) -> Document:
    """A config's table may name the file of `document`, and then supplies its name and further fields."""
    if registry is None:
        return document
    for config in _read_files(root, document.target, document.kind, [registry["file"]]):
        for name, table in as_mapping(config.fields.get(registry["table"])).items():
            path = os.path.join(os.path.dirname(config.fields.path), str(as_mapping(table).get(registry["key"])))
            if os.path.normpath(path) == document.fields.path:
                data = {"name": name, **omit_keys(table, registry["key"]), **document.fields}
                return replace(document, fields=document.fields.replace_data(data))
    return document


def _read_files(root: NativeDirectory, target: str, kind: str, patterns: list[str]) -> Iterator[Document]:
    is_strict = load_schemas(target)[kind]["x-portkit"].get("strictSyntax")
    for path in (path for pattern in patterns for path in root.find_files(pattern)):
        try:
            data = load_file(path).data
            header = parse_document(data, path)
        except FatalError as error:
            finding = error.finding
            hint = _JSON_HINT if path.endswith((".json", ".jsonc")) else finding.help or _YAML_HINT
            yield Document(
                target, kind, Fields({}, path), SyntaxViolation(finding.location or Location(path), finding.text, hint)
            )
        else:
            yield Document(target, kind, header.fields, _find_syntax_extension(data, header) if is_strict else None)


def _find_syntax_extension(data: bytes, header: Header) -> SyntaxViolation | None:
    """Return the first syntax that portkit's lenient parsers accept and a strict parser rejects."""
    if header.invalid_keys:
        return SyntaxViolation(
            min(map(header.fields.get_location, header.invalid_keys)), "not valid YAML without quotes", _YAML_HINT
        )
    if header.fields.path.endswith(".json"):
        try:
            json.loads(data)
        except json.JSONDecodeError as error:
            return SyntaxViolation(
                Location(header.fields.path, error.lineno, error.colno), "not plain JSON", _JSON_HINT
            )
    return None


def check_document(document: Document) -> Iterator[FixableFinding]:
    schema = load_schemas(document.target)[document.kind]
    effect = schema["x-portkit"]["effect"]
    if document.syntax_error:
        location, text, hint = document.syntax_error
        yield FixableFinding(CLIENT_SCHEMA, location, "", f"{text}, so {effect}", hint, target=document.target)
        return
    data = document.fields.data
    if hidden_name := as_mapping(data.get("metadata")).get(HIDDEN_NAME_KEY):  # The build hid this skill on purpose.
        data = {"name": hidden_name} | data
    for error in _get_validator(document.target, document.kind).iter_errors(data):
        field_effect = error.schema.get("x-effect", effect)
        for keys, text, hint, *_ in describe_error(error):
            subject = next((f"`{key}`" for key in reversed(keys) if isinstance(key, str)), "")
            location = document.fields.get_location(*keys)
            yield FixableFinding(
                CLIENT_SCHEMA, location, subject, f"{text}, so {field_effect}", hint, target=document.target
            )
