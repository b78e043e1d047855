"""Finds hooks that use a plugin's directory but are not in the receipt: the user's, or portkit's after a merge."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from portkit.adapters import InstallMethod, load_adapter
from portkit.content import File
from portkit.fields import Keys
from portkit.findings import FatalError
from portkit.formats.edit_document import compute_fingerprint
from portkit.formats.text import decode_text
from portkit.install.entries import list_strings
from portkit.install.locations import Locations
from portkit.install.receipt import Record
from portkit.install.root import STATE_DIRECTORY
from portkit.install.staged_filesystem import StagedFilesystem
from portkit.resources import list_builtin_target_names

PLUGINS_DIRECTORY = f"{STATE_DIRECTORY}/plugins/"

# Hooks outlive the version that wrote them, so these match only the structure of a command, never its wording.
_BRIDGE_DIRECTORY = ".portkit-bridge"
_GENERATED_COMMAND = rf'{{directory}}/{re.escape(_BRIDGE_DIRECTORY)}/|_PLUGIN_ROOT="[^"]*{{directory}}"'


class UntrackedHook(Struct, frozen=True):
    """A hook at `keys` in `config`, or with empty `keys`, the whole file. `text` has all of its strings.

    `is_generated` means that each of its commands starts the bridge or sets the plugin root, as portkit's do.
    """

    config: str
    keys: Keys
    text: str
    is_generated: bool


def references_plugin(text: str, plugin: str) -> bool:
    """Whether `text` contains the path of the plugin's installed directory."""
    return bool(re.search(rf"{re.escape(PLUGINS_DIRECTORY + plugin)}(?![\w.-])", text))


def file_references_plugin(file: File, plugin: str) -> bool:
    directory = (PLUGINS_DIRECTORY + plugin).encode()
    pattern, window = re.compile(re.escape(directory) + rb"[^\w.-]"), b""
    for chunk in file.read_chunks():
        if pattern.search(window := window[-len(directory) :] + chunk):
            return True
    return window.endswith(directory)


def find_target_hooks(filesystem: StagedFilesystem, record: Record, target: str) -> Iterator[UntrackedHook]:
    """Search the files that portkit writes for `target`. `record` is the plugin's state after the run."""
    root = filesystem.root
    config_directories = (
        {target: root.get_config_directory(target).as_posix()} | record.config_directories
        if root.install_method is InstallMethod.USER
        else {}
    )
    return _search_configs(filesystem, record, Locations(root, record.name, [target], config_directories).hooks)


def find_other_hooks(filesystem: StagedFilesystem, record: Record) -> Iterator[UntrackedHook]:
    """Search the JSON files that clients load in addition to those that portkit writes."""
    names = {
        name
        for target in list_builtin_target_names()
        for name in load_adapter(target).install_methods[InstallMethod.PROJECT].also_loaded_paths
    }
    return _search_configs(filesystem, record, (name for name in names if name.endswith(".json")))


def _search_configs(filesystem: StagedFilesystem, record: Record, names: Iterable[str]) -> Iterator[UntrackedHook]:
    candidates = [
        (name, keys, hook, text)
        for name in sorted(names)
        if name not in record.owned.files
        for keys, hook in _list_hooks(filesystem, name, record.name)
        if references_plugin(text := "\n".join(list_strings(hook)), record.name)
    ]
    if not candidates:
        return
    tracked = {(entry.keys, compute_fingerprint(entry.value)) for entry in record.owned.entries}
    generated_command = re.compile(_GENERATED_COMMAND.format(directory=re.escape(PLUGINS_DIRECTORY + record.name)))
    for name, keys, hook, text in candidates:
        if (keys[:-1], compute_fingerprint(hook)) not in tracked:
            handlers = hook["hooks"] if isinstance(hook, dict) and isinstance(hook.get("hooks"), list) else [hook]
            is_generated = all(generated_command.search(" ".join(list_strings(handler))) for handler in handlers)
            yield UntrackedHook(name, keys, text, is_generated or (not keys and _BRIDGE_DIRECTORY in text))


def _list_hooks(filesystem: StagedFilesystem, name: str, plugin: str) -> list[tuple[Keys, Any]]:
    """Return the staged hooks of a config, if it referenced the plugin before the run."""
    with suppress(FatalError):  # The file is invalid, unreadable or linked to a path outside the project.
        path = filesystem.locate_shared_file(name)
        original, staged = filesystem.read_original(path), filesystem.read_file(path)
        if original and staged and (PLUGINS_DIRECTORY + plugin).encode() in original.data.replace(b"\\/", b"/"):
            if not path.endswith((".json", ".toml")):
                return [((), decode_text(staged.data, errors="replace"))]
            events = filesystem.read_document(path).get_value(("hooks",))
            if isinstance(events, list):  # One list has the hooks of all events.
                return [(("hooks", index), hook) for index, hook in enumerate(events)]
            return [
                (("hooks", event, index), hook)
                for event, hooks in (events.items() if isinstance(events, dict) else ())
                if isinstance(hooks, list)
                for index, hook in enumerate(hooks)
            ]
    return []
