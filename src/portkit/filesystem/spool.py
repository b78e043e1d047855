"""Keeps the text of a very large source, and what is rendered from it, in a temporary file instead of in memory.

The spooled subclasses of `File` and `Component` load their fields on access, so other code need not know about them.
"""

import io
import marshal
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from functools import cached_property, lru_cache
from typing import Any
lazy import hashlib
lazy import tempfile
lazy import threading
lazy import weakref

from msgspec import Struct

from portkit.cache.tracing import pause_trace
from portkit.content import File
from portkit.fields import Keys, Positions
from portkit.model import Component, Plugin
from portkit.model.values import map_strings

_MIN_SPOOLED_LENGTH = 48_000_000  # Of the bodies for all targets. Spooling makes a run about a tenth slower.
_MAX_MEMORY_BYTES = 16 << 20
_MAX_COUNTED_BYTES = 256 << 10  # Most larger files are assets, which stay on disk anyway.
_CACHE_SIZE = 16


def create_content_store(plugins: Iterable[Plugin], target_count: int) -> Callable[[bytes], File]:
    """Return the function that creates a `File` for each text that is rendered from `plugins`."""
    components = [component for plugin in plugins for component in plugin.components]
    is_source_spooled = _SpooledComponent in map(type, components)
    if is_source_spooled or target_count * sum(len(each.body) for each in components) >= _MIN_SPOOLED_LENGTH:
        return Spool().store_content
    return File


class MemoryBudget(Struct):
    """Counts the bytes of the files that a caller keeps. It has a `spool` once they exceed `_MAX_MEMORY_BYTES`."""

    used_bytes: int = 0
    spool: Spool | None = None

    def add_sizes(self, sizes: Iterable[int]) -> None:
        self.used_bytes += sum(size if size < _MAX_COUNTED_BYTES else _MAX_COUNTED_BYTES for size in sizes)
        if self.used_bytes > _MAX_MEMORY_BYTES and not self.spool:
            self.spool = Spool()

    def retain_file(self, file: File) -> File:
        """Count `file`, and return it or an equal one in the spool."""
        self.add_sizes([file.size])
        return self.spool.store_file(file) if self.spool else file


