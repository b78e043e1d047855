"""Merges the clients' copies of each agent, skill and command."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import replace

from msgspec import Struct, field

from portkit.adapters import InstallMethod, load_adapter
from portkit.adopt.diagnostics import TEXT_DIFFERS
from portkit.adopt.fields import merge_fields
from portkit.adopt.project import SOURCE_DIRECTORY, Original, Project
from portkit.adopt.takeover import Takeover
from portkit.content import File
from portkit.importing.writing import format_component
from portkit.install.receipt import has_equal_text
from portkit.load_model.declarations import Category
from portkit.model import BaseComponent, Component, Kind, Plugin
from portkit.model.values import omit_keys
from portkit.read.vscode import VSCODE_PATHS
from portkit.render.names import format_name


class MergedComponents(Struct):
    """`files` are the skills' support files. `templates` are the components that vary by target, by their paths."""

    components: list[Component] = field(default_factory=list)
    files: dict[str, File] = field(default_factory=dict)
    templates: dict[str, File] = field(default_factory=dict)


class _Variant(Struct):
    component: Component
    originals: list[Original[Component]]


def group_copies[Item: BaseComponent](
    project: Project, originals: Iterable[Original[Item]]
) -> list[list[Original[Item]]]:
    """Group by kind and name. A group is omitted if a copy stays in place, since a generated one would collide."""
    groups: defaultdict[tuple[Kind, str], list[Original[Item]]] = defaultdict(list)
    for original in originals:
        groups[original.component.kind, original.component.name].append(original)
    movable = []
    for (kind, name), copies in groups.items():
        real_paths = {project.resolve_path(each.path) for each in copies}
        # An agent's table names the file that the client finds too.
        item_paths = (
            ()
            if any(kind is Kind.AGENT and each.component.fields.prefix for each in copies)
            else project.list_item_paths(Category(f"{kind}s"), name)
        )
        if other_path := next((path for path in item_paths if project.resolve_path(path) not in real_paths), None):
            project.report_retained(copies[0].component.get_location(), f"{kind} {name}", f"so does {other_path}")
        else:
            movable.append([each for each in copies if not each.path.startswith(VSCODE_PATHS)] or copies)
    return movable


def merge_components(
    project: Project, takeover: Takeover, originals: Sequence[Original[Component]], existing: Plugin
) -> MergedComponents:
    merged = MergedComponents()
    groups = group_copies(project, _restore_command_names(originals, existing))
    readers = {
        (copies[0].component.kind, copies[0].component.name): frozenset().union(*map(project.get_readers, copies))
        for copies in groups
    }
    existing_variants = defaultdict(list)
    for component in existing.components:
        existing_variants[component.kind, component.name].append(component)
    used_paths = {component.path.casefold() for component in existing.components}
    for copies in groups:
        first = copies[0].component
        if known := existing_variants.get((first.kind, first.name)):
            is_contained = all(_is_contained(each, known, existing.files) for each in copies)
            reason = "" if is_contained else f"it differs from {SOURCE_DIRECTORY}/{known[0].path}"
        elif first.path.casefold() in used_paths:
            reason = f"another {first.kind} has the path {SOURCE_DIRECTORY}/{first.path}"
        elif not (reason := _compare_support_files(copies)):
            used_paths.add(first.path.casefold())
            _add_component(project, merged, copies, _select_targets(project, first, readers))
        if reason:
            project.report_retained(first.get_location(), f"{first.kind} {first.name}", reason)
        for original in () if reason else copies:
            takeover.remove_original(original)
    return merged


def _restore_command_names(originals: Sequence[Original[Component]], existing: Plugin) -> list[Original[Component]]:
    """A client without namespaces has its copy of the command `git:commit` as `git-commit`.

    They are different commands if one client or the existing source has both.
    """
    commands = [each for each in originals if each.component.kind is Kind.COMMAND]
    existing_commands = existing.get_components(Kind.COMMAND)
    names_by_target = defaultdict(set, {SOURCE_DIRECTORY: {command.name for command in existing_commands}})
    for each in commands:
        names_by_target[each.target or ""].add(each.component.name)
    by_native_name = {}
    for target in {each.target for each in originals if each.target}:
        name_format = load_adapter(target).install_methods[InstallMethod.PROJECT].components[Kind.COMMAND].name
        for command in (*(each.component for each in commands), *existing_commands):
            if ":" in command.name:
                native_name = format_name(command.name, name_format)
                if not any({command.name, native_name} <= names for names in names_by_target.values()):
                    by_native_name[target, Kind.COMMAND, native_name] = command
    return [
        replace(original, component=replace(original.component, name=match.name, path=match.path))
        if (match := by_native_name.get((original.target, original.component.kind, original.component.name)))
        else original
        for original in originals
    ]


