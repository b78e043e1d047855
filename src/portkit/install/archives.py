"""Unpacks an untrusted .zip or .tar.gz file into a temporary directory."""

import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import IO
lazy import tarfile
lazy import zipfile

from msgspec import Struct

from portkit.content import CHUNK_SIZE, has_executable_header
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.read.scan import MAX_ENTRIES

MAX_BYTES = 256 << 20

BAD_ARCHIVE = DiagnosticRule(
    "archive",
    Severity.ERROR,
    f"The archive is damaged, has a path that points outside it, or unpacks to more than {MAX_BYTES >> 20} MiB or "
    f"{MAX_ENTRIES:,} members. Nothing from it was installed.",
)

_COMPONENT_DIRECTORIES = ("skills", "agents", "commands", "rules")
_ZIP_UTF8_FLAG = 0x800
# What archivers on Windows record, where files have no executable bit.
_SYNTHETIC_MODES = (0, 0o444, 0o666)


class _Member(Struct, frozen=True):
    """A directory has neither `content` nor `link_target`."""

    name: str
    size: int = 0
    mode: int = 0
    content: IO[bytes] | None = None
    link_target: str = ""


def unpack_archive(archive: str, directory: Path) -> Path:
    """Return the source directory: `directory`, or its only subdirectory if the archive wraps everything in one."""
    members = _iterate_zip_members(archive) if archive.lower().endswith(".zip") else _iterate_tar_members(archive)
    try:
        _extract_members(members, directory)
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error) as error:
        raise FatalError(BAD_ARCHIVE, Location(archive), f"cannot be unpacked: {error}") from None
    match [path for path in directory.iterdir() if path.name not in ("__MACOSX", ".DS_Store")]:
        case [path] if path.is_dir() and path.name not in _COMPONENT_DIRECTORIES and not path.name.startswith("."):
            return path
    return directory


def _extract_members(members: Iterator[_Member], directory: Path) -> None:
    total_bytes, has_executable_bits = 0, False
    link_targets: dict[Path, str] = {}
    program_modes: dict[Path, int] = {}
    for member_count, member in enumerate(members, 1):
        total_bytes += member.size
        if total_bytes > MAX_BYTES or member_count > MAX_ENTRIES:
            raise ValueError(f"it has more than {MAX_BYTES >> 20} MiB or {MAX_ENTRIES:,} members")
        name = PureWindowsPath(member.name)  # This is the stricter syntax: it has both slashes, and drives.
        if name.anchor or ".." in name.parts:
            raise ValueError(f"{member.name} is outside the archive")
        path = directory.joinpath(*name.parts)
        if member.link_target:
            link_targets[path] = member.link_target
        elif not member.content:
            path.mkdir(parents=True, exist_ok=True)
        elif not path.name.startswith("._"):  # These are resource forks from macOS.
            if has_executable_header(_write_file(path, member.content)):
                program_modes[path] = member.mode & 0o777
            path.chmod(0o755 if member.mode & stat.S_IXUSR else 0o644)
            has_executable_bits |= bool(member.mode & stat.S_IXUSR)
    for path, mode in program_modes.items():
        if not has_executable_bits or mode in _SYNTHETIC_MODES:
            path.chmod(0o755)
    _create_symlinks(link_targets, directory)


def _write_file(path: Path, content: IO[bytes]) -> bytes:
    """Copy `content` to `path` in chunks, and return the first chunk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    first_chunk = chunk = content.read(CHUNK_SIZE)
    with path.open("wb") as stream:
        while chunk:
            stream.write(chunk)
            chunk = content.read(CHUNK_SIZE)
    return first_chunk


def _create_symlinks(link_targets: dict[Path, str], directory: Path) -> None:
    """Runs after every file and directory is created, so that nothing is written through a symlink."""
    for path in link_targets:
        path.parent.mkdir(parents=True, exist_ok=True)
    for path, link_target in link_targets.items():
        path.symlink_to(link_target)
    for path in filter(os.path.exists, link_targets):  # The scan skips a dangling symlink with a warning.
        if not path.resolve().is_relative_to(directory.resolve()):
            raise ValueError(f"{path.relative_to(directory)} is a symlink that points outside the archive")


def _iterate_zip_members(archive: str) -> Iterator[_Member]:
    with zipfile.ZipFile(archive) as zip_file:
        for info in zip_file.infolist():
            name, mode = _decode_zip_name(info), info.external_attr >> 16
            with zip_file.open(info) as content:
                if stat.S_ISLNK(mode):
                    yield _Member(name, link_target=os.fsdecode(content.read(4096)))
                else:
                    yield _Member(name, info.file_size, mode, None if name.endswith(("/", "\\")) else content)


def _decode_zip_name(info: zipfile.ZipInfo) -> str:
    """Info-ZIP and macOS write UTF-8 names without the flag, which `zipfile` decodes as code page 437."""
    if not info.flag_bits & _ZIP_UTF8_FLAG:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename


def _iterate_tar_members(archive: str) -> Iterator[_Member]:
    with tarfile.open(archive) as tar_file:
        for info in tar_file:
            if info.issym():
                yield _Member(info.name, link_target=info.linkname)
            elif info.islnk():
                yield _Member(info.name, link_target="../" * (len(Path(info.name).parts) - 1) + info.linkname)
            elif info.isdir() or info.isfile():
                yield _Member(info.name, info.size, info.mode, tar_file.extractfile(info))
