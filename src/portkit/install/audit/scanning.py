"""Applies the scanners to a plugin's source, or to one installed file, and locates what they find."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from copy import replace
from typing import Any

from portkit.content import File
from portkit.fields import Fields, Keys
from portkit.findings import Finding, Location
from portkit.formats.text import decode_text
from portkit.install.audit import remote_code
from portkit.install.audit.hidden_text import find_hidden_text
from portkit.install.audit.risk import Risk
from portkit.install.classification import load_classification
from portkit.install.effects import MAX_PARSED_BYTES
from portkit.model import Component, Kind, Plugin
from portkit.model.server_launcher import unwrap_launcher
from portkit.model.values import as_list

type LocatedRisk = tuple[Location, Risk]

_DOCUMENT_SUFFIXES = (".md", ".mdc", ".mdx", ".txt", ".rst", ".html", ".json", ".po", ".csv")
_SHELL_SUFFIXES = (".sh", ".bash", ".zsh")
_PROGRAM_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".ps1")
_BINARY_PROBE_BYTES = 1024


def create_finding(location: Location, risk: Risk, plugin_name: str) -> Finding:
    return Finding(risk.rule, location, risk.text, risk.help, kind=Kind.PLUGIN, name=plugin_name)


def scan_plugin(plugin: Plugin, is_skipped: Callable[[File], bool] = lambda file: False) -> Iterator[LocatedRisk]:
    """Scan the model, not the files: a template or an escape sequence can produce text that no file contains."""
    for each in (plugin, *plugin.all_components):
        yield from _scan_value(each.fields, (), each.fields.data, is_server=each.kind is Kind.SERVER)
    for component in plugin.components:
        yield from ((component.get_body_location(risk.offset), risk) for risk in _scan_body(component))
    for path, file in (*plugin.files.items(), *plugin.scaffold.items()):
        if not is_skipped(file):
            yield from scan_file(os.path.normpath(os.path.join(plugin.root, path)), file)


def scan_file(path: str, file: File) -> Iterator[LocatedRisk]:
    if file.size > MAX_PARSED_BYTES:
        return
    data, is_document = file.data, path.endswith(_DOCUMENT_SUFFIXES)
    if data.isascii() if is_document else b"\0" in data[:_BINARY_PROBE_BYTES] and not path.endswith(_PROGRAM_SUFFIXES):
        return
    text = decode_text(data, errors="replace")
    risks = list(find_hidden_text(text, is_document=is_document))
    if path.endswith(_SHELL_SUFFIXES) or re.match(r"#!.*\b(?:ba|z|da)?sh\b", text):
        risks += remote_code.scan_shell_script(text)
    elif path.endswith(_PROGRAM_SUFFIXES) or text.startswith("#!"):
        risks += remote_code.scan_program(text, is_powershell=path.endswith(".ps1"))
    yield from _locate_risks(path, text, risks)


def _locate_risks(path: str, text: str, risks: Iterable[Risk]) -> Iterator[LocatedRisk]:
    line, previous_offset = 1, 0
    for risk in sorted(risks, key=lambda risk: risk.offset):
        line, previous_offset = line + text.count("\n", previous_offset, risk.offset), risk.offset
        yield Location(path, line, risk.offset - text.rfind("\n", 0, risk.offset)), risk


def _scan_body(component: Component) -> Iterator[Risk]:
    body = component.body
    yield from find_hidden_text(body, is_document=True)
    is_expanded = component.kind in (Kind.SKILL, Kind.COMMAND) and ("!`" in body or "`!" in body)
    patterns = load_classification("claude").inline_shell if is_expanded else None
    commands = [match for pattern in patterns or () for match in re.finditer(pattern, body)]
    for match in commands:
        yield from (
            replace(each, offset=match.start(1) + each.offset) for each in remote_code.scan_shell_script(match[1])
        )
    for risk in remote_code.scan_prompt(body):
        if not any(match.start() <= risk.offset < match.end() for match in commands):
            yield risk


def _scan_value(fields: Fields, keys: Keys, value: Any, *, is_server: bool) -> Iterator[LocatedRisk]:
    """A mapping with a `command` is a hook or a server, also in frontmatter, `overrides` or `settings`."""
    if isinstance(value, str):
        yield from ((fields.get_location(*keys), risk) for risk in find_hidden_text(value, is_document=True))
    elif isinstance(value, dict | list):
        if isinstance(value, dict) and "command" in value:
            location = fields.get_location(*keys, "command")
            yield from ((location, risk) for risk in _scan_handler(value, is_server=is_server))
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, str) and item.isascii():
                continue
            is_in_server = is_server or str(key).lower().endswith(("servers", "mcp"))
            yield from _scan_value(fields, (*keys, key), item, is_server=is_in_server)


def _scan_handler(handler: dict[str, Any], *, is_server: bool) -> Iterator[Risk]:
    if is_server and (server := unwrap_launcher(handler)) is not handler:
        yield from _scan_handler(server, is_server=True)
    command = handler["command"]
    if is_server or "args" in handler or not isinstance(command, str):
        command = shlex.join(map(str, [*as_list(command), *as_list(handler.get("args", []))]))
    if handler.get("shell") == "powershell":
        yield from remote_code.scan_program(command, is_powershell=True)
    else:
        yield from remote_code.scan_shell_script(command, is_server=is_server)
