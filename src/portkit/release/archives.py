"""Writes archives whose bytes depend only on their files: sorted, with a fixed timestamp, no owner and two modes."""

import gzip
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from portkit.content import File, create_reference

_TIMESTAMP = 315532800  # 1980-01-01, the earliest date in a zip archive and the default of `ZipInfo`.
_UNIX_CREATE_SYSTEM = 3  # With any other value, unzip ignores the modes.
_COMPRESSION_LEVEL = 6
_MAX_CACHED_BYTES = 48 << 20

type _Writer = Callable[[Mapping[str, File], Path], None]


def create_archives(
    requests: Sequence[tuple[Mapping[str, File], Sequence[str]]], temporary_directory: Path
) -> dict[str, File]:
    """Archive each request's files under each of its names, in the format of that name's suffix.

    The results refer to `temporary_directory`.
    """
    write_zip = partial(_write_zip, _Compressor())

    def create_archive(write_archive: _Writer, files: Mapping[str, File], name: str) -> File:
        write_archive(files, path := temporary_directory / name)
        return File(create_reference(path))

    archives: dict[str, Future[File]] = {}
    with ThreadPoolExecutor(os.process_cpu_count()) as executor:  # zlib releases the GIL.
        for write_archive, is_zip in ((_write_tar_gz, False), (write_zip, True)):  # The slower format starts first.
            for files, all_names in requests:
                if names := [name for name in all_names if name.endswith(".zip") == is_zip]:
                    archives |= dict.fromkeys(names, executor.submit(create_archive, write_archive, files, names[0]))
    return {name: archive.result() for name, archive in archives.items()}


def get_file_mode(file: File) -> int:
    return stat.S_IFREG | (0o755 if file.executable else 0o644)


def _write_zip(compressor: _Compressor, files: Mapping[str, File], path: Path) -> None:
    with path.open("xb") as output, zipfile.ZipFile(output, "w") as archive:
        for name, file in sorted(files.items()):
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = _UNIX_CREATE_SYSTEM, get_file_mode(file) << 16
            member.compress_type, member.compress_level = zipfile.ZIP_DEFLATED, _COMPRESSION_LEVEL
            member.file_size = file.size
            if not isinstance(content := file.content, bytes):
                with archive.open(member, "w") as stream:
                    stream.writelines(file.read_chunks())
                continue
            # `ZipFile` has no method that adds data which is already compressed.
            data, member.CRC = compressor.compress_content(content)
            member.compress_size = len(data)
            member.header_offset = archive.start_dir
            archive.start_dir += output.write(member.FileHeader() + data)
            archive.filelist.append(member)


class _Compressor:
    """Caches its first `_MAX_CACHED_BYTES` of results, since about half of the files are the same for all targets."""

    def __init__(self) -> None:
        self._results: dict[tuple[int, int, int], bytes] = {}
        self._cached_bytes = 0

    def compress_content(self, content: bytes) -> tuple[bytes, int]:
        """Return the compressed content, and the CRC-32 of the original."""
        checksum = zlib.crc32(content)
        key = hash(content), len(content), checksum  # `content` as a key would keep a spooled file in memory.
        if (data := self._results.get(key)) is None:
            data = zlib.compress(content, _COMPRESSION_LEVEL, wbits=-zlib.MAX_WBITS)
            if self._cached_bytes < _MAX_CACHED_BYTES:
                self._cached_bytes += len(data)
                self._results[key] = data
        return data, checksum


def _write_tar_gz(files: Mapping[str, File], path: Path) -> None:
    """`TarFile.addfile` stops reading at the member's size, before `read_chunks` has verified the digest."""
    with path.open("xb") as output, gzip.GzipFile("", "wb", _COMPRESSION_LEVEL, output, mtime=0) as stream:
        for name, file in sorted(files.items()):
            member = tarfile.TarInfo(name)
            member.size, member.mode, member.mtime = file.size, get_file_mode(file), _TIMESTAMP
            stream.write(member.tobuf(encoding="utf-8"))
            stream.writelines(file.read_chunks())
            stream.write(bytes(-file.size % tarfile.BLOCKSIZE))
        stream.write(bytes(2 * tarfile.BLOCKSIZE))
        stream.write(bytes(-stream.tell() % tarfile.RECORDSIZE))
