"""Wording that only Claude Code understands, with the template that would adapt it to each target."""

from collections.abc import Iterator

from portkit.adapters import load_adapter
from portkit.check.problem import FixableFinding
from portkit.findings import DiagnosticRule, Severity
from portkit.model import Component, Kind, Plugin
from portkit.model.wording import RENAMED_TOOLS, find_claude_terms, find_prefixed_names

CLAUDE_WORDING = DiagnosticRule(
    "claude-wording",
    Severity.NOTE,
    """A body names a tool, a path or a component as only Claude Code knows it.

Each other client gets the body unchanged, followed by a glossary of those terms. For wording of its own, rename the
file to `NAME.md.j2` in a canonical source, and use the template in the message.""",
)

_TEMPLATES = frozendict(
    {
        ".claude/": "{{ config_directory }}/",
        "CLAUDE.md": '{{ "CLAUDE.md" if target == "claude" else "AGENTS.md" }}',
        "subagent_type": '{{ component("agents/NAME") }}',
    }
)


def check_wording(plugin: Plugin) -> Iterator[FixableFinding]:
    ids = {each.name: each.id for each in plugin.components if each.kind is not Kind.RULE}
    for component in plugin.components:
        if not (component.fields.path.endswith(".j2") or _is_claude_only(component, plugin)):
            for term, template, offset in _list_replacements(component, plugin.name, ids):
                text, hint = f"`{term}` is Claude Code's wording", f"in a template, write `{template}`"
                yield FixableFinding(CLAUDE_WORDING, component.get_body_location(offset), component.name, text, hint)


def _is_claude_only(component: Component, plugin: Plugin) -> bool:
    return ["claude"] in (component.fields.get("targets"), plugin.fields.get("targets"))


def _list_replacements(component: Component, plugin_name: str, ids: dict[str, str]) -> Iterator[tuple[str, str, int]]:
    for term, offset in find_claude_terms(component.body).items():
        if term in _TEMPLATES:
            yield term, _TEMPLATES[term], offset
        elif RENAMED_TOOLS.get(term, term) in load_adapter("claude").tools:
            yield term, f'{{{{ tool("{term}") }}}}', offset
        else:
            yield term, f'{{% if has_tool("{term}") %}}', offset
    for name, offset in find_prefixed_names(component.body, plugin_name).items():
        if name in ids:
            yield f"{plugin_name}:{name}", f'{{{{ component("{ids[name]}") }}}}', offset
