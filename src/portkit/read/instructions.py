"""Reads instruction files, such as AGENTS.md, as always-on rules."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from copy import replace
from itertools import chain, count

from portkit.fields import Fields
from portkit.model import Component, Kind
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory, decode_source_text
from portkit.read.imports import ImportExpander
from portkit.read.nested_files import find_nested_files
from portkit.read.normalize import create_slug
from portkit.read.scan import scan_directory

_RULE_MARKER = re.compile(r"^<!-- rule: ([^/\\\n]+) -->\n", re.MULTILINE)


def add_instruction_files(builder: PluginBuilder, paths: Iterable[str], translate: Callable[[str], str] = str) -> None:
    """Add the files at `paths` that exist. A rule is skipped if another has the same body."""
    rules = [component for component in builder.components if component.kind is Kind.RULE]
    names, bodies = {rule.name for rule in rules}, {rule.body for rule in rules}
    name_counts: Counter[str] = Counter()
    for path in [path for path in paths if path in builder.files]:
        with builder.collect_errors():
            source_files = None if builder.is_project else builder.source_files
            text = translate(
                ImportExpander(builder.directory, source_files).expand_text(path, builder.consume_text(path))
            )
            for base_name, body in _split_rules(path, text):
                if not body.strip() or body in bodies:
                    continue
                name = base_name
                while name in names:
                    name_counts[base_name] += 1
                    name = f"{base_name}-{name_counts[base_name] + 1}"
                names.add(name)
                bodies.add(body)
                fields = Fields({}, builder.directory.get_display_path(path))
                builder.add_component(Component(Kind.RULE, name, fields, f"rules/{name.replace(':', '/')}.md", body))


def _split_rules(path: str, text: str) -> Iterator[tuple[str, str]]:
    """Yield the name and body of each rule in a file that a build may have concatenated from several."""
    preamble, *sections = _RULE_MARKER.split(text)
    is_rule_file = path.startswith("rules/") or posixpath.dirname(path).endswith("/rules")
    file_name = posixpath.basename(path).removesuffix(".md") if is_rule_file else "instructions"
    for name, body in [(file_name, preamble), *zip(sections[::2], sections[1::2], strict=True)]:
        safe_name = ":".join(create_slug(segment) or "rule" for segment in name.split(":"))
        yield safe_name, body.removesuffix("\n") if sections and body.endswith("\n\n") else body


def add_nested_instruction_files(builder: PluginBuilder, file_names: Iterable[str]) -> None:
    """Add each file in a project's subdirectories that has one of `file_names`, as a rule for its directory."""
    paths = list(find_nested_files(builder.directory, tuple(file_names)))
    names = {component.name for component in builder.components if component.kind is Kind.RULE}
    seen_texts = set()
    for path, file in scan_directory(builder.directory, only=paths).items() if paths else ():
        with builder.collect_errors():
            text = decode_source_text(file.data, builder.directory.get_display_path(path))
            body = ImportExpander(builder.directory).expand_text(path, text)
            if body.strip() and (key := (posixpath.dirname(path), body.strip())) not in seen_texts:
                seen_texts.add(key)
                rule = create_instruction_rule(builder.directory, path, body, key[0])
                builder.add_component(assign_free_name(rule, names))


def create_instruction_rule(source: SourceDirectory, path: str, body: str, directory: str = "") -> Component:
    """Return the instruction file at `path` as a rule for the project's `directory`, or for all of the project."""
    name = create_slug(directory.replace("/", "-")) or "instructions"
    fields = Fields({"directory": directory} if directory else {}, source.get_display_path(path))
    return Component(Kind.RULE, name, fields, f"rules/{name}.md", body)


def assign_free_name(rule: Component, used_names: set[str]) -> Component:
    """Return `rule` with a numbered name if its own is one of `used_names`, and add the result's name to them."""
    candidates = chain([rule.name], (f"{rule.name}-{number}" for number in count(2)))
    name = next(name for name in candidates if name not in used_names)
    used_names.add(name)
    return replace(rule, name=name, path=f"rules/{name.replace(':', '/')}.md")
