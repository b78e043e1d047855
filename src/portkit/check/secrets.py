"""Secrets that are still in the model after reading. Every output is derived from the model."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from portkit.check.problem import get_file_location
from portkit.content import File
from portkit.fields import Fields, Keys
from portkit.findings import DiagnosticRule, Finding, Location, Severity
from portkit.model import Plugin, Source
from portkit.secrets import (
    Secret,
    find_secrets,
    find_url_secrets,
    is_credential_file,
    is_credential_file_name,
    mask_secrets,
    scan_file,
)
from portkit.secrets.compressed import SIGNATURES, scan_compressed_file

EXPOSED_SECRET = DiagnosticRule(
    "exposed-secret",
    Severity.ERROR,
    """A token, password or private key is in a location where no variable reference can replace it.

Bundles, installed files and imported sources get published, so nothing is written. Remove the value, read it from the
environment, and revoke it if the file was ever shared. If the value is not secret, copy the fingerprint from the
message into `allow-secrets` in the plugin's or marketplace's manifest. Example values, such as those that contain
`EXAMPLE`, `your` or `xxxx`, are not reported.""",
)

# Locating a secret costs a pass over its file.
_MAX_FINDINGS_PER_FILE = 20


def check_secrets(source: Source) -> list[Finding]:
    """Return one error for each secret of each file, unless `allow-secrets` lists its fingerprint."""
    marketplace = _SecretCollector(source.fields)
    for fields in (source.fields, *source.remote):
        marketplace.scan_fields(fields)
    findings = marketplace.findings
    for plugin in source.plugins:
        collector = _SecretCollector(source.fields, plugin.fields)
        collector.scan_plugin(plugin)
        findings += collector.findings
    return findings


class _SecretCollector:
    def __init__(self, *manifests: Fields) -> None:
        self.findings: list[Finding] = []
        self._allowed = {fingerprint for manifest in manifests for fingerprint in manifest.get("allow-secrets", ())}
        self._reported_by_path: dict[str, set[str]] = {}

    def scan_plugin(self, plugin: Plugin) -> None:
        for component in (plugin, *plugin.all_components):
            self.scan_fields(component.fields)
        for hook in plugin.hooks:
            self.scan_fields(hook.group.replace_data({**hook.group, "hooks": hook.event}))
        for component in plugin.components:
            # The header's comments are copied too.
            for secret in self._find_new_secrets(component.header, component.fields.path):
                self._report_secret(secret, Location(component.fields.path))
            for secret in self._find_new_secrets(component.body, component.fields.path):
                self._report_secret(secret, component.get_body_location(secret.start))
        self._scan_files(plugin)
        paths = (plugin.name, *plugin.files, *(component.path for component in plugin.components))
        for secret in self._find_new_secrets("\n".join(paths), plugin.root):
            path = next((path for path in paths if secret.value in path), "")
            self._report_secret(secret, get_file_location(plugin, mask_secrets(path)))

    def scan_fields(self, fields: Fields) -> None:
        # In JSON, each value follows its key, which the detector needs for `apiKey: VALUE`.
        text = _dump_json(fields.data)
        for secret in (*find_secrets(text), *_find_hook_url_secrets(text)):
            if self._record_secret(secret, fields.path):
                self._report_secret(secret, fields.get_location(*_find_keys(fields.data, secret.value)))

    def _scan_files(self, plugin: Plugin) -> None:
        for path, file in plugin.files.items():
            if _contains_secret(file) and not _is_included_credential_file(plugin, path):
                self._scan_file(file, get_file_location(plugin, path).path)
        for destination, file in plugin.scaffold.items():
            source_path = plugin.fields.get("scaffold", {}).get(destination, destination)
            self._scan_file(file, get_file_location(plugin, source_path).path)

    def _scan_file(self, file: File, path: str) -> None:
        for secret, line, column in _find_file_secrets(file):
            if self._record_secret(secret, path):
                self._report_secret(secret, Location(path, line, column))

    def _find_new_secrets(self, text: str, path: str) -> Iterator[Secret]:
        return (secret for secret in find_secrets(text) if self._record_secret(secret, path))

    def _record_secret(self, secret: Secret, path: str) -> bool:
        """Return whether `secret` is to be reported for `path`, and record that it is."""
        reported = self._reported_by_path.setdefault(path, set())
        fingerprint = secret.fingerprint
        if fingerprint in self._allowed or fingerprint in reported or len(reported) >= _MAX_FINDINGS_PER_FILE:
            return False
        reported.add(fingerprint)
        return True

    def _report_secret(self, secret: Secret, location: Location) -> None:
        hint = (
            "remove it and read it from the environment; "
            f"if it is not secret, add `{secret.fingerprint}` to `allow-secrets` in the manifest"
        )
        self.findings.append(Finding(EXPOSED_SECRET, location, f"this {secret.description} would be published", hint))


def _find_hook_url_secrets(json_text: str) -> list[Secret]:
    """The reader redacts the `url` of an HTTP server, but cannot redact that of an HTTP hook."""
    urls = re.findall(r'"url": "([^"]*+)"', json_text) if '"type": "http"' in json_text else ()
    return [secret for url in urls for secret in find_url_secrets(url)]


def _contains_secret(file: File) -> bool:
    return any(_find_file_secrets(file))


def _find_file_secrets(file: File) -> Iterator[tuple[Secret, int, int]]:
    """Yield each secret with its line and column, which are 1 for a secret in compressed content."""
    yield from scan_file(file)
    if not isinstance(file.content, bytes) or file.content.startswith(SIGNATURES):
        with io.BytesIO(file.content) if isinstance(file.content, bytes) else open(file.content.path, "rb") as stream:
            yield from ((secret, 1, 1) for secret in scan_compressed_file(stream))


def _is_included_credential_file(plugin: Plugin, path: str) -> bool:
    """The directory scan excludes such a file unless `include` names it, which is the author's explicit decision."""
    is_credential = is_credential_file_name(path.rpartition("/")[2])
    return "include" in plugin.fields and (is_credential or is_credential_file(path, plugin.files[path]))


def _dump_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _find_keys(value: Any, text: str) -> Keys:
    """Return the keys of the innermost value whose JSON contains `text`."""
    items = value.items() if isinstance(value, Mapping) else enumerate(value) if isinstance(value, list) else ()
    return next(((key, *_find_keys(item, text)) for key, item in items if text in _dump_json({key: item})), ())
