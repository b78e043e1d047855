"""File content: in memory, or on disk and streamed when it is needed."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any
lazy import hashlib

from msgspec import Struct

from portkit.findings import DiagnosticRule, FatalError, Location, Severity

CHUNK_SIZE = 1 << 20
MAX_INLINE_BYTES = 16 << 10  # A larger file stays on disk, unless a later stage inspects it.

# A `#!` line, with or without a byte order mark; ELF; Mach-O in 64 and 32 bits; a universal Mach-O binary.
_EXECUTABLE_HEADERS = (
    b"#!",
    b"\xef\xbb\xbf#!",
    b"\x7fELF",
    b"\xcf\xfa\xed\xfe",
    b"\xce\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe\0\0\0",
)

SOURCE_CHANGED = DiagnosticRule(
    "source-changed",
    Severity.ERROR,
    "A large file is copied from the source when the output is written, and it changed after portkit had checked it. "
    "Run the command again.",
)


class FileReference(Struct, frozen=True):
    """Content that stays on disk. `digest` is the SHA-256 of its bytes, in hexadecimal."""

    path: str
    size: int
    digest: str


class File(Struct, frozen=True, eq=False, dict=True):
    """Content and mode. Two files are equal if both match, wherever each keeps its content."""

    content: bytes | FileReference
    executable: bool = False

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.size

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest() if isinstance(self.content, bytes) else self.content.digest

    @property
    def data(self) -> bytes:
        """The whole content. This reads a `FileReference` into memory, so copy with `read_chunks` instead."""
        return self.content if isinstance(self.content, bytes) else b"".join(self.read_chunks())

    def read_chunks(self) -> Iterator[bytes]:
        """Yield the content. Raises `FatalError` after the last chunk if a referenced file no longer has its digest."""
        if isinstance(self.content, bytes):
            yield self.content
            return
        checksum = hashlib.sha256()
        location = Location(self.content.path)
        try:
            for chunk in read_chunks(self.content.path):
                checksum.update(chunk)
                yield chunk
        except OSError as error:
            raise FatalError(SOURCE_CHANGED, location, f"can no longer be read: {error.strerror}") from None
        if checksum.hexdigest() != self.content.digest:
            raise FatalError(SOURCE_CHANGED, location, "changed while portkit was running", "run the command again")

    def get_cached[Value](self, derive: Callable[[File], Value]) -> Value:
        """Return `derive(self)`, computed once. `derive` must be a pure function."""
        value: Value = self._derived[derive] if derive in self._derived else derive(self)
        self._derived[derive] = value
        return value

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    def has_equal_content(self, other: File) -> bool:
        if isinstance(first := self.content, bytes) and isinstance(second := other.content, bytes):
            return first == second
        return self.size == other.size and self.digest == other.digest

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        return isinstance(other, File) and self.executable == other.executable and self.has_equal_content(other)

    def __ne__(self, other: object) -> bool:
        return not self == other  # `Struct` defines both operators, so this one does not follow `__eq__`.

    def __hash__(self) -> int:
        return hash((self.size, self.executable))


def has_executable_header(header: bytes) -> bool:
    """Whether content that starts with `header` is a script or a native Unix executable."""
    return header.startswith(_EXECUTABLE_HEADERS) and not header.startswith(b"#![")  # That is a Rust attribute.


def read_chunks(path: str | os.PathLike[str]) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as stream:
        while chunk := stream.read(CHUNK_SIZE):
            yield chunk


def create_reference(path: str | os.PathLike[str]) -> FileReference:
    """Hash the file at `path` without loading it."""
    with open(path, "rb", buffering=0) as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
        return FileReference(os.path.abspath(path), stream.tell(), digest)
