"""The typed form of `adapters/<target>/adapter.yaml`. schemas/adapter.schema.json documents each key."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import cache
from typing import Any

from msgspec import Struct

from portkit.formats.packaged import load_packaged_yaml
from portkit.resources import PROJECT_ADAPTERS, find_adapter_directory

type FieldTemplate = Mapping[str, Any]
"""Native keys in output order. A value is a constant, a nested template, or `$field`: that source field's value."""

_EMPTY: Mapping[str, Any] = frozendict()
_KINDS = ("plugin", "agent", "skill", "command", "rule", "server")


class InstallMethod(StrEnum):
    """How a plugin is installed: by the client's own installer, or by `portkit install` at one of two scopes."""

    BUNDLE = "bundle"
    PROJECT = "project"
    USER = "user"


class Form(StrEnum):
    """The form in which a component reaches a client. schemas/adapter.schema.json describes each."""

    AGENT = "agent"
    SKILL = "skill"
    PORTABLE_SKILL = "portable-skill"
    COMMAND = "command"
    FILE = "file"
    CONCATENATED = "concatenated"
    IMPORTED = "imported"
    HOOK = "hook"
    ENTRY = "entry"
    SHARED = "shared"


class Destination(Struct, frozen=True):
    """One way to deliver a component: its form, the directory or file that contains it, and a note for the user."""

    form: Form
    path: str = ""
    note: str = ""

    @property
    def is_file(self) -> bool:
        """Whether `path` is the file of concatenated rules, such as AGENTS.md or .rules, and not its directory."""
        return "." in self.path.rpartition("/")[2]


class NameFormat(Struct, frozen=True):
    """The names that a client accepts for one kind of component."""

    charset: str = "any"
    punctuation: str = ""
    ascii_only: bool = False
    min_length: int = 0
    max_length: int = 0
    separator: str = ""
    plugin_prefix: bool = False


class PromptFormat(Struct, frozen=True):
    """The placeholders that a client expands in the body of one kind of component."""

    plugin_root: str | None = None
    arguments: str = ""
    positional_arguments: bool = False
    arguments_require_user: bool = False
    shell: str = ""
    attachment: str = ""
    escape_after: str = ""


class ToolListFormat(Struct, frozen=True):
    """How an agent's `$tools` are listed."""

    always_listed: bool = False
    unrestricted: Sequence[str] = ()
    empty_list_grants_all: bool = False
    unavailable: Sequence[str] = ()
    implied: Mapping[str, str] = _EMPTY
    inherited_by_subagents: bool = False
    mcp_tool: str = ""


class ComponentFormat(Struct, frozen=True):
    """How a client stores one kind of component. The keys after `prompt` each apply to one kind only."""

    name: NameFormat = NameFormat()
    file: str = "{name}.md"
    format: str = "markdown"
    body_key: str = "prompt"
    fields: FieldTemplate = _EMPTY
    copied: Sequence[str] = ()
    translated: Sequence[str] = ()
    copy_all: bool = False
    allow_unknown: bool = False
    prompt: PromptFormat = PromptFormat()
    # Agents
    defaults: Mapping[str, Any] = _EMPTY
    accepted_values: Mapping[str, Sequence[str]] = _EMPTY
    tools: ToolListFormat = ToolListFormat()
    # Skills and commands
    invocation: str = ""
    # Skills
    user_only: str = ""
    converted_name: NameFormat = NameFormat("slug", "_.")
    avoids_command_names: bool = False
    # Commands
    as_skill: bool = False
    skill_copy: bool = False
    fork_fields: FieldTemplate = _EMPTY
    fork_agents: Mapping[str, str] = _EMPTY
    uses_skill_names: bool = False
    prefixes_builtin_names: bool = False
    name_field: str = ""
    # Rules
    delivery: Mapping[str, str] = _EMPTY
    activation_fields: Mapping[str, FieldTemplate] = _EMPTY
    globs: str = "list"
    # Servers
    table: str = "mcpServers"
    name_key: str = ""
    transports: Mapping[str, str | None] = _EMPTY
    variable: str | None = "${{name}}"
    variable_defaults: bool = True
    expands_local_variables: bool = True
    expands_bare_variables: bool = False
    expands_shell_syntax: bool = False
    starts_in_plugin_root: bool = False
    locates_plugin_root: bool = True
    joins_arguments_on_windows: bool = False
    reference_pattern: str = ""
    options: Mapping[str, Mapping[str, Any]] = _EMPTY


class LanguageServerFormat(Struct, frozen=True):
    """How a client stores a language server, if not as Claude Code does."""

    table: str
    fields: FieldTemplate
    note: str = ""


