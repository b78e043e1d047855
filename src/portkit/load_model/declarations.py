"""The typed form of `adapters/<target>/loading.yaml`. schemas/loading.schema.json documents each key."""

from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

from msgspec import Struct

from portkit.adapters import InstallMethod, InstallPaths, load_adapter
from portkit.formats.packaged import load_packaged_yaml
from portkit.resources import PROJECT_ADAPTERS, find_adapter_directory


class Category(StrEnum):
    """What a client loads. Instruction files have fixed names and are shared; each rule is a file of its own."""

    INSTRUCTIONS = "instructions"
    RULES = "rules"
    SKILLS = "skills"
    COMMANDS = "commands"
    AGENTS = "agents"
    HOOKS = "hooks"
    SERVERS = "servers"


class Scope(StrEnum):
    PROJECT = "project"
    USER = "user"
    PLUGIN = "plugin"


class Search(StrEnum):
    """The directories that a project path is relative to."""

    ROOT = "root"
    ANCESTORS = "ancestors"
    ROOT_TO_START = "root-to-start"
    START = "start"


class Duplicates(StrEnum):
    """How a client resolves items with the same name."""

    ALL = "all"
    FIRST = "first"
    LAST = "last"
    FIRST_PER_SCOPE = "first-per-scope"
    FIRST_FILE_PER_SCOPE = "first-file-per-scope"
    IDENTICAL_ONCE = "identical-once"
    IDENTICAL_ONCE_PER_PLUGIN = "identical-once-per-plugin"
    ARBITRARY = "arbitrary"
    NONE = "none"


class Source(Struct, frozen=True):
    """One location that a client reads. Of several `paths`, only the first that exists in a directory is read."""

    paths: Sequence[str] = ()
    search: Search = Search.ROOT
    requires: Sequence[str] = ()
    unless_exists: Sequence[str] = ()
    table: Sequence[str] = ()
    imports: str = "none"
    skips_hidden: bool = False
    listed_by: Sequence[str] = ()
    listed_in: str = ""
    manifests: Sequence[str] = ()
    enabled_by: Sequence[str] = ()

    @property
    def scope(self) -> Scope:
        path = self.listed_in or next(iter(self.paths), "")
        if path.startswith("{plugin}"):
            return Scope.PLUGIN
        return Scope.USER if path.startswith(("{home}", "{client}", "{config}")) else Scope.PROJECT


class Setting(NamedTuple):
    keys: Sequence[str]
    equals: Any = True


class Section(Struct, frozen=True):
    """How a client loads one category. `sources` are in order of precedence."""

    sources: Sequence[Source] = ()
    duplicates: Duplicates = Duplicates.ALL
    name: str = "stem"
    declared_name: bool = False
    separator: str = "/"
    plugin_name: str = "{name}"
    builtin_names: Sequence[str] | str = ()
    shadowed_by: Category | None = None
    max_file_bytes: int = 0
    max_project_bytes: int = 0
    disabled_by: Sequence[Setting] = ()


class LoadModel(Struct, frozen=True):
    """`settings` are the client's config files, in order of precedence, and `plugins` its plugin directories."""

    client: str
    sections: Mapping[Category, Section]
    settings: Sequence[Source] = ()
    plugins: Sequence[Source] = ()
    records: Sequence[Mapping[str, Any]] = ()

    def get_builtin_names(self, category: Category) -> Sequence[str]:
        names = self.sections[category].builtin_names
        return getattr(load_adapter(self.client), names) if isinstance(names, str) else names


@cache
def get_load_model(client: str) -> LoadModel:
    path = find_adapter_directory(client) / "loading.yaml"
    if client in PROJECT_ADAPTERS:
        data = PROJECT_ADAPTERS[client].load_model
    else:
        data = load_packaged_yaml(path) if path.is_file() else None
    if data is None:
        return _derive_load_model(client)
    sections = {category: _parse_section(data.get(category, {})) for category in Category}
    settings, plugins = (tuple(map(_parse_source, data.get(key, ()))) for key in ("settings", "plugins"))
    return LoadModel(client, sections, settings, plugins, data.get("records", ()))


def _parse_section(data: Mapping[str, Any]) -> Section:
    fields = dict(data)
    defaults: dict[str, Any] = {key: fields.pop(key) for key in ("table", "imports", "skips_hidden") if key in fields}
    fields["sources"] = tuple(_parse_source(source, defaults) for source in data.get("sources", ()))
    fields["disabled_by"] = tuple(Setting(**setting) for setting in data.get("disabled_by", ()))
    fields |= {
        key: parse(data[key]) for key, parse in (("duplicates", Duplicates), ("shadowed_by", Category)) if key in data
    }
    return Section(**fields)


def _parse_source(data: str | Mapping[str, Any], defaults: Mapping[str, Any] = frozendict()) -> Source:
    fields: dict[str, Any] = {**defaults, **({"path": data} if isinstance(data, str) else data)}
    fields["paths"] = [fields.pop("path")] if "path" in fields else fields.pop("first_of", ())
    fields["search"] = Search(fields.get("search", Search.ROOT))
    fields |= {key: tuple(value) for key, value in fields.items() if isinstance(value, list)}
    return Source(**fields)


def _derive_load_model(client: str) -> LoadModel:
    """Assume that the client loads what portkit installs for it, in every session, and nothing else."""
    adapter = load_adapter(client)
    hook_table = (adapter.hooks.table.replace("{plugin}", "*"),) if adapter.hooks else ()
    sources: dict[Category, list[Source]] = {category: [] for category in Category}
    for method in (adapter.install_methods[InstallMethod.PROJECT], adapter.install_methods[InstallMethod.USER]):
        for category, pattern in _list_install_patterns(method):
            path = pattern.replace("{root}", method.root).replace("{plugin}", "*").replace("{name}", "*")
            tables = {Category.HOOKS: hook_table, Category.SERVERS: (method.components["server"].table,)}
            sources[category].append(Source((path,), table=tables.get(category, ())))
    sections = {category: Section(tuple(dict.fromkeys(found))) for category, found in sources.items()}
    for category in (Category.SKILLS, Category.COMMANDS, Category.AGENTS, Category.SERVERS):
        name = "directory" if category is Category.SKILLS else "path"
        sections[category] = replace(sections[category], duplicates=Duplicates.FIRST, name=name)
    return LoadModel(client, sections)


def _list_install_patterns(method: InstallPaths) -> Iterator[tuple[Category, str]]:
    has_instruction_file = method.rules.endswith(".md")
    for category, path, suffix in (
        (Category.INSTRUCTIONS, method.rules if has_instruction_file else "", ""),
        (Category.RULES, "" if has_instruction_file else method.rules, f"/**/{method.components['rule'].file}"),
        (Category.SKILLS, method.skills, "/*/SKILL.md"),
        (Category.COMMANDS, method.commands, f"/**/{method.components['command'].file}"),
        (Category.AGENTS, method.agents, f"/**/{method.components['agent'].file}"),
        (Category.HOOKS, method.hooks, ""),
        (Category.SERVERS, method.servers, ""),
    ):
        if path:
            yield category, path + suffix
