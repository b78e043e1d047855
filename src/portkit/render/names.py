"""Convert a name to the character set and the length that a client accepts."""

import re
lazy from zlib import crc32

from portkit.adapters import NameFormat

_CHECKSUM_SUFFIX_LENGTH = 9


def format_name(name: str, name_format: NameFormat) -> str:
    if name_format.separator:
        return name_format.separator.join(_format_segment(segment, name_format) for segment in name.split(":"))
    return _format_segment(name, name_format)


def _format_segment(name: str, name_format: NameFormat) -> str:
    punctuation = name_format.punctuation
    match name_format.charset:
        case "word":
            name = "-".join(name.split())
        case "file":
            name = re.sub(r"[^\w.-]+", "-", name).lstrip("-.") or create_slug(name)
        case "identifier":
            name = re.sub(r"[^A-Za-z0-9_-]", "-", name)
        case "ascii" if re.fullmatch(rf"[A-Za-z0-9][A-Za-z0-9{re.escape(punctuation)}-]*", name):
            pass
        case "ascii" | "slug":
            name = create_slug(name, punctuation)
    if name_format.ascii_only and not name.isascii():
        name = create_slug(name)
    if len(name) < name_format.min_length:
        name = f"{name}-{_compute_checksum(name)}"
    return truncate_name(name, name_format.max_length) if name_format.max_length else name


def format_claude_server_name(name: str) -> str:
    """Return a server's name as it appears in Claude Code's tool names."""
    return re.sub(r"[^\w-]", "_", name)


def list_claude_server_names(plugin_name: str, server_name: str) -> list[str]:
    """Return a server's two names in Claude Code's tool names: in a plugin, and standalone."""
    return [format_claude_server_name(name) for name in (f"plugin_{plugin_name}_{server_name}", server_name)]


def create_slug(name: str, punctuation: str = "") -> str:
    """Keep lower-case letters, digits, hyphens and `punctuation`. A non-ASCII name gets a checksum to stay unique."""
    reduced = re.sub(rf"[^a-z0-9{re.escape(punctuation)}]+", "-", name.lower()).strip("-" + punctuation)
    if reduced and name.isascii():
        return reduced
    return f"{reduced or 'x'}-{_compute_checksum(name)}"


def truncate_name(name: str, max_length: int) -> str:
    if len(name) <= max_length:
        return name
    return f"{name[: max_length - _CHECKSUM_SUFFIX_LENGTH].rstrip('-')}-{_compute_checksum(name)}"


def _compute_checksum(name: str) -> str:
    return f"{crc32(name.encode()):08x}"
