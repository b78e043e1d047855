"""Scans the members of a compressed support file: a zip archive (also .jar, .whl, .docx), gzip, bzip2, xz or zstd."""

import io
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import IO
lazy import zipfile

from portkit.secrets.scan import Secret, scan_chunks

# Real data rarely expands further, and the limit keeps the time linear in the file's size.
MAX_EXPANSION_RATIO = 100
_CHUNK_SIZE = 1 << 16
_ZIP_SIGNATURE = b"PK\x03\x04"
_MODULES_BY_SIGNATURE = frozendict(
    {b"\x1f\x8b\x08": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma", b"\x28\xb5\x2f\xfd": "zstd"}
)
SIGNATURES = (_ZIP_SIGNATURE, *_MODULES_BY_SIGNATURE)


def scan_compressed_file(stream: IO[bytes]) -> Iterator[Secret]:
    """Yield the secrets in the decompressed content of `stream`. A nested archive is not opened."""
    max_size = stream.seek(0, io.SEEK_END) * MAX_EXPANSION_RATIO
    return (secret for secret, _, _ in scan_chunks(_limit_size(_decompress_members(stream), max_size)))


def _limit_size(chunks: Iterator[bytes], max_size: int) -> Iterator[bytes]:
    while max_size > 0 and (chunk := next(chunks, b"")):
        max_size -= len(chunk)
        yield chunk


def _decompress_members(stream: IO[bytes]) -> Iterator[bytes]:
    stream.seek(0)
    header = stream.read(8)
    stream.seek(0)
    # Each library has its own errors for damaged or encrypted data, which is shipped as any other binary file is.
    with suppress(Exception):
        if header.startswith(_ZIP_SIGNATURE):
            archive = zipfile.ZipFile(stream)
            for member in archive.infolist():
                if member.compress_type == zipfile.ZIP_DEFLATED:  # zipfile does not bound the other methods' output.
                    with suppress(Exception):
                        yield from _read_member(archive.open(member))
        for signature, module_name in _MODULES_BY_SIGNATURE.items():
            if header.startswith(signature):
                yield from _read_member(import_module(f"compression.{module_name}").open(stream))


def _read_member(member: IO[bytes]) -> Iterator[bytes]:
    with member:
        yield b"\n\n"
        while chunk := member.read(_CHUNK_SIZE):
            yield chunk
