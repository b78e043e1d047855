"""The remote sources and the clients that other tools' manifests and lock files name."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from portkit.fields import Fields
from portkit.findings import Location
from portkit.model.values import as_list, as_mapping
from portkit.read.directory import SourceDirectory
from portkit.read.normalize import create_slug
from portkit.read.rivals import ai_rulez
from portkit.read.rivals.common import translate_targets

_SKILL_DIRECTORIES = (".agents/skills", ".claude/skills")
_COMPONENT_FILE = r"(?P<root>.*?)/?(?:agents/(?P<agents>[^/]+)\.agent\.md|prompts/(?P<commands>[^/]+)\.prompt\.md)"


class Dependency(NamedTuple):
    """`repository` is a git URL or `owner/repo`, and empty for another kind of source. Every value is untrusted.

    `installed_paths` are the files and directories that the other tool has copied from it into the project.
    """

    name: str
    location: Location
    repository: str
    ref: str = ""
    subdirectory: str = ""
    only: tuple[str, ...] = ()
    version_range: str = ""
    installed_paths: tuple[str, ...] = ()


def list_dependencies(directory: SourceDirectory) -> list[Dependency]:
    """Those with the same name and origin are combined."""
    dependencies: dict[tuple[str, ...], Dependency] = {}
    readers = (_list_locked_skills, _list_rulesync_sources, _list_apm_packages, _list_ai_rulez_sources)
    for each in (dependency for read in readers for dependency in read(directory)):
        first = dependencies.setdefault(key := (each.name, each.repository, each.ref, each.subdirectory), each)
        only = tuple(dict.fromkeys((*first.only, *each.only))) if first.only and each.only else ()
        paths = tuple(dict.fromkeys((*first.installed_paths, *each.installed_paths)))
        dependencies[key] = first._replace(only=only, installed_paths=paths)
    return list(dependencies.values())


def list_configured_targets(directory: SourceDirectory) -> list[str]:
    apm = _read_config(directory, "apm.yml")
    values = (
        _read_config(directory, "rulesync.jsonc").get("targets"),
        _read_config(directory, ".ruler/ruler.toml").get("default_agents"),
        _read_config(directory, *ai_rulez.CONFIG_PATHS).get("presets"),
        apm.get("targets") or str(apm.get("target", "")).replace(" ", "").split(","),
    )
    return translate_targets(name for value in values if isinstance(value, list | dict) for name in value)


def _read_config(directory: SourceDirectory, *paths: str) -> Fields:
    path = directory.find_first_file(paths)
    return directory.read_config(path) if path else Fields({})


def _derive_name(repository: str, subdirectory: str = "") -> str:
    name = re.split(r"[/:]", f"{repository.removesuffix('.git')}/{subdirectory}".strip("/"))[-1]
    return create_slug(name) or "plugin"


def _get_text(data: Mapping[str, Any], *keys: str) -> str:
    return next((str(data[key]) for key in keys if data.get(key)), "")


def _list_locked_skills(directory: SourceDirectory) -> Iterator[Dependency]:
    lock = _read_config(directory, "skills-lock.json")
    for name, value in as_mapping(lock.get("skills")).items():
        entry = as_mapping(value)
        if entry.get("sourceType") in ("github", "gitlab", "git"):
            repository, path = _get_text(entry, "sourceUrl", "source"), _get_text(entry, "skillPath")
            yield Dependency(
                create_slug(name) or "skill",
                lock.get_location("skills", name),
                repository,
                _get_text(entry, "ref"),
                posixpath.dirname(path or f"skills/{name}/SKILL.md"),
                installed_paths=tuple(f"{parent}/{name}" for parent in _SKILL_DIRECTORIES),
            )


def _list_rulesync_sources(directory: SourceDirectory) -> Iterator[Dependency]:
    config, locked = _read_config(directory, "rulesync.jsonc"), _read_config(directory, "rulesync.lock").get("sources")
    for index, entry in enumerate(map(as_mapping, as_list(config.get("sources", [])))):
        repository, ref, path = (_get_text(entry, key) for key in ("source", "ref", "path"))
        if match := re.fullmatch(r"([\w-]+/[\w.-]+)(?:@([^:]+))?(?::(.+))?", repository):
            repository, ref, path = match[1], ref or match[2] or "", path or match[3] or ""
        ref = ref or _get_text(as_mapping(as_mapping(locked).get(repository.lower())), "resolvedRef")
        location, names = config.get_location("sources", index), list(map(str, as_list(entry.get("skills", ["*"]))))
        parent = posixpath.normpath(path or "skills")
        if "rules" in entry or entry.get("transport") == "npm":  # Its rules have rulesync's frontmatter.
            yield Dependency(_derive_name(repository), location, "")
        if entry.get("transport") != "npm" and ("skills" in entry or "rules" not in entry):
            for name in [""] if "*" in names or parent == "." else names:
                subdirectory = "" if parent == "." else f"{parent}/{name}".rstrip("/")
                yield Dependency(_derive_name(repository, subdirectory), location, repository, ref, subdirectory)


def _list_apm_packages(directory: SourceDirectory) -> Iterator[Dependency]:
    manifest = _read_config(directory, "apm.yml")
    locked = {
        (_get_text(entry, "repo_url").lower(), _get_text(entry, "virtual_path")): entry
        for entry in map(as_mapping, as_list(_read_config(directory, "apm.lock.yaml").get("dependencies", [])))
    }
    for index, item in enumerate(as_list(as_mapping(manifest.get("dependencies")).get("apm") or [])):
        repository, path, ref = _parse_apm_reference(item)
        lock = locked.get((repository.lower(), path), {})
        only: tuple[str, ...] = tuple(f"skills/{name}" for name in as_list(as_mapping(item).get("skills", [])))
        if match := re.fullmatch(_COMPONENT_FILE, path):
            path, only = match["root"], (f"{match.lastgroup}/{match[match.lastgroup or 0]}",)
        is_range = ref.startswith(("^", "~", ">", "<"))
        yield Dependency(
            _derive_name(repository, path),
            manifest.get_location("dependencies", "apm", index),
            "" if path.endswith(".md") else repository,
            "" if is_range else ref or _get_text(lock, "resolved_commit"),
            path,
            only,
            ref if is_range else "",
            tuple(map(str, as_list(lock.get("deployed_files", [])))),
        )


def _parse_apm_reference(item: Any) -> tuple[str, str, str]:
    """Return the repository, the path in it and the ref."""
    if isinstance(item, dict):
        return _get_text(item, "git"), _get_text(item, "path"), _get_text(item, "ref")
    text, _, ref = str(item).partition("#")
    if match := re.fullmatch(r"(?:([\w-]+(?:\.[\w-]+)+)/)?([\w-]+/[\w.-]+)(?:/(.+))?", text):
        return (f"https://{match[1]}/{match[2]}" if match[1] else match[2]), match[3] or "", ref
    return text, "", ref


def _list_ai_rulez_sources(directory: SourceDirectory) -> Iterator[Dependency]:
    config = _read_config(directory, *ai_rulez.CONFIG_PATHS)
    marketplaces = {_get_text(each, "name"): each for each in map(as_mapping, as_list(config.get("marketplaces", [])))}
    for key in ("includes", "installed_skills", "installed_plugins", "plugins"):
        for index, entry in enumerate(map(as_mapping, as_list(config.get(key, [])))):
            name, path = _get_text(entry, "name"), _get_text(entry, "path")
            repository = _get_text(marketplaces.get(_get_text(entry, "marketplace"), entry), "source")
            if entry.get("enabled") is not False:
                yield Dependency(
                    create_slug(name) or _derive_name(repository),
                    config.get_location(key, index),
                    repository,
                    _get_text(entry, "ref"),
                    path or (f"skills/{name}" if key == "installed_skills" else ""),
                    version_range="" if entry.get("ref") else _get_text(entry, "version"),
                )
