"""Reads hooks that use a client's native protocol."""

import re
from typing import Any

from portkit.fields import Fields
from portkit.findings import DiagnosticRule, Severity
from portkit.model.paths import BRIDGE_DIRECTORY
from portkit.model.values import as_list, map_members, map_strings, omit_keys
from portkit.read.builder import PluginBuilder
from portkit.read.hooks import create_group, get_events
from portkit.read.scalars import parse_number
from portkit.read.translation import PLUGIN_ROOT, Translator

NATIVE_PROTOCOL = DiagnosticRule(
    "own-protocol",
    Severity.NOTE,
    "The hook's script uses one client's payloads and responses, so it is built for that client only, with its event "
    "and matcher unchanged. To build it for every client, rewrite it for Claude Code's events and remove `protocol`.",
)

_MAX_TIMEOUT_MS = 1e15  # A larger integer may overflow in the division.


def add_native_hooks(builder: PluginBuilder, config: Fields, translator: Translator) -> None:
    """Add flat or grouped hooks, except the generated ones that start portkit's bridge."""
    events = get_events(config)
    data = omit_keys(events, "version", "enabled", "disabled")
    for event, entries in data.items():
        if isinstance(entries, list):
            authored_entries = [entry for entry in entries if f"/{BRIDGE_DIRECTORY}/" not in str(entry)]
            data[event] = [_translate_entry(builder, entry, translator) for entry in authored_entries]
    message = f"uses the hook protocol of {translator.adapter.title}, so it is built for that client alone"
    for hook in builder.add_hooks(events.replace_data(data)):
        builder.report.add(NATIVE_PROTOCOL, hook.get_location(), message, subject=f"hook {hook.name}")


def add_mixed_hooks(builder: PluginBuilder, config: Fields, translator: Translator) -> None:
    """For a client in which grouped entries use Claude Code's protocol, and flat entries the native one."""
    events = get_events(config)

    def select_entries(*, is_grouped: bool) -> dict[str, Any]:
        return {
            event: [
                entry
                for entry in as_list(entries)
                if (isinstance(entry, dict) and "hooks" in entry) == is_grouped and BRIDGE_DIRECTORY not in str(entry)
            ]
            for event, entries in omit_keys(events, "version").items()
        }

    builder.add_hooks(events.replace_data(translator.replace_placeholders(select_entries(is_grouped=True))))
    add_native_hooks(builder, events.replace_data(select_entries(is_grouped=False)), translator)


def _translate_entry(builder: PluginBuilder, entry: Any, translator: Translator) -> Any:
    if not isinstance(entry, dict):
        return entry
    entry = translator.replace_placeholders(entry)
    if not (builder.metadata or builder.is_project):
        entry = map_strings(entry, lambda text: _anchor_relative_scripts(builder, text))
    if translator.adapter.hooks and translator.adapter.hooks.timeout_unit == "milliseconds":
        entry = map_members(entry, _convert_timeout_to_seconds)
    return (entry if "hooks" in entry else create_group(entry)) | {"protocol": translator.target}


def _anchor_relative_scripts(builder: PluginBuilder, command: str) -> str:
    """`./guard.sh` depends on the plugin root being the working directory, which an install does not preserve."""

    def anchor_script(match: re.Match[str]) -> str:
        return f'"{PLUGIN_ROOT}/{match[1]}"' if match[1] in builder.source_files else match[0]

    return re.sub(r"(?<!\S)\./([\w./-]++)(?!\S)", anchor_script, command) if "./" in command else command


def _convert_timeout_to_seconds(key: str, value: Any) -> Any:
    milliseconds = parse_number(value) if key == "timeout" else None
    if milliseconds is None or abs(milliseconds) > _MAX_TIMEOUT_MS:
        return value
    return parse_number(milliseconds / 1000)
