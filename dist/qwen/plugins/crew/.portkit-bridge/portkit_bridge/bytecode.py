"""Imports the bridge's modules from one file of bytecode, in half the time that a .pyc file for each takes."""

import marshal
import os
import sys
from _frozen_importlib import ModuleSpec  # `importlib.machinery` would load three more files.

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

_FUTURE_IMPORT, _FUTURE_FLAG = b"from __future__ import annotations", 0x1000000


class ArchiveImporter:
    """A finder and loader for the package in `package_directory`, whose bytecode is in the file `archive_name`.

    The archive has the code of each module that an earlier process imported, with the size and mtime of its source.
    """

    def __init__(self, package_directory: str, archive_name: str) -> None:
        self._parent_directory, self._package = os.path.split(package_directory)
        directory = f"{sys.pycache_prefix}{os.path.splitdrive(package_directory)[1]}"
        self._archive_path = os.path.join(directory, f"{archive_name}.{sys.implementation.cache_tag}")
        self._has_changed = False
        try:
            with open(self._archive_path, "rb", buffering=0) as file:
                self._entries: dict[str, tuple[tuple[int, int], CodeType]] = marshal.loads(file.read())
        except (OSError, EOFError, ValueError, TypeError):
            self._entries = {}

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        if name.partition(".")[0] != self._package:
            return None
        stem = self._parent_directory + os.sep + name.replace(".", os.sep)
        for path, is_package in ((stem + ".py", False), (stem + os.sep + "__init__.py", True)):
            try:
                status = os.stat(path)
            except OSError:
                continue
            loader: Any = self
            signature = status.st_size, status.st_mtime_ns
            return ModuleSpec(name, loader, origin=path, loader_state=signature, is_package=is_package)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """None selects the default module type."""

    def exec_module(self, module: "Any") -> None:
        name, spec = module.__name__, module.__spec__
        if name not in self._entries or self._entries[name][0] != spec.loader_state:
            with open(spec.origin, "rb") as file:
                source = file.read().replace(_FUTURE_IMPORT, b"", 1)  # The flag has its effect without the import.
            code = compile(source, spec.origin, "exec", _FUTURE_FLAG, dont_inherit=True, optimize=2)
            self._entries[name], self._has_changed = (spec.loader_state, code), True
        module.__file__ = spec.origin
        exec(self._entries[name][1], vars(module))

    def save_archive(self) -> None:
        """Concurrent processes may drop each other's new entries, which a later one adds again."""
        if not self._has_changed:
            return
        temporary_path = f"{self._archive_path}.{os.getpid()}"
        try:
            os.makedirs(os.path.dirname(temporary_path), exist_ok=True)
            with open(temporary_path, "wb") as file:
                marshal.dump(self._entries, file)
            os.replace(temporary_path, self._archive_path)
        except OSError:
            pass  # Without a writable cache, every call compiles the sources.
