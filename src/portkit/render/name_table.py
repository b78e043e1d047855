"""Assign each component its name in the client, before anything is rendered."""

from collections.abc import Mapping, Sequence
from copy import replace

from msgspec import Struct

from portkit.adapters import Adapter, InstallMethod
from portkit.findings import Finding
from portkit.model import BaseComponent, Component, Kind, Plugin
from portkit.render.delivery import Delivery, is_user_only
from portkit.render.diagnostics import OUTPUT_CONFLICT, RENAMED, create_finding
from portkit.render.names import create_slug, format_name, truncate_name
from portkit.render.output import InstallContext
from portkit.render.paths import fold_path

_MAX_NAME_LENGTH = 255
_MIN_NAME_LENGTH = 16


class NameTable(Struct, frozen=True):
    """Both mappings have a component's kind and source name as their key.

    `declared` has the name in the component's file and path. `effective` has the name by which it is invoked, which
    differs only for a built-in's name. `reserved` are the names that other plugins can no longer have.
    """

    declared: Mapping[tuple[Kind, str], str]
    effective: Mapping[tuple[Kind, str], str]
    reserved: frozenset[tuple[Kind, str]] = frozenset()
    findings: Sequence[Finding] = ()


def assign_names(plugin: Plugin, delivery: Delivery, adapter: Adapter, install_context: InstallContext) -> NameTable:
    builder = _NameTableBuilder(plugin, adapter, install_context)
    for kind, components in ((Kind.AGENT, delivery.agents), (Kind.RULE, delivery.rule_files)):
        builder.assign_names([(component, builder.format_name(component, kind)) for component in components], kind)
    builder.assign_server_names()
    skills = delivery.skills + [component for component in delivery.shared if component.kind is Kind.SKILL]
    if builder.formats[Kind.COMMAND].uses_skill_names:
        builder.assign_skill_names(skills + delivery.commands, set())
    else:
        command_names = builder.assign_command_names(delivery.commands)
        excluded = command_names if builder.formats[Kind.SKILL].avoids_command_names else set()
        builder.assign_skill_names(skills, excluded)
    if builder.method.manifest:
        builder.record_name(plugin, builder.format_name(plugin, Kind.PLUGIN))
    declared = frozendict(builder.names | builder.file_names)
    if builder.formats[Kind.COMMAND].prefixes_builtin_names:
        builder.prefix_builtin_names(delivery.commands)
    return NameTable(declared, frozendict(builder.names), frozenset(builder.reserved), tuple(builder.findings))


