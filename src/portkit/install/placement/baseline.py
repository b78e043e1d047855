"""The files that an install must coexist with: those on the disk, without the output of the plugins in the run."""

import os
from collections.abc import Container, Iterable, Iterator, Mapping

from msgspec import Struct

from portkit.adapters import InstallMethod, load_adapter
from portkit.content import File
from portkit.formats.edit_document import compute_fingerprint
from portkit.install.existing_files import list_owned_resources, scan_existing_files
from portkit.install.receipt import Receipt, Record
from portkit.install.root import STATE_DIRECTORY, InstallRoot
from portkit.load_model.conditions import Violation, find_hidden_items
from portkit.load_model.declarations import Category, Duplicates, get_load_model
from portkit.load_model.files import FileReader, FileSet, Origin, PlannedBlock, PlannedEntry, PlannedFile, Resource
from portkit.render.output import Output
from portkit.targets import list_core_targets, list_project_targets


class Baseline:
    """Since the run's own files are excluded, an update makes the same choices as a first install.

    `records` has the record of every plugin, and is updated as the run places each. `new_files` are those that
    the run creates for the user, which every later run finds on the disk.
    """

    def __init__(
        self, root: InstallRoot, receipt: Receipt, plugin_names: Iterable[str], new_files: Mapping[str, File]
    ) -> None:
        self.root = root
        self.records: dict[str, Record] = dict(receipt.plugins)
        replaced = [self.records[name] for name in plugin_names if name in self.records]
        owned = [resource for record in replaced for resource in list_owned_resources(root, record)]
        get_path = root.get_posix_path if root.install_method is InstallMethod.USER else str
        # A value that portkit added because the file requires it, such as `$schema`, does not make the file the user's.
        owned += (PlannedEntry(get_path(key.path), key.keys, None) for key in receipt.created_keys if key.outline)
        owned_paths = (resource.path for resource in owned if isinstance(resource, PlannedFile))
        self._removed = [resource for resource in owned if not isinstance(resource, PlannedFile)]
        self.files = scan_existing_files(root, owned_paths, new_files).remove_resources(self._removed)
        # A file of the user's still exists if it has nothing but portkit's entries.
        user_paths = {each.path for each in self._removed if root.get_relative_path(each.path) not in receipt.created}
        self._added_keys: set[tuple[str, tuple[str, ...], str]] = set()
        self._added: list[Resource] = [
            PlannedFile(path, "")
            for path in sorted(user_paths)
            if not self.files.has_file(path) and self.files.reader.read_text(self.resolve_path(path)) is not None
        ]

    def resolve_path(self, path: str) -> str:
        return self.files.reader.resolve_path(path)

    def list_clients(self, targets: Iterable[str]) -> list[str]:
        """Return the clients that an install for `targets` must not harm: those that the project may be used with."""
        installed = (target for record in self.records.values() for target in record.owned.targets)
        list_directory = self.files.reader.list_directory
        # Only a hidden directory identifies a client, and comparing one loads every adapter.
        is_configured = any(name[0] == "." and name not in (".git", STATE_DIRECTORY) for name in list_directory(""))
        configured = list_project_targets(lambda path: any(list_directory(path))) if is_configured else []
        # A load model that no test has verified must not change the output for other clients.
        verified = (target for target in configured if load_adapter(target).verified_by)
        return sorted({*targets, *installed, *verified, *list_core_targets()})

    def add_plugin(self, record: Record, outputs: Iterable[Output]) -> None:
        """Make the plugins that are placed later coexist with this one."""
        self.records[record.name] = record
        for resource in _list_shared_resources(outputs, Origin(record.name)):
            if isinstance(resource, PlannedEntry):
                # One hook stands for all of its event. Adding each would make a run quadratic in its plugin count.
                is_hook = resource.append and isinstance(resource.value, dict) and resource.keys[0] == "hooks"
                key = resource.path, resource.keys, "" if is_hook else compute_fingerprint(resource.value)
                if key in self._added_keys:
                    continue
                self._added_keys.add(key)
            self._added.append(resource)

    def find_hidden_hooks(self, outputs: Iterable[Output]) -> Iterator[Violation]:
        """Yield the existing hooks that `outputs` would hide, in a client that takes each event from one file."""
        for output in (output for output in outputs if output.entries):
            if get_load_model(output.target).sections[Category.HOOKS].duplicates is Duplicates.FIRST_FILE_PER_SCOPE:
                after = self.files.add_resources(list(_list_shared_resources([output], Origin())))
                violations = find_hidden_items(self.files, after, [output.target])
                yield from (each for each in violations if each.subject.startswith(f"{Category.HOOKS}/"))

    def select_config_files(self, component_directories: Iterable[str]) -> FileSet:
        """Return the files that destinations depend on.

        Those in `component_directories` affect only names. A project's destinations must be the same in every clone, so
        the home directory is excluded too.
        """
        excluded = frozenset(map(self.resolve_path, component_directories))
        reader = _FilteredReader(self.files.reader, excluded, self.root.install_method is InstallMethod.PROJECT)
        # The plugins of a run share one set, and so its predictions, until one adds an entry or a block.
        return self.files.get_cached(
            ("configs", excluded, len(self._added)),
            lambda: FileSet(reader).remove_resources(self._removed).add_resources(self._added),
        )


def _list_shared_resources(outputs: Iterable[Output], origin: Origin) -> Iterator[Resource]:
    for output in outputs:
        yield from (PlannedBlock(block.path, block.text, origin) for block in output.blocks)
        yield from (PlannedEntry(each.path, each.keys, each.value, each.append, origin) for each in output.entries)


class _FilteredReader(Struct, frozen=True):
    reader: FileReader
    excluded_directories: Container[str]
    excludes_home: bool

    @property
    def home(self) -> str:
        return self.reader.home

    def get_config_directory(self, client: str) -> str:
        return self.reader.get_config_directory(client)

    def resolve_path(self, path: str) -> str:
        return path if self._is_excluded(path) else self.reader.resolve_path(path)

    def list_directory(self, path: str, /) -> Iterable[str]:
        return () if self._is_excluded(path) or path in self.excluded_directories else self.reader.list_directory(path)

    def read_text(self, path: str, /) -> str | None:
        return None if self._is_excluded(path) else self.reader.read_text(path)

    def _is_excluded(self, path: str) -> bool:
        return self.excludes_home and os.path.isabs(path)