class HookFormat(Struct, frozen=True):
    """`events` maps Claude Code's events to the client's. The other keys give the shape of a registered hook."""

    events: Mapping[str, str]
    table: str = "hooks"
    layout: str = "grouped"
    native_layout: str = "grouped"
    event_key: str = ""
    matcher_key: str = "matcher"
    matcher_prefix: str = ""
    skips_typed_skills: bool = False
    timeout_unit: str = "seconds"
    fields: FieldTemplate = frozendict(type="command", command="$command", timeout="$timeout")
    powershell_key: str = ""
    cmd_quoting: str = ""
    substitutes_plugin_root: bool = False
    guard_fields: Mapping[str, Any] = _EMPTY
    event_fields: Mapping[str, Mapping[str, Any]] = _EMPTY
    enforces_tool_restrictions: bool = False
    approves_by_index: bool = False
    client_variable: str = ""
    mention_sigil: str = ""
    shell_environment: str = ""
    shell_rule_files: Sequence[str] = ()
    shell_rule_pattern: str = ""

    def get_event_keys(self, event: str, plugin_name: str) -> tuple[str, ...]:
        """Return the path to the list of `event` in the hooks file."""
        if self.event_key:
            return (self.table,)
        return (self.table.replace("{plugin}", plugin_name), event) if self.table else (event,)


class PermissionFormat(Struct, frozen=True):
    """The client's own policy, for the rules of permissions.yaml that it expresses exactly."""

    settings_key: str = ""
    command_rules: Mapping[str, str] = _EMPTY


class BundleFormat(Struct, frozen=True):
    """How the client's own installer obtains a bundle."""

    install_commands: Sequence[str] = ()
    remote_install_commands: Sequence[str] = ()
    missing_kinds: Sequence[str] = ()
    release_assets: Sequence[str] = ("{plugin}-{version}-{target}.zip",)
    release_branch: str = ""


class MarketplaceFormat(Struct, frozen=True):
    """The file that lists a marketplace's plugins."""

    path: str
    name: NameFormat = NameFormat()
    fields: FieldTemplate = _EMPTY
    plugin_fields: FieldTemplate = _EMPTY
    lists_remote_plugins: bool = False


class LayoutDetection(Struct, frozen=True):
    """What identifies the client's layouts in a source. `manifests` and `project_paths` replace the derived values."""

    plugin_rank: int = 100
    project_rank: int = 100
    noun: str = "plugin"
    manifests: Sequence[str] = ()
    required_globs: Sequence[str] = ()
    project_paths: Sequence[str] = ()
    extra_project_paths: Sequence[str] = ()


class InstallPaths(Struct, frozen=True):
    """The paths and capabilities of one install method.

    A path may contain `{plugin}` and `{root}`, and at user scope `{home}` and `{client}`. `components` has a format for
    every kind: the adapter's, with this method's overrides applied.
    """

    root: str
    components: Mapping[str, ComponentFormat]
    loads_plugin_root: bool = False
    namespaced: bool = False
    prefixed_kinds: Sequence[str] | None = None
    emulates_agents: bool = False
    hook_plugin_root: str = ""
    prompt_plugin_root: str = ""
    mcp_plugin_root: str = ""
    installed_root: str = ""
    manifest: str = ""
    agents: str = ""
    skills: str = ""
    commands: str = ""
    rules: str = ""
    hooks: str = ""
    servers: str = ""
    language_servers: str = ""
    settings: str = ""
    command_policy: str = ""
    extra_paths: Sequence[str] = ()
    personal_paths: Sequence[str] = ()
    alternative_destinations: Mapping[str, Sequence[Destination]] = _EMPTY
    supported_features: Sequence[str] = ()
    also_loaded_paths: Sequence[str] = ()
    manual_steps: Mapping[str, str] = _EMPTY


