"""References to skills, agents and files that the plugin does not have."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice
lazy from urllib.parse import unquote

from portkit.check.bodies import get_code_language, is_in_code
from portkit.check.problem import FixableFinding, list_bundle_paths, suggest_name
from portkit.findings import DiagnosticRule, Location, Severity
from portkit.model import Component, Kind, Plugin
from portkit.model.permissions import PermissionRule

MISSING_COMPONENT = DiagnosticRule(
    "reference-missing",
    Severity.WARNING,
    """A component names a skill or an agent that the plugin does not have.

An agent starts without the `skills` that are not found, and a call to an agent that does not exist fails. Write
`other-plugin:name` for a component of another plugin.""",
)
MISSING_FILE = DiagnosticRule(
    "link-missing",
    Severity.WARNING,
    """A component's body points to a file that the plugin does not ship.

The model is told to read or run it, and cannot. The rule follows a skill's Markdown links outside code, and every
path that starts with `${CLAUDE_PLUGIN_ROOT}` or `${CLAUDE_SKILL_DIR}`. A code block that is not shell, such as
JSON or Markdown, is treated as an example.""",
)

_MAX_REFERENCES_PER_BODY = 200
_BUILT_IN_AGENTS = ("general-purpose", "Explore", "Plan", "claude", "claude-code-guide", "statusline-setup")
_SHELL_LANGUAGES = ("", "!", "bash", "sh", "shell", "zsh", "console", "powershell")
_VARIABLE_PATH = r"\$\{CLAUDE_(PLUGIN_ROOT|SKILL_DIR)\}\"?/([\w./@-]{0,250}\w\.[a-z]\w*)(?![\w/*<{\[$-]|\.[\w*<{$])"
_WORKFLOW_NAME = rb"""(?s)\bmeta\s*+=\s*+\{.{0,2000}?\bname["']?\s*+:\s*+["'`]([\w:.-]++)["'`]"""
_LINK = r"\]\((?!/|www\.)([\w./%-]{1,250}\.[a-z]\w*)(?:#[^)\s]{0,250}+)?\)"


def check_field_references(plugin: Plugin) -> Iterator[FixableFinding]:
    skills = _collect_names(plugin, Kind.SKILL) | _collect_names(plugin, Kind.COMMAND)
    agents = _collect_names(plugin, Kind.AGENT)
    for component in plugin.components:
        if component.kind is Kind.AGENT:
            for index, name in enumerate(component.fields.get("skills", ())):
                yield from _check_reference(
                    plugin, component, component.get_location("skills", index), "skill", name, skills
                )
            for index, permission in enumerate(map(PermissionRule.parse_entry, component.fields.get("tools", ()))):
                for name in permission.scope.split(",") if permission.tool == "Agent" and permission.scope else ():
                    yield from _check_reference(
                        plugin, component, component.get_location("tools", index), "agent", name.strip(), agents
                    )
        elif component.kind is not Kind.RULE and (name := component.fields.get("agent")):
            yield from _check_reference(plugin, component, component.get_location("agent"), "agent", name, agents)


def check_body_references(plugin: Plugin) -> Iterator[FixableFinding]:
    known_names = {name for kind in (Kind.AGENT, Kind.SKILL, Kind.COMMAND) for name in _collect_names(plugin, kind)}
    known_names.update(_list_workflow_names(plugin))
    # `plugin:word` is unambiguously a name only in quotes or after a slash.
    qualified_name = rf"""[/`"']({re.escape(plugin.name)}:[\w:.-]*\w)(?=[`"'\s]|$)"""
    paths = list_bundle_paths(plugin)
    for component in plugin.components:
        yield from _check_file_references(component, paths)
        for match in (
            islice(re.finditer(qualified_name, component.body), _MAX_REFERENCES_PER_BODY)
            if f"{plugin.name}:" in component.body
            else ()
        ):
            yield from _check_reference(
                plugin, component, component.get_body_location(match.start(1)), "component", match[1], known_names
            )


def _list_workflow_names(plugin: Plugin) -> Iterator[str]:
    """A workflow is started by the `name` in its `meta`, or else by the name of its file."""
    for path, file in plugin.files.items():
        if path.startswith("workflows/"):
            yield posixpath.splitext(path)[0].partition("/")[2]
            for match in re.finditer(_WORKFLOW_NAME, next(file.read_chunks(), b"")):
                yield match[1].decode()


def _collect_names(plugin: Plugin, kind: Kind) -> set[str]:
    return {
        name
        for component in plugin.get_components(kind)
        for name in (component.name, component.fields.get("name", component.name))
    }


def _check_reference(
    plugin: Plugin, component: Component, location: Location, noun: str, reference: str, known_names: set[str]
) -> Iterator[FixableFinding]:
    name = reference.removeprefix(f"{plugin.name}:")
    is_external = name == reference and (":" in name or (noun == "agent" and name in _BUILT_IN_AGENTS))
    if name not in known_names and reference not in known_names and name != "*" and not is_external:
        hint = suggest_name(name, known_names, "add it, or write `other-plugin:name` if it is another plugin's")
        yield FixableFinding(MISSING_COMPONENT, location, component.name, f"the plugin has no {noun} `{name}`", hint)


def _check_file_references(component: Component, paths: set[str]) -> Iterator[FixableFinding]:
    body, directory, is_skill = component.body, posixpath.dirname(component.path), component.kind is Kind.SKILL
    variable_paths = list(re.finditer(_VARIABLE_PATH, body)) if "${CLAUDE_" in body else []
    references = [(match[2], match.start()) for match in variable_paths if match[1] == "PLUGIN_ROOT"]
    if is_skill:
        references += [
            (f"{directory}/{match[2]}", match.start()) for match in variable_paths if match[1] == "SKILL_DIR"
        ]
        for link in re.finditer(_LINK, body):
            references.append((f"{directory}/{unquote(link[1]) if '%' in link[1] else link[1]}", link.start(1)))
    reported_paths = set()
    for raw_path, offset in references[:_MAX_REFERENCES_PER_BODY]:
        path = posixpath.normpath(raw_path)
        if path in reported_paths or path in paths or _is_example(component, offset):
            continue
        reported_paths.add(path)
        text = f"`{path}` is outside the plugin" if path.startswith("../") else f"the plugin has no file `{path}`"
        yield FixableFinding(
            MISSING_FILE, component.get_body_location(offset), component.name, text, "add the file, or fix the path"
        )


def _is_example(component: Component, offset: int) -> bool:
    if component.body[offset] == "$":
        return get_code_language(component, offset) not in (None, *_SHELL_LANGUAGES)
    return is_in_code(component, offset)
