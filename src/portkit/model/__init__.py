"""The model that every reader produces and every renderer consumes. It uses Claude Code's field names.

`fields` are normalized: tool, skill, argument and glob fields are lists of strings, and a server always has a `type`.
A value that violates its schema has been reported and removed.
"""

from collections.abc import Callable, Mapping
from copy import replace
from enum import StrEnum
from functools import cached_property
from typing import Any

from msgspec import Struct, field

from portkit.content import File
from portkit.fields import Fields
from portkit.findings import Location
from portkit.model.permissions import ToolPermissions


class Kind(StrEnum):
    AGENT = "agent"
    SKILL = "skill"
    COMMAND = "command"
    RULE = "rule"
    HOOK = "hook"
    SERVER = "server"
    FILE = "file"
    PLUGIN = "plugin"


RENAMABLE_KINDS = (Kind.AGENT, Kind.PLUGIN)
"""Tool restrictions and indexes refer to these kinds by name, so a `name` under `overrides` applies everywhere."""


class Activation(StrEnum):
    """When a rule is added to the model's context."""

    ALWAYS = "always"
    PATHS = "paths"
    REQUESTED = "requested"
    MANUAL = "manual"


class BaseComponent(Struct, frozen=True):
    """A component of any kind: anything that accepts `targets` and `overrides`."""

    kind: Kind
    name: str
    fields: Fields

    @property
    def id(self) -> str:
        """The name that users select it by, such as `skills/pdf` or `commands/git/commit`."""
        return f"{self.kind}s/{self.name.replace(':', '/')}"

    def get_location(self, *keys: str | int) -> Location:
        return self.fields.get_location(*keys)

    def has_target(self, target: str) -> bool:
        return "targets" not in self.fields.data or target in self.fields.data["targets"]

    def get_overrides(self, target: str) -> dict[str, Any]:
        return dict(self.fields.data.get("overrides", {}).get(target, {}))

    def get_target_name(self, target: str) -> str:
        """Return the name after `overrides` and before the client's name format. An agent keeps its directories."""
        override = self.get_overrides(target).get("name") if self.kind in RENAMABLE_KINDS else None
        return self.name[: self.name.rfind(":") + 1] + str(override) if override else self.name


class Component(BaseComponent, frozen=True, dict=True):
    """An agent, skill, command or rule. A template is already expanded, into one component for each distinct result.

    `name` is what Claude Code calls it without the plugin's prefix: `ui:a` for `agents/ui/a.md`, a skill's directory.
    `path` is its path in the canonical layout (`skills/x/SKILL.md`); `fields.path` is the file it was read from.
    `header` is the frontmatter as written. `body` has LF line endings and starts on line `body_line`.
    """

    path: str
    body: str
    header: str = ""
    body_line: int = 1

    @cached_property
    def _derived(self) -> dict[object, Any]:
        """Not a field, so that a changed copy starts without these values."""
        return {}

    def get_cached[Value](self, derive: Callable[[Component], Value]) -> Value:
        """Return `derive(self)`, cached across targets. `derive` must be a pure function."""
        if derive not in (derived := self._derived):
            derived[derive] = derive(self)
        value: Value = derived[derive]
        return value

    @property
    def description(self) -> str:
        """Default to the first line of the body, since most clients ignore a component without a description."""
        return self.fields.data.get("description", "").strip() or self.get_cached(_find_first_line)

    @property
    def full_description(self) -> str:
        """The description with `when_to_use`, as Claude Code lists it."""
        return f"{self.description} {str(self.fields.data.get('when_to_use', '')).strip()}".strip()

    @property
    def permissions(self) -> ToolPermissions:
        return self.get_cached(_parse_tool_permissions)

    @property
    def activation(self) -> Activation:
        is_scoped = self.fields.get("paths") or self.fields.get("directory")
        return Activation.PATHS if is_scoped else Activation(self.fields.get("activation", "always"))

    def get_body_location(self, offset: int) -> Location:
        line_start = self.body.rfind("\n", 0, offset) + 1
        return Location(self.fields.path, self.body_line + self.body.count("\n", 0, offset), offset - line_start + 1)


def _find_first_line(component: Component) -> str:
    lines = (line.strip("# \t") for line in component.body.splitlines())
    return next((line[:200] for line in lines if line[:1].isalnum()), component.name)


