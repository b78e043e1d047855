"""Explain the Claude Code terms that a component or its linked files use. The body itself is never reworded."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache

from msgspec import Struct

from portkit.adapters import Adapter, Form, InstallMethod
from portkit.keywords import find_words
from portkit.model import Component, Kind
from portkit.model.wording import (
    FALLBACK_DEFINITIONS,
    RENAMED_TOOLS,
    find_claude_terms,
    find_prefixed_names,
    format_glossary,
)
from portkit.render.context import RenderContext, get_inline_content
from portkit.render.invocations import INVOCABLE_KINDS, format_invocation

type _Terms = tuple[frozenset[str], frozenset[str]]

_LINK_PATTERN = r"(_ROOT\}/)?((?:\.\./)*+(?:[\w.@-]++/)*+)([\w.@<>{}*-]+\.md)\b"
_NO_DELEGATION = "you cannot start an agent here; end with the agent's name and its task, for your caller to start it"


class _Scan(Struct, frozen=True):
    terms: Iterable[str]
    names: Iterable[str]
    linked_paths: set[str]


def build_glossary(component: Component, context: RenderContext, sections: Iterable[str] = ()) -> str:
    """Return the note to append to the body and its further `sections`, or an empty string."""
    graph = context.get_file_index(_LinkGraph)
    terms, names = graph.collect_terms(component.body, directory := component.path.rpartition("/")[0])
    for section in sections:
        section_terms, section_names = graph.collect_terms(section, directory)
        terms, names = terms | section_terms, names | section_names
    if not (terms or names):
        return ""
    is_shared = _is_shared(component, context)
    definitions = {term: _define_term(term, component, None if is_shared else context.adapter) for term in terms}
    for name in names:
        reference = f"{context.plugin.name}:{name}"
        definitions[reference] = _define_reference(reference, name, context, is_shared=is_shared)
    return format_glossary({term: text for term, text in definitions.items() if text})


def _is_shared(component: Component, context: RenderContext) -> bool:
    """A file that several clients read must have the same bytes for each, so it cannot name one client's tools."""
    form = context.get_destination(component).form
    is_installed = context.install_context.install_method is not InstallMethod.BUNDLE
    return form is Form.PORTABLE_SKILL or (form is Form.CONCATENATED and is_installed)


def _define_term(term: str, component: Component, adapter: Adapter | None) -> str:
    """Return an empty string if the client understands `term`. An `adapter` of None stands for any client."""
    if adapter and adapter.name == "claude":
        return ""
    tool = RENAMED_TOOLS.get(term, term)
    if adapter and component.kind is Kind.AGENT and tool in ("Agent", "subagent_type"):
        agent_format = adapter.install_methods[InstallMethod.PROJECT].components[Kind.AGENT]
        if "Agent" in agent_format.tools.unavailable:
            return _NO_DELEGATION
    native_name = adapter.get_native_name(tool) if adapter else None
    match term:
        case "subagent_type":
            return f"the agent to start with {_define_term('Agent', component, adapter) or '`Agent`'}"
        case "CLAUDE.md" if native_name != term:
            return "the project's instructions file" + (
                f", here `{native_name}`" if native_name else ", often `AGENTS.md`"
            )
        case ".claude/":
            directory = f"`{adapter.project_directory}/`" if adapter else "your own configuration directory"
            return f"{directory} for agents, skills, commands and settings; keep the path for any other file"
    if native_name:
        return "" if native_name.lower() == term.lower() else f"`{native_name}`"
    return FALLBACK_DEFINITIONS[tool]


def _define_reference(reference: str, name: str, context: RenderContext, *, is_shared: bool) -> str:
    kinds = [kind for kind in INVOCABLE_KINDS if (kind, name) in context.names.effective]
    if is_shared:
        return " or ".join(f"the {kind} `{name}`, which may be listed under a similar name" for kind in kinds)
    invocations = {kind: format_invocation(kind, name, context) for kind in kinds}
    if all(invocation in (reference, f"/{reference}") for invocation in invocations.values()):
        return ""
    return " or ".join(f"the {kind} `{invocation}`" for kind, invocation in invocations.items())


class _LinkGraph:
    """The terms and the links of a plugin's Markdown files. Each is scanned once, when a body first leads to it."""

    def __init__(self, context: RenderContext) -> None:
        self._plugin, self._skill_files = context.plugin, context.skill_files
        self._visit_file = cache(self._scan_file)
        self._results: dict[tuple[int, int, str], _Terms] = {}
        self._distinct_results: dict[_Terms, _Terms] = {}  # Most bodies have one of a few results.

    def collect_terms(self, text: str, directory: str) -> _Terms:
        """Return the terms and the prefixed names in `text` and in each file that it links, directly or not."""
        key = hash(text), len(text), directory  # `text` as a key would keep a spooled body in memory.
        if key not in self._results:
            self._results[key] = self._traverse_links(text, directory)
        return self._results[key]

    def _traverse_links(self, text: str, directory: str) -> _Terms:
        scans, visited_paths = [self._scan_text(text, directory)], set[str]()
        for scan in scans:
            scans += map(self._visit_file, scan.linked_paths - visited_paths)
            visited_paths |= scan.linked_paths
        terms = frozenset(term for scan in scans for term in scan.terms)
        result = terms, frozenset(name for scan in scans for name in scan.names)
        return self._distinct_results.setdefault(result, result)

    def _scan_file(self, path: str) -> _Scan:
        text = get_inline_content(self._plugin.files[path]).decode(errors="replace")
        return self._scan_text(text, path.rpartition("/")[0])

    def _scan_text(self, text: str, directory: str) -> _Scan:
        files = self._plugin.files
        words = " ".join(word for word in find_words(text, r"\.md") if len(word) < 256) if files else ""
        links = ("/" * bool(root) + parent + name for root, parent, name in re.findall(_LINK_PATTERN, words))
        paths = {path for link in links for path in self._resolve_link(link, directory) if path in files}
        return _Scan(find_claude_terms(text), find_prefixed_names(text, self._plugin.name), paths)

    def _resolve_link(self, link: str, directory: str) -> Iterator[str]:
        """Yield what `link` may mean in `directory`. It starts with a slash if it is relative to the plugin's root."""
        if link.startswith("/"):
            yield link[1:]
            return
        yield posixpath.normpath(f"{directory}/{link}") if "./" in link else f"{directory}/{link}".lstrip("/")
        if directory.startswith("skills/"):
            skill_name = directory.split("/")[1]
            yield (path := f"skills/{skill_name}/{link}")
            if "/" in link and re.search("[<{*]", link):  # a computed name, which may be that of any file there
                prefix = path[: path.rfind("/") + 1]
                paths = self._skill_files.get(skill_name, ())
                yield from (each for each in paths if each.startswith(prefix) and each.endswith(".md"))
