"""Manifests and marketplace entries of one plugin that give it different versions."""

import os
from collections.abc import Iterator

from portkit.check.native import Document
from portkit.check.problem import FixableFinding
from portkit.fields import Fields
from portkit.findings import DiagnosticRule, Severity
from portkit.model import Plugin

VERSION_DRIFT = DiagnosticRule(
    "version-drift",
    Severity.WARNING,
    """Two manifests, or a manifest and a marketplace entry, give one plugin different versions.

Clients update a plugin only when the version that they read changes, so the users of one of them never get the
release. In a marketplace entry the version is best omitted: the plugin's manifest takes precedence.""",
)


def check_versions(
    plugin: Plugin, plugin_documents: list[Document], marketplace_documents: list[Document]
) -> Iterator[FixableFinding]:
    """The documents are the files that clients read in the plugin's directory and in the marketplace's."""
    manifests = [document.fields for document in plugin_documents if document.kind == "plugin"]
    for marketplace in (document.fields for document in marketplace_documents if document.kind == "marketplace"):
        manifests += _find_entries(marketplace, plugin.name)
    versioned = [fields for fields in manifests if isinstance(fields.get("version"), str)]
    # The manifest that was read comes first. Its version is taken as written, before the reader's normalization.
    versioned.sort(key=lambda fields: fields.path != plugin.fields.path)
    if plugin.version and not plugin.fields.path.endswith(".json"):
        versioned.insert(0, plugin.fields)
    for fields in versioned[1:]:
        if fields["version"] != versioned[0]["version"]:
            other_path = os.path.relpath(versioned[0].path, plugin.root)
            text = f"is {fields['version']} here, but {versioned[0]['version']} in {other_path}"
            yield FixableFinding(VERSION_DRIFT, fields.get_location("version"), plugin.name, text, "make them the same")


def _find_entries(marketplace: Fields, name: str) -> Iterator[Fields]:
    entries = marketplace.get("plugins")
    for index, entry in enumerate(entries if isinstance(entries, list) else ()):
        if isinstance(entry, dict) and entry.get("name") == name:
            yield marketplace.get_child("plugins", index)