def _parse_tool_permissions(agent: Component) -> ToolPermissions:
    return ToolPermissions.from_lists(agent.fields.get("tools"), agent.fields.get("disallowedTools", ()))


class Hook(BaseComponent, frozen=True):
    """One handler; `name` is a short label such as `PreToolUse guard.py`.

    `fields` is the handler, with the `targets`, `group` and `when` of its group merged in. `group` is the mapping that
    contains it. With `protocol: TARGET`, the event, matcher and fields are native to that client and not translated.
    """

    event: str
    group: Fields

    @property
    def matcher(self) -> str:
        return str(self.group.get("matcher", ""))

    @property
    def protocol(self) -> str | None:
        protocol: str | None = self.fields.get("protocol")
        return protocol


class Plugin(BaseComponent, frozen=True):
    """`fields` is the manifest, without the keys that locate components. `root` is the source directory.

    `files` has the support files, including those of skills, by path under `root`. `parsed_files` has the data of those
    that renderers merge keys into; a file that could not be parsed is absent. `variables` has the values that templates
    were expanded with, and `scaffold` the files that an install writes once, by their path in the project.
    """

    root: str
    components: tuple[Component, ...] = ()
    hooks: tuple[Hook, ...] = ()
    servers: tuple[BaseComponent, ...] = ()
    files: Mapping[str, File] = field(default_factory=dict)
    variables: Mapping[str, Any] = field(default_factory=dict)
    scaffold: Mapping[str, File] = field(default_factory=dict)
    parsed_files: Mapping[str, Fields] = field(default_factory=dict)
    permissions: Fields = field(default_factory=lambda: Fields({}))  # the lists of permissions.yaml that have rules
    foreign_directories: frozenset[str] = frozenset()  # of the skills of other plugins that share `root`
    file_variants: Mapping[str, Mapping[str, File]] = frozendict()  # of the files from `templates`, by path and target
    has_component_tokens: bool = False  # whether a template called `component()`
    cache: dict[object, Any] = field(default_factory=dict)  # shared by a plugin's copies

    @property
    def version(self) -> str | None:
        version: str | None = self.fields.get("version")
        return version

    @property
    def all_components(self) -> tuple[BaseComponent, ...]:
        return (*self.components, *self.hooks, *self.servers)

    def get_components(self, kind: Kind) -> list[Component]:
        return [component for component in self.components if component.kind is kind]

    def exclude_components(self, excluded: list[BaseComponent]) -> Plugin:
        """Return a copy without the `excluded` components, and without the files of an excluded skill."""
        if not excluded:
            return self
        excluded_ids = set(map(id, excluded))
        components = tuple(each for each in self.components if id(each) not in excluded_ids)
        skills = {each.name for each in excluded if each.kind is Kind.SKILL}
        skills -= {each.name for each in components if each.kind is Kind.SKILL}
        skill_prefixes = tuple(f"skills/{name}/" for name in skills)
        return replace(
            self,
            components=components,
            hooks=tuple(each for each in self.hooks if id(each) not in excluded_ids),
            servers=tuple(each for each in self.servers if id(each) not in excluded_ids),
            files={path: file for path, file in self.files.items() if not path.startswith(skill_prefixes)},
        )


class Source(Struct, frozen=True):
    """A marketplace, or a single plugin that is treated as a marketplace of the same name.

    `fields` is the marketplace's manifest without its plugins, and empty for a single plugin. `remote` has the entries
    in other repositories. `layout` is display text, such as `Claude Code plugin`; code uses `layout_id`, the value of
    `--layout`. `native_target` is the client whose layout was read.
    """

    name: str
    root: str
    layout: str
    fields: Fields
    plugins: tuple[Plugin, ...]
    remote: tuple[Fields, ...] = ()
    layout_id: str = "canonical"
    native_target: str | None = None

    @property
    def is_canonical(self) -> bool:
        return self.layout_id == "canonical"

    @property
    def is_project(self) -> bool:
        return self.layout_id.endswith("-project")

    def get_setting(self, key: str, default: Any = None) -> Any:
        """Return a build setting such as `root-indexes` from the marketplace, or else from its only plugin."""
        plugin_fields = self.plugins[0].fields if len(self.plugins) == 1 else {}
        return self.fields.get(key, plugin_fields.get(key, default))
