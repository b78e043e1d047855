"""Read a client's trust and approval records, as its load model describes them. portkit never writes them."""

import os
import posixpath
from collections.abc import Mapping
from copy import replace
from pathlib import Path
from typing import Any

from portkit.adapters import InstallMethod
from portkit.findings import DiagnosticRule, Severity
from portkit.install.root import InstallRoot
from portkit.load_model.declarations import get_load_model
from portkit.load_model.evaluation import predict_items, split_user_path
from portkit.load_model.extraction import find_values
from portkit.load_model.files import FileSet
from portkit.load_model.items import Item, Session, Status

APPROVAL_PENDING = DiagnosticRule(
    "approval-pending",
    Severity.WARNING,
    "The client has no record that you trust this project or approve its hooks, and until it does, it silently skips "
    "them. portkit never writes such a record for you.",
)


def predict_recorded_session(root: InstallRoot, files: FileSet, client: str, directory: str = "") -> list[Item]:
    """Predict an interactive session in `directory`, with the trust and the approvals that `client` has recorded."""
    placeholders = {"project": str(root.directory)}
    is_trusted = root.install_method is InstallMethod.USER or _has_record(root, files, client, "trust", placeholders)
    session = Session(directory, is_trusted, is_interactive=True)
    unapproved = {
        (item.path, item.name)
        for item in predict_items(files, client, replace(session, is_approved=False))
        if item.status is Status.NEEDS_APPROVAL
        and not _has_record(root, files, client, "approval", placeholders | _get_placeholders(root, item))
    }
    return [
        item.exclude(Status.NEEDS_APPROVAL) if (item.path, item.name) in unapproved else item
        for item in predict_items(files, client, session)
    ]


def _get_placeholders(root: InstallRoot, item: Item) -> dict[str, str]:
    native_plugin = item.origin.plugin if item.native_plugin else ""
    return {"path": root.get_absolute_path(item.path), "name": item.name, "native_plugin": native_plugin}


def _has_record(root: InstallRoot, files: FileSet, client: str, purpose: str, placeholders: Mapping[str, str]) -> bool:
    for record in get_load_model(client).records:
        if record["for"] != purpose:
            continue
        if "variable" in record:
            if root.environment.get(record["variable"]) == "true":
                return True
            continue
        document = files.read_document(posixpath.join(*split_user_path(files, client, record["file"])))
        keys = [key.format(**placeholders) for key in record["keys"]]
        if any(_is_granted(root, record, value) for _, value in find_values(document, keys)):
            return True
    return False


def _is_granted(root: InstallRoot, record: Mapping[str, Any], value: Any) -> bool:
    if "directories" in record:
        return _is_trusted(root.directory, _get_members(value), record["directories"])
    return bool(value == record["equals"] if "equals" in record else value)


def _get_members(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return dict.fromkeys(map(str, value), True)
    return value if isinstance(value, dict) else {}


def _is_trusted(project: Path, levels_by_directory: dict[str, Any], trusted_paths: dict[str, str]) -> bool:
    """Trust is inherited by subdirectories, and the longest matching entry decides.

    `trusted_paths` maps each level that grants trust to the path it covers, relative to the entry's directory.
    """
    for directory in sorted(levels_by_directory, key=len, reverse=True):
        level = str(levels_by_directory[directory])
        if project.is_relative_to(os.path.realpath(os.path.join(directory, trusted_paths.get(level, ".")))):
            return levels_by_directory[directory] is True or level in trusted_paths
    return False