def _is_contained(original: Original[Component], variants: Sequence[Component], files: Mapping[str, File]) -> bool:
    return all(has_equal_text(file, files.get(path)) for path, file in original.files.items()) and any(
        _has_equal_body(each, original.component) and merge_fields(each.fields, original.component) is not None
        for each in variants
    )


def _has_equal_body(first: Component, second: Component) -> bool:
    return first.body.strip() == second.body.strip()


def _compare_support_files(copies: Sequence[Original[Component]]) -> str:
    """Return how two copies of a skill differ in a file other than SKILL.md, which a template cannot express."""
    seen: dict[str, tuple[File, str]] = {}
    for original in copies:
        for path, file in original.files.items():
            first_file, first_path = seen.setdefault(path, (file, original.path))
            if not has_equal_text(file, first_file):
                return f"the copies at {first_path} and {original.path} differ in {path.split('/', 2)[2]}"
    return ""


def _select_targets(
    project: Project, component: Component, readers: Mapping[tuple[Kind, str], frozenset[str]]
) -> frozenset[str]:
    """A skill and a command with one name are usually one prompt, for clients with and without commands."""
    command_readers, skill_readers = (readers.get((kind, component.name)) for kind in (Kind.COMMAND, Kind.SKILL))
    if component.kind is Kind.AGENT or command_readers is None or skill_readers is None:
        return project.targets
    if component.kind is Kind.COMMAND:
        return project.targets & command_readers
    return project.targets - (command_readers - skill_readers)


def _add_component(
    project: Project, merged: MergedComponents, copies: Sequence[Original[Component]], targets: frozenset[str]
) -> None:
    variants: list[_Variant] = []
    for original in copies:
        merged.files |= omit_keys(original.files, *(original.files.keys() & merged.files.keys()))
        _add_to_variant(variants, original)
    for variant in variants if targets != project.targets else ():
        variant.component = replace(
            variant.component, fields=variant.component.fields.merge_data({"targets": sorted(targets)})
        )
    first = variants[0].component
    if len(variants) == 1:
        merged.components.append(first)
        return
    merged.templates[f"{first.path}.j2"] = File(_format_template(variants, _assign_targets(project, variants)).encode())
    for variant in variants[1:]:
        section = "frontmatter" if _has_equal_body(first, variant.component) else "text"
        message = f"its {section} differs from {copies[0].path}; {SOURCE_DIRECTORY}/{first.path}.j2 has both versions"
        hint, subject = "edit the template's branches into one, and drop its suffix", f"{first.kind} {first.name}"
        project.report.add(TEXT_DIFFERS, variant.component.get_location(), message, hint, subject=subject)


def _add_to_variant(variants: list[_Variant], original: Original[Component]) -> None:
    for variant in variants:
        component = variant.component
        if (
            _has_equal_body(component, original.component)
            and (data := merge_fields(component.fields, original.component)) is not None
        ):
            variant.component = replace(component, fields=component.fields.replace_data(data))
            variant.originals.append(original)
            return
    variants.append(_Variant(original.component, [original]))


def _assign_targets(project: Project, variants: Sequence[_Variant]) -> list[list[str]]:
    """Return the targets of each variant: those that loaded it, preferably natively. Others get the first."""
    targets: list[list[str]] = [[] for _ in variants]
    for target in sorted(project.targets):
        scores = [
            max((target in project.get_readers(each), each.target == target) for each in variant.originals)
            for variant in variants
        ]
        targets[scores.index(max(scores))].append(target)
    return targets


def _format_template(variants: Sequence[_Variant], targets: Sequence[list[str]]) -> str:
    """The frontmatter and the body branch separately, so that an equal body is written once."""
    components = [variant.component for variant in variants]
    headers = [format_component(each).removesuffix(each.body) for each in components]
    bodies = [next(each for each in components if _has_equal_body(each, other)).body for other in components]
    return _format_branches(headers, targets) + _format_branches([f"{each.rstrip()}\n" for each in bodies], targets)


def _format_branches(texts: Sequence[str], targets: Sequence[list[str]]) -> str:
    default, *others = (re.sub(r"\{[{%#]+", r"{{ '\g<0>' }}", text) for text in texts)
    branches = [
        f"if target in {names} %}}\n{text}" for text, names in zip(others, targets[1:], strict=True) if text != default
    ]
    return f"{{% {'{% el'.join(branches)}{{% else %}}\n{default}{{% endif %}}\n" if branches else default