class Adapter(Struct, frozen=True):
    """Everything that portkit knows about one client. `tools` maps Claude Code's tool names to the client's."""

    name: str
    title: str
    config_directory: str
    install_methods: Mapping[InstallMethod, InstallPaths]
    support: Mapping[str, Any]
    tested_versions: str = ""
    executable: str = ""
    fork_of: str = ""
    core: bool = False
    verified_by: str = ""
    config_directory_variable: str = ""
    config_directory_suffix: str = ""
    hooks: HookFormat | None = None
    bundle: BundleFormat | None = None
    marketplace: MarketplaceFormat | None = None
    detection: LayoutDetection = LayoutDetection()
    permissions: PermissionFormat = PermissionFormat()
    tools: Mapping[str, list[str]] = _EMPTY
    unhooked_tools: Mapping[str, Mapping[str, Any]] = _EMPTY
    other_tools: Mapping[str, Sequence[str]] = _EMPTY
    language_servers: LanguageServerFormat | None = None
    glossary: Mapping[str, str] = _EMPTY
    command_prefix: str = "/"
    mcp_tool: str = ""
    model_ids: str = ""
    limits: Mapping[str, int] = _EMPTY
    config_defaults: Mapping[str, Mapping[str, Any]] = _EMPTY
    reserved_path_patterns: Sequence[str] = ()
    builtin_agents: Sequence[str] = ()
    builtin_commands: Sequence[str] = ()

    @property
    def events(self) -> dict[str, str]:
        return dict(self.hooks.events) if self.hooks else {}

    @property
    def project_directory(self) -> str:
        """The client's directory in a project, such as `.gemini`."""
        method = self.install_methods[InstallMethod.PROJECT]
        paths = (method.agents, method.commands, method.rules, method.skills)
        native_paths = (path for path in paths if "/" in path and not path.startswith(("{", ".portkit/")))
        return next(native_paths, self.config_directory).partition("/")[0]

    @property
    def marketplace_path(self) -> str:
        return self.marketplace.path if self.marketplace else ""

    @property
    def lists_remote_plugins(self) -> bool:
        return bool(self.marketplace and self.marketplace.lists_remote_plugins)

    @property
    def namespaced(self) -> bool:
        return self.install_methods[InstallMethod.BUNDLE].namespaced

    @property
    def install_commands(self) -> list[str]:
        return list((self.bundle or BundleFormat()).install_commands)

    @property
    def remote_install_commands(self) -> list[str]:
        return list((self.bundle or BundleFormat()).remote_install_commands)

    @property
    def release_assets(self) -> list[str]:
        return list((self.bundle or BundleFormat()).release_assets)

    @property
    def release_branch(self) -> str:
        return (self.bundle or BundleFormat()).release_branch

    def get_native_name(self, term: str) -> str | None:
        """Return the name by which the client's model knows one of Claude Code's tools or files."""
        return self.glossary.get(term) or next(iter(self.tools.get(term, ())), None)

    def get_support(self, feature: str, method: InstallMethod) -> tuple[str, str]:
        """Return one cell of the support matrix: the support level and its reason."""
        cell = self.support[feature]
        text: str = cell if isinstance(cell, str) else cell[method]
        level, _, reason = text.partition(": ")
        return level, reason

    def summarize_support(self, feature: str) -> str:
        """Return the support level at project scope, with `*` appended if another install method differs."""
        levels = {method: self.get_support(feature, method)[0] for method in InstallMethod}
        return levels[InstallMethod.PROJECT] + "*" * (len(set(levels.values())) > 1)


def get_field_renames(template: FieldTemplate) -> dict[str, str]:
    """Map each top-level native key of `template` whose value is `$field` to `field`."""
    return {key: value[1:] for key, value in template.items() if isinstance(value, str) and value.startswith("$")}


def read_builtin_adapter(target: str) -> dict[str, Any]:
    """Return the content of adapter.yaml. That of a fork has only its differences from the original client's."""
    data = load_packaged_yaml(find_adapter_directory(target) / "adapter.yaml")
    return _apply_merge_patch(read_builtin_adapter(data["fork_of"]), data) if "fork_of" in data else data


def _apply_merge_patch(base: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
    """As in RFC 7386, mappings are merged, None removes a key, and any other value replaces that of `base`."""
    patched = {
        key: _apply_merge_patch(base.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in patch.items()
    }
    return {key: value for key, value in (base | patched).items() if value is not None}


@cache
def load_adapter(target: str) -> Adapter:
    data = dict(PROJECT_ADAPTERS[target].data) if target in PROJECT_ADAPTERS else read_builtin_adapter(target)
    components, methods = data.pop("components"), data["install_methods"]
    # For a client without a bundle format, a build writes the files of a project install.
    data["install_methods"] = {
        method: _parse_install_method(methods.get(method, methods[InstallMethod.PROJECT]), components)
        for method in InstallMethod
    }
    if "language_servers" in data:
        data["language_servers"] = LanguageServerFormat(**data["language_servers"])
    if "marketplace" in data:
        data["marketplace"] = MarketplaceFormat(**_parse_sections(data["marketplace"], name=NameFormat))
    data = _parse_sections(data, permissions=PermissionFormat)
    return Adapter(**_parse_sections(data, hooks=HookFormat, bundle=BundleFormat, detection=LayoutDetection))


def _parse_install_method(data: Mapping[str, Any], components: Mapping[str, Any]) -> InstallPaths:
    overrides = data.get("components", {})
    formats = {kind: _parse_component_format(components.get(kind, {}) | overrides.get(kind, {})) for kind in _KINDS}
    destinations = {
        feature: [Destination(**{**destination, "form": Form(destination["form"])}) for destination in alternatives]
        for feature, alternatives in data.get("alternative_destinations", {}).items()
    }
    return InstallPaths(**{**data, "components": formats, "alternative_destinations": destinations})


def _parse_component_format(data: Mapping[str, Any]) -> ComponentFormat:
    names = dict.fromkeys(("name", "converted_name"), NameFormat)
    return ComponentFormat(**_parse_sections(data, **names, prompt=PromptFormat, tools=ToolListFormat))


def _parse_sections(data: Mapping[str, Any], **types: type) -> dict[str, Any]:
    return {key: types[key](**value) if key in types else value for key, value in data.items()}