class _NameTableBuilder:
    def __init__(self, plugin: Plugin, adapter: Adapter, install_context: InstallContext) -> None:
        self.plugin = plugin
        self.adapter = adapter
        self.install_context = install_context
        self.method = adapter.install_methods[install_context.install_method]
        self.formats = self.method.components
        self.names: dict[tuple[Kind, str], str] = {}
        self.file_names: dict[tuple[Kind, str], str] = {}
        self.reserved: set[tuple[Kind, str]] = set()
        self.plugin_names: set[tuple[Kind, str]] = set()  # Folded. A prefixed name must not be one of these.
        self.findings: list[Finding] = []

    def format_name(self, component: BaseComponent, kind: Kind) -> str:
        name, name_format = component.get_target_name(self.adapter.name), self.formats[kind].name
        if name_format.plugin_prefix:
            name = f"{self.plugin.name}-{name.removeprefix(f'{self.plugin.name}-')}"
        return format_name(name, name_format)

    def assign_server_names(self) -> None:
        """Servers share one file, so no path conflict would reveal two of one name."""
        servers, servers_by_name = self.plugin.servers, dict[str, BaseComponent]()
        names = self.assign_names([(server, self.format_name(server, Kind.SERVER)) for server in servers], Kind.SERVER)
        for server, name in zip(servers, names, strict=True):
            if (first := servers_by_name.setdefault(name, server)) is not server:
                text = f"this and the server {first.name} would both be named {name}"
                finding = create_finding(OUTPUT_CONFLICT, server, text, self.adapter.name)
                self.findings.append(replace(finding, help="rename one of them"))

    def assign_command_names(self, commands: list[Component]) -> set[str]:
        source_names = {command.name for command in commands if command.kind is Kind.COMMAND}
        candidates = []
        for command in commands:
            suffix = f"-{command.kind}" if command.kind is not Kind.COMMAND and command.name in source_names else ""
            candidates.append((command, self.format_name(command, Kind.COMMAND) + suffix))
        return set(self.assign_names(candidates, Kind.COMMAND))

    def assign_skill_names(self, components: list[Component], excluded: set[str]) -> None:
        """In a conflict, a skill whose name is unchanged has precedence, then other skills, then commands and rules."""
        limits = self.adapter.limits
        prefix = f"{self.format_name(self.plugin, Kind.PLUGIN)}:" if self.method.manifest else ""
        qualified_limit = limits.get("skill_name_with_plugin", _MAX_NAME_LENGTH) - len(prefix)
        max_length = max(min(limits.get("skill_name", _MAX_NAME_LENGTH), qualified_limit), _MIN_NAME_LENGTH)

        def get_precedence(candidate: tuple[Component, str]) -> int:
            component, name = candidate
            return component.name != name if component.kind is Kind.SKILL else 2 + (component.kind is Kind.RULE)

        used = set()
        candidates = [(component, self._format_skill_name(component)) for component in components]
        self.plugin_names.update((Kind.SKILL, fold_path(name)) for _, name in candidates)
        for component, name in sorted(candidates, key=get_precedence):
            while fold_path(name) in used or name in excluded:
                name += f"-{component.kind}"
            used.add(fold_path(self.assign_name(component, truncate_name(name, max_length), Kind.SKILL)))

    def _format_skill_name(self, component: Component) -> str:
        skill_format = self.formats[Kind.SKILL]
        if component.kind is not Kind.SKILL:
            return format_name(component.name, skill_format.converted_name)
        return format_name(component.name, skill_format.name)

    def prefix_builtin_names(self, commands: list[Component]) -> None:
        for command in commands:
            if (name := self.names[command.kind, command.name]) in self.adapter.builtin_commands:
                self.assign_name(command, f"{self.format_name(self.plugin, Kind.PLUGIN)}:{name}", Kind.COMMAND)

    def assign_names(self, candidates: Sequence[tuple[BaseComponent, str]], kind: Kind) -> list[str]:
        self.plugin_names.update((kind, fold_path(name)) for _, name in candidates)
        return [self.assign_name(component, name, kind) for component, name in candidates]

    def assign_name(self, component: BaseComponent, name: str, kind: Kind) -> str:
        """Give `component`, which is a `kind` in the client, `name` or else that name with the plugin's prefix."""
        shares_namespace = (
            self.install_context.install_method is not InstallMethod.BUNDLE and not self.method.namespaced
        )
        is_command = component.kind is Kind.COMMAND or (
            isinstance(component, Component) and kind is not Kind.AGENT and is_user_only(component)
        )
        has_command_copy = is_command and self.formats[kind].user_only == "command"
        kinds = [kind, *[Kind.COMMAND] * has_command_copy] if shares_namespace else []

        def list_keys(name: str) -> set[tuple[Kind, str]]:
            return {(each, fold_path(name)) for each in kinds}

        reason, reserved_names = "as the client requires", self.install_context.reserved_names
        is_reserved = bool(list_keys(name) & reserved_names)
        if is_reserved or self._is_builtin(name, Kind.COMMAND if is_command else kind):
            if self.formats[kind].name_field and not is_reserved:
                self.file_names[component.kind, component.name] = name
                self.reserved |= list_keys(name)
            name, reason = f"{create_slug(self.plugin.name)}-{name}", "since its name is in use there"
            while list_keys(name) & reserved_names or {(kind, fold_path(name)), *list_keys(name)} & self.plugin_names:
                name += f"-{component.kind}"
            self.plugin_names.add((kind, fold_path(name)))
        self.reserved |= list_keys(name)
        self.record_name(component, name, reason)
        return name

    def record_name(self, component: BaseComponent, name: str, reason: str = "as the client requires") -> None:
        if name != component.get_target_name(self.adapter.name):
            finding = create_finding(RENAMED, component, f"renamed, {reason}", self.adapter.name, "name")
            self.findings.append(replace(finding, subject=f"{finding.subject} (now {name})"))
        self.names[component.kind, component.name] = name

    def _is_builtin(self, name: str, kind: Kind) -> bool:
        """For a plugin, clients resolve a conflict with a built-in command themselves, by the plugin's prefix."""
        if kind is Kind.AGENT:
            return name in self.adapter.builtin_agents and not self.method.namespaced
        return kind is Kind.COMMAND and name in self.adapter.builtin_commands and not self.method.loads_plugin_root
