"""SemVer ranges in npm's syntax, and the git tags that name versions."""

from collections.abc import Iterable

lazy from semantic_version import NpmSpec, Version


def is_valid_range(text: str) -> bool:
    try:
        NpmSpec(text)
    except ValueError, AttributeError:  # The latter is for an invalid hyphen range.
        return False
    return True


def is_in_range(version: str, version_range: str) -> bool:
    parsed = parse_tag(version)
    return parsed is not None and is_valid_range(version_range) and parsed in NpmSpec(version_range)


def parse_tag(tag: str) -> Version | None:
    """Return the version of `1.2.3`, `v1.2.3` or `NAME--v1.2.3`, or None for any other tag."""
    version = tag.rpartition("--v")[2].removeprefix("v")
    try:
        return Version(version) if version[:1].isdigit() else None  # Importing the library takes 20 ms.
    except ValueError:
        return None


def list_version_tags(tags: Iterable[str], plugin_name: str) -> list[str]:
    """Return the tags of the plugin's versions, highest first. Its own tags take precedence over the repository's."""
    versions = {tag: version for tag in sorted(tags) if (version := parse_tag(tag))}
    plugin_tags = [tag for tag in versions if tag.startswith(f"{plugin_name}--v")]
    return sorted(plugin_tags or (tag for tag in versions if "--v" not in tag), key=versions.__getitem__, reverse=True)