class Spool:
    """A temporary file that has no name. It is created on first use, and closed once nothing refers to its content.

    Values stay in memory if it cannot be created, if it is full, and in a forked child that inherited it, which only
    reads. A pickled value has its content, and a pickled spool is empty.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process_id = 0
        self._evictable_entries: deque[tuple[dict[object, Any], object]] = deque()
        self._load_record = lru_cache(_CACHE_SIZE)(lambda *span: marshal.loads(self._read_bytes(*span)))

    def __reduce__(self) -> tuple[object, ...]:
        return Spool, ()

    def store_content(self, content: bytes) -> File:
        return self.store_file(File(content))

    def store_file(self, file: File) -> File:
        """Return an equal file. One whose content is a `FileReference` is returned as it is."""
        content = file.content
        if not isinstance(content, bytes) or (offset := self._append(content)) is None:
            return file
        return _SpooledFile(b"", file.executable, spool=self, offset=offset, length=len(content))

    def store_component(self, component: Component) -> Component:
        """Return an equal component whose body, header and source positions are in the spool."""
        record = self._store_record((component.body, component.header))
        if not (record and (positions := self._store_record(dict(component.fields.positions)))):
            return component
        fields = copy(component.fields)
        # Components repeat many values, such as the names of tools.
        fields.data, fields.positions = map_strings(fields.data, _intern_text), _SpooledPositions(positions)
        kind, name, path, body_line = component.kind, component.name, component.path, component.body_line
        return _SpooledComponent(kind, name, fields, path, _IN_RECORD, _IN_RECORD, body_line, record=record)

    def _store_record(self, value: Any) -> _Record | None:
        offset = self._append(data := marshal.dumps(value))
        return None if offset is None else _Record(self, offset, len(data))

    def _append(self, data: bytes) -> int | None:
        """Return the offset of `data`, or None if it could not be written."""
        if (stream := self._stream) and self._process_id == os.getpid():
            with suppress(OSError), self._lock:
                offset = stream.seek(0, io.SEEK_END)
                if stream.write(data) == len(data):
                    return offset
        return None

    def _read_bytes(self, offset: int, size: int) -> bytes:
        assert self._stream
        if sys.platform == "win32":
            with self._lock:  # Threads share the file's position.
                self._stream.seek(offset)
                return self._stream.read(size)
        else:  # Forked children share the file's position.
            return os.pread(self._stream.fileno(), size, offset)

    @cached_property
    def _stream(self) -> io.FileIO | None:
        with pause_trace(), suppress(OSError):
            stream = tempfile.TemporaryFile(prefix="portkit-", buffering=0)  # noqa: SIM115
            weakref.finalize(self, stream.close)
            self._process_id = os.getpid()
            return stream
        return None


def _intern_text(text: str) -> str:
    return sys.intern(text) if type(text) is str else text


class _SpooledFile(File, frozen=True, eq=False, kw_only=True):
    """The spool has the `length` bytes of the content at `offset`."""

    spool: Spool
    offset: int
    length: int

    @property  # type: ignore[misc]  # It shadows the field.
    def content(self) -> bytes:
        return self.spool._read_bytes(self.offset, self.length)

    data = content

    @property
    def size(self) -> int:
        return self.length

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()  # Caching it would triple the size of this object.

    def read_chunks(self) -> Iterator[bytes]:
        yield self.content

    def __reduce__(self) -> tuple[object, ...]:
        return File, (self.content, self.executable)


class _Record(Struct, frozen=True):
    """The span of `spool` that has one marshalled value."""

    spool: Spool
    offset: int
    size: int

    def load_value(self) -> Any:
        return self.spool._load_record(self.offset, self.size)


_IN_RECORD: Any = None


def _create_text_property(name: str, index: int) -> Any:
    """Shadow the field `name` of `Component`. `copy.replace` sets that field, which then takes precedence."""
    get_field = getattr(Component, name).__get__
    return property(lambda self: self.record.load_value()[index] if (text := get_field(self)) is _IN_RECORD else text)


class _SpooledComponent(Component, frozen=True, eq=False, kw_only=True):
    record: _Record  # the body and the header

    body = _create_text_property("body", 0)
    header = _create_text_property("header", 1)

    def get_cached[Value](self, derive: Callable[[Component], Value]) -> Value:
        """A text may be as large as the body, and a list of matches refers to it. Only the latest of those are kept."""
        is_new, value = derive not in self._derived, super().get_cached(derive)
        if is_new and isinstance(value, str | list) and value:
            (entries := self.record.spool._evictable_entries).append((self._derived, derive))
            if len(entries) > _CACHE_SIZE:
                cache, key = entries.popleft()
                cache.pop(key, None)
        return value

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Component) and _list_values(self) == _list_values(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __reduce__(self) -> tuple[object, ...]:
        return Component, _list_values(self)


def _list_values(component: Component) -> tuple[object, ...]:
    return tuple(getattr(component, name) for name in Component.__struct_fields__)


class _SpooledPositions(Mapping[Keys, tuple[int, int]]):
    __slots__ = ("_record",)

    def __init__(self, record: _Record) -> None:
        self._record = record

    def _load_positions(self) -> Positions:
        positions: Positions = self._record.load_value()
        return positions

    def __getitem__(self, keys: Keys) -> tuple[int, int]:
        return self._load_positions()[keys]

    def __contains__(self, keys: object) -> bool:
        return keys in self._load_positions()

    def __iter__(self) -> Iterator[Keys]:
        return iter(self._load_positions())

    def __len__(self) -> int:
        return len(self._load_positions())

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (dict(self),)
