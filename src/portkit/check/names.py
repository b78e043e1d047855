"""Duplicate names, names that a client reserves, and names that are too long for a file system."""

import re
from collections.abc import Iterator

from portkit.check.problem import FixableFinding, get_file_location
from portkit.findings import DiagnosticRule, Severity
from portkit.model import Component, Kind, Plugin, Source
from portkit.resources import list_target_names

DUPLICATE_NAME = DiagnosticRule(
    "duplicate-name",
    Severity.WARNING,
    """Two agents, or two skills, have the same name, so a client keeps only one of them.

An agent is identified by its `name`, not by its file. A skill is identified by its directory in some clients and by its
`name` in others. Components whose `targets` have no client in common may share a name.""",
)
HIDDEN_SKILL = DiagnosticRule(
    "command-hides-skill",
    Severity.WARNING,
    """A command and a skill have the same name.

Claude Code keeps the command and drops the skill. Rename one, or remove the command: a skill can be typed as `/name`
too.""",
)
RESERVED_NAME = DiagnosticRule(
    "reserved-name",
    Severity.WARNING,
    """A plugin or marketplace has a name that a client reserves.

`claude plugin validate` fails a plugin whose name starts with `claude-`, `anthropic-`, `anthropics-` or `cc-plugin-`.
`claude plugin marketplace add` rejects some names, among them `agent-skills`, which its validator passes.
Codex rejects those of its own marketplaces, such as `openai-curated`. A single plugin gives its name to the marketplace
that portkit builds for it.""",
)
NAME_TOO_LONG = DiagnosticRule(
    "name-too-long",
    Severity.ERROR,
    """The name of a component or file is too long for the output file that is named after it.

File systems allow 255 bytes in a file name. portkit needs some of them for an extension and a temporary suffix, and for
the plugin's name, which some clients need as a prefix of a component's name.""",
)

# The rest of 255 bytes is for suffixes, such as `-command.toml.portkit-tmp`.
_MAX_NAME_BYTES = 225
_RESERVED_PLUGIN = re.compile(r"(claude|anthropics?|cc-plugin)-.*")
_RESERVED_MARKETPLACES = {
    "Claude Code": r"inline|builtin|skills-dir|synced|agent-skills|life-sciences|healthcare|claude-plugins-.*"
    r"|anthropic-.*|claude-code-(marketplace|plugins)|(knowledge-work|financial-services|first-party)-plugins",
    "Codex": r"openai-(curated(-remote)?|api-curated|bundled|primary-runtime)",
}


def check_names(plugin: Plugin) -> Iterator[FixableFinding]:
    for kind in (Kind.AGENT, Kind.SKILL):
        yield from _check_duplicates(plugin.get_components(kind))
    yield from _check_lengths(plugin)
    commands = _NameIndex()
    for command in plugin.get_components(Kind.COMMAND):
        commands.add_component(command.name, command)
    for skill in plugin.get_components(Kind.SKILL):
        if commands.find_collision(skill.name, skill):
            text = "the command of the same name hides this skill in Claude Code"
            yield FixableFinding(
                HIDDEN_SKILL, skill.get_location(), skill.name, text, "rename one, or remove the command"
            )
    if _RESERVED_PLUGIN.fullmatch(plugin.name):
        text = "Claude Code reserves plugin names that start like this"
        yield FixableFinding(RESERVED_NAME, plugin.get_location("name"), plugin.name, text, "choose another name")


def check_marketplace_name(source: Source) -> Iterator[FixableFinding]:
    for client, pattern in _RESERVED_MARKETPLACES.items():
        if re.fullmatch(pattern, source.name) and source.plugins:
            location = (source.fields or source.plugins[0].fields).get_location("name")
            text = f"{client} rejects a marketplace of this name"
            yield FixableFinding(RESERVED_NAME, location, source.name, text, "choose another name")


def _check_lengths(plugin: Plugin) -> Iterator[FixableFinding]:
    max_bytes = _MAX_NAME_BYTES - len(f"{plugin.name}-")
    for component in plugin.components:
        targets = list_target_names() if "overrides" in component.fields else ()
        if any(_count_bytes(name) > max_bytes for name in (component.name, *map(component.get_target_name, targets))):
            text = f"its name is longer than {max_bytes} bytes"
            yield FixableFinding(NAME_TOO_LONG, component.get_location("name"), component.path, text, "shorten it")
    for path in plugin.files:
        if _count_bytes(path.rpartition("/")[2]) > _MAX_NAME_BYTES:
            text = f"its name is longer than {_MAX_NAME_BYTES} bytes"
            yield FixableFinding(NAME_TOO_LONG, get_file_location(plugin, path), path, text, "shorten it")


def _count_bytes(name: str) -> int:
    return len(name.encode(errors="replace"))


def _check_duplicates(components: list[Component]) -> Iterator[FixableFinding]:
    index = _NameIndex()
    for component in components:
        name = component.fields.get("name", component.name) if component.kind is Kind.SKILL else component.name
        if first := index.find_collision(name.casefold(), component):
            text = f"has the same name as {first.path}"
            yield FixableFinding(
                DUPLICATE_NAME, component.get_location("name"), component.path, text, "rename one of them"
            )
        index.add_component(name.casefold(), component)


class _NameIndex:
    """The first component of each name and target. The target None stands for every target."""

    def __init__(self) -> None:
        self._components: dict[str, dict[str | None, Component]] = {}

    def add_component(self, name: str, component: Component) -> None:
        for target in component.fields.get("targets", [None]):
            self._components.setdefault(name, {}).setdefault(target, component)

    def find_collision(self, name: str, component: Component) -> Component | None:
        """Return a component named `name` that has a target in common with `component`."""
        by_target = self._components.get(name, {})
        return next(
            (other for target, other in by_target.items() if target is None or component.has_target(target)), None
        )
